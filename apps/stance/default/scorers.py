"""Scorers give raw logits, and know nothing of how these are mixed, calibrated and turned into labels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from pointproc.apps.stance.default.columns import Hashes, Kind, is_term, kinds
from pointproc.apps.stance.default.features import is_portable
from pointproc.apps.stance.default.regression import regress_centred
from pointproc.apps.stance.methods import Features
from pointproc.apps.stance.threads import N_STANCES, Floats, Rows, Threads
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

_VARIANCE = 0.12  # of each weight, before the data is seen
_PSEUDO_COUNT = 0.25
# A term's prior variance grows with its G statistic: from the 5% point of chi-squared(3), up to five times.
_LEAST_G, _G_A_STEP, _MOST_STEPS = 8, 10, 4


class Scorer(Protocol):
    """Anything that scores the stances of posts. Give its class a tag with `saved_as`, and a model can save it."""

    def logits(self, features: Features) -> Floats:
        """Log probabilities [post, stance], each row up to a constant."""


@saved_as("stance.LinearScorer", columns="columns", weights="weights", intercept="intercept")
@dataclass(frozen=True)
class LinearScorer:
    """Logits that are linear in the features named `columns`."""

    columns: Hashes
    weights: NDArray[np.floating]
    intercept: Floats

    def __post_init__(self) -> None:
        check_array("weights", self.weights, (len(self.columns), N_STANCES))
        check_array("intercept", self.intercept, (N_STANCES,))

    @classmethod
    def fit(cls, threads: Threads, features: Features, *, terms: bool = True, min_threads: int = 2) -> LinearScorer:
        """Softmax regression on these posts, which are all labelled.

        A term counts if `min_threads` threads have it: one of a single thread tells its topic, and could tell its
        wording. Without `terms`, only the features are read that mean the same in every language.
        """
        kept = _shared_columns(features, threads.thread, min_threads)
        if not terms:
            kept = kept[is_portable(features.columns[kept])]
        matrix, columns = features.matrix[:, kept], features.columns[kept]
        shares = frequencies(np.bincount(threads.label, minlength=N_STANCES))
        # Over several events, the terms that stand out are mostly topics, which the next event will not share.
        widened = is_term(columns) & (np.ptp(threads.event) == 0)
        widths = np.where(widened, _prior_widths(matrix, threads.label, shares), 1)
        weights, intercept = regress_centred(matrix @ diags_array(widths), threads.label, np.log(shares), _VARIANCE)
        return cls(columns, (widths[:, None] * weights).astype(np.float32), intercept)

    def logits(self, features: Features) -> Floats:
        """A row for each row of `features`. Features that have no weight count for nothing."""
        order = np.argsort(self.columns, kind="stable")
        places = np.searchsorted(self.columns[order], features.columns)
        in_range = np.flatnonzero(places < len(order))
        candidates = order[places[in_range]]
        is_weighted = self.columns[candidates] == features.columns[in_range]
        weights = np.zeros((len(features.columns), N_STANCES))
        weights[in_range[is_weighted]] = self.weights[candidates[is_weighted]]
        logits: Floats = features.matrix @ weights + self.intercept
        return logits


def frequencies(counts: Rows) -> Floats:
    """The shares along the last axis, none of them zero."""
    smoothed = counts + _PSEUDO_COUNT
    shares: Floats = smoothed / smoothed.sum(axis=-1, keepdims=True)
    return shares


def check_array(name: str, values: NDArray[np.floating] | Rows, shape: tuple[int, ...]) -> None:
    """Refuse a part of a model that a file has damaged."""
    if values.shape != shape or not np.isfinite(values).all():
        raise InputError(f"{name} must be finite numbers of shape {shape}")


def _shared_columns(features: Features, thread: Rows, min_threads: int) -> Rows:
    """The columns that are in use and hold for other inputs too, without the terms of too few threads."""
    posts_of_thread = csr_array((np.ones(len(thread)), (thread, np.arange(len(thread)))))
    by_thread = posts_of_thread @ abs(features.matrix)
    n_threads = np.bincount(by_thread.indices, minlength=len(features.columns))
    needed = np.where(is_term(features.columns), min(min_threads, len(np.unique(thread))), 1)
    return np.flatnonzero((kinds(features.columns) <= Kind.NAMED) & (n_threads >= needed))


def _prior_widths(matrix: csr_array, labels: Rows, shares: Floats) -> Floats:
    """How much wider each term's prior is. Most words say nothing and a few say much; a G-test picks those out."""
    observed = (matrix != 0).T @ np.eye(N_STANCES)[labels] + 1e-9
    expected = observed.sum(axis=1, keepdims=True) * shares
    g = 2 * np.sum(observed * np.log(observed / expected), axis=1)
    widths: Floats = np.sqrt(1 + np.clip((g - _LEAST_G) / _G_A_STEP, 0, _MOST_STEPS))
    return widths
