import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate
from sklearn.base import clone

from pointproc import Events, load
from pointproc.gp import LGCP, GPPoisson
from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern, PerTask, TextTimeConvolution
from pointproc.poisson import simulate_intensity


def wave(t):
    return 20 * np.exp(np.sin(t / 2))


EVENTS = simulate_intensity(wave, 60, 30, seed=0)
THREADS = simulate_intensity(lambda t: 40 * np.exp(-2 * t), 40, 2, n_sequences=6, seed=1)
TYPED = Events(
    EVENTS.times, np.where(np.random.default_rng(0).random(len(EVENTS)) < 0.9, "often", "seldom"), window=(0, 30)
)
GRID = np.linspace(0, 30, 61)


@pytest.fixture(scope="module")
def model():
    return LGCP().fit(EVENTS)


def test_the_band_holds_the_true_intensity(model):
    lower, upper = model.band(GRID, 0.9)
    assert np.mean((lower < wave(GRID)) & (wave(GRID) < upper)) > 0.8
    assert np.mean(upper / lower) < 2.5
    assert not model.residuals(EVENTS).rejected
    assert model.residuals(simulate_intensity(lambda t: wave(t + 6), 60, 30, seed=1)).rejected


def test_coal_mining_disasters(data):
    years = np.loadtxt(data / "coal_mining" / "coal.csv", skiprows=1)
    model = LGCP().fit(years)
    assert_allclose(model.intensity([1865, 1915]), [3.2, 0.9], rtol=0.15)
    assert model.counts(years[[0, -1]]).mean == pytest.approx(191, rel=0.05)


@pytest.mark.parametrize(("scale", "shift"), [(1e-6, 0), (60, 1.7e9), (1e6, 0)])
def test_unit_and_origin_do_not_matter(model, scale, shift):
    moved = LGCP().fit(Events(EVENTS.times * scale + shift, window=(shift, 30 * scale + shift)))
    assert_allclose(moved.intensity(GRID * scale + shift) * scale, model.intensity(GRID), rtol=1e-3)


def test_date_times(model):
    def dates(days):
        return np.datetime64("2020-03-01", "us") + (np.asarray(days) * 86400e6).astype("timedelta64[us]")

    window = tuple(dates([0, 30]))
    dated = LGCP().fit(Events(dates(EVENTS.times), window=window, unit="days"))
    assert_allclose(dated.intensity(dates(GRID)), model.intensity(GRID), rtol=1e-3)
    in_seconds = Events(dates(EVENTS.times), window=window)
    expected = model.forecast(None, [30, 31, 33]).mean
    assert_allclose(dated.forecast(in_seconds, dates([30, 31, 33])).mean, expected, rtol=1e-3)
    assert "events per day" in dated.summary()


def test_rounded_times_leave_no_comb():
    rounded = LGCP().fit(Events(np.floor(EVENTS.times), window=(0, 29)))
    assert rounded.kernel_.lengthscale > 2
    assert "rounded" in rounded.summary()


def test_unobserved_time_is_not_time_without_events(model):
    gap = (EVENTS.times >= 14) & (EVENTS.times < 17)
    fits = [LGCP(bins=90).fit(Events(t, window=(0, 30)), [(14, 17)]) for t in (EVENTS.times, EVENTS.times[~gap])]
    assert_array_equal(fits[0].intensity(GRID), fits[1].intensity(GRID))
    assert fits[1].intensity(15.5) > 25
    assert fits[1].log_intensity(15.5)[1] > 2 * model.log_intensity(15.5)[1]
    without = Events(EVENTS.times[~gap], window=(0, 30))
    assert len(fits[0].residuals(EVENTS)) == len(without)
    assert_allclose(fits[1].forecast(without, [14, 17]).mean[0], fits[1].counts([14, 17]).mean)


@pytest.mark.parametrize(
    "kernel",
    [RBF(), RBF() * Coregional(), RBF() * PerTask(Linear() + Bias(), np.eye(6)) + RBF() * Coregional()],
    ids=["pooled", "icm", "sum"],
)
def test_many_tasks_equal_poisson_regression_on_the_bins(kernel):
    edges, middles = np.linspace(0, 2, 11), np.linspace(0.1, 1.9, 10)
    counts = np.array([np.histogram(THREADS.times[THREADS.sequences == s], edges)[0] for s in range(6)], float)
    counts[2, 5:] = np.nan
    task, at = np.nonzero(~np.isnan(counts))
    plain = GPPoisson(kernel, optimize=False).fit(middles[at, None], counts[task, at], 0.2, task)
    expected = plain.predict_counts(middles[5:, None], 0.2, 2)
    for model in (
        LGCP(kernel, edges, optimize=False).fit(THREADS, unobserved={2: [(1, 2)]}),
        LGCP(kernel, optimize=False).fit_counts(counts, edges),
    ):
        held_out = model.counts(1 + 0.2 * np.arange(6), task=2 if len(model.tasks_) > 1 else None)
        assert_allclose([held_out.mean, held_out.log_pmf(1)], [expected.mean, expected.log_pmf(1)], rtol=1e-5)


def test_streams_tell_a_thread_that_was_not_observed_what_it_is_like(tmp_path):
    rng, lively = np.random.default_rng(0), np.arange(12) % 2
    streams = [(rng.random(4), np.tile([kind, 1 - kind], (4, 1))) for kind in lively]
    counts = np.outer(np.where(lively, 20, 2), np.ones(5))
    counts[:2] = np.nan
    model = LGCP(RBF() * PerTask(TextTimeConvolution(), streams)).fit_counts(counts, np.arange(6))
    assert_allclose(model.intensity(2.5)[:2], [2, 20], rtol=0.4)
    model.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").intensity(2.5), model.intensity(2.5))


def test_types_keep_their_own_levels():
    model = LGCP().fit(TYPED)
    assert model.tasks_ == ["often", "seldom"]
    rates = model.intensity([3.0, 1e4])
    assert_allclose(rates[:, 0] / rates[:, 1], np.divide(*np.bincount(TYPED.type_codes)), rtol=0.35)
    forecast = model.forecast(TYPED, [30, 31, 35], seed=0)
    assert_allclose(forecast.samples.mean(axis=0), forecast.mean, rtol=0.1)
    assert_allclose(model.counts([30, 31, 35], "seldom").mean, forecast.mean[:, 1])
    assert set(model.simulate(30, seed=0).types) == {"often", "seldom"}


def test_a_forecast_knows_its_history_and_no_more(model):
    early = EVENTS.between(0, 15)
    known = LGCP(model.kernel_, bins=model.edges_, mean=model.mean_, optimize=False).fit(early)
    assert_allclose(model.forecast(early, [15, 16, 18]).mean, known.forecast(None, [15, 16, 18]).mean, rtol=1e-5)
    stale = LGCP().fit(early)
    assert stale.forecast(EVENTS.between(0, 22), [22, 23]).mean < 0.6 * stale.forecast(early, [22, 23]).mean


def test_a_new_sequence_is_forecast_from_its_own_history():
    model = LGCP(tasks="sequences", bins=10).fit(THREADS)
    quiet, busy = (Events(np.linspace(0, 1, n), sequences=["new"] * n, window=(0, 1)) for n in (2, 200))
    assert model.forecast(quiet, [1, 2]).mean <= model.forecast(busy, [1, 2]).mean
    assert model.forecast(None, [0, 2], task=3).mean == pytest.approx(len(THREADS) / 6, rel=0.3)


@pytest.mark.parametrize("kernel", [Matern(), RBF()], ids=repr)
def test_counts_forecasts_and_simulation_agree(kernel):
    model = LGCP(kernel, bins=60).fit(EVENTS)
    counts, forecast = model.counts([28, 34]), model.forecast(EVENTS, [28, 34], seed=0)
    simulated = np.diff(model.simulate(34, 1500, seed=0).between(28, 34).offsets)
    assert counts.mean == pytest.approx(integrate.quad(model.intensity, 28, 34)[0], rel=0.01)
    for sample in simulated, forecast.samples.ravel():
        assert_allclose(sample.mean(), counts.mean, rtol=0.04)
        assert_allclose(np.quantile(sample, [0.1, 0.9]), np.ravel(counts.interval(0.8)), rtol=0.07)
    assert_array_equal(forecast.samples, model.forecast(EVENTS, [28, 34], seed=0).samples)


@pytest.mark.parametrize("options", [{}, {"scale": 2.0, "n_samples": 20_000}])
def test_the_next_arrival_is_the_mean_wait(options):
    model = LGCP(RBF(1.0, 2.0), mean=0, optimize=False).fit_counts([9, 4, 1, 0, 1], np.arange(6))
    times = np.linspace(2, 40, 4000)
    survival = np.exp(-integrate.cumulative_trapezoid(model.intensity(times), times, initial=0))
    assert model.next_arrival(2, **options) - 2 == pytest.approx(np.trapezoid(survival, times), rel=0.01)


@pytest.mark.parametrize("method", ["exact", "midpoint"])
def test_arrivals_under_a_steady_rate_are_evenly_spaced(method):
    model = LGCP(Bias(1e-9), mean=np.log(4), optimize=False).fit_counts([4], [0, 1])
    assert_allclose(model.arrival_times(1, 2.1, method=method), [1.25, 1.5, 1.75, 2.0], atol=0.01)


def test_long_silences_between_bursts_are_fitted_as_silent():
    rng = np.random.default_rng(0)
    events = Events(np.r_[rng.exponential(0.01, 500), 50 + rng.exponential(0.1, 30)], window=(0, 100))
    model = LGCP().fit(events)
    assert model.method_ == "variational"
    assert model.converged_
    assert model.counts([5, 45]).mean < 20 < 100 < LGCP(method="laplace").fit(events).counts([5, 45]).mean
    assert_allclose(model.forecast(events, [5, 45]).mean[0], model.counts([5, 45]).mean, rtol=1e-4)


def test_no_length_scale_is_shorter_than_a_bin():
    model = LGCP().fit_counts(np.tile([5, 50], 20), np.arange(41))
    assert model.kernel_.lengthscale == pytest.approx(1)
    assert "On a bound" in model.summary()


@pytest.mark.parametrize("times", [[], [3.0], [0.0, 10.0]])
def test_few_events(times):
    model = LGCP().fit(Events(times, window=(0, 10)))
    assert 0 < model.intensity([-5, 5, 1e3]).max() < 0.5
    assert json.dumps(model.to_dict(), allow_nan=False)


@pytest.mark.parametrize(
    ("options", "events"), [({}, EVENTS), ({"bins": 60}, TYPED), ({"kernel": RBF() * Coregional()}, THREADS)]
)
def test_reports_and_copies(options, events, tmp_path):
    model = LGCP(**options).fit(events, unobserved=[(0.5, 0.6)])
    assert "finds no fault" in model.summary()
    assert np.shape(json.loads(json.dumps(model.to_dict()))["upper"]) == model.counts_.T.shape
    assert len(model.plot(ax=Figure().subplots()).collections) == len(model.tasks_)
    model.save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)), clone(model).fit(events, [(0.5, 0.6)]):
        assert copy.summary() == model.summary()
        assert_allclose(copy.residuals(events).values, model.residuals(events).values, atol=1e-8)


def test_dates_as_the_labels_of_tasks(tmp_path):
    days = np.array(["2020-01-01", "2020-01-02"], "datetime64[D]")
    model = LGCP(optimize=False).fit_counts([[1, 2], [30, 40]], [0, 1, 2], tasks=days)
    model.save(tmp_path / "model")
    assert_allclose(load(tmp_path / "model").intensity(0.5, days[1]), model.intensity(0.5)[1])


def test_scikit_learn_is_not_imported():
    code = "import sys; from pointproc.gp import LGCP; LGCP().fit([1, 2, 4]); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: LGCP().intensity(1), "not fitted"),
        (lambda: LGCP(ceiling=0).fit(EVENTS), "ceiling must be positive"),
        (lambda: LGCP().fit([3.0]), "window has no length"),
        (lambda: LGCP(bins=0).fit(EVENTS), "bins must be a whole number"),
        (lambda: LGCP(bins=10**9).fit(EVENTS), "more than the limit"),
        (lambda: LGCP(bins=[0, 1]).fit(EVENTS), "cover the window"),
        (lambda: LGCP(RBF(), bins=10**5).fit(EVENTS), "GiB"),
        (lambda: LGCP().fit(EVENTS, [(-1, 99)]), "nothing to fit"),
        (lambda: LGCP().fit(EVENTS, [(2, 1)]), "not end before"),
        (lambda: LGCP().fit(EVENTS, {"x": [(1, 2)]}), "the sequence 'x'"),
        (lambda: LGCP(tasks="sequences").fit(TYPED), "one type"),
        (lambda: LGCP().fit_counts([1, 2], [0, 1]), "a column for each of 1 bins"),
        (lambda: LGCP().fit_counts([1.5], [0, 1]), "whole counts"),
        (lambda: LGCP().fit_counts([[1], [2]], [0, 1], ["a", "a"]), "distinct label"),
        (lambda: LGCP().fit_counts([[1], [2]], [0, 1]).counts([1, 2]), "name one of tasks_"),
        (lambda: LGCP(bins=5).fit(TYPED).intensity(1, "never"), "one of the model's types"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises(ValueError, match=message):
        use()
