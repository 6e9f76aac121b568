"""The posterior of a fit, as draws. Nothing here has to be tuned, and equal fits give equal draws."""

from pointproc.hawkes.fitting.posterior.pooling import posterior_of

__all__ = ["posterior_of"]
