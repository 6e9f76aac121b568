"""What is labelled is matched by label, and what is masked is missing."""

import datetime as dt
import enum

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pointproc import Events, InputError
from pointproc.events import matching
from pointproc.events.by_label import in_order
from pointproc.events.labels import plain_list

Side = enum.Enum("Side", "sell buy")
CONTAINERS = {
    "list": lambda array: array.tolist(),
    "NumPy": np.array,
    "objects": lambda array: array.astype(object),
    "masked": np.ma.array,
    "pandas": pd.Series,
    "categorical": lambda array: pd.Series(array).astype("category"),
    "pandas on Arrow": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(array))),
    "Polars": pl.Series,
    "Arrow": pa.array,
    "Arrow dictionary": lambda array: pa.array(array).dictionary_encode(),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize(
    "labels",
    [
        np.array(["a", "b", "c"]),
        np.array([5, 2**63 + 1, 2**63 + 2], np.uint64),
        np.array([-(2**62), 0, 2**62 + 1]),
        np.array(["2024-01-01", "2024-01-02", "2024-01-02T10:00"], "datetime64[us]"),
    ],
)
def test_labels_are_the_same_from_every_container(container, labels):
    events = Events([1, 2, 3, 4], CONTAINERS[container](labels[[2, 0, 1, 2]]))
    assert plain_list(events.type_labels) == plain_list(labels)
    assert events.type_codes.tolist() == matching.type_codes(events, labels).tolist() == [2, 0, 1, 2]


def test_labels_without_an_order():
    assert Events([1, 2], list(Side)).type_labels.tolist() == [Side.buy, Side.sell]
    assert Events([1, 2, 3], [("a", 1), 7, dt.date(2020, 1, 1)]).n_types == 3


@pytest.mark.parametrize("name", ["times", "types", "sequences", "marks"])
def test_masked_entries_are_missing(name):
    with pytest.raises(InputError, match=rf"{name}\[1\] is missing"):
        Events(**{"times": [1, 2, 3], name: np.ma.masked_equal([1, 2, 3], 2)}, window=(0, 4))


@pytest.mark.parametrize("types", [["a", pd.NA], pa.array(["a", None]), pa.array([1, None]), pl.Series([True, None])])
def test_missing_labels(types):
    with pytest.raises(InputError, match=r"types must not be missing, but types\[1\]"):
        Events([1, 2], types)


def test_edges_by_label():
    events = Events([0, 1, 3, 10, 12], sequences=list("bbbaa"), window=(pd.Series({"b": 0, "a": 10}), 20))
    for ends in (pd.Series({"b": 2, "a": 15}), {"b": 2, "a": 15}, pd.Series([15, 2]), [15, 2]):
        assert events.between(end=ends).ends.tolist() == [15, 2]
    with pytest.raises(InputError, match="no value for the sequence 'a'"):
        events.between(pd.Series({"b": 2, "c": 15}))


def test_a_frame_is_matched_along_both_axes():
    frame = pd.DataFrame([[1, 2], [3, 4]], index=["b", "a"], columns=["a", "b"])
    assert np.asarray(in_order("mask", frame, np.array(["a", "b"]))).tolist() == [[3, 4], [1, 2]]
    with pytest.raises(InputError, match="order of the types"):
        in_order("mask", pl.DataFrame({"b": [1, 2], "a": [3, 4]}), np.array(["a", "b"]))


def test_series_whose_indexes_differ_are_refused():
    frame = pd.DataFrame({"time": [2, 1], "type": ["b", "a"]})
    with pytest.raises(InputError, match="different indexes"):
        Events(frame["time"].sort_values(), frame["type"])
    assert Events(frame["time"].set_axis([7, 8]), frame["type"]).types.tolist() == ["a", "b"]


def test_numbers_match_their_digits_only_where_nothing_matches_exactly():
    assert matching.type_codes(Events([1, 2], [2, 1]), np.array(["1", "2", "other"])).tolist() == [1, 0]
    assert matching.type_codes(Events([1, 2], [1, "1"]), np.array(["1", 1], object)).tolist() == [1, 0]


def test_an_unnamed_sequence_is_new():
    known, named = np.arange(3), Events([1], sequences=[0])
    assert matching.sequence_positions(Events([1]), known).tolist() == [-1]
    assert matching.sequence_positions(named, known).tolist() == [0]
    assert matching.sequence_positions(Events([2], history=named), known).tolist() == [0]


def test_all_that_is_given_is_copied():
    given = {"times": np.array([1.0, 2]), "marks": np.ones(2), "types": np.array([0, 1]), "type_labels": np.arange(2)}
    events = Events(**given)
    for array in given.values():
        array += 1
    assert [events.times.tolist(), events.marks.tolist(), events.types.tolist()] == [[1, 2], [1, 1], [0, 1]]
