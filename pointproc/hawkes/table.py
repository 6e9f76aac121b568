"""A model's parameters entry by entry, under the names that a summary gives them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pointproc.base.summary import LEVEL, MOST_ROWS, Rows
from pointproc.hawkes.model import intervals
from pointproc.hawkes.model.intervals import Drawn
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Figures, Process
from pointproc.utils.checks import Floats, Ints, Matrix
from pointproc.utils.control_characters import one_line
from pointproc.utils.limits import refuse_above

TYPE_AXES = {"shared": 0, "target": 1, "pair": 2}  # of a kernel's parameter, by its owner
TOTAL = "total influence"  # of a pair, over the components of a sum
MAX_COVARIED = 4000  # parameters


class Covariance(NamedTuple):
    """The posterior covariance `matrix` of the parameters with these `names`.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> events = Hawkes.from_params(0.5, 0.6, 2.0).simulate(2000, seed=0)
    >>> Hawkes().fit(events).covariance().names
    ['baseline', 'influence', 'decay']
    """

    names: list[str]
    matrix: Floats


def listed_names(process: Process) -> list[str]:
    """The parameters that mean something to a reader."""
    unlisted = {name for part in process.shape.parts for name in part.unlisted}
    return [name for name in process.estimates.by_name if name not in unlisted]


def parameter_rows(process: Process, errors: Figures | None, posterior: Posterior | None) -> Iterator[Rows]:
    """Each parameter, and after the influence of a sum its total."""
    for name in listed_names(process):
        value, error = process.estimates.by_name[name], None if errors is None else errors.by_name.get(name)
        yield _rows(process, name, value, error, None if posterior is None else intervals.drawn(posterior, name))
        if name == "influence" and process.layout.n_slots > 1 and not process.has_chosen_kernel:
            drawn = None if posterior is None else intervals.influence(posterior, by_slot=False)
            total = process.layout.matrix(process.weights.sum(axis=0))
            yield _rows(process, TOTAL, total, None if drawn is None else drawn.spread(), drawn)


def single_row(name: str, estimate: float, drawn: Drawn | None) -> Rows:
    """A number that follows from the parameters."""
    others = [np.nan] * 3 if drawn is None else [drawn.spread(), *drawn.interval(LEVEL)]
    return Rows(name, [name], np.array([[estimate, *others]]))


def _rows(process: Process, name: str, value: Matrix, errors: Matrix | None, drawn: Drawn | None) -> Rows:
    positions = _positions(value)
    columns = [value, errors, *((None, None) if drawn is None else drawn.interval(LEVEL))]
    figures = [np.full(len(positions), np.nan) if column is None else _at(column, positions) for column in columns]
    n_unlisted = value.size - len(positions) if isinstance(value, np.ndarray) else 0
    return Rows(name, _Labels(process, name, positions), np.column_stack(figures), n_unlisted)


def covariance(posterior: Posterior) -> Covariance:
    """Of the entries that vary, in the parameters that all the posterior's models have."""
    process, positions = posterior.estimate, {}
    firsts = [part.process(0, process).estimates.by_name for part in posterior.parts]
    for name in listed_names(process):
        if all(name in estimates for estimates in firsts):
            positions[name] = _positions(intervals.drawn(posterior, name).spread(), only_positive=True)
    refuse_above(
        sum(map(len, positions.values())), MAX_COVARIED, "parameters in a covariance", "Use sample_parameters."
    )
    draws = [
        np.concatenate([_at(each.estimates.by_name[name], at) for name, at in positions.items()])
        for each in posterior.some(len(posterior))
    ]
    names = [label for name, at in positions.items() for label in _Labels(process, name, at)]
    return Covariance(names, np.cov(draws, rowvar=False).reshape(len(names), len(names)))


def _positions(value: Matrix, only_positive: bool = False) -> Ints:
    """[entry, axis]: in a dense array, a sparse one, or a list of sparse ones. Of many entries, those above 0."""
    if isinstance(value, list):
        by_slot = enumerate(map(_positions, value))
        return np.concatenate([np.column_stack([np.full(len(at), slot), at]) for slot, at in by_slot])
    if hasattr(value, "tocoo"):
        return np.column_stack(value.nonzero())
    array = np.asarray(value)
    return np.argwhere(array > 0 if only_positive or array.size > MOST_ROWS else ~np.isnan(array))


def _at(value: Matrix, positions: Ints) -> Floats:
    if not len(positions):
        return np.zeros(0)
    if isinstance(value, list):
        return np.concatenate([_at(part, positions[positions[:, 0] == slot, 1:]) for slot, part in enumerate(value)])
    return np.ravel((value if hasattr(value, "tocoo") else np.asarray(value))[tuple(positions.T)])


@dataclass(frozen=True, eq=False)
class _Labels(Sequence[str]):
    """Such as `influence[buy -> sell]`, spelled only when asked for: a network may have a million."""

    process: Process
    name: str
    positions: Ints

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, entry: int) -> str:  # type: ignore[override]
        parts = self._parts(self.positions[entry].tolist())
        return one_line(f"{self.name}[{', '.join(parts)}]") if parts else self.name

    def _parts(self, at: list[int]) -> list[str]:
        """The last of an entry's axes may run over types."""
        shape, type_labels = self.process.shape, self.process.type_labels
        if self.name in shape.baseline.values:
            return [shape.baseline.label_of(position) for position in at]
        n_axes = {"baseline": 1, "influence": 2, TOTAL: 2}.get(self.name, 0)
        if self.name in shape.kernel.values:
            n_axes = TYPE_AXES[shape.kernel.owner]
        others, types = at[: len(at) - n_axes], at[len(at) - n_axes :]
        parts = [str(position) for position in others]
        if types and len(type_labels) > 1:
            parts.append(" -> ".join(str(type_labels[position]) for position in types))
        return parts
