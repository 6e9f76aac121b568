"""A file's cells before they are given meaning, and the errors that point at one of them."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NoReturn

import polars as pl

from pointproc.utils.errors import InputError

# How a cell starts that a spreadsheet would run as a formula, behind any apostrophes that guard it.
FORMULA_START = r"'*(?:\s*[=+\-@]|[\t\r])"
_BLANK = r"^\s*(:?-{3}[-+: ]*|#([\s#a-z].*)?)?$"  # nothing, a piece of the rule below a header, or a comment
_TOTALS = ("total", "totals", "sum", "grandtotal")


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """A column's name without letter case, spaces and punctuation, so that "Post ID" matches "post_id"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name.strip()


def shown(value: object) -> str:
    """A value for a message."""
    if value is None:
        return "nothing"
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: Sequence[object]) -> str:
    """Several values for a message."""
    return ", ".join(map(shown, names[:20])) + (f" and {len(names) - 20:,} more" if len(names) > 20 else "")


@dataclass(frozen=True)
class Column:
    """Values, and the place where each came from."""

    values: pl.Series
    place: Callable[[int], str]
    decimal_hint: str | None = "."  # the decimal mark that the rest of the file suggests, if any
    guarded: bool = False  # from a CSV file, where `write_table` puts an apostrophe before what looks like a formula

    @classmethod
    def of_option(cls, option: str, value: object) -> "Column":
        """An option's value, to be read as a cell would be."""
        return cls(pl.Series([value]), lambda _: option)

    def fail(self, row: int, expected: str, advice: str = "") -> NoReturn:
        """Raise the error for one value."""
        got = shown(self.values[row])
        raise InputError(f"{self.place(row)}: expected {expected}, got {got}" + (f"; {advice}" if advice else ""))

    def refuse(self, bad: pl.Series, expected: str, advice: str = "") -> None:
        """Raise the error for the first value where `bad` is true, if there is one."""
        if bad.any():
            self.fail(bad.arg_true()[0], expected, advice)

    def with_values(self, values: pl.Series) -> "Column":
        """The same places with other values."""
        return replace(self, values=values)

    def take(self, rows: pl.Series) -> "Column":
        """The values in `rows`, with their places."""
        return replace(self, values=self.values.rechunk().gather(rows), place=lambda row: self.place(rows[row]))


@dataclass(frozen=True)
class Table:
    """Named columns: strings from a text file, and the file's own types from Parquet, Excel or a frame."""

    name: str
    frame: pl.DataFrame
    locate: Callable[[int], str]  # a row's place for a message, such as "posts.csv, line 12"
    unread: tuple[str, ...] = ()  # further fields of a JSON file, which nobody asked for
    decimal_hint: str | None = "."
    widths: Callable[[], pl.Series] | None = None  # of a CSV file: the number of fields in each row; slow to count
    headless: bool = False
    zones: Mapping[str, str | None] = field(default_factory=dict)  # of a Parquet file, whose date-times come in UTC

    def column(self, name: str) -> Column:
        """The column called exactly `name`."""
        return Column(
            self.frame[name],
            lambda row: f"{self.locate(row)}, field {shown(name)}",
            self.decimal_hint,
            guarded=self.widths is not None,
        )

    def filter(self, keep: pl.Series) -> "Table":
        """The rows where `keep` is true."""
        if keep.all():
            return self
        widths = self.widths
        return replace(
            self,
            frame=self.frame.filter(keep),
            locate=lambda row: self.locate(keep.arg_true()[row]),
            widths=widths and (lambda: widths().filter(keep)),
        )

    def refuse_short(self, name: str) -> None:
        """Refuse a line that ends before the field `name`, which is not the same as leaving the field empty."""
        at = self.frame.get_column_index(name)
        rest = self.frame[:, at:]
        if self.widths and rest.select(pl.all_horizontal(pl.all().is_null()).any()).item():
            self.column(name).refuse(self.widths() <= at, "this field", "the line ends before it")

    def matching(self, names: Sequence[str]) -> list[str]:
        """The columns that go by one of `names`, in the order of `names`."""
        folded = [(fold(column), column) for column in self.frame.columns]
        return [column for name in dict.fromkeys(map(fold, names)) for key, column in folded if key == name]

    def find(self, option: str, chosen: str | None, *tiers: Sequence[str]) -> str | None:
        """The column that the user chose, or else the one column in the first tier of names that has any.

        The choice "none" turns a column off.
        """
        if chosen in self.frame.columns:
            return chosen
        if chosen == "none":
            return None
        for names in tiers if chosen is None else [[chosen]]:
            found = self.matching(names)
            if len(found) > 1:
                raise InputError(
                    f"{self.name}: the columns {listed(found)} could each be meant; name one with {option}"
                )
            if found:
                return found[0]
        if chosen is not None:
            raise InputError(f"{self.name} has no column {shown(chosen)}, which {option} names; {self._offer()}")
        return None

    def lacks(self, what: str, option: str) -> NoReturn:
        """Raise the error for a column that is needed and was not found."""
        raise InputError(f"{self.name} has no column {what}; name it with {option}; {self._offer()}")

    def _offer(self) -> str:
        if not self.headless:
            return f"by its header, its columns are {listed([*self.frame.columns, *self.unread])}"
        offer = f"the file has no header, so its columns are called 1 to {self.frame.width}"
        return f"{offer} (or give --decimal , if the commas are decimal marks)" if self.frame.width == 2 else offer


def tidy(table: Table) -> Table:
    """Drop empty rows, rules, comments and repeated headers. Refuse a last row of totals."""
    if table.frame.is_empty():
        return table
    table = _without_repeated_header(_without_blank_rows(table))
    first = table.frame.to_series(0)
    if (
        len(first) > 1
        and first.dtype == pl.String
        and fold(first[-1] or "") in _TOTALS
        and first.eq(first[-1]).sum() == 1
    ):
        raise InputError(f"{table.locate(len(first) - 1)}: this looks like a row of totals; remove it")
    return table


def _without_blank_rows(table: Table) -> Table:
    dtypes = table.frame.dtypes

    def is_blank(at: int) -> pl.Expr:
        return pl.nth(at).str.contains(_BLANK).fill_null(True) if dtypes[at] == pl.String else pl.nth(at).is_null()

    blank = table.frame.select(is_blank(0)).to_series()
    if blank.any():  # only these rows need a look at their other cells
        wholly = table.frame.filter(blank).select(pl.all_horizontal(map(is_blank, range(table.frame.width))))
        blank = blank.scatter(blank.arg_true(), wholly.to_series())
    return table.filter(~blank)


def _without_repeated_header(table: Table) -> Table:
    """Files that were joined repeat it."""
    first = table.frame.to_series(0)
    if table.headless or set(table.frame.dtypes) != {pl.String} or not first.eq(first.name).any():
        return table
    cells = (pl.nth(at).str.strip_chars().eq_missing(name) for at, name in enumerate(table.frame.columns))
    return table.filter(~table.frame.select(pl.all_horizontal(cells)).to_series())
