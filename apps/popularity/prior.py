"""The growth model that ships with the package: bands on a grid of ages and horizons, and nothing of any post."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from pointproc.apps.popularity.bands import RATIO, Band, fit_band
from pointproc.apps.popularity.response import Response
from pointproc.apps.popularity.spans import Spans
from pointproc.apps.popularity.threads import ThreadAges
from pointproc.utils.checks import Floats
from pointproc.utils.files import AnyPath, whole_file

SHIPPED = Path(__file__).with_name("prior.npz")
AGES = 3600 * RATIO ** np.arange(-5, 5)  # in seconds: from 15 s to 81 h
HORIZONS = AGES[1:]
# Events differ, so the intervals are those of a model learned from only this many of an export's own threads.
_WORTH_IN_THREADS = 5


@dataclass(frozen=True)
class GrowthPrior:
    """A band's parameters, each as `[age, horizon, parameter]`. Those of the response count from the neutral ones."""

    response: Floats
    bins: Floats
    total: Floats

    @classmethod
    def fit(cls, threads: ThreadAges) -> GrowthPrior:
        """Learn from threads of which many were watched for a week."""

        def parameters(age: float, horizon: float) -> tuple[Floats, Floats, Floats]:
            response = Response(age, horizon)
            band = fit_band(threads, Spans(None, horizon, n_bins=10), response)
            return band.response - response.neutral, band.bins, band.total

        cells = [parameters(age, horizon) for age in AGES for horizon in HORIZONS]
        return cls(*(np.reshape(part, (len(AGES), len(HORIZONS), -1)) for part in zip(*cells, strict=True)))

    def band(self, response: Response) -> Band:
        """The band for any age and reach: between those of the grid, or at its edge."""
        weights = np.outer(_weights(response.age, AGES), _weights(response.reach, HORIZONS))
        shift, bins, total = (np.tensordot(weights, table) for table in (self.response, self.bins, self.total))
        return Band(response.neutral + shift, bins, total, _WORTH_IN_THREADS)

    def save(self, path: AnyPath) -> None:
        """Write the three tables as NumPy arrays."""
        with whole_file(path) as file:
            np.savez(file, response=self.response, bins=self.bins, total=self.total)


@cache
def shipped_prior() -> GrowthPrior:
    """The prior that `python -m pointproc.apps.popularity.rebuild` wrote."""
    with np.load(SHIPPED) as tables:
        return GrowthPrior(tables["response"], tables["bins"], tables["total"])


def _weights(value: float, grid: Floats) -> Floats:
    """The weight of each point of a grid in a linear interpolation on the log scale."""
    steps = np.arange(len(grid))
    place = np.interp(np.log(value), np.log(grid), steps)
    return np.asarray(np.maximum(1 - np.abs(steps - place), 0))
