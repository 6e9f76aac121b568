"""Truths drawn at random: a rhythm, a week, a change of level, a kernel and a clock, in any combination."""

import numpy as np

from benches.accuracy import backgrounds
from benches.accuracy.backgrounds import DAYS
from benches.accuracy.excitation import EXCITED, timed_fit
from pointproc import Events

SAMPLES_IN_SEED = 10


def flat(days):
    return np.ones(len(days))


def draw_level(rng):
    """The background, as a function of days."""
    depth, phase, opens, closes, night, weekend = rng.uniform(
        [0.3, 0, 0.25, 0.6, 0.02, 0.1], [0.9, 1, 0.4, 0.9, 0.4, 0.7]
    )
    growth, change, log_step, turns = rng.uniform([-2.5, 0.1 * DAYS, -1.6, 1], [2.5, 0.8 * DAYS, 1.6, 3])
    rhythms = [
        flat,
        lambda days: 1 + depth * np.sin(2 * np.pi * (days + phase)),
        lambda days: np.where((days % 1 > opens) & (days % 1 < closes), 1, night),
    ]
    weeks = [flat, flat, lambda days: np.where(days % 7 >= 5, weekend, 1)]
    changes = [
        flat,
        lambda days: np.exp(growth * days / DAYS),
        lambda days: np.exp(log_step * (days > change)),
        lambda days: (days < change) | (days > change + DAYS / 10),
        lambda days: 1 + 0.6 * np.sin(2 * np.pi * turns * days / DAYS),
    ]
    parts = [rng.choice(choices) for choices in (rhythms, weeks, changes)]
    return lambda days: np.prod([part(days) for part in parts], axis=0)


def draw_lags(rng, mean_gap):
    """A child comes after a twentieth of a mean gap to two of them."""
    wait = mean_gap * np.exp(rng.uniform(np.log(0.05), np.log(2)))
    kernels = [
        backgrounds.exponential(wait),
        backgrounds.power_law(wait / 5, 1.8),
        lambda rng, n: rng.exponential(wait * rng.choice([0.1, 2], n)),
        lambda rng, n: rng.gamma(4, wait / 4, n),
    ]
    return rng.choice(kernels)


def measured(n_events, seed):
    """The true branching ratio, and for the default and the exact fit: the estimate and whether its interval holds."""
    rng = np.random.default_rng([seed, n_events])
    truth = rng.choice([0, 0, 0.2, 0.4, 0.6])
    days = backgrounds.simulate(rng, draw_level(rng), n_events, truth, draw_lags(rng, DAYS / n_events))
    moments = backgrounds.MONDAY + (days * 86_400e6).astype("m8[us]")
    events = Events(moments.astype(rng.choice(["M8[us]", "M8[s]"])), unit="hours", hours="all")
    found = [truth]
    for method in ("auto", "exact"):
        model, _ = timed_fit(events, method)
        lower, upper = model.interval("spectral_radius")
        found += [model.spectral_radius_, lower <= truth <= upper]
    return found


def main(seeds: int) -> None:
    print(f"The branching ratio of {SAMPLES_IN_SEED * seeds} simulated samples for each size.\n")
    print("| Events | Fit | Median error | Off by over 0.1 | Noise called excited | 95% interval holds |")
    print("|---|---|---|---|---|---|")
    for n_events in (2000, 12_000):
        truths, *columns = np.array([measured(n_events, seed) for seed in range(SAMPLES_IN_SEED * seeds)]).T
        for name, (ratios, holds) in (("Default", columns[:2]), ("Exact", columns[2:])):
            errors, is_false = np.abs(ratios - truths), ratios[truths == 0] > EXCITED
            shares = (f"{np.mean(each):.0%}" for each in (errors > EXCITED, is_false, holds))
            print(f"| {n_events:,} | {name} | {np.median(errors):.3f} | {' | '.join(shares)} |", flush=True)
