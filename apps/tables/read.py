"""Any file of records as a `Table`. A file's kind is told from its content, not from its name."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from pointproc.apps.tables.dates import as_utc
from pointproc.apps.tables.delimited import read_delimited
from pointproc.apps.tables.header import column_names
from pointproc.apps.tables.json_records import is_json, read_records, strings
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, fold, tidy
from pointproc.apps.tables.workbook import is_workbook, read_workbook
from pointproc.utils.errors import InputError, InputTypeError

MAX_ROWS = 200_000_000  # of a Parquet file, whose size says little about its length

_PARQUET_MAGIC = b"PAR1"
_ENVIRONMENT = threading.Lock()


def text_file(source: Source, options: FileOptions) -> Source | None:
    """The file in UTF-8, or None if it is Parquet or a workbook."""
    return None if source.head.startswith(_PARQUET_MAGIC) or is_workbook(source) else source.as_utf8(options.encoding)


def read_table(source: Source, options: FileOptions, names: Iterable[str | None]) -> Table:
    """The table in a file, without its title and empty rows.

    `names` are those that the caller will look for, by which the header is known.
    """
    known = folded(names)
    text = text_file(source, options)
    if text is None:
        is_parquet = source.head.startswith(_PARQUET_MAGIC)
        return tidy(_read_parquet(source) if is_parquet else read_workbook(source, options.sheet, known))
    if is_json(text):
        return tidy(read_records(text, known))
    return tidy(read_delimited(text, options, known))


def from_frame(frame: Any, names: Iterable[str | None]) -> Table:
    """The table in a pandas or Polars frame. Of a pandas frame, only the columns `names` are converted."""
    unread: tuple[str, ...] = ()
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "iloc") and hasattr(frame, "columns"):
        known = folded(names)
        if any(fold(str(name)) in known and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()
        labels = column_names("the frame", [str(name) for name in frame.columns], len(frame.columns))
        unread = tuple(name for name in labels if fold(name) not in known)
        frame = pl.DataFrame(
            [_from_pandas(name, frame.iloc[:, i]) for i, name in enumerate(labels) if name not in unread]
        )
    if not isinstance(frame, pl.DataFrame):
        raise InputTypeError(f"expected a pandas or Polars DataFrame, got {type(frame).__name__}")
    return tidy(Table("the frame", frame, lambda row: f"the frame, row {row}", unread))


def _from_pandas(name: str, values: Any) -> pl.Series:
    """Convert a column without PyArrow, which pandas' strings and zoned times would otherwise need."""
    if values.dtype.kind == "M":
        zone = getattr(values.dtype, "tz", None)
        naive = values.dt.tz_convert(None) if zone else values
        times = pl.Series(name, naive.dt.as_unit("us").to_numpy())
        return times.dt.replace_time_zone("UTC") if zone else times
    if values.dtype.kind == "f":
        return pl.Series(name, values.to_numpy(na_value=float("nan")))
    return strings(name, values.to_numpy(dtype=object, na_value=None).tolist())


def folded(names: Iterable[str | None]) -> set[str]:
    """The folded names, with each part of one such as "Date+Time"."""
    return {fold(part) for name in names if name for part in (name, *name.split("+"))}


def _read_parquet(source: Source) -> Table:
    with _any_zone():
        try:
            rows = pl.scan_parquet(source.data).select(pl.len()).collect().item()
            if rows > MAX_ROWS:
                raise InputError(f"{source.name} has {rows:,} rows, over the limit of {MAX_ROWS:,}; filter or split it")
            frame = pl.read_parquet(source.data)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise InputError(f"{source.name} is a damaged Parquet file ({str(error).splitlines()[0]})") from None
        frame.columns = column_names(source.name, frame.columns, frame.width)
        zones = {name: dtype.time_zone for name, dtype in frame.schema.items() if isinstance(dtype, pl.Datetime)}
        frame = frame.with_columns(as_utc(frame[name]) for name, zone in zones.items() if zone)
    return Table(source.name, frame, lambda row: f"{source.name}, row {row + 1}", zones=zones)


@contextmanager
def _any_zone() -> Iterator[None]:
    """Polars panics at a zone such as +05:30, unless this variable tells it not to look."""
    switch = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"
    with _ENVIRONMENT:
        before = os.environ.get(switch)
        os.environ[switch] = "1"
        try:
            yield
        finally:
            del os.environ[switch]
            os.environ.update({} if before is None else {switch: before})
