"""The reproduction number of an influence that varies, as a summary shows it."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Final

import numpy as np

from pointproc.base.summary import LEVEL
from pointproc.hawkes.model import curves, intervals
from pointproc.hawkes.model.posterior import Posterior
from pointproc.hawkes.model.process import Process
from pointproc.hawkes.model.varying import Varying
from pointproc.utils.checks import Floats

MOST_TIMES = 10  # at which a smooth variation is shown
UNITS: Final = "D", "h", "m", "s", "us"  # of NumPy, to one of which their date-times are rounded


def _varying(process: Process) -> Varying:
    assert process.shape.varying is not None
    return process.shape.varying


def _shown_times(process: Process) -> Floats:
    """One in each piece; or, of a smooth variation, a few round ones that end with the last."""
    varying, clock = _varying(process), process.clock
    if not varying.is_smooth:
        return varying.centres
    times = varying.centres[:: -len(varying.centres) // MOST_TIMES][::-1]
    if clock.origin is None:
        return np.round(times, -int(np.floor(np.log10(np.diff(times).min()))))
    moments = clock.to_datetimes(times)
    unit = next(unit for unit in UNITS if np.timedelta64(1, unit) <= np.diff(moments).min() or unit == UNITS[-1])
    return clock.to_numbers(moments.astype(f"datetime64[{unit}]"))


def as_values(process: Process, posterior: Posterior | None) -> dict[str, Any]:
    """The `values` and their `interval`, with the `changes` between the pieces or the `times` of a smooth variation."""
    varying = _varying(process)
    times = _shown_times(process)
    name, when = ("times", times) if varying.is_smooth else ("changes", varying.changes)
    shown: dict[str, Any] = {name: process.clock.to_datetimes(when), "values": curves.reproduction_at(process, times)}
    if posterior is not None:
        shown["interval"] = intervals.curve(posterior, partial(curves.reproduction_at, times=times)).ends(LEVEL)
    return shown


def lines(process: Process, posterior: Posterior | None) -> Iterator[str]:
    """A heading, and a line for each value."""
    varying, shown = _varying(process), as_values(process, posterior)

    def spelled(time: float) -> str:
        return f"{time:.10g}" if process.clock.origin is None else process.clock.show(time)

    if varying.is_smooth:
        labels = [f"at {spelled(time)}" for time in _shown_times(process)]
    else:
        labels = [f"before {spelled(varying.changes[0])}", *(f"from {spelled(time)}" for time in varying.changes)]
    yield "reproduction number by the parent's time:"
    for at, (label, value) in enumerate(zip(labels, shown["values"], strict=True)):
        ends = " to ".join(f"{end[at]:.3f}" for end in shown.get("interval", ()))
        yield f"  {label}: {value:.3f} ({LEVEL:.0%} interval {ends})" if ends else f"  {label}: {value:.3f}"
