"""The one channel for remarks, such as a count of what was left out."""

import logging

LOGGER = logging.getLogger("pointproc")


def note(text: str) -> None:
    """Remark on something that does not stop the work. The command line prints each remark once, on standard error."""
    LOGGER.warning(text)
