"""The compiled passes over the columns of `Events`, and the sort in threads, against NumPy."""

import numpy as np
import pytest

from pointproc import Events, InputError
from pointproc._ext import columns
from pointproc.events import rounding
from pointproc.utils import parallel

LONG = 600_000  # rows, for several tasks


@pytest.mark.parametrize("start", [0.0, -300.0])
@pytest.mark.parametrize("n", [1, 2, 1025, LONG])
def test_falls_and_ties_are_counted(n, start):
    rng = np.random.default_rng(n)
    times = start + np.cumsum(rng.choice([-1.0, 0, 1], n, p=[1e-4, 1e-3, 1 - 11e-4]))
    copy, falls, ties = columns.copied_times(times, 3)
    np.testing.assert_array_equal(copy, times)
    assert (falls, ties) == ((np.diff(times) < 0).sum(), (np.diff(times) == 0).sum())


@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("at", [0, 1, 1024, 1025, 2999])
def test_a_time_that_is_not_finite_is_named(bad, at):
    times = np.arange(3000.0)
    times[at] = bad
    with pytest.raises(InputError, match=rf"finite, but times\[{at}\]"):
        Events(times)


@pytest.mark.parametrize("labels", [[0], [3], [0, 1, 2], [0, 2, 700], [-1, 4], [5, 2**32], [1, 2**63 + 1]])
@pytest.mark.parametrize("n", [40, LONG])
def test_integer_labels_are_coded(labels, n):
    types = np.random.default_rng(0).choice(np.array(labels, np.uint64 if labels[-1] > 2**62 else np.int64), n)
    events = Events(np.arange(float(n)), types)
    assert events.type_labels.tolist() == labels
    np.testing.assert_array_equal(events.types, types)


@pytest.mark.parametrize("n_sequences", [None, 2, 500])
@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_order_is_stable_on_any_threads(n_sequences, is_sorted, n_threads, monkeypatch):
    monkeypatch.setattr(parallel, "threads_for_rows", lambda _: n_threads)
    rng = np.random.default_rng(0)
    times = rng.integers(-50, 5000, 20_000).astype(float)
    times = np.sort(times) if is_sorted else times
    sequences = n_sequences and rng.integers(n_sequences, size=len(times), dtype=np.int32)
    expected = np.lexsort((times,) if sequences is None else (times, sequences))
    np.testing.assert_array_equal(rounding.sort_order(times, sequences), expected)
