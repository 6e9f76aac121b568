"""What the options of `Hawkes` mean under a link, and which of them do not combine with one."""

from dataclasses import fields
from typing import Any

import numpy as np

from pointproc.hawkes.fitting.options import AUTO, Options, is_word
from pointproc.hawkes.model import catalogue
from pointproc.hawkes.model.baselines.base import Baseline
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import Exponential, Free
from pointproc.hawkes.nonlinear.process import MAX_TERMS, MAX_TYPES
from pointproc.hawkes.nonlinear.wiring import is_in_pieces
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

# Any other option is refused unless it is left alone, so that a new one is never accepted untested.
UNDERSTOOD = {"link", "decay", "kernel", "n_components", "decay_by", "baseline", "mask", "method", "max_iter", "n_jobs"}


class UnsupportedError(InputError, AttributeError):
    """Something was asked that only the linear model has. `hasattr` takes it for a no."""

    def __init__(self, what: str, link: str, advice: str = "") -> None:
        super().__init__(what, link, advice)

    def __str__(self) -> str:
        what, link, advice = self.args
        return f"Hawkes does not support {what} with link={link!r}. {advice}".strip()


def is_default(value: object, default: object) -> bool:
    """Whether an option, which may be an array, was left alone."""
    return value is default or (isinstance(value, str | int | float) and value == default)


def refuse_others(options: Options) -> None:
    """Refuse the options that would be ignored."""
    for field in fields(options):
        name, value = field.name, getattr(options, field.name)
        is_met = value is None or is_default(value, field.default) or (name in ("l1", "l2") and is_word(value, AUTO))
        if name not in UNDERSTOOD and not is_met:
            raise UnsupportedError(f"{name}=", options.link)
    if options.method == "approx":
        raise UnsupportedError('method="approx"', options.link)


def refuse_many_types(n_types: int) -> None:
    refuse_above(n_types, MAX_TYPES, "types under a link")


def checked_baseline(option: Any, link: str) -> Baseline:
    """The form that the option `baseline` describes."""
    form, fixed_rates = catalogue.baseline_of(option)
    if fixed_rates is not None or not is_in_pieces(form):
        what = "fixed baseline rates" if fixed_rates is not None else f"baseline={option!r}"
        raise UnsupportedError(what, link, "A link takes a constant baseline, Piecewise or Periodic, or learns one.")
    return form


def checked_kernel(kernel: Kernel, link: str) -> Exponential:
    """The kernel, if it is made of exponentials that all pairs share."""
    if not isinstance(kernel, Exponential) or type(kernel) not in (Exponential, Free):
        raise UnsupportedError(f"the {kernel.title}", link, "Leave kernel= out: the default can take any smooth shape.")
    if kernel.by != "shared":
        raise UnsupportedError("decay_by=", link)
    if kernel.decay is None and kernel.n_components > 1:
        raise UnsupportedError("n_components=", link, "Give the decays as a list, or leave the kernel out.")
    return kernel


def checked_decays(decay: Any) -> Floats:
    """One number, or a list."""
    rates = checks.positive("decay", decay)
    if rates.ndim > 1 or not 0 < rates.size <= MAX_TERMS:
        raise InputError(
            f"Under a link, decay must be one number or a list of up to {MAX_TERMS}, but has shape {rates.shape}."
        )
    if (np.diff(rates.ravel()) <= 0).any():
        raise InputError(f"Under a link, a list of decays must rise from the slowest, but is {rates.tolist()}.")
    return rates
