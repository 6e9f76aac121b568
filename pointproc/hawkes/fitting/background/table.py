"""The rows on which a background is chosen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pointproc.events.outline import Outline
from pointproc.hawkes.fitting.background.offset import Offset
from pointproc.hawkes.fitting.prices import slowest_in_sequence
from pointproc.hawkes.likelihood.sample import sampled_rows
from pointproc.hawkes.model.baselines.base import Rows
from pointproc.utils.checks import Floats

BRIEF_GAPS = 10  # a kernel that averages over more events than this is a running estimate of the rate


@dataclass(frozen=True, eq=False)
class Table:
    """Sampled events of some of the types, each with the excitation that several kernels give it."""

    outline: Outline
    offset: Offset
    rows: Rows
    weight: float  # the events for which a row stands
    excitation: Floats  # [kernel, row]
    children: Floats  # [kernel, type]: the integral of that excitation; 0 for a type that is left out
    decays: Floats  # of each kernel
    n_weights: float  # of influence, which were fitted to these types
    thinning: float = 0.0  # the variance, relative to the events', that comes from picking types out of a sample

    @property
    def n_events(self) -> float:
        return self.weight * len(self.rows.times)

    @property
    def unit_price(self) -> float:
        """BIC's price of one parameter, in nats."""
        return float(np.log(max(self.n_events, 1)) / 2)

    @property
    def features(self) -> Floats:
        """[kernel, row]: the excitation at the scale at which it explains all events."""
        children = self.children.sum(axis=1)
        is_live = children > 0
        return np.asarray(self.excitation[is_live] * (self.n_events / children[is_live, None]))

    @property
    def _feature_decays(self) -> Floats:
        return np.asarray(self.decays[self.children.sum(axis=1) > 0])

    @property
    def fast_features(self) -> Floats:
        """With 0 for the kernels that are too slow to be told from a trend within one sequence."""
        is_fast = self._feature_decays >= slowest_in_sequence(self.outline)
        return np.asarray(self.features * is_fast[:, None])

    @property
    def is_brief(self) -> NDArray[np.bool_]:
        """For each of the features: whether its kernel is over too soon to follow the level of the background."""
        mean_gap = self.outline.watched.length / self.n_events
        return np.asarray(self._feature_decays * mean_gap * BRIEF_GAPS > 1)

    def of_types(self, is_chosen: NDArray[np.bool_]) -> Self:
        """The rows of some types."""
        if is_chosen.all():
            return self
        rows = np.flatnonzero(is_chosen[self.rows.types])
        return replace(
            self,
            rows=self.rows.take(rows),
            excitation=self.excitation[:, rows],
            children=self.children * is_chosen,
            n_weights=max(self.n_weights * float(is_chosen.mean()), 1.0),
            thinning=(self.weight - 1) * (1 - len(rows) / len(self.rows.times)),
        )

    def thinned(self, n_rows: int) -> Self:
        """A sample of these rows."""
        if n_rows >= len(self.rows.times):
            return self
        rows = sampled_rows(len(self.rows.times), n_rows)
        return replace(
            self, rows=self.rows.take(rows), weight=self.n_events / n_rows, excitation=self.excitation[:, rows]
        )

    def without_excitation(self) -> Self:
        return replace(self, excitation=self.excitation[:0], children=self.children[:0], decays=self.decays[:0])

    def inflation(self, scores: Floats, least_roughness: float = 0.0) -> float:
        """By what factor sampling inflates the variance of a sum over the events, given its terms at the rows.

        A row stands for a run of events, so only the variation from one row to the next adds noise.
        """
        if self.weight == 1:
            return 1.0
        roughness = np.square(np.diff(scores, axis=0)).sum() / 2 / max(np.square(scores).sum(), 1e-300)
        return float(min(1 + self.thinning + (self.weight - 1) * max(roughness, least_roughness), self.weight))
