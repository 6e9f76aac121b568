"""Futures of a process with a link, and the refusal of one that runs away."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointproc._ext.thinning import RunAway, Thinning
from pointproc.hawkes.model.baselines.base import Anchor
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.spells import Schedule
from pointproc.utils import limits
from pointproc.utils.checks import Codes, Floats, Ints
from pointproc.utils.errors import InputError

# The load is the number of events that the slowest term remembers. A process has run away once that passes
# LEAST_RUNAWAY plus RUNAWAY_FACTOR times the load of its history, or of its highest background.
LEAST_RUNAWAY = 10_000
RUNAWAY_FACTOR = 1000
UNCHECKED_EVENTS = 2_000_000  # past this many, their pace is checked against the limit


class RunawayError(InputError):
    """The intensity of a simulation grew without bound."""


class Runs(NamedTuple):
    """Sequence i is `times[offsets[i]:offsets[i + 1]]`."""

    times: Floats
    types: Codes
    offsets: Ints


@dataclass(frozen=True, eq=False)
class Future:
    """A process from the time `start` on, when earlier events have left `state[term, source]`.

    `latest` is the part of that state which is due to the latest of them.
    """

    process: LinkedProcess
    state: Floats
    latest: Floats
    start: float
    anchor: Anchor

    @property
    def drives(self) -> Floats:
        """[term, target]: what the past adds to each drive at the start."""
        return np.ascontiguousarray(np.einsum("ks,kst->kt", self.state, self.process.lasting_heights) + self._passing)

    @property
    def _passing(self) -> Floats:
        """The part of the drives that the next event ends."""
        return np.ascontiguousarray(np.einsum("ks,kst->kt", self.latest, self.process.latest_heights))

    def intensities(self, lags: Floats) -> Floats:
        """[lag, type], if nothing happens first."""
        process = self.process
        levels = process.wiring.baseline.rates_at(process.levels, self.start + lags, np.array([self.anchor]))
        return process.scales * process.link(levels + np.exp(-np.outer(lags, process.rates)) @ self.drives)

    def simulate(self, end: float, n_sequences: int, rng: np.random.Generator) -> Runs:
        process, start = self.process, self.start
        if not end > start:
            raise InputError(f"end must come after the start of the simulation, {start}, but is {end}.")
        offsets = np.zeros(n_sequences + 1, np.int64)
        sequence = 0

        def make_room(n_events: int, time: float) -> None:
            share_done = (sequence + (time - start) / (end - start)) / n_sequences
            limit = limits.MAX_SIMULATED_EVENTS
            if n_events > limit or n_events > max(UNCHECKED_EVENTS, 2 * limit * share_done):
                raise InputError(
                    f"The simulation would pass the limit of {limit:,} events. Shorten the window, or ask for fewer "
                    "sequences or samples."
                )

        schedule = Schedule.of(process.wiring.baseline, self.anchor, start, end)
        lasting, latest = (each.swapaxes(0, 1).copy() for each in (process.lasting_heights, process.latest_heights))
        model = process.link.code, process.rates, lasting, latest, process.levels, process.scales
        thinning = Thinning(*model, *schedule, rng.standard_exponential, make_room)
        drives, passing, load = self.drives, self._passing, float(self.state[0].sum())
        most_load = self._most_load(load)
        try:
            for sequence in range(n_sequences):
                offsets[sequence + 1] = thinning.run(drives, passing, start, end, load, most_load)
        except RunAway as error:
            raise RunawayError(self._runaway_words(error.args[0])) from None
        return Runs(*thinning.events(), offsets)

    def _most_load(self, load: float) -> float:
        process = self.process
        if process.is_surely_stable:
            return np.inf
        of_background = process.background_rates.sum(axis=1).max() / process.rates[0]
        return float(LEAST_RUNAWAY + RUNAWAY_FACTOR * max(load, of_background))

    def _runaway_words(self, time: float) -> str:
        advice = "Shorten the window, or weaken the excitation."
        if not self.process.link.has_scale:
            advice = 'Under link="exp" any burst can feed itself, which link="softplus" makes much harder.'
        return (
            f"The process runs away: {time - self.start:.3g} {self.process.clock.unit or 'units of time'} into a "
            f"simulation its excitation outgrew its inhibition, and the intensity explodes. {advice}"
        )
