"""Score a model's counts of held-out posts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.popularity import baselines
from pointproc.apps.popularity.reference import apart
from pointproc.apps.popularity.scores import ThreadScores
from pointproc.apps.popularity.spans import Duration, Spans
from pointproc.apps.popularity.task import Answer, Task
from pointproc.apps.popularity.threads import ThreadAges, as_timed_posts
from pointproc.apps.posts import PostsLike
from pointproc.base.distributions import CountLaw
from pointproc.base.gap_tests import distance_from_uniform
from pointproc.utils import blas, checks
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.errors import InputError

COX_MODELS = ("lgcp", "lgcp-pooled", "lgcp-icm", "lgcp-text", "lgcp-icm-text", "lgcp-text-time")
MODELS = ("default", "zero", "hpp", "interpolate", "gp", *COX_MODELS, "hawkes")
FORWARD_ONLY = ("default", "hawkes")
_LARGEST_COUNT = 25


@dataclass(frozen=True)
class CountScores(ThreadScores):
    """How well a model predicts the counts of held-out bins.

    The scores of a thread are `mse` (the mean over its bins) and, for a model that gives distributions,
    `log_likelihood` (the sum over its bins), `crps` (the mean) and `coverage` (the share inside the 90% interval).

    Attributes
    ----------
    counts : the true counts, as `[thread, held-out bin]`.
    answer : the predicted `bins` and, if the model has one, the predicted `total`.

    References
    ----------
    C. Czado, T. Gneiting and L. Held, "Predictive model assessment for count data", Biometrics 65 (2009).

    Examples
    --------
    >>> times = ["2025-03-14 10:00", "2025-03-14 10:10", "2025-03-14 11:30", "2025-03-14 12:00"]
    >>> posts = pl.DataFrame({"thread_id": "a", "post_id": ["a", "b", "c", "d"], "created_at": times})
    >>> scores = evaluate(posts, "hpp", bin="1h", min_posts=1)
    >>> scores.counts.tolist(), scores.answer.bins.mean.tolist(), scores.mean("mse")
    ([[1]], [[2.0]], 1.0)
    """

    counts: Ints = field(repr=False)
    answer: Answer = field(repr=False)

    def confusion(self) -> Ints:
        """How many bins have each `[true count, rounded prediction]`. Counts above 25 are taken as 25."""
        pair = [np.rint(x).clip(0, _LARGEST_COUNT).astype(int).ravel() for x in (self.counts, self.answer.bins.mean)]
        size = np.max(pair) + 1
        return np.bincount(pair[0] * size + pair[1], minlength=size**2).reshape(size, size)

    def pit(self, seed: int = 0) -> dict[str, Floats]:
        """Randomised PIT values for the `bins` and the `total`, where the model has their distributions."""
        truths = {"bins": (self.answer.bins, self.counts), "total": (self.answer.total, self.counts.sum(axis=1))}
        return {name: law.pit(y, seed).ravel() for name, (law, y) in truths.items() if isinstance(law, CountLaw)}

    def calibration(self) -> dict[str, dict[str, float | list[float]]]:
        """For each set of PIT values, its Kolmogorov distance from the uniform and its share in each tenth."""
        return {name: _uniformity(values) for name, values in self.pit().items()}

    def to_dict(self) -> dict[str, Any]:
        summary = super().to_dict()
        summary.setdefault("log_likelihood", None)
        return {**summary, "calibration": self.calibration(), "confusion": self.confusion().tolist()}


@blas.on_one_thread
def evaluate(
    posts: PostsLike,
    model: str = "default",
    *,
    observed: Duration = "1h",
    horizon: Duration = "1h",
    bin: Duration | None = None,
    **options: Any,
) -> CountScores:
    """Predict held-out counts of each thread, and score them.

    Parameters
    ----------
    posts : a table of posts.
    model : one of `MODELS`.
    observed : the span at the start of each thread that is seen.
    horizon : the span after it that is held out.
    bin : the width of a bin, by default a tenth of the horizon.
    **options : `min_posts` (15): score the threads with this many posts in the observed span. `setting`:
        "interpolation" holds out as many bins, but at random, by `seed` (0). `text`: a scikit-learn transformer
        for the text models (a bag of words). `n_groups` (3): how often hyperparameters are fitted.
        `reference`: posts that "default" and "hawkes" learn from, in place of the other threads. `n_jobs`.
    """
    return score_counts(make_task(posts, observed, horizon, bin, **options), model)


def make_task(posts: PostsLike, observed: Duration, horizon: Duration, bin: Duration | None, **options: Any) -> Task:
    """The task on a table of posts."""
    spans = Spans.parse(observed, horizon, bin)
    threads = ThreadAges.from_posts(as_timed_posts(posts), text=True)
    if options.get("reference") is not None:
        options["reference"], notes = apart(ThreadAges.from_posts(as_timed_posts(options["reference"])), threads)
        for remark in notes:
            note(remark)
    return Task.build(threads, spans, **options)


def predict(task: Task, model: str) -> Answer:
    """A model's answer to a task."""
    checks.one_of("model", model, MODELS)
    if task.setting == "interpolation" and model in FORWARD_ONLY:
        raise InputError(f"The {model} model only forecasts what follows. To interpolate, choose one such as lgcp-icm.")
    if model in COX_MODELS:
        from pointproc.apps.popularity import cox

        return cox.predict(task, model)
    if model == "hawkes":
        from pointproc.apps.popularity import hawkes

        return hawkes.predict(task)
    baseline: Callable[[Task], Answer] = getattr(baselines, model)
    return baseline(task)


def score_counts(task: Task, model: str) -> CountScores:
    """A model's scores on a task."""
    answer, counts = predict(task, model), task.at_held_out(task.counts)
    scores = {"mse": ((answer.bins.mean - counts) ** 2).mean(axis=1)}
    if isinstance(law := answer.bins, CountLaw):
        lower, upper = law.interval()
        scores["log_likelihood"] = law.log_pmf(counts).sum(axis=1)
        scores["crps"] = law.crps(counts).mean(axis=1)
        scores["coverage"] = ((lower <= counts) & (counts <= upper)).mean(axis=1)
    return CountScores(model, by_thread(task, scores), counts, answer)


def by_thread(task: Task, scores: dict[str, Floats]) -> pl.DataFrame:
    """The table that `ThreadScores` holds. NaN marks a score that is undefined."""
    sizes = task.threads.before(task.spans.observed or np.inf)
    return pl.DataFrame({"thread_id": task.threads.ids, "posts": sizes, **scores}, nan_to_null=True)


def _uniformity(pit: Floats) -> dict[str, float | list[float]]:
    return {"distance": distance_from_uniform(pit), "tenths": (np.histogram(pit, 10, (0, 1))[0] / len(pit)).tolist()}
