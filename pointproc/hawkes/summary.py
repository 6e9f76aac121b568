"""A model in words, and as JSON values."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from pointproc.base import residuals
from pointproc.hawkes.fitting.assessment import Assessment, Record
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.model.process import Figures, Process
from pointproc.utils.checks import Floats, Ints, Matrix
from pointproc.utils.control_characters import one_line
from pointproc.utils.json_values import json_values

MOST_ROWS = 25  # for one parameter; past that only the largest are listed
TYPE_AXES = {"shared": 0, "target": 1, "pair": 2}  # of a kernel's parameter, by its owner


def title(process: Process) -> str:
    """The model's parts in a line."""
    return f"Hawkes process: {', '.join(part.title for part in process.shape.parts if part.title)}"


def text(process: Process, fit: Assessment | None) -> str:
    """What `Hawkes.summary` prints."""
    record = None if fit is None else fit.record()
    lines = [title(process)]
    if record is not None:
        lines.append(f"Data: {record.description}")
    if unit := process.clock.unit:
        lines.append(f"Times are in {unit}; baseline and decay are per {unit.removesuffix('s')}.")
    lines += ["", *_table(process, None if record is None else record.standard_errors), ""]
    lines += process.shape.kernel.remarks(process.weights)
    if fit is not None and fit.result.approximate:
        lines.append('method="approx": these are the weights of the thesis\' product model, not expected children.')
    elif process.knows_future_marks:
        lines.append(_radius_line(process))
    if fit is not None and record is not None:
        lines += _fit_lines(process, fit.result, record)
    return "\n".join(lines)


def as_json(process: Process, fit: Assessment | None) -> dict[str, Any]:
    """What `Hawkes.to_dict` gives."""
    kernel, is_approximate = process.shape.kernel, fit is not None and fit.result.approximate
    shown: dict[str, Any] = {"model": title(process), "types": process.type_labels, "unit": process.clock.unit}
    shown |= process.estimates.to_dict()
    if kernel.power_form is not None:
        shown |= {"amplitude": shown["influence"] * kernel.power_form[0], "horizon": kernel.counted_lags}
    if process.knows_future_marks and not is_approximate:
        shown["spectral_radius"] = process.spectral_radius
    if fit is not None:
        shown |= _fit_values(process, fit.result, fit.record())
    values: dict[str, Any] = json_values(shown)
    return values


def _fit_values(process: Process, result: Result, record: Record) -> dict[str, Any]:
    shown = {
        "n_events": result.n_events,
        "window": process.clock.to_datetimes(record.window),
        "log_likelihood": result.log_likelihood,
    }
    if not result.approximate:
        shown |= {"aic": result.aic, "bic": result.bic}
    shown |= {
        "converged": not result.problem,
        "notes": result.remarks,
        "residual_test": record.residual_test,
        "standard_errors": None if record.standard_errors is None else record.standard_errors.to_dict(),
    }
    if result.comparison:
        shown["comparison"] = result.comparison
    return shown


def _radius_line(process: Process) -> str:
    radius, horizon = process.spectral_radius, process.shape.kernel.counted_lags
    line = f"spectral radius {radius:.3f}"
    if horizon < np.inf:
        line += f" within a horizon of {horizon:.6g}"
    return f"{line}: each generation outnumbers the last" if radius >= 1 else line


def _fit_lines(process: Process, result: Result, record: Record) -> Iterator[str]:
    if result.approximate:
        yield f"log-likelihood {result.log_likelihood:.2f}"
    else:
        yield f"log-likelihood {result.log_likelihood:.2f}, AIC {result.aic:.2f}, BIC {result.bic:.2f}"
        yield result.problem or "The fit converged."
    yield from (_candidate_line(row) for row in result.comparison if "held_out" in row)  # of a version-1 file
    yield from result.notes
    if record.residual_test is not None:
        yield residuals.verdict(record.residual_test, _advice(process))


def _candidate_line(row: dict[str, Any]) -> str:
    parts = [row["kernel"] if row["n_components"] == 1 else f"{row['kernel']} x {row['n_components']}"]
    parts += [f"{name}={row[name]:.3g}" for name in ("l1", "l2") if row[name]]
    line = f"held out {row['held_out']:.2f}: {', '.join(parts)}"
    return f"{line} (chosen)" if row["chosen"] else line


def _advice(process: Process) -> str:
    """What to try if the residual test fails."""
    shape, tries = process.shape, []
    if shape.kernel.power_form is None:
        tries.append('another kernel (kernel="auto")')
    if shape.baseline.is_constant:
        tries.append("a baseline that varies (baseline=)")
    if shape.marks is None:
        tries.append("marks, if events differ in size (marks=)")
    return f"Try {'; or '.join(tries or ['more types, or a shorter window'])}."


def _table(process: Process, errors: Figures | None) -> list[str]:
    rows = [("", "estimate", "" if errors is None else "std. error")]
    baseline = process.shape.baseline
    for name, value in process.estimates.to_dict().items():
        if name in baseline.values and not baseline.is_listed:
            continue
        rows += _rows(process, name, value, None if errors is None else errors.by_name[name])
    width = max(len(label) for label, _, _ in rows)
    return [f"{label:<{width}}  {value:>10}  {error:>10}".rstrip() for label, value, error in rows]


def _rows(process: Process, name: str, value: Matrix, errors: Matrix | None) -> Iterator[tuple[str, str, str]]:
    """One parameter's largest entries."""
    positions, values = _entries(value)
    largest = np.sort(np.argsort(-values, kind="stable")[:MOST_ROWS])
    for row in largest:
        at = positions[row].tolist()
        error = np.nan if errors is None else _entry(errors, at)
        yield _label(process, name, at), _figure(values[row]), f"{error:.2g}" if error > 0 else ""
    n_entries = value.size if isinstance(value, np.ndarray) else len(values)
    if n_entries > len(largest):
        yield f"{name}: {n_entries - len(largest):,} more, none larger", "", ""


def _entries(value: Matrix) -> tuple[Ints, Floats]:
    """The positions and values of a dense array, a sparse one, or a list of sparse ones."""
    if isinstance(value, list):
        parts = [_entries(part) for part in value]
        where = [np.column_stack([np.full(len(at), slot), at]) for slot, (at, _) in enumerate(parts)]
        return np.concatenate(where), np.concatenate([values for _, values in parts])
    if hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return np.column_stack([matrix.row, matrix.col]), matrix.data
    array = np.asarray(value)
    at = np.argwhere(array > 0 if array.size > MOST_ROWS else ~np.isnan(array))
    return at, array[tuple(at.T)].reshape(-1)


def _entry(value: Matrix, at: list[int]) -> float:
    if isinstance(value, list):
        return _entry(value[at[0]], at[1:])
    return float(value[tuple(at)] if at else value)


def _label(process: Process, name: str, at: list[int]) -> str:
    """Such as `influence[buy -> sell]`. The last of an entry's axes may run over types."""
    shape = process.shape
    if name in shape.baseline.values:
        parts = [shape.baseline.label_of(position) for position in at]
    else:
        n_axes = (
            TYPE_AXES[shape.kernel.owner]
            if name in shape.kernel.values
            else {"baseline": 1, "influence": 2}.get(name, 0)
        )
        others, types = at[: len(at) - n_axes], at[len(at) - n_axes :]
        parts = [str(position) for position in others]
        if types and len(process.type_labels) > 1:
            parts.append(" -> ".join(str(process.type_labels[position]) for position in types))
    return one_line(f"{name}[{', '.join(parts)}]") if parts else name


def _figure(value: float) -> str:
    return f"{value:.3f}" if 0.1 <= value < 1e5 else f"{value:.4g}"
