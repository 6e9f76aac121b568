"""The baseline of a cascade, which dies away."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pointproc.events import Events
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Anchor, Baseline, Rows, Windows
from pointproc.hawkes.model.parameters import Bounds, Duration, Parameter, TimeScales
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.codec import saved_as


class FadingTime(Duration):
    def bounds(self, scales: TimeScales) -> Bounds:
        """Up to where the fall over a whole window is too small to matter."""
        return scales.span * 1e-9, scales.span * 1e4

    def remark_at_upper_bound(self) -> str:
        return f"The baseline does not fade: {self.name} ended on its upper bound."


@saved_as("Fading", fading_time="fading_time")
@dataclass(frozen=True, eq=False)
class Fading(Baseline):
    """A rate that falls as `exp(-age / fading_time)`. Age counts from the start of the sequence, history included.

    Parameters
    ----------
    fading_time : float, optional
        A fit learns it; a value given here is where the search starts.

    Examples
    --------
    >>> from pointproc import Events, Hawkes
    >>> model = Hawkes.from_params(3.0, 0.0, 1.0, baseline_form=Fading(2.0))
    >>> model.expected_size(Events([], window=(0, 0)))
    6.0
    """

    fading_time: Any = None

    parameters = (FadingTime("fading_time"),)

    @property
    def title(self) -> str:
        return "fading baseline"

    @property
    def fade(self) -> float:
        return float(1 / self.fading_time)

    def prepared(self, outline: Outline | None) -> Self:
        return replace(self, fading_time=float(checks.positive("fading_time", self.fading_time)))

    def started_from(self, events: Events) -> Self:
        if self.fading_time is not None:
            return self
        ages = events.times - events.outline.origins[events.sequence_codes]
        # A start far below the oldest event's age would leave that event with no rate at all.
        return replace(self, fading_time=max(float(ages.mean()), float(ages.max()) / 100) or 1.0)

    def kept(self) -> list[str]:
        return []

    def anchors(self, outline: Outline) -> Floats:
        """The time at which each sequence began."""
        return outline.origins

    def at(self, times: Floats, anchors: Floats) -> tuple[None, Floats]:
        return None, np.exp((anchors - times) * self.fade)

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        return np.asarray(-self.fading_time * self.at(times, anchors)[1])[:, None]

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        levels = np.maximum(-amounts * self.fade, np.finfo(float).tiny)
        return np.asarray(anchors - self.fading_time * np.log(levels))

    def slope(self, parameter: Parameter, rates: Floats, windows: Windows, rows: Rows, shares: Floats) -> float:
        def amount_slope(times: Floats) -> Floats:
            ages = (times - windows.anchors) * self.fade  # in fading times
            return np.asarray(-np.exp(-ages) * (1 + ages))

        gain = shares @ (rows.times - windows.anchors[rows.sequences]) * self.fade**2
        cost = (amount_slope(windows.ends) - amount_slope(windows.starts)).sum() * rates.sum()
        return float(gain - cost)

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        return np.zeros(0)

    def stretch_rates(self, rates: Floats, edges: Floats, anchor: Anchor) -> Floats:
        return self.rates_at(rates, edges[:-1], np.array([anchor]))
