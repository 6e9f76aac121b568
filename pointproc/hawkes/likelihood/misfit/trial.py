"""The hypotheses put to the evidence, overall and type by type."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pointproc.base import score_tests
from pointproc.base.verdict import OVERALL_SHARE, Finding
from pointproc.hawkes.likelihood.misfit.evidence import Evidence, Hypothesis
from pointproc.hawkes.likelihood.origin import Origin
from pointproc.utils.checks import Floats

LEAST_NEW = 1e-7  # of a direction's information; if the projection leaves less, the rest is rounding noise
LEAST_EFFECTIVE_EVENTS = 4  # on which a score must rest, for any approximation of its tail to hold
# A slow kernel nearly spans a trend, and the score of the little that is left is far from normal. So this share of the
# whole direction's information is added.
TREND_RIDGE = 0.015
# Each estimate shifts a score by a constant, and so a z-score by about this over the root of the events. The figures
# are the largest seen in simulated networks of 5 to 100 types, and in 50 to 500 sequences with a level each.
BIAS_PER_ESTIMATE = 0.5
BIAS_PER_WEIGHT = 0.1  # on the events that it was fitted to, in a direction that it is no part of
FREE_ESTIMATES = 2  # whose bias is too small to allow for


class Outcome(NamedTuple):
    """A hypothesis' finding for one group, or for all if `group` is None."""

    hypothesis: Hypothesis
    group: int | None
    finding: Finding


@dataclass(frozen=True, eq=False)
class Trial:
    """Figures that are *pooled* have a row for all groups together, and then one for each named type."""

    evidence: Evidence
    fitted: list[int]
    origin: Origin

    def outcomes(self, hypotheses: list[Hypothesis], cured: list[int]) -> list[Outcome]:
        """Once the `cured` directions have been fitted too."""
        projections: dict[tuple[int, ...], tuple[Floats, Floats]] = {}
        outcomes = []
        for hypothesis in hypotheses:
            known = (*self.fitted, *cured) if hypothesis.known is None else tuple(hypothesis.known)
            if known not in projections:
                projections[known] = self._projected(known)
            outcomes += self._judge(hypothesis, self._statistics(hypothesis, *projections[known]))
        return outcomes

    def _projected(self, known: tuple[int, ...]) -> tuple[Floats, Floats]:
        """The pooled scores and information."""
        scores, information, _ = score_tests.project_out(self.evidence.scores, self.evidence.information, known)
        floors = LEAST_NEW * np.diagonal(self.evidence.information, axis1=1, axis2=2)
        is_new = np.diagonal(information, axis1=1, axis2=2) > floors
        return self._pooled(scores * is_new), self._pooled(information * is_new[:, :, None] * is_new[:, None, :])

    def _pooled(self, by_group: Floats) -> Floats:
        return np.concatenate([by_group.sum(axis=0, keepdims=True), by_group[: self.evidence.points.groups.n_apart]])

    @cached_property
    def _whole_information(self) -> Floats:
        return self._pooled(self.evidence.information)

    @cached_property
    def _tails(self) -> tuple[Floats, Floats]:
        """Each pooled score's skewness, and the events on which it in effect rests: for a fast kernel, a few pairs."""
        evidence, moments = self.evidence, []
        projection = score_tests.project_out(evidence.scores, evidence.information, self.fitted)
        for rows, coefficients in zip(evidence.points.slices, projection.coefficients, strict=True):
            left = evidence.values[:, rows] - coefficients.T @ evidence.values[self.fitted, rows]
            left[self.fitted] = evidence.values[self.fitted, rows]
            squares, weights = left * left, evidence.points.weights[rows]
            moments.append([squares @ weights, (squares * left) @ weights, (squares * squares) @ weights])
        second, third, fourth = self._pooled(np.array(moments)).swapaxes(0, 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.nan_to_num(third / second**1.5), np.nan_to_num(second**2 / fourth)

    @cached_property
    def _sizes(self) -> list[Floats]:
        """Pooled: the estimated weights, the other estimates, and the events."""
        evidence = self.evidence
        by_group = map(evidence.points.groups.totals, self.origin.estimates(evidence.process))
        return [self._pooled(each) for each in (*by_group, evidence.counts)]

    def _bias(self, hypothesis: Hypothesis) -> Floats:
        """Pooled: the most by which the estimates shift the z-score."""
        n_weights, n_others, n_events = self._sizes
        is_apart_from_weights = self.origin.is_same_events and hypothesis.fault != "parameters"
        per_weight = BIAS_PER_WEIGHT if is_apart_from_weights else BIAS_PER_ESTIMATE
        shift = BIAS_PER_ESTIMATE * np.maximum(n_others - FREE_ESTIMATES, 0)
        if not hypothesis.bends_background:
            shift += per_weight * np.maximum(n_weights - FREE_ESTIMATES, 0)
        return np.asarray(shift * self.origin.doubt(n_events[0]) / np.sqrt(np.maximum(n_events, 1)))

    def _doubt(self, hypothesis: Hypothesis) -> float:
        evidence, n_events = self.evidence, self.evidence.counts.sum()
        may_be_estimated = hypothesis.bends_background and not evidence.process.shape.baseline.is_constant
        if hypothesis.fault == "parameters" or may_be_estimated:
            return self.origin.doubt(n_events) * evidence.events_at_a_time
        return self.origin.doubt_of_others(n_events) * evidence.events_at_a_time

    def _statistics(self, hypothesis: Hypothesis, scores: Floats, information: Floats) -> Floats:
        """Pooled: the z-score towards the hypothesis or, for several degrees of freedom, the root of a chi-square."""
        places, (skewness, n_effective) = hypothesis.directions, self._tails
        scores, information = scores[:, places], information[:, places][:, :, places]
        if hypothesis.bends_background:
            information = information + TREND_RIDGE * self._whole_information[:, places][:, :, places]
        information = information * self._doubt(hypothesis)
        if hypothesis.degrees == 1:
            z = score_tests.without_skew(score_tests.summed_z(scores, information), skewness[:, places].mean(axis=1))
        else:
            z = np.sqrt(score_tests.chi_square(scores, information))
        z = score_tests.towards_zero(z, self._bias(hypothesis))
        z[n_effective[:, places].min(axis=1) < LEAST_EFFECTIVE_EVENTS] = 0
        return z * hypothesis.sign if hypothesis.sign else np.abs(z)

    def _judge(self, hypothesis: Hypothesis, z: Floats) -> list[Outcome]:
        groups = self.evidence.points.groups
        if not groups.n_apart:
            return [Outcome(hypothesis, None, self._finding(hypothesis, z[0], 1, 1.0))]
        worst = int(z[1:].argmax())
        by_type = self._finding(hypothesis, z[1 + worst], groups.n_apart, 1 - OVERALL_SHARE)
        label = str(self.evidence.process.type_labels[groups.named[worst]])
        return [
            Outcome(hypothesis, None, self._finding(hypothesis, z[0], 1, OVERALL_SHARE)),
            Outcome(hypothesis, worst, replace(by_type, type_label=label)),
        ]

    def _finding(self, hypothesis: Hypothesis, z: float, n_types: int, share: float) -> Finding:
        degrees, n_tries = hypothesis.degrees, hypothesis.n_tries * n_types
        pvalue = score_tests.normal_tail(z) if hypothesis.sign else score_tests.chi_square_tail(z**2, degrees)
        gain = (max(z, 0) ** 2 - degrees) / 2 - np.log(n_tries)  # less what chance alone would give
        return Finding(
            hypothesis.fault,
            hypothesis.words,
            score_tests.best_of(pvalue, n_tries),
            float(gain / self.evidence.counts.sum()),
            hypothesis.share * share,
        )
