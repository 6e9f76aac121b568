"""CSV, TSV and the like."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import polars as pl

from pointproc.apps.tables.header import (
    SAMPLE_ROWS,
    TITLE_ROWS,
    column_names,
    filled,
    find_header,
    has_value,
    known_names,
)
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.source import EmptyFileError, Source
from pointproc.apps.tables.table import Table, fold
from pointproc.utils.errors import InputError

_NO_SEPARATOR = "\x1f"
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+(e-?[0-9]+)?")


@dataclass(frozen=True)
class _Sample:
    """The first rows of a file, as split by one separator."""

    separator: str
    rows: list[list[str]]
    lines: list[int]  # the number of lines before each row, and after the last

    @cached_property
    def widths(self) -> Counter[int]:
        return Counter(len(row) for row in self.rows if filled(row))


def read_delimited(source: Source, options: FileOptions, known: Collection[str], numeric: Collection[str]) -> Table:
    """The table in a UTF-8 file. Cells are strings, but for `numeric` columns of nothing but plain decimals."""
    if b"\n" not in source.head:
        source = Source(source.name, source.data.replace(b"\r", b"\n"))
    text = source.head.decode(errors="replace")
    if "\0" in text[:64]:
        raise InputError(f"{source.name} is not a text file, a workbook or Parquet; save it as CSV")
    with _long_fields():
        sample = _choose(text, options, known)
    if not sample.widths:
        raise EmptyFileError(f"{source.name} is empty")
    at = find_header(sample.rows, known)
    header, start = ([], 0) if at is None else (sample.rows[at], at + 1)
    body = [row for row in sample.rows[start:] if filled(row)]
    names, hint = _names(source.name, header, body, sample.separator), _decimal_hint(sample)
    padded = sample.separator == " " or (len(header) > 1 and all(cell.startswith(" ") for cell in header[1:]))
    floats = [
        name
        for name, cells in zip(names, zip(*body, strict=False), strict=False)
        if fold(name) in numeric and (options.decimal or hint) == "." and all(map(_DECIMAL.fullmatch, cells))
    ]
    table = read_fields(source, sample.separator, names, sample.lines[start], padded=padded, floats=floats)
    return replace(table, decimal_hint=hint, headless=at is None)


def read_fields(
    source: Source,
    separator: str,
    names: list[str],
    skipped: int,
    *,
    padded: bool = False,
    floats: Collection[str] = (),
) -> Table:
    """The rows after the first `skipped` lines.

    `padded` says that spaces follow each separator. `floats` are columns to read as such, if every cell allows it.
    """
    table = None if padded else _read_regular(source, separator, names, skipped, floats)
    if table is None and floats:
        return read_fields(source, separator, names, skipped, padded=padded)
    with _long_fields():
        if table is None:
            table = _read_irregular(source.name, source.text(), separator, names, skipped, padded)
        if separator == "\t" and _swallows_lines(table, source, skipped):
            return _read_irregular(source.name, source.text(), separator, names, skipped, padded, quotes=False)
    return table


def _swallows_lines(table: Table, source: Source, skipped: int) -> bool:
    """Whether two stray quotes in a TSV file, whose every line is a whole row, were taken to enclose one field."""
    if not any(cells.str.contains("\t", literal=True).any() for cells in _strings(table.frame)):
        return False
    lines = [line for line in islice(io.StringIO(source.text(), newline=""), skipped, None) if line.strip("\r\n")]
    return all(line.count("\t") == table.frame.width - 1 for line in lines)


def _strings(frame: pl.DataFrame) -> list[pl.Series]:
    return [cells for cells in frame if cells.dtype == pl.String]


@contextmanager
def _long_fields() -> Iterator[None]:
    limit = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


def _split(text: str, separator: str) -> _Sample:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(
        map(str.strip, lines) if separator == " " else lines, delimiter=separator, skipinitialspace=separator == " "
    )
    rows, ends = [], [0]
    for row in islice(reader, SAMPLE_ROWS):
        rows.append(row)
        ends.append(reader.line_num)
    return _Sample(separator, rows, ends)


def _choose(text: str, options: FileOptions, known: Collection[str]) -> _Sample:
    """Split by the separator that reveals the most known names, and then the most rows of one width."""
    if options.separator:
        return _split(text, options.separator)

    def merit(sample: _Sample) -> tuple[int, int]:
        names = max((known_names(row, known) for row in sample.rows[:TITLE_ROWS] if len(row) > 1), default=0)
        return names, max((count for width, count in sample.widths.items() if width > 1), default=0)

    single = _split(text, _NO_SEPARATOR)
    best = max((_split(text, mark) for mark in "\t;|," if mark in text), key=merit, default=single)
    if not single.widths:
        return single
    names, regular_rows = merit(best)
    if not names and 2 * regular_rows <= single.widths.total():
        spaced = _split(text, " ")
        widths = {len(row) for row in spaced.rows[-max(len(spaced.rows) // 2, 2) :] if row}
        # Spaces part columns, unless they may be the spaces within one date or number.
        within = re.search(r"\d:\d\d|\d [^\W\d]+ \d{4}\b|[^\W\d] \d\d? \d{4}\b", text)
        at = find_header(spaced.rows, known) if spaced.widths else None
        headed = at is None or len(spaced.rows[at]) > 1
        return spaced if len(widths) == 1 and widths != {1} and headed and not within else single
    if best.separator == "," and not names:
        at = find_header(best.rows, known)
        titled = find_header(single.rows, known) is not None and (at is None or len(best.rows[at]) == 1)
        if titled or (at is None and options.decimal == ","):
            return single  # one column, whose values hold commas: 1,5 or March 4, 2015
    return best


def _names(name: str, header: list[str], body: list[list[str]], separator: str) -> list[str]:
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    if separator in " \t" and header and width == len(header) + 1 and [row[0] for row in body[:2]] == ["1", "2"]:
        header = ["", *header]  # R writes no name above its row numbers
    # Rows may be wider than the header by empty fields; for any other excess, the reader names the line.
    if header and (width < len(header) or any(filled(row[len(header) :]) for row in body)):
        width = len(header)
    return column_names(name, header, width)


def _decimal_hint(sample: _Sample) -> str | None:
    if sample.separator == ",":
        return "."
    if any(
        re.fullmatch(r"\s*-?[\d.]+,(\d{1,2}|\d{4,})\s*", cell) for row in sample.rows if has_value(row) for cell in row
    ):
        return ","
    return None if sample.separator == ";" else "."


def _read_regular(
    source: Source, separator: str, names: list[str], skipped: int, floats: Collection[str]
) -> Table | None:
    """Read with Polars; None if it finds the quotes, the widths, the bytes or the `floats` out of order."""
    try:
        frame = pl.read_csv(
            source.content,
            glob=False,
            has_header=False,
            separator=separator,
            skip_lines=skipped,
            schema={name: pl.Float64 if name in floats else pl.String for name in names},
            raise_if_empty=False,
        )
    except (pl.exceptions.PolarsError, OSError):
        return None
    if any(frame[name].has_nulls() or not math.isfinite(frame[name].sum()) for name in floats):
        return None

    def locate(row: int) -> str:
        breaks = sum(cells.str.count_matches("\n", literal=True).sum() for cells in _strings(frame.head(row)))
        return f"{source.name}, line {skipped + row + breaks + 1}"

    def widths() -> pl.Series:
        lines = islice(io.StringIO(source.text(), newline="\n"), skipped, None)
        with _long_fields():
            rows = csv.reader((line.replace("\r", "") for line in lines), delimiter=separator)
            return pl.Series([len(row) for row in rows]).head(len(frame))

    return Table(source.name, frame, locate, widths=widths)


def _read_irregular(
    name: str, text: str, separator: str, names: list[str], skipped: int, padded: bool, *, quotes: bool = True
) -> Table:
    """Read row by row, which takes spaces before quotes and quotes inside fields, or finds the broken line."""

    def read(quoted: bool) -> Table:
        lines = islice(io.StringIO(text, newline=""), skipped, None)
        reader = csv.reader(
            map(str.strip, lines) if separator == " " else lines,
            delimiter=separator,
            skipinitialspace=padded,
            strict=True,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        )
        rows, widths, starts, width = [], [], [skipped + 1], len(names)
        try:
            for row in reader:
                if len(row) > width and filled(row[width:]):
                    raise InputError(
                        f"{name}, line {starts[-1]}: expected {width} fields, got {len(row)}; "
                        f"put quotes around a value that holds {separator!r}"
                    )
                rows.append([cell or None for cell in row[:width]] + [None] * (width - len(row)))
                widths.append(len(row))
                starts.append(skipped + reader.line_num + 1)
        except csv.Error as error:
            raise InputError(
                f"{name}, line {starts[-1]}: a quoted field is broken ({error}); "
                "close its quotes, and double each quote inside it"
            ) from None
        frame = pl.DataFrame(rows, schema=dict.fromkeys(names, pl.String), orient="row")
        return Table(name, frame, lambda row: f"{name}, line {starts[row]}", widths=lambda: pl.Series(widths))

    if separator == "\t" and quotes:
        with suppress(ValueError):
            return read(quoted=True)
    return read(quoted=separator != "\t")  # many programs write TSV with no quoting at all
