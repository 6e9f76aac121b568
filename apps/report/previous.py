"""What is new, and what has grown, since the table of an earlier report."""

from typing import TypeAlias

import polars as pl

from pointproc.apps.tables.archive import sole_file
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.read import from_frame, read_table
from pointproc.apps.tables.source import load_source
from pointproc.apps.tables.table import Column, Table, listed
from pointproc.apps.tables.values import as_ids, as_numbers, as_text
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath

Previous: TypeAlias = AnyPath | pl.DataFrame

_NEEDED = ("thread_id", "posts", "reposts")


def read_previous(previous: Previous) -> pl.DataFrame:
    """Each `thread_id` of an earlier table, and its posts and reposts together as `before`."""
    if isinstance(previous, pl.DataFrame):
        table = from_frame(previous, _NEEDED)
    else:
        table = read_table(sole_file(load_source(previous)), FileOptions(), _NEEDED)
    ids, posts, reposts = (_column(table, name) for name in _NEEDED)
    sizes = pl.DataFrame({"thread_id": as_ids(ids), "before": _counts(posts) + _counts(reposts)})
    return sizes.drop_nulls("thread_id").group_by("thread_id").max()


def _column(table: Table, name: str) -> Column:
    if not (found := table.matching([name])):
        raise InputError(
            f"{table.name} is not the table of an earlier report: it has no column {name!r}, but "
            f"{listed(table.frame.columns)}. Give a file that --table wrote."
        )
    return table.column(found[0])


def _counts(column: Column) -> pl.Series:
    """Whole numbers. A spreadsheet may have grouped their digits, which only before three zeros could mean decimals."""
    text = as_text(column).str.strip_chars()
    column.refuse(text.str.contains(r"^\d{1,3}[.,]000$"), "a count", "save it without separators or decimals")
    ungrouped = text.str.replace_all("[.,]", "").zip_with(text.str.contains(r"^\d{1,3}([.,]\d{3})+$"), text)
    numbers = as_numbers(column.with_values(ungrouped), None)
    column.refuse(((numbers < 0) | (numbers % 1 != 0)).fill_null(True), "a count")
    return numbers.cast(pl.Int64)


def with_changes(rows: pl.DataFrame, earlier: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """Add `new`, and `grown`: the posts and reposts since, null for a new rumour. With a note if none matches."""
    rows = rows.join(earlier, on="thread_id", how="left", maintain_order="left")
    grown = (pl.col("posts") + pl.col("reposts") - pl.col("before")).clip(0)
    rows = rows.with_columns(new=pl.col("before").is_null(), grown=grown).drop("before")
    if not rows["new"].all():
        return rows, []
    return rows, ["No rumour here is in the previous table, so all are marked as new. Was it grouped in the same way?"]
