"""The rescaled gaps under a link, and the verdict on them."""

from dataclasses import replace

import numpy as np

from pointproc.base.gap_tests import Gaps
from pointproc.base.residuals import Residuals, rescaled_gaps
from pointproc.base.verdict import Verdict
from pointproc.events import Events
from pointproc.hawkes.fitting.result import Result
from pointproc.hawkes.nonlinear.diagnostics import as_read, drawn, likelihood_of, timeline_under
from pointproc.hawkes.nonlinear.process import LinkedProcess
from pointproc.hawkes.nonlinear.spells import OPENS

# A window's expected events depend on its own, which biases the test for a trend within many short sequences. Unless
# a type has this many events in a sequence for each sequence that there is, the trend is sought across them.
EVENTS_FOR_TREND = 10
VARYING = "Try a baseline with pieces of your own, such as baseline=Piecewise(10) or Periodic."
ANY_SHAPE = "Try leaving out kernel and decay, so that the kernel may take any smooth shape."


def residuals(process: LinkedProcess, events: Events, result: Result | None, n_jobs: int | None) -> Residuals:
    """With each type's sequences laid end to end. `result` is that of the fit, if there was one."""
    found, read = drawn(process, events, n_jobs), as_read(process, events)
    likelihood = likelihood_of(process, timeline_under(process, read) if found is None else found[0], n_jobs)
    spells, n_types = likelihood.spells, len(process.type_labels)
    has_long_sequences = len(events) >= EVENTS_FOR_TREND * n_types * events.n_sequences**2
    firsts = np.flatnonzero(spells.flags & OPENS) if has_long_sequences else np.zeros(1, int)
    at_events, places, totals = [], [], np.zeros(n_types)
    for code, _, integrals in likelihood.by_type(process):
        running, rows = np.cumsum(integrals), np.flatnonzero(spells.outcomes == code)
        edges, windows = np.r_[running[firsts], running[-1]], np.searchsorted(firsts, rows, "right") - 1
        at_events.append(running[rows])
        places.append((running[rows] - edges[windows]) / (np.diff(edges)[windows] + np.finfo(float).tiny))
        totals[code] = running[-1]
    types = np.arange(n_types).repeat([len(each) for each in at_events])
    values = rescaled_gaps(np.concatenate(at_events), types, totals)
    gaps = Gaps(values, types, process.type_labels, np.concatenate(places))
    return Residuals(values, lambda: _verdict(gaps if result is None else _after_fit(gaps, result), process))


def _after_fit(gaps: Gaps, result: Result) -> Gaps:
    """As many events as were fitted are taken for those. Others meet the error of the estimates."""
    share = len(gaps.values) / result.n_events
    return replace(gaps, n_fitted=result.n_parameters * min(share, 1), doubt=1 if share == 1 else 1 + share)


def _verdict(gaps: Gaps, process: LinkedProcess) -> Verdict:
    found = Verdict.of(gaps.all_tests())
    faults = {finding.fault for finding in found.findings}
    if process.kernel_kind != "bank" and faults & {"gaps", "regular", "clustering"}:
        return replace(found, advice=ANY_SHAPE)
    return replace(found, advice=VARYING if "trend" in faults else "")
