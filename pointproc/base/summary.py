"""A summary as text that also shows as a table in a notebook, and converts to a data frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from pointproc.utils.checks import Floats

if TYPE_CHECKING:
    import polars as pl

LEVEL = 0.95  # of a summary's intervals
MOST_ROWS = 25  # for one parameter; past that only the largest are shown
COLUMNS = ("estimate", "std_error", "lower", "upper")


@dataclass(frozen=True, eq=False)
class Rows:
    """The entries of one parameter. `figures[entry]` holds the `COLUMNS`, with NaN for what is not known."""

    name: str
    labels: Sequence[str]
    figures: Floats
    n_unlisted: int = 0  # entries that are 0


class Summary(str):
    """What a model's `summary` gives: a `str`, which a notebook shows as a table.

    Examples
    --------
    >>> from pointproc import Hawkes
    >>> summary = Hawkes.from_params(baseline=0.5, influence=0.6, decay=2.0).summary()
    >>> "decay" in summary, summary.to_frame()["estimate"].to_list()[:3]
    (True, [0.5, 0.6, 2.0])
    """

    _parts: tuple[Sequence[str], Sequence[Rows], Sequence[str], Sequence[Rows]]

    def __new__(
        cls, above: Sequence[str], table: Sequence[Rows], below: Sequence[str], in_words: Sequence[Rows]
    ) -> Self:
        """Lines `above` and `below` a table. The rows that those lines give `in_words` are for the data frame alone."""
        summary = super().__new__(cls, "\n".join([*above, "", *_aligned(_cells(table)), "", *below]))
        summary._parts = above, table, below, in_words
        return summary

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._parts

    def to_frame(self) -> "pl.DataFrame":
        """A Polars frame of all entries: parameter, estimate, std_error, and lower and upper for the 95% interval."""
        import polars as pl

        table = [*self._parts[1], *self._parts[3]]
        frame = pl.DataFrame(np.concatenate([rows.figures for rows in table]), list(COLUMNS), orient="row")
        labels = pl.Series("parameter", [label for rows in table for label in rows.labels])
        return frame.fill_nan(None).insert_column(0, labels)

    def _repr_html_(self) -> str:
        above, table, below, _ = self._parts

        def row(cells: list[str], tag: str) -> str:
            figures = "".join(
                f'<{tag} style="text-align: right; padding-left: 1.5em">{escape(cell)}</{tag}>' for cell in cells[1:]
            )
            return f'<tr><th style="text-align: left">{escape(cells[0])}</th>{figures}</tr>'

        def paragraph(lines: Sequence[str]) -> str:
            return f"<p>{'<br>'.join(map(escape, lines))}</p>"

        head, *body = _cells(table)
        grid = f"<thead>{row(head, 'th')}</thead><tbody>{''.join(row(cells, 'td') for cells in body)}</tbody>"
        title = f"<b>{escape(above[0])}</b>"
        # The classes keep a notebook from reading a label with dollar signs as mathematics.
        opening = '<div class="tex2jax_ignore mathjax_ignore">'
        return f"{opening}{title}{paragraph(above[1:])}<table>{grid}</table>{paragraph(below)}</div>"

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def figure(value: float) -> str:
    """A number with about four digits."""
    return f"{value:.3f}" if 0.1 <= abs(value) < 1e5 else f"{value:.4g}"


def _cells(table: Sequence[Rows]) -> list[list[str]]:
    """The head, and each parameter's largest entries. Columns that are empty are left out."""
    lines = [["", "estimate", "std. error", f"{LEVEL:.0%} interval"]]
    for rows in table:
        largest = np.sort(np.argsort(-np.abs(rows.figures[:, 0]), kind="stable")[:MOST_ROWS])
        for at in largest.tolist():
            estimate, error, lower, upper = rows.figures[at]
            interval = "" if math.isnan(lower) or lower == upper else f"{figure(lower)} to {figure(upper)}"
            lines.append([rows.labels[at], figure(estimate), f"{error:.2g}" if error > 0 else "", interval])
        if n_more := len(rows.figures) + rows.n_unlisted - len(largest):
            lines.append([f"{rows.name}: {n_more:,} more, none larger", "", "", ""])
    kept = [column for column in range(len(lines[0])) if any(line[column] for line in lines[1:])]
    return [[line[column] for column in kept] for line in lines]


def _aligned(cells: list[list[str]]) -> list[str]:
    label_width, *widths = (max(10, *map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([label.ljust(label_width), *map(str.rjust, others, widths)]).rstrip() for label, *others in cells]
