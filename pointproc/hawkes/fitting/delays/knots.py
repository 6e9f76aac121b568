"""The knots of a kernel of any smooth shape: their reach, number and crowding, by Akaike's criterion."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from pointproc.hawkes.fitting.delays.peaks import plain_echoes, suits_subsample
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.fitting.prices import slowest_decay
from pointproc.hawkes.fitting.profile import ROUGH, Profile
from pointproc.hawkes.fitting.search import Search
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.likelihood.spline_sums import MAX_FEATURES, count_features
from pointproc.hawkes.model.kernels.basis import DEGREE, MOST_CROWDING, Basis
from pointproc.hawkes.model.kernels.exponential import MAX_COMPONENTS
from pointproc.hawkes.model.shape import Shape

STEP = 1.5  # the factor of one move, in the reach, the number of pieces or the crowding
FIRST_PIECES = 6
FEWEST_PIECES = 4
UNDERSMOOTHING = 1.5  # more pieces than the criterion's, whose bias would be as large as the intervals' width
TAIL_PIECES = 1  # added at the end, since the criterion cuts off a tail that is faint but holds children
DECAYS_IN_REACH = 4.0  # of the exponential that fits best, for a start
IDLE_PRICE = 0.5  # nats for a weight that ends at 0; one that does not costs 1
REACH_PRICE = 1.0  # nats for each step further, where a drift of the background would pass for children
MOST_MOVES = 30


class KnotChoice:
    """A walk from neighbour to better neighbour, over what the user left open."""

    def __init__(self, options: Options, data: Data, wanted: Basis, near: Shape | None = None) -> None:
        self.options, self.data, self.scales = options, data, time_scales(data)
        self.wanted = wanted.prepared(self.scales)[0]
        watched = data.outline.watched.length
        self.longest = min(data.span, DECAYS_IN_REACH / slowest_decay(watched, float(data.counts.sum())))
        # A simpler fit gives a time scale, and the values of the other parts.
        self.plain = make_plan(replace(options, kernel="exp", l1=None, l2=None), data, self.scales)
        self.shape = near or Search(data, self.plain).run().solution.shape

    def run(self) -> Basis:
        reaches = [DECAYS_IN_REACH * self.shape.kernel.median_lag() / np.log(2)]
        reaches += [STEP * echo.lag for echo in plain_echoes(self.data)[:1]]
        part = self.data.subsample(self.plain.layout.with_slots(FIRST_PIECES))
        if part is None or not suits_subsample(self.plain, self.wanted.reach or max(reaches) / 2):
            part = self.data
        score = cache(lambda *knots: self._score(part, Basis(*knots)))

        def score_of(basis: Basis) -> float:
            return score(float(f"{basis.reach:.12g}"), basis.n_functions, basis.crowding)

        best = max((self._allowed(reach, FIRST_PIECES, 1.0) for reach in reaches), key=score_of)
        for _ in range(MOST_MOVES):
            found = max([best, *self._neighbours(best)], key=score_of)
            if found is best:
                break
            best = found
        # A cubic spline's best number of pieces grows as the ninth root of the number of events.
        growth = UNDERSMOOTHING * (self.data.counts.sum() / part.counts.sum()) ** (1 / 9)
        n_pieces = max(best.n_functions - DEGREE, FEWEST_PIECES)
        with_tail = 1 + TAIL_PIECES / n_pieces
        return self._allowed(best.reach * with_tail**best.crowding, n_pieces * growth * with_tail, best.crowding)

    def _allowed(self, reach: float, n_pieces: float, crowding: float) -> Basis:
        """The nearest basis that keeps what the user gave, and the limits."""
        wanted = self.wanted
        affordable = MAX_FEATURES // max(count_features(self.data.outline.n_events, self.plain.layout), 1)
        n_functions = max(min(round(n_pieces) + DEGREE, MAX_COMPONENTS, affordable), DEGREE + 1)
        return Basis(
            wanted.reach or float(min(max(reach, self.scales.short_gap), self.longest)),
            wanted.n_functions or n_functions,
            wanted.crowding or min(max(crowding, 1.0), MOST_CROWDING),
        )

    def _neighbours(self, basis: Basis) -> Iterator[Basis]:
        reach, n_pieces, crowding = basis.reach, basis.n_functions - DEGREE, basis.crowding
        for factor in (STEP, 1 / STEP):
            yield self._allowed(reach * factor, n_pieces, crowding)
            yield self._allowed(reach, n_pieces * factor, crowding)
            yield self._allowed(reach, n_pieces, crowding * factor)
            yield self._allowed(reach * factor, n_pieces * factor, crowding)
        yield self._allowed(reach * STEP**2, n_pieces, crowding * STEP)  # a long tail
        yield self._allowed(reach, n_pieces * STEP**2, crowding)  # a peak that is too narrow for the next step

    def _score(self, data: Data, basis: Basis) -> float:
        layout = self.plain.layout.with_slots(basis.n_slots)
        solution = Profile(data, layout, self.plain.rules).solve(replace(self.shape, kernel=basis), None, ROUGH)
        weights = solution.theta[layout.weight_index]
        in_use = weights[:, weights.any(axis=0)]
        price = np.where(in_use > 0, 1, IDLE_PRICE).sum() + REACH_PRICE * np.log(basis.reach) / np.log(STEP)
        return float(solution.value - price)
