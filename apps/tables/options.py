"""What a user may say about a file, where the file alone leaves doubt."""

import codecs
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pointproc.utils.errors import InputError

DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    """The keyword arguments of every reader. Each is also an option of the command line: `--date-order`.

    Attributes
    ----------
    date_order : "dmy", "mdy" or "ymd", for a date such as 03/04/2015.
    date_format : A strftime format, for dates that are not recognised.
    first_year : The year in which the file starts, for dates with no year, or with two digits of it.
    time_zone : The zone of times that name none, such as "Europe/Paris". The default is UTC.
    clock_change : "before" or "after": the clock on which to read a time that a change of clocks repeats or skips.
    time_unit : The unit of times that are numbers, such as "s", "ms" or "days"; "excel" for a spreadsheet's dates.
    decimal : "." or ",", for a number such as 1,234.
    separator : The character between fields, or "tab".
    encoding : The encoding of a text file that is not Unicode, such as "cp1252".
    sheet : The sheet of a workbook.

    Examples
    --------
    >>> FileOptions(separator="tab", date_order="dmy").separator == chr(9)
    True
    """

    date_order: str | None = None
    date_format: str | None = None
    first_year: int | None = None
    time_zone: str | None = None
    clock_change: str | None = None
    time_unit: str | None = None
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise InputError(f"--date-order must be dmy, mdy or ymd, got {self.date_order!r}")
        if self.first_year is not None and self.first_year not in range(1000, 3000):
            raise InputError(f"--first-year must be a year such as 1950, got {self.first_year!r}")
        if self.clock_change not in (None, "before", "after"):
            raise InputError(f"--clock-change must be before or after, got {self.clock_change!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', got {self.decimal!r}")
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n'):
            raise InputError(f"--separator must be one character or 'tab', got {self.separator!r}")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise InputError(f"--encoding must name an encoding, such as cp1252, got {self.encoding!r}") from None
        try:
            if self.time_zone:
                ZoneInfo(self.time_zone)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise InputError(f"--time-zone must name a zone, such as Europe/Paris, got {self.time_zone!r}") from None
