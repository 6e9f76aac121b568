"""Figures that others published, and known truths that a fit must find with no starting values."""

import csv

import numpy as np
import pytest

from pointproc import Events, Hawkes
from pointproc.base.estimator import ConvergenceWarning
from pointproc.hawkes import Pareto
from tests.hawkes.simulated import exact


def columns(path, *names):
    with path.open(newline="", encoding="utf-8") as file:
        return np.array([[float(row[name]) for name in names] for row in csv.DictReader(file)]).T


@pytest.fixture(scope="module")
def miyagi(data):
    times, magnitudes = columns(data / "miyagi_2003" / "main2003JUL26.csv", "time", "magnitude")
    kept = magnitudes >= 2.5
    events = Events(times[kept], marks=magnitudes[kept], window=(0, 18.68)).between(start=0.01)
    assert (len(events), len(events.history)) == (536, 17)
    return events


def test_etas_likelihood_at_ogatas_values(miyagi):
    model = Hawkes.from_power_law(0, 63.348, 0.038209, 1.0169, marks="exp", mark_exponent=2.6423, mark_reference=6.2)
    assert model.log_likelihood(miyagi) == pytest.approx(1805.955, abs=0.01)


@pytest.mark.parametrize(
    ("baseline", "log_likelihood", "values"),
    [
        ("constant", 1806.309, (1.180, 68.416, 0.049028, 1.05173, 2.8196)),
        (0, 1806.161, (0, 69.845, 0.040761, 1.00244, 2.8263)),
    ],
)
def test_etas_fit(miyagi, baseline, log_likelihood, values):
    model = exact(kernel="power_law", marks="exp", mark_reference=6.2, baseline=baseline).fit(miyagi)
    assert model.converged_
    assert model.log_likelihood_ == pytest.approx(log_likelihood, abs=0.01)
    found = model.baseline_.item(), model.amplitude_.item(), model.cutoff_, model.exponent_, model.mark_exponent_
    assert found == pytest.approx(values, rel=0.01)


def test_omori_compensator_gives_ogatas_transformed_times(data):
    times, transformed = columns(data / "miyagi_2003" / "res2003JUL26.csv", "time", "trans.time")
    main_shock = Events([0.0], window=(0, 18.68)).between(start=0.01)
    omori = Hawkes.from_power_law(0, 96.021, 0.058563, 0.96611)
    inside = times > 0.01
    assert omori.compensator(main_shock, times[inside])[:, 0] == pytest.approx(transformed[inside], abs=1e-3)


@pytest.fixture(scope="module")
def cascade(data):
    """The first 600 s, with the original post as history."""
    times, followers = columns(data / "retweet_cascades" / "example_book.csv", "time", "magnitude")
    times, followers = times[times <= 600], followers[times <= 600]
    assert len(times) == 43
    return Events(times, marks=followers, window=(0, 600)).after_first()


def test_final_size_of_the_retweet_cascade(cascade):
    marks = {"marks": "power", "mark_exponent": 1.015493, "mark_law": Pareto(2.016)}
    model = Hawkes.from_power_law(0, 1.0, 250.657531, 2.338108, **marks)
    assert 216 <= model.expected_size(cascade) < 217.5
    assert model.spectral_radius_ == pytest.approx(0.9222946, rel=1e-3)


def test_the_unbounded_cascade_fit_is_not_identified(cascade):
    with pytest.warns(ConvergenceWarning, match="not identified"):
        model = exact(kernel="power_law", marks="power", baseline=0).fit(cascade)
    assert not model.converged_
    assert "not identified" in model.summary()


def test_japan(data):
    (seconds,) = columns(data / "japan_earthquakes" / "japanese-earthquakes.csv", "Timestamp")
    days = (seconds - np.datetime64("2015-01-01", "s").astype(int)) / 86_400
    assert (np.diff(days) < 0).any()
    model = exact().fit(Events(days, window=(0, 1826)))
    found = model.baseline_.item(), model.influence_.item(), model.decay_
    assert found == pytest.approx((1.969589, 0.406049, 2.553192), rel=1e-3)
    assert model.log_likelihood_ == pytest.approx(1655.7397, abs=1e-4)
    assert model.residuals().rejected


@pytest.mark.parametrize("seed", range(3))
def test_two_far_apart_decays_are_recovered(seed):
    truth = Hawkes.from_params(0.05, [0.4, 0.3], [0.01, 100])
    events = truth.simulate(300_000, seed=seed)
    model = exact(n_components=2).fit(events)
    assert model.converged_
    assert model.decay_ == pytest.approx([0.01, 100], rel=0.2)
    assert model.influence_.ravel() == pytest.approx([0.4, 0.3], abs=0.04)
    assert model.log_likelihood_ >= truth.log_likelihood(events)


def test_a_sparse_network_is_recovered():
    pairs = np.random.default_rng(0).random((30, 30)) < 0.05
    influence = pairs * 0.6 / np.abs(np.linalg.eigvals(pairs)).max()
    events = Hawkes.from_params(np.full(30, 0.1), influence, 1.5).simulate(8000, seed=0)
    model = exact().fit(events)
    found = model.influence_graph(false_discovery_rate=0.01).toarray() > 0
    assert (found & pairs).sum() / found.sum() >= 0.95
    assert (found & pairs).sum() / pairs.sum() >= 0.95
    assert model.decay_ == pytest.approx(1.5, rel=0.05)
