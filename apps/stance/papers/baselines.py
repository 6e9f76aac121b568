"""The papers' models by name: what each reads, how its settings are searched, and which posts it learns from."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from pointproc.apps.resampling import balanced_blocks
from pointproc.apps.stance.methods import Features, Fold, Prediction
from pointproc.apps.stance.papers import gaussian, learners
from pointproc.apps.stance.papers.learners import Sample
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.threads import N_STANCES, UNLABELLED, Rows, Threads
from pointproc.apps.text.preprocess import preprocess
from pointproc.utils.codec import State
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

Settings = dict[str, State]  # the keywords of a learner, as a model file holds them
MAX_SVM_POSTS, MAX_GP_POSTS = 20_000, 10_000
_SEARCH_FOLDS = 3


@dataclass(frozen=True)
class Baseline:
    """A model of the papers, as a `Method`.

    `learn(train, target, **settings)` labels the target, with the best settings of `grid`; `sweep` is a quicker way
    to the labels under all of them, and `choose` finds settings without a grid. `max_posts` limits the training
    posts of a model whose cost grows faster than they do. `target_only` ignores the reference posts. With
    `whole_vocabulary`, words that no training post has stay in the vocabulary.
    """

    learn: Callable[..., Prediction]
    grid: Sequence[Settings] = ({},)
    sweep: Callable[[Sample, Sample], Iterable[Rows]] | None = None
    choose: Callable[[Sample, Threads], Settings] | None = None
    max_posts: float = np.inf
    costly: bool = True
    target_only: bool = False
    whole_vocabulary: bool = False

    def encode(
        self, posts: pl.DataFrame, threads: Threads, reader: Reader, rows: Rows, words: Sequence[str] = ()
    ) -> Features:
        """Counts of Brown clusters if there are any, or else of words. The first columns are those of `words`."""
        posts = posts.select("text", "clusters")[rows]
        tokens = (
            preprocess(posts["text"], stem=True)
            if reader.text and not reader.clusters
            else reader.cluster_tokens(posts)
        )
        vocabulary = list(dict.fromkeys([*words, *sorted(tokens.words)]))
        return Features(tokens.counts(vocabulary), np.array(vocabulary, dtype=object))

    def tune(self, threads: Threads, features: Features, rows: Rows) -> Settings:
        """The settings with the best accuracy in three-fold cross-validation by thread."""
        if self.choose:
            train, _ = self._samples(threads, features, Fold(rows, rows[:0], rows[:0]))
            return self.choose(train, threads) if _learnable(train) else {}
        if len(self.grid) == 1:
            return self.grid[0]
        self._limit(rows)
        blocks = balanced_blocks(threads.thread[rows], _SEARCH_FOLDS)
        if not blocks.any():  # a single thread: its start, middle and end
            blocks = np.arange(len(rows)) * _SEARCH_FOLDS // len(rows)
        right = np.zeros(len(self.grid))
        for block in np.unique(blocks):
            held = rows[blocks == block]
            train, target = self._samples(threads, features, Fold(rows[blocks != block], rows[:0], held))
            if _learnable(train):
                each = (self.learn(train, target, **settings).labels for settings in self.grid)
                sweep = self.sweep(train, target) if self.sweep else each
                right += [np.sum(labels == threads.label[held]) for labels in sweep]
        return self.grid[int(right.argmax()) if right.any() else len(self.grid) // 2]

    def predict(self, threads: Threads, features: Features, fold: Fold, settings: Settings) -> Prediction:
        """Learn from the fold's reference and known posts together, and label its target."""
        train, target = self._samples(threads, features, fold)
        if not len(train.threads):
            raise InputError(
                "gp-target learns only from labelled posts of the rumour that it labels, and there are none. "
                "Give some (--labels to label, --first to evaluate), or choose gp-pooled or gp-icm."
            )
        prediction = self.learn(train, target, **settings) if _learnable(train) else learners.majority(train, target)
        given = target.threads.label != UNLABELLED
        prediction.labels[given] = target.threads.label[given]
        prediction.probabilities[given] = np.eye(N_STANCES)[target.threads.label[given]]
        return prediction

    def _samples(self, threads: Threads, features: Features, fold: Fold) -> tuple[Sample, Sample]:
        rows = threads.trainable(fold.known) if self.target_only else fold.training(threads)
        self._limit(rows)
        train, target = features.matrix[rows], features.matrix[fold.target]
        if not self.whole_vocabulary:
            seen = np.flatnonzero(np.bincount(train.indices))
            train, target = train[:, seen], target[:, seen]
        return Sample(threads.take(rows), train), Sample(fold.shown(threads), target)

    def _limit(self, rows: Rows) -> None:
        refuse_above(len(rows), self.max_posts, "training posts", "Train on fewer, or use the default model.")


def _learnable(train: Sample) -> bool:
    return bool(train.counts.shape[1] and np.count_nonzero(np.bincount(train.threads.label)) > 1)


def _counting(learn: Callable[..., Prediction], **settings: float) -> Baseline:
    return Baseline(learn, (settings,), costly=False)


_gaussian = partial(Baseline, gaussian.classify, max_posts=MAX_GP_POSTS)

BASELINES = {
    "majority": _counting(learners.majority),
    "language-model": _counting(partial(learners.multinomial, prior=False)),
    "naive-bayes": _counting(partial(learners.multinomial, prior=True)),
    "maxent": Baseline(learners.maxent, learners.COSTS),
    "svm": Baseline(learners.svm, learners.COSTS, max_posts=MAX_SVM_POSTS),
    "random-forest": Baseline(learners.forest, learners.FORESTS, learners.all_forests),
    "crf": Baseline(learners.crf, learners.COSTS),
    "gp-target": _gaussian(target_only=True),
    "gp-pooled": _gaussian(choose=partial(gaussian.choose_kernels, icm=False)),
    "gp-icm": _gaussian(choose=partial(gaussian.choose_kernels, icm=True)),
    "hawkes-approx": _counting(partial(learners.hawkes, method="approx"), decay=0.1),
    "hawkes-grad": _counting(partial(learners.hawkes, method="grad"), decay=0.1),
}
