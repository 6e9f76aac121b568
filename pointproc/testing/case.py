"""A known process of two types, events simulated from it, and its plain sums over all pairs of events."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pointproc.events import Events
from pointproc.hawkes import Baseline, Empirical, Kernel
from pointproc.hawkes.estimator import Hawkes
from pointproc.utils.checks import Floats

INFLUENCE = np.array([[0.3, 0.25], [0.1, 0.35]])
IMMIGRANTS = np.array([60.0, 40.0])  # expected in a sequence, by type
N_SEQUENCES = 20
MARK_EXPONENT = 0.8
MARK_LAW = Empirical([0.5, 1.0, 1.5])


@dataclass(frozen=True, eq=False)
class Case:
    kernel: Kernel
    baseline: Baseline
    marks: str | None
    end: float
    rates: Floats  # [piece, type]

    @classmethod
    def of(cls, kernel: Kernel, baseline: Baseline, marks: str | None, end: float) -> "Case":
        """With rates that give a few hundred events in a sequence."""
        anchors = baseline.simulated_sequences(1, Events([0.0]).clock)[0]
        exposure = np.diff(baseline.amounts(np.array([0.0, end]), anchors), axis=0).sum()
        by_piece = np.linspace(1, 2, baseline.n_pieces)
        return cls(kernel, baseline, marks, end, np.outer(by_piece, IMMIGRANTS / exposure))

    @cached_property
    def truth(self) -> Hawkes:
        if self.marks is None:
            return Hawkes.from_params(self.rates, INFLUENCE, kernel=self.kernel, baseline_form=self.baseline)
        return Hawkes.from_params(
            self.rates,
            INFLUENCE,
            kernel=self.kernel,
            baseline_form=self.baseline,
            marks=self.marks,
            mark_exponent=MARK_EXPONENT,
            mark_reference=1,
            mark_law=MARK_LAW,
        )

    @cached_property
    def events(self) -> Events:
        return self.truth.simulate(self.end, N_SEQUENCES, seed=0)

    @cached_property
    def one(self) -> Events:
        """A single sequence."""
        return self.truth.simulate(self.end, seed=1)

    def with_value(self, name: str, value: float) -> "Case":
        """With one parameter of the kernel or the baseline changed."""
        change = {name: value}
        return replace(self, kernel=self.kernel.with_values(change), baseline=self.baseline.with_values(change))

    def background(self, times: Floats) -> Floats:
        """[time, type]: the rate of immigrants in `one`."""
        return self.baseline.rates_at(self.rates, times, self.baseline.anchors(self.one.outline))

    def effects(self, times: Floats) -> Floats:
        """[time, event, target]: what each event of `one` adds to the intensity."""
        events, weights = self.one, np.ones(len(self.one))
        if events.marks is not None:
            weights = np.exp(MARK_EXPONENT * (events.marks - 1 if self.marks == "exp" else np.log(events.marks)))
        lags = times[:, None] - events.times
        densities = np.where(lags > 0, self.kernel.density(np.maximum(lags, 0)), 0)
        return np.asarray((densities * weights)[:, :, None] * INFLUENCE[events.type_codes])
