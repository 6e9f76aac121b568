"""What a desk's folder holds: repeated pulls, edits, error answers, cut lines and threads with gaps."""

import json

import pytest

from pointproc.apps.posts import read_posts, write_posts
from tests.apps.posts.samples import as_csv, as_jsonl, saved
from tests.apps.posts.test_exports import COMMENTS, SOURCE, SUBMISSION, at, node, status, tweet


def page(replies, likes, *others):
    return {"data": [SOURCE | {"public_metrics": {"reply_count": replies, "like_count": likes}}, *others]}


REPLY = tweet("11", "10", 2, "No", replied_to="10")


@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_counts_win_in_any_order_of_files(tmp_path, order):
    def counts(*pages):
        paths = [saved(tmp_path, f"{number}.json", one) for number, one in enumerate(pages)]
        return read_posts(paths[::order]).select("reply_count", "like_count", "cut").row(0)

    assert counts(page(3, 9), page(1, 5, REPLY)) == (1, 5, False)
    assert counts(page(0, 5), page(2, 9)) == (2, 9, True)


def test_the_last_copy_in_a_file_is_the_latest(tmp_path):
    assert read_posts(saved(tmp_path, "x.jsonl", as_jsonl([page(0, 9), page(0, 5)])))["like_count"].item() == 5


def test_replies_to_any_version_of_an_edited_post(tmp_path):
    edit = tweet("15", "15", 2, "Dam leaks") | {"edit_history_tweet_ids": ["10", "15"]}
    paths = [
        saved(tmp_path, "b.jsonl", as_jsonl([edit, tweet("16", "15", 3, "No", replied_to="15")])),
        saved(tmp_path, "a.json", SOURCE),
    ]
    assert read_posts(paths).select("thread_id", "parent_id", "hours", "text").rows() == [
        ("10", None, 0, "Dam leaks"),
        ("10", "10", 2, "No"),
    ]
    assert read_posts(paths, as_of=at(1))["text"].to_list() == ["Dam burst"]


ERRORS = [
    {"title": "Too Many Requests", "detail": "Too Many Requests", "type": "about:blank", "status": 429},
    {"errors": [{"message": "Rate limit exceeded", "code": 88}]},
    {"error": "NotFound", "message": "Post not found"},
    {"error": "Record not found"},
    {"message": "Forbidden", "error": 403},
    {"error": {"code": 403, "message": "Comments are disabled", "errors": [{"message": "Comments are disabled"}]}},
]


@pytest.mark.parametrize("error", ERRORS)
def test_saved_error_answers_are_counted(tmp_path, caplog, error):
    assert len(read_posts(saved(tmp_path, "pulls/a.jsonl", as_jsonl([error, page(0, 0), error])))) == 1
    assert "saved error answers, passed over: 2" in caplog.text
    with pytest.raises(ValueError, match="only an error answer"):
        read_posts(saved(tmp_path, "pulls/b.json", error))
    assert len(read_posts(tmp_path / "pulls")) == 1


@pytest.mark.parametrize(
    "bad",
    [
        b'{"data": {"id": "12", "text": "cut of',
        '{"data": {"id": "12", "text": "é'.encode()[:-1] + b"\xa9",
        b"<html><body>502 Bad Gateway</body></html>",
        json.dumps(tweet("12", "10", 3, "x") | {"created_at": "0001-01-01T00:00:00Z"}).encode(),
        json.dumps(tweet(None, "10", 3, "x")).encode(),
    ],
)
def test_one_bad_record_costs_only_itself(tmp_path, caplog, bad):
    content = as_jsonl([SOURCE]).encode() + bad + b"\n" + as_jsonl([REPLY]).encode()
    assert read_posts(saved(tmp_path, "x.jsonl", content))["post_id"].to_list() == ["10", "11"]
    assert "records that could not be read: 1" in caplog.text
    assert "line 2" in caplog.text


def test_a_file_cut_inside_a_character(tmp_path):
    content = (as_jsonl([SUBMISSION]) + '{"id": "c1", "body": "é').encode()[:-1]
    assert len(read_posts(saved(tmp_path, "r.jsonl", content))) == 1


@pytest.mark.parametrize("indent", [None, 1])
def test_a_cut_array_is_refused_since_its_loss_is_unknown(tmp_path, indent):
    with pytest.raises(ValueError, match="broken JSON"):
        read_posts(saved(tmp_path, "x.json", json.dumps([SOURCE, REPLY], indent=indent)[:-30]))


def test_bluesky_takes_the_earlier_of_the_two_times(tmp_path):
    views = [node(key, None, hour)["post"] | {"indexedAt": at(5)} for key, hour in ((0, 4), (1, 23))]
    assert read_posts(saved(tmp_path, "b.jsonl", as_jsonl(views)))["created_at"].dt.hour().to_list() == [4, 5]


def test_fetching_what_a_stub_stands_for_closes_the_gap(tmp_path):
    more = {"kind": "more", "data": {"id": "c1", "parent_id": "t3_1e5234", "children": ["c1", "c2"]}}
    first = saved(
        tmp_path, "a.json", {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": SUBMISSION}, more]}}
    )
    for fetched, cut in ((1, True), (2, False)):
        things = [{"kind": "t1", "data": comment} for comment in COMMENTS[:fetched]]
        posts = read_posts([first, saved(tmp_path, "b.json", {"json": {"errors": [], "data": {"things": things}}})])
        assert (len(posts), posts["cut"].any()) == (1 + fetched, cut)


@pytest.mark.parametrize(("counted", "cut"), [(2, False), (3, True)])
def test_reddit_counts_comments_at_any_depth(tmp_path, counted, cut):
    records = [SUBMISSION | {"num_comments": counted}, *COMMENTS]
    fields = ["id", "created_utc", "title", "selftext", "num_comments", "link_id", "parent_id", "body"]
    for content in (as_jsonl(records), as_csv([[record.get(key) for key in fields] for record in records], fields)):
        posts = read_posts(saved(tmp_path, "r.dat", content))
        assert (posts["cut"].any(), posts["text"].count(), posts["thread_id"].n_unique()) == (cut, 2, 1)


def test_a_video_with_comments_and_replies_from_three_calls(tmp_path):
    def comment(id, **links):
        return {"id": id, "snippet": {"textDisplay": "No &amp; no", "publishedAt": at(2), **links}}

    video = {"kind": "youtube#video", "id": "v", "snippet": {"title": "Dam", "publishedAt": at(1)}}
    thread = {"snippet": {"videoId": "v", "totalReplyCount": 1, "topLevelComment": comment("a")}}
    items = [video | {"statistics": {"commentCount": "2"}}, thread, comment("a.b", parentId="a")]
    posts = read_posts([saved(tmp_path, f"{number}.json", {"items": [item]}) for number, item in enumerate(items)])
    assert posts.select("thread_id", "parent_id", "text", "cut").rows() == [
        ("v", None, "Dam", False),
        ("v", "v", "No & no", False),
        ("v", "a", "No & no", False),
    ]


def test_mastodon_limits_of_ancestors_and_depth(tmp_path):
    chain = [status(str(number), str(number - 1), 1) for number in range(2, 42)]
    for context, cut in (
        ({"ancestors": chain, "descendants": []}, True),
        ({"ancestors": [], "descendants": chain[:20]}, True),
        ({"ancestors": [], "descendants": chain[:19]}, False),
    ):
        posts = read_posts(saved(tmp_path, "m.json", context))
        assert (posts["cut"].any(), posts["is_source"].any()) == (cut, False)


def test_a_table_written_as_of_an_earlier_hour_is_not_cut(tmp_path):
    write_posts(read_posts(saved(tmp_path, "x.json", page(1, 0, REPLY)), as_of=at(1)), tmp_path / "p.csv")
    assert read_posts(tmp_path / "p.csv").select("reply_count", "cut").row(0) == (1, False)


def test_no_reply_stands_in_for_a_source_whose_id_is_known(tmp_path):
    root, reply = "1900486000000000001", "1900486000000000002"
    for content in (
        {"data": [tweet(reply, root, 2, "Not true")]},
        as_csv([[root, reply, at(2), "Not true"]], ["conversation_id", "id", "created_at", "text"]),
    ):
        posts = read_posts(saved(tmp_path, "x.dat", content))
        assert posts.select("thread_id", "parent_id", "is_source").row(0) == (root, root, False)


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        (["post_id", "id", "created_at", "text"], {}),
        (["post_id", "name", "created_at", "text"], {}),
        (["Video ID", "Comment ID", "Published At", "Comment"], {}),
        (["post_id", "comment_id", "created_at", "text"], {"thread_column": "post_id", "id_column": "comment_id"}),
        (["post_id", "name", "created_at", "text"], {"thread_column": "post_id", "id_column": "none"}),
    ],
)
def test_tables_of_comments_count_once_when_pulled_again(tmp_path, fields, options):
    rows = [["aaa", "c1", at(1), "Sure?"], ["aaa", "c2", at(2), "No"], ["aaa", "c3", at(3), "Yes"]]
    paths = [saved(tmp_path, "a.csv", as_csv(rows[:2], fields)), saved(tmp_path, "b.csv", as_csv(rows[::-1], fields))]
    posts = read_posts(paths, **options)
    assert posts.select("thread_id", "parent_id", "text").rows() == [("aaa", "aaa", row[3]) for row in rows]
