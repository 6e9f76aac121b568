"""Which columns of a table hold the events' times, types, sequences and marks, and the values in them."""

import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.tables.event_records import RECORD_NUMBER
from pointproc.apps.tables.table import Column, Table, shown
from pointproc.apps.tables.times import find_times
from pointproc.apps.tables.values import as_ids, as_labels, as_numbers
from pointproc.utils.errors import InputError

# The names that are found unasked. Those of a later tier count only where no earlier one is there.
TYPES = ("type", "types", "event_type", "kind"), ("type_event",)
SEQUENCES = ("sequence", "sequences", "sequence_id", "seq_id", "thread_id"), ("seq_idx",), (RECORD_NUMBER,)
MARKS, MAGNITUDES = ("mark", "marks"), ("magnitude", "mag")
HEADINGS = [name for tier in (*TYPES, *SEQUENCES, MARKS, MAGNITUDES) for name in tier]


def time_column(table: Table, chosen: str | None) -> Column:
    """The column of times: the chosen one, one with a known name, or the only one beside the rows' numbers."""
    column = find_times(table, "--time", chosen)
    if column is not None:
        return column
    used = [cells.name for cells in table.frame if cells.count()]
    if len(used) == 2 and used[0] == "1" and not table.headless:
        return table.column(used[1])
    return table.column(used[0]) if len(used) == 1 else table.lacks("of times", "--time")


def magnitude_column(table: Table, decimal: str | None) -> str | None:
    """The column of magnitudes that nobody asked for, if it has a number for each event."""
    name = table.find("--mark", None, MAGNITUDES)
    if name is not None:
        column = table.column(name)
        try:
            column.refuse(as_numbers(column, decimal).is_null(), "a magnitude", "--min-mark leaves out such events")
        except InputError as error:
            note(f"the magnitudes are not used as marks: {error}")
            return None
        note(f"the column {shown(name)} gives the marks; --mark none does without it")
    return name


def event_rows(table: Table, times: pl.Series, names: dict[str, str], decimal: str | None) -> pl.DataFrame:
    """The columns row and time, and those of type, sequence, mark and count that `names` has. Gaps stay null."""
    values = {}
    for field, name in names.items():
        column = table.column(name)
        if field in ("type", "sequence"):
            values[field] = _whole_if_so(as_ids(column) if field == "sequence" else as_labels(column))
        else:
            values[field] = as_numbers(column, decimal)
        if field == "count":
            column.refuse((values[field] < 0) | (values[field] % 1 != 0), "a count of events")
    return pl.DataFrame({"time": times, **values}).with_row_index("row")


def refuse_missing(table: Table, rows: pl.DataFrame, names: dict[str, str]) -> None:
    """Refuse an empty cell in these rows, and name the way to do without it."""
    for field, name in names.items():
        if field != "count" and rows[field].has_nulls():
            advice = f"fill it in, or give --{field} none"
            if field == "mark":
                advice += ", or leave out such events with --min-mark"
            table.column(name).fail(rows["row"].filter(rows[field].is_null())[0], f"the event's {field}", advice)


def _whole_if_so(labels: pl.Series) -> pl.Series:
    """Labels such as 2 and 10 as numbers, so that they sort as numbers."""
    whole = r"^(0|-?[1-9][0-9]{0,17})(\.0+)?$"
    if labels.head(1).str.contains(whole).all() and labels.unique().str.contains(whole).all():
        return labels.str.replace(r"\.0+$", "").cast(pl.Int64)
    return labels
