"""Thin networks under the default. All data are simulated."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benches.accuracy import networks as bench
from benches.accuracy.networks import Network
from pointproc import Events, Hawkes, load
from pointproc.hawkes import Fading, GutenbergRichter, Periodic, PerSequence, Piecewise
from pointproc.hawkes.fitting.shrinkage.conditionals import Conditionals
from pointproc.hawkes.fitting.shrinkage.mixture import WIDTH, Mixture
from tests.hawkes.simulated import exact

SPARSE = Network("", bench.sparse_weights, 30, 5)
NOISE = Network("", bench.no_weights, 12, 5)
PLAIN = {"kernel": "exp", "baseline": "constant"}


def is_shrunk(model):
    return any("shrunk by empirical Bayes" in note for note in model.notes_)


@pytest.mark.parametrize(
    ("network", "least_share", "n_seeds"),
    [
        (SPARSE, 0.85, 3),
        (Network("", bench.dense_weights, 30, 5), 0.75, 10),
        (Network("", bench.rank_two_weights, 40, 10), 0.8, 3),
        (Network("", bench.masked_weights, 80, 5, is_masked=True), 0.52, 2),
        (Network("", bench.hub_weights, 40, 5), 0.85, 2),
    ],
)
def test_thin_networks_get_their_radius_and_decay_and_predict_well(network, least_share, n_seeds):
    found = []
    for seed in range(n_seeds):
        truth, options, events, fresh = network.simulated(seed)
        model = Hawkes(**options, **PLAIN).fit(events)
        found.append([model.decay_, model.spectral_radius_, bench.share_of_gain(model, truth, events, fresh)])
    decay, radius, share = np.mean(found, axis=0)
    assert decay == pytest.approx(bench.DECAY, rel=0.1)
    assert radius == pytest.approx(bench.RADIUS, abs=0.05)
    assert share > least_share


def test_a_kernel_that_fits_only_coincidences_is_left_behind():
    truth, _, events, fresh = Network("", bench.dense_weights, 120, 0.6).simulated(0)
    model = Hawkes(**PLAIN).fit(events)
    assert exact().fit(events).decay_ > 5 * bench.DECAY
    assert model.decay_ == pytest.approx(bench.DECAY, rel=0.4)
    assert bench.share_of_gain(model, truth, events, fresh) > 0.3


@pytest.mark.filterwarnings("ignore:The model is not identified")  # a power law, as the truth is an exponential
@pytest.mark.parametrize(
    ("truth", "options", "n_sequences"),
    [
        ({"influence": [0.5, 0.5], "decay": [0.5, 10]}, {"n_components": 2}, 1),
        ({}, {"kernel": "free"}, 1),
        ({}, {"kernel": "power_law"}, 1),
        ({}, {"decay": 1.5}, 1),
        ({}, {"decay_by": "target"}, 1),
        ({}, {"l1": "auto", "l2": 5}, 1),
        ({}, {"bounds": {"influence": (0.001, 0.3)}}, 1),
        ({}, {"baseline": np.full(20, 0.1)}, 1),
        ({}, {"baseline": Periodic(24, 3)}, 1),
        ({"baseline_form": PerSequence(np.linspace(0.3, 1.7, 10))}, {"baseline": "per_sequence"}, 10),
        ({"influence": 0.565, "marks": "exp", "mark_law": GutenbergRichter(1, 0, 5)}, {"marks": "exp"}, 1),
    ],
)
def test_every_shape_is_shrunk(truth, options, n_sequences):
    influence = replace(SPARSE, n_types=20).simulated(1)[0].influence_
    given = {"decay": 1.5} | truth | {"influence": np.multiply.outer(truth.get("influence", 1.0), influence)}
    true = Hawkes.from_params(np.full(20, 0.1), **given)
    events, fresh = (true.simulate(800 / n_sequences, n_sequences, seed=seed) for seed in (0, 1))
    model = Hawkes(**PLAIN | options).fit(events)
    unshrunk = Hawkes(**PLAIN | options | {"l1": 0}).fit(events)
    assert is_shrunk(model)
    assert model.log_likelihood_ == pytest.approx(model.log_likelihood(events), abs=1e-6)
    assert model.log_likelihood(fresh) > unshrunk.log_likelihood(fresh) + 20
    assert abs(model.spectral_radius_ - 0.6) < min(0.1, abs(unshrunk.spectral_radius_ - 0.6))
    low, high = options.get("bounds", {}).get("influence", (0, np.inf))
    assert low <= model.influence_.min() <= model.influence_.max() <= high


def test_cascades_without_a_baseline_are_shrunk():
    influence = replace(SPARSE, n_types=10).simulated(0)[0].influence_
    truth = Hawkes.from_params(np.full(10, 100.0), influence, 1.5, baseline_form=Fading(1e-3))
    runs = [truth.simulate(30, 200, seed=seed) for seed in (0, 1)]
    events, fresh = (each.take_sequences(np.diff(each.offsets) > 0).between(start=0.02) for each in runs)
    model = Hawkes(kernel="exp", baseline=0).fit(events)
    assert is_shrunk(model)
    assert model.spectral_radius_ == pytest.approx(bench.RADIUS, abs=0.1)
    assert model.log_likelihood(fresh) > exact(baseline=0).fit(events).log_likelihood(fresh)


def test_a_shrunk_fit_says_so_and_expects_as_many_events_as_it_saw():
    events = SPARSE.simulated(0)[2]
    model = Hawkes().fit(events)
    assert is_shrunk(model)
    assert "chance coincidences" not in str(model.summary())
    assert "chance coincidences" in str(exact().fit(events).summary())
    assert model.compensator(events, events.ends).sum() == pytest.approx(len(events), rel=0.005)
    assert_array_equal(exact(l1="auto").fit(events).influence_, exact(l2="auto").fit(events).influence_)


def test_rich_networks_are_left_alone():
    events = replace(SPARSE, n_types=6, events_a_pair=1000).simulated(0)[2]
    model, plain = Hawkes().fit(events), exact().fit(events)
    assert not is_shrunk(model)
    assert_allclose(model.influence_, plain.influence_, atol=1e-6)


def test_noise_has_no_network_and_one_strong_edge_in_it_is_found():
    for seed in range(10):
        events = NOISE.simulated(seed)[2]
        assert Hawkes(**PLAIN).fit(events).spectral_radius_ == 0
    influence = np.zeros((30, 30))
    influence[3, 7] = 0.6
    model = Hawkes().fit(Hawkes.from_params(np.full(30, 0.1), influence, 1.5).simulate(1000, seed=0))
    assert [each.tolist() for each in model.influence_graph(0.01).nonzero()] == [[3], [7]]
    assert model.influence_[3, 7] == pytest.approx(0.6, abs=0.2)


@pytest.mark.parametrize("method", ["auto", "exact"])
@pytest.mark.parametrize(("network", "least_f1"), [(replace(SPARSE, n_types=20), 0.5), (NOISE, 0)])
def test_the_false_discovery_rate_is_kept(method, network, least_f1):
    scores = []
    for seed in range(10):
        truth, _, events, _ = network.simulated(seed)
        scores.append(bench.edge_scores(Hawkes(1.5, baseline="constant", method=method).fit(events), truth))
    false_share, f1 = np.mean(scores, axis=0)
    assert false_share <= bench.FALSE_DISCOVERY_RATE
    assert f1 >= least_f1


def test_a_saved_model_keeps_its_graph_and_errors(tmp_path):
    model = Hawkes().fit(replace(SPARSE, n_types=12).simulated(0)[2])
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert model.influence_graph(0.05).nnz > 0
    assert_array_equal(loaded.influence_graph(0.05).toarray(), model.influence_graph(0.05).toarray())
    assert_array_equal(loaded.standard_errors().influence, model.standard_errors().influence)


def test_draws_have_the_means_and_errors_of_the_fit():
    fit = Hawkes(**PLAIN).fit(replace(SPARSE, n_types=12, events_a_pair=20).simulated(0)[2])._fit
    posterior, process, rng = fit.result.shrinkage, fit.process, np.random.default_rng(0)
    draws = np.array([posterior.draw(process, rng) for _ in range(2000)])
    errors, spread = posterior.standard_errors(process), process.present(draws.std(axis=0), {})
    is_edge = process.estimates.influence > 0.1
    assert_allclose(draws.mean(axis=0), process.theta, atol=0.01)
    assert_allclose(spread.influence[is_edge], errors.influence[is_edge], rtol=0.1)
    assert_allclose(spread.baseline, errors.baseline, rtol=0.25)


@pytest.mark.parametrize("options", [{}, PLAIN | {"l1": 0}, {"baseline": Piecewise([100.0, 200.0])}])
def test_no_new_event_is_impossible(options):
    """Type 1 only ever answers type 0, type 2 has no events, and nothing happens from 100 to 200."""
    rng = np.random.default_rng(0)
    calls = np.r_[rng.uniform(0, 99, 100), rng.uniform(200, 299, 100)]
    times, types = np.r_[calls, calls + rng.exponential(1e-3, 200)], np.repeat([0, 1], 200)
    labelled = {"window": (0, 300), "type_labels": [0, 1, 2]}
    events, fresh = Events(times, types, **labelled), Events([5.0, 150.0, 160.0, 250.0], [1, 0, 1, 2], **labelled)
    model = Hawkes(**options).fit(events)
    assert np.isfinite(model.log_likelihood(fresh))
    assert model.log_likelihood_ == pytest.approx(model.log_likelihood(events))
    assert exact().fit(events).log_likelihood(fresh) == -np.inf


def test_the_posterior_of_one_weight_is_near_that_by_quadrature():
    observed, chance, cost = np.array(
        [[0.01, 1, 3, 40, 400, 9000], [0.5, 0.05, 2, 30, 420, 3000], [5, 9, 50, 90, 900, 2e4]]
    )
    conditionals, scales = Conditionals(observed, chance, cost), np.ones(6)
    mixture = Mixture.between(0.01, 1.0, (0.0, np.inf))
    table = mixture.table(conditionals, scales)

    weights, centres = np.linspace(0, 3, 60_001)[:, None], mixture.grid[1:]
    bells = np.exp(-(((weights / centres - 1) / WIDTH) ** 2) / 2)
    prior = (bells / bells.sum(axis=0)) @ mixture.masses[1:]
    prior[0] += mixture.masses[0]
    joint = prior[:, None] * np.exp(-conditionals.shortfall_at(weights))
    posterior = joint / joint.sum(axis=0)
    means = (posterior * weights).sum(axis=0)
    errors = np.sqrt((posterior * (weights - means) ** 2).sum(axis=0))

    moments = mixture.moments(table, conditionals, scales)
    assert_allclose(mixture.log_marginals(table), np.log(joint.sum(axis=0)), atol=0.25)
    assert np.all(np.abs(moments.means - means) < 0.15 * errors)
    assert_allclose(np.sqrt(moments.variances), errors, rtol=0.15)
