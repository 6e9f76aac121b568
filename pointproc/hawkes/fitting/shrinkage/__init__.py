"""Empirical Bayes for networks with too many weights for their events.

`expansion` reduces the likelihood to `conditionals`, three numbers for each weight. From those `prior` is learned,
made of `mixture` and `effects`. `means` iterates to the posterior means at one shape, and `shapes` moves the shape.
A large sparse network is first fitted on its `backbone`.
"""

from pointproc.hawkes.fitting.shrinkage import backbone
from pointproc.hawkes.fitting.shrinkage.fit import Shrunk, shrink, shrink_around
from pointproc.hawkes.fitting.shrinkage.thinness import is_thin

__all__ = ["Shrunk", "backbone", "is_thin", "shrink", "shrink_around"]
