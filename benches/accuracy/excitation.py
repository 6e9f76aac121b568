"""The branching ratio where the background varies, and what the default's caution costs where it does not."""

import time
import warnings

import numpy as np

from benches.accuracy import backgrounds
from benches.accuracy.backgrounds import DAYS, SHAPES, dated, exponential, power_law, simulate
from pointproc import Events, Hawkes

SIZES = (300, 2000, 20_000)
EXCITED = 0.1  # a branching ratio above this is called excitation


def one_type(shape, branching=0.0, lags=None):
    return lambda rng, n: dated(simulate(rng, shape, n, branching, lags))


def plain_numbers(shape, branching=0.0):
    return lambda rng, n: Events(simulate(rng, shape, n, branching), window=(0, DAYS))


def joined(parts, column):
    """Independent simulations as the types, or the sequences, of one data set."""
    return dated(np.concatenate(parts), **{column: np.repeat(np.arange(len(parts)), [len(part) for part in parts])})


def independent(column, shapes, branching=0.0):
    return lambda rng, n: joined([simulate(rng, shape, n / len(shapes), branching) for shape in shapes], column)


def unequal_sequences(n_sequences, shape, branching):
    def draw(rng, n):
        sizes = n / n_sequences * rng.gamma(3, 1 / 3, n_sequences)
        return joined([simulate(rng, shape, size, branching) for size in sizes], "sequences")

    return draw


def with_marks(shape, branching):
    """Each event's children are in proportion to exp(mark), and the marks are uniform."""

    def draw(rng, n):
        times = [backgrounds.immigrants(rng, SHAPES[shape], n * (1 - branching))]
        marks = [rng.uniform(0, 2, len(times[0]))]
        while len(times[-1]):
            parents = times[-1].repeat(rng.poisson(branching * np.exp(marks[-1]) * 2 / np.expm1(2)))
            children = parents + rng.exponential(1 / 96, len(parents))
            times.append(children[children < DAYS])
            marks.append(rng.uniform(0, 2, len(times[-1])))
        return dated(np.concatenate(times), marks=np.concatenate(marks))

    return draw


def by_night(days):
    return backgrounds.daily(days + 0.5)


# Each case: how to draw it, and the true branching ratio.
CASES = {
    **{shape: (one_type(shape), 0.0) for shape in SHAPES},
    **{f"{shape}, excited": (one_type(shape, 0.4), 0.4) for shape in ("daily x weekly x trend", "two rush hours")},
    **{f"{shape}, excited": (one_type(shape, 0.3), 0.3) for shape in ("level shift", "outage")},
    "constant, weak": (one_type("constant", 0.2, exponential(1 / 72)), 0.2),
    "constant, slow kernel (6 hours)": (one_type("constant", 0.8, exponential(1 / 4)), 0.8),
    "constant, slow kernel (12 hours)": (one_type("constant", 0.8, exponential(1 / 2)), 0.8),
    "constant, power law": (one_type("constant", 0.7, power_law(1e-4, 1.5)), 0.7),
    "daily rhythm, power law": (one_type("daily rhythm", 0.5, power_law(1e-4, 1.5)), 0.5),
    **{f"{shape}, in plain numbers": (plain_numbers(shape), 0.0) for shape in ("office hours", "three steps")},
    "10 types, one rhythm": (independent("types", ["daily rhythm"] * 10), 0.0),
    "3 types, one trend, excited": (independent("types", ["trend"] * 3, 0.4), 0.4),
    "4 types, each its own": (independent("types", ["daily rhythm", by_night, "level shift", "constant"]), 0.0),
    "2 types, each its own, excited": (independent("types", ["office hours", "hump"], 0.4), 0.4),
    "20 sequences, one rhythm": (independent("sequences", ["daily rhythm"] * 20), 0.0),
    "20 sequences, one trend, excited": (independent("sequences", ["trend"] * 20, 0.4), 0.4),
    "50 unequal sequences": (unequal_sequences(50, "constant", 0.0), 0.0),
    "50 unequal sequences, one trend, excited": (unequal_sequences(50, "trend", 0.4), 0.4),
    "marks, daily rhythm": (with_marks("daily rhythm", 0.0), 0.0),
    "marks, level shift, excited": (with_marks("level shift", 0.5), 0.5),
}


def timed_fit(events, method):
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):  # plain maximum likelihood is often not identified here
        model = Hawkes(marks=None if events.marks is None else "exp", method=method, n_jobs=1).fit(events)
    return model, time.process_time() - start


def ratios(case, n_events, seeds):
    """[seed, (default, exact)]"""
    samples = (CASES[case][0](np.random.default_rng([seed, n_events]), n_events) for seed in seeds)
    return np.array([[timed_fit(events, m)[0].spectral_radius_ for m in ("auto", "exact")] for events in samples])


def print_ratios(seeds):
    print("\nMedian branching ratio at " + " / ".join(f"{n:,}" for n in SIZES) + " events. A fit is off by over 0.1.\n")
    print("| Truth | Ratio | Default | Exact | Default's fits that are off |\n|---|---|---|---|---|")
    for case, (_, truth) in CASES.items():
        found = [ratios(case, n, range(seeds if n < 10_000 else seeds // 5 + 1)) for n in SIZES]
        medians = (" / ".join(f"{np.median(each[:, column]):.2f}" for each in found) for column in (0, 1))
        off = " / ".join(f"{np.mean(np.abs(each[:, 0] - truth) > EXCITED):.0%}" for each in found)
        print(f"| {case} | {truth:g} | {' | '.join(medians)} | {off} |", flush=True)


def print_plain_truths(seeds):
    print("\nA constant background and one exponential.\n")
    print("| Types | Events | Ratio | Called excited | Equal to the exact fit | Default, ms | Exact, ms |")
    print("|---|---|---|---|---|---|---|")
    rows = [(1, n, 0.0) for n in (300, 2000)] + [(1, 2000, 0.2)] + [(1, n, 0.5) for n in (1000, 20_000, 400_000)]
    for n_types, n_events, branching in [*rows, (3, 20_000, 0.5)]:
        influence = (np.eye(n_types) + 1) / (n_types + 1) * branching
        truth = Hawkes.from_params(np.full(n_types, (1 - branching) / n_types), influence, 1.0)
        found = []
        for seed in range(max(10 * seeds * 2000 // max(n_events, 2000), 5)):
            events = truth.simulate(n_events, seed=seed)
            (default, spent), (exact, least) = timed_fit(events, "auto"), timed_fit(events, "exact")
            is_equal = np.allclose(default.influence_, exact.influence_, atol=1e-5)
            found.append((default.spectral_radius_ > EXCITED, is_equal, spent, least))
        (excited, equal), (spent, least) = np.mean(found, axis=0)[:2], 1e3 * np.median(found, axis=0)[2:]
        print(f"| {n_types} | {n_events:,} | {branching} | {excited:.1%} | {equal:.1%} | {spent:.1f} | {least:.1f} |")


def main(seeds: int) -> None:
    print_ratios(seeds)
    print_plain_truths(seeds)
