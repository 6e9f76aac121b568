"""The clauses of the contract. Each raises AssertionError if it fails, and its docstring is the rule."""

import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_array_less

from pointproc.base.gap_tests import distance_from_uniform
from pointproc.base.storage import load
from pointproc.hawkes.estimator import Hawkes
from pointproc.hawkes.model.baselines.base import Rows, Windows
from pointproc.testing.case import N_SEQUENCES, Case
from pointproc.utils.errors import InputTypeError

CLOSE = 1e-5  # relative; it leaves room for terms that only approximate a kernel
UNLIKELY = 1e-4  # a p-value that the right model almost never gets
STANDARD_ERRORS = 4.5  # the same for a mean
N_LAGS = 5000
LAG_DISTANCE = 2.2 / np.sqrt(N_LAGS)  # the same for the Kolmogorov-Smirnov distance
N_FUTURES = 2000
QUADRATURE_POINTS = 100_000


def intensity_is_the_plain_sum(case: Case) -> None:
    """the intensity must be the baseline plus the density at each earlier event's lag."""
    times = case.one.times
    expected = case.background(times) + case.effects(times).sum(axis=1)
    assert_allclose(case.truth.intensity(case.one, times), expected, rtol=CLOSE)


def amounts_integrate_the_level(case: Case) -> None:
    """`amounts` must be an antiderivative of the level that `at` gives."""
    edges = np.linspace(0, case.end, QUADRATURE_POINTS + 1)
    expected = np.cumsum(case.background((edges[:-1] + edges[1:]) / 2), axis=0) * edges[1]
    windows = Windows(edges[:1], edges[-1:], case.baseline.anchors(case.one.outline))
    for kind, integral in enumerate(expected.T):
        rows = Rows(edges[1:], np.full(QUADRATURE_POINTS, kind, np.int32), np.zeros(QUADRATURE_POINTS, np.int32))
        assert_allclose(case.baseline.expected(case.rates, windows, rows), integral, atol=1e-3 * integral.max())


def gradient_is_the_slope(case: Case) -> None:
    """the gradient must agree with differences of the log-likelihood."""
    gradient = case.truth.log_likelihood_and_gradient(case.events)[1]
    for part in (case.kernel, case.baseline):
        for parameter in part.parameters:
            value = getattr(part, parameter.name)
            if np.ndim(value):
                continue
            step = 1e-4 * float(parameter.stretch(value))
            above, below = (case.with_value(parameter.name, value + change).truth for change in (step, -step))
            difference = (above.log_likelihood(case.events) - below.log_likelihood(case.events)) / 2
            assert_allclose(getattr(gradient, parameter.name) * step, difference, rtol=0.01, atol=1e-6)


def lags_follow_the_density(case: Case) -> None:
    """`draw_lags` must draw from the density."""
    lags = case.kernel.draw_lags(N_LAGS, case.end, np.random.default_rng(0))
    shares = case.kernel.cumulative(lags) / case.kernel.cumulative([case.end])
    assert_array_less(distance_from_uniform(shares), LAG_DISTANCE)


def simulations_pass_the_residual_test(case: Case) -> None:
    """both simulators must give events that pass the residual test, from an empty start and after a history."""
    history = case.one.between(None, case.one.times[len(case.one) // 2])
    soon = history.ends[0] + 4 * case.kernel.median_lag()  # while the history's children still dominate
    for method in ("branching", "thinning"):
        afresh = case.truth.simulate(case.end, N_SEQUENCES, seed=2, method=method)
        onward = case.truth.simulate(soon, N_FUTURES // 4, seed=3, history=history, method=method)
        for events in (afresh, onward):
            assert_array_less(UNLIKELY, case.truth.residuals(events).pvalue, err_msg=f'method="{method}"')


def forecasts_match_their_samples(case: Case) -> None:
    """a forecast's exact mean must be that of its simulations."""
    history = case.one.between(None, case.one.times[len(case.one) // 2])
    lag, now = case.kernel.median_lag(), history.ends[0]
    edges = now + np.array([0, lag, 3 * lag, 3 * lag + case.end / 10])
    forecast = case.truth.forecast(history, edges, seed=4, n_samples=N_FUTURES)
    errors = np.sqrt(np.maximum(forecast.samples.var(axis=0), forecast.mean) / N_FUTURES)
    assert_array_less(np.abs(forecast.samples.mean(axis=0) - forecast.mean), STANDARD_ERRORS * errors + 1e-12)


def parents_add_the_most(case: Case) -> None:
    """an event's likeliest parent must be the one that adds most to its intensity."""
    events, rows = case.one, np.arange(len(case.one))
    effects = case.effects(events.times)[rows, :, events.type_codes]
    intensity = case.background(events.times)[rows, events.type_codes] + effects.sum(axis=1)
    found = case.truth.causes(events).parent_probability
    assert_allclose(found, effects.max(axis=1) / intensity, rtol=CLOSE, atol=1e-12)


def a_fit_reaches_the_truth(case: Case) -> None:
    """a fit with the parameters left out must converge, to at least the likelihood of the truth."""
    kernel, baseline = case.kernel.without_values(), case.baseline.without_values()
    model = Hawkes(kernel=kernel, baseline=baseline, marks=case.marks, method="exact").fit(case.events)
    assert_array_equal(model.converged_, True, err_msg=" ".join(model.notes_))
    assert_array_less(case.truth.log_likelihood(case.events), model.log_likelihood_)
    assert_allclose(model.log_likelihood(case.events), model.log_likelihood_, rtol=1e-9)
    assert_array_less(0, model.standard_errors().influence)
    for name in (*kernel.values, *(baseline.values if baseline.is_listed else ())):
        assert_array_equal(name in model.summary(), True, err_msg=f"The summary lacks {name}.")


def copies_answer_alike(case: Case) -> None:
    """a saved model must answer as the original does, unless `save` refuses it."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            case.truth.save(Path(folder, "model"))
        except InputTypeError:
            return
        copy = load(Path(folder, "model"))
    assert_array_equal(copy.log_likelihood(case.events), case.truth.log_likelihood(case.events))
    assert_array_equal(copy.simulate(case.end, seed=1).times, case.one.times)


_FOR_BOTH = (
    intensity_is_the_plain_sum,
    gradient_is_the_slope,
    simulations_pass_the_residual_test,
    forecasts_match_their_samples,
    parents_add_the_most,
    a_fit_reaches_the_truth,
    copies_answer_alike,
)
FOR_KERNELS = (lags_follow_the_density, *_FOR_BOTH)
FOR_BASELINES = (amounts_integrate_the_level, *_FOR_BOTH)
