"""A baseline with a level for each sequence."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from pointproc.events import labels as label_tools
from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.base import Anchor, Baseline, Rows, Windows
from pointproc.hawkes.model.parameters import Parameter, Values
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.codec import saved_as

UNKNOWN = -1.0  # the anchor of a sequence that has no gamma


class SequenceFactor(Parameter):
    per_sequence = True


@saved_as("PerSequence", gamma="gamma", labels="labels")
@dataclass(frozen=True, eq=False)
class PerSequence(Baseline):
    """The type's rate times the sequence's `gamma`, whose mean is 1. A sequence that is not among `labels` gets 1.

    A sequence's anchor is its position among the labels.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> model = Hawkes.from_params(1.0, 0.0, 1.0, baseline_form=PerSequence([1.9, 0.1]))
    >>> busy, quiet = np.diff(model.simulate(1000, n_sequences=2, seed=0).offsets)
    >>> bool(busy > 10 * quiet)
    True

    References
    ----------
    M. Lukasik (2017). PhD thesis, University of Sheffield, equation 3.41.
    """

    gamma: Any = None
    labels: Labels | None = None

    parameters = (SequenceFactor("gamma", low=1e-9, high=1e9),)
    is_steady = True
    n_constraints = 1

    @property
    def title(self) -> str:
        return "per-sequence baseline"

    def prepared(self, outline: Outline | None) -> Self:
        if outline is None:
            gamma = checks.positive("gamma", self.gamma).ravel()
            return replace(self, gamma=gamma, labels=np.arange(len(gamma)) if self.labels is None else self.labels)
        lengths = outline.ends - outline.starts
        checks.require_all(lengths > 0, "window length", lengths, "be positive for a rate per sequence")
        rates = (np.diff(outline.offsets) + 0.5) / lengths  # the half keeps an empty sequence's start above 0
        return replace(self, gamma=rates / rates.mean(), labels=outline.sequence_labels)

    def kept(self) -> list[str]:
        return []

    def anchors(self, outline: Outline) -> Floats:
        if self.labels is None or outline.sequence_labels is self.labels:
            return np.arange(len(self.gamma), dtype=float)
        if not outline.has_sequence_labels and len(self.labels) > 1:
            return np.array([UNKNOWN])
        return label_tools.find(outline.sequence_labels, self.labels).astype(float)

    def new_anchor(self, clock: Clock) -> float:
        return UNKNOWN

    def simulated_sequences(self, n_sequences: int, clock: Clock) -> tuple[Floats, Labels | None]:
        if n_sequences != len(self.gamma):
            return super().simulated_sequences(n_sequences, clock)
        return np.arange(n_sequences, dtype=float), self.labels

    def level_precision(self, rates: Floats, sequence: Windows) -> float:
        """An unseen sequence may differ as the others do."""
        spread = float(np.var(self.gamma))
        return 1 / spread if spread and sequence.anchors[0] == UNKNOWN else np.inf

    def label_of(self, position: int) -> str:
        return str(position if self.labels is None else self.labels[position])

    @cached_property
    def _gamma_or_one(self) -> Floats:
        return np.append(self.gamma, 1.0)  # so that UNKNOWN finds the 1

    def _levels(self, anchors: Floats) -> Floats:
        return self._gamma_or_one[anchors.astype(np.intp)]

    def at(self, times: Floats, anchors: Floats) -> tuple[None, Floats]:
        return None, np.full(len(times), self._levels(anchors))

    def amounts(self, times: Floats, anchors: Floats) -> Floats:
        return (times * self._levels(anchors))[:, None]

    def time_at(self, amounts: Floats, pieces: Codes, anchors: Floats, start: float, end: float) -> Floats:
        return amounts / self._levels(anchors)

    def breaks(self, start: float, end: float, anchor: Anchor) -> Floats:
        return np.zeros(0)

    def slope(self, parameter: Parameter, rates: Floats, windows: Windows, rows: Rows, shares: Floats) -> Floats:
        immigrants = np.bincount(rows.sequences, shares, len(windows.anchors))
        by_window = immigrants / self._levels(windows.anchors) - (windows.ends - windows.starts) * rates.sum()
        is_known = windows.anchors != UNKNOWN
        slopes = np.bincount(windows.anchors[is_known].astype(np.intp), by_window[is_known], len(self.gamma))
        return np.asarray(slopes, dtype=float)

    def information(self, n_immigrants: float) -> Values:
        return {"gamma": self.gamma * n_immigrants / self.gamma.sum()}

    def normalised(self) -> tuple[Self, float]:
        mean = float(self.gamma.mean())
        return replace(self, gamma=self.gamma / mean), mean
