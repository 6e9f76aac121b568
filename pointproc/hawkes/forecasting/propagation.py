"""Linear differential equations with constant coefficients, followed over stretches of time.

The solution after a time h is `expm(h * A) @ x`. Three methods give it, and the sizes decide which is cheapest. The
cost of the last does not depend on the stiffness, which is h over the shortest time scale.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse import linalg as sparse_linalg

from pointproc.utils import blas
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError

Complexes: TypeAlias = NDArray[np.complex128]
Step: TypeAlias = Callable[[Floats], Floats]

MOST_DENSE = 4000  # equations for which a dense matrix exponential is considered
MOST_DENSE_STIFFNESS = 1e9  # beyond it, squaring the dense exponential magnifies its rounding too much
MOST_FACTORED = 1000  # types for which an implicit step factors a dense matrix
KEPT_NUMBERS = 20_000_000  # in the matrices that are kept for stretches of equal length
LENGTH_BITS = 40  # lengths that agree in this many binary digits count as equal

# Costs, in the multiplications of a dense matrix product.
SPARSE_ENTRY_COST = 200
CALL_ENTRIES = 10_000  # the overhead of one call to SciPy, in sparse entries
TAYLOR_PRODUCTS = 20  # that a stretch takes besides one for each unit of stiffness
IMPLICIT_PRODUCTS = 500  # that a stretch takes by implicit steps

PADE_DEGREE = 6  # of the denominator. The numerator has one less, so that a step damps all that is much faster than it
TOLERANCE = 1e-9  # of the implicit steps, relative to the solution
FEWEST_STEPS = 2
MOST_STEPS = 1 << 13


@dataclass(frozen=True, eq=False)
class Equations:
    """`dx/dt = feedback @ (intensity @ x) - fading * x`. The last `n_types` entries of x count events."""

    fading: Floats
    intensity: sparse.csr_array  # [type, entry of x]
    feedback: sparse.csr_array  # [entry of x, type]

    @property
    def n_types(self) -> int:
        return int(self.intensity.shape[0])

    @cached_property
    def matrix(self) -> sparse.csr_array:
        return (self.feedback @ self.intensity - sparse.diags_array(self.fading)).tocsr()

    @cached_property
    def n_entries(self) -> int:
        """Of `matrix`, which can be far larger than its factors, so it is not built for this."""
        return int(np.diff(self.intensity.indptr)[self.feedback.indices].sum()) + len(self.fading)

    @cached_property
    def fastest_rate(self) -> float:
        """A bound on the 1-norm of `matrix`."""
        return float((self.feedback.sum(axis=0) @ abs(self.intensity) + self.fading).max())


@blas.on_one_thread
def steps(equations: Equations, lengths: Floats, growth_rate: float) -> Callable[[float], Step]:
    """For any of these `lengths`, the function that moves x on by it. No solution grows faster than `growth_rate`."""
    size, stiffness = len(equations.fading), equations.fastest_rate * lengths.sum()
    product_cost = SPARSE_ENTRY_COST * (equations.n_entries + CALL_ENTRIES)
    taylor_cost = product_cost * (stiffness + TAYLOR_PRODUCTS * len(lengths))
    implicit_cost = product_cost * IMPLICIT_PRODUCTS * len(lengths)
    dense_cost = math.inf
    if size <= MOST_DENSE and equations.fastest_rate * lengths.max() <= MOST_DENSE_STIFFNESS:
        dense_cost = size**3 * len(np.unique(lengths)) * (10 + math.log2(2 + stiffness))

    if dense_cost < min(taylor_cost, implicit_cost):
        return lru_cache(KEPT_NUMBERS // size**2)(partial(_dense_step, equations))
    if taylor_cost < implicit_cost:
        return partial(_taylor_step, equations)
    return _ImplicitSteps(equations, growth_rate).over


def rounded_lengths(stops: Floats) -> Floats:
    """The lengths between the stops, such that those which differ only by rounding are equal."""
    fractions, exponents = np.frexp(np.diff(stops))
    return np.asarray(np.ldexp(np.rint(np.ldexp(fractions, LENGTH_BITS)), exponents - LENGTH_BITS))


def _dense_step(equations: Equations, length: float) -> Step:
    return partial(np.matmul, linalg.expm(equations.matrix.toarray() * length))


def _taylor_step(equations: Equations, length: float) -> Step:
    return partial(sparse_linalg.expm_multiply, equations.matrix * length)


@cache
def _partial_fractions() -> tuple[Complexes, Complexes]:
    """Poles and residues such that the Padé approximant of exp(z) is the real part of `sum(residues / (poles - z))`."""
    low, high = PADE_DEGREE - 1, PADE_DEGREE

    def polynomial(degree: int, sign: int) -> np.polynomial.Polynomial:
        return np.polynomial.Polynomial(
            [sign**k * math.comb(degree, k) / math.perm(low + high, k) for k in range(degree + 1)]
        )

    numerator, denominator = polynomial(low, 1), polynomial(high, -1)
    poles = denominator.roots().astype(np.complex128)
    poles = poles[poles.imag > 0]  # each stands for its conjugate too
    return poles, -2 * numerator(poles) / denominator.deriv()(poles)


class _ImplicitSteps:
    """Equal steps by the Padé approximant, doubled in number until the result no longer changes."""

    def __init__(self, equations: Equations, growth_rate: float) -> None:
        self.equations, self.growth_rate = equations, growth_rate
        numbers = PADE_DEGREE * (min(equations.n_types, MOST_FACTORED) ** 2 + len(equations.fading))
        self._solvers = lru_cache(KEPT_NUMBERS // numbers)(partial(_solvers, equations))

    def over(self, length: float) -> Step:
        return partial(self._converged, length)

    def _converged(self, length: float, start: Floats) -> Floats:
        # Steps that are too long would damp an explosion, and might agree on that.
        n_steps = max(FEWEST_STEPS, math.ceil(self.growth_rate * length))
        coarse = self._after(length, n_steps, start)
        while (n_steps := 2 * n_steps) <= MOST_STEPS:
            fine = self._after(length, n_steps, start)
            if not np.isfinite(fine).all() or self._agree(coarse, fine, start):
                return fine
            coarse = fine
        raise InputError("The expected counts oscillate too long to be followed that far. Shorten the forecast.")

    def _after(self, length: float, n_steps: int, x: Floats) -> Floats:
        solvers, residues = self._solvers(length / n_steps), _partial_fractions()[1]
        for _ in range(n_steps):
            x = (residues @ np.array([solve(x) for solve in solvers])).real
        return x

    def _agree(self, coarse: Floats, fine: Floats, start: Floats) -> bool:
        errors, sizes = np.abs(fine - coarse), np.abs(fine) + np.abs(start)
        parts = slice(-self.equations.n_types), slice(-self.equations.n_types, None)  # the state, and the counts
        return all(errors[part].sum() <= TOLERANCE * sizes[part].sum() for part in parts)


def _solvers(equations: Equations, length: float) -> list[Callable[[Floats], Complexes]]:
    return [_solver(equations, length, pole) for pole in _partial_fractions()[0]]


def _solver(equations: Equations, length: float, pole: complex) -> Callable[[Floats], Complexes]:
    """The inverse of `pole - length * matrix`. By Woodbury's identity it takes only one equation for each type."""
    diagonal = 1 / (pole + length * equations.fading)
    feedback = sparse.diags_array(length * diagonal) @ equations.feedback
    system = sparse.eye_array(equations.n_types) - equations.intensity @ feedback
    factors = linalg.lu_factor(system.toarray()) if equations.n_types <= MOST_FACTORED else None

    def solve(x: Floats) -> Complexes:
        direct = diagonal * x
        drive = equations.intensity @ direct
        if factors is None:
            intensity = sparse_linalg.lgmres(system, drive, rtol=TOLERANCE * 1e-4)[0]
        else:
            intensity = linalg.lu_solve(factors, drive, check_finite=False)
        return np.asarray(direct + feedback @ intensity)

    return solve
