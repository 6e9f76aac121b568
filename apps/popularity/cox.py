"""The log-Gaussian Cox models of chapters 5 and 6.

Time is measured in horizons, and as in the thesis the log rate has a prior mean of 0. A model across threads leaves out
one thread's bins at a time, and sees all bins of the other scored threads. Its hyperparameters are fitted once for each
group of threads, without any bin that the group holds out.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from pointproc.apps.popularity.task import Answer, Task
from pointproc.base.distributions import PoissonLognormal
from pointproc.gp import LGCP
from pointproc.gp.inputs import row_sums, scale_rows
from pointproc.gp.kernels import RBF, Bias, Coregional, Kernel, Linear, PerTask, TextTimeConvolution
from pointproc.utils.checks import Floats, Ints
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
    location, variance = np.stack(ask(task, model, question, threads), axis=1)
    return PoissonLognormal.of(location + np.log(np.diff(task.edges) / task.spans.horizon), variance)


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

    def without(hidden: Any) -> Floats:
        counts = task.counts.astype(float)
        counts[hidden] = np.where(task.held_out[hidden], np.nan, counts[hidden])
        return counts

    if model == "lgcp":
        own = without(threads)
        jobs = (delayed(_answer)(LGCP(kernel, mean=0.0), own[[i]], edges, 0, question) for i in threads)
    else:
        task.need_others(model)
        groups = task.threads.folds(task.n_groups)
        needed = np.unique(groups[threads])
        fits = run(delayed(_hyperparameters)(kernel, without(groups == group), edges) for group in needed)
        fitted = dict(zip(needed, track(fits, f"{model}, hyperparameters", len(needed)), strict=True))
        jobs = (
            delayed(_answer)(LGCP(fitted[groups[i]], mean=0.0, optimize=False), without(i), edges, int(i), question)
            for i in threads
        )
    return list(track(run(jobs), model, len(threads)))


def _kernel(task: Task, model: str) -> Kernel:
    if model in ("lgcp", "lgcp-pooled"):
        return RBF()
    time = RBF(fixed=["variance"])  # the kernel between threads carries the scale
    if model == "lgcp-icm":
        return time * Coregional()
    advice = "The text models take time cubic in them. Raise --min-posts, widen the bin, or choose lgcp-icm."
    refuse_above(task.held_out.size, MAX_TEXT_BINS, "bins over all scored threads", advice)
    if model == "lgcp-text-time":
        return time * PerTask(TextTimeConvolution(normalize=False) + Bias(), task.streams())
    # Raw sums would give a wordy thread a log rate of such variance that its expected count ran into thousands.
    streams = task.streams()
    sums = streams.sums(streams.words, normalize=False)
    lengths = np.sqrt(row_sums(sums * sums))
    text = time * PerTask(Linear() + Bias(), scale_rows(sums, 1 / np.where(lengths > 0, lengths, 1)))
    return text if model == "lgcp-text" else time * Coregional() + text


def _hyperparameters(kernel: Kernel, counts: Floats, edges: Floats) -> Kernel:
    return LGCP(kernel, mean=0.0).fit_counts(counts, edges).kernel_


def _answer(lgcp: LGCP, counts: Floats, edges: Floats, thread: int, question: Question) -> Floats:
    return question(lgcp.fit_counts(counts, edges), thread)


def _log_intensity(times: Floats, lgcp: LGCP, thread: int) -> Floats:
    return np.array(lgcp.log_intensity(times, thread))


def _arrival_times(start: float, end: float, method: str, seed: int, lgcp: LGCP, thread: int) -> Floats:
    return lgcp.arrival_times(start, end, thread, method, 2.0 if method == "midpoint" else None, seed=seed)
