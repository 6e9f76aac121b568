"""The knots of a kernel of any smooth shape: their reach, number and crowding, by Akaike's criterion."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from pointproc.hawkes.fitting.delays.peaks import constant_rate_value, echoes_left, suits_subsample
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.fitting.prices import slowest_decay
from pointproc.hawkes.fitting.profile import ROUGH, Profile
from pointproc.hawkes.fitting.search import ROUGHEST, Search
from pointproc.hawkes.likelihood.in_memory import InMemory
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.likelihood.spline_sums import MAX_FEATURES, count_features
from pointproc.hawkes.likelihood.subsample import EVENTS_PER_WEIGHT, SUBSAMPLE_EVENTS, SUBSAMPLE_STRETCHES, even_bounds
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
MOST_MOVES = 40
STARTS = (1, 1.0), (STEP**4, STEP**2), (STEP**8, STEP**3)  # factors on that reach, for a tail it missed; and crowdings
# In steps of the reach, the number of pieces and the crowding. The last two are for a long tail and a narrow peak.
MOVES = (
    *((0, 1, 0), (-1, 0, 0), (1, 0, 0), (0, 0, 1), (0, -1, 0), (0, 0, -1)),
    *((-1, -1, 0), (1, 1, 0), (2, 0, 1), (0, 2, 0)),
)

# The part of large data on which the walk is made.
PART_SHARE, LEAST_PART = 0.1, 6000
CLEAR_GAIN = 150.0  # nats that excitation must gain there
WORTH_A_PART = 1.5  # times its size


class KnotChoice:
    """A walk from neighbour to better neighbour, over what the user left open."""

    def __init__(self, options: Options, data: InMemory, wanted: Basis, near: Shape | None = None) -> None:
        self.options, self.data, self.scales = options, data, time_scales(data)
        self.wanted = wanted.prepared(self.scales)[0]
        watched = data.outline.watched.length
        self.longest = min(data.span, DECAYS_IN_REACH / slowest_decay(watched, float(data.counts.sum())))
        # A simpler fit gives a time scale, and the values of the other parts.
        self.plain = make_plan(replace(options, kernel="exp", l1=None, l2=None), data, self.scales)
        if near is None:
            self.simple = Search(data, self.plain).run().solution
        else:
            self.simple = Profile(data, self.plain.layout, self.plain.rules).solve(near, None, ROUGH)

    def run(self) -> Basis:
        reach = DECAYS_IN_REACH * self.simple.shape.kernel.median_lag() / np.log(2)
        starts = [self._allowed(reach * factor, FIRST_PIECES, crowding) for factor, crowding in STARTS]
        for echo in echoes_left(self.data, self.plain, self.simple)[:1]:
            starts.append(self._allowed(STEP * echo.lag, max(STEP * echo.lag / echo.width, FIRST_PIECES), 1.0))
        part = self._part(max(start.reach for start in (starts[0], *starts[len(STARTS) :])))
        score = cache(lambda *knots: self._score(part, Basis(*knots)))

        def score_of(basis: Basis) -> float:
            return score(float(f"{basis.reach:.12g}"), basis.n_functions, basis.crowding)

        best = self._walk(max(starts, key=score_of), score_of)
        # A cubic spline's best number of pieces grows as the ninth root of the number of events.
        growth = UNDERSMOOTHING * (self.data.counts.sum() / part.counts.sum()) ** (1 / 9)
        n_pieces = max(best.n_functions - DEGREE, FEWEST_PIECES)
        with_tail = 1 + TAIL_PIECES / n_pieces
        return self._allowed(best.reach * with_tail**best.crowding, n_pieces * growth * with_tail, best.crowding)

    def _part(self, reach: float) -> Data:
        """Enough of the data to show the kernel's shape, if their stretches hold its reach."""
        n_events, layout = self.data.counts.sum(), self.plain.layout.with_slots(FIRST_PIECES)
        gain = max(self.simple.value - constant_rate_value(self.data), CLEAR_GAIN)
        size = max(
            np.clip(PART_SHARE * n_events, LEAST_PART, SUBSAMPLE_EVENTS),
            n_events * CLEAR_GAIN / gain,
            EVENTS_PER_WEIGHT * layout.size,
            2 * SUBSAMPLE_STRETCHES * reach * self.scales.event_rate,
        )
        if self.data.n_rows > WORTH_A_PART * size:
            return InMemory(self.data.timeline.stretches(even_bounds(self.data.n_rows, int(size))), self.data.n_jobs)
        return (self.data.subsample(layout) if suits_subsample(self.plain, reach / 2) else None) or self.data

    def _walk(self, best: Basis, score_of: Callable[[Basis], float]) -> Basis:
        """Take the first move that gains, and try that one first from there."""
        moves = list(MOVES)
        for _ in range(MOST_MOVES):
            for move in moves:
                knots = np.array([best.reach, best.n_functions - DEGREE, best.crowding]) * STEP ** np.array(move)
                if score_of(neighbour := self._allowed(*knots.tolist())) > score_of(best):
                    best, moves = neighbour, [move, *(other for other in moves if other != move)]
                    break
            else:
                break
        return best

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

    def _score(self, data: Data, basis: Basis) -> float:
        layout = self.plain.layout.with_slots(basis.n_slots)
        solution = Profile(data, layout, self.plain.rules).solve(
            replace(self.simple.shape, kernel=basis), None, ROUGHEST
        )
        weights = solution.theta[layout.weight_index]
        in_use = weights[:, weights.any(axis=0)]
        price = np.where(in_use > 0, 1, IDLE_PRICE).sum() + REACH_PRICE * np.log(basis.reach) / np.log(STEP)
        return float(solution.value - price)
