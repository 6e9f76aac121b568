"""Starts for a search with a decay for each pair, each of which may have several peaks.

A mixture of all scanned decays, which is a concave fit, shows where those peaks are. Targets do not interact, so one
solve tries a change for every target.
"""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.profile import ROUGH, Profile, Solution
from pointproc.hawkes.model.kernels.exponential import Exponential
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats, Ints

SAME_PEAK = 0.5  # in the log of a decay
MOST_TRIALS = 24  # for each target, from the peak with the most evidence


class PairDecays:
    """Where the pairs' decays might lie, given the scanned `rates`."""

    def __init__(self, profile: Profile, shape: Shape, rates: Floats) -> None:
        self.profile, self.shape, self.targets, self.log_rates = profile, shape, profile.layout.targets, np.log(rates)
        wide = profile.layout.with_slots(len(rates))
        mixture = Profile(profile.data, wide, profile.rules).solve(
            replace(shape, kernel=Exponential(rates)), None, ROUGH
        )
        self.evidence = mixture.theta[wide.weight_index] ** 2 * rates[:, None]  # [rate, pair]: about a squared z-score

    def _solve(self, decays: Floats, near: Solution | None) -> Solution:
        shape = self.shape if near is None else near.shape
        return self.profile.solve(replace(shape, kernel=Exponential(decays, "pair")), near)

    def start(self, by_target: Floats) -> Solution:
        """Each pair at its mean time scale in the mixture, for the targets that gain by that.

        From its target's decay a pair would not find a peak that is orders of magnitude away.
        """
        start, total = self._solve(by_target, None), self.evidence.sum(axis=0)
        by_pair = np.exp(np.divide(self.log_rates @ self.evidence, total, out=np.log(by_target), where=total > 0))
        gains = self._solve(by_pair, start).values > start.values
        return self._solve(np.where(gains[self.targets], by_pair, by_target), start)

    def on_other_peaks(self, top: Solution) -> Solution | None:
        """A higher solution, with some pairs moved to other time scales of the mixture; None if there is none."""
        decays, values = np.asarray(top.shape.kernel.values["decay"]), top.values
        pairs, trials, turns = self._trials(decays)
        for turn in range(min(turns.max(initial=-1) + 1, MOST_TRIALS)):
            moved = decays.copy()
            moved[pairs[turns == turn]] = trials[turns == turn]
            found = self._solve(moved, top).values
            gains = found > values + ROUGH
            decays, values = np.where(gains[self.targets], moved, decays), np.where(gains, found, values)
        return self._solve(decays, top) if np.any(values > top.values) else None

    def _trials(self, decays: Floats) -> tuple[Ints, Floats, Ints]:
        """Pairs, the decays to try for them, and each trial's turn among those of its target."""
        # A peak between two rates shares its weight between them.
        both = self.evidence[:-1] * self.evidence[1:] > 0
        evidence = np.vstack([self.evidence, (self.evidence[:-1] + self.evidence[1:]) * both])
        rows, pairs = np.nonzero(evidence)
        logs = np.r_[self.log_rates, (self.log_rates[:-1] + self.log_rates[1:]) / 2][rows]
        elsewhere = np.flatnonzero(np.abs(logs - np.log(decays[pairs])) > SAME_PEAK)
        order = elsewhere[np.lexsort((-evidence[rows, pairs][elsewhere], self.targets[pairs[elsewhere]]))]
        targets = self.targets[pairs[order]]
        return pairs[order], np.exp(logs[order]), np.arange(len(order)) - np.searchsorted(targets, targets)
