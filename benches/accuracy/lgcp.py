"""How often the bands and forecasts of `LGCP()` and `Poisson()` hold the truth, on simulated events."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pointproc import Events, Poisson
from pointproc.apps.markdown import markdown_table
from pointproc.gp import LGCP
from pointproc.poisson import simulate_intensity
from pointproc.utils.checks import Floats

LEVEL = 0.9
GRID = (np.arange(100) + 0.5) / 100  # the window is (0, 1)
SHAPES: dict[str, Callable[[Floats], Floats]] = {
    "constant": np.ones_like,
    "wave": lambda t: np.exp(np.sin(15 * t)),
    "bump": lambda t: 1 + 4 * np.exp(-(((t - 0.5) / 0.05) ** 2) / 2),
}
SIZES = (30, 100, 300, 1000, 3000)


class Scores(NamedTuple):
    """Means over samples."""

    coverage: float  # the share of the window in which the band holds the true rate
    width: float  # of the band, over the true rate
    error: float  # the root mean square of the log of the expected rate over the true one
    peaks: float  # whether the highest expected rate is twice the lowest


def sample(shape: str, n_events: int, seed: int) -> tuple[Events, Floats]:
    """Events with this expected number, and their rate on `GRID`."""
    scale = n_events / SHAPES[shape](GRID).mean()
    truth = scale * SHAPES[shape](GRID)
    return simulate_intensity(lambda t: scale * SHAPES[shape](t), 1.1 * truth.max(), 1, seed=seed), truth


def band_scores(shape: str, n_events: int, seeds: int) -> Scores:
    """The scores of the default LGCP."""
    rows = []
    for seed in range(seeds):
        events, truth = sample(shape, n_events, seed)
        model = LGCP().fit(events)
        rate, (lower, upper) = model.intensity(GRID), model.band(GRID, LEVEL)
        coverage = np.mean((lower <= truth) & (truth <= upper))
        error = np.sqrt(np.mean(np.log(rate / truth) ** 2))
        rows.append((coverage, np.mean((upper - lower) / truth), error, rate.max() > 2 * rate.min()))
    return Scores(*np.mean(rows, axis=0))


def forecast_coverage(kind: type[Poisson | LGCP], n_events: int, seeds: int) -> float:
    """At a constant rate, the chance that the interval for the next window holds its count."""
    from scipy.stats import poisson

    chances = []
    for seed in range(seeds):
        model = kind().fit(sample("constant", n_events, seed)[0])
        lower, upper = model.forecast(None, [1, 2], seed, n_samples=500).interval(LEVEL)
        chances.append(poisson.cdf(upper, n_events) - poisson.cdf(lower - 1, n_events))
    return float(np.mean(chances))


def main(seeds: int) -> None:
    """Print the tables, over this many samples a row."""
    header = ["rate", "events", "90% band covers", "width / rate", "error of log rate", "shows a twofold peak"]
    rows = [
        [shape, str(n_events), *(f"{score:.2f}" for score in band_scores(shape, n_events, seeds))]
        for shape in SHAPES
        for n_events in SIZES
    ]
    print(markdown_table(header, rows), end="\n\n")
    header = ["events at a constant rate", "Poisson's 90% forecast covers", "LGCP's"]
    rows = [
        [str(n_events), *(f"{forecast_coverage(kind, n_events, seeds):.2f}" for kind in (Poisson, LGCP))]
        for n_events in SIZES
    ]
    print(markdown_table(header, rows))
