"""Standard errors, from the observed information.

Targets share only the shape's common values, so the information is block-diagonal but for a narrow border. The blocks
in theta are exact; the rest comes from differences of exact gradients.
"""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.plan import Rules
from pointproc.hawkes.likelihood.protocols import Data, Sums
from pointproc.hawkes.model.parameters import DIFFERENCE_STEP, Values
from pointproc.hawkes.model.process import Figures, Process
from pointproc.hawkes.model.shape import Coordinates
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.limits import refuse_above

MOST_HESSIAN = 1 << 24  # doubles in one sweep
MAX_COUPLED = 4000  # parameters in one block

# A weight that is estimated at 0 counts as uncertain too, where its target has few weights and many events.
FEW_WEIGHTS = 128
EVENTS_PER_WEIGHT = 5
FEW_SLOTS = 3  # more components than this are too alike to be told apart, so their zeros count as known

CLEAR_OF_BOUND = 1.001  # the factor by which a value must lie inside its bounds to have a standard error
SILENT_LEVEL = 1e-6  # below this, a sequence's level is on its bound of 0
SINGULAR = 1e-11  # eigenvalues of a correlation matrix below this are rounding noise
UNDETERMINED = 1e-4  # the most of a parameter's square that may lie along such directions


class Block(NamedTuple):
    """The information of the parameters at `places`."""

    places: Ints
    information: Floats


def hessians(sums: Sums, process: Process, is_free: NDArray[np.bool_], l2: float) -> Iterator[Block]:
    """For each target, its free weights and their information."""
    layout, free = process.layout, np.flatnonzero(is_free)
    targets = layout.row_targets[free]
    all_sizes = np.bincount(targets, minlength=layout.n_types)
    batches = np.cumsum(all_sizes**2) // MOST_HESSIAN
    ridge = layout.pack(0, l2)
    for batch in np.unique(batches):
        sizes, rows = all_sizes * (batches == batch), free[batches[targets] == batch]
        row_start, entry_start = np.r_[0, np.cumsum(sizes)], np.r_[0, np.cumsum(sizes**2)]
        chosen = (rows - layout.row_start[layout.row_targets[rows]]).astype(np.int32)
        found = sums.sums(process.theta, True, (chosen, row_start, entry_start, False))
        entries = found[layout.n_types + layout.size :]
        for j in np.flatnonzero(sizes):
            lower = np.tril(entries[entry_start[j] : entry_start[j + 1]].reshape(sizes[j], -1))
            places = rows[row_start[j] : row_start[j + 1]]
            yield Block(places, lower + np.tril(lower, -1).T + np.diag(ridge[places]))


class _Known(NamedTuple):
    process: Process
    names: list[str]
    derivatives: dict[str, Floats]


# The standard errors and the posterior of a fit need the same derivatives, each of which takes several sweeps.
_LATEST: WeakKeyDictionary[Data, _Known] = WeakKeyDictionary()


def _known_about(data: Data, process: Process, names: list[str]) -> dict[str, Floats]:
    latest = _LATEST.get(data)
    if latest is None or latest.process is not process or latest.names != names:
        latest = _LATEST[data] = _Known(process, names, {})
    return latest.derivatives


class Information:
    """The observed information. Parameters are numbered: theta first, then the shape's values as searched."""

    def __init__(self, process: Process, data: Data, rules: Rules, names: list[str], with_zeros: bool) -> None:
        self.process, self.data, self.rules, self.names = process, data, rules, names
        layout, shape = process.layout, process.shape
        self.sums, self._known = data.at(layout, shape), _known_about(data, process, names)
        self.coordinates = Coordinates(shape, names)
        self.values = np.r_[process.theta, self.coordinates.flatten(shape.values)]
        self.units = np.r_[np.ones(layout.size), self.coordinates.stretch(shape.values)]
        numbers = np.arange(layout.size, len(self.values))
        self.places = {name: numbers[place] for name, place in self.coordinates.places.items()}
        free_values = self.coordinates.flatten({name: self._is_free(name) for name in names}) > 0
        self.free = np.r_[self._free_weights(with_zeros), free_values]

        # Values that belong to one target or one sequence stay out of the border.
        self.by_owner = [name for name in names if name in shape.kernel.values and shape.kernel.owner != "shared"]
        self.by_sequence = [name for name in names if shape.parameters[name].per_sequence]

    def _free_weights(self, with_zeros: bool) -> NDArray[np.bool_]:
        layout, theta = self.process.layout, self.process.theta
        low, high = self.rules.limits(layout)
        is_inside = theta > low
        if with_zeros:
            widths = np.diff(layout.row_start)
            has_room = (widths <= FEW_WEIGHTS) & (self.data.counts >= EVENTS_PER_WEIGHT * widths)
            is_inside |= has_room[layout.row_targets] & (low == 0)
        return np.asarray(is_inside & (theta < high) & (self.sums.cost > 0))

    def _is_free(self, name: str) -> Floats:
        """For each entry of a learned value, 1 if it lies inside its bounds and bears on some event."""
        shape, (low, high) = self.process.shape, self.rules.bounds[name]
        value = np.asarray(shape.values[name])
        if shape.parameters[name].per_sequence:
            return np.asarray(value > SILENT_LEVEL, dtype=float)
        if name not in shape.kernel.values or not value.ndim:  # a lone value on a bound does not count as learned
            return np.ones(value.shape)
        has_children = shape.kernel.gather(self.process.layout, self.process.weights) > 0
        return np.asarray(has_children & (value > low * CLEAR_OF_BOUND) & (value < high / CLEAR_OF_BOUND), dtype=float)

    def _gradient(self, values: Floats, left_out: Collection[str] = ()) -> Floats:
        layout = self.process.layout
        theta, shape_values = np.split(values, [layout.size])
        shape = self.process.shape.with_values(self.coordinates.unflatten(shape_values))
        sums = self.data.at(layout, shape)
        found, slopes = sums.derivatives(theta, [name for name in self.names if name not in left_out])
        slopes = shape.penalised(slopes) | dict.fromkeys(left_out, 0.0)
        return np.asarray(np.r_[found[layout.n_types :] - sums.cost, self.coordinates.flatten(slopes)] * self.units)

    @property
    def gradient(self) -> Floats:
        """Of the log-likelihood, at the estimate."""
        if "gradient" not in self._known:
            self._known["gradient"] = self._gradient(self.values)
        return self._known["gradient"]

    def column(self, places: int | Ints, left_out: Collection[str] = ()) -> Floats:
        """The information times the indicator of these parameters, but for the rows of the values `left_out`."""
        change = np.zeros(len(self.values))
        change[places] = DIFFERENCE_STEP
        if np.min(places) < self.process.layout.size:  # a weight at 0 steps as if it had a hundredth of an event
            change[places] *= np.maximum(self.values[places], 0.01 / self.sums.cost[places])
        moved = self._gradient(self.values + change * self.units, left_out)
        return np.asarray((self.gradient - moved) / change.max())

    def blocks(self) -> Iterator[Block]:
        """The diagonal blocks. A target's decays join its weights; levels by sequence join all targets."""
        blocks = hessians(self.sums, self.process, self.free[: self.process.layout.size], self.rules.l2)
        for name in self.by_owner:
            blocks = self._with_decays(blocks, name)
        for name in self.by_sequence:
            blocks = iter([self._with_levels(list(blocks), name)])
        return blocks

    def _with_decays(self, blocks: Iterator[Block], name: str) -> Iterator[Block]:
        layout = self.process.layout
        by_pair = self.process.shape.kernel.owner == "pair"
        starts = self.places[name][0] + (layout.starts if by_pair else np.arange(layout.n_types + 1))
        sizes = np.diff(starts)
        # Targets do not interact, so one difference serves the i-th decay of them all.
        columns = np.array([self.column(starts[:-1][sizes > i] + i) for i in range(sizes.max())])
        for places, information in blocks:
            j = layout.row_targets[places[0]]
            ranks = np.flatnonzero(self.free[starts[j] : starts[j + 1]])
            added, rows = starts[j] + ranks, columns[ranks]
            bordered = np.block([[information, rows[:, places].T], [rows[:, places], rows[:, added]]])
            yield Block(np.r_[places, added], bordered)

    def _with_levels(self, blocks: list[Block], name: str) -> Block:
        from scipy.linalg import block_diag

        places = np.concatenate([block.places for block in blocks])
        levels = self.places[name][self.free[self.places[name]]]
        refuse_above(len(places) + len(levels), MAX_COUPLED, "coupled parameters for standard errors")
        whole = block_diag(*(block.information for block in blocks), np.diag(self.column(levels)[levels]))
        whole[: len(places), len(places) :] = [self.column(place)[levels] for place in places]
        whole[len(places) :, : len(places)] = whole[: len(places), len(places) :].T
        return Block(np.r_[places, levels], whole)

    def gauge(self, block: Block) -> Floats:
        """The gradient of the sum of the levels by sequence, if free rates could make up for its change; else 0."""
        if not self.by_sequence or np.any(self.rules.bounds["baseline"][1] < np.inf):
            return np.zeros(len(block.places))
        return np.where(np.isin(block.places, self.places[self.by_sequence[0]]), self.units[block.places], 0)

    def covariance_of(self, block: Block) -> Floats:
        """The block's inverse. With levels by sequence and free rates, only changes that keep their mean count."""
        normal = self.gauge(block)
        if not normal.any():
            return inverse(block.information)
        covariance = inverse(block.information + np.outer(normal, normal))
        along = covariance @ normal
        return np.asarray(covariance - np.outer(along, along) / (normal @ along))

    @cached_property
    def common(self) -> list[int]:
        """The free values that all targets share, which make the border."""
        names = [name for name in self.names if name not in self.by_owner + self.by_sequence]
        return [place for name in names for place in self.places[name].tolist() if self.free[place]]

    @property
    def border(self) -> Floats:
        """[parameter, common value]: their information."""
        if "border" not in self._known:
            columns = [self.column(place) for place in self.common]
            self._known["border"] = np.array(columns).reshape(len(self.common), len(self.values)).T
        return self._known["border"]

    def variances(self) -> Floats:
        """The diagonal of the inverse, through the Schur complement of the blocks."""
        common, border = self.common, self.border
        variances = np.full(len(self.values), np.nan)
        responses = np.zeros(border.shape)  # how far each parameter's optimum moves with each common value
        complement = border[common]
        for block in self.blocks():
            covariance = self.covariance_of(block)
            variances[block.places] = covariance.diagonal()
            responses[block.places] = np.nan_to_num(covariance) @ border[block.places]
            complement = complement - border[block.places].T @ responses[block.places]
        covariance = inverse((complement + complement.T) / 2)
        variances += np.einsum("ia,ab,ib->i", responses, covariance, responses)
        variances[common] = covariance.diagonal()
        return np.asarray(np.where(variances >= 0, variances, np.nan) * self.units**2)


def inverse(matrix: Floats) -> Floats:
    """The inverse of an information matrix; NaN for parameters that it does not determine."""
    scale = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
    sizes, vectors = np.linalg.eigh(np.nan_to_num(matrix / scale / scale[:, None]))
    kept = sizes > SINGULAR
    found = (vectors[:, kept] / sizes[kept]) @ vectors[:, kept].T / scale / scale[:, None]
    is_lost = (vectors[:, ~kept] ** 2).sum(axis=1) > UNDETERMINED
    found[is_lost], found[:, is_lost] = np.nan, np.nan
    return np.asarray(found)


def standard_errors(process: Process, data: Data, rules: Rules, names: list[str]) -> Figures:
    """NaN for a parameter that is fixed, on a bound or not determined."""
    size = process.layout.size
    information = Information(process, data, rules, names, with_zeros=process.layout.n_slots <= FEW_SLOTS)
    errors = np.sqrt(information.variances())
    has_zeros = not process.theta[information.free[:size]].all()
    if has_zeros and np.isnan(errors[information.free]).any():
        # On a bound the information need not be positive definite; the weights at 0 then count as known.
        information = Information(process, data, rules, names, with_zeros=False)
        errors = np.sqrt(information.variances())
    unknown: Values = {name: np.full(np.shape(value), np.nan) for name, value in process.shape.values.items()}
    return process.present(errors[:size], unknown | information.coordinates.unflatten(errors[size:]))
