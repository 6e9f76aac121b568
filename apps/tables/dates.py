"""Dates and times of day as people spell them. A spelling with two readings is refused, never guessed."""

import re
from datetime import date, datetime, timedelta
from typing import Literal

import polars as pl

from pointproc.apps.tables.options import DATE_ORDERS, FileOptions
from pointproc.apps.tables.table import Column
from pointproc.apps.tables.values import as_text, cleaned
from pointproc.utils.errors import InputError

Precision = Literal["us", "ns"]

_ISO = re.compile(
    r"\d{4}-\d\d-\d\d(?:(?P<gap>[T ])\d\d:\d\d(?P<seconds>:\d\d(?:\.(?P<decimals>\d+))?)?"
    r"(?P<zone>Z| UTC|[-+](?:0\d|1[0-4]):?[0-5]\d)?)?",
    re.ASCII,
)
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d \+0000 \d{4}")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_FILLERS = ("at", "of", "年", "月", "日")
_NO_PART_OF_A_DATE = re.compile(r"\([^()]*\)\s*$|(?<=\d)(st|nd|rd|th|t)\b")  # a zone in brackets; 4th; ISO's T
# Hours east of UTC. Names that stand for several zones (CST, IST, BST) are left out.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?:(?P<half>[ap])\.?m\b\.?)?"
    rf" ?(?P<zone>(?:{'|'.join(_ZONES)})\b)?"
    r"(?:(?P<sign>[-+])(?P<east>\d{1,2}?):?(?P<east_minutes>\d\d)?\b)?"
)
# Spellings in which the time of day lacks its colons, or touches the date, each with its usual form.
_RESPELLINGS = {
    r"(^| )(\d+)\.0+\b": "$1$2",  # parts that were saved as floats
    r"^(\d{4})(\d\d)(\d\d)([t _-]\d)": "$1-$2-$3$4",  # 20150304t..., and 20150304-... as in the FIX protocol
    r"^(\d{4}):(\d\d):(\d\d) ": "$1-$2-$3 ",  # as cameras write
    r"^(\d{4}\D\d\d?\D\d\d?)[t _-](\d\d)(\d\d)(\d\d)": "$1 $2:$3:$4",
    r"(\d{4}):(\d\d:\d\d:\d\d)": "$1 $2",  # the common log format of web servers
    r"(^| )(\d)\b": "${1}0$2",  # the hour, the minute and the second from columns of their own: 9 1 1.5
    r"^(\d+\D\d\d?\D\d+) (\d\d)$": "$1 $2:00",
    r"^(\d+\D\d\d?\D\d+) (\d\d) (\d\d)$": "$1 $2:$3",
    r"^(\d+\D\d\d?\D\d+) (\d\d) (\d\d) (\d\d)": "$1 $2:$3:$4",
}
_USUAL_CLOCK = r"([-/.]\d{2,4}|/\d|[a-z,] \d+),?[ t]\d\d?:\d\d"  # after a date that needs none of those
_LEAP_YEAR = 1972
_ONLY_CLOCK = (
    "it is only a time of day. Name a column with dates, or join two as in Date+Time; "
    "if all are on one day, give --date-format %H:%M:%S"
)
_ADVICE = "spell it as 2015-03-04 10:00:00, or give --date-format"


def parse_dates(column: Column, options: FileOptions, *, nanoseconds: bool) -> pl.Series:
    """Date-times in UTC, to the microsecond, or to the nanosecond if that is wanted and the column has it."""
    text = as_text(column)
    times = _parse(column, text, options, "us")
    precise = nanoseconds and text.head(1000).str.contains(r":\d\d[.,]\d{7}").any()
    # 64 bits of nanoseconds reach over these years only.
    return _parse(column, text, options, "ns") if precise and times.dt.year().is_between(1678, 2261).all() else times


def _parse(column: Column, text: pl.Series, options: FileOptions, precision: Precision) -> pl.Series:
    if options.date_format:
        return _by_format(column, cleaned(text), options, precision)
    regular = _regular(text, precision)
    if regular is not None:
        return localise(column, regular, options)
    text = cleaned(text).str.to_lowercase()
    if not text.str.contains(_USUAL_CLOCK).all():
        for unusual, usual in _RESPELLINGS.items():
            text = text.str.replace_all(unusual, usual)
    dates = text.str.replace(_CLOCK, " ")
    days = _in_century(column, _days(column, dates, options.date_order), ~dates.str.contains(r"\d{4}"), options)
    since_midnight, east = _clock(column, text)
    local = days.cast(pl.Datetime(precision)) + since_midnight.cast(pl.Duration(precision))
    zoned = (local - east.cast(pl.Duration(precision))).dt.replace_time_zone("UTC")
    return zoned.fill_null(localise(column, local.set(east.is_not_null(), None), options))


def _in_century(column: Column, times: pl.Series, two_digits: pl.Series, options: FileOptions) -> pl.Series:
    """Years of two digits have been read as 1969 to 2068, which is in doubt once it puts a date in the future."""
    if not two_digits.any():
        return times
    years = times.dt.year()
    if options.first_year is None:
        advice = "give the year in which the file starts, as in --first-year 1950"
        column.refuse(two_digits & (years > date.today().year + 1), "a year whose century is clear", advice)
        return times
    return times.dt.offset_by(((years - options.first_year) // 100 * -100 * two_digits).cast(pl.String) + "y")


def localise(column: Column, times: pl.Series, options: FileOptions) -> pl.Series:
    """Date-times in UTC, where those without a zone are in that of the options."""
    if isinstance(times.dtype, pl.Datetime) and times.dtype.time_zone:
        return times.dt.convert_time_zone("UTC")
    zone = options.time_zone
    if zone is None:
        return as_utc(times)
    placed = as_utc(times.dt.replace_time_zone(zone, ambiguous="null", non_existent="null"))
    if options.clock_change:  # take the offset from UTC of the day before, or of the day after
        day = pl.Series([timedelta(-1 if options.clock_change == "before" else 1)]).cast((times - times).dtype)
        nearby = as_utc((times + day).dt.replace_time_zone(zone, ambiguous="null", non_existent="null"))
        placed = placed.fill_null(nearby - day)
    column.refuse(
        placed.is_null() & times.is_not_null(),
        f"a time that occurs once in {zone}",
        "the clocks changed then; give --clock-change before or --clock-change after, for the clock to read it on",
    )
    return placed


def as_utc(times: pl.Series) -> pl.Series:
    """The same moments in UTC; without a zone, they are taken to be in it."""
    return times.to_physical().cast(pl.Datetime(times.dtype.time_unit, "UTC"))  # type: ignore[attr-defined]


def _regular(text: pl.Series, precision: Precision) -> pl.Series | None:
    """The quick way, for a column that a program wrote in ISO 8601 or Twitter's form throughout."""
    first = text.drop_nulls().first()
    if not isinstance(first, str):
        return pl.Series([None] * len(text), dtype=pl.Datetime(precision, "UTC"))
    times = None
    for layout, east in _layouts(first):
        rest = text if times is None else text.set(times.is_not_null(), None)
        parsed = rest.str.to_datetime(layout, time_unit=precision, strict=False, cache=False)
        if east:  # a bare timedelta would round the times to microseconds
            parsed = parsed - pl.Series([east], dtype=pl.Duration(precision))
        parsed = parsed if east is None else as_utc(parsed)
        times = parsed if times is None else times.fill_null(parsed)
        if times.null_count() == text.null_count():
            return None if pl.select(pl.lit(times).min().dt.year() < 1000).item() else times  # %Y takes 15-03-04
    return None


def _layouts(first: str) -> list[tuple[str, timedelta | None]]:
    """Formats for a column that starts with `first`, each with the offset from UTC that it takes for granted, if any.

    Polars is six times quicker where the zone and the number of decimals are fixed, so that format comes first.
    """
    if _TWITTER.fullmatch(first):
        return [("%a %b %d %H:%M:%S +0000 %Y", timedelta())]
    if not (iso := _ISO.fullmatch(first)):
        return []
    if not iso["gap"]:
        return [("%Y-%m-%d", None)]
    start, decimals, zone = f"%Y-%m-%d{iso['gap']}%H:%M", len(iso["decimals"] or ""), iso["zone"] or ""
    if decimals:
        fixed = f":%S.%{decimals}f" if decimals in (3, 6, 9) else ":%S%.f"
    else:
        fixed = ":%S" if iso["seconds"] else ""
    east = datetime.strptime(zone.replace(" UTC", "Z"), "%z").utcoffset() if zone else None
    general = (f"{start}:%S%.f{zone}", east) if zone in ("", " UTC") else (f"{start}:%S%.f%#z", None)
    return [(start + fixed + zone, east), general]


def _by_format(column: Column, text: pl.Series, options: FileOptions, precision: Precision) -> pl.Series:
    layout = str(options.date_format).replace(".%f", "%.f")
    if layout.endswith("%S") and text.head(1000).str.contains(r"\.\d+$").any():
        layout += "%.f"
    if "%H" in layout and "%M" not in layout:  # Polars takes no hour without minutes
        text, layout = text + " 00", layout + " %M"
    if layout.startswith("%H%M%S") or layout in ("%d%m%Y", "%m%d%Y", "%y%m%d"):  # as numbers, they lose a leading 0
        text = text.str.replace(r"^(\d{5}|\d{7})(\.\d+)?$", "0$1$2")

    def parsed(text: pl.Series, layout: str) -> pl.Series:
        try:
            times = text.str.to_datetime(layout, time_unit=precision, strict=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"--date-format {options.date_format!r} cannot be used: {error}") from None
        column.refuse(times.is_null() & text.is_not_null(), f"a time of the form {options.date_format}")
        return times

    if not re.search("%-?[YyFDxcGgsv+dejbBmh]", layout):  # times of day, with no date
        text, layout = "1970-01-01 " + text, f"%Y-%m-%d {layout}"
    elif not re.search("%-?[YyFDxcGgsv+]", layout):  # dates with no year, as in syslog
        layout = f"%Y {layout}"
        months = parsed(f"{_LEAP_YEAR} " + text, layout).dt.month()
        text = _years(column, months, options.first_year).cast(pl.String) + " " + text
    two_digits = text.is_not_null() & bool(re.search("%[yDx]", layout))
    return localise(column, _in_century(column, parsed(text, layout), two_digits, options), options)


def _years(column: Column, months: pl.Series, first_year: int | None) -> pl.Series:
    """The years of a log's lines, where a fall of half a year or more is a new year."""
    steps = months.cast(pl.Int32).forward_fill().diff().fill_null(0)
    new_year = steps <= -6
    backwards = (steps == 11) | (steps.is_between(-5, -1) & new_year.any())
    column.refuse(backwards, "lines in the order of time, as they have no year", "sort them, or add the year")
    if first_year is None:
        advice = "February's length depends on it, so give the year in which the file starts with --first-year"
        column.refuse((months == 2) & (months == 3).any(), "a date with its year", advice)
    return new_year.cum_sum() + (first_year or _LEAP_YEAR)


def _clock(column: Column, text: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The time since midnight, and the zone's offset where one is named."""
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    hour, minute, second, east, east_minutes = (
        pl.col(name).cast(pl.Int64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "east", "east_minutes")
    )
    half = pl.col("half")
    offset = (60 * east + east_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    clock = parts.select(
        bad=(hour > pl.when(half.is_null()).then(23).otherwise(12)) | (minute > 59) | (second > 60) | (east > 14),
        since=pl.duration(
            hours=pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p")),
            minutes=minute,
            seconds=second,
            nanoseconds=pl.col("fraction")
            .str.slice(0, 9)
            .str.pad_end(9, "0")
            .cast(pl.Int64, strict=False)
            .fill_null(0),
            time_unit="ns",
        ),
        east=pl.duration(
            minutes=pl.when(pl.col("sign").is_not_null())
            .then(offset)
            .otherwise(60 * pl.col("zone").replace_strict(_ZONES, default=None, return_dtype=pl.Int64))
        ),
    )
    column.refuse(clock["bad"], "a time of day that exists")
    return clock["since"], clock["east"]


def _days(column: Column, text: pl.Series, date_order: str | None) -> pl.Series:
    """The dates, under the one order of day, month and year that fits all of them."""
    spellings = text.drop_nulls().unique(maintain_order=True).to_list()
    orders = [date_order] if date_order else list(DATE_ORDERS)
    readings = []
    for spelling in spellings:
        reading = _readings(spelling)
        fitting = [order for order in orders if order in reading]
        if not fitting:
            row = (text == spelling).arg_true()[0]
            if not spelling.strip():
                column.fail(row, "a date with its time", _ONLY_CLOCK)
            column.fail(
                row, f"a date in the order {' or '.join(orders)}, like the rest" if reading else "a date", _ADVICE
            )
        orders = fitting
        readings.append(reading)
    for spelling, reading in zip(spellings, readings, strict=True):
        if len({reading[order] for order in orders}) > 1:
            choices = " or ".join(f"--date-order {order} ({reading[order]:%d %B %Y})" for order in orders)
            column.refuse(text == spelling, "a date that is not ambiguous", f"give {choices}")
    return text.replace_strict(
        spellings, [reading[orders[0]] for reading in readings], default=None, return_dtype=pl.Date
    )


def _numbers_and_month(spelling: str) -> tuple[list[str], str | None]:
    """The numbers in a date, and that of a month that it names. There are none if some word is unknown."""
    numbers: list[str] = []
    month = None
    for token in re.findall(r"[0-9]+|[^\W0-9]+", _NO_PART_OF_A_DATE.sub(" ", spelling[:200])):
        names = [name for name in (*_MONTHS, *_WEEKDAYS) if len(token) >= 3 and name.startswith(token)]
        if token.isascii() and token.isdigit():
            numbers.append(token)
        elif names and names[0] in _MONTHS and month is None:
            month = str(_MONTHS.index(names[0]) + 1)
        elif token not in _FILLERS and not (names and names[0] in _WEEKDAYS):
            return [], None
    return numbers, month


def _readings(spelling: str) -> dict[str, date]:
    """What a date means under each order that makes it a date at all."""
    numbers, month = _numbers_and_month(spelling)
    if len(numbers) != (2 if month else 3):
        return {}
    if len(numbers[0]) == 4:
        layouts = dict.fromkeys(DATE_ORDERS, "yd" if month else "ymd")
    elif month:
        layouts = dict.fromkeys(DATE_ORDERS, "dy")
    else:
        layouts = {order: order for order in DATE_ORDERS}
    readings = {}
    for order, layout in layouts.items():
        fields = {"m": month or "", **dict(zip(layout, numbers, strict=True))}
        if len(fields["y"]) in (2, 4) and len(fields["m"]) <= 2 and len(fields["d"]) <= 2:
            year = int(fields["y"])
            if len(fields["y"]) == 2:
                year += 2000 if year < 69 else 1900  # as strptime does; `_in_century` has the last word
            try:
                readings[order] = date(year, int(fields["m"]), int(fields["d"]))
            except ValueError:
                continue
    return readings
