"""A zone survives every container and every kind of tzinfo, and a change of clock is exact."""

import datetime as dt
import warnings
from concurrent.futures import ThreadPoolExecutor
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from dateutil import tz

from pointproc import Events, InputError
from pointproc.events.clock import Clock
from pointproc.utils.units import UNITS

NEW_YORK = "America/New_York"
LOCAL = pd.Series(pd.to_datetime(["2024-03-08 10:00", "2024-03-11 15:00", "2024-11-04 09:30"]).tz_localize(NEW_YORK))
MONDAY = dt.datetime(1970, 1, 5)


def in_zone(zone):
    return [moment.to_pydatetime().astimezone(zone) for moment in LOCAL]


CONTAINERS = {
    "pandas": LOCAL,
    "index": pd.DatetimeIndex(LOCAL),
    "pandas array": LOCAL.array,
    "pandas on Arrow": LOCAL.astype(f"timestamp[us, tz={NEW_YORK}][pyarrow]"),
    "categorical": LOCAL.astype("category"),
    "objects": LOCAL.astype(object),
    "NumPy objects": LOCAL.to_numpy(),
    "Arrow": pa.array(LOCAL),
    "Arrow chunks": pa.chunked_array([pa.array(LOCAL)]),
    "Arrow dictionary": pa.array(LOCAL).dictionary_encode(),
    "Polars": pl.Series(pa.array(LOCAL)),
    "zoneinfo": in_zone(ZoneInfo(NEW_YORK)),
    "dateutil": in_zone(tz.gettz(NEW_YORK)),
    "pandas with dateutil": LOCAL.dt.tz_convert(tz.gettz(NEW_YORK)),
    "rules without a name": in_zone(tz.tzstr("EST5EDT,M3.2.0,M11.1.0")),
    "text": [moment.isoformat() for moment in LOCAL],
    "parsed text": [dt.datetime.fromisoformat(moment.isoformat()) for moment in LOCAL],
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_opening_hours_are_local_in_every_container(container):
    times = CONTAINERS[container]
    for events in (Events(times, hours=("09:30", "16:00")), Events.from_lists([times], hours=("09:30", "16:00"))):
        assert (events.times - events.starts).tolist() == [1800, 5.5 * 3600, 0]
        assert events.sequence_labels.tolist() == ["2024-03-08", "2024-03-11", "2024-11-04"]


@pytest.mark.parametrize(
    "times",
    [
        ["2024-01-01T10:00+0530"],
        [dt.datetime(2024, 1, 1, 10, tzinfo=dt.timezone(dt.timedelta(hours=5.5), "IST"))],
        [dt.datetime(2024, 1, 1, 10, tzinfo=tz.tzoffset(None, 19_800))],
        pa.array([dt.datetime(2024, 1, 1, 4, 30)], pa.timestamp("s", "+05:30")),
    ],
)
def test_fixed_offsets(times):
    clock = Events(times).clock
    assert (clock.zone, clock.local_seconds(0) % 86_400) == ("UTC+05:30", 36_000)


def test_offsets_from_several_places_are_utc():
    assert Events(["2024-01-01T10:00+09:00", "2024-01-01T10:00-05:00"]).clock.zone == "UTC"
    with pytest.raises(InputError, match=r"times\[1\].*no time zone"):
        Events(["2024-01-01T10:00+09:00", "2024-01-01T10:00"])


@pytest.mark.parametrize("zone", [NEW_YORK, "Australia/Lord_Howe", "Africa/Casablanca", "Pacific/Apia", "UTC"])
def test_local_time_equals_the_standard_library(zone):
    instants = np.sort(np.random.default_rng(0).integers(0, 1_900_000_000, 500))
    moments = [dt.datetime.fromtimestamp(instant, ZoneInfo(zone)) for instant in instants.tolist()]
    clock = Clock.for_times(moments, "days")
    times, expected = clock.to_numbers(moments), [(m.replace(tzinfo=None) - MONDAY).total_seconds() for m in moments]
    assert clock.local_seconds(times).tolist() == expected
    assert clock.from_local_seconds(expected).tolist() == times.tolist()
    changes, offsets = clock.zone_changes(times[0], times[-1])
    found = offsets[np.searchsorted(changes, times, side="right")]
    assert found == pytest.approx([moment.utcoffset() / dt.timedelta(days=1) for moment in moments])


def test_the_moment_of_a_change_of_clocks():
    clock = Clock.for_times([dt.datetime(2024, 3, 10, tzinfo=ZoneInfo(NEW_YORK))], "hours")
    assert [part.tolist() for part in clock.zone_changes(0, 24)] == [[2], [-5, -4]]
    assert (clock.local_seconds([1.75, 2]) % 86_400 / 3600).tolist() == [1.75, 3]


@pytest.mark.parametrize("unit", UNITS)
def test_a_moment_gets_one_number_by_way_of_any_clock(unit):
    rng = np.random.default_rng(0)
    moments = np.datetime64("2015-01-01", "ms") + rng.integers(0, 3 * 10**11, 200)
    for other_unit in UNITS:
        source, target = (Clock(int(rng.integers(14 * 10**17, 18 * 10**17)), name) for name in (unit, other_unit))
        expected = target.to_numbers(moments)
        assert source.convert(source.to_numbers(moments), target).tolist() == expected.tolist()
        assert source.convert(moments.astype("datetime64[ns]"), target).tolist() == expected.tolist()


def test_plain_numbers_are_on_the_other_clock():
    model = Clock.for_times(["2024-01-01"], "hours")
    assert Clock().convert([3], model).tolist() == Clock(unit="minutes").convert([180], model).tolist() == [3]
    assert Clock().convert("2024-01-02", model) == 24


def test_nanoseconds_do_not_wrap_around():
    assert Events(np.array(["1700-01-01", "2020-01-01"], "M8[ns]"), unit="days").times[1] == 116_877
    assert Events(["1500-01-01T00:00:00.000000000", "1500-01-02"], unit="days").clock.show(1) == "1500-01-02 00:00:00"
    assert Events([pd.Timedelta(1), pd.Timedelta(3)], unit="ns").times.tolist() == [1, 3]


def test_reading_text_in_threads_leaves_the_warning_filters():
    text = [f"2024-01-01T00:{minute:02}Z" for minute in range(60)] * 20
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        assert set(map(len, pool.map(Events, [text] * 40))) == {1200}
    assert warnings.filters == before


def test_without_events_the_window_gives_the_zone():
    for window in (LOCAL[:2], (LOCAL[0], LOCAL[1])):
        assert Events([], window=window).clock.zone == NEW_YORK
