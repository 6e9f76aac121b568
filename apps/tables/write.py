"""Write a table whole or not at all, in the format that its name ends in."""

import io
import os
from contextlib import nullcontext
from pathlib import PurePath
from typing import IO, Any

import polars as pl
from isal import igzip

from pointproc.apps.tables.table import FORMULA_START
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath, whole_file

_FORMATS = {
    "": "csv",
    ".csv": "csv",
    ".txt": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
}


def table_format(path: AnyPath) -> str:
    """The format for `path`. Call it before long work, to refuse a name that has none."""
    name = PurePath(path).name.lower()
    if name.endswith(".parquet"):
        return "parquet"
    suffix = PurePath(name.removesuffix(".gz")).suffix
    if suffix not in _FORMATS:
        raise InputError(f"cannot tell a format from the name {path}; end it in .csv, .tsv, .jsonl, .json or .parquet")
    return _FORMATS[suffix]


def write_table(frame: pl.DataFrame, path: AnyPath) -> None:
    """Write CSV, TSV, JSON Lines or JSON, with .gz if the name says so, or Parquet.

    Times are written in ISO 8601. In CSV and TSV, text that a spreadsheet would run as a formula gets an apostrophe
    before it, which our readers take off again.
    """
    kind = table_format(path)
    frame = _spelled(frame, kind)
    packed = os.fspath(path).lower().endswith(".gz")
    with (
        whole_file(path) as raw,
        _gzipped(raw) if packed else nullcontext(raw) as file,
    ):
        if kind == "parquet":
            content = io.BytesIO()  # Polars would hide a full disk behind an error of its own
            frame.write_parquet(content)
            file.write(content.getbuffer())
        elif kind == "jsonl":
            frame.write_ndjson(file)
        elif kind == "json":
            file.write(frame.write_json().encode())
        else:
            frame.write_csv(file, separator="\t" if kind == "tsv" else ",")


def csv_text(frame: pl.DataFrame) -> str:
    """What `write_table` would write to a CSV file."""
    return _spelled(frame, "csv").write_csv()


def _spelled(frame: pl.DataFrame, kind: str) -> pl.DataFrame:
    if kind != "parquet":
        frame = frame.with_columns(_iso(frame[name]) for name, dtype in frame.schema.items() if dtype == pl.Datetime)
    if kind in ("csv", "tsv"):
        texts = frame.select(pl.selectors.by_dtype(pl.String, pl.Categorical, pl.Enum).cast(pl.String))
        frame = frame.with_columns(map(_inert, texts))
        frame.columns = _inert(pl.Series(frame.columns, dtype=pl.String)).to_list()
    return frame


def _gzipped(file: IO[bytes]) -> Any:
    """A writer whose output depends on the content alone, with no name or time in its header."""
    return igzip.IGzipFile("", "wb", fileobj=file, mtime=0)  # type: ignore[no-untyped-call]


def _iso(times: pl.Series) -> pl.Series:
    if getattr(times.dtype, "time_zone", None) is None:
        return times.dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    return times.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ")


def _inert(text: pl.Series) -> pl.Series:
    rows = text.str.contains(f"^{FORMULA_START}").arg_true()
    text = text.rechunk()
    return text.scatter(rows, "'" + text.gather(rows)) if len(rows) else text
