"""The default model: threads are grouped into bands by age, and each band has its own fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointproc.apps.popularity.bands import ENOUGH_THREADS, MAX_THREADS, RATIO, WHOLE, Band, fit_band
from pointproc.apps.popularity.prior import AGES, GrowthPrior
from pointproc.apps.popularity.response import Response
from pointproc.apps.popularity.spans import Spans, spell
from pointproc.apps.popularity.spread import spread
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.apps.resampling import fold_rows
from pointproc.base.distributions import NegativeBinomial
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

N_FOLDS = 10
# Younger threads all look alike: those under this many seconds, or under this share of the span if that is less.
_YOUNGEST_AGE, _YOUNGEST_SHARE = 20.0, 1 / 30


class Outlook(NamedTuple):
    """The distribution of each `[thread, bin]`, and of each thread's total."""

    bins: NegativeBinomial
    total: NegativeBinomial


@saved_as("popularity.Cascade", spans="spans", bands="bands", as_version_1="fitted_as_version_1")
@dataclass(frozen=True)
class Cascade:
    """A fitted default model.

    Band k holds the ages nearest, on a log scale, to RATIO**k times the observed span (or else the horizon). A thread
    whose band was not fitted is forecast with the next younger one.
    """

    spans: Spans
    bands: dict[int, Band]
    as_version_1: bool = False

    @classmethod
    def fit(
        cls, reference: ThreadAges, spans: Spans, targets: ThreadAges | None = None, *, as_version_1: bool = False
    ) -> Cascade:
        """Learn from `reference` alone: for threads of every age, or only for those of the ages of `targets`."""
        oldest = _oldest_band(reference, spans)
        needed = np.arange(int(_band_of(spans, 0.0)), oldest + 1) if targets is None else _bands_of(targets, spans)
        needed = np.unique(np.minimum(needed, oldest))
        bands = {k: fit_band(reference, spans, _response(spans, k), as_version_1=as_version_1) for k in needed.tolist()}
        return cls(spans, bands, as_version_1)

    @classmethod
    def fit_with_prior(cls, reference: ThreadAges, spans: Spans, targets: ThreadAges, prior: GrowthPrior) -> Cascade:
        """Learn the bands of `targets` from `reference`, with the prior's help where it has too few threads."""
        needed = _bands_of(targets, spans)
        if not spans.observed:
            oldest = _band_of(spans, AGES[-1])
            if n_watched_through(reference, spans) >= ENOUGH_THREADS:
                # A thread that is a little older than the rest is more like them than like those of other events.
                known = _band_of(spans, np.sort(reference.watched)[-ENOUGH_THREADS] - spans.horizon)
                needed = np.where(needed == known + 1, known, needed)
                oldest = np.maximum(oldest, known)
            needed = np.minimum(needed, oldest)
        responses = {k: _response(spans, k) for k in np.unique(needed).tolist()}
        return cls(spans, {k: fit_band(reference, spans, one, prior.band(one)) for k, one in responses.items()})

    def predict(self, threads: ThreadAges) -> Outlook:
        """The counts that follow the observed span of each thread."""
        fitted = np.array(sorted(self.bands))
        band = fitted[np.searchsorted(fitted, _bands_of(threads, self.spans), side="right") - 1]
        rows = fold_rows(band)
        return join([self._predict_band(threads.take(some), band[some[0]]) for some in rows], rows)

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
        total = spread(band.total, mean.sum(axis=1, keepdims=True), WHOLE, band.n_threads)
        return Outlook(bins, total[:, 0])


def predict_from_reference(reference: ThreadAges, targets: ThreadAges, spans: Spans) -> Outlook:
    """Forecast `targets` from other threads alone, fitting no more bands than they need."""
    return Cascade.fit(reference, spans, targets).predict(targets)


def predict_from_each_other(
    threads: ThreadAges, spans: Spans, prior: GrowthPrior, n_jobs: int | None = None
) -> Outlook:
    """Forecast threads that have no reference, with a model that has seen nothing of what it forecasts.

    What follows the end of observation is in no thread, so one fit serves all. What follows an observed span is in the
    table already, so each thread is then forecast from the other folds.
    """
    if not spans.observed:
        return _predict_with_prior(threads, threads, spans, prior)
    from joblib import Parallel, delayed

    folds = threads.folds(2 if len(threads) > 2 * MAX_THREADS else N_FOLDS)  # a fit uses no more than half then
    rows = fold_rows(folds)
    jobs = (
        delayed(_predict_with_prior)(threads.take(folds != fold), threads.take(some), spans, prior)
        for fold, some in enumerate(rows)
    )
    return join(Parallel(n_jobs)(jobs), rows)


def _predict_with_prior(reference: ThreadAges, targets: ThreadAges, spans: Spans, prior: GrowthPrior) -> Outlook:
    return Cascade.fit_with_prior(reference, spans, targets, prior).predict(targets)


def join(parts: list[Outlook], rows: list[Ints]) -> Outlook:
    """One outlook from parts that each cover some of its threads."""
    return Outlook(*(NegativeBinomial.join(laws, rows) for laws in zip(*parts, strict=True)))


def seen_ages(threads: ThreadAges, spans: Spans) -> Floats:
    """The age up to which each thread's posts are used."""
    return threads.watched if spans.observed is None else np.minimum(threads.watched, spans.observed)


def n_watched_through(threads: ThreadAges, spans: Spans) -> int:
    """How many threads were watched through the observed span and a whole horizon."""
    return int((threads.watched >= spans.end).sum())


def _bands_of(threads: ThreadAges, spans: Spans) -> Ints:
    return _band_of(spans, seen_ages(threads, spans))


def _band_of(spans: Spans, ages: Floats | float) -> Ints:
    unit = spans.observed or spans.horizon
    youngest = min(_YOUNGEST_AGE, _YOUNGEST_SHARE * unit)
    return np.asarray(np.round(np.log(np.maximum(ages, youngest) / unit) / np.log(RATIO)), dtype=np.int64)


def _response(spans: Spans, k: int) -> Response:
    age = (spans.observed or spans.horizon) * RATIO**k
    return Response(age, spans.horizon + (spans.observed - age if spans.observed else 0.0))


def _oldest_band(reference: ThreadAges, spans: Spans) -> int:
    """The oldest band through whose horizon enough of the reference threads, or else half of them, were watched."""
    n_usable = n_watched_through(reference, spans)
    if not n_usable:
        raise InputError(
            f"There are no usable reference threads: learning needs threads that were watched for {spell(spans.end)} "
            f"after their first post, but the longest was watched for {spell(reference.watched.max())}. Shorten the "
            "spans, or give older threads."
        )
    if spans.observed:
        return 0
    watched = np.sort(reference.watched)[-min(ENOUGH_THREADS, (n_usable + 1) // 2)]
    return int(_band_of(spans, watched - spans.horizon))
