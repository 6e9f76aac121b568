"""A process with a link from the parameters that a user gives, checked."""

from typing import Any

import numpy as np

from pointproc.events.labels import encode
from pointproc.hawkes.fitting.options import Options
from pointproc.hawkes.model import by_type
from pointproc.hawkes.model.from_params import rates_by_piece
from pointproc.hawkes.model.kernels.base import Kernel
from pointproc.hawkes.model.links import LINKS, Link
from pointproc.hawkes.nonlinear import options
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.wiring import Wiring
from pointproc.utils import checks
from pointproc.utils.checks import Floats
from pointproc.utils.errors import InputError


def given_linked_process(
    given: Options, baseline: Any, influence: Any, kernel: Kernel, scale: Any, type_labels: Any
) -> LinkedProcess:
    """The process of `Hawkes.from_params`."""
    options.refuse_others(given)
    link = LINKS[given.link]
    form = options.checked_baseline(given.baseline, link.name).prepared(None)
    decays = options.checked_decays(options.checked_kernel(kernel, link.name).decay)
    names = None if type_labels is None else encode("types", [], 0, type_labels)[1]
    if names is not None:
        baseline, scale = by_type.rates(baseline, names, form.n_pieces), by_type.rates(scale, names)
        influence = by_type.matrices("influence", influence, names)
    background = rates_by_piece(_background(baseline), form.n_pieces)
    n_types = background.shape[1]
    options.refuse_many_types(n_types)
    names = np.arange(n_types) if names is None else names
    if len(names) != n_types:
        raise InputError(f"type_labels must name {n_types} types, but names {len(names)}.")

    rates, scales = decays.ravel(), _scales(link, scale, n_types)
    heights = _components(influence, decays, n_types) * rates[:, None, None] / link.kernel_unit(scales)
    wiring = Wiring(link, np.asarray(heights.any(axis=0)), form)
    theta = wiring.rows(heights, link.tangent(background / scales)[0])
    return LinkedProcess(wiring, rates, theta, scales, names, kernel_kind="sum" if decays.ndim else "one")


def _background(baseline: Any) -> Floats:
    rates = checks.finite("baseline", baseline)
    checks.require_all(rates > 0, "baseline", rates, "be positive, since it is a rate under a link too")
    return rates


def _scales(link: Link, scale: Any, n_types: int) -> Floats:
    if scale is not None and not link.has_scale:
        raise options.UnsupportedError("link_scale=", link.name)
    scales = checks.positive("link_scale", 1.0 if scale is None else scale)
    if scales.shape not in ((), (n_types,)):
        raise InputError(f"link_scale must be one number or one per type, but has shape {scales.shape}.")
    return np.full(n_types, scales)


def _components(influence: Any, decays: Floats, n_types: int) -> Floats:
    """[component, source, target]"""
    is_list = decays.ndim and isinstance(influence, list | tuple)
    dense = [_dense(each) for each in influence] if is_list else _dense(influence)
    found, wanted = checks.finite("influence", dense), (*decays.shape, n_types, n_types)
    is_flat = n_types == 1 and found.size == decays.size and found.ndim <= 1 + decays.ndim
    if found.shape != wanted and not (is_flat or (decays.size == 1 and found.shape == wanted[-2:])):
        axes = "[component, source, target]" if decays.ndim else "[source, target]"
        raise InputError(f"influence must be {axes}, of shape {wanted}, but has shape {found.shape}.")
    return found.reshape(-1, n_types, n_types)


def _dense(matrix: Any) -> Any:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
