"""The spectral radius, the laws of marks and the language model."""

import numpy as np
import pytest
from scipy import sparse

from pointproc import Events, Hawkes, load
from pointproc.hawkes import GutenbergRichter, Pareto
from tests.hawkes.simulated import exact, network


def test_spectral_radius_of_a_long_cycle():
    children = np.random.default_rng(0).uniform(0.5, 0.7, 2000)
    ring = sparse.csr_array((children, (np.arange(2000), np.roll(np.arange(2000), 1))))
    radius = Hawkes.from_params(np.ones(2000), ring, 1).spectral_radius_
    assert radius == pytest.approx(np.exp(np.log(children).mean()))
    graph = network(400, 3)
    assert graph.spectral_radius_ == pytest.approx(np.abs(np.linalg.eigvals(graph.influence_)).max())


@pytest.mark.parametrize(("kind", "law"), [("exp", GutenbergRichter(1, 2, 5)), ("power", Pareto(4, 2))])
def test_laws_of_future_marks(kind, law):
    model = Hawkes.from_params(1, 0.1, 1, marks=kind, mark_exponent=1.1, mark_reference=2, mark_law=law)
    marks = model.simulate(100_000, seed=13).marks
    weights = np.exp(1.1 * (marks - 2)) if kind == "exp" else (marks / 2) ** 1.1
    assert model.spectral_radius_ == pytest.approx(0.1 * weights.mean(), rel=0.02)
    above = 1 - (1 - 10**-1) / (1 - 10**-3) if kind == "exp" else 1.5**-3
    quiet = Hawkes.from_params(1, 0, 1, marks=kind, mark_law=law).forecast(None, [0, 2], seed=0, n_samples=40_000)
    assert quiet.chance_above(3) == pytest.approx(1 - np.exp(-2 * above), abs=0.01)


def test_the_language_model_per_sequence(tmp_path):
    events = Events([1, 2, 3], sequences=["b", "a", "b"], window=(0, 4))
    words = np.array([[2, 0], [0, 1], [1, 1]])
    exact(decay=1, baseline="per_sequence").fit(events, words=words).save(tmp_path / "model")
    model = load(tmp_path / "model")
    np.testing.assert_allclose(model.language_model_, [[1 / 3, 2 / 3], [4 / 6, 2 / 6]])
    text = model.log_likelihood(events, words=words) - model.log_likelihood(events)
    assert text == pytest.approx(np.log(2 / 3 * (4 / 6) ** 3 * 2 / 6))
