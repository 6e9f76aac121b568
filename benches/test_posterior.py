"""Intervals beside intensify's Bayesian fit, and the cost of a whole summary beside that of the fit.

intensify's sampler needs NumPyro: `uv run --group bench --with numpyro python -m benches run -k test_posterior`.
"""

import time

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benches.measuring import timed
from pointproc import Hawkes
from pointproc.hawkes import GutenbergRichter

TRUTH = Hawkes.from_params(0.5, 0.5, 2.0)
SIZES = [100, 1000, 10_000]
NAMES = {"baseline": "mu", "influence": "alpha", "decay": "beta"}
MARKS = {"marks": "exp", "mark_law": GutenbergRichter(b=1, minimum=0, maximum=4)}
SUMMARISED = {
    "one type": (TRUTH, {}),
    "3 types": (Hawkes.from_params([0.2, 0.2, 0.1], [[0.3, 0.2, 0], [0, 0.3, 0.2], [0.2, 0, 0.3]], 2.0), {}),
    "ETAS": (Hawkes.from_power_law(0.5, 0.03, 0.02, 1.3, **MARKS), {"marks": "exp"}),
}


def intervals(events):
    model = Hawkes(n_jobs=1).fit(events)
    return {name: model.interval(name) for name in NAMES}


@pytest.mark.parametrize("n_events", SIZES)
def test_intervals_ours(benchmark, n_events):
    events = TRUTH.simulate(n_events, seed=0)
    found = timed(benchmark, f"fit and intervals, {n_events:,} events", lambda: intervals(events), target=100)
    assert all(lower < getattr(TRUTH, f"{name}_") < upper for name, (lower, upper) in found.items())


@pytest.mark.parametrize("n_events", SIZES)
def test_intervals_intensify(benchmark, small, n_events):
    """With its default chain of 900 steps, which it compiles at each fit. Its priors differ, which few events feel."""
    pytest.importorskip("numpyro").enable_x64()
    from intensify import ExponentialKernel, UnivariateHawkes
    from intensify.core.inference.bayesian import BayesianInference

    if small and n_events > SIZES[0]:
        pytest.skip("a long chain")
    events = TRUTH.simulate(n_events, seed=0)

    def fit():
        return BayesianInference().fit(UnivariateHawkes(0.5, ExponentialKernel(0.5, 2.0)), events.times, n_events)

    group = f"fit and intervals, {n_events:,} events"
    theirs = timed(benchmark, group, fit, rounds=2, library="intensify").credible_intervals_
    for name, (lower, upper) in intervals(events).items() if n_events > SIZES[0] else ():
        width = theirs[NAMES[name]][1] - theirs[NAMES[name]][0]
        assert_allclose(np.ravel([lower, upper]), theirs[NAMES[name]], atol=0.15 * width)


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize("name", SUMMARISED)
def test_summary_in_fits(benchmark, small, name, method):
    truth, options = SUMMARISED[name]
    options = options | {"kernel": "power_law"} if name == "ETAS" and method == "exact" else options
    events, fits = truth.simulate(10_000 if small else 1_000_000, seed=0), []

    def fitted():
        start = time.perf_counter()
        model = Hawkes(method=method, n_jobs=1, **options).fit(events)
        fits.append(time.perf_counter() - start)
        return model

    summary = timed(benchmark, f"summary, {name}, {method}", Hawkes.summary, rounds=2, fresh=fitted)
    benchmark.extra_info |= {"events": len(events), "fits": benchmark.stats["min"] / min(fits)}
    assert "95% interval" in summary and "residual test" in summary
