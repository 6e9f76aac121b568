"""The options of `Hawkes`, checked and frozen. Everything below the estimator gets these, and never the estimator."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pointproc.events.labels import Labels
from pointproc.hawkes.model import by_type, links
from pointproc.hawkes.model import marks as mark_effects
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.hawkes.model.baselines.pieces import Piecewise
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import MAX_COMPONENTS, OWNERS
from pointproc.hawkes.model.mark_laws import Law
from pointproc.hawkes.model.parameters import Values
from pointproc.hawkes.model.varying import SMOOTH, Varying
from pointproc.utils import checks, parallel
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.limits import refuse_above

METHODS = ("auto", "exact", "approx")
AUTO = "auto"


def is_word(option: object, word: str) -> bool:
    """Whether an option, which may be an array, is this word."""
    return isinstance(option, str) and option == word


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    """See `Hawkes` for the meaning of each. Options that are unknown, or not supported together, are refused."""

    decay: Any
    link: str
    kernel: str | Kernel | None
    n_components: int
    decay_by: str
    horizon: Any
    baseline: Any
    marks: str | None
    mark_reference: float | None
    mark_law: Law | None
    bounds: dict[str, Any] | None
    mask: Any
    l1: float | str | None
    l2: float | str | None
    method: str
    max_iter: int
    n_jobs: int | None
    varying_influence: Any = None
    starts: Values | None = None  # no user's option: values of the shape from which to climb, without a scan
    covariates_by: str = "shared"
    covariates: Covariates | None = None  # those given to `fit`

    def __post_init__(self) -> None:
        checks.one_of("link", self.link, links.NAMES)
        checks.one_of("decay_by", self.decay_by, OWNERS)
        checks.one_of("covariates_by", self.covariates_by, ("shared", "type"))
        checks.one_of("method", self.method, METHODS)
        checks.one_of("marks", self.marks, (None, *mark_effects.KINDS))
        checks.count("max_iter", self.max_iter)
        refuse_above(checks.count("n_components", self.n_components), MAX_COMPONENTS, "components")
        parallel.resolve_jobs(self.n_jobs)
        if not isinstance(self.mark_law, Law | None):
            laws = "Empirical, GutenbergRichter, Pareto or Tailed"
            raise InputTypeError(f"mark_law must be {laws}, but is {self.mark_law!r}.")
        if not (
            isinstance(self.varying_influence, Piecewise | Varying | None) or is_word(self.varying_influence, SMOOTH)
        ):
            raise InputError(
                f'varying_influence must be "smooth" or Piecewise(changes), but is {self.varying_influence!r}.'
            )
        of_parts = self._kernel_clash() or self._covariates_clash() or self._marks_clash() or self._varying_clash()
        if clash := of_parts or self._method_clash():
            raise InputError(f"Hawkes does not support {clash}.")

    def in_order_of(self, types: Labels) -> "Options":
        """With what is given by label in the order of these types. A fit does this first, and then goes by position."""
        return replace(self, **by_type.options(vars(self), types))

    # What the user gives is kept, and what the user leaves out is learned.

    @property
    def chooses_kernel(self) -> bool:
        describes_exponential = self.decay is not None or self.n_components > 1 or self.decay_by != "shared"
        return self._is_open(self.kernel) and not describes_exponential

    @property
    def chooses_background(self) -> bool:
        """A learned background would take up the very changes that a varying influence is asked to explain."""
        if self.covariates_by == "type":  # the search takes one known factor as given, and not one for each type
            return False
        return self._is_open(self.baseline) and self.varying_influence is None

    @property
    def bounds_a_plain_kernel(self) -> bool:
        """Whether the user speaks of an exponential or a power law, so that no delay is to be chosen."""
        return self.horizon is not None or bool({"decay", "cutoff", "exponent"} & set(self.bounds or ()))

    @property
    def may_shrink(self) -> bool:
        """Whether the weights are shrunk, where they are too many for the data."""
        is_asked = is_word(self.l1, AUTO) or is_word(self.l2, AUTO)
        return is_asked or (self._is_open(self.l1) and self._is_open(self.l2) and self.varying_influence is None)

    def _is_open(self, option: object) -> bool:
        return is_word(option, AUTO) or (option is None and self.method == AUTO)

    @property
    def leaves_a_choice(self) -> bool:
        return self.chooses_kernel or self.chooses_background or self.may_shrink

    def _kernel_clash(self) -> str | None:
        is_exponential = self.kernel in ("exp", None)
        if self.decay_by != "shared" and (not is_exponential or self.n_components > 1):
            return f"decay_by={self.decay_by!r} with a kernel other than the plain exponential"
        if self.decay is not None and self.kernel not in ("exp", "free", None):
            return f"decay with kernel={self.kernel!r}"
        if self.n_components > 1 and not is_exponential:
            return f"n_components with kernel={self.kernel!r}"
        if self.decay is not None and self.n_components not in (1, np.size(self.decay)):
            return "n_components with a fixed decay of another length"
        if self.horizon is not None and self.kernel != "power_law" and not self.chooses_kernel:
            return 'horizon without the power law, kernel="power_law"'
        return None

    def _covariates_clash(self) -> str | None:
        if self.covariates_by == "type" and is_word(self.baseline, AUTO):
            return 'covariates_by="type" with baseline="auto"'
        return None

    def _marks_clash(self) -> str | None:
        if self.marks is None and (self.mark_reference is not None or self.mark_law is not None):
            return "mark_reference or mark_law without marks"
        return None

    def _varying_clash(self) -> str | None:
        if self.varying_influence is None:
            return None
        if self.decay_by != "shared":
            return f"varying_influence with decay_by={self.decay_by!r}"
        if self.method == "approx":
            return 'varying_influence with method="approx"'
        chosen = [name for name in ("baseline", "l1", "l2") if is_word(getattr(self, name), AUTO)]
        return f'varying_influence with {chosen[0]}="auto"' if chosen else None

    def _method_clash(self) -> str | None:
        if self.method != "approx":
            return None
        has_one_decay = self.decay is not None and np.ndim(self.decay) == 0
        if not (has_one_decay and self.decay_by == "shared" and self.kernel in ("exp", None)):
            return 'method="approx" without one fixed decay, such as the thesis\' decay=0.1'
        is_constrained = self.bounds or self.l1 or self.l2 or self.mask is not None
        if self.covariates is not None:
            return 'method="approx" with covariates'
        if self.marks or is_constrained or not (self.baseline is None or is_word(self.baseline, "constant")):
            return 'method="approx" with a baseline, marks, bounds, a mask or a penalty'
        return None
