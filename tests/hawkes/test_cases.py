"""Small inputs that break other libraries, each with its right result."""

import signal
import threading

import numpy as np
import pytest

from pointproc import Events, Hawkes
from pointproc.base.estimator import ConvergenceWarning
from tests.hawkes.simulated import exact

TWO_TYPES = [0.5, 0.2], [[0.1, 0.7], [0, 0.3]], 2


@pytest.mark.parametrize(
    ("parameters", "times", "types", "end", "expected"),
    [
        ((0.5, 0.5, 1), [1, 2], None, 4, -3.980471498),
        ((0.5, 0, 1), [1, 2], None, 4, -3.386294361),
        ((1, 0.5, 1), [1, 1], None, 2, -2.632120559),
        (TWO_TYPES, [1, 2, 2.5], [0, 1, 0], 4, -6.962237880),
        (TWO_TYPES, [1, 2], [0, 0], 4, -5.716939164),
        ((1e-6, 0.5, 1e3), [0, 1e6], None, 1e6, -29.131021116),
        ((0.5, 0.5, 1), [], None, 4, -2),
        ((0, 0.5, 1), [1, 2], None, 4, -np.inf),
    ],
)
def test_known_values(parameters, times, types, end, expected):
    value = Hawkes.from_params(*parameters).log_likelihood(Events(times, types, window=(0, end)))
    assert value == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "times",
    [
        np.array([2.0, 1.0]),
        np.array([1, 2]),
        np.array([2, 1], np.float32),
        np.array([1.0, 9.0, 2.0])[::2],
        np.frombuffer(np.array([2.0, 1.0]).tobytes()),
        np.array([1, 2]) + 1.7e9,
    ],
)
def test_forms_of_the_same_times(times):
    before, shift = times.copy(), float(times.min() - 1)
    value = Hawkes.from_params(0.5, 0.5, 1).log_likelihood(Events(times, window=(shift, shift + 4)))
    assert value == pytest.approx(-3.980471498, abs=1e-9)
    np.testing.assert_array_equal(times, before)


def test_rounded_times_keep_their_decay():
    times = np.floor(Hawkes.from_params(0.2, 0.6, 0.3).simulate(80_000, seed=1).times)
    model = exact().fit(times)
    assert model.decay_ == pytest.approx(0.3, rel=0.1)
    assert model.influence_ == pytest.approx(0.6, abs=0.03)
    assert "spread" in model.summary()
    assert not model.residuals().rejected
    assert exact().fit(np.random.default_rng(0).permutation(times)).decay_ == model.decay_
    assert exact().fit(Events(times, resolution=0)).decay_ < 0.15


def test_poisson_samples_do_not_explode():
    rng = np.random.default_rng(0)
    models = [exact().fit(rng.uniform(0, 1000, 1000)) for _ in range(200)]
    assert max(model.spectral_radius_ for model in models) < 0.7
    assert all(model.converged_ for model in models)


def test_a_trend_is_not_excitation():
    model = exact().fit(Events(np.sqrt(np.arange(1, 1000) * 1000 + 200_000.0)))
    assert model.influence_ == 0
    assert "trend" in model.summary()


def test_trading_days():
    days = Hawkes.from_params(0.02, 0.6, 0.1).simulate(6.5 * 3600, 10, seed=2)
    seconds = days.times + 9.5 * 3600 + 86_400 * days.sequences
    times = np.datetime64("2024-03-04") + (seconds * 1e9).astype("timedelta64[ns]")
    with pytest.raises(ValueError, match="between 16:00 and 09:30"):
        exact().fit(times)
    assert exact().fit(Events(times, hours=("09:30", "16:00"))).influence_ == pytest.approx(0.6, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"kernel": "power_law"}, {"n_components": 2}, {"baseline": "fading"}])
@pytest.mark.parametrize("factor", [1e-6, 60, 1e6])
def test_unit_and_origin_of_time(factor, options):
    events = Hawkes.from_power_law(*TWO_TYPES[:2], 1.0, 2.0).simulate(1500, seed=3)
    model = exact(**options).fit(events)
    scaled = exact(**options).fit(
        Events((events.times + 77) * factor, events.types, window=(77 * factor, 1577 * factor))
    )
    np.testing.assert_allclose(scaled.influence_, model.influence_, atol=1e-4)
    np.testing.assert_allclose(scaled.baseline_ * factor, model.baseline_, rtol=1e-3)
    assert scaled.log_likelihood_ + len(events) * np.log(factor) == pytest.approx(model.log_likelihood_, abs=1e-4)


def test_sparse_slow_data_converge():
    for seed in range(30):
        events = (truth := Hawkes.from_params(0.01, 0.8, 0.025)).simulate(2922, seed=seed)
        model = exact().fit(events)
        assert model.converged_
        assert model.log_likelihood_ > truth.log_likelihood(events)


@pytest.mark.parametrize("method", ["branching", "thinning"])
def test_simulation_from_an_empty_start(method):
    model = Hawkes.from_params(1, 0.6, 1.5)
    assert model.forecast(None, [0, 5], n_samples=1).mean == pytest.approx(10.1245, abs=1e-4)
    assert len(model.simulate(5, 100_000, seed=4, method=method)) / 100_000 == pytest.approx(10.1245, abs=0.07)
    assert not np.array_equal(model.simulate(50, method=method).times, model.simulate(50, method=method).times)
    np.testing.assert_array_equal(*(model.simulate(50, seed=1, method=method).times for _ in range(2)))


def test_one_event_of_history():
    model, history = Hawkes.from_params(0, 0.5, 1), Events([0.0])
    assert model.intensity(history, [0, 1e-12]).ravel() == pytest.approx([0, 0.5])
    assert model.stream(history).intensity() == pytest.approx(0.5)
    assert model.forecast(history, [0, 200], seed=0).mean == pytest.approx(1.0)
    assert model.expected_size(history) == pytest.approx(2.0)
    assert len(model.simulate(200, 50_000, seed=0, history=history)) / 50_000 == pytest.approx(1.0, abs=0.03)


def test_a_second_fit_is_a_fresh_one():
    events = Hawkes.from_params(1, 0.5, 2).simulate(500, seed=5)
    model = exact().fit(events.between(None, 50))
    model.summary()
    assert model.fit(events).summary() == exact().fit(events).summary()


@pytest.mark.parametrize("decay", [None, 2])
def test_one_iteration_warns(decay):
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        model = exact(decay, max_iter=1).fit(Hawkes.from_params(1, 0.2, 2).simulate(500, seed=5))
    assert not model.converged_
    assert "not converged" in model.summary()


@pytest.mark.parametrize("n_types", [1, 400])
def test_explosion_is_refused(n_types):
    model = Hawkes.from_params(np.ones(n_types) / n_types, np.eye(n_types) * 2, 1)
    with pytest.raises(ValueError, match=r"100,000,000 events.*radius is 2"):
        model.simulate(1e4, seed=0)
    with pytest.raises(ValueError, match="radius is 2"):
        model.forecast(None, [0, 1e4])


def test_too_many_types_are_refused():
    with pytest.raises(ValueError, match="12,800,320,000 bytes"):
        exact().fit(Events(np.arange(40_000.0), np.arange(40_000)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Events([1, np.nan, 3]), r"times\[1\] is nan"),
        (lambda: Events([1, 2, np.inf]), r"times\[2\] is inf"),
        (lambda: Events([3, 9, 1], window=(0, 4)), r"window.*times\[1\] is 9"),
        (lambda: Events([1, 2], [0]), "types must have the length of times, 2, but has 1"),
        (lambda: Events([1, 2], marks=[1, np.nan]), r"marks\[1\]"),
        (lambda: Events([1, 2], ["a", None]), r"types\[1\]"),
        (lambda: Events([]), "times has no events"),
        (lambda: exact().fit(Events([], window=(0, 1))), "no events"),
        (lambda: exact().fit([1.0]), "window has length 0"),
        (lambda: exact(decay=-1).fit([1, 2]), "decay must be positive"),
        (lambda: Hawkes.from_params(1, 0.5, [1, -1]), "influence must be"),
        (lambda: Hawkes.from_params([1, 1], [[0, 0], [-1, 0]], 1), r"influence\[1, 0\] is -1"),
        (lambda: Hawkes.from_params([1, 1], 0.5, 1), "for 2 types"),
        (lambda: Hawkes.from_params(*TWO_TYPES).log_likelihood(Events([1, 2], [0, 2])), "types holds 2"),
        (lambda: exact(kernel="power_law", decay_by="pair").fit([1, 2]), "does not support decay_by='pair'"),
        (lambda: exact(marks="exp").fit([1, 2]), "needs events with marks"),
        (lambda: exact(baseline=0).fit([1, 2, 4]), "intensity of 0"),
        (lambda: exact(bounds={"cutoff": 1}).fit([1, 2]), "key of bounds"),
        (lambda: exact().simulate(1), "not fitted"),
        (lambda: Hawkes.from_params(1, 0.5, 1).forecast([1, 5], [4, 6]), r"edges\[0\] is 4"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_fit(n_jobs):
    rng = np.random.default_rng(0)
    events = Events(np.arange(1e6) + rng.random(1_000_000), rng.integers(1500, size=1_000_000))
    model = exact(n_jobs=n_jobs)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background jobs ignore it
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(events)
    signal.signal(signal.SIGINT, before)
    assert not hasattr(model, "baseline_")
