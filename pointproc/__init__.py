"""Fast, exact point processes."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pointproc.events import Events as Events
    from pointproc.forecast import Forecast as Forecast
    from pointproc.hawkes.distributed import Partitioned as Partitioned
    from pointproc.hawkes.model import Hawkes as Hawkes
    from pointproc.poisson import Poisson as Poisson
    from pointproc.residuals import Residuals as Residuals
    from pointproc.storage import load as load

__version__ = "0.1.0"

# Public names load on first use, so that `import pointproc` and `pointproc --help` do not wait for NumPy.
_HOMES = {
    "Events": "events",
    "Forecast": "forecast",
    "Hawkes": "hawkes.model",
    "Partitioned": "hawkes.distributed",
    "Poisson": "poisson",
    "Residuals": "residuals",
    "load": "storage",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pointproc' has no attribute {name!r}")
    return getattr(import_module(f"pointproc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
