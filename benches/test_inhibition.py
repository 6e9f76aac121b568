"""The fit under a link: beside a binned Poisson GLM and intensify on real spikes, on taxi rides, and at size.

The real data are found through POINTPROC_DATA. A peer counts only if our held-out likelihood is no lower than its own.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from intensify.core.kernels import ExponentialKernel
from intensify.core.processes.nonlinear_hawkes import NonlinearHawkes
from scipy.optimize import minimize
from scipy.signal import oaconvolve
from sklearn.linear_model import PoissonRegressor

from benches.measuring import timed
from pointproc import Events, Hawkes
from pointproc.hawkes import Piecewise

TRIAL, BIN = 13.0, 0.001  # seconds
CHANGES = [6.14, 6.3, 6.4, 6.5, 6.64, 6.8, 7, 7.3, 7.7, 8.2, 9, 10]
N_COSINES, LONGEST_LAG = 8, 0.5
SPIKES, ONE_NEURON = "Spike trains, 4 neurons", "Spike train, 1 neuron"


def table(*path):
    if not (folder := os.environ.get("POINTPROC_DATA")):
        pytest.skip("set POINTPROC_DATA to the folder of public data sets")
    return pl.read_csv(Path(folder, *path))


@cache
def trials(small):
    """To train on and to score."""
    frame = table("star_spikes", "citronellal.csv").filter(pl.col("trial") <= (6 if small else 15))
    is_held_out = pl.col("trial") % 3 == 0
    options = {"type": "neuron", "sequence": "trial", "window": (0, TRIAL)}
    return [Events.from_frame(frame.filter(rows), **options) for rows in (~is_held_out, is_held_out)]


def fit_trials(events, link="softplus"):
    return Hawkes(link=link, baseline=Piecewise(CHANGES), n_jobs=1).fit(events)


def nats(model, events):
    return model.log_likelihood(events) / len(events)


@pytest.mark.parametrize("link", ["softplus", "exp"])
def test_spikes(benchmark, small, link):
    train, test = trials(small)
    model = timed(benchmark, f"{SPIKES}, {link}", lambda: fit_trials(train, link), target=10, against=SPIKES)
    benchmark.extra_info["held_out"] = f"{nats(model, test):.4f}"


def binned(events):
    """The design [bin, feature], with raised cosines in the logarithm of the lag, and the counts [bin, neuron]."""
    edges = np.linspace(0, TRIAL, round(TRIAL / BIN) + 1)
    places = np.log(np.arange(1, round(LONGEST_LAG / BIN) + 1))
    places *= (N_COSINES + 1) / places[-1]
    cosines = (1 + np.cos(np.clip((places[:, None] - np.arange(N_COSINES)) * np.pi / 2, -np.pi, np.pi))) / 2
    filters = np.vstack([np.zeros(N_COSINES), cosines])
    pieces = np.eye(len(CHANGES) + 1)[np.searchsorted(CHANGES, edges[:-1] + BIN / 2), 1:]
    designs, counts = [], []
    for trial in range(events.n_sequences):
        counts.append(np.column_stack([np.histogram(times, edges)[0] for times in events.to_lists(trial)]))
        history = oaconvolve(counts[-1][:, :, None], filters[:, None], axes=0)[: len(pieces)]
        designs.append(np.hstack([history.reshape(len(pieces), -1), pieces]))
    return np.vstack(designs), np.vstack(counts)


@pytest.mark.parametrize("solver", ["newton-cholesky", "lbfgs"])
def test_spikes_by_glm(benchmark, small, solver):
    train, test = trials(small)

    def fit():
        design, counts = binned(train)
        return [PoissonRegressor(alpha=1e-6, solver=solver, max_iter=300).fit(design, each) for each in counts.T]

    models = timed(benchmark, SPIKES, fit, rounds=1 if small else 2, library=f"scikit-learn, {solver}")
    design, counts = binned(test)
    means = np.column_stack([model.predict(design) for model in models])
    held_out = (counts * np.log(means / BIN) - means).sum() / len(test)
    benchmark.extra_info["held_out"] = f"{held_out:.4f}"
    assert held_out <= nats(fit_trials(train), test)


@cache
def one_neuron(small):
    """intensify fits one type only, in a time that grows with the square of the events."""
    times = table("star_spikes", "spontaneous.csv").filter(neuron=3)["time"]
    events, cut = Events(times, window=(0, 60.5)), 8 if small else 30
    return events.between(None, cut), events.between(cut)


def test_one_neuron(benchmark, small):
    train, test = one_neuron(small)
    model = timed(benchmark, ONE_NEURON, lambda: Hawkes(link="softplus", n_jobs=1).fit(train), target=10)
    benchmark.extra_info["held_out"] = f"{nats(model, test):.4f}"


def test_one_neuron_by_intensify(benchmark, small):
    train, test = one_neuron(small)
    rate = len(train) / train.ends[0]

    def loss(x):
        kernel = ExponentialKernel(x[1], rate * np.exp(x[2]), allow_signed=True)
        return -NonlinearHawkes(rate * x[0], kernel).log_likelihood(train.times, train.ends[0])

    def fit():
        return minimize(loss, [1, -0.1, 0], method="L-BFGS-B", bounds=[(0.01, 10), (-0.99, 0.99), (-5, 5)]).x

    x = timed(benchmark, ONE_NEURON, fit, rounds=1, library="intensify")
    theirs = Hawkes.from_params(np.logaddexp(0, rate * x[0]), x[1], rate * np.exp(x[2]), link="softplus")
    benchmark.extra_info["held_out"] = f"{nats(theirs, test):.4f}"
    assert nats(theirs, test) <= nats(Hawkes(link="softplus").fit(train), test)


def test_taxi(benchmark, small):
    frame = table("easytpp_taxi", "taxi.csv.gz").filter(pl.col("sequence") < (100 if small else 2000))
    options = {"type": "type", "sequence": "sequence", "window": "each", "type_labels": range(10)}
    train, test = (Events.from_frame(frame.filter(split=name), **options).after_first() for name in ("train", "test"))
    model = timed(benchmark, "Taxi rides, 10 types", lambda: Hawkes(link="softplus", n_jobs=1).fit(train), rounds=1)
    right = (model.one_step(test).likeliest_type == test.types).mean()
    benchmark.extra_info.update(held_out=f"{nats(model, test):.4f}", types_right=f"{right:.2%}")
    assert model.converged_


TRUTH = Hawkes.from_params(np.ones(4), [0.25 - 0.5 * np.eye(4), -0.5 * np.eye(4)], [2, 20], 1, link="softplus")
CALLS = {
    "fit": lambda events: Hawkes(link="softplus", n_jobs=1).fit(events),
    "likelihood": TRUTH.log_likelihood,
    "expected times": lambda events: TRUTH.one_step(events).expected_time,
    "simulation": lambda events: TRUTH.simulate(events.ends[0], seed=0),
}


@cache
def simulated(n_events):
    return TRUTH.simulate(n_events * 1000 / len(TRUTH.simulate(1000, seed=0)), seed=0)


@pytest.mark.parametrize("n_events", [10_000, 100_000, 1_000_000])
@pytest.mark.parametrize("call", CALLS)
def test_growth(benchmark, small, call, n_events):
    events = simulated(n_events // 100 if small else n_events)
    timed(benchmark, f"Softplus {call}, 4 types, {n_events:,} events", lambda: CALLS[call](events), rounds=1)
