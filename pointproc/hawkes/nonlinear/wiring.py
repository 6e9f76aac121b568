"""Which weights a process with a link has, and where each stands."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.baselines.pieces import InPieces
from pointproc.hawkes.model.links import Link
from pointproc.utils.checks import Codes, Flags, Floats
from pointproc.utils.codec import saved_as


def is_in_pieces(baseline: Baseline) -> bool:
    """Whether a link can take this baseline."""
    return baseline.is_constant or isinstance(baseline, InPieces)


@saved_as("Wiring", link="link", allowed="allowed", baseline="baseline", reigns="reigns")
@dataclass(frozen=True, eq=False)
class Wiring:
    """Which weights there are. Each target has a row of them: heights [term, place], and then a level for each piece.

    The places are the target's allowed sources, padded to the longest list. With `reigns` each source has a second
    place, next to its first, for what an event adds only while it is the latest of its sequence. That makes renewal and
    semi-Markov processes special cases, which no sum over all earlier events can be. A *reign* is how long an event
    stayed the latest in the fit's data. It serves only to show the mean of the two kernels.
    """

    link: Link
    allowed: Flags  # [source, target]
    baseline: Baseline
    reigns: Floats | None = None  # [source, quantile], from the shortest to the longest

    @property
    def has_latest(self) -> bool:
        return self.reigns is not None

    def still_latest(self, lags: Floats) -> Floats:
        """[lag, source]: the share of events that none has followed by then."""
        if self.reigns is None:
            return np.zeros((len(lags), self.n_types))
        return np.column_stack([np.interp(lags, each, np.linspace(1, 0, len(each))) for each in self.reigns])

    def within_reign(self, rates: Floats) -> Floats:
        """[term, source]: the share of a term's integral that comes before the next event, on average."""
        if self.reigns is None:
            return np.zeros((len(rates), self.n_types))
        starts, widths = (np.multiply.outer(rates, each) for each in (self.reigns[:, :-1], np.diff(self.reigns)))
        mean_falls = np.divide(-np.expm1(-widths), widths, out=np.ones(widths.shape), where=widths > 0)
        return np.asarray(1 - (np.exp(-starts) * mean_falls).mean(axis=2))

    @property
    def n_types(self) -> int:
        return len(self.allowed)

    @property
    def n_roles(self) -> int:
        """The places that a source has."""
        return 2 if self.has_latest else 1

    @property
    def n_inputs(self) -> int:
        return self.n_roles * self.n_types

    @cached_property
    def n_sources(self) -> Codes:
        """By target: the places that do not just pad."""
        return np.asarray(self.n_roles * self.allowed.sum(axis=0), dtype=np.int32)

    @cached_property
    def sources(self) -> Codes:
        """[target, place]: a type, plus the number of types in the place of the latest event."""
        first_allowed = np.argsort(~self.allowed.T, axis=1, kind="stable")[:, : max(self.allowed.sum(axis=0).max(), 1)]
        by_role = first_allowed[:, :, None] + self.n_types * np.arange(self.n_roles)
        return np.ascontiguousarray(by_role.reshape(self.n_types, -1), dtype=np.int32)

    @property
    def is_source(self) -> Flags:
        """[target, place]"""
        return np.arange(self.sources.shape[1]) < self.n_sources[:, None]

    def row_size(self, n_terms: int) -> int:
        return int(n_terms * self.sources.shape[1] + self.baseline.n_pieces)

    def n_curvatures(self, n_terms: int) -> int:
        """The entries of all targets' Hessians."""
        return self.n_types * self.row_size(n_terms) ** 2

    def heights(self, rows: Floats) -> Floats:
        """[..., target, term, place], from rows [..., target, weight]."""
        return rows[..., : -self.baseline.n_pieces].reshape(*rows.shape[:-1], -1, self.sources.shape[1])

    def by_role(self, by_place: Floats) -> Floats:
        """From [..., place] to [role, ..., pair]. A target's pairs are its first places."""
        return np.moveaxis(by_place.reshape(*by_place.shape[:-1], -1, self.n_roles), -1, 0)

    def role_shares(self, lags: Floats) -> Floats:
        """[role, lag, target, pair]: the share of events that act in each role."""
        of_latest = self.still_latest(lags)[:, self.sources[:, :: self.n_roles]]
        return np.array([np.ones(of_latest.shape), of_latest][: self.n_roles])

    def mean_kernels(self, heights: Floats, rates: Floats, lags: Floats) -> Floats:
        """[lag, target, pair], from heights [target, term, place]."""
        by_role = np.tensordot(np.exp(-np.outer(lags, rates)), heights, axes=(1, 1))
        return np.asarray((self.by_role(by_role) * self.role_shares(lags)).sum(axis=0)) if self.has_latest else by_role

    def matrices(self, by_pair: Floats) -> Floats:
        """From [..., target, pair] to [..., source, target]."""
        targets, pairs = np.nonzero(self.is_source[:, :: self.n_roles])
        found = np.zeros((*by_pair.shape[:-2], self.n_types, self.n_types))
        found[..., self.sources[targets, pairs * self.n_roles], targets] = by_pair[..., targets, pairs]
        return found

    def rows(self, heights: Floats, levels: Floats) -> Floats:
        """From heights [term, input, target] and levels [piece, target]."""
        by_place = np.take_along_axis(heights.transpose(2, 0, 1), self.sources[:, None].astype(int), axis=2)
        return np.ascontiguousarray(np.hstack([by_place.reshape(self.n_types, -1), levels.T]))
