"""The default model's fit for one band of ages: replay the threads up to such ages, and learn what followed."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from pointproc.apps.popularity import newton, version_1
from pointproc.apps.popularity.response import Response, busiest
from pointproc.apps.popularity.spans import Spans
from pointproc.apps.popularity.spread import NO_SPREAD, fit_spread
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as

RATIO = 3.0  # of a band's oldest age to its youngest
ENOUGH_THREADS = 20  # from this many on, a band is learned from the threads alone
WHOLE = np.array([0.5])  # the middle of the one bin that a total is

# The size of a band's training set, which bounds the time of a fit.
MAX_THREADS = 2000
_MIN_CUTS, _MAX_CUTS = 11, 32
_MAX_EXAMPLES = 4000
_MAX_BINS = 16
_MIN_DISTINCT_CUTS = 5
_LEVELS_AN_OCTAVE = 3
# The means are learned on these parts of the horizon, so that the choice of bin does not change the forecast total.
_PARTS = np.r_[0, 1 / 160, 1 / 40, np.arange(1, 11) / 10]


@saved_as("popularity.Band", response="response", bins="bins", total="total", n_threads="n_threads")
class Band(NamedTuple):
    """The parameters of the mean and of the spread of bins and totals, and how many threads they rest on."""

    response: Floats
    bins: Floats
    total: Floats
    n_threads: float


def fit_band(
    reference: ThreadAges, spans: Spans, response: Response, prior: Band | None = None, *, as_version_1: bool = False
) -> Band:
    """Learn one band. A `prior` has less say with each thread watched through the horizon, and in the end none."""
    gap = response.reach - spans.horizon
    past = _examples(reference, spans, response, merge=not as_version_1)
    minimize = version_1.minimize if as_version_1 else newton.minimize
    if prior is None:
        prior = Band(response.neutral, NO_SPREAD, NO_SPREAD, 0)
        trust = 0.0
    elif len(past.ages):
        trust = max(1 - past.n_watched / ENOUGH_THREADS, 0.0)
    else:
        return prior

    leads = gap + _PARTS * spans.horizon
    counts, weights = past.following(leads)
    belief = response.prior(prior.response, trust)
    parameters = response.fit(past.ages, past.excitation, leads, counts, weights, belief, minimize)
    mean_between = partial(response.mean, parameters, past.ages, past.excitation, np.zeros(len(past.ages)))
    totals = counts.sum(axis=1, keepdims=True)
    spread = partial(fit_spread, trust=trust, minimize=minimize)
    total = spread(mean_between(leads[[0, -1]]), WHOLE, totals, weights[:, -1:], prior.total)

    # Pairs of edges, so that every second difference is one of the sampled bins.
    sampled = np.unique(np.linspace(0, spans.n_bins - 1, _MAX_BINS).round().astype(int))
    leads = gap + spans.leads[sampled[:, None] + [0, 1]].ravel()
    counts, weights = past.following(leads)
    middles = (leads[::2] + spans.bin / 2) / response.reach
    bins = spread(mean_between(leads)[:, ::2], middles, counts[:, ::2], weights[:, ::2], prior.bins)
    n_threads = past.n_watched + trust * prior.n_threads if trust else len(past.threads)
    return Band(parameters, bins, total, n_threads)


class _Examples(NamedTuple):
    """Threads stopped at some of their ages. `room` is how much longer each was watched.

    The first `len(thread)` examples are of those threads. The others stand for examples that no post followed.
    """

    threads: ThreadAges
    n_watched: int  # threads with room for a whole horizon
    thread: Ints
    ages: Floats
    excitation: Floats
    room: Floats
    weights: Floats

    def following(self, leads: Floats) -> tuple[Ints, Floats]:
        """The counts between these leads, and their weights: 0 for any that was not watched to its end."""
        counts = np.zeros((len(self.ages), len(leads) - 1), dtype=np.int64)
        counted = slice(len(self.thread))
        counts[counted] = np.diff(self.threads.before(self.ages[counted, None] + leads, self.thread))
        return counts, self.weights[:, None] * (leads[1:] <= self.room[:, None])


def _examples(reference: ThreadAges, spans: Spans, response: Response, merge: bool) -> _Examples:
    gap = response.reach - spans.horizon
    # Cuts closer than about half a horizon say much the same: more of them smooth the fit, but add no weight.
    distinct = int(np.clip(2 * response.age / spans.horizon, _MIN_DISTINCT_CUTS, _MAX_CUTS))
    cuts = response.age * RATIO ** np.linspace(-0.5, 0.5, max(distinct, _MIN_CUTS))
    old_enough = np.flatnonzero(reference.watched > cuts[0] + gap)
    sample, thread_weights = busiest(reference.before(cuts[0], old_enough), MAX_THREADS)
    reference = reference.take(old_enough[sample])

    # With a fixed observed span, nothing past its horizon is read: threads are often collected just that far.
    ends = np.minimum(reference.watched, spans.observed + spans.horizon if spans.observed else np.inf)
    thread, cut = np.nonzero(cuts + gap < ends[:, None])
    excitation = _replay(reference, response, cuts)[thread, cut]
    ages = cuts[cut]
    room = ends[thread] - ages
    weights = thread_weights[thread] * distinct / len(cuts)
    whole = room >= response.reach
    first, last = reference.before(ages[:, None] + [gap, response.reach], thread).T
    silent = merge & whole & (first == last)

    others = np.flatnonzero(~silent)
    sample, stands_for = busiest(excitation[others].sum(axis=1), _MAX_EXAMPLES)
    kept = others[sample]
    merged_cut, merged_excitation, merged_weights = _merged(cut[silent], excitation[silent], weights[silent])
    return _Examples(
        threads=reference,
        n_watched=len(np.unique(thread[whole])),
        thread=thread[kept],
        ages=np.r_[ages[kept], cuts[merged_cut]],
        excitation=np.vstack([excitation[kept], merged_excitation]),
        room=np.r_[room[kept], np.full(len(merged_cut), np.inf)],
        weights=np.r_[weights[kept] * stands_for, merged_weights],
    )


def _merged(cut: Ints, excitation: Floats, weights: Floats) -> tuple[Ints, Floats, Floats]:
    """Examples that no post followed, with those of one cut and much the same excitation made into one.

    They are most of all examples. Their loss is nearly linear in the excitation, so their average serves as well.
    """
    level = np.round(_LEVELS_AN_OCTAVE * np.log2(1 + excitation.sum(axis=1))).astype(np.int64)
    kinds, kind = np.unique(level * _MAX_CUTS + cut, return_inverse=True)
    total = np.bincount(kind, weights, len(kinds)).astype(float)
    sums = [np.bincount(kind, weights * scale, len(kinds)) for scale in excitation.T]
    return kinds % _MAX_CUTS, np.column_stack(sums) / total[:, None], total


def _replay(threads: ThreadAges, response: Response, cuts: Floats) -> Floats:
    """The excitation that each thread had at each of the ages `cuts`, as `[thread, cut, scale]`."""
    replies = threads.replies(cuts[-1])
    ages = threads.ages[replies]
    next_cut = np.searchsorted(cuts, ages, side="right")
    groups = threads.owner[replies] * len(cuts) + next_cut
    excitation = response.excitation(cuts[next_cut] - ages, groups, len(threads) * len(cuts))
    excitation = excitation.reshape(len(threads), len(cuts), len(response.scales))
    for cut, step in enumerate(np.diff(cuts)):
        excitation[:, cut + 1] += excitation[:, cut] * np.exp(-step / response.scales)
    return excitation
