"""The state of a `Hawkes` model as the plain data of a model file, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from pointproc.hawkes.fitting.assessment import Assessment
from pointproc.hawkes.model.mark_laws import Empirical
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Process
from pointproc.utils import codec
from pointproc.utils.codec import State
from pointproc.utils.errors import InputError


def to_state(options: dict[str, Any], process: Process, fit: Assessment | None) -> dict[str, State]:
    """The options, the process and, after a fit, its figures. No event is kept."""
    if isinstance(process.law, Empirical):
        process = replace(process, law=process.law.tallied())
    parts: dict[str, object] = {"options": options, "process": process}
    if fit is not None:
        parts |= {"result": fit.result, "record": fit.record()}
        if fit.has_posterior:
            parts["posterior"] = fit.posterior.parts
    return {name: codec.encode(part) for name, part in parts.items()}


def from_state(state: dict[str, State]) -> tuple[dict[str, Any], Process | Assessment]:
    """The options, and the process with any figures of its fit."""
    parts = codec.decode(state)
    process = parts["process"]
    if not isinstance(process, Process) or not process.is_sound():
        raise InputError("its parameters do not fit together")
    if "result" not in parts:
        return parts["options"], process
    posterior = Posterior(process, parts["posterior"]) if "posterior" in parts else None
    if posterior is not None and not posterior.is_sound():
        raise InputError("its posterior does not fit its parameters")
    return parts["options"], Assessment(process, parts["result"], recorded=parts["record"], drawn=posterior)


def from_version_1(state: dict[str, State]) -> dict[str, State]:
    """Version 1 kept all figures of a fit in one object, and had a field for each kind of standard error."""
    options = {name: _plain_number(value) for name, value in state["options"].items()}
    migrated, fit = {"options": options, "process": state["process"]}, state["fit"]
    if fit is None:
        return migrated
    errors = fit["standard_errors"]
    if errors is not None:
        by_name = {name: value for name, value in errors.items() if name != "part" and value is not None}
        errors = {"part": "Figures", "by_name": by_name}
    lists = {name: {"part": "tuple", "items": fit[name]} for name in ("notes", "learned", "comparison")}
    # Each part takes the fields that it knows.
    fields = fit | lists | {"standard_errors": errors}
    return migrated | {"result": fields | {"part": "Result"}, "record": fields | {"part": "Record"}}


def _plain_number(value: State) -> State:
    """Version 1 wrote an option that was a NumPy number as an array."""
    is_number = isinstance(value, np.ndarray) and value.ndim == 0 and value.dtype.kind in "iuf"
    return value.item() if is_number else value
