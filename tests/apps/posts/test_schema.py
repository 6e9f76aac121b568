"""Order, sources, repeats and the end of observation."""

from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pointproc.apps.posts import as_posts, read_posts
from tests.apps.posts.samples import FIELDS, ROWS, as_csv, saved

START = datetime(2015, 3, 4, tzinfo=UTC)


def table(rows):
    """Posts from (thread, post, parent, hour)."""
    rows = [(*row[:3], None if row[3] is None else START + timedelta(hours=row[3]), "x") for row in rows]
    schema = dict.fromkeys(FIELDS[:5], pl.String) | {"created_at": pl.Datetime("us", "UTC")}
    return pl.DataFrame(rows, schema=schema, orient="row")


def test_odd_replies_stay_in_their_thread():
    rows = [("s", "late", "gone", 3), ("s", "stub", "s", None), ("s", "s", "outside", 1), ("s", "early", "s", 0)]
    posts = as_posts(table(rows))
    assert posts.select("post_id", "parent_id", "is_source", "hours", "row").rows() == [
        ("s", None, True, 0, 2),
        ("early", "s", False, -1, 3),
        ("late", "gone", False, 2, 0),
        ("stub", "s", False, None, 1),
    ]


@given(
    st.lists(st.tuples(st.integers(0, 3), st.none() | st.integers(0, 12), st.none() | st.integers(0, 4)), min_size=1)
)
def test_order_agrees_with_a_plain_twin(drawn):
    rows = [(str(t), str(i), None if p is None else str(p), h) for i, (t, p, h) in enumerate(drawn)]
    expected = []
    for thread in dict.fromkeys(row[0] for row in rows):
        members = sorted((row for row in rows if row[0] == thread), key=lambda row: (row[3] is None, row[3] or 0))
        source = [row for row in members if row[1] == thread] or [row for row in members if row[2] in (None, row[1])]
        members = source[:1] + [row for row in members if row not in source[:1]]
        origin = next((row[3] for row in members if row[3] is not None), None)
        expected += [(row[1], row in source[:1], None if row[3] is None else row[3] - origin) for row in members]
    assert as_posts(table(rows)).select("post_id", "is_source", "hours").rows() == expected


def test_long_threads_keep_the_order_of_ties():
    hours = np.random.default_rng(0).integers(0, 40, 999).tolist()
    rows = [(f"t{i % 3}", f"p{i}", "gone", hour) for i, hour in enumerate(hours)]
    expected = sorted(rows, key=lambda row: (row[0], row[3]))
    assert as_posts(table(rows))["post_id"].to_list() == [row[1] for row in expected]


def test_a_post_in_two_files_counts_once(tmp_path, caplog):
    unlabelled = [[*row[:5], None, "dev"] for row in ROWS[:2]]
    first = saved(tmp_path, "a.csv", as_csv(unlabelled, [*FIELDS, "split"]))
    second = saved(tmp_path, "b.csv", as_csv([[*row, "test"] for row in ROWS], [*FIELDS, "split"]))
    posts = read_posts([first, second])
    assert posts["stance"].to_list() == [row[5] for row in ROWS]
    assert set(posts["split"]) == {"test"}
    assert "repeated posts, counted once: 2" in caplog.text


def test_each_file_has_its_own_end(tmp_path):
    posts = read_posts([saved(tmp_path, "a.csv", as_csv(ROWS[:2])), saved(tmp_path, "b.csv", as_csv(ROWS[3:]))])
    assert posts["as_of"].dt.to_string("%H:%M").to_list() == ["10:05", "10:05", "23:30", "23:30"]
    assert posts["event"].to_list() == ["a", "a", "b", "b"]
    assert as_posts(posts.head(1))["as_of"].equals(posts["as_of"].head(1))


def test_nothing_after_as_of_is_read(caplog):
    early = [("s", "s", None, 0), ("s", "a", "s", 1)]
    later = [("s", "b", "s", 2), ("t", "t", None, 3), ("s", "stub", "s", None)]
    end = START + timedelta(hours=1.5)
    assert as_posts(table(later + early), as_of=end).equals(as_posts(table(early), as_of=end))
    assert "left out: 2" in caplog.text
    assert "may be later: 1" in caplog.text
    with pytest.raises(ValueError, match="no post is as early as"):
        as_posts(table(early), as_of="2014-01-01")


def test_threads_from_a_chain_50_000_deep():
    rows = [(None, f"p{i}", f"p{i - 1}" if i else None, i / 3600) for i in reversed(range(50_000))]
    posts = as_posts(table([*rows, (None, "x", "gone", 0)]).drop("thread_id"), parent_column="parent_id")
    assert dict(posts["thread_id"].value_counts().rows()) == {"p0": 50_000, "gone": 1}


def test_a_circle_of_replies_is_refused():
    with pytest.raises(ValueError, match="circle of replies"):
        as_posts(table([(None, "a", "b", 0), (None, "b", "a", 1)]).drop("thread_id"), parent_column="parent_id")
