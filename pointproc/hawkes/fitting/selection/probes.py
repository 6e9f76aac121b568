"""A fit's excitation at a sample of the events, beside what its weights would give at other time scales."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.base.score_tests import project_out
from pointproc.hawkes.fitting.background.offset import Offset
from pointproc.hawkes.fitting.background.table import Table
from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.prices import telling_pairs
from pointproc.hawkes.likelihood.protocols import Data, Sample
from pointproc.hawkes.likelihood.sample import sampled_rows, with_exponential
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Floats

# The most events for which a row stands. A rhythm too faint to show in such rows is too faint to pass for children.
EVENTS_IN_ROW = 16
SEARCHED_ROWS = 4096  # the least for a test or a search
FITTED_ROWS = 65_536  # and for the values of the terms that were found, for each type
MOST_ROWS = 500_000
ROWS_IN_SEQUENCE = 20

FIT_ALONE = slice(1)


def count_rows(data: Data, least_rows: int = SEARCHED_ROWS) -> int:
    outline = data.outline
    return min(max(least_rows, outline.n_events // EVENTS_IN_ROW, ROWS_IN_SEQUENCE * len(outline.starts)), MOST_ROWS)


@dataclass(frozen=True, eq=False)
class Probes:
    """The fit is the sample's first process, and each of the others is one exponential without a baseline."""

    data: Data
    process: Process
    sample: Sample
    decays: Floats  # of each process
    n_weights: float

    @classmethod
    def of(cls, data: Data, plan: Plan, process: Process, rates: Floats, least_rows: int = SEARCHED_ROWS) -> "Probes":
        layout, allowed = process.layout.with_slots(1), plan.rules.allowed
        is_free = np.full(layout.n_pairs, np.any(plan.rules.bounds["influence"][1] > 0))
        is_free = is_free if allowed is None else is_free & allowed
        weights = process.weights.sum(axis=0) if process.weights.any() else is_free.astype(float)
        others = [with_exponential(process, rate, weights) for rate in rates]

        sample = data.sample([process, *others], sampled_rows(data.outline.n_events, count_rows(data, least_rows)))
        return cls(
            data, process, sample, np.r_[process.overall_decay, rates], telling_pairs(layout, allowed, data.counts)
        )

    @property
    def weight(self) -> float:
        """The events for which a row stands."""
        return self.data.outline.n_events / len(self.sample.rows.times)

    @cached_property
    def background(self) -> Floats:
        """The fit's, at the rows."""
        rows, baseline = self.sample.rows, self.process.shape.baseline
        anchors = baseline.anchors(self.data.outline)[rows.sequences]
        pieces, levels = baseline.at_events(rows.times, rows.types, anchors)
        rates = self.process.baseline[0 if pieces is None else pieces, rows.types]
        return np.asarray(rates if levels is None else rates * levels)

    def table(self, processes: slice) -> Table:
        """Of the excitation of some of the processes."""
        excitation = self.sample.intensities.copy()
        excitation[0] = np.maximum(excitation[0] - self.background, 0)
        children = self.sample.children[processes]
        return Table(
            self.data.outline,
            Offset.of(self.process.shape.baseline, self.data.outline),
            self.sample.rows,
            self.weight,
            excitation[processes],
            children,
            self.decays[processes],
            self.n_weights,
        )

    def z_scores(self, n_nuisances: int, fitted_scores: tuple[float, float] = (0.0, 0.0)) -> Floats:
        """Score tests of adding each other kernel to the fit, but the first few, which are projected out instead.

        A score is summed over all events, and only its variance is taken from the sample. `fitted_scores` are
        those of the background and of the whole fit, which are 0 unless it was shrunk.
        """
        sample = self.sample
        terms = np.vstack([self.background, sample.intensities]) / sample.intensities[0]
        scores = np.r_[fitted_scores, (sample.ratios - sample.children.sum(axis=1))[1:]]
        information = self.weight * terms @ terms.T
        n_known = 2 + n_nuisances
        left = project_out(scores, information, range(n_known))
        return np.asarray(left.scores / np.sqrt(np.maximum(left.information.diagonal(), 1e-300)))[n_known:]
