"""Characters that steer a display instead of showing on it."""

import re

# C0 and C1 controls but for tab and newline, and the marks that reorder text.
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# Those too that would end a line or a cell, and those that XML does not allow.
_UNFIT_FOR_A_LABEL = re.compile(f"{CONTROL.pattern}|[\t\n\u2028\u2029\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """`text` with each control character spelled out, as in `\\x1b`. Its lines stay."""
    return CONTROL.sub(_spelled, text)


def one_line(label: object) -> str:
    """A user's label for a summary, a table or a figure: as `printable`, and with line breaks spelled out."""
    return _UNFIT_FOR_A_LABEL.sub(_spelled, str(label))


def _spelled(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]
