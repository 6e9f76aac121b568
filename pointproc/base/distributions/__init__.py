"""Predictive distributions of counts, the same for every model."""

from pointproc.base.distributions.base import CountLaw, Prediction, as_counts
from pointproc.base.distributions.lognormal import PoissonLognormal
from pointproc.base.distributions.poisson import Mixture, NegativeBinomial, PoissonLaw

__all__ = ["CountLaw", "Mixture", "NegativeBinomial", "PoissonLaw", "PoissonLognormal", "Prediction", "as_counts"]
