"""Large sparse networks, which are first fitted on their backbone. All data are simulated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from benches.accuracy import networks as bench
from benches.accuracy.networks import Network
from pointproc import Hawkes
from pointproc.hawkes import Piecewise
from pointproc.hawkes.fitting.selection import narrow
from pointproc.hawkes.likelihood.linear import Likelihood
from pointproc.hawkes.model import layout as layouts

SPARSE = Network("", bench.sparse_weights, 100, 4)


@pytest.fixture
def full_sweeps(monkeypatch):
    """The sweeps over all pairs, one entry for each."""
    seen, sums = [], Likelihood.sums

    def counted(self, *arguments):
        seen.extend([self.shape] if self.layout.pair_start is None else [])
        return sums(self, *arguments)

    monkeypatch.setattr(Likelihood, "sums", counted)
    return seen


def test_the_backbone_gives_the_fit_of_all_pairs_in_far_fewer_sweeps(full_sweeps, monkeypatch):
    truth, _, events, fresh = SPARSE.simulated(1)
    quick, n_quick = Hawkes().fit(events), len(full_sweeps)
    monkeypatch.setattr(narrow, "LEAST_TYPES", 1000)
    slow, n_slow = Hawkes().fit(events), len(full_sweeps) - n_quick
    assert n_quick < n_slow / 4
    assert quick.log_likelihood_ == pytest.approx(quick.log_likelihood(events), abs=1e-6)
    assert quick.decay_ == pytest.approx(slow.decay_, abs=slow.standard_errors().decay)
    assert quick.standard_errors().decay == pytest.approx(slow.standard_errors().decay, rel=0.2)
    assert_allclose(quick.influence_, slow.influence_, atol=0.02)
    shares = [bench.share_of_gain(model, truth, events, fresh) for model in (quick, slow)]
    assert shares[0] > shares[1] - 0.005


def test_a_step_in_the_background_does_not_hide_the_backbone(full_sweeps):
    influence = SPARSE.simulated(1)[0].influence_
    truth = Hawkes.from_params(np.outer([0.025, 0.075], np.ones(100)), influence, 1.5, baseline_form=Piecewise([1500]))
    model = Hawkes(kernel="exp").fit(truth.simulate(3000, seed=0))
    assert "a step up" in model.comparison_[0]["background"]
    assert model.spectral_radius_ == pytest.approx(bench.RADIUS, abs=0.05)
    assert len(full_sweeps) < 40


def test_weak_pairs_beside_the_backbone_are_found():
    influence = 0.6 * SPARSE.simulated(1)[0].influence_ + 0.24 / 100
    truth = Hawkes.from_params(np.full(100, 0.05), influence, 1.5)
    model = Hawkes(kernel="exp").fit(truth.simulate(3000, seed=0))
    assert model.comparison_[0]["background"] == "constant"
    assert model.spectral_radius_ == pytest.approx(truth.spectral_radius_, abs=0.05)


def test_a_mask_holds_on_the_backbone():
    _, _, events, _ = SPARSE.simulated(1)
    mask = np.random.default_rng(0).random((100, 100)) < 0.7
    model = Hawkes(mask=mask, kernel="exp", baseline="constant").fit(events)
    assert model.influence_[mask].any()
    assert not model.influence_[~mask].any()


def test_a_narrowed_layout_keeps_each_weight_with_its_pair():
    wide, pairs = layouts.dense(4, 2, 3), np.array([1, 2, 9, 15])
    layout, places = wide.narrowed(pairs)
    assert (layout.sources.tolist(), layout.targets.tolist()) == ([1, 2, 1, 3], [0, 0, 2, 3])
    assert (places[layout.weight_index] == wide.weight_index[:, pairs]).all()
    assert (places[layout.baseline_index] == wide.baseline_index).all()


def test_intensities_along_the_few_pairs_with_a_weight_are_those_over_all_pairs(monkeypatch):
    influence = np.roll(0.5 * np.eye(200), 1, axis=1)
    model = Hawkes.from_params(np.full(200, 0.05), influence + 1e-300, 1.5)
    events = model.simulate(100, seed=0).between(10)
    sparse = Hawkes.from_params(model.baseline_, influence, 1.5)
    narrowed, layouts_made = layouts.Layout.narrowed, []
    monkeypatch.setattr(layouts.Layout, "narrowed", lambda *given: layouts_made.append(1) or narrowed(*given))
    assert_allclose(sparse.causes(events).background, model.causes(events).background, rtol=1e-12)
    assert len(layouts_made) == 1
