"""A model in words, and as JSON values."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from pointproc.base import verdict
from pointproc.base.summary import LEVEL, Rows, Summary
from pointproc.events.clock import Clock
from pointproc.hawkes import reproduction, table
from pointproc.hawkes.fitting.assessment import Assessment, Record
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.model import intervals
from pointproc.hawkes.model.baselines.covariates import Covariates
from pointproc.hawkes.model.mark_laws import Pareto, Tailed
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.varying import CONTRASTS
from pointproc.utils import units
from pointproc.utils.json_values import json_values


def title(process: Process) -> str:
    """The model's parts in a line."""
    return f"Hawkes process: {', '.join(part.title for part in process.shape.parts if part.title)}"


def _posterior_of(fit: Assessment | None) -> Posterior | None:
    return fit.posterior if fit is not None and fit.has_posterior else None


def text(process: Process, fit: Assessment | None) -> Summary:
    """What `Hawkes.summary` gives."""
    record, posterior = None if fit is None else fit.record(), _posterior_of(fit)
    above = [title(process)]
    if record is not None:
        above.append(f"Data: {record.description}")
    if unit := process.clock.unit:
        above.append(f"Times are in {unit}; baseline and decay are per {unit.removesuffix('s')}.")
    rows = list(table.parameter_rows(process, None if record is None else record.standard_errors, posterior))

    below, in_words = list(process.shape.kernel.remarks(process.weights)), []
    if fit is not None and fit.result.approximate:
        below.append('method="approx": these are the weights of the thesis\' product model, not expected children.')
    else:
        if radius := _radius(process, posterior):
            below.append(_radius_line(process, radius))
        if wait := _median_wait(process, posterior):
            below.append(_wait_line(process, wait))
        if isinstance(process.law, Tailed):
            below.append(_tail_line(process.law))
        if process.shape.varying is not None and process.knows_future_marks:
            below += reproduction.lines(process, posterior)
        in_words = [row for row in (radius, wait) if row is not None]
    if fit is not None and record is not None:
        below += _fit_lines(fit.result, record, [] if posterior is None else _nearly_chosen(posterior))
    return Summary(above, rows, below, in_words)


def _radius(process: Process, posterior: Posterior | None) -> Rows | None:
    if not process.knows_future_marks:
        return None
    drawn = None if posterior is None else intervals.drawn(posterior, "spectral_radius")
    return table.single_row("spectral_radius", process.spectral_radius, drawn)


def _median_wait(process: Process, posterior: Posterior | None) -> Rows | None:
    """None if there are no children, or no one time scale for all pairs."""
    if process.shape.kernel.owner != "shared" or not process.weights.any():
        return None
    drawn = None if posterior is None else intervals.median_wait(posterior)
    return table.single_row("median_wait", math.log(2) / process.overall_decay, drawn)


def as_json(process: Process, fit: Assessment | None) -> dict[str, Any]:
    """What `Hawkes.to_dict` gives."""
    kernel, is_approximate = process.shape.kernel, fit is not None and fit.result.approximate
    shown: dict[str, Any] = {"model": title(process), "types": process.type_labels, "unit": process.clock.unit}
    shown |= process.estimates.to_dict()
    if process.shape.varying is not None and process.knows_future_marks:
        del shown[CONTRASTS.name]
        shown["reproduction"] = reproduction.as_values(process, _posterior_of(fit))
    if isinstance(process.shape.baseline, Covariates):
        shown["covariates"] = process.shape.baseline.names  # in the order of the effects
    if kernel.power_form is not None:
        shown |= {"amplitude": shown["influence"] * kernel.power_form[0], "horizon": kernel.counted_lags}
    if process.knows_future_marks and not is_approximate:
        shown["spectral_radius"] = process.spectral_radius
    if not is_approximate and (wait := _median_wait(process, None)):
        shown["median_wait"] = wait.figures[0, 0]
    if isinstance(process.law, Tailed):
        shown["mark_law"] = _tail_values(process.law)
    if fit is not None:
        shown |= fit_values(process.clock, fit.result, fit.record())
    if (posterior := _posterior_of(fit)) is not None:
        shown["intervals"] = _intervals(posterior)
    values: dict[str, Any] = json_values(shown)
    return values


def _tail_values(law: Tailed) -> dict[str, Any]:
    name = "pareto" if isinstance(law.tail, Pareto) else "gutenberg_richter"
    return {"tail": name, **asdict(law.tail), "tail_share": law.tail_share}


def _tail_line(law: Tailed) -> str:
    tail = law.tail
    if isinstance(tail, Pareto):
        name = f"Pareto law with an exponent of {tail.exponent:.3g}"
    else:
        name = f"Gutenberg-Richter law with b = {tail.b:.3g}"
    return (
        f"Future marks are like those seen, and above {tail.minimum:.4g} follow a {name}, up to an upper limit of "
        f"{law.maximum:.4g}. That limit is an assumption, which bears on the radius; mark_law= sets another."
    )


def fit_values(clock: Clock, result: Result, record: Record) -> dict[str, Any]:
    """The figures of a fit, as `to_dict` names them."""
    shown = {
        "n_events": result.n_events,
        "window": clock.to_datetimes(record.window),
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


def _intervals(posterior: Posterior) -> dict[str, Any]:
    names = [*table.listed_names(posterior.estimate), "spectral_radius"]
    return {"level": LEVEL} | {name: intervals.drawn(posterior, name).interval(LEVEL) for name in names}


def _interval_words(row: Rows, spell: Callable[[float], str]) -> str:
    lower, upper = row.figures[0, 2:]
    is_known = not lower < upper or np.isclose(lower, upper, rtol=1e-9, atol=0)
    return "" if is_known else f" ({LEVEL:.0%} interval {spell(lower)} to {spell(upper)})"


def _radius_line(process: Process, row: Rows) -> str:
    radius, horizon = process.spectral_radius, process.shape.kernel.counted_lags
    line = f"branching ratio = spectral radius {radius:.3f}"
    if horizon < np.inf:
        line += f" within a horizon of {units.in_words(horizon, process.clock.unit)}"
    line += _interval_words(row, "{:.3f}".format)
    return f"{line}: each generation outnumbers the last" if radius >= 1 else line


def _wait_line(process: Process, row: Rows) -> str:
    spell = partial(units.in_words, unit=process.clock.unit)
    wait = spell(row.figures[0, 0]) + ("" if process.clock.unit else " units of time")
    return f"half of an event's children come within {wait}{_interval_words(row, spell)}"


def _nearly_chosen(posterior: Posterior) -> list[str]:
    """How the other models differ, if they have enough draws to move an interval's end."""
    estimate, differences = posterior.estimate, []
    for part in posterior.parts[1:]:
        if len(part) < (1 - LEVEL) / 2 * len(posterior):
            continue
        if bool(len(part.pairs)) != estimate.weights.any():
            differences.append("some excitation" if len(part.pairs) else "no excitation")
        elif len(part.pairs) and part.shape.kernel.title != estimate.shape.kernel.title:
            differences.append(f"another kernel ({part.shape.kernel.title})")
        if part.shape.baseline.is_constant != estimate.shape.baseline.is_constant:
            differences.append(f"a {'constant' if part.shape.baseline.is_constant else 'varying'} background")
    return list(dict.fromkeys(differences))


def _fit_lines(result: Result, record: Record, nearly_chosen: list[str]) -> Iterator[str]:
    if result.approximate:
        yield f"log-likelihood {result.log_likelihood:.2f}"
    else:
        yield f"log-likelihood {result.log_likelihood:.2f}, AIC {result.aic:.2f}, BIC {result.bic:.2f}"
        yield result.problem or "The fit converged."
    yield from (_candidate_line(row) for row in result.comparison if "held_out" in row)  # of a version-1 file
    yield from result.notes
    if nearly_chosen:
        yield f"The intervals also allow for what the data do not rule out: {'; '.join(nearly_chosen)}."
    if record.residual_test is not None:
        yield verdict.sentences(record.residual_test)


def _candidate_line(row: dict[str, Any]) -> str:
    parts = [row["kernel"] if row["n_components"] == 1 else f"{row['kernel']} x {row['n_components']}"]
    parts += [f"{name}={row[name]:.3g}" for name in ("l1", "l2") if row[name]]
    line = f"held out {row['held_out']:.2f}: {', '.join(parts)}"
    return f"{line} (chosen)" if row["chosen"] else line
