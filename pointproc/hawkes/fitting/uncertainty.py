"""Standard errors, from the observed information.

Targets share only the shape's common values, so the information is block-diagonal but for a narrow border. The blocks
in theta are exact; the rest comes from differences of exact gradients.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from pointproc.hawkes.fitting.profile import Data, Rules
from pointproc.hawkes.model.process import Parameters, Process
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.limits import refuse_above

STEP = 1e-5
MOST_HESSIAN = 1 << 24  # doubles in one sweep
MAX_COUPLED = 4000  # parameters in one block
ALL_WEIGHTS = 128  # up to this many for a target, weights estimated at 0 count as uncertain too


class Information:
    """Parameters are numbered: theta first, then the learned values of the shape, each as its logarithm but for the
    mark exponent."""

    def __init__(self, process: Process, data: Data, rules: Rules, names: list[str], with_zeros: bool) -> None:
        self.process, self.data, self.rules, self.names = process, data, rules, names
        layout, values = process.layout, process.shape.values
        self.sums = data.at(layout, process.shape)
        self.values = np.concatenate([process.theta, *(np.ravel(values[name]) for name in names)])
        ends = layout.size + np.cumsum([0, *(np.size(values[name]) for name in names)])
        self.places = {name: np.arange(ends[i], ends[i + 1]) for i, name in enumerate(names)}
        self.units = np.r_[np.ones(layout.size), self.values[layout.size :]]
        self.units[self.places.get("mark_exponent", [])] = 1
        low, high = rules.limits(layout)
        widths = np.diff(layout.row_start)
        roomy = ((widths <= ALL_WEIGHTS) & (data.counts >= 5 * widths))[layout.owners]
        inside = (process.theta > low) | (roomy & (low == 0) & with_zeros)
        self.free = np.ones(len(self.values), dtype=bool)
        self.free[: layout.size] = inside & (process.theta < high) & (self.sums.cost > 0)
        if "decay" in names:
            decay, children = self.values[self.places["decay"]], process.shape.kernel.gather(layout, process.weights)
            slowest, fastest = rules.bounds["decay"]
            self.free[self.places["decay"]] = (
                (np.ravel(children) > 0) & (decay > slowest * 1.001) & (decay < fastest / 1.001)
            )
        if "gamma" in names:
            self.free[self.places["gamma"]] = values["gamma"] > 1e-6

    def _gradient(self, values: Floats) -> Floats:
        layout, shape = self.process.layout, self.process.shape
        moved = {name: values[at].reshape(np.shape(shape.values[name])) for name, at in self.places.items()}
        sums = self.data.at(layout, shape.moved(moved))
        found, slopes = sums.derivatives(values[: layout.size], self.names)
        gradient = np.concatenate(
            [found[layout.n_types :] - sums.cost, *(np.ravel(slopes[name]) for name in self.names)]
        )
        return np.asarray(gradient * self.units)

    @cached_property
    def _gradient_here(self) -> Floats:
        return self._gradient(self.values)

    def column(self, places: Any) -> Floats:
        """The information times the indicator of these parameters."""
        change = np.zeros(len(self.values))
        change[places] = STEP
        if np.min(places) < self.process.layout.size:  # a step that adds or takes a small share of its events
            change[places] *= max(self.values[places], 0.01 / self.sums.cost[places])
        return np.asarray((self._gradient_here - self._gradient(self.values + change * self.units)) / change.max())

    def _hessians(self) -> Iterator[tuple[Ints, Floats]]:
        """For each target, its free weights and their information."""
        layout, theta = self.process.layout, self.process.theta
        free = np.flatnonzero(self.free[: layout.size])
        owners = layout.owners[free]
        sizes = np.bincount(owners, minlength=layout.n_types)
        batches = np.cumsum(sizes**2) // MOST_HESSIAN
        ridge = layout.pack(0, self.rules.l2)
        for batch in np.unique(batches):
            own, rows = sizes * (batches == batch), free[batches[owners] == batch]
            starts, at = np.r_[0, np.cumsum(own)], np.r_[0, np.cumsum(own**2)]
            chosen = (rows - layout.row_start[layout.owners[rows]]).astype(np.int32)
            found = self.sums.sums(theta, True, (chosen, starts, at, False))[layout.n_types + layout.size :]
            for j in np.flatnonzero(own):
                lower, places = np.tril(found[at[j] : at[j + 1]].reshape(own[j], -1)), rows[starts[j] : starts[j + 1]]
                yield places, lower + np.tril(lower, -1).T + np.diag(ridge[places])

    def blocks(self) -> Iterator[tuple[Ints, Floats]]:
        """The diagonal blocks. Decays of a target's own join its weights; gammas join all targets into one block."""
        layout, by = self.process.layout, self.process.shape.kernel.by
        blocks = self._hessians()
        if by != "shared" and "decay" in self.names:
            starts = layout.starts if by == "pair" else np.arange(layout.n_types + 1)
            blocks = self._with_decays(blocks, self.places["decay"][0] + starts)
        return iter([self._with_gammas(list(blocks))]) if "gamma" in self.names else blocks

    def _with_decays(self, blocks: Iterator[tuple[Ints, Floats]], starts: Ints) -> Iterator[tuple[Ints, Floats]]:
        sizes = np.diff(starts)
        columns = np.array([self.column(starts[:-1][sizes > i] + i) for i in range(sizes.max())])
        for places, block in blocks:
            j = self.process.layout.owners[places[0]]
            own = np.flatnonzero(self.free[starts[j] : starts[j + 1]])
            yield _bordered(places, block, starts[j] + own, columns[own])

    def _with_gammas(self, blocks: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
        from scipy.linalg import block_diag

        places, gammas = np.concatenate([places for places, _ in blocks]), self.places["gamma"]
        gammas = gammas[self.free[gammas]]
        refuse_above(len(places) + len(gammas), MAX_COUPLED, "coupled parameters for standard errors")
        whole = block_diag(*(block for _, block in blocks), np.diag(self.column(gammas)[gammas]))
        whole[: len(places), len(places) :] = [self.column(place)[gammas] for place in places]
        whole[len(places) :, : len(places)] = whole[: len(places), len(places) :].T
        return np.r_[places, gammas], whole

    def _inverse(self, places: Ints, block: Floats) -> Floats:
        if "gamma" not in self.names or self.rules.bounds["baseline"][1] < np.inf:
            return _inverse(block)
        # Only changes that keep the mean of gamma count.
        normal = np.where(np.isin(places, self.places["gamma"]), self.units[places], 0)
        inverse = _inverse(block + np.outer(normal, normal))
        along = inverse @ normal
        return np.asarray(inverse - np.outer(along, along) / (normal @ along))

    def variances(self) -> Floats:
        separate = {"gamma"} | ({"decay"} if self.process.shape.kernel.by != "shared" else set())
        common = [at for name in self.names if name not in separate for at in self.places[name] if self.free[at]]
        border = np.array([self.column(place) for place in common]).reshape(len(common), len(self.values)).T
        variances, pulls, corner = np.full(len(self.values), np.nan), np.zeros(border.shape), border[common]
        for places, block in self.blocks():
            inverse = self._inverse(places, block)
            variances[places] = inverse.diagonal()
            pulls[places] = np.nan_to_num(inverse) @ border[places]
            corner = corner - border[places].T @ pulls[places]
        covariance = _inverse((corner + corner.T) / 2)
        variances += np.einsum("ia,ab,ib->i", pulls, covariance, pulls)
        variances[common] = covariance.diagonal()
        return np.asarray(np.where(variances >= 0, variances, np.nan) * self.units**2)


def _bordered(places: Ints, block: Floats, added: Ints, rows: Floats) -> tuple[Ints, Floats]:
    return np.r_[places, added], np.block([[block, rows[:, places].T], [rows[:, places], rows[:, added]]])


def _inverse(matrix: Floats) -> Floats:
    """The inverse; NaN for parameters that the matrix does not determine."""
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    sizes, vectors = np.linalg.eigh(np.nan_to_num(matrix / scale / scale[:, None]))
    kept = sizes > 1e-11
    inverse = (vectors[:, kept] / sizes[kept]) @ vectors[:, kept].T / scale / scale[:, None]
    lost = (vectors[:, ~kept] ** 2).sum(axis=1) > 1e-4
    inverse[lost], inverse[:, lost] = np.nan, np.nan
    return np.asarray(inverse)


def standard_errors(process: Process, data: Data, rules: Rules, names: list[str]) -> Parameters:
    """NaN for a parameter that is fixed, on a bound or not determined."""
    # On a bound the information need not be positive definite; the weights at 0 then count as known.
    for with_zeros in (True, False)[process.layout.n_slots > 3 :]:
        information = Information(process, data, rules, names, with_zeros)
        errors = np.sqrt(information.variances())
        if not np.isnan(errors[information.free]).any() or process.theta[information.free[: len(process.theta)]].all():
            break
    shown = {
        name: errors[information.places[name]].reshape(np.shape(value))
        if name in names
        else np.full(np.shape(value), np.nan)
        for name, value in process.shape.values.items()
    }
    return process.present(errors[: process.layout.size], shown)
