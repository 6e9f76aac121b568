"""A calibrated classifier: from the logits of scorers to probabilities and labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pointproc.apps.stance.default.adaptation import adapt
from pointproc.apps.stance.default.decisions import Rule
from pointproc.apps.stance.default.scorers import LinearScorer, Scorer, check_array, frequencies
from pointproc.apps.stance.default.temporal import TemporalPrior
from pointproc.apps.stance.methods import Features, Prediction, softmax
from pointproc.apps.stance.threads import N_STANCES, UNLABELLED, Floats, Rows, Threads
from pointproc.utils.codec import saved_as
from pointproc.utils.parallel import in_threads
from pointproc.utils.progress import track

# A stance counts as much in macro-F1 when it grows rarer, so decisions ignore this share of a change in the mix.
_UNDONE = 0.75
_CHUNK = 10_000  # posts whose features a thread holds at once


@saved_as("stance.Borrowed", scorer="scorer", shift="shift", weight="weight")
@dataclass(frozen=True)
class Borrowed:
    """A scorer that learned from other posts, and has the share `weight` in the logits of replies.

    `shift` moves its logits from the mix of stances in those posts to the mix in the classifier's.
    """

    scorer: Scorer
    shift: Floats
    weight: float

    def pull(self, features: Features, logits: Floats) -> Floats:
        """How far its logits are from `logits`."""
        return self.scorer.logits(features) + self.shift - logits


@saved_as(
    "stance.Calibration",
    rules="rules",
    reply_sharpness="reply_sharpness",
    source_sharpness="source_sharpness",
    temporal="temporal",
    borrowed="borrowed",
)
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
    borrowed: Sequence[Borrowed] = ()


@saved_as("stance.Classifier", scorer="scorer", counts="counts", prior="prior", calibration="calibration")
@dataclass(frozen=True)
class Classifier:
    """A scorer with its calibration. `counts` has the stances of its training replies, and then of the sources."""

    scorer: Scorer
    counts: Rows
    prior: TemporalPrior | None
    calibration: Calibration

    def __post_init__(self) -> None:
        check_array("counts", self.counts, (2, N_STANCES))

    def usual(self, threads: Threads) -> Floats:
        """The probabilities for posts of which one knows only whether they are sources."""
        return frequencies(self.counts)[threads.is_source.astype(np.intp)]

    def logits(self, threads: Threads, features: Features) -> Floats:
        """The calibrated logits of each post, before other posts' stances are taken into account."""
        calibration = self.calibration
        raw, usual = self.scorer.logits(features), np.log(self.usual(threads))
        sharpness = np.where(threads.is_source, calibration.source_sharpness, calibration.reply_sharpness)
        logits: Floats = usual + sharpness[:, None] * (raw - usual)
        is_reply = ~threads.is_source
        for borrowed in calibration.borrowed:
            logits[is_reply] += borrowed.weight * borrowed.pull(features, raw)[is_reply]
        return logits

    def predict(self, threads: Threads, encode: Callable[[Rows], Features], goal: str) -> Prediction:
        """Label the posts, whose features `encode` gives. Those with a label keep it, and the others learn from it."""
        known = np.flatnonzero(threads.label != UNLABELLED)
        given = threads.label[known]
        logits, change_of_mix = self._adapted_logits(threads, encode)

        def probabilities_of(logits: Floats) -> Floats:
            probabilities = softmax(logits)
            probabilities[known] = np.eye(N_STANCES)[given]
            return probabilities

        if self.prior is not None:
            evidence = self.prior.evidence(threads, probabilities_of(logits), self.usual(threads))
            logits += self.calibration.temporal * evidence
        probabilities = probabilities_of(logits)
        if goal == "macro-f1":
            logits[~threads.is_source] -= _UNDONE * change_of_mix
        possible = self.counts.sum(axis=0) + np.bincount(given, minlength=N_STANCES) > 0
        labels = self.calibration.rules[goal].apply(threads, softmax(logits), possible)
        labels[known] = given
        return Prediction(labels, probabilities)

    def _adapted_logits(self, threads: Threads, encode: Callable[[Rows], Features]) -> tuple[Floats, Floats]:
        """The logits of the posts without a label, and how far the others' labels shift those of every reply."""
        unknown = np.flatnonzero(threads.label == UNLABELLED)
        lessons = threads.trainable(np.arange(len(threads)))
        change, change_of_mix = None, np.zeros(N_STANCES)
        if len(unknown) and len(lessons):
            taught, features = threads.take(lessons), encode(lessons)
            weights, change_of_mix = adapt(taught, features, self.logits(taught, features))
            change = LinearScorer(features.columns, weights, np.zeros(N_STANCES))

        def logits_of(rows: Rows) -> Floats:
            features = encode(rows)
            logits = self.logits(threads.take(rows), features)
            return logits if change is None else logits + change.logits(features)

        chunks = [unknown[start : start + _CHUNK] for start in range(0, len(unknown), _CHUNK)]
        by_chunk = track(in_threads(logits_of, chunks), "labelling", len(chunks))
        logits = np.zeros((len(threads), N_STANCES))
        for found, rows in zip(by_chunk, chunks, strict=True):
            logits[rows] = found
        return logits, change_of_mix
