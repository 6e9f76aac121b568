"""Model files of format version 1, and the search by which they were fitted.

A saved model is fitted again when it is asked about some of its own reference threads. Another search would stop at a
slightly different point, so these models keep theirs, and answer as they did when they were saved.
"""

import numpy as np

from pointproc.apps.popularity.newton import Loss
from pointproc.utils.checks import Floats
from pointproc.utils.codec import State

_MEMORY = {9: 20, 5: 10}  # of L-BFGS, by the number of parameters: the mean's, and the spread's


def migrate(state: dict[str, State]) -> dict[str, State]:
    """The state of a `PopularityModel` as today's format spells it."""
    bands = [[int(k), {"part": "popularity.Band", **band}] for k, band in state["bands"].items()]
    return {
        "cascade": {
            "part": "popularity.Cascade",
            "spans": {"part": "popularity.Spans", **state["spans"]},
            "bands": {"part": "mapping", "pairs": bands},
            "fitted_as_version_1": True,
        },
        "reference": {"part": "popularity.Threads", "ids": state["ids"], **state["threads"]},
    }


def minimize(loss: Loss, start: Floats, reach: Floats | float) -> Floats:
    """The minimum by L-BFGS, no further than `reach` from `start` in any parameter."""
    from scipy import optimize

    bounds = optimize.Bounds(start - reach, start + reach)
    options = {"ftol": 1e-7, "maxcor": _MEMORY[len(start)]}
    found = optimize.minimize(lambda x: loss(x)[:2], start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return np.asarray(found.x)
