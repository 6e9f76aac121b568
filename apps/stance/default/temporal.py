"""The default model's optional Hawkes prior: what the stances earlier in a thread say about the next one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pointproc._ext.decoding import log_intensities
from pointproc.apps.stance.default.scorers import check_array
from pointproc.apps.stance.threads import N_STANCES, Floats, Threads, run_offsets
from pointproc.utils.codec import saved_as

DECAY = 0.1  # per hour, as in the thesis
_LEAST_SHARE = 0.02  # keeps a zero rate from ruling a stance out


@saved_as("stance.TemporalPrior", baseline="baseline", influence="influence")
@dataclass(frozen=True)
class TemporalPrior:
    """A Hawkes process whose types are the stances, with time in hours."""

    baseline: Floats
    influence: Floats

    def __post_init__(self) -> None:  # compiled code will trust the shapes
        check_array("baseline", self.baseline, (N_STANCES,))
        check_array("influence", self.influence, (N_STANCES, N_STANCES))

    @classmethod
    def fit(cls, threads: Threads) -> TemporalPrior:
        """The maximum-likelihood process for those of these labelled posts that have a time."""
        from pointproc import Events, Hawkes

        timed = threads.take(np.flatnonzero(~np.isnan(threads.hours)))
        baseline, influence = np.zeros(N_STANCES), np.zeros((N_STANCES, N_STANCES))
        if (end := timed.hours.max(initial=0)) > 0:
            events = Events(timed.hours, timed.label, timed.thread, window=(0, end), resolution=0)
            hawkes, seen = Hawkes(decay=DECAY, method="exact", n_jobs=1).fit(events), np.asarray(events.type_labels)
            baseline[seen], influence[np.ix_(seen, seen)] = hawkes.baseline_, hawkes.influence_
        return cls(baseline, influence)

    def evidence(self, threads: Threads, beliefs: Floats, usual: Floats) -> Floats:
        """For each post, the log of how much likelier each stance is after this thread than after a usual one.

        An earlier post counts with its row of `beliefs`, against its row of `usual`. The intensity is linear in the
        earlier stances, so this gives its expectation. A post without a time neither gives nor gets evidence.
        """
        timed = ~np.isnan(threads.hours)
        hours, offsets = threads.hours[timed], run_offsets(threads.thread[timed])

        def log_shares(weights: Floats) -> Floats:
            rates = np.exp(log_intensities(hours, offsets, weights[timed], self.baseline, self.influence, DECAY, False))
            shares: Floats = rates / rates.sum(axis=1, keepdims=True)
            return np.log(shares + _LEAST_SHARE)

        evidence = np.zeros_like(beliefs)
        evidence[timed] = log_shares(beliefs) - log_shares(usual)
        return evidence
