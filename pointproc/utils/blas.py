"""Keeps BLAS on one thread while the library works, but for large matrices.

BLAS starts its threads for matrices that take microseconds, and they then wait for each other by spinning. That gains
nothing on an idle machine, and beside other work it costs a time slice of the scheduler for each product.
"""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from types import FunctionType
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

LARGE = 2e9  # operations: some hundredths of a second, beside which a lost time slice is small


@cache
def _libraries(has_scipy: bool) -> list[Any]:
    """A controller for each that is loaded. SciPy brings its own, so they are looked for again once it is imported."""
    import numpy  # noqa: F401, since it brings the first
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas")
    return [found.select(filepath=library.filepath) for library in found.lib_controllers]


class _Hold(threading.local):
    """Each thread puts back what it has changed, and nothing else: a 1 that it finds may be another thread's."""

    def __init__(self) -> None:
        self.depth = 0
        self.limits = ExitStack()

    def __enter__(self) -> None:
        self.tighten()
        self.depth += 1

    def __exit__(self, *error: object) -> None:
        self.depth -= 1
        if not self.depth:
            self.restore()

    def tighten(self) -> None:
        for library in _libraries("scipy.linalg" in sys.modules):
            if (library.lib_controllers[0].num_threads or 1) > 1:
                self.limits.enter_context(library.limit(limits=1))

    def restore(self) -> None:
        self.limits.close()


one_thread = _Hold()  # `with one_thread:` may be nested


def notice_scipy() -> None:
    """To follow an import of SciPy's linear algebra inside a call, so that its BLAS is held for the rest of it."""
    with one_thread:
        pass


@contextmanager
def threads_for(operations: float) -> Iterator[None]:
    """Within `one_thread`, gives a large factorisation or product as many threads as the user had set."""
    is_lifted = operations >= LARGE and one_thread.depth > 0
    if is_lifted:
        one_thread.restore()
    try:
        yield
    finally:
        if is_lifted:
            one_thread.tighten()


def on_one_thread(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """The function within `one_thread`."""

    @wraps(function)
    def held(*arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        with one_thread:
            return function(*arguments, **options)

    return held


class OnOneThread:
    """Every public method of a subclass runs `on_one_thread`."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for name, member in list(vars(cls).items()):
            if isinstance(member, FunctionType) and not name.startswith("_"):
                setattr(cls, name, on_one_thread(member))
