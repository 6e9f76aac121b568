"""Progress bars: off in the library, on inside `with shown():`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

_SHOWN = ContextVar("shown", default=False)


@contextmanager
def shown() -> Iterator[None]:
    """Show a bar on the terminal for work inside this block that takes more than a second."""
    token = _SHOWN.set(True)
    try:
        yield
    finally:
        _SHOWN.reset(token)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """`items`, counted on a progress bar if bars are shown."""
    if not _SHOWN.get():
        return items
    from tqdm import tqdm

    bar: Iterable[T] = tqdm(items, desc=label, total=total, delay=1.0, leave=False, disable=None)
    return bar
