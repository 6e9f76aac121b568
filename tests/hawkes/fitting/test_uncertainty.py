"""Standard errors and the residual test."""

import numpy as np
import pytest
from scipy import stats

from pointproc import Hawkes
from tests.hawkes.simulated import exact


def test_intervals_cover_the_truth():
    truth = Hawkes.from_params([0.5, 0.3], [[0.3, 0.2], [0.15, 0.4]], 1.5)
    covered, pvalues = [], []
    for seed in range(300):
        events = truth.simulate(1000, seed=seed)
        model = exact().fit(events)
        errors = model.standard_errors().to_dict()
        scores = [np.ravel((getattr(model, f"{k}_") - getattr(truth, f"{k}_")) / errors[k]) for k in errors]
        covered.append(np.abs(np.concatenate(scores)) < 1.96)
        pvalues.append(truth.residuals(events).ks_pvalue)
    assert np.mean(covered, axis=0) == pytest.approx(np.full(7, 0.95), abs=0.04)
    assert stats.kstest(pvalues, "uniform").pvalue > 0.01


def test_short_sequences_do_not_bias_the_residual_test():
    truth = Hawkes.from_params([0.5, 0.3], [[0.3, 0.2], [0.15, 0.4]], 1.5)
    events = truth.simulate(2, 20_000, seed=8)
    assert not truth.residuals(events).rejected
    assert Hawkes.from_params([0.8, 0.5], np.zeros((2, 2)), 1).residuals(events).rejected
