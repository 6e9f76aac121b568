"""Hawkes processes. `pointproc.Hawkes` is the model; these are the kernels, baselines and mark laws that it takes.

To write a kernel or a baseline of your own, see `pointproc.hawkes.kernels` and `pointproc.hawkes.baselines`.
"""

from pointproc.hawkes.baselines import Baseline, Covariates, Fading, Periodic, PerSequence, Piecewise
from pointproc.hawkes.kernels import Basis, Exponential, Free, Gamma, Kernel, Parameter, PowerLaw
from pointproc.hawkes.model.mark_laws import Empirical, GutenbergRichter, Pareto, Tailed

__all__ = [
    "Baseline",
    "Basis",
    "Covariates",
    "Empirical",
    "Exponential",
    "Fading",
    "Free",
    "Gamma",
    "GutenbergRichter",
    "Kernel",
    "Parameter",
    "Pareto",
    "PerSequence",
    "Periodic",
    "Piecewise",
    "PowerLaw",
    "Tailed",
]
