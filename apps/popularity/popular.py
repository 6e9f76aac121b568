"""Whether a thread stays popular: classification from its observed posts (section 6.6 of the thesis)."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import Parallel, delayed

from pointproc.apps.popularity.baselines import default
from pointproc.apps.popularity.evaluation import by_thread, make_task
from pointproc.apps.popularity.scores import ThreadScores
from pointproc.apps.popularity.spans import Duration, Mask
from pointproc.apps.popularity.task import Task
from pointproc.apps.posts import PostsLike
from pointproc.utils import blas, checks
from pointproc.utils.checks import Floats, Ints

if TYPE_CHECKING:
    from pointproc.gp.kernels import Kernel
    from pointproc.gp.kernels.convolution import Streams

POPULAR_MODELS = ("default", "majority", "text", "time", "text+time", "text-time")
N_FOLDS = 5


@blas.on_one_thread
def evaluate_popular(
    posts: PostsLike,
    model: str = "default",
    *,
    observed: Duration = "1h",
    horizon: Duration = "1h",
    bin: Duration | None = None,
    threshold: int = 2,
    min_posts: int = 1,
    **options: Any,
) -> ThreadScores:
    """Predict whether each thread gets `threshold` or more posts in the horizon, over five folds.

    `model` is "default", "majority", or a GP classifier with the convolution kernel "text", "time", "text+time" or
    "text-time". The other arguments are those of `evaluate`. The scores of a thread are `accuracy` (1 or 0) and
    `error_chance`, the probability given to the wrong class.
    """
    return score_popular(make_task(posts, observed, horizon, bin, min_posts=min_posts, **options), model, threshold)


def score_popular(task: Task, model: str, threshold: int) -> ThreadScores:
    """A classifier's scores on a task."""
    checks.one_of("model", model, POPULAR_MODELS)
    checks.count("threshold", threshold)
    popular = task.at_held_out(task.counts).sum(axis=1) >= threshold
    chance = _chances(task, model, popular, threshold)
    scores = {"accuracy": ((chance > 0.5) == popular).astype(float), "error_chance": np.abs(chance - popular)}
    return ThreadScores(model, by_thread(task, scores))


def popular_folds(task: Task) -> Ints:
    """The fold of each scored thread."""
    return task.threads.folds(N_FOLDS)


def _chances(task: Task, model: str, popular: Mask, threshold: int) -> Floats:
    if model == "default":
        total = default(task).total
        assert total is not None
        return 1 - total.below(np.full(len(popular), threshold))
    task.need_others(model)
    folds, chance = popular_folds(task), np.empty(len(popular))
    tests = [folds == fold for fold in np.unique(folds)]
    streams = None if model == "majority" else task.streams(words=model != "time")
    jobs = (delayed(_fold)(model, streams, popular[~test], test) for test in tests)
    for test, found in zip(tests, Parallel(task.n_jobs)(jobs), strict=True):
        chance[test] = found
    return chance


def _fold(model: str, streams: Streams | None, labels: Mask, test: Mask) -> Floats | float:
    from pointproc.gp import GPClassifier

    if streams is None or labels.all() or not labels.any():
        return float(labels.mean())
    classifier = GPClassifier(stream_kernel(model, normalize=False)).fit(streams[~test], labels)
    return classifier.predict_proba(streams[test])[:, 1]


def stream_kernel(name: str, *, normalize: bool) -> Kernel:
    """The convolution kernel of that name, plus a constant."""
    from pointproc.gp.kernels import Bias, convolution

    text, time = convolution.TextConvolution(normalize=normalize), convolution.TimeConvolution(normalize=normalize)
    kernels = {
        "summed time": convolution.SummedTime(),
        "text": text,
        "time": time,
        "text+time": text + time,
        "text-time": convolution.TextTimeConvolution(normalize=normalize),
    }
    return kernels[name] + Bias()
