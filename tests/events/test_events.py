import datetime as dt
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointproc import Events, Hawkes

ROWS = st.lists(st.tuples(st.integers(0, 20), st.sampled_from("abc"), st.integers(0, 3)), min_size=1, max_size=30)


@given(ROWS)
def test_sorting_is_stable_and_keeps_rows_together(rows):
    times, types, sequences = map(list, zip(*rows, strict=True))
    events = Events(times, types, sequences, marks=range(len(rows)), window=(0, 20))
    order = sorted(range(len(rows)), key=lambda i: (sequences[i], times[i]))
    assert events.order.tolist() == events.marks.tolist() == order
    assert list(zip(events.times, events.types, events.sequences, strict=True)) == [rows[i] for i in order]


@given(ROWS, st.integers(0, 20))
def test_a_split_in_time_splits_the_likelihood(rows, cut):
    events = Events(*map(list, zip(*rows, strict=True)), window=(0, 20), resolution=0)
    model = Hawkes.from_params([0.3, 0.2, 0.1], np.full((3, 3), 0.2), 0.7, type_labels=["a", "b", "c"])
    parts = events.between(None, cut), events.between(cut)
    assert len(parts[0]) + len(parts[1]) == len(events)
    assert sum(map(model.log_likelihood, parts)) == pytest.approx(model.log_likelihood(events))


@pytest.mark.parametrize("library", [pd, pl])
def test_frames(library):
    moments = [dt.datetime(2020, 1, 1, hour, tzinfo=dt.UTC) for hour in (6, 0, 12)]
    frame = library.DataFrame({"t": moments, "kind": ["y", "x", "y"], "size": [1, 2, 3]})
    events = Events.from_frame(frame, time="t", type="kind", mark="size", unit="days")
    assert events.times.tolist() == [0, 0.25, 0.5]
    assert (events.types.tolist(), events.marks.tolist()) == (["x", "y", "y"], [2, 1, 3])
    assert "2020-01-01 00:00:00 UTC to 2020-01-01 12:00:00 UTC" in events.describe()
    with pytest.raises(ValueError, match="no column 'time'; it has 't'"):
        Events.from_frame(frame)
    with pytest.raises(ValueError, match=r"types\[1\] is missing"):
        Events.from_frame(library.DataFrame({"time": [1, 2], "kind": ["a", None]}), type="kind")


@pytest.mark.parametrize(
    "times",
    [
        ["2021-03-01T00:00:00", "2021-03-01T01:30:00"],
        ["2021-03-01T01:00:00+01:00", "2021-03-01T01:30:00Z"],
        [dt.datetime(2021, 3, 1), dt.datetime(2021, 3, 1, 1, 30)],
        [pd.Timestamp("2021-02-28 19:00", tz="America/New_York"), pd.Timestamp("2021-03-01 01:30", tz="UTC")],
        pd.to_datetime(["2021-03-01 00:00", "2021-03-01 01:30"], utc=True).tz_convert("Asia/Tokyo"),
        np.array(["2021-03-01T00:00", "2021-03-01T01:30"], "datetime64[m]"),
    ],
)
def test_spellings_of_date_times(times):
    events = Events(times, window=("2021-02-28T23:00", dt.date(2021, 3, 2)), unit="h")
    assert (events.times.tolist(), events.window) == ([0, 1.5], (-1, 24))


def test_nanoseconds_survive():
    times = np.datetime64("2024-05-01", "ns") + np.array([0, 1, 3]).astype("timedelta64[ns]")
    assert Events(times, unit="ns").times.tolist() == [0, 1, 3]
    with pytest.raises(ValueError, match="become equal as floats"):
        Events(times.view(np.int64))


def test_a_model_reads_other_units_and_origins():
    hours = Hawkes.from_params(1, 0.5, 2).simulate(300, seed=0).times
    times = np.datetime64("2024-01-01") + (hours * 3.6e12).astype("timedelta64[ns]")
    model = Hawkes().fit(Events(times, unit="hours"))
    assert model.log_likelihood(Events(times, unit="days")) == pytest.approx(model.log_likelihood_)
    late = Events(times[200:], window=(times[199], times[-1]), history=Events(times[:200], unit="days"), unit="s")
    assert model.log_likelihood(late) + model.log_likelihood(times[:200]) == pytest.approx(model.log_likelihood_)
    edges = times[-1] + np.array([0, 2], "timedelta64[h]")
    means = [model.forecast(Events(times, unit=unit), edges, n_samples=1).mean for unit in ("hours", "days")]
    assert means[0] == pytest.approx(means[1])


def test_lists():
    events = Events.from_lists([[3, 1], [], [2]])
    assert (events.types.tolist(), events.n_types) == ([0, 2, 0], 3)
    assert [times.tolist() for times in events.to_lists()] == [[1, 3], [], [2]]
    assert Events.from_lists({"b": [1], "a": [2]}).type_labels.tolist() == ["b", "a"]
    nested = Events.from_lists([[[1], [2]], [[], [0.5]]], window=(0, 3))
    assert (nested.sequences.tolist(), nested.types.tolist()) == ([0, 0, 1], [0, 1, 1])


def test_an_open_side_of_the_window_is_the_event_there():
    assert (Events([1, 2], window=(0, None)).window, Events([1, 2], window=(None, 3)).window) == ((0, 2), (1, 3))


def test_windows_of_several_sequences():
    times, sequences = [1, 5, 3, 9], ["a", "a", "b", "b"]
    with pytest.raises(ValueError, match=r'"shared".*"each"'):
        Events(times, sequences=sequences)
    assert Events(times, sequences=sequences, window="shared").window == (1, 9)
    assert Events(times, sequences=sequences, window="each").ends.tolist() == [5, 9]
    for ends in ([6, 10], {"b": 10, "a": 6}, pd.Series({"b": 10, "a": 6})):
        assert Events(times, sequences=sequences, window=(0, ends)).ends.tolist() == [6, 10]
    with pytest.raises(ValueError, match="do not overlap"):
        Events([1, 2, 3, 4], sequences=sequences, window="shared")


def test_history_is_matched_by_label():
    history = Events([0, 0.5], ["z", "x"], ["b", "a"], window=(0, 1))
    events = Events([2, 3], ["x", "x"], ["a", "b"], window=(1, 4), history=history)
    whole = events.with_history()
    assert (whole.times.tolist(), whole.types.tolist()) == ([0.5, 2, 0, 3], ["x", "x", "z", "x"])
    with pytest.raises(ValueError, match=r"history\[0\] is 2"):
        Events([1, 3], history=Events([2]))


def test_the_first_event_as_history():
    events = Events([1, 2, 5, 7], sequences=[0, 0, 1, 1], window=(0, 9)).after_first()
    assert (events.times.tolist(), events.history.times.tolist(), events.starts.tolist()) == ([2, 7], [1, 5], [1, 5])
    assert len(events.after_first()) == 2


@pytest.mark.parametrize(("tick", "origin"), [(1, 0), (0.001, 1.7e9), (1 / 3600, 0), (60, 17)])
def test_resolution_is_inferred_from_ties_on_a_grid(tick, origin):
    times = np.random.default_rng(0).uniform(0, 2000, 500)
    events = Events(np.floor(times) * tick + origin)
    assert events.resolution == pytest.approx(tick, rel=1e-3)
    assert len(np.unique(events.spread().times)) == 500
    assert Events(np.r_[times, times[:50]]).resolution == 0


def test_round_the_clock_and_daily_data_have_no_closed_hours():
    rng = np.random.default_rng(0)
    bursts = Hawkes.from_params(1e-5, 0.95, 0.01).simulate(20 * 86_400, seed=0).times
    for offsets in (bursts.astype("timedelta64[s]"), rng.integers(0, 300, 500).astype("timedelta64[D]")):
        assert Events(np.datetime64("2020-01-01") + offsets).n_sequences == 1


def test_opening_hours_follow_daylight_saving():
    moments = pd.to_datetime(["2024-03-08 10:00", "2024-03-11 10:00"]).tz_localize("America/New_York")
    events = Events(moments, hours=("9:30", "16:00"), unit="hours")
    assert (events.times - events.starts).tolist() == [0.5, 0.5]
    assert events.sequence_labels.tolist() == ["2024-03-08", "2024-03-11"]


def test_arrays_stay_read_only():
    for events in (Events([1, 2]), pickle.loads(pickle.dumps(Events([1, 2])))):
        with pytest.raises(ValueError, match="read-only"):
            events.type_codes[0] = 7


@given(ROWS, st.integers(0, 2**30))
def test_complementary_rows_split_the_likelihood(rows, bits):
    columns = map(list, zip(*rows, strict=True))
    events = Events(*columns, window=(-2, 20), sequence_labels=range(5), resolution=0).between(-1)
    model = Hawkes.from_params([0.3, 0.2, 0.1], np.full((3, 3), 0.2), 0.7, type_labels=["a", "b", "c"])
    chosen = (bits >> np.arange(len(events))) % 2 == 1
    parts = [events[mask] for mask in (chosen, ~chosen) if mask.any()]
    assert sum(map(model.log_likelihood, parts)) == pytest.approx(model.log_likelihood(events))


def test_scikit_learn_can_cross_validate():
    from sklearn.model_selection import GridSearchCV

    events = Hawkes.from_params(0.5, 0.6, 2.0).simulate(1000, seed=0)
    assert GridSearchCV(Hawkes(), {"decay": [0.1, 2, 40]}, cv=3).fit(events).best_params_ == {"decay": 2}


def test_the_last_sequence_as_lists():
    events = Events([1, 2, 3], sequences=["a", "b", "b"], window=(0, 4))
    assert events.to_lists(-1)[0].tolist() == [2, 3]
    with pytest.raises(ValueError, match="among 2 sequences"):
        events.to_lists(2)


@pytest.mark.parametrize("times", [5.0, {1, 2}, iter([1, 2]), [Events([1]), Events([2])]])
def test_what_is_no_list_of_times_is_refused(times):
    with pytest.raises(ValueError, match=r"flat list|list of them"):
        Hawkes().fit(times)
