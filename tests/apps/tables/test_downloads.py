"""Catalogues, logs and trades as their services write them. All values are invented."""

import json
import os
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from pointproc import Events, InputError
from pointproc.apps.tables import read_events
from tests.apps.posts.samples import saved

SECONDS = [0, 61, 3600]
MOMENTS = [datetime(2022, 5, 1, 9) + timedelta(seconds=second) for second in SECONDS]


def lines(layout, header=""):
    return header + "".join(f"{moment:{layout}}\n" for moment in MOMENTS)


def feature(moment):
    return {"type": "Feature", "properties": {"time": f"{moment}", "mag": 3.1}, "geometry": None}


FDSN = lines("ev|%FT%T.000|1.5|3.1|Bay, north", "#EventID | Time | Depth/km | Magnitude | EventLocationName\n")
SCEDC = lines("%Y/%m/%d %T.00 eq  l 3.10  l   10.000", "#YYY/MM/DD HH:mm:SS.ss ET GT MAG  M    LAT\n")
FILES = {
    "FDSN": (FDSN, {}),
    "FDSN with comments": (f'# Query: a, b, c\n#\n{FDSN}# 3 events | "all" | a | b | c | d | e\n#end\n', {}),
    "comments among the rows": ("time,depth\n0,1\n# restarted\n61,1\n3600,1\n# saved by hand, today\n", {}),
    "SCEDC": (f"<PRE>\n{SCEDC}\n# Number of events: 3\n</PRE>\n", {}),
    "a rule below the header": (lines("%Y/%m/%d %T.00  3.1", "Date       Time    Mag\n" + "-" * 30 + "\n"), {}),
    "psql": (lines(" 7 | %F %T", " id | time\n----+------\n") + "(3 rows)\n", {}),
    "spaces and no header": (lines("%F %T 10.5 3.1"), {"time": "1+2"}),
    "NumPy": ("# time depth\n0.0 1.5\n61.0 2.5\n3600.0 3.5\n", {}),
    "R": ('"","x"\n"1",0\n"2",61\n"3",3600\n', {}),
    "pandas": (pd.Series(SECONDS).add(1000.5).to_csv(), {}),
    "access log": (lines('::1 - - [%d/%b/%Y:%T +0100] "GET /a b" 200 7'), {"time": "4+5", "separator": " "}),
    "syslog": (lines("%b %e %T", "time\n"), {"date_format": "%b %d %H:%M:%S"}),
    "W3C log": (lines("%F %T ::1 GET", "#Version: 1.0\n#Fields: date time s-ip cs-method\n"), {}),
    "a date at midnight": (lines("%FT00:00:00.000,%T", "Date,Time\n"), {}),
    "an empty column of types": (lines("%F %T,", "time,type\n"), {}),
    "FIX": (lines("%Y%m%d-%T.000"), {}),
    "date and time in digits": (lines("%Y%m%d,%H%M%S", "day,at\n"), {"time": "day+at"}),
    "parts": (lines("%Y,%-m,%-d,%-H,%-M,%-S", "year,month,day,hour,minute,second\n"), {}),
    "parts as floats": (lines("%Y.0,%-m.0,%-d.0,%-H.0,%-M.0,%-S.00", "YEAR,MO,DY,HR,MN,SEC\n"), {}),
    "parts and a clock": (lines("%Y,%m,%d,%T", "Year,Month,Day,Time\n"), {}),
    "from ms to us": ("time\n1735689500000\n1735689561000\n1735693100000000\n", {}),
    "GeoJSON": ({"type": "FeatureCollection", "metadata": {}, "features": list(map(feature, MOMENTS))}, {}),
    "GeoJSON lines": ("\n".join(json.dumps(feature(moment)) for moment in MOMENTS), {}),
    "columns in JSON": ({"time": SECONDS, "type": ["a", "b", "a"]}, {}),
    "like zlib": ("x^2,time\n1,0\n2,61\n3,3600\n", {}),
    "a first cell like zlib": ("name,time\nx^2,0\nb,61\nc,3600\n", {}),
    "like a pattern": ("^a.*$,*,time\n1,1,0\n,,\n2,2,61\n3,3,3600\n", {}),
    "CR CR LF": ('time,type\r\r\n0,"a"\r\r\n61,b\r\r\n3600,c\r\r\n', {}),
    "stray quotes": ('time,place\r\n0,6" pipe\r\n61,"a, b"\r\n3600,5\' 2"\r\n', {}),
}


@pytest.mark.parametrize("name", FILES)
def test_files_give_their_times(tmp_path, name):
    content, options = FILES[name]
    times = read_events(saved(tmp_path, "e.txt", content), **options).times
    assert (times - times[0]).tolist() == SECONDS


HOURS = "2020123122\n2020123123\n2021010100\n"
AUTUMN = "2021-11-07 00:30\n2021-11-07 01:30\n2021-11-07 03:00\n"
SPRING = "2021-03-14 00:30\n2021-03-14 02:30\n2021-03-14 04:00\n"
CHICAGO = {"time_zone": "America/Chicago", "unit": "h"}
SYSLOG = {"date_format": "%b %d", "unit": "d"}
BESIDE = "date,time_orig\n2022-05-01,09:00:00\n2022-05-01,09:01:01\n"
ZERO_FIRST = "0\n1000.5\n1001.5\n1003.5\n"


@pytest.mark.parametrize(
    ("content", "given", "message", "way_on", "times"),
    [
        ("20201231\n20210101\n", {}, "--date-format %Y%m%d ", {"date_format": "%Y%m%d"}, [0, 86400]),
        ("20201231\n20210101\n", {}, "--time-unit", {"time_unit": "s"}, [20201231, 20210101]),
        (HOURS, {"unit": "h"}, "--date-format %Y%m%d%H ", {"date_format": "%Y%m%d%H"}, [0, 1, 2]),
        ("31122020\n1012021\n2012021\n", {"unit": "d"}, "%d%m%Y", {"date_format": "%d%m%Y"}, [0, 1, 2]),
        ("t\n1600000000\n0\n1600000010\n", {}, "line 3.*Unix.*--start", {"start": 1599999999}, [1.6e9, 1.6e9 + 10]),
        ("1600000000\n1600000010\n99999999999e-1\n", {}, "line 3.*--end", {"end": 1600000020}, [0, 10]),
        ("31 Dec 67\n1 Jan 69\n", {"unit": "d"}, "century.*--first-year", {"first_year": 1950}, [0, 367]),
        ("67-365\n69-001\n", {"unit": "d", "date_format": "%y-%j"}, "century", {"first_year": 1950}, [0, 367]),
        ("Dec 31\nFeb 28\nMar  1\n", SYSLOG, "--first-year", {"first_year": 2023}, [0, 59, 61]),
        (AUTUMN, CHICAGO, "--clock-change before", {"clock_change": "before"}, [0, 1, 3.5]),
        (AUTUMN, CHICAGO, "--clock-change after", {"clock_change": "after"}, [0, 2, 3.5]),
        (SPRING, CHICAGO, "--clock-change", {"clock_change": "before"}, [0, 2, 2.5]),
        (BESIDE, {}, r"--time date\+time_orig", {"time": "date+time_orig"}, [0, 61]),
        (ZERO_FIRST, {}, "header.*--time 0", {"time": "0"}, [1000.5, 1001.5, 1003.5]),
        (ZERO_FIRST, {}, "--start 0", {"start": 0}, [0, 1000.5, 1001.5, 1003.5]),
        ("wait\n2\n1\n4\n", {}, "--gaps", {"gaps": True}, [2, 3, 7]),
        ("wait\n2\n1\n4\n", {}, "--no-gaps", {"gaps": False}, [1, 2, 4]),
        ("time,type\n1,a\n2,\n", {}, "--type none", {"type": "none"}, [1, 2]),
        ("time,mark\n1,3\n2,\n", {}, "--mark none.*--min-mark", {"min_mark": 0}, [1]),
    ],
)
def test_a_refusal_names_the_way_on(tmp_path, content, given, message, way_on, times):
    path = saved(tmp_path, "e.csv", content)
    with pytest.raises(InputError, match=message):
        read_events(path, **given)
    assert read_events(path, **given, **way_on).times.tolist() == times


def test_times_of_day_in_digits(tmp_path):
    moments = [MOMENTS[0] + timedelta(seconds=7 * i * i) for i in range(30)]
    path = saved(tmp_path, "e.csv", "".join(f"{moment:%-H%M%S}\n" for moment in moments))
    with pytest.raises(InputError, match="--date-format %H%M%S"):
        read_events(path)
    assert read_events(path, date_format="%H%M%S").times.tolist() == [7 * i * i for i in range(30)]


@pytest.mark.parametrize("seed", range(20))
def test_plain_times_of_any_size_and_order_are_taken_for_nothing_else(tmp_path, seed):
    rng = np.random.default_rng(seed)
    times = rng.uniform(0, 10 ** (1 + seed / 2), 200).round(seed % 2)
    assert read_events(saved(tmp_path, "e.csv", "\n".join(map(str, times)))).times.tolist() == sorted(times)


def test_gaps_are_told_by_their_shape_and_add_up_by_sequence(tmp_path):
    waits = np.random.default_rng(0).exponential(size=(2, 50))
    pl.DataFrame({"time": waits.T.ravel(), "sequence": ["a", "b"] * 50}).write_csv(tmp_path / "e.csv")
    with pytest.raises(InputError, match="look like gaps"):
        read_events(tmp_path / "e.csv", window="shared")
    assert read_events(tmp_path / "e.csv", gaps=True).times == pytest.approx(waits.cumsum(axis=1).ravel())


@pytest.mark.parametrize("name", ["cases", "NewCases", "n", "Italy"])
def test_a_table_of_counts(tmp_path, name):
    counts = [0, 2, 1, 0, 3, 1, 1, 0]
    path = saved(tmp_path, "e.csv", f"date,{name}\n" + "".join(f"2020-03-0{i + 1},{n}\n" for i, n in enumerate(counts)))
    with pytest.raises(InputError, match=f"--count '{name}'.*--count none"):
        read_events(path)
    events = read_events(path, count=name, unit="days")
    assert np.bincount((events.times - events.window[0]).astype(int), minlength=8).tolist() == counts
    assert (np.ptp(events.window), events.resolution) == (8, 1)
    assert len(read_events(path, count="none")) == 8


def test_a_file_of_counts_gives_what_the_counts_give(tmp_path):
    months = np.arange("2020-01", "2020-06", dtype="datetime64[M]").astype("datetime64[s]")
    path = saved(tmp_path, "e.csv", "date,cases\n2020-01-01,2\n2020-02-01,3\n2020-03-01,\n2020-04-01,1\n")
    read, given = (
        read_events(path, count="cases", unit="days"),
        Events.from_counts([2, 3, np.nan, 1], months, unit="days"),
    )
    assert read.ticks.tolist() == given.ticks.tolist() == [31, 31, 29, 29, 29, 30]
    assert np.array_equal(read.watched, given.watched)
    assert read.watched.length == 90


def test_empty_counts_by_sequence_and_type(tmp_path):
    path = saved(tmp_path, "e.csv", "time,sequence,n\n0,a,1\n1,a,NA\n2,a,4\n0,b,2\n1,b,0\n2,b,1\n")
    assert read_events(path, count="n").outline.watched_times.tolist() == [2, 3]
    path = saved(tmp_path, "e.csv", "time,type,n\n0,a,1\n1,a,\n0,b,2\n1,b,3\n")
    with pytest.raises(InputError, match=r"row 2 .* for all types or for none"):
        read_events(path, count="n")


def test_numbered_messages_are_no_sequences(tmp_path):
    path = saved(tmp_path, "e.csv", "time,sequence\n" + "".join(f"{i * i},{900 + i}\n" for i in range(30)))
    with pytest.raises(InputError, match="--sequence none"):
        read_events(path, window="each")


def test_magnitudes_are_marks_unless_one_is_missing(tmp_path, caplog):
    assert read_events(saved(tmp_path, "e.csv", "time,mag\n1,3.5\n4,2.5\n")).marks.tolist() == [3.5, 2.5]
    assert "'mag' gives the marks" in caplog.text
    path = saved(tmp_path, "e.csv", "time,mag,type\n1,3.5,quake\n2,,quake\n4,1.0,\n")
    events = read_events(path, type="none")
    assert (len(events), events.marks) == (3, None)
    assert "not used as marks" in caplog.text
    assert read_events(path, min_mark=2).times.tolist() == [1]
    assert "without a mark, left out: 1" in caplog.text


@pytest.mark.parametrize("kind", ["json", "ndjson", "parquet"])
@pytest.mark.parametrize("ids", [{"seq_idx": [7, 9]}, {}])
def test_a_sequence_in_each_record(tmp_path, kind, ids):
    frame = pl.DataFrame(
        {"time_since_start": [[0, 1.5, 3], [0, 2]], "type_event": [[0, 1, 0], [1, 1]], **ids}, strict=False
    )
    getattr(frame, f"write_{kind}")(tmp_path / "e")
    events = read_events(tmp_path / "e", window="each")
    assert (events.times.tolist(), events.types.tolist()) == ([0, 1.5, 3, 0, 2], [0, 1, 0, 1, 1])
    assert events.sequence_labels.tolist() == ids.get("seq_idx", [0, 1])


def test_lists_of_unequal_length(tmp_path):
    with pytest.raises(InputError, match="field 'type': expected a value for each time"):
        read_events(saved(tmp_path, "e.json", {"time": [1, 2], "type": ["a"]}))


def test_parquet_keeps_an_offset_that_polars_does_not_know(tmp_path):
    times = pd.to_datetime(["2024-01-01T10:00+05:30", "2024-01-01T11:00+05:30"])
    pd.DataFrame({"time": times}).to_parquet(tmp_path / "e.parquet")
    environment = dict(os.environ)
    events = read_events(tmp_path / "e.parquet", hours="09:15-15:30", unit="min")
    assert ((events.times - events.starts).tolist(), events.clock.zone) == ([45, 105], "UTC+05:30")
    assert os.environ == environment


def test_numbers_beside_text_in_a_workbook_keep_their_digits(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "e.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["time", 1e-11, 1.123456789012, "2.5"])
        sheet.write_column(0, 1, ["type", "1.10", "007", 3])
    events = read_events(tmp_path / "e.xlsx")
    assert (events.times.tolist(), events.types.tolist()) == ([1e-11, 1.123456789012, 2.5], ["1.10", "007", "3"])


def test_a_late_row_may_end_in_empty_fields(tmp_path):
    rows = "".join(f"{i}.5,a\n" for i in range(300))
    assert len(read_events(saved(tmp_path, "e.csv", f"time,type\n{rows}400,a,,\n"))) == 301
    with pytest.raises(InputError, match="line 302: expected 2 fields, got 4"):
        read_events(saved(tmp_path, "e.csv", f"time,type\n{rows}400,a,,b\n"))
