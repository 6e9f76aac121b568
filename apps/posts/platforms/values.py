"""The values in a platform's JSON. A field that is absent, or not of the kind expected, reads as empty."""

import html
import re
from datetime import UTC, datetime

from pointproc.apps.posts.schema import FIRST_YEAR, LAST_YEAR
from pointproc.apps.tables.json_records import Json, Record

_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(T|$)")
_UNIX_TIME = re.compile(r"\d{9,19}(\.\d*)?")
_MAX_UNIX_SECONDS = LAST_YEAR.timestamp()  # a larger number counts in thousandths, or in thousandths of those


def child(record: Record, *path: str) -> Record:
    """The object at the end of a path of fields."""
    for key in path:
        value = record.get(key)
        if not isinstance(value, dict):
            return {}
        record = value
    return record


def children(value: Json) -> list[Record]:
    """The objects in an array; an object alone counts as an array of one."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return [value] if isinstance(value, dict) else []


def first(record: Record, *keys: str) -> Json:
    """The value of the first of these fields that has one."""
    for key in keys:
        if (value := record.get(key)) is not None:
            return value
    return None


def string(value: Json) -> str | None:
    """A string or a number as text."""
    if isinstance(value, str):
        return value or None
    return str(value) if type(value) is int else None


def count(value: Json) -> int | None:
    """A count, which some platforms put in quotes."""
    if type(value) is int:
        return value
    whole = value.partition(".")[0] if isinstance(value, str) else ""
    return int(whole) if whole.isdecimal() and len(whole) < 19 else None


def paragraphs(*parts: Json) -> str | None:
    """A title and a body, or the like, as one text."""
    return "\n\n".join(part for part in parts if isinstance(part, str) and part) or None


def without_markup(content: Json) -> str:
    """HTML as plain text."""
    text = re.sub(r"<br\s*/?>", "\n", string(content) or "")
    text = re.sub(r"</p>\s*<p\b", "\n\n<p", text)
    return html.unescape(re.sub(r"<[^<>]*>", "", text)).strip()


def time_text(value: Json) -> str | None:
    """A time for the reader of dates, with Unix times spelled out. None for what can be no post's time."""
    text = string(value)
    if text is None:
        return None
    if _ISO_DAY.match(text):
        return text if moment(text) else None
    if not _UNIX_TIME.fullmatch(text):
        return text if any(map(str.isdigit, text)) and len(text) >= len("1/1/25") else None
    seconds = float(text)
    while seconds > _MAX_UNIX_SECONDS:
        seconds /= 1000
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def moment(text: str | None) -> datetime | None:
    """A time in ISO 8601, if it is one and a post can have it. One that names no zone is taken for UTC."""
    try:
        time = datetime.fromisoformat(text or "")
    except ValueError:
        return None
    if not FIRST_YEAR.year <= time.year < LAST_YEAR.year:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
