"""Unobserved spans, and counts in bins."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

from pointproc import Events, InputError, Poisson
from pointproc.gp import LGCP


def stretches(events):
    return np.column_stack(events.watched).tolist()


@pytest.mark.parametrize("seed", range(10))
def test_watched_and_hidden_time_are_those_of_a_fine_grid(seed):
    rng = np.random.default_rng(seed)
    starts = rng.integers(0, 10, 3)
    ends = starts + rng.integers(0, 30, 3)
    spans = {owner: np.sort(rng.integers(-5, 45, (2, 2))) for owner in (None, 1)}
    events = Events([], sequences=[], sequence_labels=[0, 1, 2], window=(starts, ends), unobserved=spans)
    grid, gaps = np.arange(50) + 0.5, events.watched.between(events.starts, events.ends)
    for sequence in range(3):
        is_inside = (grid > starts[sequence]) & (grid < ends[sequence])
        own = np.r_[spans[None], spans.get(sequence, spans[None])]
        is_hidden = ((grid > own[:, :1]) & (grid < own[:, 1:])).any(axis=0)
        assert events.outline.watched_times[sequence] == np.count_nonzero(is_inside & ~is_hidden)
        assert (gaps.ends - gaps.starts)[gaps.owners == sequence].sum() == np.count_nonzero(is_inside & is_hidden)


def test_every_part_keeps_its_gaps():
    events = Events([1.0, 7, 2, 9], sequences=list("aabb"), window=(0, 10), unobserved={"b": [(3, 6)]}, unit="hours")
    assert stretches(events.take_sequences(1)) == [[0, 0, 3], [0, 6, 10]]
    assert stretches(events.between(4)) == [[0, 4, 10], [1, 6, 10]]
    assert stretches(events.between(4).with_history()) == stretches(events)
    assert stretches(events[3:].in_unit("minutes")) == [[0, 120, 180], [0, 360, 600]]
    later = Events([12.0], window=(10, 15), history=events.take_sequences(1), unobserved=[(13, 14)], unit="hours")
    assert later.with_history().watched.length == 11


def test_an_event_may_lie_on_an_edge_but_not_inside():
    assert Events([1.0, 2.5, 6, 8], unobserved=[(2.5, 6)]).watched.length == pytest.approx(3.5)
    rounded = Events([1, 2, 2, 6], resolution=1, window=(0, 9), unobserved=[(2, 6)])
    assert stretches(rounded.spread()) == [[0, 0, 3], [0, 6, 9]]
    with pytest.raises(InputError, match=r"unobserved, but times\[1\], 3, does"):
        Events([8.0, 3, 1], unobserved=[(2.5, 6)])


def test_gaps_in_date_times():
    events = Events(["2024-01-01", "2024-01-11"], unobserved=[("2024-01-03", "2024-01-08")], unit="days")
    assert Poisson().fit(events).rate_.item() == pytest.approx(2 / 5)


@pytest.mark.parametrize("model", [Poisson(4), LGCP(bins=20, optimize=False)])
def test_the_events_gaps_do_what_those_of_the_fit_do(model):
    times, spans = np.random.default_rng(0).uniform(0, 100, 300), [(20, 45)]
    seen = Events(times[(times < 20) | (times > 45)], window=(0, 100), unobserved=spans)
    whole = Events(times, window=(0, 100))

    def answers(events):
        return [
            model.log_likelihood(events),
            model.residuals(events).statistic,
            *model.forecast(events, [100, 110]).mean[0],
        ]

    model.fit(whole, unobserved=spans)
    expected = answers(whole)
    model.fit(seen)
    assert_allclose(answers(seen), expected)


def test_counts_in_unequal_bins_stay_in_their_bins():
    counts, edges = np.array([[30, 0], [np.nan, np.nan], [5, 40], [0, 0], [20, 20]]), [0, 1, 3, 7, 8, 8.5]
    events = Events.from_counts(counts, edges, unit="days")
    for scale, each in ((1, events), (24, events.in_unit("hours"))):
        spread = each.spread()
        assert spread.window == (0, 8.5 * scale)
        found = np.histogram2d(spread.times / scale, spread.type_codes, [edges, 2])[0]
        assert np.array_equal(found, np.nan_to_num(counts))
    assert_allclose(Poisson().fit(events).rate_, [[55 / 6.5, 60 / 6.5]])


@pytest.mark.parametrize(
    "container", [dict, pd.DataFrame, pl.DataFrame, lambda given: pd.DataFrame(given, dtype="Int64")]
)
def test_named_columns_are_types(container):
    events = Events.from_counts(container({"flu": [2, None, 0], "cold": [0, None, 1]}), [0, 7, 14, 21])
    assert events.type_labels.tolist() == ["flu", "cold"]
    assert events.types.tolist() == ["flu", "flu", "cold"]
    assert (events.resolution, events.watched.length) == (7, 14)


@pytest.mark.parametrize(
    ("counts", "message"),
    [([1, 2, 3], "a row for each of the 2 bins"), ([1, -1], "negative"), ([1, 0.5], "whole"), ([1, 1e9], "limit"),
     ([1, np.inf], "finite"), ([[1, np.nan], [1, 1]], "for all types or for none"), (["a", "b"], "numbers")],
)  # fmt: skip
def test_bad_counts_are_refused(counts, message):
    with pytest.raises(InputError, match=message):
        Events.from_counts(counts, [0, 1, 2])
