"""What every kernel must do."""

import numpy as np
from numpy.testing import assert_allclose

from pointproc.gp.inputs import Inputs


def finite_differences(function, theta, step=1e-5):
    return np.array([(function(theta + d) - function(theta - d)) / (2 * step) for d in step * np.eye(len(theta))])


def check_kernel(kernel, X, task=None):
    x = Inputs.of(kernel.read(X), task)
    kernel = kernel.bind(x)
    rng = np.random.default_rng(0)
    assert_allclose(kernel.with_theta(kernel.theta).gram(x), kernel.gram(x), atol=1e-12)
    kernel = kernel.with_theta(kernel.theta + 0.3 * rng.normal(size=len(kernel.theta)))
    assert len(kernel.names) == len(kernel.theta)

    gram = kernel.gram(x).copy()
    kernel.gram(x)[:] = 0  # the caller owns the result
    assert_allclose(kernel.gram(x), gram.T, atol=1e-12)
    assert np.linalg.eigvalsh(gram).min() > -1e-9 * gram.max()
    assert_allclose(kernel.diag(x), np.diag(gram), atol=1e-12)
    some = np.array([2, 0, 2])
    assert_allclose(kernel.gram(x[some], x), gram[some], atol=1e-7)

    weights = rng.normal(size=gram.shape)
    weights += weights.T
    numeric = finite_differences(lambda theta: np.vdot(weights, kernel.with_theta(theta).gram(x)), kernel.theta)
    assert_allclose(kernel.gradient(x, weights), numeric, rtol=1e-5, atol=1e-6)
    assert_allclose(
        kernel.log_prior()[1],
        finite_differences(lambda t: kernel.with_theta(t).log_prior()[0], kernel.theta),
        atol=1e-6,
    )
    assert np.isfinite(kernel.guess(x, 2.0, 0.5).theta).all()
