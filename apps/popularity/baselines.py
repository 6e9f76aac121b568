"""The plain baselines, which see only the thread that they predict, and the default model."""

from __future__ import annotations

import numpy as np

from pointproc.apps.popularity.cascade import predict_from_each_other, predict_from_reference
from pointproc.apps.popularity.prior import shipped_prior
from pointproc.apps.popularity.task import Answer, Task
from pointproc.base.distributions import PoissonLaw, Prediction


def default(task: Task) -> Answer:
    """The default model, learned from other threads of every size, as `forecast` does."""
    if task.reference is not None:
        return Answer(*predict_from_reference(task.reference, task.threads, task.spans))
    outlook = predict_from_each_other(task.everyone.without_text(), task.spans, shipped_prior(), task.n_jobs)
    return Answer(outlook.bins[task.scored], outlook.total[task.scored])


def zero(task: Task) -> Answer:
    """No posts."""
    return Answer(Prediction(task.at_held_out(np.zeros(1))))


def hpp(task: Task) -> Answer:
    """A homogeneous Poisson process at the mean rate of the observed bins, or at half a post if they hold none."""
    rate = task.at_observed(task.counts).sum(axis=1).clip(min=0.5) / task.at_observed(task.widths).sum(axis=1)
    mean = rate[:, None] * task.at_held_out(task.widths)
    return Answer(PoissonLaw(mean), PoissonLaw(mean.sum(axis=1)))


def interpolate(task: Task) -> Answer:
    """The mean rate of the nearest observed bins to the left and the right, or of the one that there is."""
    rates = task.at_observed(task.counts / task.widths)
    n_to_the_left = task.at_held_out((~task.held_out).cumsum(axis=1))
    last = rates.shape[1] - 1
    left = np.take_along_axis(rates, (n_to_the_left - 1).clip(0, last), axis=1)
    right = np.take_along_axis(rates, n_to_the_left.clip(0, last), axis=1)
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
