"""Predictions one event ahead, under rates that are constant in cells of time."""

import numpy as np

from pointproc.base.next_event import mean_waits
from pointproc.base.steps import Steps, step_starts
from pointproc.events import Events, binning
from pointproc.utils.checks import Codes, Floats, Ints


def steps_under(rates: Floats, cells: Floats, events: Events) -> Steps:
    """`rates` are [sequence, type, cell], with one row if all sequences have the same. The last cell's go on."""
    watched, times, sequences = events.watched, events.times, events.sequence_codes
    origins = step_starts(watched, watched.holding(sequences, times), times)
    totals = rates.sum(axis=1)
    by_end = np.cumsum(totals * np.diff(cells), axis=1)

    def rows_of(owners: Codes | Ints) -> Codes | Ints | int:
        return owners if len(rates) > 1 else 0

    def integral(owners: Codes | Ints, moments: Floats) -> Floats:
        at = np.searchsorted(cells[1:-1], moments, "right")
        return np.asarray(by_end[rows_of(owners), at] - totals[rows_of(owners), at] * (cells[at + 1] - moments))

    def expected_times() -> Floats:
        groups = np.split(origins, events.offsets[1:-1]) if len(rates) > 1 else [origins]
        waits = [mean_waits(group, cells[1:-1], row.copy()) for group, row in zip(groups, totals, strict=True)]
        return origins + np.concatenate(waits)

    bins, integrals = binning.bin_of(events, cells), integral(sequences, times) - integral(sequences, origins)
    whole = (integral(watched.owners, watched.ends) - integral(watched.owners, watched.starts)).sum()
    with np.errstate(divide="ignore"):
        values = np.log(rates[rows_of(sequences), events.type_codes, bins]) - integrals
    remainder = min(float(integrals.sum() - whole), 0.0)
    return Steps(
        values, remainder, events.type_labels, events.clock, expected_times, lambda: rates[rows_of(sequences), :, bins]
    )
