"""The compiled passes under a link, against plain sums and differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

from pointproc import Events, Hawkes
from pointproc._ext import sweep
from pointproc.hawkes import Piecewise
from pointproc.hawkes.nonlinear.chart import Chart
from pointproc.hawkes.nonlinear.diagnostics import likelihood_of, timeline_under
from tests.hawkes.nonlinear.twin import FORMS, Twin, random_twin

LINKS = ["softplus", "exp"]


@pytest.fixture(params=sweep.instruction_sets())
def each_instruction_set(request):
    before = sweep.use()
    sweep.use(request.param)
    yield
    sweep.use(before)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("link", LINKS)
def test_the_likelihood_is_the_twins_with_ties_history_and_gaps(link, form):
    rng = np.random.default_rng(0)
    twin = random_twin(rng, link, form, 3, with_latest=form != "piecewise")
    times = np.r_[rng.uniform(0, 5, 12), 2.5, 2.5, 3, 7, 7.5, 0, 8]
    options = {"window": (0, 8), "resolution": 0, "unobserved": [(5.5, 6.5)], "sequence_labels": range(3)}
    events = Events(times, np.arange(19) % 3, np.arange(19) // 4 % 2, **options).between(1)
    assert twin.model().log_likelihood(events) == pytest.approx(twin.log_likelihood(events), abs=1e-7)
    steps = twin.model().one_step(events)
    assert steps.log_likelihood.sum() + steps.remainder == pytest.approx(twin.model().log_likelihood(events))


def hard_twin(link, scale, heights, decay):
    decay = np.array(decay)
    return Twin(link, "constant", np.array([[2.0]]), (heights / decay)[:, None, None], decay, scale)


HARD = {
    "a sharp corner": hard_twin("softplus", np.array([1e-4]), [-30.0], [3.0]),
    "corners both ways": hard_twin("softplus", np.array([0.01]), [9.0, -40.0, 60.0], [0.5, 4.0, 50.0]),
    "nine decades": hard_twin("softplus", np.array([0.5]), [-0.5, 30.0, -1e3, 1e5], [1e-3, 1.0, 1e3, 1e6]),
    "a narrow peak": hard_twin("exp", None, [45.0, -45.0], [100.0, 300.0]),
    "a deep pause": hard_twin("exp", None, [4.0, -300.0], [1.0, 20.0]),
}


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("name", HARD)
def test_the_integral_between_events_is_right_to_a_millionth(name):
    twin, lags = HARD[name], np.geomspace(1e-7, 300, 60)
    # The trapezoid rule on a grid that is fine at every scale.
    grid = np.r_[0, np.geomspace(1e-13, 300, 400_000)]
    added = np.exp(-np.outer(grid, twin.decay)) @ (twin.decay * twin.influence.ravel())
    if twin.scale is None:
        rates = 2 * np.exp(added)
    else:
        rates = twin.scale * np.logaddexp(0, (2 + added) / twin.scale + np.log(-np.expm1(-2 / twin.scale)))
    running = np.r_[0, np.cumsum(np.diff(grid) * (rates[1:] + rates[:-1]) / 2)]
    places, model = np.searchsorted(grid, lags), twin.model()
    found = [model.compensator(Events([0.0], window=(0, lag)), lag).item() for lag in grid[places]]
    assert_allclose(found, running[places], rtol=1e-6, atol=1e-10)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize(("link", "n_types"), [("softplus", 1), ("softplus", 7), ("exp", 3)])
def test_the_gradient_and_the_hessian_are_the_slopes(link, n_types):
    rng = np.random.default_rng(n_types)
    twin = random_twin(rng, link, "periodic", n_types, decay=(0.7, 3.0, 9.0), with_latest=n_types == 3)
    twin.influence[:, 2::3, 0] = 0  # a target with fewer sources than the others
    process, events = twin.model()._linked, twin.model().simulate(30, 4, seed=0).between(2)
    timeline = timeline_under(process, events)
    likelihood, chart = likelihood_of(process, timeline, 1), Chart(process.link, np.full(n_types, 1.5), 3)

    def at(points):
        sums = likelihood.sums(chart.theta(points), chart.scales(points), np.arange(n_types), tolerance=1e-9)
        return sums.logs - sums.integral, chart.gradient(points, sums, timeline.counts), chart.curvature(points, sums)

    points = rng.normal(0, 0.3, (n_types, process.theta.shape[1] + 1))
    _, gradient, curvature = at(points)
    for step in rng.normal(0, 1e-5, (3, *points.shape)):
        above, below = at(points + step), at(points - step)
        assert_allclose((above[0] - below[0]) / 2, np.vecdot(gradient, step), rtol=1e-4)
        assert_allclose((below[1] - above[1]) / 2, np.vecdot(curvature, step[:, None]), rtol=1e-3, atol=1e-8)


def test_chunks_and_threads_change_nothing():
    twin = random_twin(np.random.default_rng(1), "softplus", "piecewise", 14, decay=(0.01, 2.0), with_latest=True)
    twin.influence[0] /= 100
    events = twin.model().simulate(250, seed=0)
    assert len(events) > 3000
    alone, together = (twin.model(n_jobs).one_step(events) for n_jobs in (1, 3))
    assert_array_equal(alone.log_likelihood, together.log_likelihood)
    assert twin.model(1).log_likelihood(events) == twin.model(3).log_likelihood(events)
    for row in (5, len(events) // 2, -1):
        expected = twin.intensity(events.times, events.type_codes, events.times[row])
        assert_allclose(together.type_probabilities[row], expected / expected.sum())
    fits = [Hawkes(2.0, link="softplus", n_jobs=n_jobs).fit(events) for n_jobs in (1, 3)]
    assert_array_equal(fits[0].influence_, fits[1].influence_)


@pytest.mark.parametrize(("link", "form"), [("softplus", "periodic"), ("exp", "piecewise")])
def test_intensities_compensators_and_residuals_are_the_twins(link, form):
    twin = random_twin(np.random.default_rng(2), link, form)
    model, events = twin.model(), twin.model().simulate(4, seed=1)
    known, times = (events.times, events.type_codes), np.r_[8.0, 0, 2.5, events.times[:4]]
    assert_allclose(model.intensity(events, times), [twin.intensity(*known, time) for time in times])
    assert_allclose(model.compensator(events, times[:3]), [twin.integral(*known, 0, time) for time in times[:3]])
    clocks = model.compensator(events, np.r_[events.times, 4])
    rescaled = np.r_[clocks[:-1][events.types == 0, 0], clocks[:-1][events.types == 1, 1] + clocks[-1, 0]]
    assert_allclose(model.residuals(events).values, np.diff(rescaled, prepend=0))


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize(("link", "form"), [("softplus", "periodic"), ("exp", "piecewise")])
def test_expected_times_integrate_the_chance_of_waiting(link, form):
    twin = random_twin(np.random.default_rng(3), link, form, with_latest=link == "softplus")
    events = Events([0.3, 2.4, 2.45, 6.0], [0, 1, 1, 0], window=(0, 7))
    expected = twin.model().one_step(events).expected_time
    for row in (0, 3):
        known, start = (events.times[:row], events.type_codes[:row]), np.r_[0, events.times][row]

        def slopes(time, state, known=known):
            return twin.intensity(*known, time, inclusive=True).sum(), np.exp(-state[0])

        wait = solve_ivp(slopes, (start, start + 8), [0, 0], rtol=1e-8, atol=1e-10, max_step=0.5).y[1, -1]
        assert expected[row] - start == pytest.approx(wait, rel=1e-5)
    assert twin.model().next_event(events.between(None, 2.45)).mean == pytest.approx(expected[3], rel=1e-5)


def test_an_event_on_the_edge_of_a_piece_is_in_the_new_one():
    model = Hawkes.from_params([1.0, 5.0], 0.0, 1.0, link="exp", baseline_form=Piecewise([0.1 + 0.2]))
    assert model.log_likelihood(Events([0.3], window=(0, 1))) == pytest.approx(np.log(5) - 0.3 - 3.5)


def test_a_hard_softplus_is_the_linear_model():
    parameters = [0.5, 0.2], [[0.1, 0.7], [0.0, 0.3]], 2.0
    events = Hawkes.from_params(*parameters).simulate(300, seed=0)
    hard = Hawkes.from_params(*parameters, link="softplus", link_scale=1e-3)
    assert hard.log_likelihood(events) == pytest.approx(Hawkes.from_params(*parameters).log_likelihood(events))


def test_the_kernel_shown_is_the_mean_over_events_that_are_the_latest_or_not():
    twin = random_twin(np.random.default_rng(4), "softplus", "constant", with_latest=True)
    model, lags = twin.model(), np.linspace(0, 30, 60_001)
    falls = twin.decay * np.exp(-np.outer(lags, twin.decay))
    still_latest = np.interp(lags, [0, 0.2, 1], [1, 0.5, 0])[:, None, None]
    expected = np.tensordot(falls, twin.influence, 1) + still_latest * np.tensordot(falls, twin.latest, 1)
    assert_allclose(model.kernel_values(lags), expected, atol=1e-12)
    assert_allclose(model.influence_.sum(axis=0), np.trapezoid(expected, lags, axis=0), atol=1e-5)
