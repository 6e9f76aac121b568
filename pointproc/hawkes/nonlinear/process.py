"""A Hawkes process with a link, with all its numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.hawkes.model.links import Link
from pointproc.hawkes.model.process import SPREAD
from pointproc.hawkes.nonlinear.graded import Graded
from pointproc.hawkes.nonlinear.wiring import Wiring, is_in_pieces
from pointproc.utils.checks import Floats, Ints
from pointproc.utils.codec import saved_as

MAX_TERMS = 24  # exponentials, as in the compiled core
MAX_TYPES = 1000
N_LAGS = 100  # at which kernels are compared


@saved_as(
    "LinkedProcess",
    wiring="wiring",
    rates="rates",
    theta="theta",
    scales="scales",
    type_labels="type_labels",
    clock="clock",
    kernel_kind="kernel_kind",
    rounded_times="rounded_times",
)
@dataclass(frozen=True, eq=False)
class LinkedProcess:
    """A target's intensity is `scale * link(level + the sum of height * exp(-rate * lag) over terms and events)`.

    Its `kernel_kind` is "one" exponential, a "sum" of them, or a "bank" that the fit laid out and that shows as one.
    """

    wiring: Wiring
    rates: Floats  # rising
    theta: Floats  # [target, weight]
    scales: Floats  # [target]
    type_labels: Labels
    clock: Clock = field(default_factory=Clock)
    kernel_kind: str = "one"
    rounded_times: str = SPREAD  # how it reads them, as a linear `Process` does

    @property
    def link(self) -> Link:
        return self.wiring.link

    @property
    def levels(self) -> Floats:
        """[piece, target]"""
        return np.ascontiguousarray(self.theta[:, -self.wiring.baseline.n_pieces :].T)

    @property
    def background_rates(self) -> Floats:
        """[piece, target]: the intensity when no event is remembered."""
        return self.scales * self.link(self.levels)

    @property
    def mean_background(self) -> Floats:
        """[target]: over the pieces, or over the time that a learned background was watched."""
        form = self.wiring.baseline
        return np.asarray(np.average(self.background_rates, 0, form.shares if isinstance(form, Graded) else None))

    @cached_property
    def _by_role(self) -> Floats:
        """[role, term, source, target]"""
        return self.wiring.matrices(self.wiring.by_role(self.wiring.heights(self.theta)).swapaxes(1, 2))

    @property
    def lasting_heights(self) -> Floats:
        """[term, source, target]: of every event."""
        return np.asarray(self._by_role[0])

    @cached_property
    def latest_heights(self) -> Floats:
        """[term, source, target]: what the latest event has besides."""
        return np.asarray(self._by_role[1:].sum(axis=0))

    def _drives_by_pair(self, lags: Floats) -> Floats:
        """[lag, target, pair]: what an event adds to the drive, on average."""
        return self.wiring.mean_kernels(self.wiring.heights(self.theta), self.rates, lags)

    def kernel_at(self, lags: Floats) -> Floats:
        """[lag, source, target]"""
        return self.wiring.matrices(self._drives_by_pair(lags)) * self.link.kernel_unit(self.scales)

    def response(self, lags: Floats, sources: Ints, targets: Ints, usual: Floats) -> Floats:
        """[lag, pair]: what one event adds to an intensity that would have had its `usual` rate without it."""
        scales, before = self.scales[targets], usual[targets]
        falls, shares = np.exp(-np.outer(lags, self.rates)), self.wiring.still_latest(lags)[:, sources]
        lasting, latest = (falls @ each[:, sources, targets] for each in (self.lasting_heights, self.latest_heights))
        added = lasting + shares * latest
        return scales * self.link(self.link.tangent(before / scales)[0] + added) - before

    def background_at(self, times: Floats) -> Floats:
        """[time, type], in a new sequence."""
        form = self.wiring.baseline
        return form.rates_at(self.background_rates, times, np.array([form.new_anchor(self.clock)]))

    @property
    def components(self) -> Floats:
        """[term, source, target]: the integral of each term of the kernel."""
        shares = self.wiring.within_reign(self.rates)[:, :, None]
        return self._integrals(self.lasting_heights + shares * self.latest_heights)

    def _integrals(self, heights: Floats) -> Floats:
        """Of terms with these heights [term, source, target], in the unit of the kernels that users see."""
        return np.asarray(heights * self.link.kernel_unit(self.scales) / self.rates[:, None, None])

    @cached_property
    def lags(self) -> Floats:
        """From below the fastest time scale to above the slowest, evenly in the logarithm."""
        return np.geomspace(0.3 / self.rates[-1], 5 / self.rates[0], N_LAGS)

    @cached_property
    def _at_lags(self) -> Floats:
        return self._drives_by_pair(self.lags)

    @property
    def overall_decay(self) -> float:
        """The decay of one exponential whose square has the same median lag as the squares of the kernels have."""
        return self.decay_towards(self)

    def decay_towards(self, drawn: "LinkedProcess") -> float:
        """The `overall_decay` of a draw, with its squares taken to first order, since noise would only add to them."""
        squares = (self._at_lags * (2 * drawn._drives_by_pair(self.lags) - self._at_lags)).sum(axis=(1, 2))
        areas = np.cumsum(np.maximum(squares, 0) * self.lags)
        return float(np.log(2) / 2 / np.interp(areas[-1] / 2, areas, self.lags))

    @property
    def names(self) -> list[str]:
        """Of the parameters that users see."""
        return ["baseline", "influence", "decay", *(["link_scale"] if self.link.has_scale else [])]

    def estimate(self, name: str) -> Any:
        """A parameter in the shape that users see."""
        if name == "baseline":
            is_given_in_pieces = self.wiring.baseline.n_pieces > 1 and not isinstance(self.wiring.baseline, Graded)
            return self.background_rates if is_given_in_pieces else self.mean_background
        if name == "influence":
            return self.components if self.kernel_kind == "sum" else self.components.sum(axis=0)
        if name == "link_scale":
            return self.scales
        if self.kernel_kind == "bank":
            return self.overall_decay
        return self.rates if self.kernel_kind == "sum" else float(self.rates[0])

    @cached_property
    def is_surely_stable(self) -> bool:
        """Whether even its positive terms alone would give less than one child an event, in the long run.

        What only the latest event adds is bounded, and cannot build up.
        """
        children = self.link.most_children(np.maximum(self._integrals(self.lasting_heights), 0).sum(axis=0))
        return bool(np.isfinite(children).all() and np.abs(np.linalg.eigvals(children)).max() < 1)

    def is_sound(self) -> bool:
        """Whether the compiled core can trust this process, which may come from a file."""
        wiring, n = self.wiring, len(self.type_labels)
        if wiring.allowed.dtype != bool or wiring.allowed.shape != (n, n) or not is_in_pieces(wiring.baseline):
            return False
        if not (0 < self.rates.size <= MAX_TERMS and isinstance(self.link, Link)):
            return False
        n_terms = self.rates.size
        shapes = [(self.rates, (n_terms,)), (self.theta, (n, wiring.row_size(n_terms))), (self.scales, (n,))]
        if wiring.reigns is not None:
            shapes.append((wiring.reigns, (n, max(wiring.reigns.shape[-1], 2))))
        if not all(are_numbers(array, shape) for array, shape in shapes):
            return False
        return bool(self.rates[0] > 0 and (np.diff(self.rates) >= 0).all() and (self.scales > 0).all())


def are_numbers(array: NDArray[Any], shape: tuple[int, ...]) -> bool:
    """Whether an array from a file has this shape, and only finite floats."""
    return bool(array.dtype == np.float64 and array.shape == shape and np.isfinite(array).all())
