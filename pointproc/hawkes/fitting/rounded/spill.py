"""How well coarse ticks can tell the mean wait of one steep exponential.

Most children then share their parent's tick. Only those that spill into the next one tell the mean wait, w, and the
covariance of the counts in neighbouring ticks is in proportion to it. So the likelihood is normal in w itself, with
about the information of a Gaussian time series that has the same covariances.
"""

import numpy as np

from pointproc.hawkes.likelihood.imputation import Ticked
from pointproc.hawkes.model.curves import is_one_exponential
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.spectrum import MOST_DENSE

STEEP = 2.0  # the decay times the tick, from which most children fall in their parent's tick


def is_steep_exponential(process: Process, ticked: Ticked) -> bool:
    return is_one_exponential(process.shape.kernel) and ticked.steepness(process) > STEEP


def error_of_wait(process: Process, ticked: Ticked) -> float:
    """About the standard error of w, and rather more; 0 for a process that is too large, or not stationary."""
    from scipy.linalg import solve_continuous_lyapunov

    layout, timeline = process.layout, ticked.timeline
    if layout.n_types > MOST_DENSE or not process.knows_future_marks or process.spectral_radius >= 1:
        return 0.0
    children = np.zeros((layout.n_types, layout.n_types))  # [target, source]
    children[layout.targets, layout.sources] = process.weights[0] * process.mean_weight
    watched = timeline.exposure.item()
    rates = np.diag(np.maximum(timeline.counts, 1) / watched)

    damping = np.eye(layout.n_types) - children
    families = np.linalg.inv(damping)
    of_relatives = solve_continuous_lyapunov(damping, children @ rates @ children.T)
    between_ticks = families @ families @ (children @ rates + of_relatives)  # the covariance, over w
    within_tick = ticked.tick * families @ rates @ families.T
    scaled = np.linalg.solve(within_tick, between_ticks), np.linalg.solve(within_tick, between_ticks.T)
    return float((watched / ticked.tick * np.trace(scaled[0] @ scaled[1])) ** -0.5)
