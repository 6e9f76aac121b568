"""Spellings of dates."""

from datetime import UTC, datetime

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointproc.apps.tables.options import FileOptions
from pointproc.apps.tables.table import Column
from pointproc.apps.tables.times import as_moments


def read(values, **options):
    return as_moments(Column(pl.Series(values), lambda row: f"row {row}"), FileOptions(**options)).to_list()


@pytest.mark.parametrize(
    "spelling",
    [
        "2015-03-04T15:06:00Z",
        "2015-03-04 15:06:00 UTC",
        "2015-03-04 15:06",
        "2015-03-04t16:06:00.000+01",
        "2015-03-04 20:36:00 +0530",
        "2015-03-04 10:06:00-05:00",
        "20150304T150600Z",
        "2015/3/4 3:06 PM",
        "4-Mar-15 15:06",
        "4th of March 2015, 3:06 p.m.",
        "March 4, 2015 10:06 AM EST",
        "3:06 PM · Mar 4, 2015",
        "Wed, 04 Mar 2015 15:06:00 GMT",
        "Wed Mar 04 16:06:00 +0100 2015",
        "Wed Mar 04 2015 16:06:00 GMT+0100 (Central European Standard Time)",
        "2015年3月4日 15:06",
        " 1425481560 ",
        "1425481560000000",
    ],
)
def test_one_moment(spelling):
    assert read([spelling, None]) == [datetime(2015, 3, 4, 15, 6, tzinfo=UTC), None]


LAYOUTS = {
    "%Y-%m-%dT%H:%M:%S.%f": None,
    "%d.%m.%Y %H:%M:%S,%f": "dmy",
    "%m/%d/%Y %I:%M:%S.%f %p": "mdy",
    "%a %d %B %Y %H:%M:%S.%f": None,
}


@given(st.lists(st.datetimes(datetime(1500, 1, 1), datetime(2500, 1, 1)), min_size=1), st.sampled_from(list(LAYOUTS)))
def test_dates_come_back_or_are_refused_as_ambiguous(moments, layout):
    spelled, expected = [t.strftime(layout) for t in moments], [t.replace(tzinfo=UTC) for t in moments]
    assert read(spelled, date_order=LAYOUTS[layout]) == expected
    if LAYOUTS[layout] and all(t.day <= 12 for t in moments) and any(t.day != t.month for t in moments):
        with pytest.raises(ValueError, match="--date-order"):
            read(spelled)
    else:
        assert read(spelled) == expected


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["13/04/2015", "04/13/2015"], {}, "row 1: expected a date in the order dmy"),
        (["13/04/15"], {}, "--date-order dmy.*--date-order ymd"),
        (["2015-02-30"], {}, "expected a date"),
        (["2015-03-04 10:00:00", "15-03-04 10:00:00"], {}, "row 1.*ambiguous"),
        (["2015-03-04 25:00"], {}, "a time of day that exists"),
        (["2015-03-04 10:00 CST"], {}, "expected a date"),
        (["2015-10-25 02:30"], {"time_zone": "Europe/Paris"}, "occurs once in Europe/Paris"),
        (["2015-03-29 02:30:00"], {"time_zone": "Europe/Paris"}, "occurs once in Europe/Paris"),
        (["1425481560", "0", "1425481561"], {}, "row 1.*Unix time"),
        (["20150304"], {}, "--date-format"),
        (["1425481560000"], {"time_unit": "s"}, "check --time-unit"),
    ],
)
def test_refusals(values, options, message):
    with pytest.raises(ValueError, match=message):
        read(values, **options)


@pytest.mark.parametrize("first", range(4))
def test_zones_and_decimals_may_change_down_a_column(first):
    spellings = ["15:06:00Z", "20:36:00.000+05:30", "10:06:00.0-0500", "15:06+00:00"]
    column = [f"2015-03-04T{clock}" for clock in spellings[first:] + spellings[:3]]
    assert set(read(column)) == {datetime(2015, 3, 4, 15, 6, tzinfo=UTC)}
