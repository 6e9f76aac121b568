"""From rows with a time, and perhaps a type, a sequence, a mark and a count, to `Events` within a window."""

from typing import Any

import polars as pl

from pointproc.apps.notes import note
from pointproc.events import Events
from pointproc.events.moments import Moments
from pointproc.utils.errors import InputError


def keep(rows: pl.DataFrame, kept: pl.Series, reason: str) -> pl.DataFrame:
    """Leave out rows, and say how many."""
    if not kept.any():
        raise InputError(f"all {len(rows):,} events are {reason}")
    if not kept.all():
        note(f"events {reason}, left out: {(~kept).sum():,}")
    return rows.filter(kept)


def windowed(
    rows: pl.DataFrame, zone: str | None, first: pl.Series | None, last: pl.Series | None, **options: Any
) -> Events:
    """The events up to `last`, with those before `first` as history. `options` are those of `Events`."""
    if first is not None and last is not None and (last <= first).item():
        raise InputError("--end must come after --start")
    if last is not None:
        rows = keep(rows, rows["time"] <= last, "after --end")
    by_day = options["hours"] not in (None, "all")
    by_sequence = options["window"] == "each" and "sequence" in rows
    if first is not None and (early := rows["time"] < first).any():
        if by_day or (early.all() and last is None):
            rows = keep(rows, ~early, "before --start")
        else:
            past, rows = rows.filter(early), rows.filter(~early)
            if by_sequence:  # a sequence that has ended has no window of its own
                past = past.filter(pl.col("sequence").is_in(rows["sequence"].implode()))
            if len(past):
                options["history"] = _events(past, zone, window="each", unit=options["unit"], hours="all")
    if (first is not None or last is not None) and not by_day and not by_sequence:
        edges = rows["time"].bottom_k(1) if first is None else first, rows["time"].top_k(1) if last is None else last
        options["window"] = tuple(edge.to_numpy()[0] for edge in edges)
    return _events(rows, zone, **options)


def _events(rows: pl.DataFrame, zone: str | None, **options: Any) -> Events:
    types, sequences, marks = (rows.get_column(field, default=None) for field in ("type", "sequence", "mark"))
    return Events(Moments(rows["time"].to_numpy(), zone), types, sequences, marks, **options)
