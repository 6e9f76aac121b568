"""Optional dependencies."""

from importlib import import_module
from typing import Any

from pointproc.utils.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    """Import `module`, or say which extra of pointproc brings it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs {module}, which comes with the extra {extra!r}: in a clone of pointproc, "
            f'run pip install ".[{extra}]"'
        ) from error
