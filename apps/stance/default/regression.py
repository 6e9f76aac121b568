"""Softmax regression around given offsets, which scikit-learn's has no way to take.

The offsets let one routine train a model (around the class frequencies) and adapt it (around its own logits).
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from pointproc.apps.stance.methods import softmax
from pointproc.apps.stance.threads import Floats, Rows
from pointproc.utils import blas

_TINY = 1e-300  # keeps the logarithm of a vanishing probability finite
_CONSTANT = 2  # the value of the constant column, so that the intercepts are freer than a weight


def regress(matrix: csr_array, labels: Rows, offsets: Floats) -> Floats:
    """The most probable weights [column, class], for logits offsets + matrix @ weights and priors N(0, 1)."""
    used = np.flatnonzero(np.bincount(matrix.indices))
    weights = np.zeros((matrix.shape[1], offsets.shape[-1]))
    matrix = matrix[:, used]
    weights[used] = _most_probable(lambda w: offsets + matrix @ w, matrix.T.dot, labels, weights[used].shape)
    return weights


def log_evidence(matrix: csr_array, labels: Rows, offsets: Floats) -> float:
    """Laplace's approximation to the log probability of the labels under the model of `regress`."""
    weights = regress(matrix, labels, offsets)
    p = softmax(offsets + matrix @ weights)
    curvature = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None])
    narrowing = np.einsum("iab,ij->iajb", curvature, (matrix @ matrix.T).toarray()).reshape(p.size, p.size)
    penalty = np.sum(weights**2) + np.linalg.slogdet(np.eye(p.size) + narrowing)[1]
    return float(np.log(p[np.arange(len(labels)), labels] + _TINY).sum() - penalty / 2)


def regress_centred(matrix: csr_array, labels: Rows, offsets: Floats, variance: float) -> tuple[Floats, Floats]:
    """As `regress`, on centred columns and a constant. Returns weights and intercepts for the raw columns."""
    mean, transposed = matrix.mean(axis=0), matrix.T

    def intercepts(weights: Floats) -> Floats:
        result: Floats = offsets + _CONSTANT * weights[-1] - mean @ weights[:-1]
        return result

    def backward(residuals: Floats) -> Floats:
        total = residuals.sum(axis=0)
        return np.vstack([transposed @ residuals - np.outer(mean, total), _CONSTANT * total])

    shape = matrix.shape[1] + 1, len(offsets)
    weights = _most_probable(lambda w: matrix @ w[:-1] + intercepts(w), backward, labels, shape, variance)
    return weights[:-1], intercepts(weights)


def blend(terms: Floats, labels: Rows, offsets: Floats) -> Floats:
    """The most probable coefficients for logits offsets + terms[post, class, :] @ coefficients, as in `regress`."""
    return _most_probable(lambda c: offsets + terms @ c, lambda r: np.tensordot(r, terms, 2), labels, terms.shape[2:])


def _most_probable(
    logits: Callable[[Floats], Floats],
    backward: Callable[[Floats], Floats],
    labels: Rows,
    shape: tuple[int, ...],
    variance: float = 1.0,
) -> Floats:
    from scipy.optimize import minimize

    blas.notice_scipy()
    truth = np.arange(len(labels)), labels

    def loss(flat: Floats) -> tuple[float, Floats]:
        residuals = softmax(logits(flat.reshape(shape)))
        value = flat @ flat / (2 * variance) - np.log(residuals[truth] + _TINY).sum()
        residuals[truth] -= 1
        return value, backward(residuals).ravel() + flat / variance

    options = {"ftol": 1e-6, "maxcor": 5, "maxiter": 1000}
    result: Floats = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x
    return result.reshape(shape)
