"""The default model: softmax regression on text and structure, then a Hawkes prior, calibrated on held-out threads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from pointproc.apps.stance.default.adaptation import adapt
from pointproc.apps.stance.default.columns import Hashes, Kind, is_term, kinds
from pointproc.apps.stance.default.decisions import LIKELIEST, Rule, favouring_rare, for_accuracy, for_macro_f1
from pointproc.apps.stance.default.regression import blend, regress_centred, softmax
from pointproc.apps.stance.default.temporal import TemporalPrior
from pointproc.apps.stance.threads import N_STANCES, Features, Floats, Prediction, Rows, Threads, balanced_blocks
from pointproc.utils.progress import track

_VARIANCE = 0.12  # of each weight, before the data is seen
# How far calibration is expected to move the sharpness of replies and of sources, and the Hawkes prior's weight.
_CALIBRATION_SPREAD = np.array([0.08, 0.5, 0.2])
_CALIBRATION_FOLDS = 5
# A stance counts as much in macro-F1 when it grows rarer, so decisions ignore this share of a change in the mix.
_UNDONE = 0.75
_CHUNK = 10_000


class Linear(NamedTuple):
    """Logits that are linear in the features named `columns`."""

    columns: Hashes
    weights: NDArray[np.floating]

    def logits(self, features: Features) -> Floats:
        """A row for each row of `features`. Features that the model has no weight for count for nothing."""
        weights = np.zeros((len(features.columns), N_STANCES))
        _, mine, theirs = np.intersect1d(self.columns, features.columns, assume_unique=True, return_indices=True)
        weights[theirs] = self.weights[mine]
        logits: Floats = features.matrix @ weights
        return logits


@dataclass(frozen=True)
class Calibration:
    """What is learned from predictions for held-out threads.

    `rules` holds the decision rule for each goal. The sharpnesses scale the logits of replies and of sources, and
    `temporal` weighs the Hawkes prior.
    """

    rules: dict[str, Rule]
    reply_sharpness: float = 1.0
    source_sharpness: float = 1.0
    temporal: float = 0.0


@dataclass(frozen=True)
class Fitted:
    """A trained model. `counts[0]` counts the stances of its training replies, and `counts[1]` those of the sources."""

    linear: Linear
    intercept: Floats
    counts: Rows
    prior: TemporalPrior
    calibration: Calibration

    def usual(self, threads: Threads) -> Floats:
        """The probabilities for posts of which one knows only whether they are sources."""
        return _frequencies(self.counts)[threads.is_source.astype(np.intp)]

    def predict(self, threads: Threads, encode: Callable[[Rows], Features], known: Rows, goal: str) -> Prediction:
        """Label all posts of `threads`, whose features `encode` gives. The labels of the rows `known` may be used."""
        usual, calibration = self.usual(threads), self.calibration
        sharpness = np.where(threads.is_source, calibration.source_sharpness, calibration.reply_sharpness)[:, None]

        def calibrated(rows: Rows, features: Features) -> Floats:
            news = self.linear.logits(features) + self.intercept - np.log(usual[rows])
            result: Floats = np.log(usual[rows]) + sharpness[rows] * news
            return result

        logits, change, shift = np.zeros_like(usual), None, np.zeros(N_STANCES)
        unknown = np.setdiff1d(np.arange(len(usual)), known, assume_unique=True)
        if len(unknown) and len(lessons := threads.trainable(known)):
            features = encode(lessons)
            weights, shift = adapt(threads.take(lessons), features, calibrated(lessons, features))
            change = Linear(features.columns, weights)
        chunks = [unknown[start : start + _CHUNK] for start in range(0, len(unknown), _CHUNK)]
        for rows in track(chunks, "labelling", len(chunks)) if len(chunks) > 1 else chunks:
            features = encode(rows)
            logits[rows] = calibrated(rows, features) + (change.logits(features) if change else 0)

        beliefs = softmax(logits)
        beliefs[known] = np.eye(N_STANCES)[threads.label[known]]
        logits += calibration.temporal * self.prior.evidence(threads, beliefs, usual)
        probabilities = softmax(logits)
        probabilities[known] = beliefs[known]
        if goal == "macro-f1":
            logits[~threads.is_source] -= _UNDONE * shift
        possible = self.counts.sum(axis=0) + np.bincount(threads.label[known], minlength=N_STANCES) > 0
        labels = calibration.rules[goal].apply(threads, softmax(logits), possible)
        labels[known] = threads.label[known]
        return Prediction(labels, probabilities)


def fit(threads: Threads, features: Features, calibration: Calibration) -> Fitted:
    """The model for these posts, which are all labelled."""
    kept, counts = _shared_columns(features, threads.thread), _counts(threads)
    offsets = np.log(_frequencies(counts.sum(axis=0)))
    matrix, columns = features.matrix[:, kept], features.columns[kept]
    # Over several events, the terms that stand out are mostly topics, which the next event will not share.
    freed = is_term(columns) & (np.ptp(threads.event) == 0)
    freedom = np.where(freed, _freedom(matrix, threads.label, np.exp(offsets)), 1)
    weights, intercept = regress_centred(matrix @ diags_array(freedom), threads.label, offsets, _VARIANCE)
    linear = Linear(columns, (freedom[:, None] * weights).astype(np.float32))
    return Fitted(linear, intercept, counts, TemporalPrior.fit(threads), calibration)


def calibrate(threads: Threads, features: Features, temporal: bool) -> tuple[Calibration, dict[str, Rows]]:
    """The calibration for these labelled posts, and their held-out decisions by goal (none with too few threads).

    Whole events are held out where there are enough of them, as a model is mostly used on events that it has not seen.
    """
    totals = _counts(threads).sum(axis=0)
    plain = Calibration({"macro-f1": favouring_rare(_frequencies(totals)), "accuracy": LIKELIEST})
    if len(np.unique(threads.thread)) < _CALIBRATION_FOLDS:
        return plain, {}
    sizes = np.bincount(threads.event)
    by_event = np.count_nonzero(sizes) >= 3 and sizes.max() <= sizes.sum() / 2
    blocks = balanced_blocks(threads.event if by_event else threads.thread, _CALIBRATION_FOLDS)
    usual, logits, evidence = np.empty((3, len(blocks), N_STANCES))
    for block in range(blocks.max() + 1):
        rest, held = np.flatnonzero(blocks != block), np.flatnonzero(blocks == block)
        model, unseen = fit(threads.take(rest), features.take(rest), plain), threads.take(held)
        logits[held] = model.linear.logits(features.take(held)) + model.intercept
        usual[held] = model.usual(unseen)
        evidence[held] = model.prior.evidence(unseen, softmax(logits[held]), usual[held])

    news, is_source = logits - np.log(usual), threads.is_source[:, None]
    terms = np.stack([news * ~is_source, news * is_source, temporal * evidence], axis=2)
    changes = _CALIBRATION_SPREAD * blend(terms * _CALIBRATION_SPREAD, threads.label, logits)
    changes = np.maximum(changes, [-0.75, -0.75, 0])  # a few odd threads must not turn the evidence round
    held_out = threads, softmax(logits + terms @ changes), totals > 0
    rules = {"macro-f1": for_macro_f1(*held_out), "accuracy": for_accuracy(*held_out)}
    reply, source, weight = changes.tolist()
    return Calibration(rules, 1 + reply, 1 + source, weight), {goal: r.apply(*held_out) for goal, r in rules.items()}


def _counts(threads: Threads) -> Rows:
    return np.bincount(threads.is_source * N_STANCES + threads.label, minlength=2 * N_STANCES).reshape(2, N_STANCES)


def _frequencies(counts: Rows) -> Floats:
    shares: Floats = (counts + 0.25) / (counts + 0.25).sum(axis=-1, keepdims=True)
    return shares


def _shared_columns(features: Features, thread: Rows) -> Rows:
    """The columns in use, without the terms of one thread only: those tell its topic, and could tell its wording."""
    by_thread = csr_array((np.ones(len(thread)), (thread, np.arange(len(thread))))) @ abs(features.matrix)
    needed = np.where(is_term(features.columns) & (thread[0] != thread[-1]), 2, 1)
    lasting = kinds(features.columns) <= Kind.NAMED
    return np.flatnonzero(lasting & (np.bincount(by_thread.indices, minlength=len(needed)) >= needed))


def _freedom(matrix: csr_array, labels: Rows, frequencies: Floats) -> Floats:
    """How much wider each term's prior is. Most words say nothing and a few say much; a G-test picks those out."""
    observed = (matrix != 0).T @ np.eye(N_STANCES)[labels] + 1e-9
    g = 2 * np.sum(observed * np.log(observed / (observed.sum(axis=1, keepdims=True) * frequencies)), axis=1)
    freedom: Floats = np.sqrt(1 + np.clip(g - 8, 0, 40) / 10)
    return freedom
