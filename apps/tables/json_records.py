"""JSON: one value, an array of records, or a value on each line."""

import json
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import polars as pl

from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, fold, has_empty_row, shown
from pointproc.utils.errors import InputError

# Bluesky's deepest thread, of 1,000 replies, nests 2,000 levels. Python 3.12's decoder has a lower limit of its own.
MAX_DEPTH = 1_400 if sys.version_info[:2] == (3, 12) else 4_000

_SAMPLE_BYTES = 16 << 10
_SAMPLE_RECORDS = 64
_MAX_FIELDS = 200  # beyond those sought; ids used as keys would fill the memory
# Numbers with a point keep their spelling, so that an id saved as 1.2655e+18 can be told from a whole one.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)
# Between values: spaces, commas, and lines of comment or of a code fence.
_GAP = re.compile(r"(?:[\s,]+|(?:#|//|```).*)*+")
_WRAPPERS = ("data", "posts", "feed", "statuses", "events", "items", "records", "results")
_SURROGATE = re.compile("[\ud800-\udfff]")


def is_json(source: Source) -> bool:
    """Whether a UTF-8 file starts as JSON records do."""
    start = _GAP.pattern + r'(\{\s*["}]|\[\s*([{\[\]"]|-?\d[\d.eE+-]*\s*[,\]]))'
    return re.match(start.encode(), source.head) is not None


@contextmanager
def _deep() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, MAX_DEPTH + 200))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def documents(name: str, text: str) -> Iterator[tuple[int, Any]]:
    """Each value in `text` with its line; the items of an outermost array count as values."""
    position, line, counted, in_array = 0, 1, 0, False
    while (position := _GAP.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        if text[position] == "[]"[in_array]:
            position, in_array = position + 1, not in_array
            continue
        line, counted = line + text.count("\n", counted, position), position
        value, position = _decode(name, text, position, line)
        yield line, value
    if in_array:
        raise InputError(f"{name}, line {line}: the file ends inside a JSON array; it is cut short")


def _decode(name: str, text: str, position: int, line: int) -> tuple[Any, int]:
    try:
        try:
            return _DECODER.raw_decode(text, position)
        except RecursionError:
            with _deep():
                return _DECODER.raw_decode(text, position)
    except RecursionError:
        raise InputError(f"{name}, line {line}: JSON is nested past the depth limit of {MAX_DEPTH:,} levels") from None
    except json.JSONDecodeError as error:
        fields = re.findall(
            r'"([^"\\\n]{1,60})"\s*:', text[max(position, error.pos - 10_000) : error.pos].partition("\n")[0]
        )
        cause = error.msg.removesuffix(" at")
        where = f", field {shown(fields[-1])}" if fields else ""
        found = f" at line {error.lineno}," if error.lineno != line else " at"
        raise InputError(
            f"{name}, line {line}{where}: broken JSON ({cause}{found} character {error.colno}); mend or remove it"
        ) from None
    except ValueError:
        raise InputError(f"{name}, line {line}: a number has thousands of digits; put it in quotes") from None


def unwrapped(document: Any) -> list[Any]:
    """The records in a document such as {"posts": [...], "cursor": "x"}, or else the document alone."""
    if isinstance(document, dict) and len(document) <= 3:
        lists = [
            value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(lists) == 1 and not document.keys().isdisjoint(_WRAPPERS):
            return lists[0]
    return [document]


def _first_lines(source: Source) -> list[dict[str, Any]]:
    """The first records of a JSON Lines file; none if it is other JSON."""
    if not source.head.lstrip().startswith(b"{"):
        return []
    with source.open() as file:
        lines = file.readlines(_SAMPLE_BYTES)
    try:
        records = [json.loads(line) for line in lines if line.strip()]
    except (ValueError, RecursionError):
        return []
    return records if all(isinstance(record, dict) for record in records) else []


def first_records(source: Source) -> list[Any]:
    """The first records of any JSON file."""
    return _first_lines(source) or [
        value for _, value in islice(documents(source.name, source.text()), _SAMPLE_RECORDS)
    ]


def read_records(source: Source, known: Collection[str]) -> Table:
    """A table of strings from flat JSON records, with every field whose folded name is `known`."""
    return _read_lines(source, known) or _read_singly(source.name, source.text(), known)


def _read_lines(source: Source, known: Collection[str]) -> Table | None:
    """Read JSON Lines with Polars; None where it refuses the file or would lose something."""
    first = _first_lines(source)
    if not first or unwrapped(first[0])[0] is not first[0]:
        return None
    usual = dict.fromkeys(key for record in first for key in record)
    keys = {key: set[str]() for key in usual} | source.outline.keys
    wanted = [key for key in keys if fold(key) in known] or list(usual)
    # Polars would spell a rounded id as a whole number, and half an emoji as NUL.
    if any("rounded" in keys[key] for key in wanted) or source.outline.has_half_emoji:
        return None
    try:
        with source.open() as file:  # not by its path, which Polars would take for a pattern
            frame = pl.read_ndjson(file, schema=dict.fromkeys(wanted, pl.String))
    except pl.exceptions.PolarsError:  # NaN, or a broken line
        return None
    if len(wanted) < len(keys) and has_empty_row(frame):  # a record of other fields would pass for an empty row
        return None
    return Table(
        source.name,
        frame.drop(key for key in wanted if key not in usual and not frame[key].count()),  # keys of nested objects
        lambda row: f"{source.name}, line {_line_of(source.data, row)}",
        unread=tuple(key for key in usual if key not in wanted),
    )


def _line_of(data: bytes, row: int) -> int:
    start = next(islice(re.finditer(rb"\S.*", data), row, None)).start()
    return data.count(b"\n", 0, start) + 1


def _read_singly(name: str, text: str, known: Collection[str]) -> Table:
    lines: list[int] = []
    columns: dict[str, dict[int, Any]] = {}
    for row, (line, record) in enumerate(
        (line, item) for line, value in documents(name, text) for item in unwrapped(value)
    ):
        if isinstance(record, list):
            raise InputError(f'{name}, line {line}: expected a record such as {{"time": 1.5}}, got an array')
        lines.append(line)
        for key, value in record.items() if isinstance(record, dict) else [("time", record)]:
            columns.setdefault(key, {})[row] = value
    fullest = sorted(columns, key=lambda key: -len(columns[key]))
    kept = [key for rank, key in enumerate(fullest) if rank < _MAX_FIELDS or fold(key) in known]
    frame = pl.DataFrame([strings(key, [columns[key].get(row) for row in range(len(lines))]) for key in kept])
    return Table(name, frame, lambda row: f"{name}, line {lines[row]}")


def strings(name: str, values: list[Any]) -> pl.Series:
    """JSON values as a column of strings."""
    with suppress(TypeError, ValueError):
        if values[:1] == [None] and values.count(None) == len(values):
            return pl.Series(name, dtype=pl.String).clear(len(values))
        return pl.Series(name, values, pl.String)
    return pl.Series(_string(name), [_string(value) for value in values], pl.String)


def _string(value: Any) -> str | None:
    if value is None:
        return None
    if isinstance(value, dict | list):
        return "{...}" if isinstance(value, dict) else "[...]"
    return _SURROGATE.sub("\ufffd", str(value))
