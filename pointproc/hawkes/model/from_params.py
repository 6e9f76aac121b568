"""A process from the parameters that a user gives, checked."""

from dataclasses import replace
from typing import Any

import numpy as np

from pointproc.events.labels import encode
from pointproc.hawkes.model import by_type
from pointproc.hawkes.model import layout as layouts
from pointproc.hawkes.model.baselines.base import CONSTANT, Baseline
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.kernels.exponential import OWNERS, Exponential
from pointproc.hawkes.model.kernels.power_law import PowerLaw
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.process import IMPUTED, Process
from pointproc.hawkes.model.shape import Shape
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError, InputTypeError

DEFAULT_HORIZON = 1e6  # of a power law, in cutoffs


def square(name: str, matrix: Any, n_types: int) -> Any:
    """A dense or sparse [source, target] with no entry below 0."""
    if hasattr(matrix, "tocsr"):
        checks.non_negative(name, matrix.tocsr().data)
    else:
        checks.unmasked(name, matrix)
        is_mask = np.asarray(matrix).dtype == bool
        matrix = np.atleast_2d(matrix if is_mask else checks.non_negative(name, matrix))
    if matrix.shape != (n_types, n_types):
        raise InputError(f"{name} must be [source, target] for {n_types} types, but has shape {matrix.shape}.")
    return matrix


def given_kernel(decay: Any, decay_by: str | None, kernel: Kernel | None) -> Kernel:
    """The kernel of `Hawkes.from_params`: the one given, or the exponential with this decay."""
    if (decay is None) == (kernel is None):
        raise InputError("Give either decay or kernel.")
    if kernel is None:
        owner = decay_by or ("pair" if np.ndim(decay) == 2 else "shared")
        return Exponential(decay, checks.one_of("decay_by", owner, OWNERS))
    if not isinstance(kernel, Kernel):
        raise InputTypeError(f"kernel must be an instance of pointproc.hawkes.kernels.Kernel, but is {kernel!r}.")
    if isinstance(kernel, PowerLaw):
        return given_power_law(kernel.cutoff, kernel.exponent, kernel.horizon)
    return kernel


def given_power_law(cutoff: float, exponent: float, horizon: float | None) -> PowerLaw:
    """The power law with these numbers."""
    cutoff, exponent = float(checks.positive("cutoff", cutoff)), float(checks.positive("exponent", exponent))
    horizon = float(checks.positive("horizon", DEFAULT_HORIZON * cutoff if horizon is None else horizon))
    kernel = PowerLaw(cutoff, exponent, horizon)
    kernel.check(horizon)
    return kernel


def given_process(
    baseline: Any, influence: Any, kernel: Kernel, form: Baseline | None, marks: Marks | None, type_labels: Any
) -> Process:
    """The process of `Hawkes.from_params`."""
    form = (form or CONSTANT).prepared(None)
    names = None if type_labels is None else encode("types", [], 0, type_labels)[1]
    if names is not None:
        baseline, influence = (
            by_type.rates(baseline, names, form.n_pieces),
            by_type.matrices("influence", influence, names),
        )
        if isinstance(kernel, Exponential):
            kernel = replace(kernel, decay=by_type.decays(kernel.decay, kernel.owner, names))
    rates = rates_by_piece(checks.non_negative("baseline", baseline), form.n_pieces)
    n_types = rates.shape[1]
    if not form.fits(n_types):
        raise InputError(f"The {form.title} does not suit a model of {n_types} types.")
    slots = _influence_by_slot(influence, kernel, n_types)
    allowed = sum(slots[1:], slots[0]) if all(hasattr(slot, "tocsr") for slot in slots) else None
    layout = layouts.choose(n_types, len(slots), form.n_pieces, allowed, kernel.owner != "shared")
    theta = layout.pack(rates, [layout.on_pairs(slot) for slot in slots])

    names = np.arange(n_types) if names is None else names
    if len(names) != n_types:
        raise InputError(f"type_labels must name {n_types} types, but names {len(names)}.")
    kernel.check(kernel.counted_lags)
    shape = Shape(kernel, form, marks)
    shape.require_distinct_names()
    return Process(layout, replace(shape, kernel=kernel.laid_out(layout)), theta, names, rounded_times=IMPUTED)


def rates_by_piece(baseline: Floats, n_pieces: int) -> Floats:
    """[piece, type]. A flat list will do if there is one piece, or one type."""
    rates = np.atleast_1d(baseline)
    n_types = rates.size // n_pieces
    may_be_flat = n_pieces == 1 or rates.size == n_pieces
    if not n_types or not (rates.shape == (n_pieces, n_types) or (rates.ndim == 1 and may_be_flat)):
        wanted = "one rate per type" if n_pieces == 1 else f"[piece, type] for {n_pieces} pieces"
        raise InputError(f"baseline must be {wanted}, but has shape {rates.shape}.")
    return rates.reshape(n_pieces, n_types)


def _influence_by_slot(influence: Any, kernel: Kernel, n_types: int) -> list[Any]:
    """A matrix [source, target] for each of the kernel's slots."""
    is_one_matrix = not hasattr(influence, "tocsr") and np.ndim(influence) == 2
    if not kernel.is_sum or (kernel.n_slots == 1 and is_one_matrix):
        return [square("influence", influence, n_types)]
    if np.shape(influence)[:1] != (kernel.n_slots,) or (np.ndim(influence) == 2 and n_types > 1):
        raise InputError(
            f"A list of {kernel.n_slots} decays is a sum of exponentials: influence must be [component, source, "
            f'target], but has shape {np.shape(influence)}. For a decay per target type, give decay_by="target".'
        )
    return [square("influence", slot, n_types) for slot in influence]
