"""The kernels of a Hawkes process, and all that is needed to write another."""

from pointproc.hawkes.model.kernels.base import Kernel, Terms
from pointproc.hawkes.model.kernels.basis import Basis
from pointproc.hawkes.model.kernels.delay import Delay
from pointproc.hawkes.model.kernels.exponential import Exponential, Free
from pointproc.hawkes.model.kernels.gamma import Gamma
from pointproc.hawkes.model.kernels.power_law import PowerLaw
from pointproc.hawkes.model.parameters import Duration, Parameter, Rate, Signed

__all__ = [
    "Basis",
    "Delay",
    "Duration",
    "Exponential",
    "Free",
    "Gamma",
    "Kernel",
    "Parameter",
    "PowerLaw",
    "Rate",
    "Signed",
    "Terms",
]
