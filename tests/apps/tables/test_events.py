"""Files of events."""

import shutil
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from pointproc.apps.tables import read_events
from tests.apps.posts.samples import saved

TIMES = [0.5, 1.25, 1234.0625]


@pytest.mark.parametrize(
    "content",
    [
        "0.5\n1.25\n1234.0625",
        "0.5\r1.25\r1234.0625\r",
        "arrival\n0.5\n\n1.25\n1234.0625\n",
        "Calls in 2015\n\nTime\n5e-1\n 1.25 \n1234.0625\n",
        "time\n0,5\n1,25\n1234,0625\n",
        "arrival\n0,5\n1,25\n1234,0625\n",
        "no;Time\n1;0,5\n2;1,25\n3;1.234,0625\n",
        "no;Time\n1;0,5\n2;1,25\n3;1\xa0234,0625\n",
        'no,time\n1,0.5\n2,1.25\n3,"1,234.0625"\n',
        'place, time\n"a, b", 0.5\nc, 1.25\nd, 1234.0625\n',
        "# aligned\n  no      t\n   1    0.5\n   2   1.25\n   3 1234.0625\n",
        '"time" "x"\n"1" 0.5 7\n"2" 1.25 8\n"3" 1234.0625 9\n',
        "[0.5, 1.25, 1234.0625]",
        '{"t": 1.25}\n{"t": 0.5}\n{"t": 1234.0625}\n',
    ],
)
def test_numbers_as_people_save_them(tmp_path, content):
    assert read_events(saved(tmp_path, "e.txt", content)).times.tolist() == TIMES


@pytest.mark.parametrize(
    ("content", "message", "options", "times"),
    [
        ("t;x\n563;1\n1.445;2\n", "line 3.*--decimal", {"decimal": ","}, [563, 1445]),
        ('t,x\n563,1\n"1,445",2\n', "line 3.*--decimal", {"decimal": "."}, [563, 1445]),
        ("1,5\n2,25\n", "no header.*--decimal ,", {"decimal": ","}, [1.5, 2.25]),
        ("1,5\n2,25\n", "called 1 to 2", {"time": "2"}, [5, 25]),
        ("t\n03/04/2015\n04/04/2015\n", "--date-order", {"date_order": "dmy", "unit": "days"}, [0, 1]),
        ("t\n03/04/2015\n04/04/2015\n", "--date-order", {"date_order": "mdy", "unit": "days"}, [0, 31]),
        ("t\n2015 day 3\n2015 day 5\n", "--date-format", {"date_format": "%Y day %j", "unit": "d"}, [0, 2]),
        ("t\n09:30:00.5\n09:31:00\n", "only a time of day", {"date_format": "%H:%M:%S"}, [0, 59.5]),
        ("start,stop\n1,2\n3,4\n", "no column of times.*--time.*'start', 'stop'", {"time": "Stop"}, [2, 4]),
    ],
)
def test_doubt_names_the_option_that_settles_it(tmp_path, content, message, options, times):
    path = saved(tmp_path, "e.csv", content)
    with pytest.raises(ValueError, match=message):
        read_events(path)
    assert read_events(path, **options).times.tolist() == times


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("time\n1\nx\n3\n", {}, "line 3, field 'time': expected a number, got 'x'"),
        ("time\n1\ninf\n", {}, "line 3.*finite"),
        ("time,type\n1,a\n,b\n", {}, "line 3, field 'time': expected a time"),
        ("time,type\n1,a\n2,\n", {}, "line 3, field 'type'"),
        ("no,time\n1,1\n2,2\nTotal,3\n", {}, "line 4.*totals"),
        ("time\n1\n2\n", {"unit": "days"}, "--time-unit"),
        ("time\n1\n2\n", {"start": "2015-01-01"}, "--start: expected a number"),
        ("time\n1\n2\n", {"start": 2, "end": 1}, "must come after"),
        ("time\n1\n2\n", {"start": 5}, "before --start"),
        ("time\n1\n2\n", {"min_mark": 2}, "--mark"),
        ("time\n1\n2\n", {"type": "kind"}, "no column 'kind', which --type names"),
        ("time\n1\n2\n", {"time_zone": "Mars"}, "--time-zone"),
        ("time\n", {}, "holds no events"),
    ],
)
def test_bad_input(tmp_path, content, options, message):
    with pytest.raises(ValueError, match=message):
        read_events(saved(tmp_path, "e.csv", content), **options)


def test_labels_and_columns_found_unasked(tmp_path):
    path = saved(tmp_path, "e.csv", "Time,Type,Sequence,Mark\n1,Buy,10,3\n2, buy ,2,4\n3,Buy,2,5\n4,sell,10,6\n")
    events = read_events(path, window="each")
    assert events.types.tolist() == ["Buy", "Buy", "Buy", "sell"]
    assert events.sequences.tolist() == [2, 2, 10, 10]
    assert events.marks.tolist() == [4, 5, 3, 6]
    plain = read_events(path, type="none", sequence="none", mark="none")
    assert (plain.n_types, plain.n_sequences, plain.marks) == (1, 1, None)


@pytest.mark.parametrize(
    ("spell", "options"),
    [
        (lambda day: f"2015-01-{day:02}", {}),
        (lambda day: f"{day} Jan 2015 01:00 +0100", {}),
        (lambda day: 1420070400 + 86400 * (day - 1), {}),
        (lambda day: 1000 * (1420070400 + 86400 * (day - 1)), {"time_unit": "ms"}),
        (lambda day: 42004 + day, {"time_unit": "excel"}),
    ],
)
def test_window_history_and_unit(tmp_path, caplog, spell, options):
    path = saved(tmp_path, "e.csv", "".join(f"{spell(day)}\n" for day in (1, 3, 4, 9)))
    events = read_events(path, unit="days", start="2 Jan 2015", end=spell(6), resolution="12h", **options)
    assert (events.history.times.tolist(), events.times.tolist(), events.window) == ([0], [2, 3], (1, 5))
    assert events.resolution == 0.5
    assert "after --end, left out: 1" in caplog.text


def test_plain_numbers_change_unit(tmp_path):
    events = read_events(
        saved(tmp_path, "e.csv", "30\n90\n"), time_unit="min", unit="h", start=0, end="120", resolution=6
    )
    assert (events.times.tolist(), events.window, events.clock.unit) == ([0.5, 1.5], (0, 2), "hours")
    assert events.resolution == pytest.approx(0.1)


@pytest.mark.parametrize(
    "spell", ["2024-01-02T10:00:00.00000000{}Z", "2024-01-02T10:00:00.00000000{}+05:30", "170418960000000000{}"]
)
def test_nanoseconds_survive(tmp_path, spell):
    path = saved(tmp_path, "e.csv", "\n".join(map(spell.format, (1, 2, 7))))
    assert read_events(path, unit="ns").times.tolist() == [0, 1, 6]


def test_nanoseconds_give_way_to_a_long_history(tmp_path):
    path = saved(tmp_path, "e.csv", "1500-01-01 00:00:00.000000001\n1500-01-02 00:00:00.000000001\n")
    assert read_events(path).clock.show(0) == "1500-01-01 00:00:00 UTC"


def test_durations_in_a_zip(tmp_path):
    pl.DataFrame({"time": pl.Series([500, 1500]).cast(pl.Duration("ms"))}).write_parquet(tmp_path / "e.parquet")
    assert read_events(shutil.make_archive(tmp_path / "e", "zip", tmp_path, "e.parquet")).times.tolist() == [0.5, 1.5]


def test_opening_hours_in_the_files_zone(tmp_path):
    path = saved(tmp_path, "e.csv", "time\n2024-01-02 09:45\n2024-01-02 15:00\n2024-01-03 10:00\n")
    events = read_events(path, hours="09:30-16:00", time_zone="America/New_York", unit="hours")
    assert (events.ends - events.starts).tolist() == [6.5, 6.5]


def test_workbook_and_parquet(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "e.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["Arrivals", None, "time", 1 / 3, None, 1e-12])
    assert read_events(tmp_path / "e.xlsx").times == pytest.approx([1e-12, 1 / 3], rel=1e-14, abs=0)
    moments = [datetime(2015, 3, 4, 10, 30), datetime(2015, 3, 5, 11)]
    frame = pl.DataFrame({"Date": [t.date() for t in moments], "Time": [t.time() for t in moments]})
    frame.write_excel(tmp_path / "f.xlsx")
    frame.write_parquet(tmp_path / "f.parquet")
    for name in ("f.xlsx", "f.parquet"):
        assert read_events(tmp_path / name, unit="hours").times.tolist() == [0, 24.5]


def test_japan(data):
    path = data / "japan_earthquakes/japanese-earthquakes.csv"
    with pytest.raises(ValueError, match=r"'Time', 'Timestamp'.*--time"):
        read_events(path)
    with pytest.raises(ValueError, match="only a time of day"):
        read_events(path, time="Time")
    events = read_events(path, time="Timestamp", time_unit="s", unit="days", start="2015-01-01", end="2020-01-01")
    assert (len(events), events.marks.max()) == (6054, 7.8)
    assert np.ptp(events.window) == pytest.approx(1826)
    assert np.array_equal(read_events(path, time="Year+Month+Day+Time", unit="days").times, events.times)


def test_miyagi(data):
    events = read_events(data / "miyagi_2003/main2003JUL26.csv", min_mark=2.5, start=0.01, end=18.68)
    assert (len(events), len(events.history), events.window) == (536, 17, (0.01, 18.68))


def test_threads_whose_numbers_were_saved_as_floats(tmp_path):
    path = saved(tmp_path, "t.txt", "0.0\t0.0\t\t0.0\t0.0\t1.0\t01:1\n0.0\t1.0\t0.0\t1.0\t0.5\t1.0\t10:1\n")
    assert read_events(path).types.tolist() == ["support", "deny"]


def test_the_authors_threads(data):
    events = read_events(data / "pheme_stance_lukasik/ferguson.txt")
    assert (len(events), events.n_sequences, events.clock.unit) == (1017, 46, "hours")
    assert events.window == (0, events.times.max())
    assert np.count_nonzero(events.types == "deny") == 82


@pytest.mark.parametrize(
    ("last", "outcome"),
    [
        (" 300.5 ,a", 300.5),
        ('"1,300.5",a', 1300.5),
        (",", 299.5),
        ("time,type", 299.5),
        (",a", "line 302, field 'time': expected a time, got nothing"),
        ("nan,a", "line 302, field 'time': expected a time, got 'nan'"),
        ("1e999,a", "line 302, field 'time': expected a finite number, got '1e999'"),
        ("x,a", "line 302, field 'time': expected a number, got 'x'"),
        ("300.5,", "line 302, field 'type'"),
    ],
)
def test_a_cell_far_below_plain_decimals(tmp_path, last, outcome):
    path = saved(tmp_path, "e.csv", "time,type\n" + "".join(f"{i}.5,a\n" for i in range(300)) + last)
    if isinstance(outcome, str):
        with pytest.raises(ValueError, match=outcome):
            read_events(path)
    else:
        assert read_events(path).times[-1] == outcome


def test_decimals_that_are_no_numbers_keep_their_spelling(tmp_path):
    path = saved(tmp_path, "e.csv", "time,mark\n2015.09,1.10\n2015.10,1.1\n")
    events = read_events(path, type="mark", mark="none", date_format="%Y.%m", unit="days")
    assert (events.times.tolist(), events.types.tolist()) == ([0, 30], ["1.10", "1.1"])


def test_types_that_are_left_out_are_no_types(tmp_path):
    events = read_events(saved(tmp_path, "e.csv", "time,type,mark\n1,c,5\n2,a,1\n3,b,5\n"), min_mark=2)
    assert (events.type_labels.tolist(), events.types.tolist()) == (["b", "c"], ["c", "b"])


def test_a_record_without_a_time_is_no_empty_row(tmp_path):
    with pytest.raises(ValueError, match="line 2, field 'time': expected a time"):
        read_events(saved(tmp_path, "e.jsonl", '{"time": 1, "place": "a"}\n{"time": null, "place": "b"}\n'))
