"""Which pairs of types have an influence that chance does not explain."""

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.utils import checks
from pointproc.utils.checks import Floats


def discoveries(fit: Assessment, false_discovery_rate: float) -> NDArray[np.bool_]:
    """By pair, whether it stands out from 0 by the rule of Benjamini and Hochberg (1995).

    A shrunk fit is tested on the likelihood of each weight, and not on its posterior: a learned prior cannot tell
    weights of 0 from tiny ones, so its chance of 0 would keep no promise.
    """
    checks.tails(false_discovery_rate)
    layout, posterior = fit.process.layout, fit.result.shrinkage
    if posterior is None:
        pvalues, n_tested = _wald_pvalues(fit), layout.n_pairs
    else:
        pvalues, n_tested = posterior.coincidences.pvalues(layout.n_pairs), posterior.coincidences.n_tested
    pvalues = pvalues * layout.n_slots  # Bonferroni over a pair's components
    ordered = np.sort(pvalues)[:n_tested]
    passing = ordered[ordered <= false_discovery_rate * np.arange(1, n_tested + 1) / n_tested]
    return np.asarray(pvalues <= passing.max(initial=-1))


def _wald_pvalues(fit: Assessment) -> Floats:
    """By pair, the least among its weights."""
    from scipy.special import ndtr

    process, shown = fit.process, fit.standard_errors.influence
    by_slot = process.shape.kernel.is_sum and not process.has_chosen_kernel
    errors = np.array([process.layout.on_pairs(slot) for slot in (shown if by_slot else [shown])])
    weights = process.weights if by_slot else process.weights.sum(axis=0, keepdims=True)
    scores = np.divide(weights, errors, out=np.zeros(errors.shape), where=errors > 0)
    return np.asarray(ndtr(-scores.max(axis=0)))
