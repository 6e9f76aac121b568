"""Gaussian processes and the log-Gaussian Cox process."""

from typing import TYPE_CHECKING

from pointproc.utils import lazy

if TYPE_CHECKING:
    from pointproc.gp.estimators import GPClassifier as GPClassifier
    from pointproc.gp.estimators import GPPoisson as GPPoisson
    from pointproc.gp.estimators import GPRegressor as GPRegressor
    from pointproc.gp.lgcp.estimator import LGCP as LGCP

# Loaded on first use: only the three estimators need scikit-learn, which is slow to import.
_HOMES = {
    "GPClassifier": "estimators",
    "GPPoisson": "estimators",
    "GPRegressor": "estimators",
    "LGCP": "lgcp.estimator",
}
__all__ = list(_HOMES)
__getattr__ = lazy.attributes(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
