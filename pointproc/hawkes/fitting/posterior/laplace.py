"""Draws of the shape from the normal law about the estimate, and how the weights move with them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.posterior.priors import ShapePrior
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.fitting.uncertainty import Block, Information
from pointproc.hawkes.likelihood.protocols import Data
from pointproc.hawkes.model.marks import EXPONENT, Marks
from pointproc.utils.checks import Floats, Ints

MOST_COUPLED_LEVELS = 500  # of sequences, and of weights; beyond, each level is drawn as if all else were known
ON_BOUND = 1e-6  # on the search's scale
LEAST_EIGENVALUE = 1e-10  # of a correlation matrix; smaller ones are rounding noise
EXPONENT_STEP = 0.05  # over the range of the sizes: interpolation then errs by under 1e-4
EXPONENTS_TRIED = 17  # the most, between which the logarithm of the marks' total weight is interpolated
JEFFREYS_COUNT = 0.5  # the events that Jeffreys' prior adds to a Poisson count


def normals(rng: np.random.Generator, n_draws: int, size: int) -> Floats:
    """[draw, size]: standard normal numbers. Each column holds evenly spaced quantiles, which steadies intervals."""
    from scipy.special import ndtri

    quantiles = ndtri((np.arange(n_draws) + 0.5) / n_draws)
    return rng.permuted(np.tile(quantiles, (size, 1)), axis=1).T


def outer(vectors: Floats) -> Floats:
    """Each vector's outer product with itself."""
    return vectors[..., :, None] * vectors[..., None, :]


def diagonals(matrices: Floats) -> Floats:
    return matrices.diagonal(axis1=-2, axis2=-1)


def covariance_from(information: Floats, prior_precision: Floats) -> Floats:
    """The posterior covariance, or a stack of them. Where the likelihood curves upward, it gives no information."""
    scale = np.sqrt(np.abs(diagonals(information)) + prior_precision)
    sizes, vectors = np.linalg.eigh(np.nan_to_num((information + information.mT) / 2 / outer(scale)))
    mended = (vectors * np.maximum(sizes, LEAST_EIGENVALUE)[..., None, :]) @ vectors.mT
    of_prior = (prior_precision / scale**2)[..., None] * np.eye(scale.shape[-1])
    return np.asarray(np.linalg.inv(mended + of_prior) / outer(scale))


def root_of(covariance: Floats) -> Floats:
    """A matrix R, or a stack of them, with `R @ R.T == covariance`, which may be singular."""
    scale = np.sqrt(diagonals(covariance))
    sizes, vectors = np.linalg.eigh(covariance / outer(np.where(scale > 0, scale, 1)))
    return np.asarray(scale[..., None] * (vectors * np.sqrt(np.maximum(sizes, 0))[..., None, :]) @ vectors.mT)


def making_up_for(marks: Marks, data: Data, exponents: Floats) -> Floats:
    """Factors on the influence that keep the events' children as many under these exponents of marks."""
    sizes = marks.sizes(data.some_marks())

    def log_total(exponent: float) -> float:
        logs = exponent * sizes
        return float(np.log(np.exp(logs - logs.max()).sum()) + logs.max())

    n_tried = min(2 + int(np.ptp(exponents) * np.ptp(sizes) / EXPONENT_STEP), EXPONENTS_TRIED)
    tried = np.linspace(exponents.min(), exponents.max(), n_tried)
    log_totals = np.interp(exponents, tried, [log_total(each) for each in tried])
    return np.asarray(np.exp(log_total(marks.mark_exponent) - log_totals))


class ShapeDraws(NamedTuple):
    """Shapes, and the factors by which they move some entries of theta from where the estimated shape puts them."""

    points: Floats  # [draw, coordinate], on the search's scale
    places: Ints
    factors: Floats  # [draw, place]


class _Marginal(NamedTuple):
    """A block of the information, given the values that all targets share."""

    places: Ints
    covariance: Floats
    response: Floats  # [place, shared value]: how far its optimum moves with each


@dataclass(frozen=True, eq=False)
class Laplace:
    """The normal law of the shape and of the weights that are not on a bound. Places are those of `Information`."""

    fit: Fit
    data: Data
    prior: ShapePrior

    @cached_property
    def _information(self) -> Information:
        process, coordinates = self.fit.process, self.prior.coordinates
        is_small = max(coordinates.size, process.layout.size) <= MOST_COUPLED_LEVELS
        names = [name for name, each in coordinates.parameters.items() if is_small or not each.per_sequence]
        return Information(process, self.data, self.fit.rules, names, with_zeros=False)

    @cached_property
    def _coordinate(self) -> Ints:
        """The prior's coordinate of each place; -1 for a weight."""
        numbers, places = np.arange(self.prior.coordinates.size), self.prior.coordinates.places
        of_weights = np.full(self.fit.process.layout.size, -1)
        return np.concatenate([of_weights, *(numbers[places[name]] for name in self._information.names)])

    @cached_property
    def _precision(self) -> Floats:
        """What the prior adds at each place. A slope that presses on a bound keeps the value near it."""
        information, prior, layout = self._information, self.prior, self.fit.process.layout
        of_weights = (information.sums.cost / (self.data.counts + 1)[layout.row_targets]) ** 2
        at = self._coordinate[layout.size :]
        of_values = prior.spread[at] ** -2.0
        on_bound = np.minimum(prior.estimate - prior.low, prior.high - prior.estimate)[at] < ON_BOUND
        if on_bound.any():
            of_values += on_bound * information.gradient[layout.size :] ** 2 / 2
        return np.concatenate([of_weights, of_values])

    @cached_property
    def _law(self) -> tuple[Floats, list[_Marginal]]:
        """The covariance of the shared values, and the blocks."""
        information = self._information
        if not information.names:
            return np.zeros((0, 0)), []
        border = np.nan_to_num(information.border)
        complement, marginals = border[information.common], []
        for block in information.blocks():
            covariance = self._covariance_of(block)
            response = -covariance @ border[block.places]
            complement = complement + border[block.places].T @ response
            marginals.append(_Marginal(block.places, covariance, response))
        return covariance_from(complement, self._precision[information.common]), marginals

    def _covariance_of(self, block: Block) -> Floats:
        gauge = self._information.gauge(block)
        stiffness = np.abs(block.information.diagonal()) @ (gauge != 0)  # which holds the levels' mean in place
        held = block.information + stiffness * np.outer(gauge, gauge) / (gauge @ gauge or 1)
        return covariance_from(held, self._precision[block.places])

    @property
    def shared(self) -> Ints:
        """The prior's coordinates that all targets share."""
        return self._coordinate[self._information.common]

    @property
    def shared_covariance(self) -> Floats:
        return self._law[0]

    @property
    def cost(self) -> Floats:
        """Of each entry of theta, at the estimated shape."""
        return self._information.sums.cost

    def covariance_of(self, coordinates: Ints) -> Floats:
        """Of these coordinates, which all targets share. One that the data say nothing about has its prior's spread."""
        rows, columns = np.nonzero(coordinates[:, None] == self.shared)
        covariance = np.diag(self.prior.spread[coordinates] ** 2)
        covariance[np.ix_(rows, rows)] = self.shared_covariance[np.ix_(columns, columns)]
        return covariance

    def draw(self, n_draws: int, rng: np.random.Generator, left_out: NDArray[np.bool_] | None = None) -> ShapeDraws:
        """The coordinates that are `left_out` come from elsewhere, so the weights do not move with their own noise."""
        prior, shared = self.prior, self.shared
        steps = normals(rng, n_draws, len(prior.estimate)) * prior.spread  # for what the data say nothing about
        steps[:, shared] = normals(rng, n_draws, len(shared)) @ root_of(self.shared_covariance).T
        if left_out is not None:
            steps[:, shared] = self._expected_from(steps[:, shared], ~left_out[shared])
        steps[:, shared] = (prior.folded(prior.estimate + steps) - prior.estimate)[:, shared]

        places, shifts = [np.zeros(0, np.int64)], [np.zeros((n_draws, 0))]
        for marginal in self._law[1]:
            at = self._coordinate[marginal.places]
            moves = steps[:, shared] @ marginal.response.T + self._noise_of_values(marginal, at >= 0, n_draws, rng)
            steps[:, at[at >= 0]] = moves[:, at >= 0]
            places.append(marginal.places[at < 0])
            shifts.append(moves[:, at < 0])
        moved = np.concatenate(places)
        points = prior.folded(prior.estimate + with_levels(steps, self.fit, self.data, prior))
        return ShapeDraws(points, moved, self._factors(moved, np.hstack(shifts)))

    def _expected_from(self, steps: Floats, known: NDArray[np.bool_]) -> Floats:
        """The mean of all shared steps, given the `known` ones."""
        covariance = self.shared_covariance
        return np.asarray(steps[:, known] @ np.linalg.solve(covariance[np.ix_(known, known)], covariance[known]))

    @staticmethod
    def _noise_of_values(
        marginal: _Marginal, is_value: NDArray[np.bool_], n_draws: int, rng: np.random.Generator
    ) -> Floats | float:
        """Steps of a block's own values of the shape, and the mean step of its weights given them."""
        if not is_value.any():
            return 0.0
        root = root_of(marginal.covariance[np.ix_(is_value, is_value)])
        return np.asarray(normals(rng, n_draws, len(root)) @ np.linalg.solve(root, marginal.covariance[is_value]))

    def _factors(self, places: Ints, shifts: Floats) -> Floats:
        """A weight that multiplies an exponential of the shape moves by factors, and any other by steps."""
        process, names = self.fit.process, self.prior.coordinates.places.keys()
        relative = shifts / np.maximum(process.theta[places], shifts.std(axis=0))
        is_scaled = process.layout.pack(bool(names & process.shape.baseline.values.keys()), EXPONENT.name in names) > 0
        return np.asarray(np.where(is_scaled[places], np.exp(relative), np.maximum(1 + relative, 0)))


def with_levels(steps: Floats, fit: Fit, data: Data, prior: ShapePrior) -> Floats:
    """The steps, with gamma laws for the levels of sequences. These rest on few events each, or on none."""
    from scipy.special import gammaincinv, ndtr

    process, outline = fit.process, data.outline
    for name, place in prior.coordinates.places.items():
        if not process.shape.parameters[name].per_sequence or not steps[:, place].any(axis=0).all():
            continue
        levels, spread = np.asarray(process.shape.values[name]), steps[:, place].std(axis=0)
        exposure = outline.watched_times * process.baseline.sum()
        counts = np.where(spread < prior.spread[place] / 2, spread**-2.0, levels * exposure)
        rates = np.where(counts > JEFFREYS_COUNT, counts / levels, np.maximum(exposure, JEFFREYS_COUNT))
        drawn = gammaincinv(counts + JEFFREYS_COUNT, ndtr(steps[:, place] / spread)) / rates
        steps[:, place] = np.log(drawn / drawn.mean(axis=1, keepdims=True) * levels.mean() / levels)
    return steps
