"""Whether a network has too many weights for its events."""

import numpy as np

from pointproc.hawkes.fitting.plan import Plan
from pointproc.hawkes.fitting.profile import Solution
from pointproc.hawkes.fitting.shrinkage.expansion import expand
from pointproc.hawkes.fitting.shrinkage.unknowns import Unknowns
from pointproc.hawkes.likelihood.protocols import Data, Sums
from pointproc.utils.checks import Floats

LEAST_PAIRS = 25  # from fewer, no prior can be learned
WEIGHTS_PER_NAT = 0.02  # each positive weight wastes half a nat on new data: at this ratio, 1% of the gain
SPURIOUS_SHARE = 0.09  # of the events, for weights that are positive by chance; the radius is then about 0.04 too high


def is_thin(data: Data, plan: Plan, exact: Solution) -> bool:
    """Whether maximum likelihood loses much by fitting noise."""
    if plan.layout.n_pairs < LEAST_PAIRS:
        return False
    unknowns = Unknowns(plan, exact.cost, data.counts)
    is_positive = exact.theta[unknowns.weights] > unknowns.low[unknowns.weights]
    if unknowns.n_pairs < LEAST_PAIRS or not is_positive.any():
        return False
    sums = exact.sums or data.at(plan.layout, exact.shape)
    if is_positive.sum() > WEIGHTS_PER_NAT * (exact.value - unexcited_value(unknowns, sums)):
        return True
    curvature = expand(unknowns, sums, exact.theta).curvature
    by_weight = exact.cost[unknowns.weights], curvature * ~is_positive, data.counts[unknowns.targets]
    return bool(spurious_children(*by_weight) > SPURIOUS_SHARE * data.counts.sum())


def spurious_children(cost: Floats, curvature: Floats, target_counts: Floats) -> float:
    """Given weights at 0. For each, about one more is positive by chance, by the mean of a half-normal."""
    is_seen = curvature > 0
    errors = np.minimum(cost[is_seen] / np.sqrt(curvature[is_seen]), np.sqrt(target_counts[is_seen]))
    return float(np.sqrt(2 / np.pi) * errors.sum())


def unexcited_value(unknowns: Unknowns, sums: Sums) -> float:
    """The highest log-likelihood of a baseline of this shape alone, whatever its bounds. It takes one sweep."""
    layout = unknowns.layout
    found = sums.sums(layout.pack(1.0, 0.0))
    counts, exposures = found[layout.n_types :][layout.baseline_index], sums.cost[layout.baseline_index]
    is_seen = (counts > 0) & (exposures > 0)
    return float(found[: layout.n_types].sum() + counts[is_seen] @ (np.log(counts[is_seen] / exposures[is_seen]) - 1))
