"""Lengths of time as people write them: 90s, 6min, 1h30min, 2 days."""

import re
from datetime import timedelta

from pointproc.utils.errors import InputError
from pointproc.utils.units import SPELLINGS, seconds_in

_PART = re.compile(r"\s*(\d+(?:[.,]\d+)?|\.\d+)\s*([a-zµ]+)\s*")
_LONGEST = timedelta(days=365_000)


def parse_duration(text: str | timedelta) -> timedelta:
    """The positive length of time that `text` spells, such as "6min", "1.5h" or "1h30min"."""
    if isinstance(text, timedelta):
        seconds = text.total_seconds()
    else:
        spelled = str(text).lower()
        parts = _PART.findall(spelled)
        if not parts or _PART.sub("", spelled) or any(unit not in SPELLINGS for _, unit in parts):
            raise InputError(f"expected a length of time with its unit, such as 90s, 6min, 1h or 2d, got {text!r}")
        seconds = sum(float(number.replace(",", ".")) * seconds_in(unit) for number, unit in parts)
    if not 1e-6 <= seconds <= _LONGEST.total_seconds():
        raise InputError(f"expected a length of time between a microsecond and 1,000 years, got {str(text)!r}")
    return timedelta(seconds=seconds)


def format_duration(length: timedelta) -> str:
    """A length of time for a reader, in its two largest units: "6 min", "1 h 30 min"."""
    left = round(length.total_seconds())
    parts: list[str] = []
    for unit in ("d", "h", "min", "s"):
        count, left = divmod(left, int(seconds_in(unit)))
        if count or parts:
            parts.append(f"{count} {unit}" if count else "")
    return " ".join(parts[:2]).strip() or f"{length.total_seconds():g} s"
