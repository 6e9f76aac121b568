"""Simulated events over 28 days whose background varies. The simulator shares no code with the package."""

import numpy as np

from pointproc import Events

DAYS = 28
MONDAY = np.datetime64("2024-04-01T00:00", "us")


def hour(days):
    return days % 1 * 24


def is_workday(days):
    return days % 7 < 5


def between(values, low, high):
    return (values >= low) & (values < high)


def peak(values, centre, width):
    return np.exp(-(((values - centre) / width) ** 2) / 2)


def daily(days):
    return 1 + 0.8 * np.sin(2 * np.pi * (days - 0.3))


def weekly(days):
    return np.where(is_workday(days), 1.0, 0.3)


def trend(days):
    return np.exp(2 * days / DAYS)


# The level of the background, by the time in days.
SHAPES = {
    "constant": lambda days: np.ones(len(days)),
    "daily rhythm": daily,
    "office hours": lambda days: np.where(between(hour(days), 9, 17), 1, 0.1),
    "weekly rhythm": weekly,
    "trend": trend,
    "level shift": lambda days: np.where(days < 16.3, 1, 3.0),
    "daily x weekly x trend": lambda days: daily(days) * weekly(days) * trend(days),
    "outage": lambda days: 1.0 - between(days, 11.2, 14),
    "office hours on workdays": lambda days: np.where(between(hour(days), 8.72, 17.31) & is_workday(days), 1, 0.05),
    "two rush hours": lambda days: 0.15 + peak(hour(days), 8, 0.8) + 0.8 * peak(hour(days), 17.5, 1.3),
    "nightly job": lambda days: np.where(between(hour(days), 3, 3.25), 30, 1.0),
    "sawtooth": lambda days: 0.1 + days % 1,
    "hump": lambda days: 0.2 + peak(days, 17, 2.5),
    "ramp from 0": lambda days: days / DAYS,
    "three steps": lambda days: np.array([1, 2.5, 0.7, 1.6])[np.searchsorted([6.1, 12.7, 22.4], days)],
    "short outages": lambda days: 1.0 - between(days, 3, 3.6) - between(days, 19.5, 20.5),
    "faint rhythm": lambda days: 1 + 0.15 * np.sin(2 * np.pi * days),
    "period of 2.3 days": lambda days: 1 + 0.7 * np.sin(2 * np.pi * days / 2.3),
}


def exponential(mean):
    return lambda rng, n: rng.exponential(mean, n)


def power_law(cutoff, exponent):
    return lambda rng, n: cutoff * rng.pareto(exponent - 1, n)


def immigrants(rng, level, expected):
    """Times in days, by inverting the level's integral on a fine grid."""
    edges = np.linspace(0, DAYS, DAYS * 1440 + 1)
    running = np.r_[0, np.cumsum(level((edges[:-1] + edges[1:]) / 2))]
    return np.interp(rng.uniform(0, running[-1], rng.poisson(expected)), running, edges)


def with_descendants(rng, times, branching, lags):
    generations = [times]
    while len(generations[-1]):
        parents = generations[-1].repeat(rng.poisson(branching, len(generations[-1])))
        children = parents + lags(rng, len(parents))
        generations.append(children[children < DAYS])
    return np.concatenate(generations)


def simulate(rng, shape, n_events, branching=0.0, lags=None):
    """Times in days. By default a child comes after a quarter of an hour."""
    times = immigrants(rng, SHAPES.get(shape, shape), n_events * (1 - branching))
    times = with_descendants(rng, times, branching, lags or exponential(1 / 96))
    return times[SHAPES["outage"](times) > 0] if shape == "outage" else times


def dated(days, **columns):
    """Events at date-times, with rates per hour."""
    window = MONDAY, MONDAY + np.timedelta64(DAYS, "D")
    return Events(MONDAY + (days * 86_400e6).astype("m8[us]"), window=window, unit="hours", hours="all", **columns)
