"""Each platform's export, on invented posts."""

import pytest
from xopen import zstd

from pointproc.apps.posts import read_posts, read_reference
from pointproc.apps.tables.json_records import MAX_DEPTH
from tests.apps.posts.samples import as_csv, as_jsonl, saved


def shape(posts):
    return posts.select("thread_id", "post_id", "parent_id", "hours", "text").rows()


def at(hour):
    return f"2024-05-01T{hour:02}:00:00.000Z"


def tweet(id, thread, hour, text, **references):
    referenced = [{"type": kind, "id": other} for kind, other in references.items()]
    fields = {"id": id, "conversation_id": thread, "created_at": at(hour), "text": text, "edit_history_tweet_ids": [id]}
    return fields | ({"referenced_tweets": referenced} if referenced else {})


SOURCE = tweet("10", "10", 1, "Dam burst")
REPLY = tweet("11", "10", 2, "Not tr…", quoted="5", replied_to="10") | {"note_tweet": {"text": "Not true at all"}}
DEEPER = tweet("12", "10", 3, "Sure?", replied_to="11")
X = [("10", "10", None, 0, "Dam burst"), ("10", "11", "10", 1, "Not true at all"), ("10", "12", "11", 2, "Sure?")]


def test_x_pages_take_the_source_from_includes(tmp_path, caplog):
    pages = [
        {"data": [DEEPER], "includes": {"tweets": [REPLY]}, "meta": {"result_count": 1}},
        {"data": [REPLY], "includes": {"tweets": [SOURCE, tweet("5", "5", 0, "Old")]}, "errors": [{"value": "9"}]},
        {"meta": {"result_count": 0}},
    ]
    assert shape(read_posts(saved(tmp_path, "x.jsonl", as_jsonl(pages)))) == X
    assert "quoted posts of other threads, left out: 1" in caplog.text
    assert "deleted, withheld or not fetched: 1" in caplog.text
    assert "repeated" not in caplog.text


def test_x_flattened(tmp_path):
    reply = REPLY | {"referenced_tweets": [{"type": "replied_to", **SOURCE}]}
    assert shape(read_posts(saved(tmp_path, "x.jsonl", as_jsonl([DEEPER, reply])))) == X


def test_a_flat_table_with_x_names_keeps_its_other_columns(tmp_path):
    rows = [
        {"id": "11", "conversation_id": "10", "reply_to": "10", "created_at": at(1), "text": "No", "meta": {"a": 1}}
    ]
    assert shape(read_posts(saved(tmp_path, "x.jsonl", as_jsonl(rows)))) == [("10", "11", "10", 0, "No")]


def test_x_without_times_names_the_field(tmp_path):
    with pytest.raises(ValueError, match=r"x\.json, line 1: a post has no field 'created_at'"):
        read_posts(saved(tmp_path, "x.json", {"data": [{"id": "1", "text": "a"}]}))


def uri(key):
    return f"at://did:plc:abc/app.bsky.feed.post/{key}"


def node(key, parent, hour, replies=None, count=None):
    record = {"text": f"post {key}", "createdAt": at(hour)}
    if parent is not None:
        record["reply"] = {"root": {"uri": uri(0)}, "parent": {"uri": uri(parent)}}
    view = {"uri": uri(key), "record": record, "replyCount": len(replies or ()) if count is None else count}
    return {"$type": "app.bsky.feed.defs#threadViewPost", "post": view} | ({"replies": replies} if replies else {})


def test_bluesky(tmp_path, caplog):
    stubs = [{"uri": uri(8), "notFound": True}, {"uri": uri(9), "blocked": True, "author": {"did": "did:plc:x"}}]
    thread = node(1, 0, 2, [node(2, 1, 3, count=4), *stubs]) | {"parent": node(0, None, 1, count=1)}
    posts = read_posts(saved(tmp_path, "b.json", {"thread": thread}))
    assert shape(posts) == [(uri(0), uri(i), uri(i - 1) if i else None, i, f"post {i}") for i in range(3)]
    assert posts["cut"].to_list() == [False, False, True]
    assert "blocked or not found, left out: 2" in caplog.text
    assert "replies are missing" in caplog.text


def test_bluesky_search_results(tmp_path):
    found = {"posts": [node(1, 0, 2)["post"], node(0, None, 1)["post"]], "cursor": "2"}
    assert read_posts(saved(tmp_path, "b.json", found))["post_id"].to_list() == [uri(0), uri(1)]


def nested(depth):
    opening = [
        as_jsonl([node(i, i - 1 if i else None, 1, count=1)]).strip()[:-1] + ', "replies": [' for i in range(depth)
    ]
    return '{"thread": ' + "".join(opening) + "]}" * depth + "}"


def test_bluesky_at_its_greatest_depth_and_past_our_limit(tmp_path):
    depth = min(1001, MAX_DEPTH // 2 - 10)
    assert len(read_posts(saved(tmp_path, "b.json", nested(depth)))) == depth
    with pytest.raises(ValueError, match=f"depth limit of {MAX_DEPTH:,}"):
        read_posts(saved(tmp_path, "b.json", '{"thread": ' * 500_000 + "1" + "}" * 500_000))


def status(id, parent, hour, content="<p>x</p>", replies=0):
    return {"id": id, "in_reply_to_id": parent, "created_at": at(hour), "content": content, "replies_count": replies}


def test_mastodon_status_and_context_in_one_file_or_two(tmp_path):
    own = status("2", "1", 2, '<p><a href="x">@<span>ann</span></a> 1 &lt; 2<br />ok</p><p>&amp; so</p>', replies=1)
    context = {"ancestors": [status("1", None, 1, replies=1)], "descendants": [status("3", "2", 3)]}
    expected = [("1", "1", None, 0, "x"), ("1", "2", "1", 1, "@ann 1 < 2\nok\n\n& so"), ("1", "3", "2", 2, "x")]
    for paths in (
        [saved(tmp_path, "replies/status.json", own), saved(tmp_path, "replies/context.json", context)],
        tmp_path / "replies",
        saved(tmp_path, "both.json", {"status": own, "context": context}),
        saved(tmp_path, "merged.json", {"status": own, **context}),
        saved(tmp_path, "lines.jsonl", as_jsonl([own, context])),
    ):
        posts = read_posts(paths)
        assert shape(posts) == expected
        assert not posts["cut"].any()


@pytest.mark.parametrize(("replies", "cut"), [(50, False), (59, True), (60, True), (61, False)])
def test_mastodon_cut_at_60(tmp_path, replies, cut):
    context = {"ancestors": [], "descendants": [status(str(100 + i), "1", 2) for i in range(replies)]}
    posts = read_posts(saved(tmp_path, "m.json", context))
    assert set(posts["thread_id"]) == {"1"}
    assert posts["cut"].any() == cut


SUBMISSION = {
    "id": "1e5234",
    "title": "Dam burst",
    "selftext": "I heard",
    "created_utc": 1714525200,
    "subreddit": "news",
}
COMMENTS = [
    {"id": "c1", "link_id": "t3_1e5234", "parent_id": "t3_1e5234", "body": "No", "created_utc": "1714528800"},
    {"id": "c2", "link_id": "t3_1e5234", "parent_id": "t1_c1", "body": "[deleted]", "created_utc": 1714532400.0},
]
REDDIT = [
    ("1e5234", "1e5234", None, 0, "Dam burst\n\nI heard"),
    ("1e5234", "c1", "1e5234", 1, "No"),
    ("1e5234", "c2", "c1", 2, None),
]


def dump(items):
    """Compressed with the long window of the real dumps."""
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return packer.compress(as_jsonl(items).encode()) + packer.flush()


def test_reddit_dumps(tmp_path):
    posts = read_posts([saved(tmp_path, "RC.zst", dump(COMMENTS)), saved(tmp_path, "RS.zst", dump([SUBMISSION]))])
    assert shape(posts) == REDDIT
    assert posts["as_of"].n_unique() == 1
    assert posts["event"][0] == "r/news"
    assert shape(read_posts(saved(tmp_path, "all.jsonl", as_jsonl([*COMMENTS, SUBMISSION])))) == REDDIT


def test_reddit_listing(tmp_path):
    def listing(kind, data):
        return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": data}]}}

    page = [listing("t3", SUBMISSION), listing("t1", COMMENTS[0] | {"replies": listing("t1", COMMENTS[1])})]
    assert shape(read_posts(saved(tmp_path, "r.json", page))) == REDDIT


def test_4cat(tmp_path):
    fields = ["id", "thread_id", "timestamp", "unix_timestamp", "link", "body", "author", "is_reply"]
    rows = [
        ["11", "10", "2024-05-01 04:00:00", 1714528800, "", "No", "b", "yes"],
        ["10", "10", "2024-05-01 03:00:00", 1714525200, "", "Dam burst", "a", "no"],
    ]
    posts = read_posts(saved(tmp_path, "4cat.csv", as_csv(rows, fields)))
    assert shape(posts) == [("10", "10", None, 0, "Dam burst"), ("10", "11", None, 1, "No")]
    assert posts["created_at"][0].hour == 1  # from the Unix time, not from the server's local one


def test_replies_after_as_of_are_not_missing(tmp_path):
    path = saved(tmp_path, "b.json", {"thread": node(0, None, 1, [node(1, 0, 2), node(2, 0, 3)], count=2)})
    posts = read_posts([path, path], as_of=read_posts(path)["created_at"][1])
    assert posts["cut"].to_list() == [False, False]


def test_a_reference_may_be_an_export_though_columns_are_named(tmp_path):
    path = saved(tmp_path, "b.json", {"thread": node(0, None, 1, [node(1, 0, 2)], count=1)})
    assert read_reference(path, time_column="sent").equals(read_posts(path))
