"""The LGCP's average over its hyperparameters and level, and its ceiling."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from benches.accuracy import lgcp as simulated
from pointproc import Events, load
from pointproc.gp import LGCP
from pointproc.gp.kernels import RBF, Bias, Linear, Matern, PerTask
from pointproc.gp.lgcp.ceiling import Ceiling

FEW = simulated.sample("wave", 40, seed=0)[0]


@pytest.fixture(scope="module")
def model():
    return LGCP(bins=40).fit(FEW)


def test_the_band_covers_a_constant_rate_and_shows_few_false_peaks():
    scores = simulated.band_scores("constant", 30, seeds=30)
    assert scores.coverage >= 0.87
    assert scores.peaks <= 0.1


@pytest.mark.parametrize("n_events", [100, 1000])
def test_the_band_covers_a_wave(n_events):
    assert simulated.band_scores("wave", n_events, seeds=10).coverage >= 0.8


@pytest.mark.parametrize("bins", [1, 50])
def test_without_variance_the_band_is_that_of_the_level(bins):
    events = Events(np.linspace(0, 1, 400), np.arange(400) % 4 == 0, window=(0, 1))
    lower, upper = LGCP(Bias(1e-9, fixed=["variance"]), bins).fit(events).band(0.5, 0.9)
    assert_allclose([lower, upper], stats.gamma.interval(0.9, [300, 100]), rtol=0.005)


def test_rich_data_keep_the_kernel_of_greatest_evidence():
    events = simulated.sample("wave", 1000, seed=0)[0]
    model = LGCP().fit(events)
    plain = LGCP(model.kernel_, optimize=False).fit(events)
    assert "averaged" not in model.summary()
    assert_allclose(model.intensity(simulated.GRID), plain.intensity(simulated.GRID), rtol=1e-5)


def test_what_is_fixed_is_not_averaged_over():
    kernel = Matern(0.5, 0.1, fixed=["variance", "lengthscale"])
    learned, given = (LGCP(kernel, 40, optimize=learn, ceiling=None).fit(FEW) for learn in (True, False))
    assert_allclose(learned.intensity(simulated.GRID), given.intensity(simulated.GRID))


@pytest.mark.parametrize("width", [1e-6, 1, 1e4])
def test_a_given_mean_far_from_the_data_does_not_pull_a_steady_rate_down(width):
    model = LGCP(mean=0).fit_counts(np.full(10, 50), width * np.arange(11))
    assert_allclose(model.counts(width * np.arange(10, 14)).mean, 50, rtol=0.1)


def test_the_band_the_moments_and_the_counts_are_those_of_the_draws(model):
    assert "averaged over" in model.summary()
    edges = model.edges_[10:12]
    middle, rng = edges.mean(), np.random.default_rng(0)
    rates = model._draws(np.array([middle]), None, 50_000, rng).ravel()
    assert_allclose(model.intensity(middle), rates.mean(), rtol=0.01)
    assert_allclose(model.band(middle, 0.8), np.quantile(rates, [0.1, 0.9]), rtol=0.02)
    assert_allclose(model.log_intensity(middle), [np.log(rates).mean(), np.log(rates).var()], rtol=0.03)
    assert_allclose(model.counts(edges).cdf(1), stats.poisson.cdf(1, rates * np.ptp(edges)).mean(), atol=0.005)


def test_the_average_does_not_depend_on_the_unit_and_survives_a_file(model, tmp_path):
    LGCP(bins=40).fit(Events(FEW.times * 3600 + 1e6, window=(1e6, 1e6 + 3600))).save(tmp_path / "model")
    moved = load(tmp_path / "model")
    assert_allclose(np.multiply(moved.band(simulated.GRID * 3600 + 1e6), 3600), model.band(simulated.GRID), rtol=1e-3)


def test_a_ceiling_gives_the_moments_of_the_truncated_normal():
    means, sds = np.array([-3.0, 1.0, 4.0]), np.array([3.0, 0.5, 1.0])
    mean, variance = Ceiling(np.exp(2)).below(means, sds**2)
    truths = [stats.truncnorm(-np.inf, (2 - m) / sd, m, sd) for m, sd in zip(means, sds, strict=True)]
    assert_allclose(mean, [truth.mean() for truth in truths])
    assert_allclose(np.exp(mean + variance / 2), [truth.expect(np.exp) for truth in truths], rtol=1e-6)


def test_doubt_alone_raises_no_forecast_far_above_all_that_was_seen():
    rng = np.random.default_rng(0)
    sizes = np.r_[8, rng.uniform(0.5, 1.5, 9)]
    counts = rng.poisson(np.exp(rng.normal(1, 1, (10, 8)))).astype(float)
    counts[0] = np.nan
    kernel, edges = RBF(fixed=["variance"]) * PerTask(Linear(), np.diag(sizes)), np.arange(9)
    free, default, capped = (
        LGCP(kernel, ceiling=ceiling).fit_counts(counts, edges) for ceiling in (None, "auto", np.nanmax(counts))
    )
    assert capped.intensity(4, task=0) < np.nanmax(counts)
    assert default.intensity(4, task=0) < 2 * np.nanmax(counts)
    assert free.intensity(4, task=0) > 1000 * np.nanmax(counts)
    forecast = capped.forecast(None, [3, 4], seed=0, n_samples=20_000, task=0)
    assert forecast.interval(0.9)[1] < 2 * np.nanmax(counts)


def test_the_default_ceiling_lets_a_clear_trend_go_on():
    counts = np.round(20 * 2.0 ** np.arange(8))
    model = LGCP(Linear() + Bias()).fit_counts(counts, np.arange(9))
    assert model.intensity(15.5) == pytest.approx(20 * 2**15, rel=0.05)


def test_far_from_bursts_the_expected_rate_is_still_the_average():
    counts = np.r_[200, 30, 2, np.zeros(40), 20, np.zeros(40)]
    assert LGCP().fit_counts(counts, np.arange(85)).intensity(1e6) == pytest.approx(counts.mean())


def test_the_first_bins_of_a_forecast_do_not_depend_on_a_far_last_edge(model):
    near, far = (model.forecast(None, [1, 1.1, 1.5, last], n_samples=1).mean[:2] for last in (2, 1e15))
    assert_array_equal(near, far)
