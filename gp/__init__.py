"""Gaussian processes and the log-Gaussian Cox process."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pointproc.gp.estimators import GPClassifier as GPClassifier
    from pointproc.gp.estimators import GPPoisson as GPPoisson
    from pointproc.gp.estimators import GPRegressor as GPRegressor
    from pointproc.gp.lgcp import LGCP as LGCP

# Loaded on first use: only the three estimators need scikit-learn, which is slow to import.
_HOMES = {"GPClassifier": "estimators", "GPPoisson": "estimators", "GPRegressor": "estimators", "LGCP": "lgcp"}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pointproc.gp' has no attribute {name!r}")
    return getattr(import_module(f"pointproc.gp.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
