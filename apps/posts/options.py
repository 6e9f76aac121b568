"""What a user may say about a file of posts."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypedDict

from pointproc.apps.posts.schema import SCHEMA
from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.table import Table
from pointproc.utils.errors import InputTypeError


@dataclass(frozen=True, kw_only=True)
class PostOptions(FileOptions):
    """`FileOptions`, and the names of columns that are not found unasked.

    Attributes
    ----------
    thread_column, id_column, parent_column, time_column, text_column, stance_column, event_column, split_column
        The name of that column in the file, or "none" to do without it.
    needs_text
        False accepts a table without a column of text, which is enough for a forecast.
    keep_columns
        Further columns to keep, as strings, after those of the table of posts.

    Examples
    --------
    >>> PostOptions(text_column="Words", keep_columns=["claim", "author"]).extra
    ['claim']
    """

    thread_column: str | None = None
    id_column: str | None = None
    parent_column: str | None = None
    time_column: str | None = None
    text_column: str | None = None
    stance_column: str | None = None
    event_column: str | None = None
    split_column: str | None = None
    needs_text: bool = True
    keep_columns: Sequence[str] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.keep_columns, str):
            raise InputTypeError(f"keep_columns must be a list of names, as in [{self.keep_columns!r}]")

    @property
    def extra(self) -> list[str]:
        """The columns to keep that the table of posts does not have anyway."""
        return [name for name in dict.fromkeys(self.keep_columns) if name not in SCHEMA]

    @property
    def named(self) -> dict[str, str]:
        """The column names that were given, by field: {"text": "Words"}."""
        options = [field.name for field in fields(self) if field.name.endswith("_column")]
        names = {option.removesuffix("_column"): getattr(self, option) for option in options}
        return {field: name for field, name in names.items() if name is not None}

    @property
    def names_layout(self) -> bool:
        """Whether a column is named that a platform's reader would find for itself."""
        return not self.named.keys().isdisjoint(("thread", "id", "parent", "time", "text"))

    def without(self, *unnamed: str) -> "PostOptions":
        """The same options, with no name given for some fields."""
        return replace(self, **{f"{field}_column": None for field in unnamed})  # type: ignore[arg-type]

    def where_present(self, table: Table) -> "PostOptions":
        """For a file that comes beside the posts: the same options, but for the column names that it lacks."""
        return self.without(*(field for field, name in self.named.items() if not _has(table, name)))


def _has(table: Table, name: str) -> bool:
    return name == "none" or bool(table.matching([name])) or all(table.matching([part]) for part in name.split("+"))


class PostKeywords(TypedDict, total=False):
    """The fields of `PostOptions`, as the readers take them."""

    date_order: str | None
    date_format: str | None
    time_zone: str | None
    time_unit: str | None
    decimal: str | None
    separator: str | None
    encoding: str | None
    sheet: str | None
    thread_column: str | None
    id_column: str | None
    parent_column: str | None
    time_column: str | None
    text_column: str | None
    stance_column: str | None
    event_column: str | None
    split_column: str | None
    needs_text: bool
    keep_columns: Sequence[str]
