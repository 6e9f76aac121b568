"""Simulations and expected sizes."""

import numpy as np
import pytest

from pointproc import Events, Hawkes
from pointproc.hawkes import Fading


@pytest.mark.parametrize("method", ["branching", "thinning"])
def test_simulated_variance(method):
    # A cluster has mean size 2 and mean squared size 8, and the kernel is short beside the window.
    counts = np.diff(Hawkes.from_params(1, 0.5, 1000).simulate(10, 40_000, seed=9, method=method).offsets)
    assert (counts.mean(), counts.var()) == (pytest.approx(20, rel=0.01), pytest.approx(80, rel=0.04))


def test_expected_size_is_the_limit_of_the_forecast():
    history = Events([0, 0.5, 0.7], [0, 1, 1], window=(0, 1))
    influence = np.array([[0.2, 0.5], [0.1, 0.3]])
    for model in (
        Hawkes.from_params([1, 2], [influence / 2, influence], [0.5, 3], baseline_form=Fading(2)),
        Hawkes.from_params([0, 0], influence, [[1, 2], [3, 4]]),
        Hawkes.from_power_law([0, 0], influence, 1, 3.5, horizon=10),
    ):
        limit = 3 + model.forecast(history, [1, 1e4], n_samples=1).mean.sum()
        assert model.expected_size(history) == pytest.approx(limit, rel=1e-5)
    assert Hawkes.from_power_law([0, 0], influence / 100, 1, 0.9).expected_size(history) == np.inf
