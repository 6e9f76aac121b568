"""A model under a link in words, and as JSON values."""

from typing import Any

import numpy as np

from pointproc.base import verdict
from pointproc.base.summary import LEVEL, Rows, Summary
from pointproc.hawkes import summary as linear
from pointproc.hawkes.nonlinear.fitted import LinkedFit
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.utils import units
from pointproc.utils.control_characters import one_line
from pointproc.utils.json_values import json_values

TYPE_AXES = {"baseline": 1, "influence": 2, "decay": 0, "link_scale": 1}  # the last axes of each parameter
MOST_LISTED_PAIRS = 3  # of each sign, among the strongest effects
SURE_SCORE = 4.0  # standard errors, which chance hardly reaches at any lag of any pair
FORMULAS = {
    "softplus": "intensity = link_scale * log(1 + exp((c + x) / link_scale)), which is the baseline at x = 0",
    "exp": "intensity = baseline * exp(x)",
}


def title(process: LinkedProcess) -> str:
    n = len(process.rates)
    kernel = {
        "one": "exponential kernel",
        "sum": f"sum of {n} exponentials",
        "bank": f"signed bank of {n} exponentials",
    }
    parts = [f"{process.link.name} link", kernel[process.kernel_kind], process.wiring.baseline.title]
    return f"Hawkes process: {', '.join(filter(None, parts))}"


def text(process: LinkedProcess, fit: LinkedFit | None) -> Summary:
    """What `Hawkes.summary` gives."""
    above = [title(process)]
    if fit is not None:
        above.append(f"Data: {fit.record.description}")
    if unit := process.clock.unit:
        above.append(f"Times are in {unit}; rates are per {unit.removesuffix('s')}.")
    below = [f"{FORMULAS[process.link.name]}; x is the sum of the kernels."]
    below.append("An influence is a kernel's integral, in which an early and a late effect may cancel.")
    if fit is not None:
        below += _strongest_effects(fit)
        result = fit.result
        below.append(f"log-likelihood {result.log_likelihood:.2f}, AIC {result.aic:.2f}, BIC {result.bic:.2f}")
        below += [result.problem or "The fit converged.", *result.notes]
        if fit.record.residual_test is not None:
            below.append(verdict.sentences(fit.record.residual_test))
    return Summary(above, [_rows(process, fit, name) for name in process.names], below, [])


def as_json(process: LinkedProcess, fit: LinkedFit | None) -> dict[str, Any]:
    """What `Hawkes.to_dict` gives."""
    shown: dict[str, Any] = {"model": title(process), "types": process.type_labels, "unit": process.clock.unit}
    shown |= {"link": process.link.name} | {name: process.estimate(name) for name in process.names}
    shown["components"] = {"decay": process.rates, "influence": process.components}
    if fit is not None:
        shown |= linear.fit_values(process.clock, fit.result, fit.record)
        shown["standard_errors"] = {name: fit.posterior.standard_error(name) for name in process.names}
        shown["intervals"] = {"level": LEVEL} | {name: fit.posterior.interval(name, LEVEL) for name in process.names}
    values: dict[str, Any] = json_values(shown)
    return values


def labels(process: LinkedProcess, name: str) -> list[str]:
    """Of a parameter's entries, such as `influence[buy -> sell]`."""
    found = []
    for at in np.ndindex(np.shape(process.estimate(name))):
        split = len(at) - TYPE_AXES[name]
        parts = [str(position) for position in at[:split]]
        if at[split:] and len(process.type_labels) > 1:
            parts.append(" -> ".join(str(process.type_labels[code]) for code in at[split:]))
        found.append(one_line(f"{name}[{', '.join(parts)}]") if parts else name)
    return found


def _rows(process: LinkedProcess, fit: LinkedFit | None, name: str) -> Rows:
    estimate = np.ravel(process.estimate(name))
    figures = np.column_stack([estimate, np.full((len(estimate), 3), np.nan)])
    if fit is not None:
        doubts = fit.posterior.standard_error(name), *fit.posterior.interval(name, LEVEL)
        figures[:, 1:] = np.reshape(doubts, (3, -1)).T
    return Rows(name, labels(process, name), figures)


def _strongest_effects(fit: LinkedFit) -> list[str]:
    """The surest rises and falls, each at the lag where it is most standard errors from 0."""
    process, posterior = fit.process, fit.posterior
    scores, lines = posterior.kernel_scores, []
    for word, signed in (("inhibition", -scores), ("excitation", scores)):
        best, phrases = signed.max(axis=0), []
        for cell in np.argsort(-best, axis=None, kind="stable")[:MOST_LISTED_PAIRS]:
            source, target = np.unravel_index(cell, best.shape)
            if best[source, target] < SURE_SCORE:
                break
            lag = units.in_words(process.lags[signed[:, source, target].argmax()], unit=process.clock.unit)
            pair = one_line(f"{process.type_labels[source]} -> {process.type_labels[target]}")
            phrases.append(f"{pair} after {lag}" if len(process.rates) > 1 else pair)
        lines.append(f"surest {word}: {'; '.join(phrases) or 'none stands out'}")
    return lines
