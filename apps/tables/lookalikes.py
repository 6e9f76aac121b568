"""Tables that would pass for a list of events, and give a wrong fit without any sign of it. Each is refused."""

import re
from collections.abc import Collection

import polars as pl

from pointproc.apps.tables.table import Column, Table, fold, shown
from pointproc.utils.errors import InputError
from pointproc.utils.units import DAY

_COUNT_NAME = re.compile(
    r"(?<![a-z])(counts?|cases|deaths|incidence|confirmed|events|arrivals|freq(uency)?)(?![a-z])|^(n|i|total)$"
)
_GAP_NAME = re.compile(r"gap|interval|interarrival|interevent|delta|wait|sincelast|sinceprev|^(dt|isi|iat)$")
_SAMPLE = 10_000  # rows, which show whether the times lie on a grid
_FEWEST_BINS = 8  # so many events at equal steps are no accident
_FEWEST_GAPS = 30  # for the shape of their distribution to show
_FEWEST_NUMBERED = 20  # so many sequences of one event each are no sequences
_FAR = 10  # times the largest gap among the other events


def refuse_counts(table: Table, times: pl.Series, used: Collection[str]) -> None:
    """Refuse a table with a row for each bin of time, such as `date,cases`."""
    others = [name for name in table.frame.columns if name not in used]
    if not others:
        return
    times = times.head(_SAMPLE)
    steps = times.unique().sort().diff().drop_nulls()
    if steps.is_empty():
        return
    dated = steps.dtype == pl.Duration
    whole_days = dated and (steps.dt.total_nanoseconds() % DAY == 0).all()
    on_grid = whole_days or 2 * (steps == steps.min()).sum() > max(len(steps), 2)
    each_bin_once = dated and steps.n_unique() == 1 and len(steps) + 1 == len(times) >= _FEWEST_BINS
    for name in others:
        named = on_grid and _COUNT_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if (named or each_bin_once) and _may_be_counts(table.frame[name], named=bool(named)):
            raise InputError(
                f"{table.name} looks like a table of counts, with a row for each bin of time; give --count "
                f"{shown(name)} if that column counts the events, or --count none if each row is one event"
            )


def _may_be_counts(cells: pl.Series, *, named: bool) -> bool:
    if not (cells.dtype == pl.String or cells.dtype.is_numeric()):
        return False
    numbers = cells.cast(pl.Float64, strict=False).drop_nulls()
    if numbers.is_empty() or not ((numbers >= 0) & (numbers % 1 == 0)).all():
        return False
    return named or not (numbers.is_sorted() or numbers.is_sorted(descending=True))  # those are row numbers or ids


def refuse_gaps(column: Column, rows: pl.DataFrame) -> None:
    """Refuse the waits between events, which are in no order and mostly far below the longest."""
    times = rows["time"]
    if times.is_sorted() or (times < 0).any():
        return
    steps = pl.col("time").diff()
    falling = rows.select(((steps.over("sequence") if "sequence" in rows else steps) < 0).mean()).item() or 0
    skewed = len(times) >= _FEWEST_GAPS and rows.select(3 * pl.median("time") < pl.max("time")).item()
    # Of independent waits, half are shorter than the one before.
    if (falling and _GAP_NAME.search(fold(column.values.name))) or (skewed and 0.25 < falling < 0.75):
        raise InputError(
            f"{column.place(0)}: the values are in no order, and look like gaps between events; "
            "give --gaps to add them up, or --no-gaps if they are times"
        )


def refuse_numbered_header(column: Column, times: pl.Series) -> None:
    """Refuse a first line that may be the header that pandas gives to unnamed columns: 0, 1, 2..."""
    if column.values.name != "1" or str(column.values[0]) != "0":
        return
    rest = times[1:].sort()
    if len(rest) > 2 and rest[0] > _FAR * rest.diff().max():  # type: ignore[operator]
        raise InputError(
            f"{column.place(0)}: this 0 is far from all other times, and may be the header that pandas writes; "
            f"give --time 0 if it is, or --start 0 if it is an event"
        )


def refuse_row_numbers(column: Column, sequences: pl.Series) -> None:
    """Refuse a column called sequence that numbers the rows, as in an exchange's messages."""
    if sequences.n_unique() == len(sequences) >= _FEWEST_NUMBERED:
        column.fail(0, "an id that several events share", "give --sequence none if this column numbers the rows")
