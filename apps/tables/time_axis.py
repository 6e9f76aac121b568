"""The times of a file of events, as date-times or as plain numbers, and options that are spelled as they are."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import TypeAlias

import polars as pl

from pointproc.apps.durations import parse_duration
from pointproc.apps.notes import note
from pointproc.apps.tables import times as reading
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.table import Column
from pointproc.apps.tables.values import as_numbers
from pointproc.utils.errors import InputError
from pointproc.utils.units import seconds_in, unit_name

Edge: TypeAlias = str | float | date | None  # of a window

_SPREADSHEET_DAYS = (36_526, 54_789)  # the years 2000 to 2050
_STRAY_SECONDS = 1e8  # three years: a value so far from the Unix times, with none between, is not one of them


@dataclass(frozen=True)
class TimeAxis:
    """`times` are date-times, or numbers in `unit`, which are the file's numbers times `scale`."""

    times: pl.Series
    options: FileOptions
    unit: str | None
    scale: float = 1

    @classmethod
    def of(cls, column: Column, options: FileOptions, unit: str | None, start: Edge, end: Edge) -> "TimeAxis":
        """Read a column. A `start` or an `end` of the window makes stray values on that side harmless."""
        unit = unit and unit_name(unit)
        if column.values.dtype == pl.Duration:
            column.refuse(column.values.is_null(), "a time")
            seconds = column.with_values(column.values.dt.total_seconds(fractional=True))
            return cls._of_numbers(seconds, replace(options, time_unit="s"), unit)
        if reading.holds_numbers(column, options) and options.time_unit != "excel":
            numbers = as_numbers(column, options.decimal)
            column.refuse(numbers.is_null(), "a time")
            reading.refuse_digit_dates(column, numbers, options)
            numbers, since_1970 = _unix_times(column, numbers, options.time_unit, start, end)
            column = column.with_values(numbers)
            if since_1970 is None:
                return cls._of_numbers(column, options, unit)
            if options.time_unit is None:
                note(f"the times are read as Unix times, in {unit_name(since_1970)} since 1970")
            options = replace(options, time_unit=since_1970)
        moments = reading.as_moments(column, options, nanoseconds=True)
        column.refuse(moments.is_null(), "a time")
        return cls(moments, options, unit)

    @classmethod
    def of_gaps(cls, column: Column, options: FileOptions, unit: str | None) -> "TimeAxis":
        """Read a column of waits between events, which are yet to be added up."""
        waits = as_numbers(column, options.decimal)
        column.refuse((waits < 0).fill_null(True), "a gap of 0 or more")
        return cls._of_numbers(column.with_values(waits), options, unit and unit_name(unit))

    @classmethod
    def _of_numbers(cls, column: Column, options: FileOptions, unit: str | None) -> "TimeAxis":
        if options.time_unit is None and unit is not None:
            column.fail(0, f"a date, to count it in {unit}", "give the unit of these numbers with --time-unit")
        if options.time_unit is None and column.values.is_between(*_SPREADSHEET_DAYS).all():
            note("the times are read as plain numbers; if they are a spreadsheet's dates, give --time-unit excel")
        unit = unit or (options.time_unit and unit_name(options.time_unit))
        scale = seconds_in(options.time_unit) / seconds_in(unit) if options.time_unit and unit else 1
        return cls(column.values.cast(pl.Float64) * scale, options, unit, scale)

    @property
    def dated(self) -> bool:
        """Whether the times are date-times."""
        return self.times.dtype == pl.Datetime

    def edge(self, option: str, value: Edge) -> pl.Series | None:
        """A time that an option gives, as a column of one value like `times`."""
        if value is None:
            return None
        if self.dated:
            return reading.as_moment(option, value, self.options, nanoseconds=True).cast(self.times.dtype)
        return pl.Series([_number(option, value) * self.scale])

    def tick(self, resolution: float | str | timedelta | None) -> float | None:
        """The clock's resolution in `unit`, from a length of time or from a number in the file's unit."""
        if resolution is None:
            return None
        if isinstance(resolution, timedelta) or (isinstance(resolution, str) and resolution.strip()[-1:].isalpha()):
            if not self.dated and self.unit is None:
                raise InputError(f"--resolution {resolution} needs --time-unit; or give it as a plain number")
            return parse_duration(resolution).total_seconds() / seconds_in(self.unit or "s")
        file_unit = "days" if self.options.time_unit == "excel" else self.options.time_unit or "s"
        scale = seconds_in(file_unit) / seconds_in(self.unit or "s") if self.dated else self.scale
        return _number("--resolution", resolution) * scale


def _number(option: str, value: object) -> float:
    column = Column.of_option(option, str(value))
    if not reading.holds_numbers(column, FileOptions()):
        column.fail(0, "a number, as the file's times are")
    return float(as_numbers(column, None).item())


def _unix_times(
    column: Column, numbers: pl.Series, unit: str | None, start: Edge, end: Edge
) -> tuple[pl.Series, str | None]:
    """The numbers and their unit if they are Unix times, as they are when all but a few strays look like them."""
    if whole := reading.epoch_unit(numbers, unit):
        return numbers, whole
    usual = reading.epoch_unit(numbers.head(10_001).sort().gather([min(len(numbers), 10_001) // 2]), unit)
    if usual is None:
        return numbers, None
    seconds = numbers * float(seconds_in(usual))
    bulk = seconds.filter(reading.is_epoch(numbers, usual)).sort()
    reach = max(_STRAY_SECONDS, 3 * bulk.diff().fill_null(0).sort()[-1])
    early, late = seconds < bulk[0] - reach, seconds > bulk[-1] + reach
    if len(bulk) < 2 or len(bulk) + (early | late).sum() < len(numbers):
        return numbers, None  # plain numbers, which run on through the range of Unix times
    by_unit = {name: rows for name in reading.EPOCH_UNITS if (rows := reading.is_epoch(numbers, name)).any()}
    if unit is None and sum(rows.sum() for rows in by_unit.values()) == len(numbers):  # as where an exchange went finer
        finest = list(by_unit)[-1]
        note(f"the Unix times are in several units, each told by its size: {', '.join(by_unit)}")
        for name, rows in by_unit.items():
            numbers = (numbers * round(seconds_in(name) / seconds_in(finest))).zip_with(rows, numbers)
        return numbers, finest
    for strays, edge, option in ((early, start, "--start"), (late, end, "--end")):
        if edge is None:
            advice = f"correct it, or keep it out of the window with {option}"
            column.refuse(strays, f"a Unix time in {unit_name(usual)}, like the others", advice)
    return numbers, usual
