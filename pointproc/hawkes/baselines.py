"""The baselines of a Hawkes process, and all that is needed to write another."""

from pointproc.hawkes.model.baselines.base import Baseline, Constant
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.hawkes.model.baselines.fading import Fading
from pointproc.hawkes.model.baselines.learned import Learned
from pointproc.hawkes.model.baselines.per_sequence import PerSequence
from pointproc.hawkes.model.baselines.pieces import Periodic, Piecewise
from pointproc.hawkes.model.parameters import Duration, Parameter, Rate, Signed

__all__ = [
    "Baseline",
    "Constant",
    "Covariates",
    "Duration",
    "Fading",
    "Learned",
    "Parameter",
    "PerSequence",
    "Periodic",
    "Piecewise",
    "Rate",
    "Signed",
]
