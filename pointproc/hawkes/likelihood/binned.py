"""The likelihood of counts in crowded bins, at a cost that depends on the number of bins and not of events.

Let earlier bins and the baseline lead one to expect m events in a bin, and let each event have a children within its
own bin. The chance of n is then m (m + a n)^(n - 1) exp(-m - a n) / n! (Consul and Jain 1973, Technometrics 15(4),
791-799). Both m and m + a n are linear in theta, so this has the form that a fit needs. Children of another type
within the same bin count towards m.
"""

from collections.abc import Collection
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.likelihood.bins import N_PARTS, Bins
from pointproc.hawkes.likelihood.protocols import HessianRequest
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.parameters import DIFFERENCE_STEP, Values
from pointproc.hawkes.model.shape import Coordinates, Shape
from pointproc.hawkes.model.varying import CONTRASTS
from pointproc.utils.checks import Floats

ROUNDING_NOISE = 1e-13  # of the Fourier transform, as a share of the greatest sum
EARLIER, WHOLE = 0, 1  # the two means of a bin, m and m + a n


class _Target(NamedTuple):
    features: Floats  # [weight, mean, watched bin]: the expected events for a weight of 1
    powers: Floats  # [mean, watched bin]: 1 and n - 1, or 0 in an empty bin

    def gains(self, weights: Floats) -> Floats:
        """[mean, watched bin]: the powers over the means."""
        with np.errstate(divide="ignore"):
            return np.divide(self.powers, self.means(weights), out=np.zeros(self.powers.shape), where=self.powers > 0)

    def means(self, weights: Floats) -> Floats:
        return np.tensordot(weights, self.features, 1)


class BinnedLikelihood:
    """`Sums` over bins. Like that of rounded times, its value is the mean likelihood of all times within their bins."""

    def __init__(self, bins: Bins, layout: Layout, shape: Shape) -> None:
        self.bins, self.layout, self.shape = bins, layout, shape
        self.n_bins = bins.counts.shape[2]
        self.varying = None if shape.varying is None else shape.varying.on_clock(bins.timeline.events.clock)

    @cached_property
    def _shares(self) -> Floats:
        """[slot, part, distance]: of the children of a parent in this part, those who come so many bins later."""
        lags = np.maximum(np.arange(self.n_bins + 1) - self.bins.places[:, None], 0) * self.bins.tick
        integrals = self.shape.kernel.slot_integrals(lags.ravel(), self.bins.timeline.span)
        return np.diff(integrals.T.reshape(-1, *lags.shape)).clip(min=0)

    def _spectrum(self, by_bin: Floats) -> NDArray[np.complex128]:
        """Padded, so that no children wrap around."""
        return np.fft.rfft(by_bin, 2 * self.n_bins)

    def _by_bin(self, spectrum: NDArray[np.complex128]) -> Floats:
        return np.fft.irfft(spectrum)[..., : self.n_bins]

    @cached_property
    def _targets(self) -> list[_Target]:
        bins, layout, is_watched = self.bins, self.layout, self.bins.is_watched
        parents = bins.parents
        if self.varying is not None:
            parents = parents * self.varying.at(bins.times.ravel()).reshape(bins.times.shape)
        later = self._spectrum(self._shares * (np.arange(self.n_bins) > 0))
        earlier = self._by_bin(np.einsum("kpf,tspf->ktsf", later, self._spectrum(parents)))[:, :, is_watched]
        earlier[earlier < ROUNDING_NOISE * bins.counts.max()] = 0
        whole = earlier + np.einsum("kp,tspb->ktsb", self._shares[:, :, 0], parents)[:, :, is_watched]
        exposures, targets = bins.exposures(self.shape.baseline), []
        for target, counts in enumerate(bins.counts[:, is_watched]):
            sources = layout.sources[layout.starts[target] : layout.starts[target + 1]]
            excitation = [np.where((sources == target)[:, None], earlier[:, sources], whole[:, sources])]
            excitation += [whole[:, sources]]
            features = [np.vstack([*each, exposures[:, target]]) for each in excitation]
            powers = np.array([counts > 0, np.maximum(counts - 1, 0)])
            targets.append(_Target(np.stack(features, axis=1), powers))
        return targets

    def _rows(self, theta: Floats) -> list[Floats]:
        return np.split(theta, self.layout.row_start[1:-1])

    @cached_property
    def cost(self) -> Floats:
        return np.concatenate([target.features[:, WHOLE].sum(axis=1) for target in self._targets])

    def sums(self, theta: Floats, gradient: bool = True, curvature: HessianRequest | None = None) -> Floats:
        values, gradients, hessians = [], [], []
        for number, (target, weights) in enumerate(zip(self._targets, self._rows(theta), strict=True)):
            is_used = target.powers > 0
            features, powers = target.features[:, is_used], target.powers[is_used]
            means = weights @ features
            with np.errstate(divide="ignore", invalid="ignore"):
                values.append(powers @ np.log(means / self.bins.tick))
                gradients.append(features @ (powers / means))
                if curvature is not None:
                    chosen, starts, _, is_diagonal = curvature
                    roots = features[chosen[starts[number] : starts[number + 1]]] * (np.sqrt(powers) / means)
                    hessians.append((roots**2).sum(axis=1) if is_diagonal else (roots @ roots.T).ravel())
        return np.concatenate([values, *(gradients if gradient else ()), *hessians])

    def value(self, theta: Floats) -> float:
        """The log-likelihood."""
        return float(self.sums(theta, False).sum() - self.cost @ theta)

    def _means(self, theta: Floats) -> Floats:
        """[target, mean, watched bin]"""
        return np.array([each.means(weights) for each, weights in zip(self._targets, self._rows(theta), strict=True)])

    def derivatives(self, theta: Floats, names: Collection[str]) -> tuple[Floats, Values]:
        scores = np.array([each.gains(weights) for each, weights in zip(self._targets, self._rows(theta), strict=True)])
        scores[:, WHOLE] -= 1
        slopes = self._by_differences(theta, scores, [name for name in names if name != CONTRASTS.name])
        if self.varying is not None and CONTRASTS.name in names:
            gains = self._gains_of_parents(theta, scores)
            slopes[CONTRASTS.name] = self.varying.slope(self.bins.times.ravel(), gains.ravel())
        return self.sums(theta), slopes

    def _by_differences(self, theta: Floats, scores: Floats, names: list[str]) -> Values:
        """The derivatives in these values, given the `scores`, which are those in the means."""
        coordinates = Coordinates(self.shape, names)
        values = coordinates.flatten(self.shape.values)
        slopes = np.zeros(coordinates.size)
        for place, length in enumerate(DIFFERENCE_STEP * coordinates.stretch(self.shape.values)):
            step = length * (np.arange(coordinates.size) == place)
            shapes = (self.shape.with_values(coordinates.unflatten(values + each)) for each in (step, -step))
            above, below = (BinnedLikelihood(self.bins, self.layout, shape)._means(theta) for shape in shapes)
            slopes[place] = np.vdot(scores, above - below) / (2 * length)
        return dict(coordinates.unflatten(slopes))

    def _gains_of_parents(self, theta: Floats, scores: Floats) -> Floats:
        """[sequence, part, bin]: the derivative in the factor on the parents there."""
        bins, influence = self.bins, self.layout.matrix(theta[self.layout.weight_index])  # [slot, source, target]
        of_earlier, of_both = np.zeros((2, *bins.counts.shape))
        of_earlier[:, bins.is_watched], of_both[:, bins.is_watched] = scores[:, EARLIER], scores.sum(axis=1)
        by_source = np.einsum("kst,tqb->ksqb", influence, of_both)
        gains = self._by_bin(
            np.einsum("kpf,ksqf->sqpf", self._spectrum(self._shares).conj(), self._spectrum(by_source))
        )
        at_once = np.einsum("kss,kp->sp", influence, self._shares[:, :, 0]).reshape(-1, 1, N_PARTS, 1)
        return np.asarray(((gains - at_once * of_earlier[:, :, None]) * bins.parents).sum(axis=0))
