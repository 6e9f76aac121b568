"""The concave solver on one target with many weights, whose features are simulated."""

import numpy as np
import pytest

from pointproc._ext.newton import Solver

N_EVENTS, N_WEIGHTS = 1500, 250


def solved(features):
    """Theta, the slopes there relative to the costs, and the number of sweeps with a Hessian."""
    cost, hessians = features.sum(axis=0) * np.random.default_rng(1).uniform(0.9, 1.1, N_WEIGHTS), []
    cost[-1] = N_EVENTS

    def sums(theta, gradient, request):
        chosen, starts, _, is_diagonal = request
        ratios = features / (features @ theta)[:, None]
        part = ratios[:, chosen[: starts[1]]]
        hessians.append(not is_diagonal)
        curvature = (part**2).sum(axis=0) if is_diagonal else (part.T @ part).ravel()
        return np.concatenate([[np.log(features @ theta).sum()], ratios.sum(axis=0), curvature])

    theta, low, high = N_EVENTS / N_WEIGHTS / cost, np.zeros(N_WEIGHTS), np.full(N_WEIGHTS, np.inf)
    assert Solver(theta, cost, low, high, None, np.array([0, N_WEIGHTS]), 1e-7, 100).maximise(sums, 1)[2]
    return theta, (features.T @ (1 / (features @ theta))) / cost - 1, sum(hessians)


@pytest.mark.parametrize("likeness", [0, 0.99])
def test_the_optimum_is_reached_and_unlike_features_need_no_hessian(likeness):
    rng = np.random.default_rng(0)
    features = rng.exponential(1, (N_EVENTS, N_WEIGHTS)) * (rng.random((N_EVENTS, N_WEIGHTS)) < 0.05)
    features[:, 1::2] = likeness * features[:, ::2] + (1 - likeness) * features[:, 1::2]
    features[:, -1] = 1
    theta, slopes, n_hessians = solved(features)
    assert np.abs(slopes[theta > 0]).max() < 1e-4
    assert slopes[theta == 0].max() < 1e-4
    assert likeness or not n_hessians
