"""What the past leaves behind, and the exact expected counts that follow from it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pointproc.hawkes.likelihood.state import left_at
from pointproc.hawkes.model.baselines.base import Anchor
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from pointproc.hawkes.forecasting.propagation import Equations

MOST_DENSE = 4000  # types for which the final size is solved with a dense matrix
E_FOLDINGS = (2, 14, 100, 700)  # bounds on the growth within a forecast; a float overflows soon after the last


@dataclass(frozen=True, eq=False)
class Past:
    """One sequence up to `time`, in a form whose size does not grow with it.

    `state[term, cell]` sums weight * exp(-rate * lag) over its events; None if there were none. A cell is a
    source type, or a pair if pairs have rates of their own. `span` is the longest lag that the kernel must serve.
    """

    time: float
    span: float
    state: Floats | None = None

    def after(self, process: Process, time: float, times: Floats, types: Codes, weights: Floats | None) -> "Past":
        """The past at a later `time`, with these sorted events added."""
        layout, kernel = process.layout, process.shape.kernel
        rates = kernel.mixture(layout, self.span)[0]
        state = left_at(time, times, types, weights, layout, rates, by_pair=kernel.owner != "shared")[:, 0]
        if self.state is not None:
            state += self.state * np.exp(-rates * (time - self.time))
        return Past(time, self.span, state)

    def levels(self, process: Process) -> tuple[Floats, Floats]:
        """Rates, and what the past adds to the intensity now; each [term, pair]."""
        rates, heights = process.heights(self.span)
        if self.state is None:
            return rates, 0 * heights
        return rates, heights * (
            self.state if process.shape.kernel.owner != "shared" else self.state[:, process.layout.sources]
        )


def _equations(process: Process, past: Past) -> tuple["Equations", int]:
    """The linear equations for the expected [state, baseline, counts], and the size of the state."""
    from scipy import sparse

    from pointproc.hawkes.forecasting.propagation import Equations

    layout, kernel, n = process.layout, process.shape.kernel, process.layout.n_types
    rates, heights = process.heights(past.span)
    if kernel.owner == "shared":
        cell_rates = kernel.mixture(layout, past.span).rates.repeat(n, axis=1)
        cell_sources, cell_of_pair = np.arange(n, dtype=np.int32), layout.sources
    else:
        cell_rates, cell_sources, cell_of_pair = rates, layout.sources, np.arange(layout.n_pairs, dtype=np.int32)
    size, n_terms = cell_rates.size, len(rates)
    cells = np.arange(size).reshape(n_terms, -1)[:, cell_of_pair]
    excitation = sparse.csr_array((heights.ravel(), (np.tile(layout.targets, n_terms), cells.ravel())), shape=(n, size))
    excitation.eliminate_zeros()
    intensity = sparse.hstack([excitation, sparse.eye_array(n), sparse.csr_array((n, n))], format="csr")

    # A cell grows with its source's intensity, the baseline does not grow, and a count grows with its type's intensity.
    growing = np.r_[np.arange(size), size + n + np.arange(n)]
    drivers = np.r_[np.tile(cell_sources, n_terms), np.arange(n)]
    gains = np.r_[np.full(size, process.mean_weight), np.ones(n)]
    feedback = sparse.csr_array((gains, (growing, drivers)), shape=(size + 2 * n, n))
    fading = np.r_[cell_rates.ravel(), np.full(n, process.shape.baseline.fade), np.zeros(n)]
    return Equations(fading, intensity, feedback), size


def _growth_rate(process: Process, past: Past, length: float) -> float:
    """A rate that the expected intensity does not outgrow; infinite if it overflows within this length of time."""
    if not process.weights.any() or process.spectral_radius * process.shape.kernel.lifetime_children < 1:
        return 0.0
    rates, heights = process.heights(past.span)
    for e_foldings in E_FOLDINGS:
        # Children who are discounted at the rate of growth just replace their parents.
        discounted = (heights / (rates + e_foldings / length)).sum(axis=0)
        if process.radius_of(discounted) <= 1:
            return e_foldings / length
    return np.inf


def expected_counts(process: Process, past: Past, ends: Floats, anchor: Anchor) -> Floats:
    """[bin, type]: the expected events from `past.time` to the first of `ends`, and from each to the next."""
    from pointproc.hawkes.forecasting import propagation

    n, baseline = process.layout.n_types, process.shape.baseline
    if not np.isfinite(process.mean_weight):
        raise InputError("Under this mark_law an event's mean weight is infinite, and so is the expected count.")
    growth_rate = _growth_rate(process, past, ends[-1] - past.time)
    if growth_rate == np.inf:
        return np.full((len(ends), n), np.inf)

    # The baseline keeps its form between two stops.
    breaks = baseline.breaks(past.time, ends[-1], anchor)
    stops = np.union1d(np.r_[past.time, ends], breaks[(breaks > past.time) & (breaks < ends[-1])])
    lengths, bins = propagation.rounded_lengths(stops), np.searchsorted(ends, stops[1:])
    backgrounds = baseline.stretch_rates(process.baseline, stops, anchor)

    equations, size = _equations(process, past)
    step_over = propagation.steps(equations, lengths, growth_rate)
    x, counts = np.zeros(size + 2 * n), np.zeros((len(ends), n))
    x[:size] = 0 if past.state is None else past.state.ravel()
    with np.errstate(over="ignore", invalid="ignore"):
        for length, row, rates in zip(lengths, bins, backgrounds, strict=True):
            x[size:] = np.r_[rates, np.zeros(n)]
            x = step_over(length)(x)
            counts[row] += x[-n:]
    return np.maximum(counts, 0)


def expected_descendants(process: Process, past: Past, anchor: Anchor) -> Floats:
    """By type, all the events still to come from the past and from a fading baseline."""
    from scipy import sparse
    from scipy.sparse.linalg import lgmres

    layout, kernel, baseline = process.layout, process.shape.kernel, process.shape.baseline
    immigrants = np.zeros(layout.n_types)
    if baseline.fade:
        immigrants = baseline.rates_at(process.baseline, np.array([past.time]), np.array([anchor]))[0] / baseline.fade
    if not process.weights.any():
        return immigrants
    if process.spectral_radius * kernel.lifetime_children >= 1:
        return np.full(layout.n_types, np.inf)

    # The children that past events are still to have: each term integrates to its present level over its rate.
    rates, levels = past.levels(process)
    children = (levels / rates).sum(axis=0)
    if past.state is not None and (tail := kernel.mass_beyond_terms(past.span)):
        # The slowest term has hardly faded, so its state is the total weight of the past events.
        children += process.weights[0] * past.state[0, layout.sources] * tail
    first_generation = immigrants + np.bincount(layout.targets, children, layout.n_types)

    offspring = layout.sparse(process.weights.sum(axis=0) * kernel.lifetime_children * process.mean_weight)
    system = sparse.eye_array(layout.n_types) - offspring.T
    if layout.n_types <= MOST_DENSE:
        return np.asarray(np.linalg.solve(system.toarray(), first_generation))
    return np.asarray(lgmres(system, first_generation, rtol=1e-10)[0])
