"""The kernels and baselines that options name."""

from typing import Any

from pointproc.hawkes.model.baselines.base import CONSTANT, Baseline, Constant
from pointproc.hawkes.model.baselines.fading import Fading
from pointproc.hawkes.model.baselines.per_sequence import PerSequence
from pointproc.hawkes.model.baselines.pieces import Periodic, Piecewise
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.basis import Basis
from pointproc.hawkes.model.kernels.exponential import Exponential, Free
from pointproc.hawkes.model.kernels.gamma import Gamma
from pointproc.hawkes.model.kernels.power_law import PowerLaw
from pointproc.hawkes.model.parameters import Part
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputTypeError

KERNELS = ("exp", "power_law", "free", "gamma", "basis", "auto")
BASELINES: dict[str, Baseline] = {"constant": CONSTANT, "fading": Fading(), "per_sequence": PerSequence()}

# The parts whose fit over partitions is tested against the fit in memory. A subclass is not among them.
_ON_CLUSTERS = {Exponential, Free, PowerLaw, Constant, Piecewise, Periodic}


def kernel_of(option: str | Kernel | None, decay: Any, n_components: int, decay_by: str, horizon: Any) -> Kernel:
    """The kernel that the options of `Hawkes` describe; an exponential if they leave it open."""
    if isinstance(option, Kernel):
        return option
    if not isinstance(option, str | None):
        raise InputTypeError(
            f"kernel must be a name or an instance of pointproc.hawkes.kernels.Kernel, but is {option!r}."
        )
    match checks.one_of("kernel", option or "exp", KERNELS):
        case "power_law":
            return PowerLaw(horizon=horizon)
        case "free":
            return Free(decay)
        case "gamma":
            return Gamma()
        case "basis":
            return Basis()
    return Exponential(decay, decay_by, n_components=n_components)


def open_basis(option: str | Kernel | None) -> Basis | None:
    """The basis that the option `kernel` describes, if its knots are still to be chosen."""
    kernel = Basis() if option == "basis" else option
    return kernel if isinstance(kernel, Basis) and kernel.is_open else None


def name_of(kernel: Kernel) -> str:
    """The value of the option `kernel` that gives this kind, or the name of a user's class."""
    names = {Exponential: "exp", PowerLaw: "power_law", Free: "free", Gamma: "gamma", Basis: "basis"}
    return names.get(type(kernel), type(kernel).__name__)


def baseline_of(option: Any) -> tuple[Baseline, Floats | None]:
    """The baseline that the option `baseline` describes, and its rates if the option fixes them."""
    if option is None or (isinstance(option, str) and option == "auto"):
        return CONSTANT, None
    if isinstance(option, str):
        return BASELINES[checks.one_of("baseline", option, BASELINES)], None
    if isinstance(option, Baseline):
        return option, None
    if isinstance(option, type) or hasattr(option, "amounts"):
        raise InputTypeError(
            f"baseline must be a name, rates, or an instance of pointproc.hawkes.baselines.Baseline, but is {option!r}."
        )
    return CONSTANT, checks.non_negative("baseline", option)


def runs_on_clusters(part: Part) -> bool:
    """Whether a kernel or a baseline can be fitted to partitioned data."""
    return type(part) in _ON_CLUSTERS
