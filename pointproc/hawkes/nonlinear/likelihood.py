"""The log-likelihood under a link, and what else a pass over the spells gives."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from pointproc._ext.nonlinear import Passes
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.spells import Schedule, Spells
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils import parallel
from pointproc.utils.checks import Flags, Floats, Ints

NODES = 16  # of a panel, as in the compiled core
# On a panel's highest Legendre coefficients. The error of its integral is less, and where the intensity is smooth it
# is about their square.
EXACT = 1e-7
SEARCHING = 1e-3
CELLS_AT_ONCE = 1 << 23  # spells times types, which bounds the memory


class Sums(NamedTuple):
    """By target. The log-likelihood is `logs - integral`, and `curvature` is its negative Hessian."""

    logs: Floats
    integral: Floats
    logs_gradient: Floats
    integral_gradient: Floats
    curvature: Floats | None

    @property
    def slope(self) -> Floats:
        return self.logs_gradient - self.integral_gradient

    def of(self, rows: Flags) -> "Sums":
        """Of some of its targets."""
        return Sums._make(None if each is None else each[rows] for each in self)


@cache
def _rule() -> Floats:
    """Gauss-Lobatto quadrature on [0, 1], laid out as `rule_t`."""
    from numpy.polynomial import legendre

    highest = legendre.Legendre.basis(NODES - 1)
    nodes = np.r_[-1, np.sort(highest.deriv().roots().real), 1]
    to_coefficients = np.linalg.inv(legendre.legvander(nodes, NODES - 1))
    running = legendre.legval(nodes, legendre.legint(to_coefficients, lbnd=-1)) / 2
    return np.concatenate([(nodes + 1) / 2, to_coefficients[0], to_coefficients[-2:].ravel(), running.ravel()])


class Likelihood:
    """Spells under one wiring and one set of rates. Weights and scales vary from call to call."""

    def __init__(self, spells: Spells, wiring: Wiring, rates: Floats, n_jobs: int | None) -> None:
        self.spells, self.wiring, self.rates = spells, wiring, rates
        self._targets = np.arange(wiring.n_types, dtype=np.int32)
        self._passes = Passes(
            spells.for_core,
            wiring.link.code,
            rates,
            wiring.sources,
            wiring.n_sources,
            wiring.n_inputs,
            wiring.baseline.n_pieces,
            _rule(),
            parallel.resolve_jobs(n_jobs),
        )

    def value(self, process: LinkedProcess) -> float:
        """The log-likelihood."""
        logs, integrals = self._passes.sums(process.theta, process.scales, self._targets, 0, EXACT).T
        return float(logs.sum() - integrals.sum())

    def sums(self, theta: Floats, scales: Floats, targets: Ints, tolerance: float, with_curvature: bool = True) -> Sums:
        """For these targets alone."""
        size, order = theta.shape[1], 2 if with_curvature else 1
        found = self._passes.sums(theta, scales, targets.astype(np.int32), order, tolerance)[targets]
        curvature = None
        if with_curvature:
            lower = found[:, 2 + 2 * size :].reshape(-1, size, size)
            curvature = np.where(np.tri(size, dtype=bool), lower, lower.swapaxes(1, 2))
        return Sums(found[:, 0], found[:, 1], found[:, 2 : 2 + size], found[:, 2 + size : 2 + 2 * size], curvature)

    def by_type(self, process: LinkedProcess, tolerance: float = EXACT) -> Iterator[tuple[int, Floats, Floats]]:
        """Each type, with its intensity at the end of each spell, and its integral over each that was watched."""
        n_spells = len(self.spells.times)
        batch = CELLS_AT_ONCE // n_spells + 1
        for first in range(0, len(self._targets), batch):
            targets = self._targets[first : first + batch]
            intensities, integrals = np.zeros((2, len(targets), n_spells))
            self._passes.sums(process.theta, process.scales, targets, 0, tolerance, intensities, integrals)
            yield from zip(targets.tolist(), intensities, integrals, strict=True)

    def at_events(self, process: LinkedProcess, tolerance: float = EXACT) -> tuple[Floats, Floats]:
        """By spell: the log intensity of the scored event that ends it or else 0, and the integral of all types."""
        intensities, expected = np.ones(len(self.spells.times)), np.zeros(len(self.spells.times))
        for code, of_type, integrals in self.by_type(process, tolerance):
            np.copyto(intensities, of_type, where=self.spells.outcomes == code)
            expected += integrals
        with np.errstate(divide="ignore"):
            return np.log(intensities), expected

    def mean_waits(self, process: LinkedProcess, after: Ints, schedule: Schedule) -> Floats:
        """The mean wait for the next event after each of these spells."""
        times = np.full(len(self.spells.times), np.nan)
        times[after] = self.spells.times[after]
        return self._passes.mean_waits(process.theta, process.scales, EXACT, times, *schedule)[after]
