"""The default model: for each band of ages, replay the reference threads and learn what followed."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from pointproc.apps.popularity.response import Response
from pointproc.apps.popularity.spans import Spans, spell
from pointproc.apps.popularity.spread import fit_spread, spread
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.resampling import fold_rows
from pointproc.base.distributions import NegativeBinomial
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

# Band k holds the ages nearest, on a log scale, to RATIO**k times the observed span (or else the horizon).
RATIO = 3.0
# The size of a band's training set, which bounds the time of a fit.
MAX_THREADS, MIN_CUTS, MAX_CUTS, MAX_EXAMPLES, MAX_BINS = 2000, 11, 32, 4000, 16
# The means are learned on these parts of the horizon, so that the choice of bin does not change the forecast total.
_PARTS = np.r_[0, 1 / 160, 1 / 40, np.arange(1, 11) / 10]
_WHOLE = np.array([0.5])  # the middle of the one bin that a total is


@saved_as("popularity.Band", response="response", bins="bins", total="total", n_threads="n_threads")
class Band(NamedTuple):
    """The parameters for one band of ages, and the number of threads that they were learned from."""

    response: Floats
    bins: Floats
    total: Floats
    n_threads: int


class Outlook(NamedTuple):
    """The distribution of each `[thread, bin]`, and of each thread's total."""

    bins: NegativeBinomial
    total: NegativeBinomial


@saved_as("popularity.Cascade", spans="spans", bands="bands")
@dataclass(frozen=True)
class Cascade:
    """A fitted default model. A thread older than its oldest band is forecast with that band."""

    spans: Spans
    bands: dict[int, Band]

    @classmethod
    def fit(cls, reference: ThreadAges, spans: Spans, targets: ThreadAges | None = None) -> Cascade:
        """Learn from `reference`: for threads of every age, or only for those of the ages of `targets`."""
        youngest, oldest = int(_band_of(spans, np.zeros(1))[0]), _oldest_band(reference, spans)
        needed: Iterable[int] = range(youngest, oldest + 1)
        if targets is not None:
            needed = np.unique(np.minimum(_band_of(spans, seen_ages(targets, spans)), oldest)).tolist()
        return cls(spans, {k: _fit_band(reference, spans, k) for k in needed})

    def predict(self, threads: ThreadAges) -> Outlook:
        """The counts that follow the observed span of each thread."""
        index = np.minimum(_band_of(self.spans, seen_ages(threads, self.spans)), max(self.bands))
        rows = fold_rows(index)
        return join([self._predict_band(threads.take(some), index[some[0]]) for some in rows], rows)

    def _predict_band(self, threads: ThreadAges, k: int) -> Outlook:
        spans, band, response = self.spans, self.bands[k], _response(self.spans, k)
        ages = seen_ages(threads, spans)
        gaps = np.zeros(len(ages)) if spans.observed is None else spans.observed - ages
        replies = threads.replies(spans.observed or np.inf)
        owner = threads.owner[replies]
        excitation = response.excitation(ages[owner] - threads.ages[replies], owner, len(threads))
        mean = response.mean(band.response, ages, excitation, gaps, spans.leads)
        middles = (gaps[:, None] + spans.leads[1:] - spans.bin / 2) / response.reach
        bins = spread(band.bins, mean, middles, band.n_threads)
        return Outlook(bins, spread(band.total, mean.sum(axis=1, keepdims=True), _WHOLE, band.n_threads)[:, 0])


def cross_predict(threads: ThreadAges, spans: Spans, n_jobs: int | None = None) -> Outlook:
    """Forecast each thread with a model that has seen only other threads."""
    # Fewer folds where half of the threads are more than a fit can use, or where each fold needs many bands.
    folds = threads.folds(2 if len(threads) > 2 * MAX_THREADS else 10 if spans.observed else 5)
    rows = fold_rows(folds)
    jobs = (
        delayed(learn_and_predict)(threads.take(folds != k), threads.take(some), spans) for k, some in enumerate(rows)
    )
    return join(Parallel(n_jobs)(jobs), rows)


def learn_and_predict(reference: ThreadAges, targets: ThreadAges, spans: Spans) -> Outlook:
    """Forecast `targets`, fitting no more bands than they need."""
    return Cascade.fit(reference, spans, targets).predict(targets)


def join(parts: list[Outlook], rows: list[Ints]) -> Outlook:
    """One outlook from parts that each cover some of its threads."""
    return Outlook(*(NegativeBinomial.join(laws, rows) for laws in zip(*parts, strict=True)))


def seen_ages(threads: ThreadAges, spans: Spans) -> Floats:
    """The age up to which each thread's posts are used."""
    return threads.watched if spans.observed is None else np.minimum(threads.watched, spans.observed)


def _band_of(spans: Spans, ages: Floats) -> Ints:
    unit = spans.observed or spans.horizon
    floor = min(20.0, unit / 30)
    return np.asarray(np.round(np.log(np.maximum(ages, floor) / unit) / np.log(RATIO)), dtype=np.int64)


def _response(spans: Spans, k: int) -> Response:
    age = (spans.observed or spans.horizon) * RATIO**k
    return Response(age, spans.horizon + (spans.observed - age if spans.observed else 0.0))


def _oldest_band(reference: ThreadAges, spans: Spans) -> int:
    """The oldest band through whose horizon a fair share of the reference threads were watched."""
    needed = (spans.observed or 0.0) + spans.horizon
    usable = np.sort(reference.watched[reference.watched >= needed])
    if not len(usable):
        found = f"the longest was watched for {spell(reference.watched.max())}" if len(reference) else "there is none"
        raise InputError(
            f"There are no usable reference threads: learning needs other threads that were watched for "
            f"{spell(needed)} after their first post, but {found}. Shorten the spans, or give earlier threads with "
            "--reference."
        )
    if spans.observed:
        return 0
    age = usable[-min(20, (len(usable) + 1) // 2)] - spans.horizon
    return int(_band_of(spans, np.array([age]))[0])


def _fit_band(reference: ThreadAges, spans: Spans, k: int) -> Band:
    response = _response(spans, k)
    gap = response.reach - spans.horizon
    past = _examples(reference, spans, response)

    def follows(leads: Floats) -> tuple[Floats, Ints, Floats]:
        """The counts between these leads, with a weight of 0 for any that was not watched to its end."""
        counts = np.diff(past.threads.before(past.ages[:, None] + leads, past.thread))
        return leads, counts, past.weights[:, None] * (leads[1:] <= past.room[:, None])

    leads, counts, weights = follows(gap + _PARTS * spans.horizon)
    parameters = response.fit(past.ages, past.excitation, leads, counts, weights)
    mean_between = partial(response.mean, parameters, past.ages, past.excitation, np.zeros(len(past.ages)))
    total = fit_spread(mean_between(leads[[0, -1]]), _WHOLE, counts.sum(axis=1, keepdims=True), weights[:, -1:])

    # Pairs of edges, so that every second difference is one of the sampled bins.
    sampled = np.unique(np.linspace(0, spans.n_bins - 1, MAX_BINS).round().astype(int))
    leads, counts, weights = follows(gap + spans.leads[sampled[:, None] + [0, 1]].ravel())
    middles = (leads[::2] + spans.bin / 2) / response.reach
    bins = fit_spread(mean_between(leads)[:, ::2], middles, counts[:, ::2], weights[:, ::2])
    return Band(parameters, bins, total, len(np.unique(past.thread)))


class _Examples(NamedTuple):
    """Threads stopped at some of their ages. `room` is how much longer each was watched."""

    threads: ThreadAges
    thread: Ints
    ages: Floats
    excitation: Floats
    room: Floats
    weights: Floats


def _examples(reference: ThreadAges, spans: Spans, response: Response) -> _Examples:
    gap = response.reach - spans.horizon
    # Cuts closer than about half a horizon say much the same: more of them smooth the fit, but add no weight.
    distinct = int(np.clip(2 * response.age / spans.horizon, 5, MAX_CUTS))
    cuts = response.age * RATIO ** np.linspace(-0.5, 0.5, max(distinct, MIN_CUTS))
    reference = reference.take(reference.watched > cuts[0] + gap)
    sample, thread_weights = _busiest(reference.before(cuts[0]), MAX_THREADS)
    reference = reference.take(sample)

    # With a fixed observed span, nothing past its horizon is read: threads are often collected just that far.
    ends = np.minimum(reference.watched, spans.observed + spans.horizon if spans.observed else np.inf)
    thread, cut = np.nonzero(cuts + gap < ends[:, None])
    excitation = _replay(reference, response, cuts)[thread, cut]
    sample, weights = _busiest(excitation.sum(axis=1), MAX_EXAMPLES)
    thread, ages = thread[sample], cuts[cut[sample]]
    weights *= thread_weights[thread] * distinct / len(cuts)
    return _Examples(reference, thread, ages, excitation[sample], ends[thread] - ages, weights)


def _replay(threads: ThreadAges, response: Response, cuts: Floats) -> Floats:
    """The excitation that each thread had at each of the ages `cuts`, as `[thread, cut, scale]`."""
    replies = threads.replies(cuts[-1])
    ages = threads.ages[replies]
    following = np.searchsorted(cuts, ages, side="right")
    groups = threads.owner[replies] * len(cuts) + following
    excitation = response.excitation(cuts[following] - ages, groups, len(threads) * len(cuts))
    excitation = excitation.reshape(len(threads), len(cuts), -1)
    for cut, step in enumerate(np.diff(cuts)):
        excitation[:, cut + 1] += excitation[:, cut] * np.exp(-step / response.scales)
    return excitation


def _busiest(activity: Floats | Ints, at_most: int) -> tuple[Ints, Floats]:
    """A sample of all the busiest and ever fewer of the rest, and for how many each stands."""
    if len(activity) <= at_most:
        return np.arange(len(activity)), np.ones(len(activity))
    ranks = np.arange(at_most) + np.geomspace(1, len(activity) - at_most + 1, at_most).astype(int) - 1
    return np.argsort(-activity, kind="stable")[ranks], np.diff(ranks, prepend=-1.0)
