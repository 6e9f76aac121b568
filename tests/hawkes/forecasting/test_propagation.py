"""Expected counts do not depend on how their equations are solved, or on far edges."""

import numpy as np
import pytest

from pointproc import Events, Hawkes
from pointproc.hawkes import Periodic
from pointproc.hawkes.baselines import Fading
from pointproc.hawkes.forecasting import propagation

RING = np.roll(np.eye(5), 1, axis=1)  # whose expected counts oscillate
HISTORY = Events([0.0, 0.4, 1.0], [0, 3, 1])
MODELS = {
    "ring": Hawkes.from_params([0.1, 0, 0, 0, 0], 0.99 * RING, 3.0),
    "explosion": Hawkes.from_params(np.full(5, 0.1), 1.2 * RING, 1.0),
    "power law": Hawkes.from_power_law(np.full(5, 0.1), 0.03 * RING, 0.001, 1.2),
    "periodic": Hawkes.from_params(np.eye(5)[:2], 0.5 * RING, 2 + RING, baseline_form=Periodic(24, 2)),
    "fading": Hawkes.from_params(np.ones(5), [0.3 * RING, 0.1 + 0 * RING], [900, 0.1], baseline_form=Fading(3.0)),
}


@pytest.mark.parametrize(("name", "most_factored"), [*((name, 1000) for name in MODELS), ("ring", 0)])
def test_implicit_steps_equal_the_matrix_exponential(name, most_factored, monkeypatch):
    def mean():
        return MODELS[name].forecast(HISTORY, [1, 1.001, 30], n_samples=1).mean

    monkeypatch.setattr(propagation, "SPARSE_ENTRY_COST", np.inf)
    expected = mean()
    monkeypatch.setattr(propagation, "SPARSE_ENTRY_COST", 1)
    monkeypatch.setattr(propagation, "IMPLICIT_PRODUCTS", 0)
    monkeypatch.setattr(propagation, "MOST_FACTORED", most_factored)
    assert mean() == pytest.approx(expected, rel=1e-7, abs=1e-10)


def test_many_stiff_types_that_keep_apart_are_each_like_one():
    one, many = (Hawkes.from_power_law([0.001] * n, np.eye(n) * 0.01, 0.001, 1.2) for n in (1, 100))
    expected = one.forecast(None, [0, 30], n_samples=1).mean.item()
    assert many.forecast(None, [0, 30], n_samples=1).mean == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("last", [1e3, 1e8, 1e15, 1e100])
def test_a_far_last_edge_changes_no_other_bin(last):
    edges = np.array([1, 2, 4, 10, last])
    mean = Hawkes.from_params(0, 0.5, 1.0).forecast(Events([0, 1.0]), edges, n_samples=1).mean.ravel()
    assert mean == pytest.approx(-(1 + np.exp(-1)) * np.diff(np.exp((1 - edges) / 2)), rel=1e-6)
