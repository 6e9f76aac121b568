"""How a command's remarks and errors reach the terminal, and whose fault an error is said to be."""

import logging
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import click

from pointproc import __version__
from pointproc.apps.cli.flags import with_flags
from pointproc.apps.cli.terminal import echo
from pointproc.apps.notes import LOGGER
from pointproc.utils.control_characters import printable
from pointproc.utils.errors import InputError, MissingExtraError

BUG_STATUS = 70  # EX_SOFTWARE in sysexits.h
INTERRUPTED_STATUS = 130  # what a shell gives for Ctrl-C

# What a user can mend. Anything else is a bug in pointproc.
_USERS_ERRORS = (InputError, OSError, MissingExtraError, MemoryError)


class _Remarks(logging.Handler):
    """Prints each note and each warning once."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        self._print(f"note: {record.getMessage()}")

    def show_warning(self, message: Warning | str, *_: object, **__: object) -> None:
        self._print(f"warning: {message}")

    def _print(self, remark: str) -> None:
        if remark not in self._printed:
            self._printed.add(remark)
            echo(with_flags(remark), err=True)


@contextmanager
def remarks_printed() -> Iterator[None]:
    """Print the library's notes and Python's warnings on standard error."""
    remarks = _Remarks()
    LOGGER.addHandler(remarks)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = remarks.show_warning
            yield
    finally:
        LOGGER.removeHandler(remarks)


@contextmanager
def errors_reported(*, debug: bool) -> Iterator[None]:
    """End the command with a message and an exit status that tell bad input from a bug."""
    try:
        yield
    except (click.exceptions.Exit, click.Abort, BrokenPipeError):
        raise  # click ends quietly, also where the reader has gone, as under `| head`
    except click.ClickException as error:
        error.message = printable(error.message)  # type: ignore[misc]
        raise
    except KeyboardInterrupt:
        echo(traceback.format_exc() if debug else "\nInterrupted.", err=True)
        raise click.exceptions.Exit(INTERRUPTED_STATUS) from None
    except Exception as error:
        if debug:
            echo(traceback.format_exc(), err=True)
        if isinstance(error, _USERS_ERRORS):
            raise click.ClickException(printable(_cause(error))) from error
        echo(f"Internal error: {type(error).__name__}: {error}", err=True)
        echo(
            f"This is a bug in pointproc {__version__}. Please report it, with the traceback that --debug shows.",
            err=True,
        )
        raise click.exceptions.Exit(BUG_STATUS) from error


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory. {error}".strip()
    return with_flags(str(error))
