"""Thinning under a link, and what is built on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pointproc import Events, Hawkes
from pointproc.hawkes.nonlinear.stream import LinkedStream
from pointproc.utils.errors import InputError
from tests.hawkes.nonlinear.twin import FORMS, random_twin


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("link", ["softplus", "exp"])
def test_simulations_pass_the_residual_test(link, form):
    model = random_twin(np.random.default_rng(0), link, form, with_latest=form != "piecewise").model()
    events = model.simulate(12, 300, seed=0)
    onward = model.simulate(3, 2000, seed=1, history=events.take_sequences(0).between(None, 2.3))
    assert min(model.residuals(events).pvalue, model.residuals(onward).pvalue) > 1e-3


def test_the_bound_holds_under_a_kernel_that_rises_late():
    """The intensity is lowest just after an event, so the intensity there is no bound."""
    model = Hawkes.from_params(0.5, [[[1.2]], [[-1.2]]], [4.0, 8.0], link="softplus", link_scale=0.1)
    assert model.residuals(model.simulate(30_000, seed=0)).pvalue > 1e-3


def test_the_first_event_of_a_future_follows_next_event():
    model = random_twin(np.random.default_rng(1), "exp", "periodic", with_latest=True).model()
    history = Events([0.5, 1.9], [0, 1], window=(0, 1.95))
    futures, coming = model.simulate(12, 4000, seed=0, history=history), model.next_event(history)
    first = futures.offsets[:-1]
    assert futures.times[first].mean() == pytest.approx(coming.mean, abs=4 * futures.times[first].std() / 63)
    assert futures.type_codes[first].mean() == pytest.approx(coming.type_probabilities[1], abs=0.03)


def test_a_stream_follows_the_whole_history():
    model = random_twin(np.random.default_rng(2), "softplus", "piecewise", with_latest=True).model()
    events = model.simulate(10, seed=0)
    stream, later = model.stream(events.between(None, 4)), events.between(4)
    stream.update(later.times[0], later.types[0]).update(later.times[1:], later.types[1:], until=10)
    assert_allclose(stream.intensity(10.2), model.intensity(events, 10.2)[0])
    assert stream.counts.sum() == len(events)
    forecast = stream.forecast([10.5, 11, 14], seed=0, n_samples=3000)
    futures = model.simulate(14, 3000, seed=1, history=events)
    counts = np.histogram2d(futures.times, futures.type_codes, [[10.5, 11, 14], [0, 1, 2]])[0]
    assert_allclose(forecast.mean, counts / 3000, atol=0.15)


@pytest.mark.parametrize(("link", "influence"), [("exp", 1.0), ("softplus", 1.05)])
def test_a_process_that_runs_away_is_refused_by_name(link, influence):
    model = Hawkes.from_params(1.0, influence, 2.0, link=link)
    for call in (lambda: model.simulate(1e4, seed=0), lambda: model.forecast(None, [0, 1e4], seed=0)):
        with pytest.raises(InputError, match="runs away"):
            call()


def test_strong_excitation_that_inhibition_holds_is_simulated():
    model = Hawkes.from_params(1.0, [[[-3.0]], [[1.5]]], [1.0, 5.0], link="softplus")
    assert 1000 < len(model.simulate(10_000, seed=0)) < 20_000


def test_a_simulation_past_the_limit_is_refused_early():
    with pytest.raises(InputError, match="limit of 100,000,000 events"):
        Hawkes.from_params(1.0, -0.1, 1.0, link="exp").simulate(1e12, seed=0)


@pytest.mark.parametrize("influence", [1.15, 3.0])
def test_the_estimate_stands_in_for_a_draw_that_explodes(influence):
    """The weaker one has not run away by the end, but has thousands of events."""
    calm, wild = (Hawkes.from_params(1, each, 1, link="softplus", link_scale=0.1)._linked for each in (0, influence))
    forecast = LinkedStream(calm, None, [calm, wild, calm]).forecast([0, 30], seed=0, n_samples=30)
    assert forecast.mean.item() == pytest.approx(30, rel=0.15)
