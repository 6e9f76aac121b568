"""The default's error on simulated times that were rounded, beside that of plain maximum likelihood."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from benches.accuracy import backgrounds
from pointproc import Events, Hawkes

A_TO_B = np.array([[0, 0.5], [0, 0]])


class Case(NamedTuple):
    """`simulate(seed)` gives events with this decay, and this influence of the last type on the first."""

    name: str
    simulate: Callable[[int], Events]
    decay: float
    influence: float


def floored(events, tick):
    times = np.floor(events.times / tick) * tick
    sequences = events.sequences if events.n_sequences > 1 else None
    return Events(times, events.types, sequences, events.marks, window=events.window)


def a_to_b(tick, seed, rate=0.1, n_events=10_000):
    """Type 0 excites type 1 after a mean wait of 1, and nothing else excites anything."""
    return floored(Hawkes.from_params([rate, rate], A_TO_B, 1.0).simulate(n_events / 2.5 / rate, seed=seed), tick)


def one_type(tick, seed, rate=0.1, n_events=10_000):
    return floored(Hawkes.from_params(rate, 0.5, 1.0).simulate(n_events / 2 / rate, seed=seed), tick)


def doubled(tick, seed, n_events=10_000):
    """One event a second, and every tenth row twice."""
    times = one_type(tick, seed, 0.5, n_events).times
    return Events(np.r_[times, times[::10]], window=(0, n_events))


def in_ticks(shape, tick, seed, branching=0.0, n_events=5000):
    """Date-times over four weeks, rounded down to a unit of NumPy's. A child comes after an hour."""
    rng, lags = np.random.default_rng(seed), backgrounds.exponential(1 / 24)
    days = backgrounds.simulate(rng, shape, n_events, branching, lags)
    moments = (backgrounds.MONDAY + (days * 86_400e6).astype("m8[us]")).astype(f"M8[{tick}]")
    return Events(moments, unit="hours", hours="all")


def dates(seed, branching, n_weeks=150, rate=3.0):
    """Dates alone, with a quiet weekend. A child comes after a day."""
    rng, n_days = np.random.default_rng(seed), 7 * n_weeks
    counts = rng.poisson(rate * backgrounds.weekly(np.arange(n_days)))
    generations = [np.arange(n_days).repeat(counts) + rng.random(counts.sum())]
    while len(generations[-1]):
        parents = generations[-1].repeat(rng.poisson(branching, len(generations[-1])))
        generations.append(parents + rng.standard_exponential(len(parents)))
    days = np.concatenate(generations).astype(int)
    return Events(backgrounds.MONDAY.astype("M8[D]") + days[days < n_days], unit="days")


def cases():
    for rate in (0.1, 0.5):
        for tick in (1, 3, 10):
            yield Case(f"a -> b, rate {rate}, tick {tick}: b -> a", partial(a_to_b, tick, rate=rate), 1, 0)
            yield Case(f"One type, rate {rate}, tick {tick}", partial(one_type, tick, rate=rate), 1, 0.5)
    yield Case("200 events in a tick of 1", partial(one_type, 1, rate=100, n_events=60_000), 1, 0.5)
    for tick in (0.001, 0.01):
        yield Case(f"Every tenth row doubled, tick {tick}", partial(doubled, tick), 1, 0.5)
    yield Case("Noise, in hours", partial(in_ticks, "constant", "h"), np.nan, 0)
    yield Case("Daily rhythm, in hours", partial(in_ticks, "daily rhythm", "h"), np.nan, 0)
    yield Case("Daily rhythm and excitation, in hours", partial(in_ticks, "daily rhythm", "h", branching=0.5), 1, 0.5)
    yield Case("Weekly rhythm, dates", partial(dates, branching=0), np.nan, 0)
    yield Case("Weekly rhythm and excitation, dates", partial(dates, branching=0.5), 1, 0.5)


def measure(case, model):
    """The influence, the decay over the truth, and whether the 95% intervals hold the true ones."""
    low, high = (end[-1, 0] for end in model.interval("influence"))
    slowest, fastest = model.interval("decay")
    holds_decay = np.nan if np.isnan(case.decay) else slowest <= case.decay <= fastest
    return model.influence_[-1, 0], model.decay_ / case.decay, low <= case.influence <= high, holds_decay


def row(case, seeds):
    samples = [case.simulate(seed) for seed in range(seeds)]
    cells = [case.name, f"{case.influence:g}"]
    for method in ("auto", "exact"):
        found = np.array([measure(case, Hawkes(method=method).fit(events)) for events in samples], dtype=float)
        figures = [*np.median(found[:, :2], axis=0), *found[:, 2:].mean(axis=0)]
        cells += ["" if np.isnan(figure) else f"{figure:.2f}" for figure in figures]
    return f"| {' | '.join(cells)} |"


def main(seeds: int) -> None:
    print(f"Rounded times. Medians over {seeds} seeds, and the shares of 95% intervals that hold the truth.\n")
    figures = ["influence", "decay / truth", "influence held", "decay held"]
    heads = ["Case", "True influence", *(f"{method}: {each}" for method in ("Default", "Exact") for each in figures)]
    print(f"| {' | '.join(heads)} |\n|{'---|' * len(heads)}")
    for case in cases():
        print(row(case, seeds), flush=True)
