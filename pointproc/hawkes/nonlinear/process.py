"""A Hawkes process with a link, with all its numbers."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc.events.clock import Clock
from pointproc.events.labels import Labels
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.baselines.pieces import InPieces
from pointproc.hawkes.model.links import Link
from pointproc.utils.checks import Codes, Flags, Floats, Ints
from pointproc.utils.codec import saved_as

MAX_TERMS = 24  # exponentials, as in the compiled core
MAX_TYPES = 1000
N_LAGS = 100  # at which kernels are compared


def is_in_pieces(baseline: Baseline) -> bool:
    """Whether a link can take this baseline."""
    return baseline.is_constant or isinstance(baseline, InPieces)


@saved_as("Wiring", link="link", allowed="allowed", baseline="baseline")
@dataclass(frozen=True, eq=False)
class Wiring:
    """Which weights there are. Each target has a row of them: heights [term, source], and then a level for each piece.

    A row lists only the target's allowed sources, and is padded to the longest list.
    """

    link: Link
    allowed: Flags  # [source, target]
    baseline: Baseline

    @property
    def n_types(self) -> int:
        return len(self.allowed)

    @cached_property
    def n_sources(self) -> Codes:
        return np.asarray(self.allowed.sum(axis=0), dtype=np.int32)

    @cached_property
    def sources(self) -> Codes:
        """[target, place]: its sources, and after them types that only pad."""
        first_allowed = np.argsort(~self.allowed.T, axis=1, kind="stable")
        return np.ascontiguousarray(first_allowed[:, : max(self.n_sources.max(), 1)], dtype=np.int32)

    @property
    def is_source(self) -> Flags:
        """[target, place]"""
        return np.arange(self.sources.shape[1]) < self.n_sources[:, None]

    def row_size(self, n_terms: int) -> int:
        return int(n_terms * self.sources.shape[1] + self.baseline.n_pieces)

    def heights(self, rows: Floats) -> Floats:
        """[..., target, term, place], from rows [..., target, weight]."""
        return rows[..., : -self.baseline.n_pieces].reshape(*rows.shape[:-1], -1, self.sources.shape[1])

    def matrices(self, by_place: Floats) -> Floats:
        """From [..., target, place] to [..., source, target]."""
        targets, places = np.nonzero(self.is_source)
        found = np.zeros((*by_place.shape[:-2], self.n_types, self.n_types))
        found[..., self.sources[targets, places], targets] = by_place[..., targets, places]
        return found

    def rows(self, heights: Floats, levels: Floats) -> Floats:
        """From heights [term, source, target] and levels [piece, target]."""
        by_place = np.take_along_axis(heights.transpose(2, 0, 1), self.sources[:, None].astype(int), axis=2)
        return np.ascontiguousarray(np.hstack([by_place.reshape(self.n_types, -1), levels.T]))


@saved_as(
    "LinkedProcess",
    wiring="wiring",
    rates="rates",
    theta="theta",
    scales="scales",
    type_labels="type_labels",
    clock="clock",
    kernel_kind="kernel_kind",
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

    @cached_property
    def heights(self) -> Floats:
        """[term, source, target]"""
        return self.wiring.matrices(self.wiring.heights(self.theta).swapaxes(0, 1))

    def _drives_by_place(self, lags: Floats) -> Floats:
        """[lag, target, place]: what an event adds to the drive."""
        falls = np.exp(-np.multiply.outer(lags, self.rates))
        return np.tensordot(falls, self.wiring.heights(self.theta), axes=(1, 1))

    def kernel_at(self, lags: Floats) -> Floats:
        """[lag, source, target]"""
        return self.wiring.matrices(self._drives_by_place(lags)) * self.link.kernel_unit(self.scales)

    def response(self, lags: Floats, sources: Ints, targets: Ints, usual: Floats) -> Floats:
        """[lag, pair]: what one event adds to an intensity that would have had its `usual` rate without it."""
        scales, before = self.scales[targets], usual[targets]
        added = np.exp(-np.outer(lags, self.rates)) @ self.heights[:, sources, targets]
        return scales * self.link(self.link.tangent(before / scales)[0] + added) - before

    def background_at(self, times: Floats) -> Floats:
        """[time, type], in a new sequence."""
        form = self.wiring.baseline
        return form.rates_at(self.background_rates, times, np.array([form.new_anchor(self.clock)]))

    @property
    def components(self) -> Floats:
        """[term, source, target]: the integral of each term of the kernel."""
        return np.asarray(self.heights * self.link.kernel_unit(self.scales) / self.rates[:, None, None])

    @cached_property
    def lags(self) -> Floats:
        """From below the fastest time scale to above the slowest, evenly in the logarithm."""
        return np.geomspace(0.3 / self.rates[-1], 5 / self.rates[0], N_LAGS)

    @property
    def overall_decay(self) -> float:
        """The decay of one exponential whose square has the same median lag as the squares of the kernels have."""
        areas = np.cumsum((self._drives_by_place(self.lags) ** 2).sum(axis=(1, 2)) * self.lags)
        return float(np.log(2) / 2 / np.interp(areas[-1] / 2, areas, self.lags))

    @property
    def names(self) -> list[str]:
        """Of the parameters that users see."""
        return ["baseline", "influence", "decay", *(["link_scale"] if self.link.has_scale else [])]

    def estimate(self, name: str) -> Any:
        """A parameter in the shape that users see."""
        if name == "baseline":
            rates = self.background_rates
            return rates if len(rates) > 1 else rates[0]
        if name == "influence":
            return self.components if self.kernel_kind == "sum" else self.components.sum(axis=0)
        if name == "link_scale":
            return self.scales
        if self.kernel_kind == "bank":
            return self.overall_decay
        return self.rates if self.kernel_kind == "sum" else float(self.rates[0])

    @cached_property
    def is_surely_stable(self) -> bool:
        """Whether even its positive terms alone would give less than one child an event, in the long run."""
        children = self.link.most_children(np.maximum(self.components, 0).sum(axis=0))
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
        if not all(are_numbers(array, shape) for array, shape in shapes):
            return False
        return bool(self.rates[0] > 0 and (np.diff(self.rates) >= 0).all() and (self.scales > 0).all())


def are_numbers(array: NDArray[Any], shape: tuple[int, ...]) -> bool:
    """Whether an array from a file has this shape, and only finite floats."""
    return bool(array.dtype == np.float64 and array.shape == shape and np.isfinite(array).all())
