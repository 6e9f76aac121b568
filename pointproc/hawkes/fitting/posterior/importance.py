"""Draws of a small model from its exact posterior, by adaptive importance sampling.

Shapes are proposed in rounds, each from a law that is fitted to the rounds before (Cornuet et al. 2012, Scandinavian
Journal of Statistics 39, 798-812). At each shape the best weights are solved for, and candidates are proposed about
them, one weight after another, within the bounds. Given the shape, the targets are independent, so each target's
candidates are weighed by its own likelihood, and their mean weight is the evidence for the shape.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.posterior.priors import LOG_LEVELS, ShapePrior, SharedLevel
from pointproc.hawkes.fitting.profile import ROUGH, Profile, Solution
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.protocols import Data, HessianRequest, Sums
from pointproc.hawkes.model.shape import Shape
from pointproc.utils.checks import Floats

MOST_EXACT_EVENTS = 5000  # beyond, or on a cluster, the log-likelihood at a shape is taken as quadratic
SHAPES_PER_ROUND = 32  # for each value of the shape, and for one more
LARGE_DATA_THINNING = 4  # by which they are fewer if each takes as long as a step of the fit
CANDIDATES_PER_ROUND = 1024
FEWEST_CANDIDATES = 16  # at one shape
MOST_ROUNDS = 6
LARGE_DATA_ROUNDS = 2
ENOUGH_SHAPES = 32  # effective ones, for each value of the shape
ENOUGH_CANDIDATES = 600  # effective ones
TOO_FEW_CANDIDATES = 50  # effective ones, below which a normal law is the better guess
HOPELESS = 100.0  # nats below the estimate, at which a shape gets no candidates
FLAT_SHARE = 1 / 4  # of the first round, which is spread over the whole range to find other peaks
LOGISTIC_SCALE = 0.65  # in standard deviations: a little wider than the normal law, and with heavier tails
WIDEST_SHARE = 1 / 3  # of a target's events: no count is proposed with a greater standard deviation


def affords_exact(data: Data) -> bool:
    """Whether the likelihood can be had at thousands of candidates."""
    return data.events is not None and data.counts.sum() <= MOST_EXACT_EVENTS


class Sample(NamedTuple):
    points: Floats  # [draw, coordinate], on the search's scale
    theta: Floats  # [draw, entry]


class _Candidates(NamedTuple):
    """Shapes, with candidates for the weights at each."""

    points: Floats  # [shape, coordinate], with the log level of the weights' prior as the last coordinate
    theta: Floats  # [shape, target, candidate, free weight]
    log_weights: Floats  # [shape, target, candidate]


@dataclass(frozen=True, eq=False)
class _ShapeProposal:
    """Independent logistic numbers times `root`, about `centre`."""

    centre: Floats
    root: Floats

    @classmethod
    def like(cls, centre: Floats, covariance: Floats) -> "_ShapeProposal":
        return cls(centre, LOGISTIC_SCALE * np.linalg.cholesky(covariance))

    def at(self, uniforms: Floats) -> Floats:
        return np.asarray(self.centre + np.log(uniforms / (1 - uniforms)) @ self.root.T)

    def density(self, points: Floats) -> Floats:
        standard = np.asarray(np.linalg.solve(self.root, (points - self.centre).T), dtype=float)
        return np.asarray(np.exp(_log_logistic(standard).sum(axis=0)) / self.root.diagonal().prod())


def _log_logistic(x: Floats) -> Floats:
    return np.asarray(-np.abs(x) - 2 * np.log1p(np.exp(-np.abs(x))))


def _logistic_cdf(x: Floats) -> Floats:
    return np.asarray((1 + np.tanh(x / 2)) / 2)


def _strata(rng: np.random.Generator, *shape: int) -> Floats:
    """Uniform numbers, with one in each of equal parts of (0, 1) along the last axis."""
    ranks = rng.permuted(np.broadcast_to(np.arange(shape[-1]), shape), axis=-1)
    return np.asarray((ranks + rng.uniform(1e-9, 1, shape)) / shape[-1])


def _normalised(log_weights: Floats) -> tuple[Floats, Floats]:
    """Along the last axis: weights that sum to 1, or are all 0; and the logarithm of what their sum was."""
    top = np.maximum(log_weights.max(axis=-1, keepdims=True), np.finfo(float).min)
    weights = np.exp(log_weights - top)
    sums = weights.sum(axis=-1, keepdims=True)
    return weights / np.maximum(sums, 1), (top + np.log(sums))[..., 0]


class _Rows:
    """Each target's free weights as a row. Rows are padded to one width, so that all are handled at once."""

    def __init__(self, fit: Fit, is_free: NDArray[np.bool_]) -> None:
        layout, self.free = fit.process.layout, np.flatnonzero(is_free)
        targets = layout.row_targets[self.free]
        sizes = np.bincount(targets, minlength=layout.n_types)
        ranks = np.arange(sizes.max())
        self.is_real = ranks < sizes[:, None]  # [target, free weight]
        chosen = (self.free - layout.row_start[targets]).astype(np.int32)
        starts, entry_starts = np.r_[0, np.cumsum(sizes)], np.r_[0, np.cumsum(sizes**2)]
        self.request: HessianRequest = chosen, starts, entry_starts, False
        self._is_entry = self.is_real[:, :, None] & self.is_real[:, None, :]
        within = np.maximum.outer(ranks, ranks) * sizes[:, None, None] + np.minimum.outer(ranks, ranks)
        self._entries = (entry_starts[:-1, None, None] + within) * self._is_entry

        # A sweep tells the targets' likelihoods apart only if each has a Hessian, however small.
        one_each = np.arange(layout.n_types + 1)
        by_target = np.zeros(layout.n_types, np.int32), one_each, one_each, True
        self.by_target: HessianRequest | None = by_target if layout.n_types > 1 else None

    def of(self, values: Floats, padding: float) -> Floats:
        """[..., entry of theta] as [..., target, free weight]."""
        rows = np.full((*values.shape[:-1], *self.is_real.shape), padding)
        rows[..., self.is_real] = values[..., self.free]
        return rows

    def hessians(self, entries: Floats) -> Floats:
        """A sweep's [..., entry] as [..., target, free weight, free weight]."""
        return np.asarray(entries[..., self._entries] * self._is_entry)

    def into(self, theta: Floats, rows: Floats) -> Floats:
        """Copies of theta, with the weights [..., target, free weight]."""
        filled = np.tile(theta, (*rows.shape[:-2], 1))
        filled[..., self.free] = rows[..., self.is_real]
        return filled


@dataclass(frozen=True, eq=False)
class _CountProposal:
    """Counts [shape, target, free weight] near `centre`. Each is logistic given those before it, or on its spike."""

    centre: Floats
    precision: Floats
    low: Floats
    high: Floats
    log_spike: Floats

    def draw(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Counts [shape, target, candidate, free weight], and the log ratio of the prior to the proposal at each."""
        covariance = np.linalg.inv(self.precision)
        # Those that are nearest to a bound come first, so that the others can make up for where it puts them.
        room = np.minimum(self.centre - self.low, self.high - self.centre)
        order = np.argsort(room / np.sqrt(np.diagonal(covariance, axis1=2, axis2=3)))
        for axis, index in ((2, order[..., :, None]), (3, order[..., None, :])):
            covariance = np.take_along_axis(covariance, index, axis)
        root = np.linalg.cholesky(covariance)
        arrays = self.centre, self.low, self.high, np.broadcast_to(self.log_spike, order.shape)
        centre, low, high, log_spike = (np.take_along_axis(array, order, 2)[..., None] for array in arrays)

        counts, standard = np.zeros((2, *order.shape, n))
        log_ratios = np.zeros((*order.shape[:2], n))
        for k in range(order.shape[2]):
            mean = centre[:, :, k] + np.einsum("stw,stwn->stn", root[:, :, k], standard)
            spread = root[:, :, k, k, None]
            limits = low[:, :, k], high[:, :, k], log_spike[:, :, k]
            counts[:, :, k], log_ratio = _bounded_logistic(mean, LOGISTIC_SCALE * spread, *limits, rng)
            standard[:, :, k] = (counts[:, :, k] - mean) / spread
            log_ratios += log_ratio
        return np.take_along_axis(counts, np.argsort(order)[..., None], 2).swapaxes(2, 3), log_ratios


def _bounded_logistic(
    mean: Floats, scale: Floats, low: Floats, high: Floats, log_spike: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Draws within the bounds or on the spike, and the log ratio of prior to proposal. Padding gives 0 and 0."""
    mean = np.clip(mean, low - 10 * scale, high + 10 * scale)  # further out, the law within the bounds stays the same
    first, last = (_logistic_cdf((end - mean) / scale) for end in (low, high))
    # The spike is proposed about as often as the normal law, which falls faster, would leave it.
    log_at_zero = np.minimum(
        _log_logistic(mean / scale), np.log(2) - (LOGISTIC_SCALE * np.maximum(mean, 0) / scale) ** 2 / 2
    )
    spike = np.exp(log_spike + log_at_zero) / scale
    total = spike + last - first
    spot = _strata(rng, *mean.shape) * total - spike
    level = np.clip(first + spot, 1e-300, 1 - 1e-16)
    standard, is_slab = np.log(level / (1 - level)), spot > 0
    counts = np.where(is_slab, np.clip(mean + scale * standard, low, high), 0)
    log_ratios = np.log(total * scale) - np.where(is_slab, _log_logistic(standard), log_at_zero)
    return counts, np.where(low < high, log_ratios, 0)


class _TiltedProfile(Profile):
    """Solves for the weights under slabs with this `tilt`, which is a penalty on their counts."""

    tilt: Floats | float = 0.0

    def _maximise(self, shape: Shape, sums: Sums, start: Floats, tolerance: float) -> Solution:
        self.lasso = self.tilt * sums.cost
        return super()._maximise(shape, sums, start, tolerance)


@dataclass(frozen=True, eq=False)
class Importance:
    """The posterior of the free weights and of the `sampled` coordinates of the shape; the others stay as they are."""

    fit: Fit
    data: Data
    shape_prior: ShapePrior
    level: SharedLevel
    is_free: NDArray[np.bool_]
    sampled: NDArray[np.bool_]
    rng: np.random.Generator

    @cached_property
    def _rows(self) -> _Rows:
        return _Rows(self.fit, self.is_free)

    @cached_property
    def _profile(self) -> _TiltedProfile:
        return _TiltedProfile(self.data, self.fit.process.layout, self.fit.rules)

    @cached_property
    def _estimate(self) -> Solution:
        return self._profile.solve(self.fit.process.shape, None, ROUGH)

    @cached_property
    def _start(self) -> Floats:
        return np.append(self.shape_prior.estimate, self.level.log_estimate)

    @cached_property
    def _moves(self) -> NDArray[np.bool_]:
        return np.append(self.sampled, self.level.n_weights > 0)

    @cached_property
    def _sampled_names(self) -> list[str]:
        """A part of the shape that has none of them stays the same object, whose sums are remembered."""
        return [name for name, place in self.shape_prior.coordinates.places.items() if self.sampled[place].any()]

    def _log_prior(self, points: Floats) -> Floats:
        return self.shape_prior.log_density(points[:, :-1]) + self.level.log_density(points[:, -1])

    @cached_property
    def _is_exact(self) -> bool:
        return affords_exact(self.data)

    def draw(self, n_draws: int, covariance: Floats) -> Sample | None:
        """`covariance` is a guess at that of the sampled coordinates. None if the proposals fit too badly."""
        if self.level.n_weights:
            covariance = np.pad(covariance, (0, 1))
            covariance[-1, -1] = 2 / self.level.n_weights  # as if half of the weights were known, and the others 0
        with np.errstate(divide="ignore", invalid="ignore"):
            if (found := self._rounds(covariance)) is None:
                return None
            candidates, chances = found
            within = _normalised(candidates.log_weights)[0].cumsum(axis=2)
        order = np.argsort(candidates.points[:, :-1] @ self.sampled)  # so that the shapes' quantiles come out evenly
        spots = self.rng.permutation((np.arange(n_draws) + 0.5) / n_draws)
        shapes = order[np.searchsorted(np.cumsum(chances[order]), spots)]
        n_types = within.shape[1]
        picks = (within[shapes, :, :-1] < _strata(self.rng, n_types, n_draws).T[:, :, None]).sum(axis=2)
        rows = candidates.theta[shapes[:, None], np.arange(n_types), picks]
        return Sample(candidates.points[shapes, :-1], self._rows.into(self.fit.process.theta, rows))

    def _rounds(self, covariance: Floats) -> tuple[_Candidates, Floats] | None:
        """All candidates, and the chance of each shape. None if a few of them have all the weight."""
        prior, size = self.shape_prior, len(covariance)
        low, high = np.c_[[prior.low, prior.high], LOG_LEVELS][:, self._moves]
        thinning = 1 if self._is_exact else LARGE_DATA_THINNING
        n_shapes = SHAPES_PER_ROUND * (size + 1) // thinning if size else 1
        n_flat, n_each = int(FLAT_SHARE * n_shapes), max(CANDIDATES_PER_ROUND // n_shapes, FEWEST_CANDIDATES)
        proposed = low + (high - low) * _strata(self.rng, size, n_flat).T
        proposals, rounds = [_ShapeProposal.like(self._start[self._moves], covariance)], []
        while True:
            proposed = np.r_[proposed, proposals[-1].at(_strata(self.rng, size, n_shapes).T)]
            rounds += self._candidates_at(proposed, n_each)
            if not rounds:
                return None
            candidates = _Candidates(*map(np.concatenate, zip(*rounds, strict=True)))
            points = candidates.points[:, self._moves]
            density = n_flat / np.prod(high - low) + n_shapes * sum(each.density(points) for each in proposals)
            within, log_evidence = _normalised(candidates.log_weights)
            chances = _normalised(log_evidence.sum(axis=1) + self._log_prior(candidates.points) - np.log(density))[0]

            effective_shapes = 1 / (chances @ chances)
            n_effective = float(1 / (chances**2 @ (within**2).sum(axis=2)).max())
            is_enough = (
                thinning * effective_shapes >= ENOUGH_SHAPES * size and thinning * n_effective >= ENOUGH_CANDIDATES
            )
            if not chances.any():
                return None
            if is_enough or len(proposals) == (MOST_ROUNDS if self._is_exact else LARGE_DATA_ROUNDS):
                return (candidates, chances) if n_effective >= TOO_FEW_CANDIDATES else None
            # Few shapes say little about the spread, so the guess counts as some more of them.
            centre = chances @ points
            scatter = (points - centre).T * chances @ (points - centre)
            covariance = scatter + (covariance - scatter) * size / (size + effective_shapes)
            proposals.append(_ShapeProposal.like(centre, covariance))
            proposed = proposed[:0]

    def _candidates_at(self, proposed: Floats, n_each: int) -> list[_Candidates]:
        """For those of the proposed shapes that are possible; nothing if there is none."""
        layout, points = self.fit.process.layout, np.tile(self._start, (len(proposed), 1))
        points[:, self._moves] = proposed
        points = points[self._log_prior(points) > -np.inf]
        found = [self._at_shape(point) for point in points]
        kept = [at for at, each in enumerate(found) if each is not None]
        if not kept:
            return []
        solutions, sweeps = zip(*(each for each in found if each is not None), strict=True)
        rows, theta = self._rows, np.array([solution.theta for solution in solutions])
        gains, entries = np.split(np.array(sweeps)[:, layout.n_types :], [layout.size], axis=1)
        cost = rows.of(np.array([solution.cost for solution in solutions]), 1.0)
        prior = self.level.at(points[kept, -1])
        log_spike, tilt = rows.of(prior.log_spike, -math.inf), rows.of(prior.tilt, 0.0)
        centre, slope = rows.of(theta, 0.0) * cost, rows.of(gains, 1.0) / cost - 1 - tilt
        curvature = rows.hessians(entries) / cost[..., None] / cost[..., None, :]

        # A slope that presses a count against its bound confines it as a curvature would.
        confinement = slope**2 / 2 + (WIDEST_SHARE * (self.data.counts[:, None] + 3)) ** -2.0
        precision = curvature + confinement[..., None] * np.eye(cost.shape[2])
        low, high = (rows.of(end, 0.0) * cost for end in (self._profile.low, self._profile.high))
        counts, log_ratios = _CountProposal(centre, precision, low, high, log_spike).draw(n_each, self.rng)

        steps, drawn = counts - centre[:, :, None], counts / cost[:, :, None]
        if self._is_exact:
            values = np.array([self._values(*each) for each in zip(solutions, drawn, strict=True)])
            values -= (counts * (1 + tilt[:, :, None])).sum(axis=3)
        else:
            values = np.array([solution.values for solution in solutions])[:, :, None]
            values = values + ((slope[:, :, None] - steps @ curvature / 2) * steps).sum(axis=3)
        return [_Candidates(points[kept], drawn, np.nan_to_num(values + log_ratios, nan=-np.inf, neginf=-np.inf))]

    def _at_shape(self, point: Floats) -> tuple[Solution, Floats] | None:
        """The best weights at a shape, and the sweep with their Hessians. None if the shape has no chance."""
        values = self.shape_prior.coordinates.from_search(point[:-1])
        shape = self.fit.process.shape.with_values({name: values[name] for name in self._sampled_names})
        order, moves_kernel = (
            shape.kernel.in_order()[1],
            self.shape_prior.coordinates.places.keys() & shape.kernel.values,
        )
        if moves_kernel and isinstance(order, list) and order != sorted(order):
            return None  # it is another shape with its components renamed
        near = self._estimate
        self._profile.tilt = np.exp(-point[-1]) / self.level.unit_means
        solution = self._profile.solve(shape, near, ROUGH)
        is_plausible = solution.converged and solution.value > near.value - HOPELESS
        if not is_plausible or solution.sums is None or not (solution.cost[self.is_free] > 0).all():
            return None
        sweep = solution.sums.sums(solution.theta, True, self._rows.request)
        return solution if self._is_exact else solution._replace(sums=None), sweep

    def _values(self, solution: Solution, drawn: Floats) -> Floats:
        """[target, candidate]: the log-likelihood, without the cost of the free weights."""
        assert solution.sums is not None
        layout, request, sweep = self.fit.process.layout, self._rows.by_target, solution.sums.sums
        thetas = self._rows.into(solution.theta, drawn.swapaxes(0, 1))
        logs = np.array([sweep(theta, request is not None, request) for theta in thetas])[:, : layout.n_types]
        fixed_cost = np.bincount(layout.row_targets, solution.cost * solution.theta * ~self.is_free, layout.n_types)
        return np.asarray((logs - fixed_cost).T)
