"""Read `Events` from a file."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

import polars as pl

from pointproc.apps.durations import parse_duration
from pointproc.apps.notes import note
from pointproc.apps.tables.archive import sole_file
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.read import read_table, text_file
from pointproc.apps.tables.source import load_source
from pointproc.apps.tables.table import Column, Table, fold
from pointproc.apps.tables.thread_file import is_thread_file, read_thread_file
from pointproc.apps.tables.times import TIME_NAMES, as_moment, as_moments, epoch_unit, find_times, holds_numbers
from pointproc.apps.tables.values import Coded, as_ids, as_numbers, coded_labels
from pointproc.events import Events
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath
from pointproc.utils.units import seconds_in, unit_name

_NAMES = {
    "type": ("type", "types", "event_type", "kind"),
    "sequence": ("sequence", "sequences", "sequence_id", "seq_id", "thread_id"),
    "mark": ("mark", "marks"),
}
_MAGNITUDES = ("magnitude", "mag")
_SPREADSHEET_DAYS = (36_526, 54_789)  # the years 2000 to 2050


def read_events(
    path: AnyPath,
    time: str | None = None,
    type: str | None = None,
    sequence: str | None = None,
    mark: str | None = None,
    time_unit: str | None = None,
    unit: str | None = None,
    start: Any = None,
    end: Any = None,
    window: str | None = None,
    min_mark: float | None = None,
    *,
    hours: str | tuple[str, str] | None = None,
    resolution: float | str | timedelta | None = None,
    **options: Any,
) -> Events:
    """The events in a table (CSV, TSV, JSON Lines, Parquet, Excel), a list of times, or a thread file of Lukasik et al.

    Args:
        path: The file, which may be compressed.
        time, type, sequence, mark: The columns. Those with obvious names are found unasked; "none" turns one off.
        time_unit: The unit of times that are numbers. Unix times are recognised without it.
        unit: The unit in which the events' times, and so all rates, are to be. Seconds for dates by default.
        start, end: The window, spelled as the file's times are. Earlier events become history; later ones are left out.
        window: For several sequences, "shared" or "each", as in `Events`.
        min_mark: Leave out the events whose mark is lower.
        hours: Daily opening hours such as "09:30-16:00", or "all", as in `Events`.
        resolution: The clock's tick: a length of time such as "1s", or a number in the file's unit; 0 for exact times.
        **options: Those of `FileOptions`, such as `date_order="dmy"`.
    """
    settings = FileOptions(time_unit=time_unit, **options)
    chosen = {"type": type, "sequence": sequence, "mark": mark}
    source = sole_file(load_source(path))
    text = text_file(source, settings)
    if text and is_thread_file(text):
        table = read_thread_file(text)
        time, settings = time or "hours", replace(settings, time_unit="hours")
        chosen |= {"type": type or "stance", "sequence": sequence or "thread"}
        start = 0 if start is None else start
    else:
        known = [*TIME_NAMES, *(name for names in _NAMES.values() for name in names), *_MAGNITUDES]
        table = read_table(text or source, settings, [*known, time, *chosen.values()], _numeric(time, chosen, settings))
    if table.frame.is_empty():
        raise InputError(f"{table.name} holds no events")

    axis = _Axis.of(_time_column(table, time), settings, unit)
    columns, names = _columns(table, chosen, settings, min_mark is not None)
    rows = pl.DataFrame({"times": axis.times, **columns})
    if min_mark is not None:
        rows = _keep(rows, rows["marks"] >= min_mark, f"with a mark below {min_mark:g}")
    first, last = axis.edge("--start", start), axis.edge("--end", end)
    if first is not None and last is not None and (last <= first).item():
        raise InputError(f"--end {end} must come after --start {start}")
    if last is not None:
        rows = _keep(rows, rows["times"] <= last, "after --end")
    opening = tuple(hours.replace(" ", "").split("-")) if isinstance(hours, str) and hours != "all" else hours
    given = {"unit": axis.unit, "hours": opening, "resolution": axis.tick(resolution)}
    return _windowed(rows, names, first, last, window, given)


def _numeric(time: str | None, chosen: dict[str, str | None], options: FileOptions) -> list[str]:
    """The names of the columns of times and marks, unless the spelling of their numbers matters."""
    times = () if options.date_format else [time] if time else TIME_NAMES
    marks = [chosen["mark"]] if chosen["mark"] else _NAMES["mark"]
    labels = {fold(name) for name in (chosen["type"], chosen["sequence"]) if name}
    return [name for name in (*times, *marks) if fold(name) not in labels]


def _time_column(table: Table, name: str | None) -> Column:
    column = find_times(table, "--time", name)
    if column is not None:
        return column
    used = [series.name for series in table.frame if series.count()]
    return table.column(used[0]) if len(used) == 1 else table.lacks("of times", "--time")


def _columns(
    table: Table, chosen: dict[str, str | None], options: FileOptions, need_marks: bool
) -> tuple[dict[str, pl.Series], dict[str, pl.Series]]:
    """The marks and the codes of the types and sequences, and the labels that those codes stand for."""
    found, names = {}, {}
    for field, name in chosen.items():
        needed = need_marks and field == "mark"
        name = table.find(f"--{field}", name, _NAMES[field], _MAGNITUDES if needed else ())
        if name is None and needed:
            table.lacks("of marks for --min-mark", "--mark")
        if name is None:
            continue
        column = table.column(name)
        if field == "mark":
            found["marks"] = as_numbers(column, options.decimal)
            column.refuse(found["marks"].is_null(), "the event's mark")
        else:
            coded = Coded.of(as_ids(column)) if field == "sequence" else coded_labels(column)
            if coded.names.has_nulls():
                column.refuse(coded.values().is_null(), f"the event's {field}")
            found[f"{field}s"], names[f"{field}s"] = pl.Series(coded.codes), _whole_if_so(coded.names)
    return found, names


def _whole_if_so(labels: pl.Series) -> pl.Series:
    """Labels such as 2 and 10 as numbers, so that they sort and compare as those of a model do."""
    if labels.str.contains(r"^(0|-?[1-9][0-9]{0,17})(\.0+)?$").all():
        return labels.str.replace(r"\.0+$", "").cast(pl.Int64)
    return labels


def _keep(rows: pl.DataFrame, keep: pl.Series, reason: str) -> pl.DataFrame:
    if not keep.any():
        raise InputError(f"all {len(rows):,} events are {reason}")
    if not keep.all():
        note(f"events {reason}, left out: {(~keep).sum():,}")
    return rows.filter(keep)


def _windowed(
    rows: pl.DataFrame,
    names: dict[str, pl.Series],
    first: pl.Series | None,
    last: pl.Series | None,
    window: Any,
    given: dict[str, Any],
) -> Events:
    """Build the events, with those before `first` as history."""
    by_day = given["hours"] not in (None, "all")
    history = None
    if first is not None and (early := rows["times"] < first).any():
        if early.all() and last is None:
            raise InputError(f"all {len(rows):,} events are before --start")
        past, rows = (
            (rows.clear(), _keep(rows, ~early, "before --start"))
            if by_day
            else (rows.filter(early), rows.filter(~early))
        )
        if window == "each" and "sequences" in rows:  # a sequence that has ended has no window of its own
            past = past.filter(pl.col("sequences").is_in(rows["sequences"].implode()))
        if len(past):
            history = Events(**_arrays(past, names), window="each", unit=given["unit"], hours="all")
    if (first is not None or last is not None) and not by_day and (window != "each" or "sequences" not in rows):
        times = rows["times"]
        edges = (times.bottom_k(1) if first is None else first, times.top_k(1) if last is None else last)
        window = tuple(edge.to_numpy()[0] for edge in edges)
    return Events(**_arrays(rows, names), window=window, history=history, **given)


def _arrays(rows: pl.DataFrame, names: dict[str, pl.Series]) -> dict[str, Any]:
    return rows.to_dict() | {field: Coded(rows[field].to_numpy(), labels) for field, labels in names.items()}


@dataclass(frozen=True)
class _Axis:
    """A file's times, as date-times or as numbers in `unit`, and the reading of options in the same way."""

    times: pl.Series
    options: FileOptions
    unit: str | None
    scale: float = 1  # from the file's numbers to `unit`

    @classmethod
    def of(cls, column: Column, options: FileOptions, unit: str | None) -> "_Axis":
        unit = unit and unit_name(unit)
        if column.values.dtype == pl.Duration:
            seconds = column.with_values(column.values.dt.total_seconds(fractional=True))
            column.refuse(column.values.is_null(), "a time")
            return cls._of_numbers(seconds, replace(options, time_unit="s"), unit)
        if holds_numbers(column, options) and options.time_unit != "excel":
            numbers = as_numbers(column, options.decimal)
            column.refuse(numbers.is_null(), "a time")
            since_1970 = epoch_unit(numbers, options.time_unit)
            if since_1970 is None:
                return cls._of_numbers(column.with_values(numbers), options, unit)
            if options.time_unit is None:
                note(f"the times are read as Unix times, in {unit_name(since_1970)} since 1970")
            column, options = column.with_values(numbers), replace(options, time_unit=since_1970)
        moments = as_moments(column, options, nanoseconds=True)
        column.refuse(moments.is_null(), "a time")
        zone = options.time_zone or getattr(column.values.dtype, "time_zone", None) or "UTC"
        return cls(moments.dt.convert_time_zone(zone), options, unit)

    @classmethod
    def _of_numbers(cls, column: Column, options: FileOptions, unit: str | None) -> "_Axis":
        if options.time_unit is None and unit is not None:
            column.fail(0, f"a date, to count it in {unit}", "give the unit of these numbers with --time-unit")
        if options.time_unit is None and all(
            part.is_between(*_SPREADSHEET_DAYS).all() for part in (column.values.head(1), column.values)
        ):
            note("the times are read as plain numbers; if they are a spreadsheet's dates, give --time-unit excel")
        unit = unit or (options.time_unit and unit_name(options.time_unit))
        scale = seconds_in(options.time_unit) / seconds_in(unit) if options.time_unit and unit else 1
        times = column.values.cast(pl.Float64)
        return cls(times if scale == 1 else times * scale, options, unit, scale)

    def edge(self, option: str, value: Any) -> pl.Series | None:
        """A time that an option gives, as a column of one value like `times`."""
        if value is None:
            return None
        if isinstance(self.times.dtype, pl.Datetime):
            return as_moment(option, value, self.options, nanoseconds=True).cast(self.times.dtype)
        return pl.Series([self._number(option, value) * self.scale])

    def tick(self, resolution: float | str | timedelta | None) -> float | None:
        """The clock's resolution in `unit`."""
        if resolution is None:
            return None
        dated = isinstance(self.times.dtype, pl.Datetime)
        per_unit = seconds_in(self.unit or "s")
        if not isinstance(resolution, timedelta) and not str(resolution).strip()[-1:].isalpha():
            own = "days" if self.options.time_unit == "excel" else self.options.time_unit or "s"
            return self._number("--resolution", resolution) * (seconds_in(own) / per_unit if dated else self.scale)
        if not dated and self.unit is None:
            raise InputError(f"--resolution {resolution} needs --time-unit; or give it as a plain number")
        return (
            parse_duration(resolution if isinstance(resolution, timedelta) else str(resolution)).total_seconds()
            / per_unit
        )

    def _number(self, option: str, value: Any) -> float:
        column = Column.of_option(option, str(value))
        if not holds_numbers(column, FileOptions()):
            column.fail(0, "a number, as the file's times are")
        return float(as_numbers(column, None).item())
