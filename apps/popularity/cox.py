"""The log-Gaussian Cox models of chapters 5 and 6.

Time is measured in horizons. The kernels and Laplace's approximation are the thesis'. A model across threads leaves out
one thread's bins at a time, and sees all bins of the other scored threads. Its hyperparameters are fitted once for each
group of threads, without any bin that the group holds out.

The thesis does not say how the log rate is centred, or what becomes of its upper tail. Here no rate is taken to exceed
the highest in any bin that the model sees. Across threads the mean comes from the counts. A thread alone cannot show
that threads fade, so its log rate has a mean of 0: one post a horizon.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from pointproc.apps.popularity.task import Answer, Task
from pointproc.base.distributions import PoissonLognormal
from pointproc.gp import LGCP
from pointproc.gp.kernels import RBF, Bias, Coregional, Kernel, Linear, PerTask, TextTimeConvolution
from pointproc.gp.lgcp.estimator import ALIKE
from pointproc.utils.checks import Flags, Floats, Ints
from pointproc.utils.limits import refuse_above
from pointproc.utils.progress import track

MAX_TEXT_BINS = 8000
Question = Callable[[LGCP, int], Floats]


def predict(task: Task, model: str) -> Answer:
    """The distributions of the held-out counts."""
    law = every_bin(task, model)
    return Answer(PoissonLognormal.of(task.at_held_out(law.log_mean), task.at_held_out(law.log_variance)))


def every_bin(task: Task, model: str, threads: Ints | None = None) -> PoissonLognormal:
    """The distribution of each `[thread, bin]`, held out or not."""
    question = partial(_log_intensity, task.centres / task.spans.horizon)
    log_rate, variance = np.stack(ask(task, model, question, threads), axis=1)
    return PoissonLognormal.of(log_rate + np.log(np.diff(task.edges) / task.spans.horizon), variance)


def arrival_times(task: Task, model: str, method: str, threads: Ints | None = None) -> list[Floats]:
    """Each thread's predicted posts in the horizon, as ages."""
    end = task.edges[-1] / task.spans.horizon
    question = partial(_arrival_times, end - 1, end, method, task.seed)
    return [times * task.spans.horizon for times in ask(task, model, question, threads)]


def ask(task: Task, model: str, question: Question, threads: Ints | None = None) -> list[Floats]:
    """`question(lgcp, thread)` for each scored thread, or for some, of an LGCP that has not seen its held-out bins."""
    threads = np.arange(len(task.scored)) if threads is None else threads
    kernel, edges = _kernel(task, model), task.edges / task.spans.horizon
    run = Parallel(task.n_jobs, return_as="generator")

    def without(hidden: int | Ints | Flags) -> Floats:
        counts = task.counts.astype(float)
        counts[hidden] = np.where(task.held_out[hidden], np.nan, counts[hidden])
        return counts

    def alone(thread: int) -> tuple[LGCP, Floats]:
        counts = np.where(task.held_out[thread], np.nan, task.counts[thread])
        # A steady thread's counts may all be near its highest, so its ceiling is a standard deviation above that.
        return LGCP(kernel, mean=0.0, ceiling=_highest_rate(counts + np.sqrt(counts), edges)), counts

    def sharing(thread: int, fitted: Kernel) -> tuple[LGCP, Floats]:
        counts = without(thread)
        return LGCP(fitted, optimize=False, method="laplace", ceiling=_highest_rate(counts, edges)), counts

    if model == "lgcp":
        jobs = (delayed(_answer)(*alone(i), edges, 0, question) for i in threads)
    else:
        task.need_others(model)
        groups = task.threads.folds(task.n_groups)
        needed = np.unique(groups[threads])
        fits = run(delayed(_hyperparameters)(kernel, without(groups == group), edges) for group in needed)
        kernels = dict(zip(needed, track(fits, f"{model}, hyperparameters", len(needed)), strict=True))
        jobs = (delayed(_answer)(*sharing(i, kernels[groups[i]]), edges, int(i), question) for i in threads)
    return list(track(run(jobs), model, len(threads)))


def _highest_rate(counts: Floats, edges: Floats) -> float:
    """In the bins that are seen. An empty one counts as one post, so that the rate is above 0."""
    return float(np.nanmax(np.maximum(counts, 1) / np.diff(edges)))


def _kernel(task: Task, model: str) -> Kernel:
    if model in ("lgcp", "lgcp-pooled"):
        return RBF()
    time = RBF(fixed=["variance"])  # the kernel between threads carries the scale
    icm = time * Coregional(v_spread=ALIKE)
    if model == "lgcp-icm":
        return icm
    advice = "The text models take time cubic in them. Raise --min-posts, widen the bin, or choose lgcp-icm."
    refuse_above(task.held_out.size, MAX_TEXT_BINS, "bins over all scored threads", advice)
    streams = task.streams()
    if model == "lgcp-text-time":
        return time * PerTask(TextTimeConvolution(normalize=False) + Bias(), streams)
    text = time * PerTask(Linear() + Bias(), streams.sums(streams.words, normalize=False))
    return text if model == "lgcp-text" else icm + text


def _hyperparameters(kernel: Kernel, counts: Floats, edges: Floats) -> Kernel:
    return LGCP(kernel, method="laplace").fit_counts(counts, edges).kernel_


def _answer(lgcp: LGCP, counts: Floats, edges: Floats, thread: int, question: Question) -> Floats:
    return question(lgcp.fit_counts(counts, edges), thread)


def _log_intensity(times: Floats, lgcp: LGCP, thread: int) -> Floats:
    """The mean of the log rate, and the variance with which a normal distribution gives the expected rate."""
    mean = lgcp.log_intensity(times, thread)[0]
    return np.array([mean, 2 * (np.log(lgcp.intensity(times, thread)) - mean)])


def _arrival_times(start: float, end: float, method: str, seed: int, lgcp: LGCP, thread: int) -> Floats:
    return lgcp.arrival_times(start, end, thread, method, 2.0 if method == "midpoint" else None, seed=seed)
