"""The times of a thread's next posts, scored by ARMSE and PRMSE (sections 5.3 and 5.4 of the thesis)."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pointproc.apps.popularity.evaluation import COX_MODELS, MODELS, by_thread, make_task, predict
from pointproc.apps.popularity.scores import ThreadScores
from pointproc.apps.popularity.spans import Duration
from pointproc.apps.popularity.task import Task
from pointproc.apps.posts import PostsLike
from pointproc.utils import blas, checks
from pointproc.utils.checks import Floats

ARRIVAL_MODELS = (*MODELS, "gp-linear")
# The linear baseline's gaps can shrink to nothing, so none is shorter than this share of the horizon.
_SHORTEST_GAP = 1e-3


@dataclass(frozen=True)
class ArrivalScores(ThreadScores):
    """Each thread's `armse` and `prmse`, in minutes. ARMSE is null where no post came or none was predicted.

    Attributes
    ----------
    actual, predicted : list of arrays
        For each thread, the ages of its posts in the horizon, in minutes.

    Examples
    --------
    The two errors of a thread whose second post was not predicted, in a horizon that ends at 60 minutes:

    >>> actual, predicted = np.array([10.0, 56.0]), np.array([13.0])
    >>> armse(actual, predicted), prmse(actual, predicted, end=60)
    (3.0, 5.0)
    """

    actual: list[Floats] = field(repr=False)
    predicted: list[Floats] = field(repr=False)


def armse(actual: Floats, predicted: Floats) -> float:
    """The root mean squared error over the first times of both lists; NaN if either is empty."""
    n = min(len(actual), len(predicted))
    return float(np.sqrt(np.mean(np.subtract(actual[:n], predicted[:n]) ** 2))) if n else np.nan


def prmse(actual: Floats, predicted: Floats, end: float) -> float:
    """ARMSE with a penalty, in squares, for each unmatched time's distance from `end`. With no pair, that alone."""
    n = min(len(actual), len(predicted))
    unmatched = np.r_[actual[n:], predicted[n:]]
    return float(np.sqrt(np.nan_to_num(armse(actual, predicted)) ** 2 + np.sum((end - unmatched) ** 2)))


@blas.on_one_thread
def evaluate_arrivals(
    posts: PostsLike,
    model: str = "default",
    *,
    observed: Duration = "1h",
    horizon: Duration = "1h",
    bin: Duration | None = None,
    method: str = "exact",
    **options: Any,
) -> ArrivalScores:
    """Predict the time of every post in the horizon, and score the times.

    An LGCP steps from one expected arrival to the next by importance sampling, with the `method` "exact" or the thesis'
    "midpoint". "gp-linear" regresses the gap after a post on its time. Any other model places its k-th post where its
    expected count reaches k. The other arguments are those of `evaluate`.
    """
    return score_arrivals(make_task(posts, observed, horizon, bin, setting="extrapolation", **options), model, method)


def score_arrivals(task: Task, model: str, method: str = "exact") -> ArrivalScores:
    """A model's scores on an extrapolation task."""
    checks.one_of("model", model, ARRIVAL_MODELS)
    checks.one_of("method", method, ("exact", "midpoint"))
    edges = task.edges[-task.spans.n_bins - 1 :]
    ages = np.split(task.threads.ages, task.threads.offsets[1:-1])
    if model == "gp-linear":
        times = [_linear_gaps(each[each < edges[0]], edges[0], edges[-1]) for each in ages]
    elif model in COX_MODELS:
        from pointproc.apps.popularity.cox import arrival_times

        times = arrival_times(task, model, method)
    else:
        totals = np.pad(predict(task, model).bins.mean.clip(min=0).cumsum(axis=1), ((0, 0), (1, 0)))
        times = [np.interp(np.arange(1, total[-1] - 1e-9), total, edges) for total in totals]
    actual = [each[(each >= edges[0]) & (each < edges[-1])] / 60 for each in ages]
    predicted = [each / 60 for each in times]
    pairs = list(zip(actual, predicted, strict=True))
    scores = {
        "armse": np.array([armse(*pair) for pair in pairs]),
        "prmse": np.array([prmse(*pair, edges[-1] / 60) for pair in pairs]),
    }
    return ArrivalScores(model, by_thread(task, scores), actual, predicted)


def _linear_gaps(seen: Floats, start: float, end: float) -> Floats:
    from pointproc.gp import GPRegressor
    from pointproc.gp.kernels import Bias, Linear

    if len(seen) < 2:
        return np.empty(0)
    model = GPRegressor(Linear() + Bias()).fit(seen[:-1, None] / start, np.diff(seen))
    first, later = model.predict(np.array([[0.0], [1.0]]))
    time, times = float(seen[-1]), []
    while (time := time + max(first + (later - first) * time / start, _SHORTEST_GAP * (end - start))) < end:
        time = max(time, start)
        times.append(time)
    return np.array(times)
