"""The solver, with masks, bounds and penalties."""

import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pointproc import Events, Hawkes, load
from tests.hawkes.likelihood.test_linear import on_each_instruction_set
from tests.hawkes.simulated import exact, network


@pytest.mark.parametrize(("n_types", "end"), [(1, 30), (4, 3), (4, 300), (12, 2), (12, 100), (60, 3), (60, 300)])
def test_no_weight_can_gain_at_the_fit(n_types, end):
    events = network(n_types, 2).simulate(end, seed=1)
    for model in on_each_instruction_set(lambda: exact(decay=1.5).fit(events)):
        x = np.r_[model.baseline_, model.influence_.ravel()]
        value, slope = model.objective(events)(x)
        assert model.converged_
        assert -value == pytest.approx(model.log_likelihood_, abs=1e-7)
        assert np.where(x > 0, np.abs(slope), -slope).max() < 2e-3


@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (20, 0), (5, 300)])
def test_penalised_fits_match_an_outside_optimiser(l1, l2):
    events = network(3, 1).simulate(300, seed=2)
    model, objective = exact(decay=1.5, l1=l1, l2=l2).fit(events), exact(decay=1.5).objective(events)
    is_weight = np.arange(12) >= 3

    def penalised(x):
        value, slope = objective(x)
        return value + is_weight @ (l1 * x + l2 * x**2 / 2), slope + is_weight * (l1 + l2 * x)

    found = optimize.minimize(penalised, np.full(12, 0.2), jac=True, bounds=[(1e-12, None)] * 12, tol=1e-14)
    np.testing.assert_allclose(np.r_[model.baseline_, model.influence_.ravel()], found.x, atol=1e-5)
    assert model.log_likelihood_ == pytest.approx(model.log_likelihood(events))


@pytest.mark.parametrize("n_types", [6, 80])
def test_a_mask_equals_the_fit_with_other_pairs_held_at_zero(n_types):
    truth = network(n_types, 2)
    events, mask = truth.simulate(300, seed=5), truth.influence_ > 0
    model = exact(mask=sparse.csr_array(mask)).fit(events)
    assert not model.influence_[~mask].any()
    gradient = Hawkes.from_params(model.baseline_, model.influence_, model.decay_).log_likelihood_and_gradient(events)[
        1
    ]
    assert np.abs(gradient.influence[model.influence_ > 0]).max() < 1e-3
    assert exact(mask=mask).fit(events).aic_ == pytest.approx(2 * (mask.sum() + n_types + 1 - model.log_likelihood_))


def test_many_masked_types_stay_sparse(tmp_path):
    truth = network(6000, 2)
    model = exact(decay=1.5, mask=truth.influence_).fit(truth.simulate(30, seed=6))
    model.save(tmp_path / "model")
    assert (load(tmp_path / "model").influence_ != model.influence_).nnz == 0
    assert model.influence_.sum() == pytest.approx(truth.influence_.sum(), rel=0.1)
    assert "more, none larger" in model.summary()
    forecast = truth.forecast(None, [0, 1], seed=0, n_samples=50)
    assert forecast.samples.sum() / 50 == pytest.approx(forecast.mean.sum(), rel=0.02)


def test_bounds_hold_and_are_reported(tmp_path):
    events = network(1, 1).simulate(1000, seed=7)
    model = exact(bounds={"decay": (5, None), "influence": (None, 0.2)}).fit(events)
    assert (model.decay_, model.influence_) == (pytest.approx(5), 0.2)
    assert "decay ended on its bound" in model.summary()
    exact(2, baseline=0.3).fit(events).save(tmp_path / "model")
    assert load(tmp_path / "model").baseline_ == 0.3


def test_a_penalty_leaves_the_decay_alone():
    events = network(40, 2).simulate(300, seed=15)
    free, penalised = (exact(l1=l1).fit(events) for l1 in (0, 40))
    assert penalised.decay_ == free.decay_
    np.testing.assert_allclose(penalised.influence_, exact(free.decay_, l1=40).fit(events).influence_, atol=1e-6)
    assert "chance coincidences" in free.summary()


def test_scikit_learn_conventions():
    times = network(1, 1).simulate(200, seed=14).times
    pipeline = clone(make_pipeline(FunctionTransformer(Events), exact())).set_params(hawkes__decay=2)
    assert pipeline.fit(times).score(times) == pytest.approx(exact(2).fit(times).log_likelihood_)
    assert repr(pipeline[-1]) == "Hawkes(decay=2, method='exact')"
