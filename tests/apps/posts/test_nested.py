"""Nested posts of any shape are read or refused, never dropped."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pointproc.apps.posts import read_posts
from pointproc.utils.errors import InputError
from tests.apps.posts.samples import as_jsonl, saved
from tests.apps.posts.test_exports import COMMENTS, REPLY, SOURCE, SUBMISSION, at
from tests.apps.posts.test_spread import SPREAD

TOP = {"id": "a", "created_at": at(1), "text": "Dam burst"}
BELOW = {"id": "b", "created_at": at(2), "text": "Not true"}

SHAPES = {
    "list": [TOP | {"replies": [BELOW]}],
    "one reply": TOP | {"reply": BELOW},
    "by id": TOP | {"children": {"b": BELOW}},
    "edges": TOP | {"comments": {"count": 1, "edges": [{"node": BELOW}]}},
    "any name": TOP | {"antworten": [BELOW]},
    "other fields": TOP | {"comments": [{"comment_id": "b", "timestamp": 1714528800, "body": "Not true"}]},
    "no ids": TOP | {"comments": [{"post_id": "a", "text": "Not true"}]},
    "bare text": TOP | {"comments": ["Not true"]},
    "beside": {"post": TOP, "comments": [BELOW]},
    "beside a page": {"post": TOP, "data": [BELOW | {"thread_id": "a", "parent_id": "a"}]},
    "under a thread": {"thread_id": "a", "title": "A thread", "posts": [TOP, BELOW | {"parent_id": "a"}], "size": 2},
    "wrapped": {"message": "ok", "query": "dam", "page": 1, "results": [TOP | {"replies": [BELOW]}]},
    "in a page of X": {"data": [TOP | {"replies": [BELOW]}]},
    "parent inside": BELOW | {"parent": TOP},
    "title alone": {"id": "a", "created_at": at(1), "title": "Dam burst", "comments": [BELOW]},
}


@pytest.mark.parametrize("name", SHAPES)
def test_shapes(tmp_path, name):
    posts = read_posts(saved(tmp_path, "p.json", SHAPES[name]))
    assert posts.select("thread_id", "parent_id", "text").rows() == [("a", None, "Dam burst"), ("a", "a", "Not true")]


def test_one_nested_reply_late_in_a_flat_file(tmp_path):
    rows = [TOP | {"id": f"p{i}", "thread_id": f"p{i}", "stance": "support"} for i in range(700)]
    rows[650]["replies"] = [BELOW]
    posts = read_posts(saved(tmp_path, "p.jsonl", as_jsonl(rows)))
    assert (posts.filter(thread_id="p650")["post_id"].to_list(), posts["stance"].count()) == (["p650", "b"], 700)


def test_posts_without_a_time_or_a_text_are_kept_or_counted(tmp_path, caplog):
    records = [TOP | {"replies": [BELOW]}, {"id": "c", "text": "Undated"}, {"id": "d", "created_at": at(1)}]
    assert read_posts(saved(tmp_path, "p.json", {"results": records}))["post_id"].to_list() == ["a", "b", "c"]
    assert "an id but no text, left out: 1" in caplog.text


def test_unknown_fields_are_refused_with_the_option_that_reads_them(tmp_path):
    path = saved(tmp_path, "p.json", TOP | {"replies": [{"id": "b", "created_at": at(2), "says": "Not true"}]})
    with pytest.raises(ValueError, match=r"'id, created_at, says'.*--text-column"):
        read_posts(path)
    assert read_posts(path, text_column="says")["text"].to_list() == ["Dam burst", "Not true"]


def test_ids_that_start_again_in_each_thread_are_refused(tmp_path):
    threads = [
        TOP | {"id": name, "replies": [BELOW | {"text": name, "created_at": at(hour)}]}
        for name, hour in zip("xy", (2, 3), strict=True)
    ]
    with pytest.raises(ValueError, match="an id of its own"):
        read_posts(saved(tmp_path, "p.json", threads))


def test_a_platforms_json_is_found_inside_a_tools_wrapper(tmp_path):
    wrapped = {"query": "dam", "fetched": "today", "response": {"data": [SOURCE, REPLY]}}
    assert read_posts(saved(tmp_path, "p.json", wrapped))["parent_id"].to_list() == [None, "10"]
    assert len(read_posts(saved(tmp_path, "p.json", SUBMISSION | {"comments": COMMENTS}))) == 3


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from places(inner, (*path, key))


def replaced(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy


EXPORTS = [*SHAPES.values(), *(content for content, *_ in SPREAD.values() if not isinstance(content, str))]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(EXPORTS), st.sampled_from([None, True, 7, 10**30, 1.5, "", "a b", [], [1], {}, [{}]]))
def test_a_field_of_the_wrong_kind_is_read_or_refused(tmp_path_factory, data, export, value):
    damaged = replaced(export, data.draw(st.sampled_from(list(places(export))[1:])), value)
    path = saved(tmp_path_factory.getbasetemp(), "damaged.json", damaged)
    try:
        posts = read_posts(path)
    except InputError as error:
        assert "damaged.json" in str(error) or "the id" in str(error)
    else:
        assert posts["post_id"].is_unique().all()
        assert not posts["thread_id"].has_nulls()
