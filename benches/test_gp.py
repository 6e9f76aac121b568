"""Gaussian processes against GPy, scikit-learn and GPBoost, each case checked to reach the peer's evidence."""

import time
import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import minimize

from benches.measuring import timed
from benches.workloads import posts
from pointproc.gp import LGCP, GPClassifier
from pointproc.gp.inference.laplace import PoissonLaplace
from pointproc.gp.inputs import Inputs
from pointproc.gp.kernels import RBF, Bias, Coregional, Linear, Matern, PerTask
from pointproc.gp.posterior import TOLERANCE
from pointproc.gp.solvers import choose

OURS = {}  # by group: our evidence, which the peers must match, and our seconds


def measure(benchmark, group, library, run, target=None, within=1e-4, rounds=3):
    """`within` is how far a peer's evidence may be from ours or, after optimising, above it."""
    ours, start = library == "pointproc", time.perf_counter()
    evidence = float(
        timed(benchmark, group, run, rounds if ours else 1, library=library, target=target if ours else None)
    )
    benchmark.extra_info["evidence"] = f"{evidence:.4f}"
    if ours:
        OURS[group] = evidence, time.perf_counter() - start
    elif group in OURS:
        assert evidence < OURS[group][0] + within
        assert "optimise" in group or evidence > OURS[group][0] - within


def problem(kind, n):
    """For RBF, five columns that the posts project onto, so that the time is inference and not distances."""
    X, y, thread = posts(n)
    return X @ np.random.default_rng(1).normal(size=(860, 5)) if kind == "RBF" else X, y, thread


def our_classifier(kind, X, y, thread, optimize):
    kernel = RBF(1.0, 5.0) if kind == "RBF" else Linear(0.1) + Bias(0.1)
    if kind == "ICM":
        kernel *= Coregional(v=np.sqrt(0.5), kappa=0.5, kappa_spread=None)
    X = X if kind == "RBF" else sp.csr_array(X)
    return lambda: GPClassifier(kernel, optimize=optimize).fit(X, y, task=thread).log_evidence_


def gpy_classifier(kind, X, y, thread, optimize):
    import GPy

    def run():
        width, tasks = X.shape[1], thread.max() + 1
        kernel = (
            GPy.kern.RBF(width, 1.0, 5.0) if kind == "RBF" else GPy.kern.Linear(width, 0.1) + GPy.kern.Bias(width, 0.1)
        )
        if kind == "ICM":
            loads = np.full((tasks, 1), np.sqrt(0.5))
            kernel *= GPy.kern.Coregionalize(1, tasks, 1, loads, np.full(tasks, 0.5), active_dims=[width])
        method = GPy.inference.latent_function_inference.EP(ep_mode="nested", parallel_updates=True)
        inputs = np.c_[X, thread] if kind == "ICM" else X
        model = GPy.core.GP(inputs, y[:, None], kernel, GPy.likelihoods.Bernoulli(), inference_method=method)
        if optimize:
            optimize(model)
        return model.log_likelihood()

    return run


CLASSIFIERS = {"pointproc": our_classifier, "GPy": gpy_classifier}


@pytest.mark.parametrize("library", CLASSIFIERS)
@pytest.mark.parametrize(
    ("kind", "n", "target"),
    [("ICM", 1000, 4), ("ICM", 3000, 4), ("RBF", 1000, 4), ("RBF", 3000, 4)],
)
def test_ep(benchmark, small, library, kind, n, target):
    n = n // 6 if small else n
    measure(benchmark, f"EP {kind}, {n} posts", library, CLASSIFIERS[library](kind, *problem(kind, n), False), target)


@pytest.mark.parametrize("library", CLASSIFIERS)
@pytest.mark.parametrize("kind", ["linear", "ICM"])
def test_optimise(benchmark, small, library, kind):
    """GPy's own stopping rule runs for minutes on ICM, so it is stopped at our evidence or at six times our time."""
    n = 100 if small else 1000
    group, data = f"optimise {kind}, {n} posts", problem(kind, n)
    goal, seconds = OURS.get(group, (np.inf, 10))

    def chase(model):
        deadline = time.perf_counter() + 6 * seconds

        def stop(intermediate_result):
            if -intermediate_result.fun > goal - 0.01:
                raise StopIteration
            if time.perf_counter() > deadline:
                benchmark.extra_info["lower_bound"] = True
                raise StopIteration

        minimize(model._objective_grads, model.optimizer_array, jac=True, method="L-BFGS-B", callback=stop)

    run = our_classifier(kind, *data, True) if library == "pointproc" else gpy_classifier(kind, *data, chase)
    measure(benchmark, group, library, run, 4, within=1.0, rounds=1)


@pytest.mark.parametrize("library", ["pointproc", "scikit-learn"])
def test_optimise_against_scikit_learn(benchmark, small, library):
    """Its model is the logit by Laplace's method, with the same two variances, so the evidences are only alike."""
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels

    n = 200 if small else 1000
    X, y, thread = posts(n)

    def theirs():
        return GaussianProcessClassifier(0.1 * kernels.DotProduct(1.0)).fit(X, y).log_marginal_likelihood_value_

    run = our_classifier("linear", X, y, thread, True) if library == "pointproc" else theirs
    measure(benchmark, f"optimise linear, {n} posts, any link", library, run, 2, within=1.0)


@pytest.mark.parametrize("library", ["pointproc", "GPy"])
@pytest.mark.parametrize(("kind", "target"), [("ICM", 300), ("text", 15)])
def test_laplace(benchmark, small, library, kind, target):
    """One evidence and gradient from a cold start, on simulated threads that fade over 20 bins."""
    import GPy

    rng, tasks = np.random.default_rng(0), 20 if small else 114
    counts = rng.poisson(rng.gamma(2, 4, (tasks, 1)) * np.exp(-np.arange(20) / 4)).ravel().astype(float)
    task, times = np.repeat(np.arange(tasks), 20), np.tile(np.arange(20) / 10, tasks)[:, None]
    words, v, kappa = rng.poisson(0.3, (tasks, 860)), rng.uniform(0.5, 1, (tasks, 1)), np.full(tasks, 0.5)

    def ours():
        x = Inputs.of(times, task)
        between = Coregional(v, kappa) if kind == "ICM" else PerTask(Linear(0.003) + Bias(), words)
        kernel = (RBF(1.0, 0.5) * between).bind(x)
        found = PoissonLaplace(counts, np.ones(len(x)), 0.0).run(choose(kernel, x)(kernel, x), np.zeros(0), TOLERANCE)
        found.gradient()
        return found.log_evidence

    def theirs():
        if kind == "ICM":
            X, between = np.c_[times, task], GPy.kern.Coregionalize(1, tasks, 1, v, kappa, active_dims=[1])
        else:
            X, between = (
                np.c_[times, words[task]],
                GPy.kern.Linear(860, 0.003, active_dims=range(1, 861)) + GPy.kern.Bias(1),
            )
        method, kernel = GPy.inference.latent_function_inference.Laplace(), GPy.kern.RBF(1, 1.0, 0.5) * between
        return GPy.core.GP(
            X, counts[:, None], kernel, GPy.likelihoods.Poisson(), inference_method=method
        ).log_likelihood()

    measure(
        benchmark, f"Laplace {kind}, {tasks} x 20 bins", library, ours if library == "pointproc" else theirs, target
    )


def wandering_counts(n):
    """Simulated counts of about 3 a bin, whose log rate is a Matern 3/2 process with a length scale of 50 bins."""
    from scipy.signal import lfilter

    rng, pole = np.random.default_rng(0), np.exp(-np.sqrt(3) / 50)
    f = lfilter([1], [1, -2 * pole, pole**2], rng.normal(size=n + 500))[500:]
    return rng.poisson(np.exp(1 + 0.7 * f / f.std())).astype(float)


@pytest.mark.parametrize("library", ["pointproc", "GPBoost"])
def test_long_lgcp(benchmark, small, library):
    n = 2000 if small else 20_000
    counts, edges = wandering_counts(n), np.arange(n + 1.0)

    def ours():
        return LGCP(Matern(), mean=1.0).fit_counts(counts, edges).log_evidence_

    def theirs():
        import gpboost

        model = gpboost.GPModel(
            gp_coords=edges[:-1, None] + 0.5,
            cov_function="matern",
            cov_fct_shape=1.5,
            likelihood="poisson",
            gp_approx="vecchia",
            vecchia_ordering="none",
            num_neighbors=10,
            matrix_inversion_method="cholesky",
            num_parallel_threads=1,
        )
        model.fit(y=counts, offset=np.ones(n))
        return -model.get_current_neg_log_likelihood()

    measure(benchmark, f"optimise LGCP, {n} bins", library, ours if library == "pointproc" else theirs, 5, within=0.5)


@pytest.mark.parametrize("n", [100_000, 1_000_000])
def test_lgcp_grows_linearly(benchmark, small, n):
    n = n // 20 if small else n
    counts, edges = wandering_counts(n), np.arange(n + 1.0)
    tracemalloc.start()
    measure(
        benchmark,
        f"optimise LGCP, {n} bins",
        "pointproc",
        lambda: LGCP().fit_counts(counts, edges).log_evidence_,
        rounds=1,
    )
    benchmark.extra_info["peak_megabytes"] = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    assert benchmark.extra_info["peak_megabytes"] < 1000
