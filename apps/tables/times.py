"""Find a table's column of times, and read it as moments: from dates, or from counts since 1970."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime
from itertools import takewhile

import polars as pl

from pointproc.apps.tables.dates import localise, parse_dates
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.table import Column, Table, fold, listed, shown
from pointproc.apps.tables.values import as_numbers, as_text, is_numeric
from pointproc.utils.errors import InputError
from pointproc.utils.units import seconds_in

TIME_NAMES = (
    *("time", "times", "t", "timestamp", "timestamps", "ts", "datetime", "date", "created_at", "created"),
    *("created_utc", "unix_timestamp", "unix_time", "event_time", "posted_at", "time_utc", "timestamp_utc", "date_utc"),
)
_RARE_TIME_NAMES = ("time_since_start", "origin_time", "transact_time", "trade_time")
# Of the parts of a time that stands in several columns.
_DATE = ("date", "date_utc", "yyyy/mm/dd", "yyy/mm/dd")
_TIME_OF_DAY = ("time", "time_utc", "hh:mm:ss", "hh:mm:ss.ss")
_PARTS = ("year", "yr"), ("month", "mo"), ("day", "dy"), ("hour", "hr"), ("minute", "min", "mn"), ("second", "sec")
_CLOCK_NAME = re.compile(r"time(?!zone|s)|hour$|minute$")
_MIDNIGHT = r"[ T](00?:00(:00)?[.0Z]*|12:00(:00)? AM)$"  # which portals and workbooks add to a bare date
TIME_HEADINGS = (*TIME_NAMES, *_RARE_TIME_NAMES, *_DATE, *_TIME_OF_DAY, *(names[0] for names in _PARTS))

# Seconds from 1970 to 1980 and to 2100. Within these, the size of a number tells its unit.
_EARLIEST, _LATEST = 315_532_800, 4_102_444_800
_FURTHEST = 6e10  # seconds, or 1,900 years
EPOCH_UNITS = ("s", "ms", "us", "ns")
_SPREADSHEET_1970 = 25_569
# Dates in digits only, each with the fewest distinct hundreds that are unlikely all to fit it by chance.
_DIGIT_DATES = dict.fromkeys(("%Y%m%d", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"), 1)
_DIGIT_DATES |= {"%d%m%Y": 2, "%m%d%Y": 2, "%Y%m": 2, "%y%m%d": 2, "%H%M%S": 15}


def find_times(table: Table, option: str, chosen: str | None, *tiers: Sequence[str]) -> Column | None:
    """The column of times. The parts of a time in several columns are joined: "Date+Time"."""
    if chosen is None and not any(table.matching(names) for names in tiers) and (parts := _parts(table)):
        return _joined(table, parts)
    if chosen is not None and "+" in chosen and chosen not in table.frame.columns:
        found = [table.find(option, part.strip()) or table.lacks("none", option) for part in chosen.split("+")]
        return _joined(table, found)
    name = table.find(option, chosen, *tiers, TIME_NAMES, _RARE_TIME_NAMES)
    if name is not None and chosen is None:
        _refuse_date_alone(table, name, option)
    return None if name is None else table.column(name)


def _parts(table: Table) -> list[str]:
    """The columns of a date and of a time of day, if no other column has a name for times."""
    numbered = [found[0] for found in takewhile(len, map(table.matching, _PARTS))]
    dates = table.matching(_DATE)[:1] or (numbered[:3] if len(numbered) >= 3 else [])
    clocks = [name for name in table.matching(_TIME_OF_DAY) if _is_time_of_day(table.column(name))][:1]
    parts = dates + clocks if clocks else numbered
    return parts if dates and parts[:1] == dates[:1] and set(table.matching(TIME_NAMES)) <= set(parts) else []


def _joined(table: Table, names: list[str]) -> Column:
    """The parts as one text. A workbook gives a bare time of day a date in 1899."""
    texts = [as_text(table.column(name)).str.replace(r"^1899-12-3\d ", "") for name in names]
    texts[:-1] = [text.str.replace(_MIDNIGHT, "") for text in texts[:-1]]
    parts = pl.DataFrame({str(at): text for at, text in enumerate(texts)})
    joined = parts.select(pl.concat_str(pl.all(), separator=" ").alias(names[0])).to_series()
    return table.column(names[0]).with_values(joined)


def _first_texts(column: Column) -> pl.Series:
    head = column.values.head(100)
    is_plain = not (head.dtype.is_nested() or head.dtype in (pl.Object, pl.Binary, pl.Duration))
    return head.cast(pl.String) if is_plain else pl.Series(dtype=pl.String)


def _is_time_of_day(column: Column) -> bool:
    return _first_texts(column).str.contains(r"^\s*(1899-12-3\d )?\d{1,2}:\d\d").any()


def _refuse_date_alone(table: Table, name: str, option: str) -> None:
    """Refuse a column of whole days where another may hold the time of day."""
    column = table.column(name)
    if is_numeric(column) or _first_texts(column).str.replace(_MIDNIGHT, "").str.contains(":").any():
        return
    clocks = [
        other
        for other in table.frame.columns
        if other != name and (_is_time_of_day(table.column(other)) or _CLOCK_NAME.match(fold(other)))
    ]
    if clocks:
        raise InputError(
            f"{table.name}: {shown(name)} has no time of day, which {listed(clocks)} may hold; "
            f"give {option} {shlex.quote('+'.join([name, *clocks]))} to join them, or {option} {shlex.quote(name)}"
        )


def holds_numbers(column: Column, options: FileOptions) -> bool:
    """Whether times are given as numbers, not as dates."""
    return options.date_format is None and is_numeric(column)


def refuse_digit_dates(column: Column, numbers: pl.Series, options: FileOptions) -> None:
    """Refuse numbers such as 20201231, which may be dates. A unit says that they are numbers."""
    if options.time_unit or not numbers.count():
        return
    sample = numbers.gather_every(len(numbers) // 1000 + 1).drop_nulls().unique()
    hundreds = (sample // 100).n_unique()  # any short run of numbers would fit
    fitting = [
        f"--date-format {layout}"
        for layout, fewest in _DIGIT_DATES.items()
        if hundreds >= fewest and all(_spells_a_date(number, layout) for number in sample)
    ]
    if fitting:
        advice = f"give {' or '.join(fitting)} if these are dates or times of day, or --time-unit if they are not"
        column.refuse(numbers.is_not_null(), "a time that can be read only one way", advice)


def _spells_a_date(number: float, layout: str) -> bool:
    width = len(f"{datetime.max:{layout}}")
    digits = f"{int(number):0{width}}"
    if number < 10 ** (width - 2) or (number % 1 and not layout.endswith("%S")):
        return False
    try:
        moment = datetime.strptime(digits, layout)
    except ValueError:
        return False
    # Unix times of the years 2027 to 2030 start with 18.
    return f"{moment:{layout}}" == digits and (1900 if width > 8 else 1500) <= moment.year < 2100


def is_epoch(numbers: pl.Series, unit: str) -> pl.Series:
    """Whether each number, counted in `unit` from 1970, is a time between 1980 and 2100."""
    return (numbers * float(seconds_in(unit))).is_between(_EARLIEST, _LATEST)


def epoch_unit(numbers: pl.Series, unit: str | None) -> str | None:
    """The unit, which must be `unit` if that is given, in which all `numbers` are such times, if there is one."""
    ends = pl.Series([numbers.min(), numbers.max()], dtype=pl.Float64)
    units = [name for name in EPOCH_UNITS if unit is None or seconds_in(name) == seconds_in(unit)]
    return next((name for name in units if ends.count() and is_epoch(ends, name).all()), None)


def as_moments(column: Column, options: FileOptions, *, nanoseconds: bool = False) -> pl.Series:
    """A column of date-times in UTC. Numbers count from 1970."""
    values = column.values
    if values.dtype in (pl.Datetime, pl.Date):
        precise = nanoseconds and getattr(values.dtype, "time_unit", None) == "ns"
        times = values.cast(pl.Datetime("ns" if precise else "us", getattr(values.dtype, "time_zone", None)))
        return localise(column, times, options)
    if not holds_numbers(column, options):
        return parse_dates(column, options, nanoseconds=nanoseconds)
    numbers = as_numbers(column, options.decimal)
    if options.time_unit == "excel":  # whole milliseconds, as a spreadsheet shows them
        days = (numbers - _SPREADSHEET_1970).cast(pl.Float64)
        wall_times = _since_1970(column, (days * 86_400_000).round(), "ms", False).dt.replace_time_zone(None)
        return localise(column, wall_times, options)
    refuse_digit_dates(column, numbers, options)
    unit = options.time_unit or epoch_unit(numbers, None) or ("s" if not numbers.count() else None)
    if unit is None:
        usual = epoch_unit(pl.Series([numbers.median()]), None)
        column.refuse(
            ~is_epoch(numbers, usual) if usual else numbers.is_not_null(),
            "a date, or a Unix time between 1980 and 2100",
            "give --time-unit (s, ms, min, h or days since 1970, or excel for a spreadsheet's dates) or --date-format",
        )
    return _since_1970(column, numbers, str(unit), nanoseconds)


def _since_1970(column: Column, numbers: pl.Series, unit: str, nanoseconds: bool) -> pl.Series:
    seconds = seconds_in(unit)
    column.refuse(
        (numbers * seconds).abs() > _FURTHEST,
        f"a time within 1,900 years of 1970, counted in {unit}",
        "check --time-unit",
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
