"""Every solver against the textbook formulas."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from pointproc.gp.inference.ep import ProbitEP
from pointproc.gp.inference.gaussian import Gaussian
from pointproc.gp.inference.laplace import PoissonLaplace
from pointproc.gp.inference.variational import poisson_inference
from pointproc.gp.inputs import Inputs, as_rows
from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern, Periodic, PerTask
from pointproc.gp.solvers import Dense, LowRank, StateSpace, choose
from tests.gp.contract import finite_differences

N, NEW = 24, 8
rng = np.random.default_rng(0)
TASK = np.r_[rng.choice(3, N, p=[0.5, 0.3, 0.2]), 0, 0, 1, 2, 3, 3, 4, 0]
WORDS = rng.poisson(0.4, (N + NEW, 9)).astype(float)
WORDS[:N, 4] = WORDS[3] = 0  # a word that only new inputs have, and an empty text
GRID = np.r_[rng.integers(0, 6, N), rng.uniform(-1, 7, NEW - 1), 2][:, None] / 2
TEXT = PerTask(Linear() + Bias(), rng.normal(size=(5, 3)))
LOW_RANK = [
    (Linear(), sp.csr_array(WORDS)),
    (Linear(ard=True) + Bias(), WORDS),
    ((Linear() + Bias()) * Coregional(), sp.csr_array(WORDS)),
    (Coregional(rank=2) * Linear(ard=True) + Bias(), sp.csr_array(WORDS)),
    (Linear() * Coregional(shared_kappa=True), WORDS),
    (RBF() + Periodic(period=1.7), GRID),
    (RBF() * Coregional(), GRID),
    (RBF(5.0) * Coregional(rank=0), GRID),
    (Linear() + Matern() * Coregional(rank=2) + Coregional(), GRID),
]
CASES = [
    *((solver, *case) for case in LOW_RANK for solver in (LowRank, Dense)),
    *((StateSpace, Matern(nu=nu), GRID) for nu in (0.5, 1.5, 2.5)),
    (StateSpace, Matern(ard=True), np.sort(rng.normal(size=(N + NEW, 1)), axis=0)),
    (Dense, RBF() * TEXT + RBF() * Coregional(), GRID),
    (Dense, (RBF() + Coregional()) * Linear(), WORDS),
]
each_case = pytest.mark.parametrize(("solver", "kernel", "X"), CASES, ids=lambda v: getattr(v, "__name__", ""))


def prepared(kernel, X):
    x, new = Inputs.of(as_rows(X[:N]), TASK[:N]), Inputs.of(as_rows(X[N:]), TASK[N:])
    kernel = kernel.bind(x)
    return kernel.with_theta(kernel.theta + np.random.default_rng(1).normal(0, 0.3, len(kernel.theta))), x, new


@each_case
def test_posterior(solver, kernel, X):
    kernel, x, new = prepared(kernel, X)
    rng = np.random.default_rng(2)
    tau, nu = np.r_[0, 1e-14, 1e4, rng.exponential(size=N - 3)], rng.normal(size=N)
    K, cross = kernel.gram(x), kernel.gram(new, x)
    back = np.linalg.inv(np.eye(N) + tau[:, None] * K)
    covariance = kernel.gram(new) - cross @ back @ (tau[:, None] * cross.T)

    factor = solver(kernel, x).factor(tau)
    assert_allclose(factor.log_det(), -np.linalg.slogdet(back)[1])
    assert_allclose(factor.solve(nu), [K @ back @ nu, back @ nu], atol=1e-8)
    assert_allclose(factor.variances(), np.diag(K @ back), atol=1e-9)
    assert_allclose(factor.predict(nu, new), [cross @ back @ nu, np.diag(covariance)], atol=1e-6)
    draws = factor.deviations(new, 20_000, rng)
    scale = np.sqrt(np.diag(covariance)) + 1e-6
    assert_allclose((draws.T @ draws / len(draws) - covariance) / np.outer(scale, scale), 0, atol=0.04)


@each_case
@pytest.mark.parametrize("method", ["gaussian", "ep", "laplace", "laplace with a mean", "variational"])
def test_gradient_of_the_evidence(solver, kernel, X, method):
    kernel, x, _ = prepared(kernel, X)
    rng = np.random.default_rng(3)
    if method == "gaussian":
        inference = Gaussian(rng.normal(size=N), 0.2, 0.5)
    elif method == "ep":
        inference = ProbitEP(rng.choice([-1.0, 1.0], N))
    else:
        data = 1.0 * rng.poisson(3, N), rng.uniform(1, 2, N), 0.3 if "mean" in method else None
        inference = poisson_inference(method.split()[0], *data)
    n, theta = len(kernel.theta), np.r_[kernel.theta, inference.theta]
    directions = rng.normal(size=(2, len(theta)))

    def run(step):
        at = theta + step @ directions
        return inference.run(solver(kernel.with_theta(at[:n]), x), at[n:], 1e-10)

    numeric = finite_differences(lambda step: (r := run(step)).log_evidence + r.log_prior, np.zeros(2))
    assert_allclose(directions @ run(np.zeros(2)).gradient(), numeric, rtol=1e-5, atol=1e-5)


def test_conjugate_gradients_reach_the_mode_that_factoring_does(monkeypatch):
    rng = np.random.default_rng(4)
    x = Inputs.of(np.tile(np.arange(20.0), 50)[:, None], np.repeat(np.arange(50), 20))
    kernel = (RBF(1, 4) * PerTask(Linear(0.1) + Bias(), rng.normal(size=(50, 9)))).bind(x)
    counts = 1.0 * rng.poisson(2, len(x))

    def run():
        return PoissonLaplace(counts, np.ones(len(x)), 0.0).run(Dense(kernel, x), np.zeros(0), 1e-6)

    assert Dense(kernel, x).solve(counts, counts) is not None
    quick = run()
    monkeypatch.setattr(Dense, "solve", lambda *_: None)
    assert_allclose(quick.log_evidence, run().log_evidence, atol=1e-5)


@pytest.mark.parametrize(("variance", "is_rough"), [(0.1, True), (1e4, False)])
def test_rough_sweeps_end_where_exact_ones_do(variance, is_rough, monkeypatch):
    rng = np.random.default_rng(0)
    x, y = Inputs.of(sp.csr_array(rng.poisson(0.05, (400, 210)).astype(float))), rng.choice([-1.0, 1.0], 400)
    solver = LowRank((Linear(variance) + Bias(variance)).bind(x), x)
    assert (solver.rough_factor(np.full(400, 0.5)) is not None) == is_rough
    found = ProbitEP(y).run(solver, np.zeros(0), 1e-6)
    monkeypatch.setattr(solver, "rough_factor", lambda _: None)
    exact = ProbitEP(y).run(solver, np.zeros(0), 1e-6)
    assert found.converged
    assert found.log_evidence == pytest.approx(exact.log_evidence, abs=1e-8)
    assert_allclose([found.tau, found.nu], [exact.tau, exact.nu], atol=1e-5)


def test_the_structure_chooses_the_solver():
    n = 2000
    task, times = np.arange(n) // 20, np.arange(n)[:, None] % 20.0
    words = sp.random_array((n, 300), density=0.02, format="csr", rng=0)
    for kernel, X, expected in [
        (Linear() + Bias(), words, LowRank),
        (Linear() * Coregional(), words, LowRank),
        (Linear(), sp.random_array((n, 50_000), density=2e-4, format="csr", rng=0), Dense),
        (RBF(), words, Dense),
        (RBF() * Coregional(), times, LowRank),
        (RBF() * PerTask(Linear(), np.eye(100)), times, Dense),
        (Matern(), times, StateSpace),
    ]:
        x = Inputs.of(X, task)
        assert choose(kernel.bind(x), x) is expected


def test_a_large_dense_problem_is_refused_with_its_memory():
    with pytest.raises(ValueError, match=r"100,000 inputs would need [\d,.]+ GiB"):
        choose(RBF(), Inputs(np.arange(1e5)[:, None]))
