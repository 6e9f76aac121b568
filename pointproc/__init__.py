"""Fast, exact point processes."""

from typing import TYPE_CHECKING

from pointproc import lazy

if TYPE_CHECKING:
    from pointproc.events import Events as Events
    from pointproc.forecast import Forecast as Forecast
    from pointproc.hawkes.distributed import Partitioned as Partitioned
    from pointproc.hawkes.model import Hawkes as Hawkes
    from pointproc.poisson import Poisson as Poisson
    from pointproc.residuals import Residuals as Residuals
    from pointproc.storage import load as load

__version__ = "0.1.0"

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
__getattr__ = lazy.attributes(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
