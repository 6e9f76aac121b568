"""Popularity: the default model's throughput, and the thesis' tables against one GPy fit."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from pointproc.apps.popularity import PopularityModel, forecast
from pointproc.apps.popularity.evaluation import score_counts
from pointproc.apps.posts import read_posts
from pointproc.apps.reproduce import reproduce
from pointproc.apps.reproduce.popularity import pheme_task
from tests.apps.popularity.simulated import cascade, table, threads


@cache
def live_threads(n):
    """Simulated threads of every age up to three days, with about 47 posts each."""
    rng = np.random.default_rng(0)
    ages = [cascade(rng, 48) for _ in range(1000)]
    return table(ages * (n // 1000), rng.uniform(0, 72, n), end=72)


@pytest.mark.parametrize("n", [2000, 20_000, 100_000])
def test_forecast_after_training(benchmark, small, n):
    posts = live_threads(max(n // 10_000, 1) * 1000 if small else n)
    model = PopularityModel().fit(threads(300, hours=72, prefix="reference"))
    benchmark.group = f"popularity forecast, {len(posts):,} posts"
    result = benchmark.pedantic(model.forecast, (posts,), rounds=3)
    benchmark.extra_info.update(library="pointproc", threads_a_second=len(result.threads) / benchmark.stats["min"])


def test_forecast_with_training(benchmark, small):
    posts = live_threads(1000 if small else 20_000)
    benchmark.group = f"popularity training and forecast, {len(posts):,} posts"
    benchmark.extra_info["library"] = "pointproc"
    benchmark.pedantic(forecast, (posts,), rounds=1)


@pytest.mark.parametrize("call", [forecast, PopularityModel().fit], ids=["forecast", "fit"])
def test_training_on_ferguson(benchmark, call):
    posts = read_posts(Path(os.environ["POINTPROC_DATA"], "pheme_rnr/ferguson.jsonl.gz"), as_of="2014-08-15 18:00")
    benchmark.group = f"popularity {call.__name__}, Ferguson in a busy hour"
    benchmark.extra_info["library"] = "pointproc"
    benchmark.pedantic(call, (posts,), rounds=3)


def gpy_icm(task, n_threads):
    """One fold's ICM model: every bin but the first thread's second hour."""
    import GPy

    thread, column = np.nonzero(~task.held_out[:n_threads] | (np.arange(n_threads) > 0)[:, None])
    between = GPy.kern.Coregionalize(1, n_threads, W=np.full((n_threads, 1), np.sqrt(0.5)), active_dims=[1])
    return GPy.core.GP(
        np.c_[task.centres[column] / 3600, thread],
        task.counts[thread, column, None],
        GPy.kern.RBF(1) * between,
        GPy.likelihoods.Poisson(),
        inference_method=GPy.inference.latent_function_inference.Laplace(),
    )


@pytest.mark.parametrize("library", ["pointproc", "GPy"])
def test_tables_against_one_gpy_fold(benchmark, small, library):
    """GPy's time is extrapolated: one evaluation's, times the evaluations that a fit of fewer threads takes."""
    data = Path(os.environ["POINTPROC_DATA"])
    task = pheme_task(data, min_posts=32 if small else 15)
    benchmark.group = "one LGCP row against one GPy fold" if small else "Tables 5.1 and 6.5 against one GPy fold"
    benchmark.extra_info["library"] = library
    if library == "pointproc":
        benchmark.extra_info["target"] = 1
        whole = (
            (lambda: score_counts(task, "lgcp-icm"))
            if small
            else (lambda: [reproduce(n, data) for n in ("5.1", "6.5")])
        )
        benchmark.pedantic(whole, rounds=1)
        return
    fewer = gpy_icm(task, 4 if small else 12)
    benchmark.extra_info["scale"] = fewer.optimize().funct_eval
    benchmark.extra_info["lower_bound"] = True  # more threads have more parameters, and need more evaluations
    model = gpy_icm(task, len(task.scored))
    steps = iter(np.array([[0.01], [0.02]]) + model.optimizer_array)
    benchmark.pedantic(lambda: model._objective_grads(next(steps)), rounds=2)
