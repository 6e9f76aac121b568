"""Influence that varies with the parent's time: a factor on each event's weight."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from pointproc.events.clock import Clock
from pointproc.events.outline import Outline
from pointproc.hawkes.model.baselines.pieces import Piecewise
from pointproc.hawkes.model.kernels.spline import b_splines
from pointproc.hawkes.model.parameters import Part, Signed, Values
from pointproc.utils import checks
from pointproc.utils.checks import Codes, Floats
from pointproc.utils.codec import saved_as
from pointproc.utils.errors import InputError

SMOOTH = "smooth"
STEPS_BETWEEN_KNOTS = 16  # in which a smooth factor is followed, so that simulation and forecasts are exact
DEGREE = 2
SOME_PARENTS = 0.1  # whose children are seen; a piece with less is joined to a neighbour
LEVELS_PER_CUBE_ROOT = 2.0  # of the number of parents: more than they can determine, so that the prior smooths
MOST_LEVELS = 40
FIRST_STIFFNESS = 10.0  # at which neighbouring levels may well differ by half
LAST_KNOT = 0.99  # the share of the parents that come before it, so that a few late ones do not stretch the knots

# Where the data say nothing, a level may well be 0 or four times the mean.
CONTRASTS = Signed("influence_contrasts", start=0.0, low=-1e3, high=1e3, spread=1.0)


@saved_as(
    "Varying",
    steps="steps",
    is_smooth="is_smooth",
    shares="shares",
    influence_contrasts="contrasts",
    mean="mean",
    stiffness="stiffness",
)
@dataclass(frozen=True, eq=False)
class Varying(Part):
    """A factor that is constant within each of the `steps`: one of its levels, or a smooth blend of them.

    Level k bears on the share `shares[k]` of the parents in the training data, over which the factor has this `mean`.
    It is in proportion to the square of `1 + influence_contrasts[k]`; the others fix that of the largest share.
    On this scale a count of children has the same error whatever its size, and a level of 0 is an ordinary optimum.
    """

    steps: Piecewise
    is_smooth: bool
    shares: Floats
    influence_contrasts: Floats
    mean: float = 1.0
    stiffness: float = 0.0  # the precision of the prior on each step from one level's root to the next
    shift: float = 0.0  # from the clock of the times that it is asked about to that of the steps

    parameters = (CONTRASTS,)
    is_listed = False

    @classmethod
    def given(cls, form: object, factors: object) -> Self:
        """For `Hawkes.from_params`."""
        if not isinstance(form, Piecewise) or factors is None:
            raise InputError("Give varying_influence=Piecewise(changes) together with influence_factors, or neither.")
        steps, levels = form.prepared(None), checks.non_negative("influence_factors", factors)
        if levels.shape != (steps.n_pieces,) or not levels.any():
            raise InputError(f"influence_factors must be {steps.n_pieces} numbers, one for each piece, and not all 0.")
        flat = cls(steps, False, np.full(len(levels), 1 / len(levels)), np.zeros(len(levels) - 1), float(levels.mean()))
        return flat.with_levels(levels)

    @classmethod
    def flat(cls, changes: Floats, clock: Clock, is_smooth: bool, times: Floats, weights: Floats) -> Self:
        """A factor of 1, for parents at these times. If it `is_smooth`, the `changes` are its knots."""
        if is_smooth:
            changes = np.r_[np.linspace(changes[:-1], changes[1:], STEPS_BETWEEN_KNOTS, False).T.ravel(), changes[-1]]
        blank = cls(Piecewise(changes, clock), is_smooth, np.zeros(0), np.zeros(0))
        shares = blank.by_level(times, weights)
        return replace(blank, shares=shares / shares.sum(), influence_contrasts=np.zeros(len(shares) - 1))

    @property
    def title(self) -> str:
        return "influence that varies smoothly" if self.is_smooth else f"influence in {len(self.shares)} pieces of time"

    def on_clock(self, clock: Clock) -> Self:
        """For times on this clock, which has the model's unit."""
        return replace(self, shift=self.steps.new_anchor(clock))

    @property
    def changes(self) -> Floats:
        return np.asarray(self.steps.changes - self.shift)

    @property
    def centres(self) -> Floats:
        """A time that is typical of each level."""
        edges = self.changes[::STEPS_BETWEEN_KNOTS] if self.is_smooth else self.changes
        middles = (edges[:-1] + edges[1:]) / 2
        return middles if self.is_smooth else np.r_[edges[0] - abs(edges[0]) - 1, middles, edges[-1]]

    @property
    def _blend(self) -> Floats:
        return _blend_over(self.steps)

    @property
    def _largest(self) -> int:
        return int(self.shares.argmax())

    @cached_property
    def _roots(self) -> Floats:
        """Their mean is 1."""
        roots = np.insert(1 + self.influence_contrasts, self._largest, 0)
        roots[self._largest] = (1 - self.shares @ roots) / self.shares[self._largest]
        return roots

    @property
    def levels(self) -> Floats:
        return np.asarray(self.mean * self._roots**2 / (self.shares @ self._roots**2))

    def with_levels(self, levels: Floats) -> Self:
        """With levels in proportion to these."""
        roots = np.sqrt(levels)
        return replace(self, influence_contrasts=np.delete(roots / (self.shares @ roots), self._largest) - 1)

    @cached_property
    def factors(self) -> Floats:
        """By step."""
        return self._blend @ self.levels if self.is_smooth else self.levels

    def _steps_of(self, times: Floats) -> Codes:
        return self.steps.at(times, np.array([self.shift]))[0]

    def at(self, times: Floats) -> Floats:
        """The factor for parents at these times."""
        return self.factors[self._steps_of(times)]

    def means_between(self, edges: Floats) -> Floats:
        """The mean factor between each two of these rising times."""
        cuts = np.union1d(edges, np.clip(self.changes, edges[0], edges[-1]))
        amounts = self.at((cuts[:-1] + cuts[1:]) / 2) * np.diff(cuts)
        return np.asarray(np.add.reduceat(amounts, np.searchsorted(cuts, edges[:-1])) / np.diff(edges))

    def by_level(self, times: Floats, figures: Floats) -> Floats:
        """Figures of parents at these times, summed by how much each level bears on them."""
        by_step = np.bincount(self._steps_of(times), figures, self.steps.n_pieces).astype(float)
        return by_step @ self._blend if self.is_smooth else by_step

    def slope(self, times: Floats, gains: Floats) -> Floats:
        """The derivative in the contrasts of what has the derivatives `gains` in the factors at these times."""
        in_levels, roots, shares, largest = self.by_level(times, gains), self._roots, self.shares, self._largest
        in_roots = 2 * roots * (self.mean * in_levels - shares * (in_levels @ self.levels)) / (shares @ roots**2)
        return np.delete(in_roots - in_roots[largest] * shares / shares[largest], largest)

    @cached_property
    def _root_slopes(self) -> Floats:
        """[level, contrast]"""
        slopes = np.delete(np.eye(len(self.shares)), self._largest, axis=1)
        slopes[self._largest] = -np.delete(self.shares, self._largest) / self.shares[self._largest]
        return slopes

    @cached_property
    def step_precision(self) -> Floats:
        """[contrast, contrast]: that of the prior, at a stiffness of 1."""
        steps = np.diff(self._root_slopes, axis=0)
        return np.asarray(steps.T @ steps)

    @property
    def prior_slopes(self) -> Values:
        if not self.stiffness:
            return {}
        return {CONTRASTS.name: -self.stiffness * self.step_precision @ self.influence_contrasts}

    def information(self, n_children: float) -> Floats:
        """[contrast, contrast]: about how sharply so many children and the prior determine them."""
        of_children = n_children * self._root_slopes.T * self.shares @ self._root_slopes
        return np.asarray(of_children + self.stiffness * self.step_precision)

    def is_sound(self) -> bool:
        """Whether the compiled core can trust this factor, which may come from a file."""
        changes = self.steps.changes
        if not isinstance(changes, np.ndarray) or changes.dtype != float or changes.ndim != 1:
            return False
        n_levels = (len(changes) - 1) / STEPS_BETWEEN_KNOTS if self.is_smooth else len(changes) + 1
        if self.shares.shape != (n_levels,) or self.influence_contrasts.shape != (n_levels - 1,):
            return False
        return bool((np.diff(changes) > 0).all() and (self.shares >= 0).all() and np.isfinite(self.factors).all())


@lru_cache(maxsize=4)  # a search and a posterior try many levels on the same steps
def _blend_over(steps: Piecewise) -> Floats:
    """[step, level]: B-splines, with the outer two joined so that the curve levels off at its ends."""
    changes = steps.changes
    middles = np.r_[changes[0], (changes[:-1] + changes[1:]) / 2, changes[-1]]
    blend = b_splines(changes[::STEPS_BETWEEN_KNOTS], DEGREE, middles)
    blend[:, 1] += blend[:, 0]
    blend[:, -2] += blend[:, -1]
    return blend[:, 1:-1]


def for_parents(form: object, outline: Outline, times: Floats, seen: Floats) -> Varying:
    """A flat factor of the user's `form`, for parents at these times of whose children these shares are `seen`.

    The knots of a smooth one are halfway between even in time and even in the number of parents.
    """
    if isinstance(form, Piecewise):
        steps = form.prepared(outline)
        is_seen = np.bincount(steps.at(times, np.zeros(1))[0], seen, steps.n_pieces) >= SOME_PARENTS
        changes = steps.changes[np.flatnonzero(is_seen)[1:] - 1]
    else:
        order = np.argsort(times, kind="stable")
        ranks = np.cumsum(seen[order]) / max(seen.sum(), SOME_PARENTS)
        moments = times[order][: np.searchsorted(ranks, LAST_KNOT) + 1]
        progress = ranks[: len(moments)] - ranks[0] + (moments - moments[0]) / (np.ptp(moments) or 1)
        n_levels = int(np.clip(LEVELS_PER_CUBE_ROOT * seen.sum() ** (1 / 3), 2, MOST_LEVELS))
        changes = np.unique(np.interp(np.linspace(0, progress[-1], n_levels + 1), progress, moments))
        changes = changes if len(changes) > 2 else np.zeros(0)
    if not len(changes):
        raise InputError(
            "varying_influence needs events at different times, and in at least two of its pieces, whose children "
            f"could be seen. The events run from {times.min():.6g} to {times.max():.6g}."
        )
    flat = Varying.flat(changes, outline.clock, not isinstance(form, Piecewise), times, seen)
    return replace(flat, stiffness=FIRST_STIFFNESS) if flat.is_smooth else flat
