"""Find a table's column of times, and read it as moments: from dates, or from counts since 1970."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime

import polars as pl

from pointproc.apps.tables.dates import localise, parse_dates
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.table import Column, Table, fold
from pointproc.apps.tables.values import as_numbers, as_text, is_numeric
from pointproc.utils.errors import InputError
from pointproc.utils.units import seconds_in

TIME_NAMES = (
    *("time", "times", "t", "timestamp", "timestamps", "ts", "datetime", "date", "created_at", "created"),
    *("created_utc", "unix_timestamp", "unix_time", "event_time", "posted_at", "time_utc", "timestamp_utc", "date_utc"),
)
# Seconds from 1970 to 1980 and to 2100. Within these, the size of a number tells its unit.
_EARLIEST, _LATEST = 315_532_800, 4_102_444_800
_EPOCH_UNITS = ("s", "ms", "us", "ns")
_SPREADSHEET_1970 = 25_569


def find_times(table: Table, option: str, chosen: str | None, *tiers: Sequence[str]) -> Column | None:
    """The column of times. A column of dates and one of times of day are joined: "Date+Time"."""
    if chosen is None and not any(table.matching(names) for names in tiers):
        pair = table.matching(TIME_NAMES)
        if [fold(name) for name in pair] == ["time", "date"] and _is_time_of_day(table.column(pair[0])):
            chosen = f"{pair[1]}+{pair[0]}"
    if chosen is not None and "+" in chosen and chosen not in table.frame.columns:
        columns = [table.column(str(table.find(option, part.strip()))) for part in chosen.split("+")]
        parts = [_part(column, last=column is columns[-1]) for column in columns]
        return columns[0].with_values(pl.select(pl.concat_str(parts, separator=" ")).to_series())
    name = table.find(option, chosen, *tiers, TIME_NAMES)
    return None if name is None else table.column(name)


def _is_time_of_day(column: Column) -> bool:
    return _part(column, last=True).head(100).str.contains(r"^\s*\d{1,2}:\d\d").any()


def _part(column: Column, *, last: bool) -> pl.Series:
    """One part of a date as text. A workbook holds both a bare date and a bare time as date-times."""
    text = as_text(column)
    return text.str.replace(r"^1899-12-3\d " if last else r" 00:00:00(\.0*)?$", "").rename(f"{id(column)}")


def holds_numbers(column: Column, options: FileOptions) -> bool:
    """Whether times are given as numbers, not as dates."""
    return options.date_format is None and is_numeric(column)


def epoch_unit(numbers: pl.Series, unit: str | None) -> str | None:
    """The unit in which all `numbers` count from 1970 to a time between 1980 and 2100, if there is one."""
    low, high = numbers.min(), numbers.max()
    if not isinstance(low, int | float) or not isinstance(high, int | float):
        return None
    units = [name for name in _EPOCH_UNITS if unit is None or seconds_in(name) == seconds_in(unit)]
    return next(
        (name for name in units if low * seconds_in(name) >= _EARLIEST and high * seconds_in(name) <= _LATEST), None
    )


def as_moments(column: Column, options: FileOptions, *, nanoseconds: bool = False) -> pl.Series:
    """A column of date-times in UTC. Numbers count from 1970."""
    values = column.values
    if values.dtype in (pl.Datetime, pl.Date):
        precise = nanoseconds and getattr(values.dtype, "time_unit", None) == "ns"
        times = values.cast(pl.Datetime("ns" if precise else "us", getattr(values.dtype, "time_zone", None)))
        return localise(column, times, options.time_zone)
    if not holds_numbers(column, options):
        return parse_dates(column, options, nanoseconds=nanoseconds)
    numbers = as_numbers(column, options.decimal)
    if options.time_unit == "excel":  # whole milliseconds, as a spreadsheet shows them
        days = (numbers - _SPREADSHEET_1970).cast(pl.Float64)
        return localise(
            column,
            _since_1970(column, (days * 86_400_000).round(), "ms", False).dt.replace_time_zone(None),
            options.time_zone,
        )
    unit = options.time_unit or epoch_unit(numbers, None) or ("s" if not numbers.count() else None)
    if unit is None:
        usual = epoch_unit(pl.Series([numbers.median()]), None)
        seconds = numbers * seconds_in(usual or "s")
        column.refuse(
            ~seconds.is_between(_EARLIEST, _LATEST) if usual else numbers.is_not_null(),
            "a date, or a Unix time between 1980 and 2100",
            "give --time-unit (s, ms, min, h or days since 1970, or excel for a spreadsheet's dates) or --date-format",
        )
    return _since_1970(column, numbers, str(unit), nanoseconds)


def _since_1970(column: Column, numbers: pl.Series, unit: str, nanoseconds: bool) -> pl.Series:
    seconds = seconds_in(unit)
    column.refuse(
        (numbers * seconds).abs() > 6e10, f"a time within 1,900 years of 1970, counted in {unit}", "check --time-unit"
    )
    if seconds < 1e-6:
        ticks = numbers.cast(pl.Int64, strict=False)
        column.refuse(ticks.is_null() & numbers.is_not_null(), "nanoseconds that fit in 64 bits")
        times = ticks.cast(pl.Datetime("ns", "UTC"))
        return times if nanoseconds else times.dt.cast_time_unit("us")
    ticks = numbers * round(seconds * 1e6)
    return (ticks.round() if ticks.dtype.is_float() else ticks).cast(pl.Int64).cast(pl.Datetime("us", "UTC"))


def as_moment(option: str, value: object, options: FileOptions, *, nanoseconds: bool = False) -> pl.Series:
    """An option's value as a column of one date-time, read as the file's times are, or else in a usual spelling."""
    if not isinstance(value, str | int | float | date | datetime):
        value = str(value)
    column = Column.of_option(option, value)
    try:
        moment = as_moments(column, options, nanoseconds=nanoseconds)
    except InputError:
        if options.date_format is None:
            raise
        moment = as_moments(column, replace(options, date_format=None), nanoseconds=nanoseconds)
    column.refuse(moment.is_null(), "a time")
    return moment
