"""Tests that need nothing of a model but the rescaled gaps, which it says are independent unit exponentials."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.base.score_tests import best_of, chi_square_tail, normal_tail, towards_zero
from pointproc.base.verdict import OVERALL_SHARE, Finding
from pointproc.events.labels import Labels
from pointproc.utils.checks import Codes, Floats, Ints

LEAST_EVENTS = 40  # with fewer, a score is too far from normal
GAP_RATES = (1.0, 6.0)  # of the directions exp(-rate * rescaled time since the last event)
MEMORIES = (4, 32)  # the gaps whose mean may foretell the next
ERROR_SHIFT = 0.5  # of one gap's score, in standard deviations, for each unit of relative variance in the intensity
GAPS_IN_MEMORY = 10  # the least for each gap remembered

REGULAR = "regular", "too few short gaps: they are more regular than chance"
CLUSTERED = "clustering", "more clustering than the model explains"
TREND = "trend", "a trend"


def distance_from_uniform(values: Floats) -> float:
    """The Kolmogorov-Smirnov distance of a sample from the uniform distribution on [0, 1]."""
    above = np.sort(values) - np.arange(len(values)) / len(values)
    return float(max(above.max(), 1 / len(values) - above.min()))


def kolmogorov_tail(distance: float, n_values: int) -> float:
    """The p-value of that distance, with Stephens' correction for small samples."""
    root = np.sqrt(n_values)
    scaled, k = distance * (root + 0.12 + 0.11 / root), np.arange(1, 101)
    return 1.0 if scaled < 0.1 else float(np.clip(-2 * (-1.0) ** k @ np.exp(-2 * (k * scaled) ** 2), 0, 1))


@dataclass(frozen=True, eq=False)
class Gaps:
    """Rescaled gaps, with what else is known of their events."""

    values: Floats
    types: Codes | Ints | None = None
    type_labels: Labels | None = None
    places: Floats | None = None  # the share of its window's expected events that come before each event
    n_fitted: float = 0  # rates and weights that were fitted to these events, which makes them look more regular
    doubt: float = 1.0  # the factor on each variance, if the model rests on estimates from other events
    error: float = 0.0  # the relative variance that those leave in the intensity, which looks like clustering

    @cached_property
    def distance(self) -> float:
        """Kolmogorov and Smirnov's."""
        return distance_from_uniform(-np.expm1(-self.values))

    def law_tests(self, share: float) -> list[Finding]:
        """Of the law of one gap. `share` is for all of them together."""
        n = len(self.values)
        words = "gaps whose lengths do not follow the model's law"
        findings = [
            Finding("gaps", words, kolmogorov_tail(self.distance / np.sqrt(self.doubt), n), self.distance**2, share / 5)
        ]
        for rate in GAP_RATES if n >= LEAST_EVENTS else ():
            findings += self._short_gaps(rate, 0.8 * share / len(GAP_RATES))
        return findings

    def all_tests(self) -> list[Finding]:
        """Of the law of one gap, the number of events, clustering and a trend."""
        findings = self.law_tests(1.0)
        if len(self.values) < LEAST_EVENTS:
            return findings
        findings += self._level(0.2)
        for memory in MEMORIES:
            if len(self.values) >= GAPS_IN_MEMORY * memory:
                findings += self._clustering(memory, 0.3)
        return findings if self.places is None else findings + self._trend(self.places, 0.6)

    def _short_gaps(self, rate: float, share: float) -> list[Finding]:
        left = np.exp(-rate * self.values)
        scores = left - (1 - left) / rate - (1 - self.values) / (1 + rate)  # the last term projects the level out
        variance = 1 / (1 + 2 * rate) - 1 / (1 + rate) ** 2

        def judge(z: Floats, allowance: float) -> tuple[tuple[str, str], float, float]:
            shortfall = float(towards_zero(z[0], allowance))
            excess = float(towards_zero(z[0], ERROR_SHIFT * self.error * np.sqrt(len(self.values))))
            fault, size = (REGULAR, -shortfall) if z[0] < 0 else (CLUSTERED, excess)
            return fault, 2 * normal_tail(size), size**2

        return self._overall_and_by_type(scores[None] / np.sqrt(variance * self.doubt), judge, share)

    def _level(self, share: float) -> list[Finding]:
        def judge(z: Floats, allowance: float) -> tuple[tuple[str, str], float, float]:
            words = f"a {'higher' if z[0] > 0 else 'lower'} rate than the model's"
            return ("parameters", words), 2 * normal_tail(abs(z[0])), float(z[0] ** 2)

        return self._overall_and_by_type(1 - self.values[None], judge, share)

    def _clustering(self, memory: int, share: float) -> list[Finding]:
        centred = np.exp(-self.values)
        centred -= centred.mean()
        running = np.cumsum(np.r_[np.zeros(memory + 1), centred[:-1]])
        earlier = running[memory:] - running[:-memory]
        spread = np.sqrt(earlier.var() * centred.var())

        def judge(z: Floats, allowance: float) -> tuple[tuple[str, str], float, float]:
            return CLUSTERED, normal_tail(z[0]), max(float(z[0]), 0) ** 2

        return self._overall_and_by_type((centred * earlier)[None] / (spread or 1), judge, share)

    def _trend(self, places: Floats, share: float) -> list[Finding]:
        def judge(z: Floats, allowance: float) -> tuple[tuple[str, str], float, float]:
            return TREND, chi_square_tail(float(z @ z), len(z)), float(z @ z)

        return self._overall_and_by_type(cubic(places), judge, share)

    def _overall_and_by_type(
        self, scores: Floats, judge: Callable[[Floats, float], tuple[tuple[str, str], float, float]], share: float
    ) -> list[Finding]:
        """`scores[direction, event]` have variance 1. `judge` gives the fault, p-value and chi-square of z-scores."""
        n = len(self.values)
        fault, pvalue, statistic = judge(scores.sum(axis=1) / np.sqrt(n), self.n_fitted / np.sqrt(n))
        if self.types is None or self.type_labels is None or len(self._common_types) < 2:
            return [Finding(*fault, pvalue, statistic / 2 / n, share)]
        overall = Finding(*fault, pvalue, statistic / 2 / n, share * OVERALL_SHARE)

        common, roots = self._common_types, np.sqrt(self._counts[self._common_types])
        z = np.array([np.bincount(self.types, row)[common] for row in scores]) / roots
        allowances = self.n_fitted / np.count_nonzero(self._counts) / roots
        outcomes = [judge(column, allowance) for column, allowance in zip(z.T, allowances, strict=True)]
        worst = int(np.argmax([statistic for _, _, statistic in outcomes]))
        (fault, pvalue, statistic), label = outcomes[worst], str(self.type_labels[common[worst]])
        pvalue = best_of(pvalue, len(common))
        return [overall, Finding(*fault, pvalue, statistic / 2 / n, share * (1 - OVERALL_SHARE), label)]

    @cached_property
    def _counts(self) -> Ints:
        return np.zeros(0, np.int64) if self.types is None else np.bincount(self.types)

    @cached_property
    def _common_types(self) -> Ints:
        return np.flatnonzero(self._counts >= 2 * LEAST_EVENTS)  # more, since the test of many types looks far out


def cubic(places: Floats) -> Floats:
    """[3, place]: Legendre's polynomials of degrees 1 to 3, which are orthonormal for places uniform on [0, 1]."""
    x = 2 * places - 1
    squares = x * x
    return np.array([np.sqrt(3) * x, np.sqrt(5) / 2 * (3 * squares - 1), np.sqrt(7) / 2 * (5 * squares - 3) * x])
