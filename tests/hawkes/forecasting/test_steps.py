"""Predictions one event ahead, against the plain twin and against simulation; and true parents."""

import pickle
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.integrate import quad

from pointproc import Events, Hawkes, InputError, Poisson
from pointproc.gp import LGCP
from pointproc.hawkes import Baseline, Fading, Gamma, Periodic, Piecewise
from pointproc.hawkes.kernels import Kernel, PowerLaw, Terms
from tests.hawkes.twin import BASELINES, CHANGES, KERNELS, PERIOD, awkward_events, random_twin

CASES = [(kernel, BASELINES[(at + shift) % 5]) for at, kernel in enumerate(KERNELS) for shift in (0, 2)]
NODES, WEIGHTS = np.polynomial.legendre.leggauss(6)


@dataclass(frozen=True)
class RiseAndFall(Kernel):
    def terms(self, span):
        return Terms(np.array([1.0, 2.0]), np.array([2.0, -2.0]))


@dataclass(frozen=True)
class Wave(Baseline):
    def at(self, times, anchors):
        return None, 1 + 0.9 * np.sin(times)

    def amounts(self, times, anchors):
        return (times - 0.9 * np.cos(times))[:, None]


def plain_next_event(twin, history):
    """The mean time and the types' chances, from the density on a fine grid."""
    start = history.ends[0]
    edges = start + np.r_[0, np.geomspace(1e-3, 1e3, 22)]
    jumps = {"piecewise": np.array(CHANGES), "periodic": PERIOD / 3 * np.arange(60)}.get(twin.form, np.zeros(0))
    edges = np.union1d(edges, jumps[jumps > start])
    before, chances, moment = twin.compensator(history, 0, start).sum(), 0, 0
    for first, last in pairwise(edges):
        for time, weight in zip(first + (last - first) * (NODES + 1) / 2, WEIGHTS * (last - first) / 2, strict=True):
            survival = np.exp(before - twin.compensator(history, 0, time).sum())
            density = twin.intensity(history, 0, time) * survival
            chances, moment = chances + weight * density, moment + weight * time * density.sum()
        if survival < 1e-9:
            break
    return moment / chances.sum(), chances / chances.sum()


@pytest.mark.parametrize(("kernel", "form"), CASES)
def test_steps_are_those_of_the_twin(kernel, form):
    rng = np.random.default_rng(CASES.index((kernel, form)))
    n_types, marks = 12 if kernel == "sparse" else 3, rng.choice([None, "exp", "power"])
    twin, events = random_twin(rng, kernel, form, marks, n_types, 2), awkward_events(rng, 24, n_types, 2, True)
    if kernel == "power_law":
        twin.exponent = 3.5 if form == "fading" else twin.exponent
    model = twin.model()
    steps = model.one_step(events)
    assert steps.log_likelihood.sum() + steps.remainder == pytest.approx(model.log_likelihood(events))
    for row, (sequence, time, kind) in enumerate(zip(events.sequence_codes, events.times, events.types, strict=True)):
        origin = events.starts[sequence] if row == events.offsets[sequence] else events.times[row - 1]
        intensity = twin.intensity(events, sequence, time)
        integral = (twin.compensator(events, sequence, time) - twin.compensator(events, sequence, origin)).sum()
        assert steps.log_likelihood[row] == pytest.approx(np.log(intensity[kind]) - integral, rel=1e-5, abs=1e-5)
        assert_allclose(steps.type_probabilities[row], intensity / intensity.sum(), rtol=1e-5)
        if time > origin:
            history = events.take_sequences(sequence).between(end=origin)
            coming = model.next_event(history)
            assert steps.expected_time[row] - origin == pytest.approx(coming.mean - origin, rel=2e-5)
            if row < 2:
                mean, chances = plain_next_event(twin, history)
                assert coming.mean - origin == pytest.approx(mean - origin, rel=1e-4)
                assert_allclose(coming.type_probabilities, chances, rtol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        Hawkes.from_params(0.01, 0.95, 1e4),
        Hawkes.from_params([0.3, 0.1], [[0.1, 30], [0, 0]], kernel=RiseAndFall()),
        Hawkes.from_params([0.0, 3.0], 0.5, 2.0, baseline_form=Periodic(24, 2)),
        Hawkes.from_params([5.0, 0.0], 0.5, 2.0, baseline_form=Piecewise([50])),
        Hawkes.from_params(1.0, 0.5, 2.0, baseline_form=Wave()),
    ],
    ids=["bursts", "rising", "closed nights", "ending", "smooth"],
)
def test_expected_times_in_hard_cases(model):
    events = model.simulate(300, seed=2)
    expected = model.one_step(events).expected_time
    for row in np.linspace(1, len(events) - 1, 5).astype(int):
        coming = model.next_event(events.between(end=events.times[row - 1]))
        tolerance = 2e-3 if isinstance(model.background_, Wave) else 2e-5
        assert expected[row] - coming.start == pytest.approx(coming.mean - coming.start, rel=tolerance)


@pytest.mark.parametrize(
    "options",
    [{}, {"baseline_form": Fading(60.0)}, {"baseline_form": Piecewise([20]), "baseline": [[0.01, 0.02], [0.5, 2.0]]}],
    ids=["constant", "fading", "piecewise"],
)
@pytest.mark.parametrize("kernel", [Gamma(3.0, 1.0), Gamma(0.1, 0.09)], ids=repr)
def test_steps_under_a_delay(kernel, options):
    model = Hawkes.from_params(**{"baseline": [0.2, 0.1], "influence": [[0.3, 0.6], [0, 0.4]]} | options, kernel=kernel)
    events = model.simulate(50, 2, seed=0).between(5)
    steps, last = model.one_step(events), events.take_sequences(1)
    assert steps.log_likelihood.sum() + steps.remainder == pytest.approx(model.log_likelihood(events))
    intensities = model.intensity(last, last.times)
    assert_allclose(steps.type_probabilities[-len(last) :], intensities / intensities.sum(axis=1, keepdims=True))
    for row in np.linspace(1, len(last) - 1, 4).astype(int):
        history = last.between(end=last.times[row - 1])
        times = history.ends[0] + np.r_[0, np.geomspace(1e-4, 3000, 4000)]
        survival = np.exp(-np.diff(model.compensator(history, times).sum(axis=1)).cumsum())
        masses = -np.diff(survival, prepend=1)
        wait = masses @ (times[1:] + times[:-1]) / 2 / masses.sum() - times[0]
        assert model.next_event(history).mean - times[0] == pytest.approx(wait, rel=1e-4)
        assert steps.expected_time[row - len(last)] - times[0] == pytest.approx(wait, rel=2e-3)


def test_the_next_event_is_that_of_simulated_futures():
    model = Hawkes.from_params([0.3, 0.1], [[0.1, 0.6], [0.2, 0.1]], 2.0, baseline_form=Fading(3.0))
    history = Events([0.5, 1.9], types=[1, 0], window=(0, 2))
    coming, futures = model.next_event(history), model.simulate(100, 20_000, seed=0, history=history)
    firsts = futures.offsets[:-1][np.diff(futures.offsets) > 0]
    times, (earliest, latest) = futures.times[firsts], coming.interval(0.8)
    assert len(firsts) / 20_000 == pytest.approx(coming.probability, abs=0.012)
    assert times.mean() == pytest.approx(coming.mean, abs=0.07)
    assert [(times < earliest).mean(), (times > latest).mean()] == pytest.approx([0.1, 0.1], abs=0.01)
    assert futures.types[firsts].mean() == pytest.approx(coming.type_probabilities[1], abs=0.015)
    assert coming.chance_by(latest) == pytest.approx(0.9 * coming.probability)


def test_a_wait_that_cannot_end_or_has_no_mean():
    silent = Hawkes.from_params(0.0, 0.5, 1.0).next_event(None)
    assert (silent.probability, silent.mean, silent.interval()) == (0, np.inf, (np.inf, np.inf))
    heavy, cascade = Hawkes.from_params(0.0, 0.5, kernel=PowerLaw(1.0, 1.5, 100.0)), Events([0.0, 1.0]).after_first()
    assert heavy.next_event(cascade).mean == heavy.one_step(cascade).expected_time.item() == np.inf
    assert heavy.next_event(cascade).interval()[1] < np.inf


@pytest.mark.parametrize("model", [Hawkes(), Poisson(5), LGCP(bins=20, optimize=False)], ids=repr)
def test_steps_add_up_across_gaps_in_the_order_given(model):
    rng = np.random.default_rng(0)
    times = np.r_[rng.integers(0, 40, 300), rng.integers(60, 100, 60)]
    events = Events(times, rng.integers(2, size=360), window=(0, 100), resolution=1, unobserved=[(40, 60)])
    steps = pickle.loads(pickle.dumps(model.fit(events).one_step(events)))
    assert steps.log_likelihood.sum() + steps.remainder == pytest.approx(model.log_likelihood(events))
    spread = events.spread()
    exact = model.one_step(spread)
    assert_allclose(steps.expected_time[np.argsort(events.order)], exact.expected_time[np.argsort(spread.order)])
    assert 60 < exact.expected_time[300] < 62


def test_a_poisson_wait_crosses_its_bins():
    model = Poisson.from_params([[1.0, 0.0], [0.0, 0.0], [0.5, 1.5]], edges=[0, 1, 4, 5])
    mean = quad(lambda time: np.exp(-min(time, 1) - 2 * max(time - 4, 0)), 0, 30, points=[1, 4])[0]
    coming, steps = model.next_event(Events([], window=(0, 0))), model.one_step(Events([4.5], [1], window=(0, 5)))
    assert [coming.mean, steps.expected_time.item()] == pytest.approx([mean, mean])
    assert coming.type_probabilities[1] == pytest.approx(0.75 / np.e)
    assert steps.log_likelihood.item() == pytest.approx(np.log(1.5) - 2)


def test_no_events_give_no_steps():
    for model in (Hawkes.from_params(1.0, 0.0, 1.0), Poisson.from_params(1.0)):
        steps = model.one_step(Events([], window=(0, 2)))
        assert (steps.remainder, steps.expected_time.shape, steps.type_probabilities.shape) == (-2, (0,), (0, 1))


def test_true_parents_have_the_models_children_and_lags():
    influence = np.array([[0.5, 0.3], [0.0, 0.4]])
    model = Hawkes.from_params([0.5, 0.2], influence, 4.0)
    events = model.simulate(3000, 3, seed=0, parents=True)
    assert np.array_equal(events.times, model.simulate(3000, 3, seed=0).times)
    children = np.flatnonzero(events.parents >= 0)
    parents = events.parents[children]
    assert np.array_equal(events.sequences[parents], events.sequences[children])
    assert (events.times[children] - events.times[parents]).mean() == pytest.approx(0.25, rel=0.04)
    pairs = np.histogram2d(events.types[parents], events.types[children], 2)[0]
    assert_allclose(pairs / np.bincount(events.types)[:, None], influence, atol=0.025)
    assert events.between(10).parents is None
    with pytest.raises(InputError, match="thinning"):
        model.simulate(10, parents=True, method="thinning")


def test_a_parent_in_the_history_is_drawn_by_its_children_to_come():
    history = Events([8.0, 9.0, 9.5], types=[0, 0, 1], window=(0, 10))
    model = Hawkes.from_params([0.1, 0.1], [[0.0, 0.9], [0.0, 0.0]], 0.5)
    events = model.simulate(60, 1500, seed=0, history=history, parents=True)
    in_history = events.parents >= len(events)
    parents = events.parents[in_history] - len(events)
    assert np.array_equal(events.history.sequences[parents], events.sequences[in_history])
    assert_allclose(np.bincount(parents % 3, minlength=3) / 1500, [0.9 * np.exp(-1), 0.9 * np.exp(-0.5), 0], atol=0.06)


def test_the_plot_of_the_next_event_is_its_distribution():
    history = Events([], window=(0, 10))
    waits, chances = Poisson.from_params(2.0).next_event(history).plot(ax=Figure().subplots()).lines[0].get_data()
    np.testing.assert_allclose(chances, -np.expm1(-2 * waits), atol=1e-9)
    never = Hawkes.from_params(0.0, 0.5, 1.0).next_event(history)
    assert not never.plot(ax=Figure().subplots()).lines[0].get_ydata().any()
