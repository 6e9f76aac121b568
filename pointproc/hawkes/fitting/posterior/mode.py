"""Where to centre the draws, if the likelihood peaks at a shape that the prior all but excludes."""

from dataclasses import replace

import numpy as np

from pointproc.hawkes.fitting.posterior.priors import ShapePrior
from pointproc.hawkes.fitting.profile import ROUGH, Profile
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.protocols import Data

UNLIKELY = 3.0  # nats of the prior, which an estimate may lack and stay the centre
KEPT_SHARES = np.array([1, 1 / 2, 1 / 4, 1 / 8, 0])  # of the way from the prior's likeliest shape to the estimate


def near_mode(fit: Fit, data: Data) -> Fit:
    """The fit at the best of a few shapes by likelihood and prior together.

    A few events can be fitted by a kernel that outlasts the window, or by one mark that has all the children.
    """
    prior, process = ShapePrior.of(fit, data), fit.process
    points = prior.likeliest + np.outer(KEPT_SHARES, prior.estimate - prior.likeliest)
    log_priors = prior.log_density(points)
    if not log_priors[-1] - log_priors[0] > UNLIKELY or process.layout.n_slots > 1:  # components could change places
        return fit
    profile = Profile(data, process.layout, fit.rules)
    shapes = (process.shape.with_values(prior.coordinates.from_search(point)) for point in points)
    solutions = [profile.solve(shape, None, ROUGH) for shape in shapes]
    best = int(np.argmax(log_priors + [solution.value for solution in solutions]))
    if not best:
        return fit
    return replace(fit, process=replace(process, shape=solutions[best].shape, theta=solutions[best].theta))
