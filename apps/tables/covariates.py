"""Read the values of covariates from a file."""

from dataclasses import replace
from typing import Any

import polars as pl

from pointproc.apps.tables import event_columns as columns
from pointproc.apps.tables.archive import sole_file
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.read import read_table
from pointproc.apps.tables.source import load_source
from pointproc.apps.tables.table import Column, Table, shown
from pointproc.apps.tables.time_axis import TimeAxis
from pointproc.apps.tables.times import TIME_HEADINGS, find_times
from pointproc.apps.tables.values import as_ids, as_numbers
from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath

_TRUTHS = {"true": 1, "false": 0, "yes": 1, "no": 0}


def read_covariates(
    path: AnyPath, options: FileOptions, unit: str | None, time: str | None = None, sequence: str | None = None
) -> dict[str, Any]:
    """The columns for `Hawkes.fit(covariates=)`: time, perhaps sequence, and all the others as numbers.

    The arguments are those with which the events were read. Their file's `time` and `sequence` count if this one has
    such columns too, and its sheet and separator do not.
    """
    options = replace(options, sheet=None, separator=None)
    known = [*TIME_HEADINGS, *(name for tier in columns.SEQUENCES for name in tier), time, sequence]
    table = read_table(sole_file(load_source(path)), options, known)
    times = find_times(table, "a heading 'time'", _if_there(table, time))
    if times is None or table.headless:
        raise InputError(f"{table.name} needs a header, with a column called time and one for each covariate")
    found: dict[str, Any] = {"time": TimeAxis.of(times, options, unit, None, None).times}
    by_sequence = table.find("--sequence", _if_there(table, sequence), *columns.SEQUENCES)
    if by_sequence is not None:
        labels = table.column(by_sequence)
        found["sequence"] = as_ids(labels)
        labels.refuse(found["sequence"].is_null(), "the row's sequence")
    for name in table.frame.columns:
        if name not in (times.values.name, by_sequence) and table.frame[name].count():
            if name in ("time", "sequence"):
                raise InputError(f"{table.name}: a covariate cannot be called {shown(name)}; rename that column")
            found[name] = _values(table.column(name), options.decimal)
    return found


def _if_there(table: Table, name: str | None) -> str | None:
    return name if name is not None and table.matching([name]) else None


def _values(column: Column, decimal: str | None) -> pl.Series:
    words = column.values.cast(pl.String).str.strip_chars().str.to_lowercase()
    if words.is_in(list(_TRUTHS)).all():
        numbers = words.replace_strict(_TRUTHS, return_dtype=pl.Int64)
    else:
        numbers = as_numbers(column, decimal)
    column.refuse(numbers.is_null(), "the covariate's value")
    return numbers
