"""Output files that are written whole or not at all."""

import errno
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

AnyPath: TypeAlias = str | os.PathLike[str]

STDOUT, STDERR = 1, 2
# Those that end a process without running its `finally` blocks. Windows has no SIGHUP.
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def open_descriptor(path: AnyPath) -> int | None:
    """The descriptor of this process that `path` stands for, as /dev/stdout and /dev/fd/3 do, if any."""
    if Path(path).name.isdecimal() and Path(path).parent.resolve() == Path("/dev/fd").resolve():
        return int(Path(path).name)
    if Path(path).is_symlink():
        for descriptor in (STDOUT, STDERR):
            with suppress(OSError):
                if os.path.samestat(Path(path).stat(), os.fstat(descriptor)):
                    return descriptor
    return None


@contextmanager
def whole_file(path: AnyPath) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only once the block has ended without an error.

    A device, a pipe or a stream that the shell has opened cannot be replaced, and is written directly.
    """
    descriptor = open_descriptor(path)
    if descriptor is not None or Path(path).is_char_device() or Path(path).is_fifo():
        with Path(path).open("wb") if descriptor is None else os.fdopen(descriptor, "wb", closefd=False) as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    _refuse_unwritable(path, target)
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with _removed_if_left(draft):
            with draft.open("xb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave an empty file in place of the old one
            draft.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error  # the user knows of no draft


def _refuse_unwritable(path: AnyPath, target: Path) -> None:
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder.")
    # Renaming asks only the folder's permission, and would get round the file's.
    if target.exists() and not os.access(target, os.W_OK, effective_ids=os.access in os.supports_effective_ids):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))


@contextmanager
def _removed_if_left(draft: Path) -> Iterator[None]:
    """Remove the draft after the block, and also when `timeout` or a batch scheduler ends the process within it."""

    def remove_and_end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    may_handle = threading.current_thread() is threading.main_thread()
    handled = [number for number in _ENDING_SIGNALS if may_handle and signal.getsignal(number) == signal.SIG_DFL]
    for number in handled:
        signal.signal(number, remove_and_end)
    try:
        yield
    finally:
        with suppress(OSError):  # it is in place by now, or could not be made
            draft.unlink()
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
