"""All that fitting a stance model finds, and the steps that find it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pointproc.apps.notes import note
from pointproc.apps.posts import STANCES
from pointproc.apps.stance.default.features import Encoder
from pointproc.apps.stance.default.method import calibrate, train
from pointproc.apps.stance.default.routing import CUES_ONLY
from pointproc.apps.stance.default.training import Training
from pointproc.apps.stance.methods import Trained
from pointproc.apps.stance.papers.baselines import Baseline
from pointproc.apps.stance.papers.examples import Examples
from pointproc.apps.stance.reading import Reader
from pointproc.apps.stance.reasons import with_languages
from pointproc.apps.stance.scores import Scores, compare, precision_floors
from pointproc.apps.stance.threads import Rows, Threads
from pointproc.apps.stance.training_set import training_rows, without_test
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError


@saved_as(
    "stance.Learned",
    reader="reader",
    trained="trained",
    n_posts="n_posts",
    seen="seen",
    held_out="held_out",
    floors="floors",
    languages="languages",
    measured_languages="measured_languages",
    abstains="abstains",
)
@dataclass(frozen=True)
class Learned:
    """The fitted state of a `StanceModel`, whose attributes say what the fields mean.

    `seen` has the `digests` of the training threads, and `held_out` the scores for each goal. `abstains` is false for
    the models of version 0.1.0, which give every post a stance.
    """

    reader: Reader
    trained: Trained
    n_posts: int
    seen: NDArray[np.uint64]
    held_out: dict[str, Scores] = field(default_factory=dict)
    floors: dict[str, float] = field(default_factory=dict)
    languages: tuple[str, ...] | None = None
    measured_languages: tuple[str, ...] = ()
    abstains: bool = True


def learn_baseline(posts: pl.DataFrame, reader: Reader, name: str, baseline: Baseline) -> Learned:
    """Tune a model of the papers."""
    posts, threads, rows = _training_set(posts)
    _note_absent(threads.label[rows])
    training, features = threads.take(rows), baseline.encode(posts, threads, reader, rows)
    settings = baseline.tune(training, features, np.arange(len(rows)))
    examples = Examples(name, training, features.matrix, features.columns.tolist(), settings)
    return Learned(reader, examples, len(rows), _seen(posts, rows))


def learn_default(posts: pl.DataFrame, noisy: pl.DataFrame | None, reader: Reader, temporal: bool) -> Learned:
    """Calibrate and train the default model. Its held-out scores are those of its main language."""
    training, seen = _encoded(posts, reader)
    _note_absent(training.threads.label)
    training = replace(training, temporal=temporal)
    n_posts = len(training.threads)
    noisy_training = None
    if noisy is not None:
        _check_noisy(noisy, posts, reader)
        noisy_training, also_seen = _encoded(noisy, reader)
        seen = np.union1d(seen, also_seen)
        n_posts += len(noisy_training.threads)
    tuned = calibrate(training, reader.cue_languages, noisy_training)
    learned = Learned(reader, train(training, tuned), n_posts, seen)
    if reader.text:
        measured = tuple(name for name in tuned.held_out if name != CUES_ONLY)
        learned = replace(learned, languages=tuple(sorted(tuned.routing.routes)), measured_languages=measured)

    main = tuned.routing.main
    if main not in tuned.held_out:
        return learned
    threads = training.threads.take(tuned.routing.learned_by(main, training.threads))
    probabilities = tuned.held_out[main]
    possible = np.isin(np.arange(len(STANCES)), threads.label)
    held_out = {
        goal: compare(threads, rule.apply(threads, probabilities, possible))
        for goal, rule in tuned.calibrations[main].rules.items()
    }
    return replace(learned, held_out=held_out, floors=precision_floors(threads, probabilities))


def digests(ids: Iterable[str]) -> NDArray[np.uint64]:
    """A hash of each thread id, by which a model knows its training threads without holding their ids."""
    return np.frombuffer(b"".join(hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids), "<u8")


def _training_set(posts: pl.DataFrame) -> tuple[pl.DataFrame, Threads, Rows]:
    """The posts that training may see, their arrays, and the rows to learn from."""
    posts = with_languages(without_test(posts))
    threads = Threads.of(posts)
    return posts, threads, training_rows(threads)


def _encoded(posts: pl.DataFrame, reader: Reader) -> tuple[Training, NDArray[np.uint64]]:
    """What the default model learns from, and the digests of those threads."""
    posts, threads, rows = _training_set(posts)
    features = Encoder(posts, threads, reader, adapting=False).encode(rows)
    return Training(threads.take(rows), features), _seen(posts, rows)


def _check_noisy(noisy: pl.DataFrame, posts: pl.DataFrame, reader: Reader) -> None:
    reader.check(noisy)
    shared = noisy.join(posts, on=["post_id", "text"], how="semi")
    if len(shared):
        raise InputError(
            f"The post {shared['post_id'][0]} is also among the noisy ones, whose weight would then be judged on posts "
            "that they have seen. Give each thread once."
        )


def _seen(posts: pl.DataFrame, rows: Rows) -> NDArray[np.uint64]:
    return np.unique(digests(posts["thread_id"].gather(rows).unique()))


def _note_absent(labels: Rows) -> None:
    if absent := [name for code, name in enumerate(STANCES) if code not in labels]:
        note(f"stances that no training post has, so the model will not choose them: {', '.join(absent)}")
