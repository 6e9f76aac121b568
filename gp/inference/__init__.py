"""Gaussian approximations of a posterior, each written once for all solvers."""
