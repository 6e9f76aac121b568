"""How a mark scales its event's influence."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pointproc.hawkes.model.parameters import Bounds, Part, Signed
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

KINDS = ("exp", "power")
MAX_LOG_WEIGHT = 400  # sums of greater weights overflow
SEARCHED_LOG_WEIGHT = 100  # the bound of a search, for the most extreme mark
STARTING_LOG_WEIGHT = 10  # the most at its start
STARTING_LOG_RATIO = 3  # at the start, of the heaviest event's weight to the lightest's

EXPONENT = Signed("mark_exponent")


@saved_as("Marks", kind="kind", mark_exponent="mark_exponent", reference="reference")
@dataclass(frozen=True, eq=False)
class Marks(Part):
    """An event weighs `exp(mark_exponent * size)`.

    Its size is `mark - reference` for the kind "exp", and `log(mark / reference)` for "power".
    """

    kind: str
    mark_exponent: float
    reference: float

    parameters = (EXPONENT,)

    @classmethod
    def checked(cls, kind: str, exponent: float, reference: float | None) -> Self:
        """From a user's numbers. The default reference is the mark of size 0."""
        checks.one_of("marks", kind, KINDS)
        if kind == "exp":
            reference = 0.0 if reference is None else float(checks.finite("mark_reference", reference))
        else:
            reference = 1.0 if reference is None else float(checks.positive("mark_reference", reference))
        return cls(kind, float(checks.finite("mark_exponent", exponent)), reference)

    @classmethod
    def for_search(cls, kind: str, reference: float | None, extreme: Floats | None) -> tuple[Self, dict[str, Bounds]]:
        """The start of a search and its bounds, from the `extremes` of the marks."""
        if reference is None and kind == "exp" and extreme is not None:
            reference = float(extreme.min())
        marks = cls.checked(kind, 0.0, reference)
        sizes = marks.sizes(extreme)
        spread, reach = float(np.ptp(sizes)), float(np.abs(sizes).max())
        if not spread:  # equal marks say nothing about the exponent
            return marks, {EXPONENT.name: (0.0, 0.0)}
        start = min(STARTING_LOG_RATIO / spread, STARTING_LOG_WEIGHT / reach)
        bounds = -SEARCHED_LOG_WEIGHT / reach, SEARCHED_LOG_WEIGHT / reach
        return replace(marks, mark_exponent=start), {EXPONENT.name: bounds}

    @property
    def title(self) -> str:
        return f"{self.kind} marks relative to {self.reference:g}"

    def sizes(self, marks: Floats | None) -> Floats:
        """The log weight for an exponent of 1; 0 for a mark of 0 under a power, which weighs nothing."""
        if marks is None:
            raise InputError(f"marks={self.kind!r} needs events with marks: give Events(..., marks=).")
        if self.kind == "exp":
            return marks - self.reference
        if marks.min(initial=0) < 0:
            raise InputError(f'marks must not be negative with marks="power", but the least is {marks.min():g}.')
        return np.log(np.where(marks > 0, marks / self.reference, 1.0))

    def weights(self, marks: Floats | None) -> Floats:
        """The factor on each event's influence."""
        logs = self.mark_exponent * self.sizes(marks)
        if logs.max(initial=0) > MAX_LOG_WEIGHT:
            raise InputError(
                f"A mark gives its event a weight of exp({logs.max():.0f}), which is too large to compute with. "
                'For counts, such as followers, use marks="power".'
            )
        weights = np.exp(logs, out=logs)
        return weights if self.kind == "exp" else np.multiply(weights, marks != 0, out=weights)


def extremes(marks: Floats) -> Floats:
    """The least mark, the least above 0 and the greatest: those that weigh least and most, whatever the exponent."""
    return np.array([marks.min(), marks.min(where=marks > 0, initial=marks.max()), marks.max()])
