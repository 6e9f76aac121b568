"""A table of counts in bins, as events that stand at the starts of their bins."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import polars as pl

from pointproc.apps.notes import note
from pointproc.events import Events, counts
from pointproc.events.gaps import Gaps
from pointproc.utils.errors import InputError
from pointproc.utils.limits import refuse_above

_NEARLY_EQUAL = 0.8  # the narrowest bin's share of the widest, as with months, or days across a change of clocks
_MONTH_DAYS = (28, 31)


@dataclass(frozen=True)
class Bins:
    """The bins' `starts` and `ends`, which are date-times or numbers as the file's times are."""

    starts: pl.Series
    ends: pl.Series
    are_adjacent: bool

    @classmethod
    def starting_at(cls, times: pl.Series) -> "Bins":
        """Where the steps are nearly equal, each bin runs to the next. Otherwise rows are missing, which count 0."""
        starts = times.unique().sort()
        if len(starts) < 2:
            raise InputError("--count needs two or more bins, which show their width")
        steps = starts.diff().drop_nulls()
        ends = starts + steps.mode().sort()[:1]
        sizes = steps.to_physical().sort()
        if sizes[0] < _NEARLY_EQUAL * sizes[-1]:
            return cls(starts, ends, False)
        if steps.dtype == pl.Duration and steps.dt.total_days().is_between(*_MONTH_DAYS).all() and sizes[0] < sizes[-1]:
            ends = starts.dt.offset_by("1mo")
        return cls(starts, pl.concat([starts[1:], ends[-1:]]), True)

    def applied(self, events: Events, unobserved: pl.DataFrame) -> Events:
        """The events with these bins as their ticks, and with the bins of the `unobserved` rows as gaps."""
        starts, ends = (events.clock.to_numbers(edges.to_numpy()) for edges in (self.starts, self.ends))
        rows = unobserved.with_columns(bin=self.starts.search_sorted(unobserved["time"]))
        spans, known = np.column_stack([starts, ends]), set(events.sequence_labels.tolist())
        groups = rows.group_by("sequence") if "sequence" in rows else [((None,), rows)]
        by_owner: dict[Hashable, object] = {
            owner: spans[group["bin"].to_numpy()] for (owner,), group in groups if owner is None or owner in known
        }
        edges = np.r_[starts, ends[-1]] if self.are_adjacent else spans[0]
        return counts.in_bins(events, edges, Gaps.read(by_owner, events.sequence_labels, events.clock))


def split_counts(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each counted event, and the rows whose count is empty."""
    counted, unobserved = rows.drop_nulls("count"), rows.filter(pl.col("count").is_null())
    if len(unobserved):
        keys = [key for key in ("time", "sequence") if key in rows]
        if len(partial := unobserved.join(counted, on=keys, how="semi")):
            raise InputError(
                f"the count in row {partial['row'][0] + 1} of the data is empty, but its bin has a count in another "
                "row; a bin is unobserved for all types or for none, so fill it in or empty the others"
            )
        note(f"bins with an empty count, taken as unobserved: {unobserved.n_unique(keys):,}")
    total = float(counted["count"].cast(pl.Float64).sum())
    refuse_above(total, counts.MAX_COUNTED_EVENTS, "counted events")
    if not total:
        raise InputError("all counts are 0, so there are no events")
    return counted[np.repeat(np.arange(len(counted)), counted["count"].cast(pl.Int64))], unobserved
