"""Poisson processes: a constant rate, a rate for each bin, or any function of time."""

from pointproc.poisson.estimator import Poisson, simulate_intensity

__all__ = ["Poisson", "simulate_intensity"]
