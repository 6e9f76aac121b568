"""Rounded times, drawn within their ticks from a process with a link, by Metropolis' rule.

Ticks that lie apart are redrawn together, and one pass of the likelihood judges them all: each by the change from its
own start to that of the next. That neglects only what so small a move does to events that come still later.
"""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.hawkes.likelihood.timeline import Timeline
from pointproc.hawkes.nonlinear.likelihood import SEARCHING, Likelihood
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.spells import NONE, Spells
from pointproc.utils.checks import Flags, Floats, Ints

APART = 3  # ticks with events, from one that is redrawn to the next
MOVED_IN_TICK = 1.5  # events at a time, on average; more would seldom be accepted
LEAST_MOVED = 0.25  # of a crowded tick's events
NEGLIGIBLE = 5.0  # nats by which an even spread may misread all events
# And more for each event. A wrong order makes up influence in the other direction, while a blur only blunts a kernel.
SWAPPED, BLURRED = 3e-4, 3e-3
LEAST_SWEEPS, MOST_SWEEPS = 3, 40
SWEEPS_PER_STEEPNESS = 30  # a kernel's decay times the tick
LOWEST = -1e4  # nats for one event, so that differences stay finite


def sweeps_needed(process: LinkedProcess, ticked: Ticked) -> int:
    """0 if an even spread is as good as a draw.

    It misreads events that share a tick where their order matters, or where the kernel is steep. Both are measured
    by Hellinger's distance between the rates that one event would leave.
    """
    counts, tick = ticked.timeline.counts, ticked.tick
    usual = np.maximum(counts, 1) / ticked.timeline.exposure
    sources, targets = np.nonzero(process.wiring.allowed)
    roots = np.ones((3, *process.wiring.allowed.shape))
    added = process.response(tick * np.array([0.0, 1.0, 2.0]), sources, targets, usual)
    roots[:, sources, targets] = np.sqrt(np.maximum(1 + added / usual[targets], 0))
    of_order, of_slope = (tick * counts @ each**2 @ usual for each in (roots[1] - roots[1].T, roots[0] - roots[2]))
    if not max(of_order - SWAPPED * counts.sum(), of_slope - BLURRED * counts.sum()) > NEGLIGIBLE:
        return 0
    return round(min(LEAST_SWEEPS + SWEEPS_PER_STEEPNESS * tick * process.overall_decay, MOST_SWEEPS))


class Chain:
    """Its state is `times`, in order, and the `rows` of the evenly spread timeline that these events have."""

    def __init__(self, ticked: Ticked, n_jobs: int | None) -> None:
        self.spread, self.n_jobs, self.rng = ticked.timeline, n_jobs, np.random.default_rng(0)
        timeline, watched = self.spread, self.spread.watched
        self.times, self.rows = timeline.times, np.arange(len(timeline.times))
        scored = np.ones(len(self.rows), bool) if timeline.scored is None else timeline.scored
        stretches = watched.holding(timeline.sequences, timeline.times)
        self._floors = np.where(scored, np.maximum(ticked.floors, watched.starts[stretches]), timeline.times)
        self._ceilings = np.where(scored, np.minimum(ticked.ceilings(), watched.ends[stretches]), timeline.times)
        self._firsts = ticked.run_starts()[:-1]
        sizes = np.diff(self._firsts, append=len(self.rows))
        self._ticks = np.arange(len(sizes)).repeat(sizes)
        self._chances = np.clip(MOVED_IN_TICK / sizes, LEAST_MOVED, 1)[self._ticks]

    def timeline(self) -> Timeline:
        """At the present times."""
        return self._timeline(self.times, self.rows)

    def _timeline(self, times: Floats, rows: Ints) -> Timeline:
        return replace(self.spread, times=times, types=self.spread.types[rows], marks=None)

    def _values(self, process: LinkedProcess, times: Floats, rows: Ints) -> Floats:
        """The log-likelihood from each event's predecessor to itself. The last includes the rest of the window."""
        spells = Spells.of(self._timeline(times, rows), process.wiring.baseline)
        logs, expected = Likelihood(spells, process.wiring, process.rates, self.n_jobs).at_events(process, SEARCHING)
        after_events = np.flatnonzero(spells.sources != NONE)[:-1] + 1
        return np.add.reduceat(np.maximum(logs - expected, LOWEST), np.r_[0, after_events])

    def _proposal(self, is_moved: Flags) -> tuple[Floats, Ints]:
        redrawn = self.rng.uniform(np.minimum(self._floors, self._ceilings)[self.rows], self._ceilings[self.rows])
        times = np.where(is_moved, redrawn, self.times)
        order = np.argsort(self._ticks + 1j * times, kind="stable")  # complex numbers sort by their real part first
        return times[order], self.rows[order]

    def sweep(self, process: LinkedProcess, coldness: float = 1.0) -> float:
        """Offer each event about one move, under the likelihood to this power. Returns the log-likelihood."""
        values = self._values(process, self.times, self.rows)
        for step in range(APART * round(1 / self._chances.mean())):
            is_moved = ((self._ticks - step) % APART == 0) & (self.rng.random(len(values)) < self._chances)
            times, rows = self._proposal(is_moved)
            proposed, groups = self._values(process, times, rows), (self._ticks - step % APART) // APART + 1
            gains = coldness * np.bincount(groups, proposed - values)
            is_taken = (gains > -self.rng.standard_exponential(len(gains)))[groups]
            self.times, self.rows = np.where(is_taken, times, self.times), np.where(is_taken, rows, self.rows)
            values = np.where(is_taken, proposed, values)
        return float(values.sum())

    def cool(self, process: LinkedProcess, n_steps: int) -> float:
        """From the even spread to a draw. Returns the log of the likelihood's mean over the ticks.

        References
        ----------
        A. Gelman and X.-L. Meng (1998). Simulating normalizing constants. Statistical Science 13(2), 163-185.
        """
        coldness = np.linspace(0, 1, n_steps + 1)
        first = float(self._values(process, self.times, self.rows).sum())
        return float(np.trapezoid([first, *(self.sweep(process, each) for each in coldness[1:])], coldness))
