"""Training a classifier, and calibrating it on held-out threads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pointproc.apps.resampling import balanced_blocks, fold_rows
from pointproc.apps.stance.default.classifier import Borrowed, Calibration, Classifier
from pointproc.apps.stance.default.decisions import LIKELIEST, favouring_rare, for_accuracy, for_macro_f1
from pointproc.apps.stance.default.regression import blend
from pointproc.apps.stance.default.scorers import LinearScorer, Scorer, frequencies
from pointproc.apps.stance.default.temporal import TemporalPrior
from pointproc.apps.stance.methods import Features, softmax
from pointproc.apps.stance.threads import N_STANCES, Floats, Rows, Threads

N_FOLDS = 5
_FEWEST_EVENTS = 3
# How far calibration is expected to move each of its coefficients.
_REPLY_SPREAD, _SOURCE_SPREAD, _TEMPORAL_SPREAD, _BORROWED_SPREAD = 0.08, 0.5, 0.2, 0.3
_LEAST_SHARPNESS = 0.25  # a few odd threads must not turn the evidence round
_LEAST_BORROWED = 0.01  # a scorer with less weight changes next to nothing, and costs time and room


@dataclass(frozen=True)
class Training:
    """Labelled posts, and whether a classifier of them reads their `terms` and has a `temporal` prior."""

    threads: Threads
    features: Features
    terms: bool = True
    temporal: bool = False

    def take(self, rows: Rows) -> Training:
        """The same with only some of the posts."""
        return replace(self, threads=self.threads.take(rows), features=self.features.take(rows))

    def fit(self, calibration: Calibration) -> Classifier:
        """The classifier of these posts."""
        scorer = LinearScorer.fit(self.threads, self.features, terms=self.terms)
        prior = TemporalPrior.fit(self.threads) if self.temporal else None
        return Classifier(scorer, self._counts(), prior, calibration)

    def calibrate(self, others: Sequence[Scorer] = ()) -> tuple[Calibration, Floats | None]:
        """The calibration, and the posts' held-out probabilities under it: None with too few threads.

        `others` learned from other posts. Each gets the weight that the held-out labels call for, which may be none.
        """
        totals = self._counts().sum(axis=0)
        plain = Calibration({"macro-f1": favouring_rare(frequencies(totals)), "accuracy": LIKELIEST})
        if len(np.unique(self.threads.thread)) < N_FOLDS:
            return plain, None
        usual, logits, evidence = self._held_out(plain)
        is_reply = ~self.threads.is_source
        borrowed = [self._aligned(scorer, logits) for scorer in others] if is_reply.any() else []

        news = logits - np.log(usual)
        terms = [np.where(is_reply[:, None], news, 0), np.where(is_reply[:, None], 0, news), evidence]
        terms += [np.where(is_reply[:, None], each.pull(self.features, logits), 0) for each in borrowed]
        spreads = np.array([_REPLY_SPREAD, _SOURCE_SPREAD, _TEMPORAL_SPREAD] + [_BORROWED_SPREAD] * len(borrowed))
        least = [_LEAST_SHARPNESS - 1] * 2 + [0.0] * (1 + len(borrowed))
        stacked = np.stack(terms, axis=2)
        changes = np.maximum(spreads * blend(stacked * spreads, self.threads.label, logits), least)
        probabilities = softmax(logits + stacked @ changes)

        rules = {
            "macro-f1": for_macro_f1(self.threads, probabilities, totals > 0),
            "accuracy": for_accuracy(self.threads, probabilities, totals > 0),
        }
        reply, source, temporal, *weights = changes.tolist()
        weighted = [replace(each, weight=weight) for each, weight in zip(borrowed, weights, strict=True)]
        kept = [each for each in weighted if each.weight >= _LEAST_BORROWED]
        return Calibration(rules, 1 + reply, 1 + source, temporal, kept), probabilities

    def _held_out(self, calibration: Calibration) -> tuple[Floats, Floats, Floats]:
        """Each post's usual probabilities, logits and evidence of the Hawkes prior, learned without its fold."""
        usual, logits, evidence = np.zeros((3, len(self.threads), N_STANCES))
        for held in fold_rows(self._folds()):
            classifier = self.take(np.delete(np.arange(len(self.threads)), held)).fit(calibration)
            unseen = self.take(held)
            usual[held] = classifier.usual(unseen.threads)
            logits[held] = classifier.scorer.logits(unseen.features)
            if classifier.prior is not None:
                evidence[held] = classifier.prior.evidence(unseen.threads, softmax(logits[held]), usual[held])
        return usual, logits, evidence

    def _folds(self) -> Rows:
        """Whole events where there are enough of them, as a model is mostly used on events that it has not seen."""
        sizes = np.bincount(self.threads.event)
        by_event = np.count_nonzero(sizes) >= _FEWEST_EVENTS and sizes.max() <= sizes.sum() / 2
        return balanced_blocks(self.threads.event if by_event else self.threads.thread, N_FOLDS)

    def _aligned(self, scorer: Scorer, logits: Floats) -> Borrowed:
        """The scorer, shifted so that it agrees with `logits` on the average reply."""
        gaps = (logits - scorer.logits(self.features))[~self.threads.is_source]
        return Borrowed(scorer, gaps.mean(axis=0), weight=0.0)

    def _counts(self) -> Rows:
        is_source, label = self.threads.is_source, self.threads.label
        return np.array([np.bincount(label[rows], minlength=N_STANCES) for rows in (~is_source, is_source)])
