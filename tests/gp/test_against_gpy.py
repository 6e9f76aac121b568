"""GPy as the oracle, in the settings in which it is accurate; and the extra `gpy`."""

import GPy
import numpy as np
import pytest
import scipy.sparse as sp
from GPy.inference.latent_function_inference import EP, Laplace
from numpy.testing import assert_allclose

from pointproc.gp import LGCP, GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern, Periodic, PerTask
from pointproc.gp.kernels.base import as_kernel
from tests.gp.contract import check_kernel

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:paramz", "ignore::DeprecationWarning")

N = 40
rng = np.random.default_rng(0)
X, TASK = rng.normal(size=(N + 10, 2)), rng.integers(0, 3, N + 10)
F = np.sin(2 * X[:, 0]) + 0.5 * X[:, 1]
V, KAPPA = np.array([[0.9], [-0.4], [0.6]]), np.array([0.3, 0.5, 0.2])
TARGETS = {
    GPRegressor: F + 0.3 * rng.normal(size=len(F)),
    GPClassifier: 1 * (F + 0.5 * rng.normal(size=len(F)) > 0),
    GPPoisson: rng.poisson(np.exp(F + 1)),
}
k = GPy.kern
PAIRS = {
    "rbf": (RBF(1.3, [0.8, 2.0]), lambda: k.RBF(2, 1.3, [0.8, 2.0], ARD=True)),
    "matern": (Matern(1.3, 0.8) + Matern(nu=2.5), lambda: k.Matern32(2, 1.3, 0.8) + k.Matern52(2)),
    "periodic": (Periodic(1.3, 2.0, period=3.0), lambda: k.StdPeriodic(2, 1.3, 3.0, 1.0)),
    "icm": (
        (Linear(0.7) + Bias(0.4)) * Coregional(v=V, kappa=KAPPA),
        lambda: (k.Linear(2, 0.7) + k.Bias(2, 0.4)) * k.Coregionalize(1, 3, 1, V.copy(), KAPPA, active_dims=[2]),
    ),
}


def oracle(estimator, kernel, inputs, y):
    if estimator is GPRegressor:
        return GPy.core.GP(inputs, y[:, None], kernel, GPy.likelihoods.Gaussian(variance=1.0))
    if estimator is GPClassifier:
        method, likelihood = EP(ep_mode="nested", epsilon=1e-14, max_iters=200), GPy.likelihoods.Bernoulli()
    else:
        method, likelihood = Laplace(), GPy.likelihoods.Poisson()
        method._mode_finding_tolerance = 1e-10
    return GPy.core.GP(inputs, y[:, None], kernel, likelihood, inference_method=method)


def fixed(estimator, kernel):
    return estimator(kernel, optimize=False, **({} if estimator is GPClassifier else {"mean": 0}))


@pytest.mark.parametrize("estimator", TARGETS)
@pytest.mark.parametrize("name", PAIRS)
def test_evidence_and_predictions(estimator, name):
    (ours, theirs), y = PAIRS[name], TARGETS[estimator][:N]
    inputs = np.c_[X, TASK] if name == "icm" else X
    expected = oracle(estimator, theirs(), inputs[:N], y)
    moments = np.squeeze(expected.predict_noiseless(inputs[N:]))

    model = fixed(estimator, ours).fit(sp.csr_array(X[:N]), y, task=TASK[:N])
    assert_allclose(model.log_evidence_, expected.log_likelihood(), atol=1e-5, rtol=0)
    assert_allclose(model.predict_latent(X[N:], TASK[N:]), moments, atol=1e-5)

    wrapped = fixed(estimator, theirs()).fit(inputs[:N], y)
    assert_allclose(wrapped.predict_latent(inputs[N:]), moments, atol=1e-5)

    converted = model.to_gpy()
    assert_allclose(converted.log_likelihood(), expected.log_likelihood(), atol=1e-5, rtol=0)
    assert_allclose(np.squeeze(converted.predict_noiseless(inputs[N:])), moments, atol=1e-5)
    assert_allclose(converted.kern.gradient[0], expected.kern.gradient[0], atol=1e-4)


def test_the_search_reaches_the_optimum_that_gpy_finds():
    y = TARGETS[GPRegressor]
    expected = GPy.models.GPRegression(X, y[:, None], k.RBF(2, ARD=True))
    expected.optimize()
    for kernel in RBF(ard=True), k.RBF(2, ARD=True):
        assert_allclose(GPRegressor(kernel, mean=0).fit(X, y).log_evidence_, expected.log_likelihood(), atol=1e-3)


def test_a_gpy_kernel_keeps_the_contract_and_its_fixed_values():
    kernel = k.RBF(2, 1.5) + k.Linear(2, ARD=True)
    kernel.rbf.variance.fix()
    check_kernel(as_kernel(kernel), X[:8])
    check_kernel(Bias() * kernel, X[:8])
    fitted = GPRegressor(kernel).fit(X, F).kernel_.kernel
    assert fitted.rbf.variance == 1.5
    assert fitted.rbf.lengthscale != kernel.rbf.lengthscale == 1


def test_gpy_is_not_given_a_task_that_it_would_read_out_of_bounds():
    model = fixed(GPRegressor, PAIRS["icm"][1]()).fit(np.c_[X, TASK], F)
    with pytest.raises(ValueError, match="knows tasks 0 to 2"):
        model.predict([[0, 0, 3]])


def test_conversion_keeps_exposure_mean_large_counts_and_task_features():
    kernel = Matern(nu=0.5) * PerTask(Linear() + Bias(), np.eye(4)[:, :2])
    model = GPPoisson(kernel, optimize=False).fit(X, 5000 * TARGETS[GPPoisson], 1 + np.abs(F), TASK)
    converted = model.to_gpy()
    moments = np.squeeze(converted.predict_noiseless(np.c_[X + 0.1, np.full(len(X), converted.tasks.index(3))]))
    assert_allclose(moments, model.predict_latent(X + 0.1, 3), atol=1e-5)


def test_one_against_all_converts_to_a_model_for_each_class():
    model = GPClassifier(optimize=False).fit(X, np.array(list("abc"))[TASK])
    chances = np.hstack([converted.predict(X)[0] for converted in model.to_gpy().values()])
    assert_allclose(chances / chances.sum(axis=1, keepdims=True), model.predict_proba(X), atol=1e-5)


def test_lgcp_through_the_state_space():
    counts, edges, times = TARGETS[GPPoisson], np.arange(len(X) + 1.0), np.array([-2, 3.3, 55])
    expected = oracle(GPPoisson, k.Matern32(1, 2.0, 4.0), edges[:-1, None] + 0.5, counts)
    for kernel in Matern(2.0, 4.0), k.Matern32(1, 2.0, 4.0):
        model = LGCP(kernel, mean=0, optimize=False).fit_counts(counts, edges)
        assert_allclose(model.log_evidence_, expected.log_likelihood(), atol=1e-5, rtol=0)
        for gpy in expected, model.to_gpy():
            assert_allclose(model.log_intensity(times), np.squeeze(gpy.predict_noiseless(times[:, None])), atol=1e-5)
