"""Columns as numbers, ids and labels."""

import math
import unicodedata
from collections import defaultdict

import polars as pl

from pointproc.apps.notes import note
from pointproc.apps.tables.table import FORMULA_START, Column, listed
from pointproc.utils.errors import InputError

# How R, pandas, databases and spreadsheets spell an empty cell.
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "<NA>", "NULL", "null", "None", "\\N")
_POINT = r"^[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?$"
_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?$"
# Nearly all ids are digits, or words too long to spell a missing value, and need no mending.
_PLAIN_ID = r"^([0-9]+|[A-Za-z].{3,}[0-9A-Za-z])$"
_FEWEST_ROUNDED_IDS = 3  # one id in a thousand ends in 000 by chance
_LOST_DIGITS = (
    "the ids lost digits when they were saved as numbers, which cannot be undone; "
    "export them again, and open the column as text"
)


def as_text(column: Column) -> pl.Series:
    """Any plain column as strings."""
    values = column.values
    if values.dtype.is_nested() or values.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"{column.place(0)}: expected text or numbers, got values of type {values.dtype}")
    return (values.fill_nan(None) if values.dtype.is_float() else values).cast(pl.String)


def as_words(column: Column) -> pl.Series:
    """Strings as they were before a guard against spreadsheets was put on them."""
    text = as_text(column)
    # Comparing reads only the first bytes of each string, which `starts_with` has to fetch.
    if column.guarded and len(rows := ((text >= "'") & (text < "(")).arg_true()):
        text = text.rechunk()
        starting = text.gather(rows)
        is_guard = starting.str.contains(f"^'{FORMULA_START}")
        return text.scatter(rows.filter(is_guard), starting.filter(is_guard).str.slice(1))
    return text


def cleaned(values: pl.Series) -> pl.Series:
    """Strings in plain characters, without spaces around them, and null where they spell a missing value."""
    values = values.str.normalize("NFKC").str.strip_chars()
    return values.set(values.is_in(MISSING).fill_null(False), None)


def is_numeric(column: Column) -> bool:
    """Whether a column holds numbers, going by half of its first values."""
    if column.values.dtype != pl.String:
        return column.values.dtype.is_numeric()
    head = column.values.drop_nulls().head(100)
    if head.str.contains(r"\d:\d").all():  # times of day, or nothing
        return False
    head = _ungrouped(cleaned(head).drop_nulls())
    return 2 * (head.str.contains(_POINT) | head.str.contains(_COMMA)).sum() >= max(len(head), 1)


def as_numbers(column: Column, decimal: str | None) -> pl.Series:
    """Finite numbers or nulls: Int64 if all are whole as written, and otherwise Float64."""
    values = column.values
    if values.dtype.is_integer():
        return values.cast(pl.Int64) if values.dtype in (pl.Int64, pl.Int32) else _plain_numbers(as_text(column))
    numbers = values.cast(pl.Float64) if values.dtype.is_numeric() else _parse_numbers(column, decimal)
    if not math.isfinite(numbers.sum()):
        numbers = numbers.fill_nan(None)
        column.refuse(numbers.is_infinite(), "a finite number")
    return numbers


def _plain_numbers(text: pl.Series) -> pl.Series:
    if not text.head(100).str.contains(".", literal=True).any():
        whole = text.cast(pl.Int64, strict=False)
        if whole.null_count() == text.null_count():
            return whole
    return text.cast(pl.Float64, strict=False)


def _ungrouped(text: pl.Series) -> pl.Series:
    """Without spaces or apostrophes between thousands. Matches cannot overlap, so it takes two passes."""
    return (
        text.str.replace_all(r"(\d)[ '\u2019](\d{3}\b)", "$1$2")
        .str.replace_all(r"(\d{3})[ '\u2019](\d{3}\b)", "$1$2")
        .str.replace("\u2212", "-")
    )


def _parse_numbers(column: Column, decimal: str | None) -> pl.Series:
    text = as_text(column)
    likely = decimal or column.decimal_hint
    if likely == "." or (likely == "," and not text.str.contains(".", literal=True).any()):
        numbers = _plain_numbers(text if likely == "." else text.str.replace(",", ".", literal=True))
        if numbers.null_count() == text.null_count():
            return numbers
    text = _ungrouped(cleaned(text))
    decimal = decimal or _decimal_mark(column, text)
    column.refuse(~text.str.contains(_POINT if decimal == "." else _COMMA), "a number")
    plain = text.str.replace_all("," if decimal == "." else ".", "", literal=True).str.replace(",", ".", literal=True)
    numbers = _plain_numbers(plain)
    column.refuse(numbers.is_null() & text.is_not_null(), "a number")
    return numbers


def _decimal_mark(column: Column, text: pl.Series) -> str:
    """The mark that fits the whole column. If both do and it matters, as for 1,234, the user must say."""
    point, comma = text.str.contains(_POINT), text.str.contains(_COMMA)
    if point.sum() != comma.sum():
        return "." if point.sum() > comma.sum() else ","
    if column.decimal_hint == "," and not text.str.contains(".", literal=True).any():
        return ","
    pointed = text.str.contains(".", literal=True)
    # Three decimals on every value are a fixed format; on only some, they may be thousands.
    doubtful = column.decimal_hint == "," or (column.decimal_hint is None and not pointed.all())
    marked = text.str.contains("[.,]" if doubtful else ",") & point & comma
    column.refuse(
        marked, "a number that can be read only one way", "give --decimal . or --decimal , for its decimal mark"
    )
    return "."


def as_ids(column: Column) -> pl.Series:
    """Ids as strings. Ids that a spreadsheet or a float has rounded are refused."""
    values = column.values
    if values.dtype.is_float():
        first_rounded = 1e15 if values.dtype == pl.Float64 else 2**24  # a spreadsheet keeps 15 digits
        column.refuse(values.fill_nan(None).abs() >= first_rounded, "a whole id", _LOST_DIGITS)
    ids = as_text(column)
    if len(rows := (~ids.str.contains(_PLAIN_ID)).arg_true()):
        ids = ids.clone().scatter(rows, _mended_ids(column.take(rows)))
    _refuse_zero_tails(column, ids)
    return ids


def _mended_ids(column: Column) -> pl.Series:
    ids = as_words(column).str.strip_chars().str.replace(r"""^'(\d+)$|^="(\d+)"$""", "$1$2")
    if not ids.str.contains(r"^\d+[.,]\d*[1-9]\d*$").any():  # 17.0 is 17, but not among ids such as 17.1
        ids = ids.str.replace(r"^(-?\d{1,15})[.,]0+$", "$1")
    ids = ids.set(ids.is_in(MISSING).fill_null(False), None)
    column.refuse(ids.str.contains(r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$|^\d{16,}[.,]0+$"), "a whole id", _LOST_DIGITS)
    return ids


def _refuse_zero_tails(column: Column, ids: pl.Series) -> None:
    """A spreadsheet keeps 15 digits, and writes zeros for the rest."""
    head = ids.head(1000)
    if not head.str.ends_with("000").all():
        return
    rounded = head.str.contains(r"^\d{15}0{3,}$")
    if rounded.all() and head.unique().str.slice(0, 15).str.contains(r"[1-9]\d{0,2}$").sum() >= _FEWEST_ROUNDED_IDS:
        column.refuse(rounded, "a whole id", _LOST_DIGITS)


def label_key(label: str) -> str:
    """What is left of a label without letter case, spaces around it and the variants of Unicode."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def as_labels(column: Column) -> pl.Series:
    """Labels as strings. Those that differ only in case or spaces become one: the most frequent spelling."""
    labels = as_words(column)
    spellings: defaultdict[str, list[str]] = defaultdict(list)
    for label in labels.unique().drop_nulls().sort():
        spellings[label_key(label)].append(label)
    if clashing := [group for group in spellings.values() if len({label.strip() for label in group}) > 1]:
        counts = dict(labels.rename("label").value_counts().iter_rows())
        for group in clashing:
            group.sort(key=lambda label: -counts[label])
        note(f"labels that differ only in case or spaces are read as one, such as {listed(clashing[0])}")
    return _replaced(labels, {label: group[0].strip() or None for group in spellings.values() for label in group})


def as_keywords(column: Column, meanings: dict[str, str | None], expected: str) -> pl.Series:
    """Labels from a fixed set; `meanings` maps each accepted spelling, in lower case, to its label."""
    labels, mended = as_text(column), {}
    for label in labels.unique(maintain_order=True).drop_nulls():
        key = label_key(label).rstrip(".")
        if key not in meanings and label.strip() not in MISSING:
            column.refuse(labels == label, expected)
        mended[label] = meanings.get(key)
    return _replaced(labels, mended)


def _replaced(labels: pl.Series, mended: dict[str, str | None]) -> pl.Series:
    changes = {old: new for old, new in mended.items() if old != new}
    return labels.replace(changes) if changes else labels
