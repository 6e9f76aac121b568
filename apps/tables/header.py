"""Find the header among the first rows of a table, below any title."""

import re
from collections.abc import Collection, Sequence
from statistics import median_high

from pointproc.apps.tables.table import fold
from pointproc.utils.errors import InputError

MAX_COLUMNS = 20_000
SAMPLE_ROWS = 200
TITLE_ROWS = 100  # the header is among these
_LONGEST_NAME = 100  # longer cells are text, which is slow to fold

Row = Sequence[str]

# A number, a failed one, or a date, which may start with the name of a day or a month.
_VALUE = re.compile(
    r"\s*([-+]?[.,]?\d|(nan|-?inf|n/a|#[\w/]+[!?])\s*$|((mon|tue|wed|thu|fri|sat|sun)\w*\W+)?"
    r"((jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*\W+\d|(?<=\W)\d))",
    re.IGNORECASE,
)


def filled(row: Row) -> int:
    """The number of cells that hold something."""
    return len([cell for cell in row if cell.strip()])


def has_value(row: Row) -> bool:
    """Whether some cell is a number or a date."""
    return any(_VALUE.match(cell) for cell in row)


def known_names(row: Row, known: Collection[str]) -> int:
    """How many different `known` (folded) names a row holds; none if it looks like data."""
    names = {fold(cell) for cell in row if len(cell) < _LONGEST_NAME and not _VALUE.match(cell)}
    count = len(names.intersection(known))
    return count if count > 1 or not has_value(row) else 0


def find_header(rows: Sequence[Row], known: Collection[str]) -> int | None:
    """The index of the header, or None if the data has none.

    It is the row with the most known names. Failing that, it is the fullest row of words above the data.
    """
    best = max(range(min(len(rows), TITLE_ROWS)), key=lambda i: (known_names(rows[i], known), filled(rows[i])))
    if known_names(rows[best], known):
        return best
    if _is_header_of_a_frame(rows, known):
        return 0
    width = median_high(count for count in map(filled, rows) if count)
    data = next((i for i, row in enumerate(rows) if filled(row) >= width and has_value(row)), None)
    if data is None:
        return best
    above = [i for i in range(data) if 2 * filled(rows[i]) > width and not has_value(rows[i])]
    return max(reversed(above), key=lambda i: filled(rows[i]), default=None)


def _is_header_of_a_frame(rows: Sequence[Row], known: Collection[str]) -> bool:
    """R and pandas leave the cell above their row numbers empty, and pandas calls unnamed columns 0, 1, 2..."""
    first = list(rows[0])
    if first[:1] == [""] and 0 < filled(first) == len(first) - 1:
        return len(rows) > 1 and all(len(row) == len(first) and row[0] for row in rows[1:-1] or rows[1:])
    return "0" in known and first == [str(number) for number in range(len(first))]


def column_names(name: str, header: Row, width: int) -> list[str]:
    """`width` distinct names: those of the header, and a column's number where it has none."""
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}; put one record in each row")
    cells = [cell.strip() for cell in [*header, *[""] * (width - len(header))][:width]]
    given = set(cells)
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, start=1):
        label = cell or (f"column {number}" if str(number) in given else str(number))
        # Polars takes * and ^...$ for patterns. With "_" the name folds the same, so a repeated one is ambiguous.
        while label in names or re.fullmatch(r"\*|\^.*\$", label, re.DOTALL):
            label += "_"
        names[label] = None
    return list(names)
