"""What the past leaves behind, and the exact expected counts that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pointproc.hawkes.likelihood.state import left_at
from pointproc.hawkes.model.process import Process
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.errors import InputError

MOST_DENSE = 4000  # equations for which a dense matrix exponential is considered


@dataclass(frozen=True, eq=False)
class Past:
    """One sequence up to `time`, in a form whose size does not grow with it.

    `state[component, cell]` sums weight * exp(-rate * lag) over its events; None if there were none. A cell is a
    source type, or a link if links have rates of their own. `span` is the longest lag that the kernel must serve.
    """

    time: float
    span: float
    state: Floats | None = None

    def after(self, process: Process, time: float, times: Floats, types: Codes, weights: Floats | None) -> "Past":
        """The past at a later `time`, with these sorted events added."""
        layout, kernel = process.layout, process.shape.kernel
        rates = kernel.mixture(layout, self.span)[0]
        state = left_at(time, times, types, weights, layout, rates, by_link=kernel.by != "shared")[:, 0]
        if self.state is not None:
            state += self.state * np.exp(-rates * (time - self.time))
        return Past(time, self.span, state)

    def levels(self, process: Process) -> tuple[Floats, Floats]:
        """Rates, and what the past adds to the intensity now; each [component, link]."""
        rates, heights = process.heights(self.span)
        if self.state is None:
            return rates, 0 * heights
        return rates, heights * (
            self.state if process.shape.kernel.by != "shared" else self.state[:, process.layout.sources]
        )


def background(process: Process, time: float, own: float, piece_time: float | None = None) -> Floats:
    """The baseline of each type at `time`, in the piece that holds `piece_time`."""
    baseline, owns = process.shape.baseline, np.array([own])
    pieces = baseline.at(np.array([time if piece_time is None else piece_time]), owns)[0]
    levels = baseline.at(np.array([time]), owns)[1]
    return np.asarray(process.baseline[0 if pieces is None else pieces[0]] * (1.0 if levels is None else levels[0]))


def _equations(process: Process, past: Past) -> tuple[Any, int]:
    """The matrix of the linear equations for the expected [state, baseline, counts], and the size of the state."""
    from scipy import sparse

    layout, n = process.layout, process.layout.n_types
    rates, heights = process.heights(past.span)
    own_rates = process.shape.kernel.by != "shared"
    cell_rates = rates if own_rates else process.shape.kernel.mixture(layout, past.span)[0].repeat(n, axis=1)
    size, sources = cell_rates.size, np.tile(layout.sources if own_rates else np.arange(n), len(rates))
    cells = np.arange(size).reshape(len(rates), -1)[:, slice(None) if own_rates else layout.sources]
    excitation = sparse.csr_array(
        (heights.ravel(), (np.tile(layout.targets, len(rates)), cells.ravel())), shape=(n, size)
    )
    excitation.eliminate_zeros()
    intensity = sparse.hstack([excitation, sparse.eye_array(n), sparse.csr_array((n, n))], format="csr")
    fading = np.r_[cell_rates.ravel(), np.full(n, process.shape.baseline.fade), np.zeros(n)]
    growth = sparse.vstack([process.mean_weight * intensity[sources], sparse.csr_array((n, size + 2 * n)), intensity])
    return (growth - sparse.diags_array(fading)).tocsr(), size


def expected_counts(process: Process, past: Past, ends: Floats, own: float) -> Floats:
    """[bin, type]: the expected events from `past.time` to the first of `ends`, and from each to the next."""
    from scipy.linalg import expm
    from scipy.sparse.linalg import expm_multiply

    n = process.layout.n_types
    if not np.isfinite(process.mean_weight):
        raise InputError("Under this mark_law an event's mean weight is infinite, and so is the expected count.")
    rates, heights = process.heights(past.span)
    if process.spectral_radius > 1 and process.radius_of((heights / (rates + 700 / (ends[-1] - past.time))).sum(0)) > 1:
        return np.full((len(ends), n), np.inf)  # growth by more than e^700
    matrix, size = _equations(process, past)
    breaks = process.shape.baseline.breaks(past.time, ends[-1], own)
    stops = np.union1d(np.r_[past.time, ends], breaks[(breaks > past.time) & (breaks < ends[-1])])
    lengths, kinds = np.unique(np.round(np.diff(stops) / (stops[-1] - stops[0]), 13), return_inverse=True)
    stiffness = abs(matrix).sum(axis=0).max() * (stops[-1] - stops[0])
    dense_work = matrix.shape[0] ** 3 * len(lengths) * (10 + np.log2(2 + stiffness))
    is_dense = matrix.shape[0] <= MOST_DENSE and dense_work < 200 * (stiffness + 20 * len(stops)) * (matrix.nnz + 1e4)
    x, counts = np.zeros(size + 2 * n), np.zeros((len(ends), n))
    x[:size] = 0 if past.state is None else past.state.ravel()
    steps: dict[int, Floats] = {}
    with np.errstate(over="ignore", invalid="ignore"):
        for start, end, kind, row in zip(stops[:-1], stops[1:], kinds, np.searchsorted(ends, stops[1:]), strict=True):
            x[size:] = np.r_[background(process, start, own, (start + end) / 2), np.zeros(n)]
            if is_dense and kind not in steps:
                steps = steps if len(steps) * matrix.shape[0] ** 2 < 2e7 else {}
                steps[kind] = expm(matrix.toarray() * (end - start))
            x = steps[kind] @ x if is_dense else expm_multiply(matrix * (end - start), x)
            counts[row] += x[-n:]
    return np.maximum(counts, 0)


def expected_descendants(process: Process, past: Past, own: float) -> Floats:
    """By type, all the events still to come from the past and from a fading baseline."""
    from scipy import sparse
    from scipy.sparse.linalg import lgmres

    layout, lifetime, fade = process.layout, process.shape.kernel.lifetime(), process.shape.baseline.fade
    if process.weights.any() and process.spectral_radius * lifetime >= 1:
        return np.full(layout.n_types, np.inf)
    rates, levels = past.levels(process)
    lifetime = lifetime if process.weights.any() else 0.0
    # What an event has yet to beget is its whole brood less what is behind it. The slowest component stands for the
    # whole tail, so it counts the events too.
    direct = (levels / rates).sum(axis=0)
    if past.state is not None and len(rates) > layout.n_slots:
        scales = process.shape.kernel.mixture(layout, past.span)[1]
        direct += process.weights[0] * past.state[0, layout.sources] * (lifetime - (scales[:, 0] / rates[:, 0]).sum())
    first = np.bincount(layout.targets, direct, layout.n_types) + (
        background(process, past.time, own) / fade if fade else 0
    )
    children = layout.sparse(process.weights.sum(axis=0) * lifetime * process.mean_weight)
    system = sparse.eye_array(layout.n_types) - children.T
    if layout.n_types <= MOST_DENSE:
        return np.asarray(np.linalg.solve(system.toarray(), first))
    return np.asarray(lgmres(system, first, rtol=1e-10)[0])
