"""The plain baselines, which see only the thread that they predict, and the default model."""

from __future__ import annotations

import numpy as np

from pointproc.apps.popularity.cascade import cross_predict, learn_and_predict
from pointproc.apps.popularity.task import Answer, Task
from pointproc.base.distributions import PoissonLaw, Prediction


def default(task: Task) -> Answer:
    """The default model, learned from other threads of every size, as `forecast` does."""
    if task.reference is not None:
        return Answer(*learn_and_predict(task.reference, task.threads, task.spans))
    outlook = cross_predict(task.everyone.without_text(), task.spans, task.n_jobs)
    return Answer(outlook.bins[task.scored], outlook.total[task.scored])


def zero(task: Task) -> Answer:
    """No posts."""
    return Answer(Prediction(task.at_held_out(0.0)))


def hpp(task: Task) -> Answer:
    """A homogeneous Poisson process at the mean rate of the observed bins, or at half a post if they hold none."""
    rate = task.at_observed(task.counts).sum(axis=1).clip(min=0.5) / task.at_observed(task.widths).sum(axis=1)
    mean = rate[:, None] * task.at_held_out(task.widths)
    return Answer(PoissonLaw(mean), PoissonLaw(mean.sum(axis=1)))


def interpolate(task: Task) -> Answer:
    """The mean rate of the nearest observed bins to the left and the right, or of the one that there is."""
    rates = task.at_observed(task.counts / task.widths)
    to_the_left = task.at_held_out((~task.held_out).cumsum(axis=1))
    left, right = (np.take_along_axis(rates, (to_the_left + side).clip(0, rates.shape[1] - 1), 1) for side in (-1, 0))
    return Answer(Prediction((left + right) / 2 * task.at_held_out(task.widths)))


def gp(task: Task) -> Answer:
    """Gaussian-process regression of the observed counts on time, with an RBF kernel and a prior mean of 0."""
    from pointproc.gp import GPRegressor

    times, rates = task.centres / task.spans.horizon, task.counts / task.widths
    means = [
        GPRegressor(mean=0.0).fit(times[~hidden, None], rate[~hidden]).predict(times[hidden, None])
        for rate, hidden in zip(rates, task.held_out, strict=True)
    ]
    return Answer(Prediction(np.maximum(means, 0) * task.at_held_out(task.widths)))
