"""Split separated text into fields. Polars does it, once padding and stray quotes are in the standard form."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import pairwise

import polars as pl

from pointproc.apps.tables.header import filled
from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table
from pointproc.utils.errors import InputError

# A field in quotes, up to its separator. SEP stands for the separator.
_QUOTED = rb'"[^"]*+"(?:[^"SEP\n]*+"[^"]*+")*(?=[SEP]|\r?\n|\r?\Z)'
# Below the data: a comment (but no error of a spreadsheet), a tag of a web page, a code fence, or a count of rows.
_REMARK = re.compile(rb"#(?!N/A|[\w/]+[!?]|\d).*|</?\w+>.*|```|\(\d+ rows?\)")
_FIELDS_AFTER_TEXT = 3  # a post has at least a thread, an id and a time


def numbered_rows(text: str, separator: str, *, quoted: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each row with the line on which it ends. This is slow, and serves for the first rows and for messages."""
    lines = io.StringIO(text.replace("\r", ""))
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines,
        delimiter=separator,
        skipinitialspace=separator == " ",
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # only ever raised, so that threads cannot clash
    return ((reader.line_num, row) for row in reader)


def read_fields(source: Source, separator: str, names: list[str], skipped: int, *, padded: bool = False) -> Table:
    """The rows after the first `skipped` lines. `padded` says that spaces follow each separator."""
    mark, width = separator.encode(), len(names)
    start, end = _extent(source.data, mark, width, skipped)
    data = source.data[:end]
    if padded:
        padding = rb"(?<![^SEP\n])[ \t]*+(QUOTED)?" if separator == " " else rb"(?<![^SEP\n]) *+(QUOTED)?"
        data = data[:start] + _pattern(padding, mark).sub(rb"\1", data[start:])
    quoted = separator != "\t" or _has_quoted_fields(data, start, width)
    if quoted:
        data = _with_standard_quotes(data, start, mark, source.name)

    def rows() -> list[tuple[int, list[str]]]:
        return list(numbered_rows(data[start:].decode(), separator, quoted=quoted))

    def split(drop_excess: bool) -> pl.DataFrame:
        lead = b"\n" if data.startswith(b"x") else b""  # Polars would take "x^" for the start of zlib's format
        return pl.read_csv(
            lead + data,
            skip_lines=skipped + len(lead),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            schema=dict.fromkeys(names, pl.String),
            missing_columns="insert",
            extra_columns="ignore" if drop_excess else "raise",
            truncate_ragged_lines=drop_excess,
            raise_if_empty=False,
        )

    try:
        frame = split(drop_excess=False)
    except (pl.exceptions.ComputeError, pl.exceptions.SchemaError):  # bytes that are no text, or a row too wide
        source.text()
        _refuse_excess(rows(), width, separator, source.name, skipped)
        frame = split(drop_excess=True)

    def locate(row: int) -> str:
        breaks = sum(cells.str.count_matches("\n", literal=True).sum() for cells in frame.head(row))
        return f"{source.name}, line {skipped + row + breaks + 1}"

    table = Table(source.name, frame, locate, widths=lambda: pl.Series([len(row) for _, row in rows()]))
    if not data.endswith(b"\n") and (frame[names[-1]] != "").any() and frame[-1, -1] is None:
        _refuse_cut(table)
    return table


def _pattern(pattern: bytes, separator: bytes) -> re.Pattern[bytes]:
    return re.compile(pattern.replace(b"QUOTED", _QUOTED).replace(b"SEP", re.escape(separator)))


def _extent(data: bytes, separator: bytes, width: int, skipped: int) -> tuple[int, int]:
    """Where the rows start, and where they end, above any remarks."""
    start, end = 0, len(data)
    for _ in range(skipped):
        start = data.find(b"\n", start) + 1 or end
    while end > start:
        line_start = data.rfind(b"\n", 0, end - 1) + 1
        line = data[line_start:end].strip()
        if line and not _is_remark(line, separator, width):
            break
        end = line_start
    return start, end


def _is_remark(line: bytes, separator: bytes, width: int) -> bool:
    """A post may start with a hashtag, but then further fields follow, with digits, or a quoted one ends."""
    others = [] if separator == b" " else line.split(separator)[1:]
    may_be_record = len(others) >= min(width - 1, _FIELDS_AFTER_TEXT) and re.search(rb"\d", b"".join(others))
    return bool(_REMARK.fullmatch(line)) and not may_be_record and line.count(b'"') % 2 == 0


def _stray_quotes(data: bytes, position: int, separator: bytes) -> Iterator[re.Match[bytes]]:
    """The fields from `position` on that hold a quote without being enclosed in quotes."""
    regular = _pattern(rb'(?:[^"]*+(?<![^SEP\n])QUOTED){0,1000}[^"]*+', separator)  # the bound keeps its stack small
    enclosed, bare = _pattern(rb"(?<![^SEP\n])QUOTED", separator), _pattern(rb"[^SEP\n]*", separator)
    while (position := data.find(b'"', position)) >= 0:
        if enclosed.match(data, position):
            position = regular.match(data, position).end()  # type: ignore[union-attr]
            continue
        line_start = data.rfind(b"\n", 0, position) + 1
        field = bare.match(data, max(line_start, data.rfind(separator, line_start, position) + 1))
        assert field is not None
        yield field
        position = field.end()


def _with_standard_quotes(data: bytes, start: int, separator: bytes, name: str) -> bytes:
    """Put quotes around each field that has one inside it, as in `a 6" gap`, and double that one."""
    pieces, done = [], 0
    for field in _stray_quotes(data, start, separator):
        text = field[0].removesuffix(b"\r")
        if text.startswith(b'"'):
            line = data.count(b"\n", 0, field.start()) + 1
            raise InputError(
                f"{name}, line {line}: a quoted field is broken; close its quotes, and double each quote inside it"
            )
        pieces += [data[done : field.start()], b'"', text.replace(b'"', b'""'), b'"']
        done = field.end()
    return b"".join([*pieces, data[done:]])


def _has_quoted_fields(data: bytes, start: int, width: int) -> bool:
    """Whether a TSV file uses quotes to enclose fields. Many programs write it with no quoting at all."""
    if any(field[0].startswith(b'"') for field in _stray_quotes(data, start, b"\t")):
        return False
    # Where every line is a whole row, two quotes with a tab between them belong to different fields.
    if not re.compile(rb'"(?<![^\t\n]")(?:[^"\t]++|"")*+\t').search(data, start):
        return True
    return any(line.strip() and line.count(b"\t") != width - 1 for line in io.BytesIO(data[start:]))


def _refuse_excess(rows: list[tuple[int, list[str]]], width: int, separator: str, name: str, skipped: int) -> None:
    for (lines_above, _), (_, row) in pairwise([(0, []), *rows]):
        if filled(row[width:]):
            raise InputError(
                f"{name}, line {skipped + lines_above + 1}: expected {width} fields, got {len(row)}; "
                f"put quotes around a value that holds {separator!r}"
            )


def _refuse_cut(table: Table) -> None:
    """Refuse a last line that has no line end, if it alone lacks fields."""
    assert table.widths is not None
    widths = table.widths()
    if widths[-1] < table.frame.width and not widths[:-1].is_between(1, table.frame.width - 1).any():
        raise InputError(
            f"{table.locate(len(widths) - 1)}: the file stops within this line, so it is cut short; "
            "fetch it again, or end the line if it is whole"
        )
