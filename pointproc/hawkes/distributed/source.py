"""A data set in partitions, and the meaning of its columns."""

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pointproc.utils import checks
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.extras import require


@dataclass(frozen=True, eq=False)
class Partitioned:
    """Events for `Hawkes.fit` that stay in their partitions, on the current Dask client if there is one.

    Parameters
    ----------
    source : a Dask frame, or Parquet: a file, a folder, a glob pattern, or a list of files.
    time, type, sequence, mark : names of columns. By default those called so in any letter case, of which only the
        first has to exist. None leaves out the types or the sequences. Marks are read only for a model with `marks`.
    window, resolution, unit, type_labels : as for `Events`.
    hours : `"all"` says that hours which are empty on every day were watched all the same.

    Examples
    --------
    >>> Partitioned("events/*.parquet", time="created", window="each").time
    'created'
    """

    source: Any
    time: Any = ...
    type: Any = ...
    sequence: Any = ...
    mark: Any = ...
    _: KW_ONLY
    window: Any = None
    resolution: Any = None
    unit: str | None = None
    hours: str | None = None
    type_labels: Any = None

    def __post_init__(self) -> None:
        if not (isinstance(self.source, str | os.PathLike | list) or _is_frame(self.source)):
            raise InputTypeError(
                f"Expected a Dask frame or the path of a Parquet data set, but got a {type(self.source).__name__}. "
                "For events in memory, use Events."
            )
        if self.time is None:
            raise InputError("time must name a column, but is None.")
        if not isinstance(self.hours, str | None):
            raise InputError(
                "Partitioned does not support daily opening hours: make each day a sequence, and give its opening and "
                "closing as window=(starts, ends)."
            )
        checks.one_of("hours", self.hours, (None, "all"))

    def frame(self, marked: bool) -> Any:
        """The Dask frame of the column "time", of "type" and "sequence" if the data have them, and perhaps "mark"."""
        frame = self.source if _is_frame(self.source) else _read_parquet(self.source)
        index = [] if frame.index.name is None or frame.index.name in frame.columns else [frame.index.name]
        known = [*frame.columns, *index]
        roles = ["time", "type", "sequence"] + ["mark"] * marked
        names = {role: _column(role, getattr(self, role), known) for role in roles}
        names = {role: name for role, name in names.items() if name is not None}
        if len(set(names.values())) < len(names):
            raise InputError(f"{', '.join(names)} must be different columns, but are {names}.")
        if index and index[0] in names.values():
            frame = frame.reset_index()
        return frame[list(names.values())].rename(columns={name: role for role, name in names.items()})


def is_partitioned(events: object) -> bool:
    """Whether `Hawkes.fit` is to leave these events where they lie."""
    return isinstance(events, str | os.PathLike | Partitioned) or hasattr(events, "__dask_graph__")


def _is_frame(source: object) -> bool:
    return hasattr(source, "__dask_graph__") and getattr(source, "ndim", 0) == 2 and hasattr(source, "columns")


def _read_parquet(path: Any) -> Any:
    try:
        return require("dask.dataframe", "dask").read_parquet(path)
    except ValueError as error:
        raise InputError(f"Expected a Parquet data set at {path}, but it cannot be read as one: {error}") from error


def _column(role: str, name: Any, known: list[Any]) -> Any:
    if name is ...:
        alike = [role] if role in known else [column for column in known if str(column).strip().lower() == role]
        if len(alike) == 1 or (not alike and role in ("type", "sequence")):
            return alike[0] if alike else None
        name = role
    if name is not None and name not in known:
        raise InputError(
            f"The data set has no column {name!r}; it has {', '.join(map(repr, known)) or 'none'}. Name the column "
            f"with Partitioned(source, {role}=...)."
        )
    return name
