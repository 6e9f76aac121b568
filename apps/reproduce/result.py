"""What a reproduced table or figure holds, and how it is printed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from pointproc.apps.markdown import markdown_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Cell:
    """One figure of ours beside the thesis'. A spread is a standard deviation; None means that there is no figure.

    Examples
    --------
    >>> Cell("Ottawa", "macro-F1", ours=0.417, thesis=0.424).thesis
    0.424
    """

    row: str
    column: str
    ours: float | None
    thesis: float | None = None
    ours_spread: float | None = None
    thesis_spread: float | None = None


@dataclass(frozen=True)
class Reproduction:
    """A table or figure of the thesis, computed again.

    Rows and columns appear in the order of `cells`. `notes` say how the data or the method differs from the thesis',
    `digits` is the number of decimals printed, and `figure` is the picture, if there is one.

    Examples
    --------
    >>> table = Reproduction("Table 7.1", [Cell("Ottawa", "macro-F1", ours=0.417, thesis=0.424)])
    >>> table["Ottawa", "macro-F1"].ours
    0.417
    """

    title: str
    cells: Sequence[Cell]
    notes: Sequence[str] = ()
    digits: int = 3
    figure: Figure | None = None

    def __getitem__(self, key: tuple[str, str]) -> Cell:
        """The cell at `[row, column]`."""
        return {(cell.row, cell.column): cell for cell in self.cells}[key]

    def to_dict(self) -> dict[str, object]:
        """The title, cells and notes as JSON values."""
        cells = [
            {key: None if isinstance(value, float) and math.isnan(value) else value for key, value in asdict(c).items()}
            for c in self.cells
        ]
        return {"title": self.title, "cells": cells, "notes": list(self.notes)}

    def __str__(self) -> str:
        """A Markdown table, aligned for the terminal, between the title and the notes."""
        columns = dict.fromkeys(cell.column for cell in self.cells)
        compared = {cell.column for cell in self.cells if cell.thesis is not None}
        header = [""]
        for column in columns:
            header += [column, "thesis"] if column in compared else [column]
        lines = []
        cells = {(cell.row, cell.column): cell for cell in self.cells}
        for row in dict.fromkeys(cell.row for cell in self.cells):
            lines.append([row])
            for column in columns:
                cell = cells.get((row, column), Cell(row, column, None))
                lines[-1].append(self._number(cell.ours, cell.ours_spread))
                if column in compared:
                    lines[-1].append(self._number(cell.thesis, cell.thesis_spread))
        return "\n\n".join([self.title, markdown_table(header, lines), *self.notes])

    def _number(self, value: float | None, spread: float | None) -> str:
        if value is None or math.isnan(value):
            return "-"
        text = str(value) if isinstance(value, int) else f"{value:.{self.digits}f}"
        return text if spread is None else f"{text} +- {spread:.{self.digits}f}"
