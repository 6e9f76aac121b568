"""Fast, exact point processes."""

from typing import TYPE_CHECKING

from pointproc.utils import lazy

if TYPE_CHECKING:
    from pointproc.base.estimator import ConvergenceWarning as ConvergenceWarning
    from pointproc.base.forecast import Forecast as Forecast
    from pointproc.base.model import EventModel as EventModel
    from pointproc.base.next_event import NextEvent as NextEvent
    from pointproc.base.residuals import Residuals as Residuals
    from pointproc.base.steps import Steps as Steps
    from pointproc.base.storage import load as load
    from pointproc.events import Events as Events
    from pointproc.hawkes.distributed import Partitioned as Partitioned
    from pointproc.hawkes.estimator import Hawkes as Hawkes
    from pointproc.poisson import Poisson as Poisson
    from pointproc.utils.codec import saved_as as saved_as
    from pointproc.utils.errors import InputError as InputError

__version__ = "0.2.0"

_HOMES = {
    "ConvergenceWarning": "base.estimator",
    "EventModel": "base.model",
    "Events": "events",
    "Forecast": "base.forecast",
    "Hawkes": "hawkes.estimator",
    "InputError": "utils.errors",
    "NextEvent": "base.next_event",
    "Partitioned": "hawkes.distributed",
    "Poisson": "poisson",
    "Residuals": "base.residuals",
    "Steps": "base.steps",
    "load": "base.storage",
    "saved_as": "utils.codec",
}
__all__ = list(_HOMES)
__getattr__ = lazy.attributes(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
