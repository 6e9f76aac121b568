"""Parameters that the user gives, checked: those of `Hawkes.from_params`, and those that a fit is to keep."""

from typing import Any

import numpy as np

from pointproc.events.labels import encode
from pointproc.hawkes.model import baselines
from pointproc.hawkes.model import layout as layouts
from pointproc.hawkes.model.kernels import Exponentials, PowerLaw
from pointproc.hawkes.model.layout import Layout
from pointproc.hawkes.model.marks import Marks
from pointproc.hawkes.model.process import Process, Shape
from pointproc.utils import checks
from pointproc.utils.errors import InputError

MAX_COMPONENTS = 64


def square(name: str, matrix: Any, n_types: int) -> Any:
    """A dense or sparse [source, target] with no entry below 0."""
    if hasattr(matrix, "tocsr"):
        checks.non_negative(name, matrix.tocsr().data)
    else:
        matrix = np.atleast_2d(matrix if np.asarray(matrix).dtype == bool else checks.non_negative(name, matrix))
    if matrix.shape != (n_types, n_types):
        raise InputError(f"{name} must be [source, target] for {n_types} types, but has shape {matrix.shape}.")
    return matrix


def exponentials(decay: Any, by: str, layout: Layout) -> Exponentials:
    """The kernel with these decays."""
    n = layout.n_types
    if by == "pair" and np.shape(decay) == (n, n):
        return Exponentials(
            checks.positive("decay", layout.on_links(decay if hasattr(decay, "tocsr") else np.asarray(decay))), by
        )
    rates = checks.positive("decay", decay)
    if by != "shared" and not layout.n_links:
        raise InputError(f"decay_by={by!r} needs at least one pair of types with influence.")
    if by != "shared" and rates.shape in ((), (n,) * (by == "target")):
        return Exponentials(np.full(n if by == "target" else layout.n_links, rates), by)
    if by == "shared" and rates.ndim <= 1 and 0 < rates.size <= MAX_COMPONENTS:
        return Exponentials(rates)
    wanted = {"shared": f"a list of up to {MAX_COMPONENTS}", "target": "one per type", "pair": "[source, target]"}[by]
    raise InputError(f"With decay_by={by!r}, decay must be one number or {wanted}, but has shape {rates.shape}.")


def given_process(
    baseline: Any, influence: Any, decay: Any, by: str | None, form: baselines.Constant | None, type_labels: Any
) -> Process:
    """The process of `Hawkes.from_params`."""
    form = (form or baselines.CONSTANT).prepared(None)
    rates = np.atleast_1d(checks.non_negative("baseline", baseline))
    n_types = rates.size // form.n_pieces
    if not n_types or rates.shape not in ((form.n_pieces, n_types), (rates.size,) * (1 in (n_types, form.n_pieces))):
        wanted = "one rate per type" if form.n_pieces == 1 else f"[piece, type] for {form.n_pieces} pieces"
        raise InputError(f"baseline must be {wanted}, but has shape {rates.shape}.")
    by = checks.one_of("decay_by", by or ("pair" if np.ndim(decay) == 2 else "shared"), ("shared", "target", "pair"))
    is_sum = by == "shared" and np.ndim(decay) == 1
    if is_sum and not hasattr(influence, "tocsr") and np.ndim(influence) == 2 and len(decay) == 1:
        influence = [influence]
    if is_sum and (np.shape(influence)[:1] != np.shape(decay) or (np.ndim(influence) == 2 and n_types > 1)):
        raise InputError(
            f"A list of {len(decay)} decays is a sum of exponentials: influence must be [component, source, target], "
            f'but has shape {np.shape(influence)}. For a decay per target type, give decay_by="target".'
        )
    slots = [square("influence", slot, n_types) for slot in (influence if is_sum else [influence])]
    allowed = sum(slots[1:], slots[0]) if all(hasattr(slot, "tocsr") for slot in slots) else None
    layout = layouts.choose(n_types, len(slots), form.n_pieces, allowed, by != "shared")
    theta = layout.pack(rates.reshape(form.n_pieces, n_types), [layout.on_links(slot) for slot in slots])
    names = np.arange(n_types) if type_labels is None else encode("types", [], 0, type_labels)[1]
    if len(names) != n_types:
        raise InputError(f"type_labels must name {n_types} types, but names {len(names)}.")
    kernel = decay if isinstance(decay, PowerLaw) else exponentials(decay, by, layout)
    return Process(layout, Shape(kernel, form), theta, names)


def given_marks(kind: str, exponent: float, reference: float | None) -> Marks:
    """Marks with checked numbers."""
    checks.one_of("marks", kind, ("exp", "power"))
    sound = checks.finite if kind == "exp" else checks.positive
    reference = float(kind == "power") if reference is None else float(sound("mark_reference", reference))
    return Marks(kind, float(checks.finite("mark_exponent", exponent)), reference)
