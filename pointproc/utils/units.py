"""Units of time, and the ways in which people spell them. It needs no NumPy, so the command line's help can use it."""

from pointproc.utils.errors import InputError

SECOND = 10**9
DAY = 86_400 * SECOND
UNITS = {  # in nanoseconds
    "nanoseconds": 1,
    "microseconds": 10**3,
    "milliseconds": 10**6,
    "seconds": SECOND,
    "minutes": 60 * SECOND,
    "hours": 3600 * SECOND,
    "days": DAY,
    "weeks": 7 * DAY,
    "years": 31_557_600 * SECOND,  # 365.25 days
}
_SHORT = ("ns", "us µs", "ms", "s sec secs", "m min mins", "h hr hrs", "d", "w", "y yr")
SPELLINGS = {
    spelling: name
    for name, short in zip(UNITS, _SHORT, strict=True)
    for spelling in (name, name.removesuffix("s"), *short.split())
}


def unit_name(unit: str) -> str:
    """The full name of a unit of time: "days" for "d", "day" or "Days"."""
    if str(unit).lower() not in SPELLINGS:
        raise InputError(f"expected a unit of time (ns, us, ms, s, min, h, days, weeks or years), got {unit!r}")
    return SPELLINGS[unit.lower()]


def seconds_in(unit: str) -> float:
    """The length of a unit such as "ms" or "days"; an int if it is a whole number of seconds."""
    size = UNITS[unit_name(unit)]
    return size / SECOND if size % SECOND else size // SECOND


def plain_unit(length: float, unit: str) -> str:
    """The largest unit, other than weeks, of which this length of time is at least two."""
    fitting = [name for name, size in UNITS.items() if length * UNITS[unit] >= 2 * size and name != "weeks"]
    return fitting[-1] if fitting else "nanoseconds"


def in_words(length: float, unit: str | None) -> str:
    """A length of time to three digits, in its `plain_unit`; a bare number if there is no unit.

    >>> in_words(0.1, "days"), in_words(0.1, None)
    ('2.4 hours', '0.1')
    """
    if unit is None:
        return f"{length:.3g}"
    plain = plain_unit(length, unit)
    rounded = float(f"{length * UNITS[unit] / UNITS[plain]:.3g}")
    return f"{rounded:,g} {plain}"
