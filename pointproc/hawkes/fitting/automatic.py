"""The default fit: what the user gives is kept, and what the user leaves out is learned."""

from pointproc.hawkes.fitting.fit import finish, search
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.fitting.plan import make_plan, time_scales
from pointproc.hawkes.fitting.result import Fit
from pointproc.hawkes.likelihood.protocols import Data


def fit_automatically(options: Options, data: Data) -> Fit:
    """Choose what the options leave open, and fit."""
    plan = make_plan(options, data, time_scales(data))
    solution, notes = search(data, plan)
    return finish(options, data, plan, solution, notes)
