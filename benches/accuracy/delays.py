"""Delays and influence that varies, simulated: when the default takes a delay, and how often the intervals cover."""

from functools import partial

import numpy as np

from pointproc import Events, Hawkes
from pointproc.hawkes import Gamma, Periodic, Piecewise

N_EVENTS = 2000
SERIAL_INTERVAL = Gamma(6, 2.5)
DAYS = 120


def daily(events, tick=1):
    sequences = events.sequences if events.n_sequences > 1 else None
    times = np.floor(events.times / tick) * tick
    return Events(times, events.types, sequences, window=events.window, resolution=tick)


def steady(seed, influence=0.6, rate=0.1, read=lambda events: events, **kernel):
    model = Hawkes.from_params(rate, influence, **kernel)
    return read(model.simulate(N_EVENTS * (1 - model.spectral_radius_) / model.baseline_.mean(), seed=seed))


CHOICES = {
    "No excitation": partial(steady, influence=0, decay=1),
    "An exponential": partial(steady, decay=0.5),
    "An exponential, on days": partial(steady, decay=1.5, read=daily),
    "Two exponentials": partial(steady, influence=[0.3, 0.3], decay=[0.1, 3]),
    "An exponential and a rhythm": partial(steady, rate=[0.05, 0.3], decay=0.5, baseline_form=Periodic(24, 2)),
    "A delay of 6 ± 2.5": partial(steady, kernel=SERIAL_INTERVAL),
    "The same, on days": partial(steady, kernel=SERIAL_INTERVAL, read=daily),
    "The same, with an influence of 0.2": partial(steady, influence=0.2, kernel=SERIAL_INTERVAL),
    "A delay of 3 ± 0.4, on days": partial(steady, kernel=Gamma(3, 0.4), read=daily),
    "A delay of 200 ± 5": partial(steady, kernel=Gamma(200, 5)),
    "A delay of 3 ± 2": partial(steady, kernel=Gamma(3, 2)),
}


def wave(days):
    return 1 + 0.6 * np.cos(2 * np.pi * days / 80)


def lockdown(days):
    return np.where(days < 40, 1.6, 0.7)


def constant(days):
    return np.full(len(days), 0.8)


# The reproduction number, the daily imports, how the events are read, and the kernel that the fit is given.
EPIDEMICS = {
    "Constant": (constant, 1, daily, SERIAL_INTERVAL),
    "A wave": (wave, 0.5, daily, SERIAL_INTERVAL),
    "A wave, crowded days": (wave, 30, daily, SERIAL_INTERVAL),
    "A wave, bins of six days": (wave, 5, partial(daily, tick=6), SERIAL_INTERVAL),
    "A wave, with the delay learned": (wave, 0.5, lambda events: events, "gamma"),
    "A sudden fall": (lockdown, 0.5, daily, SERIAL_INTERVAL),
}


def choice(simulate, seed):
    """Whether a delay was chosen, and whether the intervals of its mean and spread then hold the truth."""
    model, truth = Hawkes(n_jobs=1).fit(simulate(seed)), simulate.keywords.get("kernel")
    if not (is_delay := isinstance(model.kernel_, Gamma) and model.influence_.any()) or truth is None:
        return is_delay, False, False
    ends = {name: model.interval(name) for name in truth.values}
    return True, *(ends[name][0] < value < ends[name][1] for name, value in truth.values.items())


def band(reproduction, imports, read, kernel, seed):
    """The share of days on which the band holds the truth, its median width, and the median error."""
    days = np.arange(DAYS) + 0.5
    varying = {"varying_influence": Piecewise(np.arange(1, DAYS)), "influence_factors": reproduction(days)}
    events = Hawkes.from_params(imports, 1, kernel=SERIAL_INTERVAL, **varying).simulate(DAYS, seed=seed)
    model = Hawkes(kernel=kernel, varying_influence="smooth", n_jobs=1).fit(read(events))
    truth, (lower, upper) = reproduction(days), model.interval("reproduction", times=days)
    error = np.median(np.abs(model.reproduction(days) - truth))
    return len(events), np.mean((lower <= truth) & (truth <= upper)), np.median(upper - lower), error


def main(seeds: int) -> None:
    print(
        f"| Truth | Of {seeds} fits, with a delay | 95% interval holds the mean | And the spread |\n|---|---|---|---|"
    )
    for name, simulate in CHOICES.items():
        counts = np.sum([choice(simulate, seed) for seed in range(seeds)], axis=0)
        shown = counts if "kernel" in simulate.keywords else [counts[0], "", ""]
        print(f"| {name} | {' | '.join(map(str, shown))} |", flush=True)
    print("\n| Reproduction number | Events | Days in the 95% band | Its width | Error |\n|---|---|---|---|---|")
    for name, case in EPIDEMICS.items():
        n_events, covered, width, error = np.mean([band(*case, seed) for seed in range(seeds)], axis=0)
        print(f"| {name} | {n_events:,.0f} | {covered:.0%} | {width:.2f} | {error:.3f} |", flush=True)
