"""What `Hawkes(link="softplus")` learns unasked: the background, the latest event's kernels, and rounded times."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from pointproc import Events, Hawkes, load
from pointproc.apps.tables import read_events

ONE_WAY = Hawkes.from_params([1.0, 1.0], [[0, 0.6], [0, 0]], 2.0)


def fit(events, **options):
    return Hawkes(link="softplus", **options).fit(events)


def thinned(level, end, n, seed=0):
    rng = np.random.default_rng(seed)
    times = rng.uniform(0, end, n)
    return times[rng.random(n) < level(times)]


def rounded(events, tick):
    return Events(np.floor(events.times / tick) * tick, events.types, window=(0, events.ends[0]))


def reloaded(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


def test_a_trend_does_not_pass_for_excitation():
    events = Events(thinned(lambda times: 0.2 + 0.8 * times / 1000, 1000, 3000), window=(0, 1000))
    model = fit(events)
    assert abs(model.influence_.item()) < 0.3 < 0.8 < fit(events, baseline="constant").influence_.item()
    assert_allclose(model.background([100, 900]).ravel(), [0.84, 2.76], rtol=0.25)
    assert model.baseline_ == pytest.approx([1.8], rel=0.15)
    assert "Chosen from the data: a background" in model.summary()


def test_a_daily_rhythm_goes_on(tmp_path):
    hours = thinned(lambda times: 0.55 + 0.45 * np.sin(times / 24 * 2 * np.pi), 14 * 24, 3000)
    events = Events(np.datetime64("2024-01-01") + (hours * 3.6e9).astype("m8[us]"), unit="hours", hours="all")
    model = reloaded(fit(events), tmp_path)
    edges = np.datetime64("2024-02-01") + np.array([0, 12, 24]).astype("m8[h]")
    assert_allclose(model.forecast(events, edges, 0, n_samples=32).mean.ravel(), [89.6, 28.2], rtol=0.15)
    assert not model.residuals(events).rejected
    form = model.background_
    grid = np.linspace(0, 48, 20_001)
    shares = np.bincount(form.at(grid, np.zeros(1))[0], minlength=form.n_pieces) / len(grid)
    assert_allclose(np.diff(form.amounts(grid[[0, -1]], np.zeros(1)), axis=0)[0] / 48, shares, atol=1e-3)


def test_a_stimulus_is_found_in_trials_that_start_at_different_times():
    starts = 100.3 * np.arange(12)
    ages = [thinned(lambda times: np.where((times > 4) & (times < 6), 1, 0.2), 10, 300, seed) for seed in range(12)]
    labels = np.arange(12).repeat([len(each) for each in ages])
    events = Events(np.concatenate(ages) + starts[labels], sequences=labels, window=(starts, starts + 10))
    model = fit(events)
    assert_allclose(model.background([2, 5, 8]).ravel(), [6, 30, 6], rtol=0.3)
    steps, alone = model.one_step(events), [model.one_step(events.take_sequences(i)) for i in range(12)]
    assert_allclose(steps.log_likelihood, np.concatenate([each.log_likelihood for each in alone]))
    assert_allclose(steps.expected_time, np.concatenate([each.expected_time for each in alone]))
    assert steps.log_likelihood.mean() == pytest.approx((48 * np.log(6) + 60 * np.log(30)) / 108 - 1, abs=0.08)


def test_a_true_sum_of_kernels_gets_nothing_more():
    assert fit(ONE_WAY.simulate(1000, seed=0)).notes_ == []


def test_a_renewal_process_gets_kernels_for_the_latest_event(tmp_path):
    law = stats.lognorm(1.0, loc=0.3)
    train, test = (law.rvs(1500, random_state=seed) for seed in (0, 1))
    model = reloaded(fit(np.cumsum(train)), tmp_path)
    assert "the latest event acts otherwise" in model.summary()
    steps = model.one_step(Events(np.cumsum(test)))
    assert steps.log_likelihood[1:].mean() > law.logpdf(test[1:]).mean() - 0.03
    assert model.interval("kernel_values", lags=[0.2])[1] < 0
    assert np.diff(model.simulate(3000, seed=0).times).std() == pytest.approx(law.std(), rel=0.2)
    assert fit(np.cumsum(train), kernel="free").notes_ == []


def test_an_event_that_opens_its_window_does_not_raise_the_baseline():
    times = np.cumsum(np.random.default_rng(0).exponential(size=(300, 5)), axis=1)
    events = Events(times.ravel(), sequences=np.arange(300).repeat(5), window="each")
    assert fit(events).baseline_ == pytest.approx([1], rel=0.3)


def test_rounding_makes_up_no_influence_in_the_other_direction():
    events = rounded(ONE_WAY.simulate(1500, seed=0), 0.25)
    model, spread = fit(events), fit(events.spread())
    assert spread.interval("kernel_values", lags=[0.05])[0][0, 1, 0] > 0
    lower, upper = (each[0] for each in model.interval("kernel_values", lags=[0.05]))
    assert lower[1, 0] < 0 < upper[1, 0] and lower[0, 1] < 1.2 * np.exp(-0.1) < upper[0, 1]
    assert model.log_likelihood_ == model.log_likelihood(events) > model.log_likelihood(events.spread())


def test_the_likelihood_of_ticks_is_the_mean_over_the_times_within_them():
    model = fit(rounded(Hawkes.from_params(2.0, -1.0, 3.0, link="softplus").simulate(500, seed=0), 0.25))
    floors, rng = np.array([0.25, 0.5, 0.75]), np.random.default_rng(0)

    def copies(n, moves, resolution):
        times, sequences = np.tile(floors, n) + moves, np.arange(n).repeat(3)
        return Events(times, sequences=sequences, window=(0, 1.5), resolution=resolution)

    steps = model.one_step(copies(4000, rng.uniform(0, 0.25, 12_000), 0))
    values = steps.log_likelihood.reshape(-1, 3).sum(axis=1) + steps.remainder / 4000  # the rest hardly varies
    found = model.log_likelihood(copies(1000, 0, 0.25)) / 1000
    assert found - values.mean() == pytest.approx(np.log(np.exp(values - values.mean()).mean()), rel=0.3)


def test_doubled_rows_count_as_simultaneous():
    times = Hawkes.from_params(0.5, 0.5, 2.0).simulate(1500, seed=0).times.round(3)
    model = fit(Events(np.r_[times, times[::10]], window=(0, 1500)))
    assert "count as simultaneous" in model.summary()
    assert model.decay_ == pytest.approx(2, rel=0.4)


def test_counts_in_bins_with_an_outage():
    events = Hawkes.from_params(2.0, -1.0, 1.0, link="softplus").simulate(400, seed=0)
    edges = np.arange(0, 400.25, 0.5)
    counts = np.histogram(events.times, edges)[0].astype(float)
    counts[300:340] = np.nan
    model = fit(Events.from_counts(counts, edges))
    assert model.interval("kernel_values", lags=[0.5])[1] < 0
    assert len(model.simulate(2000, seed=0)) == pytest.approx(5 * len(events), rel=0.1)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_types_of_a_few_events_beside_a_varying_background(data):
    model = fit(read_events(data / "usgs_month" / "all_month.csv.gz", magnitudes=False))
    lower, upper = model.interval("decay")
    assert model.converged_ and lower < model.decay_ < upper


def test_neither_the_unit_nor_the_threads_change_what_is_learned():
    times = np.cumsum(0.5 + np.random.default_rng(0).exponential(0.5, 2500))
    times = np.where(times < 1500, times, 1500 + 3 * (times - 1500))
    first = fit(Events(times), n_jobs=1)
    assert len(first.notes_) == 2  # a background, and the latest event
    assert fit(Events(times), n_jobs=3).log_likelihood_ == first.log_likelihood_
    in_other_unit = fit(Events(times * 1e-7)).log_likelihood_ + len(times) * np.log(1e-7)
    assert in_other_unit == pytest.approx(first.log_likelihood_, abs=0.01)


def test_a_dead_time_leaves_the_other_time_scales_shrunk():
    rng = np.random.default_rng(0)
    trains = [np.cumsum(0.1 + rng.exponential(0.9, 900)) for _ in range(3)]
    model = fit(Events.from_lists([times[times < 800] for times in trains], window=(0, 800)))
    lower, upper = model.interval("kernel_values", lags=[0.05, 5])
    assert (upper[0].diagonal() < 0).all() and (lower[1] < 0).all()
    assert np.abs(model.kernel_values([2, 5, 10])).max() < 0.02
