"""The report's rows as a table, for a file and for the page to offer."""

import polars as pl

from pointproc.apps.report.texts import shortened, without_authors
from pointproc.apps.tables.write import csv_text

_DECIMALS = 6


def rows_to_write(rows: pl.DataFrame, anonymous: bool) -> pl.DataFrame:
    """All the rows. They keep their ids even without authors, since a later report compares by them."""
    rows = rows.with_columns(pl.col(pl.Float64).round(_DECIMALS))
    return without_authors(rows) if anonymous else rows


def page_csv(rows: pl.DataFrame, anonymous: bool) -> str:
    """The rows that a page lists, with texts as short as there. An id leads to its post, so a shared page has none."""
    rows = rows_to_write(rows, anonymous).with_columns(shortened(pl.col(name)) for name in ("text", "author"))
    if anonymous:
        rows = rows.with_columns(thread_id=pl.int_range(1, pl.len() + 1), source_id=None)
    return csv_text(rows)
