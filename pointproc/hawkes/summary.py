"""A fitted model in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from pointproc.base import residuals
from pointproc.hawkes.model.baselines import Fading, Periodic, PerSequence, Piecewise
from pointproc.hawkes.model.kernels import PowerLaw
from pointproc.hawkes.model.process import Parameters, Process

if TYPE_CHECKING:
    from pointproc.hawkes.fitting.result import Fit

MOST_ROWS = 25  # for one parameter; past that only the largest are listed
_BASELINES = {Piecewise: "piecewise", Periodic: "periodic", Fading: "fading", PerSequence: "per-sequence"}


def title(process: Process) -> str:
    kernel, marks = process.shape.kernel, process.shape.marks
    name = f"sum of {kernel.n_slots} exponentials" if kernel.is_sum else "exponential kernel"
    parts = ["power-law kernel" if isinstance(kernel, PowerLaw) else name]
    parts += [f"a decay per {kernel.by}"] * (kernel.by != "shared")
    parts += [f"{name} baseline" for kind, name in _BASELINES.items() if isinstance(process.shape.baseline, kind)]
    parts += [] if marks is None else [f"{marks.kind} marks relative to {marks.reference:g}"]
    return f"Hawkes process: {', '.join(parts)}"


def advice(process: Process) -> str:
    """What to try if the residual test fails."""
    shape = process.shape
    tries = ['another kernel (kernel="auto", or --kernel auto)'] * (not isinstance(shape.kernel, PowerLaw))
    tries += ["a baseline that varies (baseline=, or --baseline)"] * (type(shape.baseline) not in _BASELINES)
    tries += ["marks, if events differ in size (marks=, or --mark)"] * (shape.marks is None)
    return f"Try {'; or '.join(tries or ['more types, or a shorter window'])}."


def _entries(value: Any) -> tuple[Any, Any]:
    """The positions and values of a dense array, a sparse one, or a list of sparse ones."""
    if isinstance(value, list):
        parts = [_entries(part) for part in value]
        where = [np.column_stack([np.full(len(at), k), at]) for k, (at, _) in enumerate(parts)]
        return np.concatenate(where), np.concatenate([values for _, values in parts])
    if hasattr(value, "tocoo"):
        matrix = value.tocoo()
        return np.column_stack([matrix.row, matrix.col]), matrix.data
    array = np.asarray(value)
    at = np.argwhere(array > 0 if array.size > MOST_ROWS else ~np.isnan(array))
    return at, array[tuple(at.T)].reshape(-1)


def _label(process: Process, name: str, at: list[int]) -> str:
    types, kernel = process.type_labels, process.shape.kernel
    n_types = {"baseline": 1, "influence": 2, "decay": {"shared": 0, "target": 1, "pair": 2}[kernel.by]}.get(name, 0)
    parts = [str(index) for index in at[: len(at) - n_types]]
    if (
        isinstance(process.shape.baseline, PerSequence)
        and process.shape.baseline.labels is not None
        and name == "gamma"
    ):
        parts = [str(process.shape.baseline.labels[at[0]])]
    if n_types and len(types) > 1:
        parts.append(" -> ".join(str(types[index]) for index in at[len(at) - n_types :]))
    return f"{name}[{', '.join(parts)}]" if parts else name


def _rows(process: Process, estimates: Parameters, errors: Parameters | None) -> Iterator[tuple[str, str, str]]:
    for name, value in estimates.to_dict().items():
        positions, values = _entries(value)
        for row in np.sort(np.argsort(-values, kind="stable")[:MOST_ROWS]):
            at = positions[row].tolist()
            error: Any = np.nan if errors is None else getattr(errors, name)
            if errors is not None and at:
                error = error[at[0]][tuple(at[1:])] if isinstance(error, list) else error[tuple(at)]
            yield _label(process, name, at), _figure(values[row]), f"{error:.2g}" if error > 0 else ""
        if (
            hidden := (np.size(value) if isinstance(value, np.ndarray) else len(values)) - min(len(values), MOST_ROWS)
        ) > 0:
            yield f"{name}: {hidden:,} more, none larger", "", ""


def _figure(value: float) -> str:
    return f"{value:.3f}" if 0.1 <= value < 1e5 else f"{value:.4g}"


def text(process: Process, fit: "Fit | None", errors: Parameters | None) -> str:
    unit, kernel = process.clock.unit, process.shape.kernel
    lines = [title(process), *([f"Data: {fit.described}"] if fit else [])]
    lines += [f"Times are in {unit}; baseline and decay are per {unit[:-1]}."] if unit else []
    rows = [("", "estimate", "std. error" * (errors is not None))]
    rows += _rows(process, process.present(process.theta, process.shape.values), errors)
    width = max(len(row[0]) for row in rows)
    lines += ["", *(f"{name:<{width}}  {value:>10}  {error:>10}".rstrip() for name, value, error in rows), ""]
    if isinstance(kernel, PowerLaw):
        factor = np.exp(-kernel.log_integral())
        amplitude = (
            f"{factor * process.weights[0, 0]:.5g}" if process.weights.size == 1 else f"influence x {factor:.5g}"
        )
        lines.append(f"amplitude {amplitude}, in amplitude x (lag + cutoff)^-exponent")
    if fit is not None and fit.approximate:
        lines.append('method="approx": these are the weights of the thesis\' product model, not expected children.')
    elif process.shape.marks is None or process.law is not None:
        radius = process.spectral_radius
        reach = f" within a horizon of {kernel.horizon:.6g}" if isinstance(kernel, PowerLaw) else ""
        lines.append(f"spectral radius {radius:.3f}{reach}" + ": each generation outnumbers the last" * (radius >= 1))
    if fit is None:
        return "\n".join(lines)
    lines.append(f"log-likelihood {fit.log_likelihood:.2f}")
    if not fit.approximate:
        lines[-1] += f", AIC {fit.aic:.2f}, BIC {fit.bic:.2f}"
        lines.append(fit.problem or "The fit converged.")
    for row in fit.comparison:
        options = [f"{k}={v:.3g}" for k, v in row.items() if k in ("l1", "l2") and v]
        name = row["kernel"] + f" x {row['n_components']}" * (row["n_components"] > 1)
        lines.append(f"held out {row['held_out']:.2f}: {', '.join([name, *options])}" + " (chosen)" * row["chosen"])
    lines += fit.notes
    if fit.residual_test is not None:
        lines.append(residuals.verdict(fit.residual_test, advice(process)))
    return "\n".join(lines)
