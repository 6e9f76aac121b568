"""Link functions, which turn a drive of either sign into a positive intensity."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pointproc.utils.checks import Floats
from pointproc.utils.codec import saved_as

LINEAR = "linear"


class Link(ABC):
    """An intensity is `scale * link(drive)`. The drive has no unit, and the scale is a rate.

    References
    ----------
    P. Brémaud and L. Massoulié (1996). Stability of nonlinear Hawkes processes. Annals of Probability 24(3), 1563-1588.
    """

    name: ClassVar[str]
    code: ClassVar[int]  # in the compiled core
    has_scale: ClassVar[bool]  # whether the scale changes the curve, and does not just shift the drive

    @abstractmethod
    def __call__(self, drive: Floats) -> Floats:
        """The intensity over its scale."""

    @abstractmethod
    def tangent(self, ratio: Floats) -> tuple[Floats, Floats]:
        """The drive at which the link is `ratio`, and the change of drive there for a unit change of its logarithm."""

    @abstractmethod
    def kernel_unit(self, scales: Floats) -> Floats:
        """What a drive of 1 is in the kernels that users see."""

    @abstractmethod
    def most_children(self, influence: Floats) -> Floats:
        """A bound on the expected events that a positive influence adds."""


@saved_as("SoftplusLink")
@dataclass(frozen=True)
class Softplus(Link):
    """`log(1 + exp(drive))`. Well above the scale, kernels add to the intensity as in the linear model."""

    name, code, has_scale = "softplus", 0, True

    def __call__(self, drive: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, drive))

    def tangent(self, ratio: Floats) -> tuple[Floats, Floats]:
        slope = -np.expm1(-ratio)
        return ratio + np.log(slope), ratio / slope

    def kernel_unit(self, scales: Floats) -> Floats:
        return scales

    def most_children(self, influence: Floats) -> Floats:
        return influence


@saved_as("ExpLink")
@dataclass(frozen=True)
class Exp(Link):
    """`exp(drive)`. Kernels add to the logarithm of the intensity."""

    name, code, has_scale = "exp", 1, False

    def __call__(self, drive: Floats) -> Floats:
        return np.exp(drive)

    def tangent(self, ratio: Floats) -> tuple[Floats, Floats]:
        return np.log(ratio), np.ones(ratio.shape)

    def kernel_unit(self, scales: Floats) -> Floats:
        return np.ones(scales.shape)

    def most_children(self, influence: Floats) -> Floats:
        return np.where(influence > 0, np.inf, 0.0)


LINKS: dict[str, Link] = {link.name: link for link in (Softplus(), Exp())}
NAMES = (LINEAR, *LINKS)
