"""CSV, TSV and the like: find the separator and the header from the first rows, and read the rest."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from pointproc.apps.tables import header
from pointproc.apps.tables.fields import numbered_rows, read_fields
from pointproc.apps.tables.header import filled, find_header, known_names
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.source import EmptyFileError, Source
from pointproc.apps.tables.table import Table
from pointproc.utils.errors import InputError

_NO_SEPARATOR = "\x1f"
_SPACED_DATE = re.compile(
    r"\d:\d\d|\d [^\W\d]+ \d{4}\b|[^\W\d] \d\d? \d{4}\b"
    r"|\b(Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec) +\d\d?(?![.\d])"
)
_LONE_DECIMAL = re.compile(r"(?<!\S)-?\d+\.\d+(?!\S)")  # is no part of a date
_DECIMAL_COMMA = re.compile(r"\s*-?[\d.]+,(\d{1,2}|\d{4,})\s*")  # not 1,234, which may be thousands
_MOST_WORDS_IN_A_DATE = 9  # Wed Mar 04 2015 16:06:00 GMT+0100 (W. Europe Time)


@dataclass(frozen=True)
class _Sample:
    """The first rows of a file, as split by one separator."""

    separator: str
    rows: list[list[str]]
    lines: list[int]  # the number of lines before each row, and after the last

    @classmethod
    def of(cls, text: str, separator: str) -> "_Sample":
        numbered = list(islice(numbered_rows(text, separator), header.SAMPLE_ROWS))
        return cls(separator, [row for _, row in numbered], [0, *(line for line, _ in numbered)])

    @cached_property
    def widths(self) -> Counter[int]:
        return Counter(len(row) for row in self.rows if filled(row))

    def merit(self, known: Collection[str]) -> tuple[int, int]:
        """The most known names in one row, and the most rows of one width. A single column counts for neither."""
        names = max((known_names(row, known) for row in self.rows[: header.TITLE_ROWS] if len(row) > 1), default=0)
        return names, max((count for width, count in self.widths.items() if width > 1), default=0)


def read_delimited(source: Source, options: FileOptions, known: Collection[str]) -> Table:
    """The table in a UTF-8 file, as strings."""
    if re.match(rb"[^\r\n]*+\r(?!\n)", source.head):  # lines end in CR, or in CR CR LF
        source = replace(source, data=re.sub(rb"\r+\n|\r", b"\n", source.data))
    text = source.head.decode(errors="replace")
    if "\0" in text[:64]:
        raise InputError(f"{source.name} is not a text file, a workbook or Parquet; save it as CSV")
    sample = _Sample.of(text, options.separator) if options.separator else _best_split(text, options, known)
    if not sample.widths:
        raise EmptyFileError(f"{source.name} is empty")
    at = find_header(sample.rows, known)
    heading, start = ([], 0) if at is None else (sample.rows[at], at + 1)
    body = [row for row in sample.rows[start:] if filled(row)]
    names = _names(source.name, heading, body, sample.separator)
    padded = sample.separator == " " or (len(heading) > 1 and all(cell.startswith(" ") for cell in heading[1:]))
    table = read_fields(source, sample.separator, names, sample.lines[start], padded=padded)
    return replace(table, decimal_hint=_decimal_hint(sample), headless=at is None)


def _best_split(text: str, options: FileOptions, known: Collection[str]) -> _Sample:
    """Split by the separator that reveals the most known names, and then the most rows of one width."""
    single = _Sample.of(text, _NO_SEPARATOR)
    marked = (_Sample.of(text, mark) for mark in "\t;|," if mark in text)
    best = max(marked, key=lambda sample: sample.merit(known), default=single)
    names, regular_rows = best.merit(known)
    if names or not single.widths or not best.widths:
        return best
    if 2 * regular_rows <= single.widths.total():
        spaced = _Sample.of(text, " ")
        return spaced if _spaces_part_columns(spaced, text, known) else single
    if best.separator == ",":
        at = find_header(best.rows, known)
        has_one_name = find_header(single.rows, known) is not None and (at is None or len(best.rows[at]) == 1)
        if has_one_name or (at is None and options.decimal == ","):
            return single  # one column, whose values hold commas: 1,5 or March 4, 2015
    return best


def _spaces_part_columns(spaced: _Sample, text: str, known: Collection[str]) -> bool:
    """Whether spaces stand between columns, and not within one date or number."""
    records = [row for row in spaced.rows if filled(row) and not row[0].startswith("#")]
    if not records:
        return False
    widths = Counter(len(row) for row in records[-max(len(records) // 2, 2) :])
    width = widths.most_common(1)[0][0]
    at = find_header(spaced.rows, known)
    heading = [] if at is None else spaced.rows[at]
    if width == 1 or len(heading) == 1:
        return False
    if known_names(heading, known) > 1 and len(heading) >= width:
        return True
    if not _SPACED_DATE.search(text):
        return len(widths) == 1
    return width > _MOST_WORDS_IN_A_DATE or (len(widths) == 1 and bool(_LONE_DECIMAL.search(" ".join(records[-1]))))


def _names(name: str, heading: list[str], body: list[list[str]], separator: str) -> list[str]:
    width = Counter(map(len, body)).most_common(1)[0][0] if body else 0
    if separator in " \t" and heading and width == len(heading) + 1 and [row[0] for row in body[:2]] == ["1", "2"]:
        heading = ["", *heading]  # R writes no name above its row numbers
    if separator == " " and heading[:1] in (["#"], ["#Fields:"]) and width == len(heading) - 1:
        heading = heading[1:]  # NumPy and web servers write the header as a comment
    # Rows may be wider than the header by empty fields; for any other excess, the reader names the line.
    if heading and (width < len(heading) or any(filled(row[len(heading) :]) for row in body)):
        width = len(heading)
    return header.column_names(name, heading, width)


def _decimal_hint(sample: _Sample) -> str | None:
    if sample.separator == ",":
        return "."
    if any(_DECIMAL_COMMA.fullmatch(cell) for row in sample.rows for cell in row):
        return ","
    return None if sample.separator == ";" else "."
