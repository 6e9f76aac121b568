"""Public names that load on first use, so that importing a package does not wait for NumPy or scikit-learn."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def attributes(package: str, homes: dict[str, str]) -> Callable[[str], Any]:
    """The `__getattr__` of a package, which finds each name in the module that `homes` gives for it."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
