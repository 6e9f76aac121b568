"""A process' kernel, background and reproduction number as curves."""

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.moments import Times
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import Exponential
from pointproc.hawkes.model.process import Process
from pointproc.utils import checks, limits
from pointproc.utils.checks import Floats, Ints


def is_one_exponential(kernel: Kernel) -> bool:
    """Whether the kernel is an exponential with one decay for all pairs."""
    return isinstance(kernel, Exponential) and np.size(kernel.decay) == 1


def kernel_at(process: Process, lags: Floats, pairs: Ints | slice = slice(None)) -> Floats:
    """[lag, pair]: what an event of weight 1 adds to its target's intensity after each lag."""
    if (spline := process.shape.kernel.spline) is not None:
        return np.maximum(spline.at(lags) @ process.weights[:, pairs], 0)
    rates, heights = (array[:, pairs] for array in process.heights(float(lags.max(initial=0)) or 1.0))
    if process.shape.kernel.owner == "shared" and rates.size:
        return np.maximum(np.exp(-np.outer(lags, rates[:, 0])) @ heights, 0)
    return np.asarray((np.exp(-np.multiply.outer(lags, rates)) * heights).sum(axis=1))


def reproduction_at(process: Process, times: Floats) -> Floats:
    """The spectral radius for parents at these times."""
    varying = process.shape.varying
    return process.spectral_radius * (np.ones(len(times)) if varying is None else varying.at(times))


def background_at(process: Process, times: Floats) -> Floats:
    """[time, type]: the rate of immigrants in a new sequence that starts at time 0."""
    baseline = process.shape.baseline
    return baseline.rates_at(process.baseline, times, np.array([baseline.new_anchor(process.clock)]))


def checked_lags(lags: Times, clock: Clock, values_per_lag: int) -> Floats:
    """A user's lags as numbers on the clock, unless the kernel would have too many values at them."""
    numbers = np.ravel(checks.non_negative("lags", clock.to_numbers(lags, "lags")))
    limits.refuse_above(
        len(numbers) * values_per_lag, limits.MAX_WEIGHTS, "values of the kernel", "Ask for fewer lags."
    )
    return numbers
