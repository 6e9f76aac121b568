"""Covariance functions. They combine with `+` and `*`, and take dense or sparse input."""

from pointproc.gp.kernels.base import Kernel, Product, Sum
from pointproc.gp.kernels.convolution import (
    Streams,
    SummedText,
    SummedTime,
    TextConvolution,
    TextTimeConvolution,
    TimeConvolution,
)
from pointproc.gp.kernels.linear import Bias, Linear
from pointproc.gp.kernels.stationary import RBF, Matern, Periodic
from pointproc.gp.kernels.tasks import Coregional, PerTask

__all__ = [
    "RBF",
    "Bias",
    "Coregional",
    "Kernel",
    "Linear",
    "Matern",
    "PerTask",
    "Periodic",
    "Product",
    "Streams",
    "Sum",
    "SummedText",
    "SummedTime",
    "TextConvolution",
    "TextTimeConvolution",
    "TimeConvolution",
]
