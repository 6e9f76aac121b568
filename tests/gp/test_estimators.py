import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.optimize import minimize
from scipy.special import gammaln
from sklearn.base import clone
from sklearn.utils.estimator_checks import estimator_checks_generator

from pointproc import load
from pointproc.base.estimator import ConvergenceWarning
from pointproc.gp import GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern, PerTask

rng = np.random.default_rng(0)
X, TASK = rng.normal(size=(60, 3)), rng.choice(["a", "b", "c"], 60)
COUNTS, LABELS = rng.poisson(np.exp(1 + np.sin(X[:, 0]))), np.array(["x", "y", "z"])[X.argmax(axis=1)]


def column(values):
    return np.asarray(values, float)[:, None]


@pytest.mark.parametrize("estimator", [GPRegressor(), GPClassifier(), GPPoisson()], ids=repr)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_checks(estimator):
    passed = 0
    for fresh, check in estimator_checks_generator(estimator):
        if "array_api" in check.func.__name__:
            continue
        try:
            check(fresh)
            passed += 1
        except (ValueError, AssertionError) as error:
            fractional = "must be whole counts" in f"{error} {error.__cause__}"
            if not (fractional and isinstance(estimator, GPPoisson)):
                raise
    assert passed > 30


def test_one_large_count():
    model = GPPoisson(RBF(variance=1.0), mean=0, optimize=False)
    assert model.fit([[0]], [2818]).log_evidence_ == pytest.approx(-40.402, abs=1e-3)
    assert model.fit([[0]], [10**6]).predict([[0]]) == pytest.approx(1e6, rel=1e-4)
    assert model.converged_


@pytest.mark.parametrize("kernel", [RBF(), Matern(), Linear() + Bias()], ids=repr)
@pytest.mark.parametrize("size", [30, 1e6])
def test_steady_counts_predict_their_level(kernel, size):
    model = GPPoisson(kernel).fit(column(range(75)), np.random.default_rng(1).poisson(size, 75))
    assert model.converged_
    assert_allclose(model.predict(column([0, 30, 74, 90])), size, rtol=0.1)


@pytest.mark.parametrize("kernel", [None, Matern(), RBF() + Bias()], ids=repr)
def test_zeros_predict_less_than_one(kernel):
    model = GPPoisson(kernel).fit(column(range(20)), np.zeros(20))
    assert model.predict(column([-1e6, 0, 10, 25, 1e6])).max() < 1


def test_far_from_a_burst_the_rate_is_the_average():
    counts = np.r_[200, 30, 2, np.zeros(17)]
    assert GPPoisson().fit(column(range(20)), counts).predict([[1e6]]) == pytest.approx(counts.mean())


@pytest.mark.parametrize(("count", "variance"), [(0, 9.0), (3, 1.0), (500, 25.0)])
def test_the_variational_fit_is_the_nearest_normal(count, variance):
    def loss(q):
        mean, spread = q[0], np.exp(q[1])
        divergence = ((mean**2 + spread) / variance - 1 - np.log(spread / variance)) / 2
        return divergence + np.exp(mean + spread / 2) - count * mean + gammaln(count + 1)

    best = minimize(loss, [0, 0], method="Nelder-Mead", tol=1e-10)
    model = GPPoisson(RBF(variance), mean=0, optimize=False, method="variational").fit([[0]], [count])
    assert model.log_evidence_ == pytest.approx(-best.fun, abs=1e-8)
    assert_allclose(np.ravel(model.predict_latent([[0]])), [best.x[0], np.exp(best.x[1])], atol=1e-4)


def test_exposure_scales_the_counts():
    once, twice = (GPPoisson().fit(X, COUNTS, exposure) for exposure in (1, np.full(60, 2.0)))
    assert_allclose(twice.predict(X, exposure=2), once.predict(X), rtol=1e-6)
    assert_allclose(twice.log_predictive_density(X, COUNTS, 2), once.log_predictive_density(X, COUNTS), rtol=1e-6)


def test_ep_where_fixed_damping_fails():
    assert GPClassifier(Bias(variance=100), optimize=False).fit(X[:5], np.ones(5)).log_evidence_ == pytest.approx(
        -0.972, abs=1e-3
    )


@pytest.mark.parametrize("variance", [1e2, 1e4, 1e6, 1e8])
@pytest.mark.parametrize("kernel", [Bias, Linear, RBF])
def test_ep_converges_under_wide_priors(kernel, variance):
    for y in np.ones(60), X[:, 0] > 0, COUNTS % 2:
        assert GPClassifier(kernel(variance), optimize=False).fit(X, y).converged_


def test_a_refit_equals_a_fresh_fit():
    model = GPClassifier(Linear(variance=1.0), optimize=False).fit([[1], [2]], [1, 1])
    assert model.set_params(kernel__variance=100).fit([[1], [2]], [1, 1]).log_evidence_ == pytest.approx(
        -0.82, abs=5e-3
    )
    assert model.predict_proba([[1]])[0, 1] > 0.9
    model = GPClassifier().fit(X[:-1], X[:-1, 0] > 0)
    assert_array_equal(model.fit(X, X[:, 0] < 0).predict_proba(X), GPClassifier().fit(X, X[:, 0] < 0).predict_proba(X))


def test_a_failed_refit_leaves_no_model_that_misreads_its_input():
    model = GPPoisson(Linear()).fit(X[:, :2], COUNTS)
    with pytest.raises(ValueError, match="whole counts"):
        model.fit(X, COUNTS / 7)
    with pytest.raises(ValueError, match="fitted to 2 features"):
        model.predict(X)


def test_an_unseen_task_and_an_absent_class():
    model = GPClassifier(Linear() * Coregional(), classes=["w", "x", "y", "z"]).fit(X, LABELS, task=TASK)
    chances = model.predict_proba(X, task="new")
    assert chances.shape == (60, 4)
    assert model.score(X, LABELS, task="new") > 0.85
    assert_allclose(model.log_predictive_density(X, "x", task="new"), np.log(chances[:, 1]))


def test_fitted_kernels_can_be_reused_with_other_tasks():
    first = GPClassifier((Linear() + Bias()) * Coregional()).fit(X, LABELS, task=TASK)
    again = GPClassifier(first.kernel_, optimize=False)
    assert clone(again).fit(X, LABELS, task=TASK).log_evidence_ == pytest.approx(first.log_evidence_)
    assert again.fit(X, LABELS, task=np.where(TASK == "a", "d", TASK)).kernel_["x"].parts[1].tasks == tuple("abcd")


def test_relevance_finds_the_feature_that_matters():
    variances = GPClassifier(Linear(ard=True)).fit(sp.csr_array(X), X[:, 1] > 0).kernel_.variance
    assert variances[1] > 30 * variances[[0, 2]].max()


@pytest.mark.parametrize(("x_scale", "y_scale"), [(1e-6, 1e6), (1e9, 1e-6)])
def test_starts_come_from_the_data(x_scale, y_scale):
    y = np.sin(2 * X[:, 0]) + 0.1 * X[:, 1]
    plain, scaled = GPRegressor().fit(X[:, :1], y), GPRegressor().fit(X[:, :1] * x_scale, y * y_scale)
    assert_allclose(scaled.predict(X[:, :1] * x_scale) / y_scale, plain.predict(X[:, :1]), atol=1e-3)
    assert plain.noise_ == pytest.approx(0.01, rel=0.5)


def test_the_regressors_density_includes_the_noise():
    model = GPRegressor(noise=0.25, optimize=False).fit(X, COUNTS)
    assert_allclose(model.log_predictive_density([[99] * 3], 2), stats.norm.logpdf(2, COUNTS.mean(), 1.25**0.5))


def test_a_search_cut_short_or_ended_on_a_bound_says_so():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        assert not GPRegressor(RBF(ard=True), max_iter=1).fit(X, COUNTS).converged_
    assert GPRegressor(Linear(), mean=0).fit(X, X[:, 0]).at_bound_ == ["noise"]


@pytest.mark.parametrize(("estimator", "y"), [(GPRegressor, COUNTS), (GPPoisson, COUNTS), (GPClassifier, LABELS)])
def test_save_and_pickle(estimator, y, tmp_path):
    words = {task: sp.csr_array(np.eye(3)[[i]]) for i, task in enumerate("abc")}
    kernel = (Linear(ard=True) + Bias()) * Coregional() + RBF(fixed=["variance"]) * PerTask(Linear(), words)
    model = estimator(kernel, optimize=False).fit(sp.csr_array(X), y, task=TASK)
    model.save(tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_allclose(copy.predict_latent(X + 1, TASK), model.predict_latent(X + 1, TASK))
        assert copy.fit(X, y, task=TASK).log_evidence_ == pytest.approx(model.log_evidence_)


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: GPPoisson().fit(X[:2], [1, -1]), r"not be negative, but y\[1\]"),
        (lambda: GPPoisson().fit(X[:2], [1, 0.5]), r"whole counts, but y\[1\]"),
        (lambda: GPPoisson().fit(X[:2], [1, 1], exposure=[1, 0]), r"exposure\[1\]"),
        (lambda: GPPoisson().fit(X[:2], [1, 1], exposure=[1, 1, 1]), "each of the 2 inputs"),
        (lambda: GPPoisson(mean="mean").fit(X[:2], [1, 1]), '"auto" or a finite number'),
        (lambda: GPRegressor().fit(X[:2], [1, 1, 1]), "equally long"),
        (lambda: GPRegressor(Coregional()).fit(X, COUNTS), "pass task="),
        (lambda: GPRegressor(Coregional()).fit(X, COUNTS, task=TASK).predict(X), "pass task="),
        (lambda: GPRegressor(Coregional()).fit(X, COUNTS, task=TASK[1:]), "each of the 60 inputs"),
        (lambda: GPClassifier(classes=["x", "y"]).fit(X, LABELS), "among the classes"),
        (lambda: GPClassifier("rbf").fit(X, LABELS), "Expected a kernel"),
    ],
)
def test_bad_input(use, message):
    with pytest.raises((ValueError, TypeError), match=message):
        use()
