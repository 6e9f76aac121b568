"""Hawkes processes. `pointproc.Hawkes` is the model; these are the baselines and mark laws that its options take."""

from pointproc.hawkes.model.baselines import Fading, Periodic, PerSequence, Piecewise
from pointproc.hawkes.model.marks import Empirical, GutenbergRichter, Pareto

__all__ = ["Empirical", "Fading", "GutenbergRichter", "Pareto", "PerSequence", "Periodic", "Piecewise"]
