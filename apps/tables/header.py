"""Find the header among the first rows of a table, below any title."""

import re
from collections.abc import Collection, Sequence

from pointproc.apps.tables.table import fold
from pointproc.utils.errors import InputError

MAX_COLUMNS = 20_000
SAMPLE_ROWS = 200
TITLE_ROWS = 100  # the header is among these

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
    count = len({fold(cell) for cell in row if len(cell) < 100 and not _VALUE.match(cell)}.intersection(known))
    return count if count > 1 or not has_value(row) else 0


def find_header(rows: Sequence[Row], known: Collection[str]) -> int | None:
    """The index of the header, or None if the data has none.

    It is the row with the most known names. Failing that, it is the fullest row of words above the data.
    """
    best = max(range(min(len(rows), TITLE_ROWS)), key=lambda i: (known_names(rows[i], known), filled(rows[i])))
    if known_names(rows[best], known):
        return best
    width = sorted(map(filled, filter(filled, rows)))[sum(map(bool, map(filled, rows))) // 2]
    data = next((i for i, row in enumerate(rows) if filled(row) >= width and has_value(row)), None)
    if data is None:
        return best
    above = [i for i in range(data) if 2 * filled(rows[i]) > width and not has_value(rows[i])]
    return max(reversed(above), key=lambda i: filled(rows[i]), default=None)


def column_names(name: str, header: Row, width: int) -> list[str]:
    """`width` distinct names: the header's own, and a column's number where it has none."""
    if width > MAX_COLUMNS:
        raise InputError(f"{name} has {width:,} columns, over the limit of {MAX_COLUMNS:,}; put one record in each row")
    names: dict[str, None] = {}
    for number, cell in enumerate([*header, *[""] * (width - len(header))][:width], start=1):
        label = cell.strip() or str(number)
        while label in names:
            label += "_"  # folds to the same name, so that asking for it is reported as ambiguous
        names[label] = None
    return list(names)
