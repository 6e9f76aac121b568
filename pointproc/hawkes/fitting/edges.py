"""Which pairs of types have an influence that chance does not explain."""

import numpy as np
from numpy.typing import NDArray

from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.utils import checks


def discoveries(fit: Assessment, false_discovery_rate: float) -> NDArray[np.bool_]:
    """By pair, whether it stands out from 0 by the rule of Benjamini and Hochberg (1995)."""
    from scipy.stats import false_discovery_control, norm

    checks.tails(false_discovery_rate)
    process, layout = fit.process, fit.process.layout
    shown = fit.standard_errors.influence
    errors = np.array([layout.on_pairs(slot) for slot in (shown if process.shape.kernel.is_sum else [shown])])
    scores = np.divide(process.weights, errors, out=np.zeros(errors.shape), where=errors > 0)
    pvalues = np.minimum(norm.sf(scores.max(axis=0)) * layout.n_slots, 1)  # Bonferroni over a pair's components
    return np.asarray(false_discovery_control(pvalues) <= false_discovery_rate)
