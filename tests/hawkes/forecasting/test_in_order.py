"""Large simulations with one decay, against the likelihood's compensator and against branching."""

import numpy as np
import pytest
from scipy import stats

from pointproc import Hawkes, InputError
from pointproc.hawkes.forecasting import in_order
from pointproc.utils import limits

HUB = [[0, 14, 0], [0.02, 0, 0.5], [0, 0, 0]]  # more children than one store writes, and a type with none
CASES = {
    "one type": ([0.5], [[0.6]], 2.0, 150_000, 1),
    "near critical": ([0.5, 0.1], [[0.5, 0.45], [0.45, 0.5]], 3.0, 20_000, 1),
    "a hub": ([0.2, 0, 0.1], HUB, 1.5, 40_000, 1),
    "slow, so that stretches overlap": ([40, 20], [[0.3, 0.2], [0.1, 0.4]], 0.1, 2000, 1),
    "a few long sequences": ([0.5, 0.1], [[0.3, 0.2], [0.1, 0.4]], 1.0, 100_000, 2),
}


@pytest.fixture(autouse=True)
def no_branching(monkeypatch):
    """So that no test here passes by the other method."""
    monkeypatch.setattr("pointproc.hawkes.forecasting.simulation.Simulation._branch", None)


@pytest.mark.parametrize("name", CASES)
def test_rescaled_gaps_are_unit_exponentials_on_any_threads(name):
    baseline, influence, decay, end, n_sequences = CASES[name]
    model, threaded = (Hawkes.from_params(baseline, influence, decay, n_jobs) for n_jobs in (1, 3))
    events, same = (each.simulate(end, n_sequences, seed=0) for each in (model, threaded))
    for attribute in ("times", "type_codes", "offsets"):
        np.testing.assert_array_equal(getattr(events, attribute), getattr(same, attribute))
    last = events.take_sequences(n_sequences - 1)
    assert (np.diff(last.times, prepend=0, append=end) > 0).all()
    spent = model.compensator(last, last.times)
    for kind in range(len(baseline)):
        gaps = np.diff(spent[last.type_codes == kind, kind])
        assert stats.kstest(gaps, "expon").pvalue > 1e-3
        assert abs(np.corrcoef(gaps[1:], gaps[:-1])[0, 1]) < 4 / np.sqrt(len(gaps))


def test_short_sequences_have_the_counts_of_thinning():
    model = Hawkes.from_params([0.2, 0.1, 0.1], HUB, 0.8)
    ours, theirs = (model.simulate(4, 20_000, seed=1, method=method) for method in ("branching", "thinning"))
    assert stats.ks_2samp(np.diff(ours.offsets), np.diff(theirs.offsets)).pvalue > 1e-3
    assert (np.diff(ours.times)[np.diff(ours.sequence_codes) == 0] > 0).all()


def test_waits_have_an_exponential_tail():
    gaps = np.diff(Hawkes.from_params(1, 1e-12, 1).simulate(2e6, seed=2).times)
    edges = np.r_[0, 0.01, 0.06, np.arange(0.5, 11, 0.5), np.inf]
    assert stats.chisquare(np.histogram(gaps, edges)[0], -np.diff(np.exp(-edges)) * len(gaps)).pvalue > 1e-3


def test_running_out_of_room_changes_nothing(monkeypatch):
    model = Hawkes.from_params([0.2, 0, 0.1], HUB, 1.5)
    expected = model.simulate(30_000, seed=3)
    monkeypatch.setattr(in_order, "SPARE_DEVIATIONS", -60)
    np.testing.assert_array_equal(model.simulate(30_000, seed=3).times, expected.times)


def test_the_limit_holds_where_the_size_was_underrated(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SIMULATED_EVENTS", 200_000)
    monkeypatch.setattr(in_order.InOrder, "_expected", lambda _: 150_000.0)
    with pytest.raises(InputError, match="limit"):
        Hawkes.from_params(1, 0.5, 1).simulate(1e6, seed=4)
