"""Excel and OpenDocument workbooks."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

import polars as pl

from pointproc.apps.tables.header import SAMPLE_ROWS, column_names, filled, find_header, known_names
from pointproc.apps.tables.source import ZIP_MAGIC, EmptyFileError, Source, open_zip, undamaged
from pointproc.apps.tables.table import Table, fold, listed, shown
from pointproc.utils.errors import InputError

if TYPE_CHECKING:
    from fastexcel import ExcelReader

MAX_CELLS = 100_000_000  # of a sheet's rectangle, empty cells included
_FIRST_WITHOUT_DECIMALS = 1e15  # a spreadsheet keeps 15 digits


def is_workbook(source: Source) -> bool:
    """Whether a file is .xls, .xlsx, .xlsb or .ods."""
    if source.head.startswith(ZIP_MAGIC):
        return not {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}.isdisjoint(open_zip(source).namelist())
    return source.head.startswith(b"\xd0\xcf\x11\xe0")


def read_workbook(source: Source, sheet: str | None, known: Collection[str]) -> Table:
    """The table in the sheet that is named, or else in the one sheet that holds such a table."""
    import fastexcel

    _refuse_damaged_or_vast(source)
    try:
        book = fastexcel.read_excel(source.data)
        name, rows = _chosen_sheet(book, source.name, sheet, known)
        at = find_header(rows, known)
        skipped = 0 if at is None else at + 1
        frame = _cells(book, name, skipped)
    except fastexcel.FastExcelError as error:
        raise InputError(f"{source.name} cannot be read as a workbook ({str(error).splitlines()[0]})") from None
    frame.columns = column_names(source.name, [] if at is None else rows[at], frame.width)
    return Table(source.name, frame, lambda row: f"{source.name}, row {skipped + row + 1}", headless=at is None)


def _chosen_sheet(
    book: "ExcelReader", file: str, sheet: str | None, known: Collection[str]
) -> tuple[str, list[list[str]]]:
    """The sheet's name and its first rows."""
    names = [name for name in book.sheet_names if sheet is None or fold(name) == fold(sheet)]
    if not names:
        raise InputError(f"{file} has no sheet {shown(sheet)}; its sheets are {listed(book.sheet_names)}")
    heads = {name: rows for name in names if any(map(filled, rows := _head(book, name)))}
    if not heads:
        raise EmptyFileError(f"{file} is empty")
    likely = [name for name, rows in heads.items() if any(known_names(row, known) for row in rows)] or list(heads)
    if len(likely) > 1:
        raise InputError(f"{file}: the sheets {listed(likely)} could each be meant; name one with --sheet")
    return likely[0], heads[likely[0]]


def _cells(book: "ExcelReader", name: str, skipped: int) -> pl.DataFrame:
    """The sheet below its header. In a column with any text, fastexcel rounds numbers, so those are fetched again."""
    frame = pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=skipped, schema_sample_rows=None))
    spelled = frame.select(pl.col(pl.String).cast(pl.Float64, strict=False))
    if not any((numbers.abs() < _FIRST_WITHOUT_DECIMALS).any() for numbers in spelled):
        return frame
    exact = pl.DataFrame(book.load_sheet(name, header_row=None, skip_rows=skipped, dtypes="float"))
    for numbers in spelled:
        rounded = (numbers != exact[numbers.name]).fill_null(False)
        frame = frame.with_columns(exact[numbers.name].cast(pl.String).zip_with(rounded, frame[numbers.name]))
    return frame


def _head(book: "ExcelReader", name: str) -> list[list[str]]:
    cells = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string")
    return [[cell or "" for cell in row] for row in pl.DataFrame(cells).rows()] if cells.width else []


def _refuse_damaged_or_vast(source: Source) -> None:
    """One stray cell in a far corner makes a small file a rectangle that does not fit in memory."""
    if not source.head.startswith(ZIP_MAGIC):
        return
    with undamaged(source.name), open_zip(source) as archive:
        if broken := archive.testzip():  # fastexcel stops short of the checksums
            raise EOFError(f"{broken} has a wrong checksum")
        for member in archive.namelist():
            if member.startswith("xl/worksheets/"):
                with archive.open(member) as file:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
                if corner:
                    columns = sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(corner[1][::-1]))
                    if columns * int(corner[2]) > MAX_CELLS:
                        raise InputError(
                            f"{source.name} has a sheet that reaches to {(corner[1] + corner[2]).decode()}, "
                            f"over the limit of {MAX_CELLS:,} cells; save the table alone, or as CSV"
                        )
