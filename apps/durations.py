"""Lengths of time as people write them: 90s, 6min, 1h30min, 2 days."""

import re
from datetime import timedelta

_SECONDS = {
    name: seconds
    for seconds, names in {
        1e-9: "ns nanosecond nanoseconds",
        1e-6: "us µs microsecond microseconds",
        1e-3: "ms millisecond milliseconds",
        1: "s sec secs second seconds",
        60: "m min mins minute minutes",
        3600: "h hr hrs hour hours",
        86400: "d day days",
        604800: "w week weeks",
        31557600: "y yr year years",
    }.items()
    for name in names.split()
}
_PART = re.compile(r"\s*(\d+(?:[.,]\d+)?|\.\d+)\s*([a-zµ]+)\s*")
_LONGEST = timedelta(days=365_000)


def seconds_in(unit: str) -> float:
    """The length of a unit such as "ms" or "days"."""
    if unit.lower() not in _SECONDS:
        raise ValueError(f"expected a unit of time (ns, us, ms, s, min, h, days, weeks or years), got {unit!r}")
    return _SECONDS[unit.lower()]


def parse_duration(text: str | timedelta) -> timedelta:
    """The positive length of time that `text` spells, such as "6min", "1.5h" or "1h30min"."""
    if isinstance(text, timedelta):
        seconds = text.total_seconds()
    else:
        spelled = str(text).lower()
        parts = _PART.findall(spelled)
        if not parts or _PART.sub("", spelled) or any(unit not in _SECONDS for _, unit in parts):
            raise ValueError(f"expected a length of time with its unit, such as 90s, 6min, 1h or 2d, got {text!r}")
        seconds = sum(float(number.replace(",", ".")) * _SECONDS[unit] for number, unit in parts)
    if not 1e-6 <= seconds <= _LONGEST.total_seconds():
        raise ValueError(f"expected a length of time between a microsecond and 1,000 years, got {str(text)!r}")
    return timedelta(seconds=seconds)


def format_duration(length: timedelta) -> str:
    """A length of time for a reader, in its two largest units: "6 min", "1 h 30 min"."""
    left = round(length.total_seconds())
    parts: list[str] = []
    for unit in ("d", "h", "min", "s"):
        count, left = divmod(left, int(_SECONDS[unit]))
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(parts[:2]).strip() or f"{length.total_seconds():g} s"
