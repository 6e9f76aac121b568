"""For tests/test_saved_models.py: models that hold every kernel, and how each is fitted and questioned."""

import datetime as dt

import numpy as np
from scipy import sparse

from pointproc import Events
from pointproc.gp import LGCP, GPClassifier, GPPoisson, GPRegressor
from pointproc.gp.kernels import (
    RBF,
    Bias,
    Coregional,
    Linear,
    Matern,
    Periodic,
    PerTask,
    Streams,
    SummedText,
    SummedTime,
    TextConvolution,
    TextTimeConvolution,
    TimeConvolution,
)
from pointproc.poisson import Poisson

# The numbers come from no generator, so they never change.
N = np.arange(48)
X = np.column_stack([N % 7, N * 0.618034 % 1])
Y = np.sin(X[:, 0]) + X[:, 1] + N * 0.754878 % 1 / 5
TASKS = np.array([dt.date(2020, 1, 1), dt.date(2020, 1, 2), dt.date(2020, 1, 3)])[N % 3]
STREAMS = Streams(N * 0.569840 % 1, np.column_stack([N % 2, N % 3, N % 5]), [3, 5, 4, 6, 2, 8, 7, 1, 9, 3])
TIMES = 10 * (np.arange(90) * 0.414214 % 1) ** 2
OWNERS = np.array(["a", "b", "c"])[np.arange(90) % 7 % 3]
TYPED = Events(TIMES, OWNERS, window=(0, 10))
THREADS = Events(TIMES, sequences=OWNERS, window=(0, 10))
START = np.datetime64("2024-03-06T12:00", "us")
DATED = Events(START + (TIMES * 3.6e9).astype("m8[us]"), unit="hours")
GAP = [START + np.array([2, 3], "m8[h]")]
WORDS = {task: sparse.csr_array([[1.0, row, row % 2]]) for row, task in enumerate("abc")}


def on_rows(model):
    return model.predict_latent(X[:4] + 0.5, TASKS[:4])


def on_streams(model):
    return model.predict_latent(STREAMS[[0, 4]])


def cox_answers(model, events):
    """The intensity, its band, a count's distribution, the residuals, and a forecast from a shorter history."""
    task = model.tasks_[-1]
    early = events.take_sequences(0).between(end=5.0)
    figures = [
        model.intensity([1, 6, 12]),
        model.band([1, 6, 12], task=task),
        model.counts(model.edges_[:3], task).log_pmf(4),
        model.residuals(events).values[:5],
        model.forecast(early, [5, 7, 12], seed=0, n_samples=2).mean,
        model.log_evidence_,
    ]
    return np.concatenate([np.ravel(figure) for figure in figures])


def poisson_answers(model):
    forecast = model.forecast(None, [5, 7, 12], seed=0, n_samples=3)
    return np.r_[model.log_likelihood(DATED), forecast.mean.ravel(), forecast.samples.ravel()]


ROW_KERNELS = {
    "stationary": RBF(ard=True) + Matern(nu=0.5, fixed=["lengthscale"]) * Periodic(period=7.0),
    "coregional": (Linear(ard=True) + Bias()) * Coregional(rank=2)
    + RBF() * Coregional(rank=0, shared_kappa=True, kappa_spread=None),
    "per-task": Matern(nu=2.5) * PerTask(RBF(), np.eye(3), TASKS[:3]),
}
STREAM_KERNELS = {
    "convolution": TextConvolution() + TimeConvolution(normalize=False) + TextTimeConvolution(),
    "summed": SummedText(normalize=True) + SummedTime(Matern()),
}
COX_MODELS = {
    "types": (LGCP(bins=12), TYPED),
    "sequences": (LGCP(RBF() * Coregional() + RBF() * PerTask(Linear() + Bias(), WORDS), bins=8), THREADS),
    "streams": (LGCP(RBF() * PerTask(TextTimeConvolution(), STREAMS[[0, 1, 2]], list("abc")), bins=8), THREADS),
    "variational": (LGCP(Matern(nu=0.5), np.arange(11), mean=1.0, method="variational"), Events(TIMES)),
}

KINDS = {
    f"GPRegressor-{name}": (lambda kernel=kernel: GPRegressor(kernel).fit(X, Y, TASKS), on_rows)
    for name, kernel in ROW_KERNELS.items()
}
KINDS |= {
    f"GPPoisson-{name}": (lambda kernel=kernel: GPPoisson(kernel).fit(STREAMS, STREAMS.sizes, 2.0), on_streams)
    for name, kernel in STREAM_KERNELS.items()
}
KINDS |= {
    f"LGCP-{name}": (
        lambda model=model, events=events: model.fit(events),
        lambda model, events=events: cox_answers(model, events),
    )
    for name, (model, events) in COX_MODELS.items()
}
KINDS |= {
    "GPClassifier-classes": (
        lambda: GPClassifier({0: Linear(), 1: RBF(), 2: Bias()}).fit(sparse.csr_array(X), N % 7 % 3),
        lambda model: model.predict_proba(X[:4]),
    ),
    "LGCP-dated": (lambda: LGCP(bins=15).fit(DATED, GAP), lambda model: cox_answers(model, DATED)),
    "LGCP-counts": (
        lambda: LGCP().fit_counts([[9, 4, np.nan], [20, 7, 1]], [0, 1, 2, 3], tasks=TASKS[:2]),
        lambda model: model.log_intensity([0.5, 2.5]),
    ),
    "Poisson-dated": (lambda: Poisson(bins=3).fit(DATED, GAP), poisson_answers),
}
