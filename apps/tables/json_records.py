"""JSON: one value, an array of records, or a value on each line.

The standard library's decoder reads it all. Quicker parsers refuse what real exports hold: half an emoji, NaN, and
threads that are nested thousands of levels deep.
"""

import codecs
import json
import re
import sys
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import polars as pl

from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, fold, shown
from pointproc.utils.errors import InputError

Json: TypeAlias = "bool | int | str | list[Json] | dict[str, Json] | None"
Record: TypeAlias = dict[str, Json]

# Bluesky's deepest thread, of 1,000 replies, nests 2,000 levels. Python 3.12's decoder has a lower limit of its own.
MAX_DEPTH = 1_400 if sys.version_info[:2] == (3, 12) else 4_000

_BLOCK_BYTES = 256 << 10  # of text that is decoded at a time, so that a file of lines is never in memory whole
_GROWTH = 8  # of a block that ends inside a value, which then has to be parsed again
_BATCH = 500  # records that are turned into columns at a time: few enough to stay in the processor's cache
_MAX_FIELDS = 200  # beyond those sought; ids used as keys would fill the memory
# Numbers with a point keep their spelling, so that an id saved as 1.2655e+18 can be told from a whole one.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None, strict=False)
# Between values: spaces, commas, lines of comment or of a code fence, and the assignment that opens X's archives.
_GAP = r"(?:[\s,]+|(?:#|//|```).*|window\.[\w.]+ *=)*+"
_NEXT_VALUE = re.compile(_GAP + r"(?=(?s:.))")
_NEXT_RECORD_LINE = re.compile(r"\n(?=[{\[])")
_WRAPPERS = ("data", "posts", "feed", "statuses", "events", "items", "records", "results")
_MAX_WRAPPER_FIELDS = 3  # the list, and a cursor or a count or two
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class BrokenLine:
    """A line that is no JSON, such as the last of a stream that was cut off. The lines after it can still be read."""

    message: str


Document: TypeAlias = "tuple[int, Json | BrokenLine]"


def is_json(source: Source) -> bool:
    """Whether a UTF-8 file starts as JSON records do."""
    start = _GAP + r'(\{\s*["}]|\[\s*([{\[\]"]|-?\d[\d.eE+-]*\s*[,\]]))'
    return re.match(start.encode(), source.head) is not None


def documents(name: str, text: str) -> Iterator[tuple[int, Json]]:
    """Each value in `text` with its line; the items of an outermost array count as values."""
    return unbroken(_Scanner(name, iter([text])).documents())


def read_documents(source: Source) -> Iterator[Document]:
    """As `documents`, for a UTF-8 file that is read as it is needed, and in which single lines may be broken."""
    return _Scanner(source.name, _blocks(source)).documents()


def unbroken(found: Iterable[Document]) -> Iterator[tuple[int, Json]]:
    """The same documents, with an error at the first broken line."""
    for line, value in found:
        if isinstance(value, BrokenLine):
            raise InputError(value.message)
        yield line, value


def _blocks(source: Source) -> Iterator[str]:
    """A file's text in blocks of whole lines. A last character that is cut in two is left out."""
    decoder = codecs.getincrementaldecoder("utf-8-sig")()
    with source.open() as file:
        while block := file.read(_BLOCK_BYTES) + file.readline():
            try:
                yield decoder.decode(block)
            except UnicodeDecodeError:
                source.text()  # raises the error that names the line
                raise


class _Scanner:
    """Takes one value after another from blocks of text."""

    def __init__(self, name: str, blocks: Iterator[str]) -> None:
        self._name = name
        self._blocks = blocks

    def documents(self) -> Iterator[Document]:
        text, position = "", 0
        line, counted = 1, 0  # `line` is the line of the character `counted`
        in_array, arrays = False, 0
        value: Json | BrokenLine
        while True:
            gap = _NEXT_VALUE.match(text, position)
            start = gap.end() if gap else len(text)
            line += text.count("\n", counted, start)
            counted = start
            if gap is None:
                text, position, counted = self._read(1), 0, 0
                if not text:
                    break
                continue
            if text[start] == ("]" if in_array else "["):
                position, in_array = start + 1, not in_array
                arrays += in_array
                continue
            try:
                value, position = self._decode(text, start, line)
            except json.JSONDecodeError as error:
                resume = _NEXT_RECORD_LINE.search(text, start)
                may_go_on = resume is None or error.pos == len(text) or error.msg.startswith("Unterminated")
                if may_go_on and (more := self._read(_GROWTH * (len(text) - start))):
                    line_start = text.rfind("\n", 0, start) + 1
                    text = text[line_start:] + more
                    position = counted = start - line_start
                    continue
                position = resume.end() if resume else len(text)
                value = BrokenLine(self._describe(error, start, line))
                # Past the break in a value of many lines, or in a file's one array, any number of records are lost.
                if "\n" in text[start:position].rstrip() or (in_array and arrays == 1):
                    raise InputError(value.message) from None
                in_array = False
            yield line, value
        if in_array:
            raise InputError(f"{self._name}, line {line}: the file ends inside a JSON array; it is cut short")

    def _read(self, characters: int) -> str:
        """Further blocks that hold at least this many characters, or all that are left."""
        blocks = []
        for block in self._blocks:
            blocks.append(block)
            characters -= len(block)
            if characters <= 0:
                break
        return "".join(blocks)

    def _decode(self, text: str, start: int, line: int) -> tuple[Json, int]:
        try:
            try:
                return _DECODER.raw_decode(text, start)
            except RecursionError:
                with _room_to_recurse():
                    return _DECODER.raw_decode(text, start)
        except json.JSONDecodeError:
            raise
        except RecursionError:
            problem = f"JSON is nested past the depth limit of {MAX_DEPTH:,} levels"
        except ValueError:
            problem = "a number has thousands of digits; put it in quotes"
        raise InputError(f"{self._name}, line {line}: {problem}")

    def _describe(self, error: json.JSONDecodeError, start: int, line: int) -> str:
        """The message for a value that starts on `line`, with the field in which it breaks."""
        before = error.doc[max(start, error.pos - 10_000) : error.pos].partition("\n")[0]
        fields = re.findall(r'"([^"\\\n]{1,60})"\s*:', before)
        field = f", field {shown(fields[-1])}" if fields else ""
        place = f"character {error.colno}"
        if lines_on := error.doc.count("\n", start, error.pos):
            place = f"line {line + lines_on}, {place}"
        cause = error.msg.removesuffix(" at")
        return f"{self._name}, line {line}{field}: broken JSON ({cause} at {place}); mend or remove it"


@contextmanager
def _room_to_recurse() -> Iterator[None]:
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, MAX_DEPTH + 200))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def unwrapped(document: Json) -> list[Json]:
    """The records in a document such as {"posts": [...], "cursor": "x"}, or else the document alone."""
    if isinstance(document, dict) and len(document) <= _MAX_WRAPPER_FIELDS:
        lists = [
            value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        if len(lists) == 1 and not document.keys().isdisjoint(_WRAPPERS):
            return lists[0]
    return [document]


Batch: TypeAlias = tuple[Sequence[int], Sequence[Record]]  # records, and before them the line of each


def read_records(source: Source, known: Collection[str]) -> Table:
    """A table of strings from flat JSON records, with every field whose folded name is `known`."""
    return tabulate(source.name, batches(source.name, read_documents(source)), known)


def batches(name: str, found: Iterable[Document]) -> Iterator[Batch]:
    """The records in some documents, a few hundred at a time. A bare value is a record with the one field "time"."""
    found = iter(found)
    while some := list(islice(found, _BATCH)):
        lines: list[int] = []
        records: list[Record] = []
        for line, document in unbroken(some):
            for record in unwrapped(document):
                if isinstance(record, list):
                    raise InputError(f'{name}, line {line}: expected a record such as {{"time": 1.5}}, got an array')
                lines.append(line)
                records.append(record if isinstance(record, dict) else {"time": record})
        yield lines, records


def tabulate(name: str, found: Iterable[Batch], known: Collection[str]) -> Table:
    """The table of strings with a column for each `known` field, and for the first of the others."""
    lines = array("Q")
    columns: dict[str, dict[int, pl.Series]] = {}  # the pieces of each column, by their first row
    for some_lines, records in found:
        for key in dict.fromkeys(chain.from_iterable(records)):
            if key in columns or len(columns) < _MAX_FIELDS or fold(key) in known:
                columns.setdefault(key, {})[len(lines)] = strings(key, [record.get(key) for record in records])
        lines.extend(some_lines)
    frame = pl.DataFrame([_joined(pieces, len(lines)) for pieces in columns.values()])
    return Table(name, frame, lambda row: f"{name}, line {lines[row]}")


def _joined(pieces: dict[int, pl.Series], length: int) -> pl.Series:
    """One column from its pieces, with nulls where there is none."""
    parts, end = [], 0
    for start, piece in pieces.items():
        if start > end:
            parts.append(piece.clear(start - end))
        parts.append(piece)
        end = start + len(piece)
    return pl.concat([*parts, parts[0].clear(length - end)], rechunk=True)


def strings(name: str, values: Sequence[object]) -> pl.Series:
    """JSON values as a column of strings. An object is spelled "{...}", and an array "[...]"."""
    name = _without_half_emoji(name)
    kinds = set(map(type, values)) - {type(None)}
    if not kinds:
        return pl.Series(name, dtype=pl.String).clear(len(values))
    if kinds != {str}:
        values = [_string(value) for value in values]
    try:
        return pl.Series(name, values, pl.String)
    except UnicodeEncodeError:
        return pl.Series(name, [value and _without_half_emoji(str(value)) for value in values], pl.String)


def _string(value: object) -> str | None:
    if value is None:
        return None
    if isinstance(value, dict):
        return "{...}"
    return "[...]" if isinstance(value, list) else str(value)


def _without_half_emoji(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)
