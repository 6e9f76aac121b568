"""Read `Events` from a file."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from pointproc.apps.tables import event_columns as columns
from pointproc.apps.tables import lookalikes
from pointproc.apps.tables.archive import sole_file
from pointproc.apps.tables.event_counts import Bins, split_counts
from pointproc.apps.tables.event_records import event_table
from pointproc.apps.tables.event_windows import keep, windowed
from pointproc.apps.tables.json_records import is_json, read_documents, unbroken
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.read import folded, read_table, text_file
from pointproc.apps.tables.source import Source, load_source
from pointproc.apps.tables.table import Table, fold
from pointproc.apps.tables.thread_file import is_thread_file, read_thread_file
from pointproc.apps.tables.time_axis import Edge, TimeAxis
from pointproc.apps.tables.times import TIME_HEADINGS
from pointproc.events import Events, trusted, zones
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath


def read_events(
    path: AnyPath,
    time: str | None = None,
    type: str | None = None,
    sequence: str | None = None,
    mark: str | None = None,
    time_unit: str | None = None,
    unit: str | None = None,
    start: Edge = None,
    end: Edge = None,
    window: str | None = None,
    min_mark: float | None = None,
    *,
    hours: str | tuple[str, str] | None = None,
    resolution: float | str | timedelta | None = None,
    count: str | None = None,
    gaps: bool | None = None,
    magnitudes: bool = True,
    **options: Any,
) -> Events:
    """The events in a table (CSV, TSV, JSON, Parquet, Excel), a list of times, or a thread file of Lukasik et al.

    Parameters
    ----------
    path : path
        The file, which may be compressed.
    time, type, sequence, mark : str, optional
        The columns. Those with obvious names are found unasked; "none" turns one off.
    time_unit, unit : str, optional
        The unit of times that are numbers (Unix times are recognised without it), and the unit in which the events'
        times, and so all rates, are to be (seconds for dates by default).
    start, end : str, number or date, optional
        The window, spelled as the file's times are. Earlier events become history; later ones are left out.
    window, hours : str, optional
        As in `Events`: "shared" or "each" for several sequences; daily opening hours such as "09:30-16:00", or "all".
    min_mark : float, optional
        Leave out the events whose mark is lower, or missing.
    resolution : str, number or timedelta, optional
        The clock's tick: a length of time such as "1s", or a number in the file's unit; 0 for exact times.
    count : str, optional
        The column that counts the events in a bin from each time on; "none" if each row is one event. An empty
        count was not observed, and a bin without a row counts 0.
    gaps : bool, optional
        Whether the column of times holds the waits between events.
    magnitudes : bool
        Whether a column called magnitude or mag gives the marks unasked.
    **options
        Those of `FileOptions`, such as `date_order="dmy"`.
    """
    settings = FileOptions(time_unit=time_unit, **options)
    source = sole_file(load_source(path))
    text = text_file(source, settings)
    if text and is_thread_file(text):
        table, settings = read_thread_file(text), replace(settings, time_unit="hours")
        time, type, sequence = time or "hours", type or "stance", sequence or "thread"
        start = 0 if start is None else start
    else:
        table = _table(source, text, settings, time, [type, sequence, mark, count])
    if table.frame.is_empty():
        raise InputError(f"{table.name} holds no events")

    times = columns.time_column(table, time)
    axis = TimeAxis.of_gaps(times, settings, unit) if gaps else TimeAxis.of(times, settings, unit, start, end)
    found = {
        "type": table.find("--type", type, *columns.TYPES),
        "sequence": table.find("--sequence", sequence, *columns.SEQUENCES),
        "mark": _mark_column(table, mark, min_mark is not None, magnitudes, settings.decimal),
        "count": table.find("--count", count),
    }
    if type is None and found["type"] and not table.frame[found["type"]].count():
        found["type"] = None
    names = {field: name for field, name in found.items() if name is not None}
    rows = columns.event_rows(table, axis.times, names, settings.decimal)
    if gaps:
        sums = pl.col("time").cum_sum()
        rows = rows.with_columns(sums.over("sequence") if "sequence" in rows else sums)
        start = 0 if start is None else start
    if gaps is None and not axis.dated:
        lookalikes.refuse_gaps(times, rows)
    if start is None and table.headless and not axis.dated:
        lookalikes.refuse_numbered_header(times, axis.times)
    if count is None and not gaps:
        lookalikes.refuse_counts(table, axis.times, [times.values.name, *names.values()])
    if sequence is None and "sequence" in rows:
        lookalikes.refuse_row_numbers(table.column(names["sequence"]), rows["sequence"])
    if min_mark is not None:
        rows = keep(rows, rows["mark"].is_not_null(), "without a mark")
        rows = keep(rows, rows["mark"] >= min_mark, f"with a mark below {min_mark:g}")
    columns.refuse_missing(table, rows, names)

    first, last, tick = axis.edge("--start", start), axis.edge("--end", end), axis.tick(resolution)
    opening = tuple(hours.replace(" ", "").split("-")) if isinstance(hours, str) and hours != "all" else hours
    zone = zones.name_of(settings.time_zone or table.zones.get(times.values.name) or "UTC") if axis.dated else None
    settled = {"window": window, "unit": axis.unit, "hours": opening, "resolution": tick}
    if "count" not in rows:
        return windowed(rows, zone, first, last, **settled)
    bins, (rows, unobserved) = Bins.starting_at(axis.times), split_counts(rows)
    first, last = bins.starts[:1] if first is None else first, bins.ends[-1:] if last is None else last
    events = bins.applied(windowed(rows, zone, first, last, **settled), unobserved)
    return events if tick is None else trusted.replace(events, resolution=tick)


def _table(
    source: Source, text: Source | None, options: FileOptions, time: str | None, others: list[str | None]
) -> Table:
    """The table with a row for each event."""
    names = [*TIME_HEADINGS, *columns.HEADINGS, time, *others]
    time_names = folded([time] if time else TIME_HEADINGS)
    if text and is_json(text):
        return event_table(text.name, unbroken(read_documents(text)), time_names, folded(names))
    table = read_table(text or source, options, names)
    if any(dtype == pl.List and fold(name) in time_names for name, dtype in table.frame.schema.items()):
        return event_table(table.name, enumerate(table.frame.iter_rows(named=True), start=1), time_names, folded(names))
    return table


def _mark_column(table: Table, chosen: str | None, needed: bool, magnitudes: bool, decimal: str | None) -> str | None:
    name = table.find("--mark", chosen, columns.MARKS, columns.MAGNITUDES if needed else ())
    if name is None and needed:
        table.lacks("of marks for --min-mark", "--mark")
    return columns.magnitude_column(table, decimal) if name is None and chosen is None and magnitudes else name
