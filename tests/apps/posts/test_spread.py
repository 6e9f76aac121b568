"""Reposts and quotes on every platform, and what else a platform tells of a post."""

import json

import polars as pl
import pytest

from pointproc.apps.posts import CheckedPosts, as_posts, read_posts, with_one_now, write_posts
from tests.apps.posts.samples import as_csv, as_jsonl, saved
from tests.apps.posts.test_exports import SOURCE, at, node, status, tweet, uri

CLAIM = "Dam burst"
EPOCH = 1714525200  # the same as at(1)


def bluesky_feed():
    original = node(0, None, 1)["post"] | {"author": {"handle": "ann.example"}, "repostCount": 7, "quoteCount": 2}
    original["record"] |= {"text": CLAIM, "langs": ["en-GB"]}
    embedded = {key: value for key, value in original.items() if key != "record"} | {"value": original["record"]}
    quote = node(5, None, 3)["post"] | {"embed": {"record": {"record": embedded}, "media": {}}}
    quote["record"] |= {"embed": {"record": {"record": {"uri": uri(0)}}}}
    reason = {"by": {"did": "did:plc:bob", "handle": "bob.example"}, "indexedAt": at(2)}
    return {"feed": [{"post": original, "reason": reason}, {"post": quote}]}


def mastodon_timeline():
    original = status("1", None, 1, CLAIM) | {"account": {"acct": "ann"}, "url": "https://example.org/@ann/1"}
    quote = {"quote": {"state": "accepted", "quoted_status": original}}
    return [status("2", None, 2, "") | {"reblog": original}, status("3", None, 3) | quote]


def reddit_crosspost():
    original = {"id": "a", "title": CLAIM, "subreddit": "news", "created_utc": EPOCH, "author": "ann"}
    crosspost = {"id": "b", "created_utc": EPOCH + 60, "crosspost_parent": "t3_a", "crosspost_parent_list": [original]}
    return [original | crosspost]


def telegram_chats():
    message = {"id": 1, "type": "message", "date": at(1), "text": CLAIM, "from": "ann"}
    joined = {"id": 2, "type": "service", "date": at(1), "text": ""}
    forward = message | {"date": at(2), "forwarded_from": "ann", "from": "bob"}
    chats = [{"id": 5, "type": "public_channel", "messages": [message, joined]}, {"id": 6, "messages": [forward]}]
    return {"about": "An export", "chats": {"list": chats}}


def telethon():
    message = {"_": "Message", "id": 1, "peer_id": {"channel_id": 5}, "date": at(1), "message": CLAIM}
    forward = {"peer_id": {"channel_id": 6}, "fwd_from": {"from_id": {"channel_id": 5}, "channel_post": 1}}
    return [message, message | forward | {"date": at(2)}]


def scraped():
    original = {"id": 1, "date": at(1), "rawContent": CLAIM, "user": {"username": "ann"}}
    return [
        {"id": 2, "date": at(2), "rawContent": "RT", "retweetedTweet": original},
        {"id": 3, "date": at(3), "rawContent": "No", "quotedTweet": original},
    ]


def x_page():
    data = [tweet("11", "11", 2, "RT @ann: Dam b…", retweeted="10"), tweet("12", "12", 3, "No", quoted="10")]
    includes = {"tweets": [SOURCE | {"author_id": "7", "lang": "en"}], "users": [{"id": "7", "username": "ann"}]}
    return {"data": data, "includes": includes}


TWARC = ["id", "conversation_id", "created_at", "text", "author.username"]
TWARC += [f"referenced_tweets.{kind}.id" for kind in ("replied_to", "retweeted", "quoted")]
FOURCAT = ["id", "thread_id", "unix_timestamp", "body", "author", "is_retweet", "reply_to", "quote_tweet_id"]

# Each export, with its numbers of reposts and of quotes among them, and what is known of its source.
SPREAD = {
    "x": (x_page(), 2, 1, {"author": "ann", "url": "https://x.com/ann/status/10", "language": "en"}),
    "bluesky": (
        bluesky_feed(),
        2,
        1,
        {"url": "https://bsky.app/profile/did:plc:abc/post/0", "repost_count": 9, "language": "en"},
    ),
    "mastodon": (mastodon_timeline(), 2, 1, {"author": "ann", "url": "https://example.org/@ann/1"}),
    "reddit": (reddit_crosspost(), 1, 0, {"author": "ann", "url": "https://www.reddit.com/comments/a/"}),
    "telegram": (telegram_chats(), 1, 0, {"author": "ann", "url": "https://t.me/c/5/1"}),
    "telethon": (telethon(), 1, 0, {"url": "https://t.me/c/5/1"}),
    "unknown": (scraped(), 2, 1, {"author": "ann"}),
    "twarc-csv": (
        as_csv(
            [
                [10, 10, at(1), CLAIM, "ann", "", "", ""],
                [11, 11, at(2), CLAIM, "bob", "", 10, ""],
                [12, 12, at(3), "No", "cy", "", "", 10],
            ],
            TWARC,
        ),
        2,
        1,
        {"author": "ann", "url": "https://x.com/i/status/10"},
    ),
    "4cat": (
        as_csv(
            [
                [10, 10, EPOCH, CLAIM, "ann", "no", "", ""],
                [11, 11, EPOCH + 1, "RT @ann: Dam b…", "bob", "yes", "ann", ""],
                [12, 12, EPOCH + 2, "No", "cy", "no", "", 10],
            ],
            FOURCAT,
        ),
        2,
        1,
        {"author": "ann"},
    ),
}


@pytest.mark.parametrize("name", SPREAD)
def test_reposts_and_quotes_join_their_original(tmp_path, name):
    content, reposts, quotes, known = SPREAD[name]
    posts = read_posts(saved(tmp_path, "export.dat", content))
    source = posts.row(0, named=True)
    assert (source["text"], source["is_source"]) == (CLAIM, True)
    assert {field: source[field] for field in known} == known
    assert posts["is_repost"].to_list() == [False] + [True] * reposts
    assert posts["is_quote"].sum() == quotes
    assert set(posts["thread_id"]) == set(posts["parent_id"][1:]) == {source["post_id"]}
    write_posts(posts, tmp_path / "p.parquet")
    assert read_posts(tmp_path / "p.parquet").drop("row").equals(posts.drop("row"))


def test_a_quote_with_replies_is_a_thread_and_a_repost_has_no_stance(tmp_path):
    page = x_page()
    page["data"][0]["stance"] = "support"
    page["data"].append(tweet("13", "12", 4, "Right", replied_to="12") | {"stance": "support"})
    posts = read_posts(saved(tmp_path, "x.json", page))
    assert posts.select("thread_id", "post_id", "is_source", "is_repost", "stance").rows() == [
        ("10", "10", True, False, None),
        ("10", "11", False, True, None),
        ("12", "12", True, False, None),
        ("12", "13", False, False, "support"),
    ]


def test_copies_of_an_absent_post_are_one_thread(tmp_path):
    tweets = [{"id_str": str(i), "created_at": at(i), "full_text": f"RT @ann: {text}"} for i, text in enumerate("aab")]
    archive = "window.YTD.tweets.part0 = " + json.dumps([{"tweet": tweet} for tweet in tweets], indent=1)
    saved(tmp_path, "data/tweets.js", archive)
    posts = read_posts(tmp_path)
    assert posts["thread_id"].rle_id().to_list() == [0, 0, 1]
    assert posts["is_repost"].all()


def table(**columns):
    return pl.DataFrame({"post_id": ["a", "b"], "thread_id": "a", "created_at": at(1), "text": "x", **columns})


@pytest.mark.parametrize(
    ("column", "values", "field", "read"),
    [
        (
            "url",
            ["javascript:alert(1)//https://a.example", " HTTPS://a.example/1"],
            "url",
            [None, "HTTPS://a.example/1"],
        ),
        ("link", ["data:text/html,x", "https://a.example/\njavascript:x"], "url", [None, None]),
        ("lang", ["pt-BR", "und"], "language", ["pt", None]),
        ("Likes", ["1,200", "many"], "like_count", [1200, None]),
        ("reply_count", ["1E+03", "1.000,00"], "reply_count", [1000, 1000]),
        ("retweet_count", [3.0, -1.0], "repost_count", [3, None]),
        ("Screen Name", ["@ann", ""], "author", ["ann", None]),
        ("author", [{"name": "ann"}] * 2, "author", [None, None]),
        ("is_retweet", ["no", "YES"], "is_repost", [False, True]),
    ],
)
def test_details_in_a_table(column, values, field, read):
    assert as_posts(table(**{column: values}))[field].to_list() == read


def test_users_text_stays_text_in_a_spreadsheet(tmp_path):
    posts = as_posts(table(author=["=1+1", "-x"], role=["@a", "b"]), keep_columns=["role"])
    write_posts(posts, tmp_path / "p.csv", keep_columns=["role"])
    assert "'=1+1,'@a" in (tmp_path / "p.csv").read_text(encoding="utf-8")
    assert read_posts(tmp_path / "p.csv", keep_columns=["role"])["author", "role"].equals(posts["author", "role"])


def test_further_columns_survive_in_exports_too(tmp_path):
    paths = [saved(tmp_path, "a.jsonl", as_jsonl([SOURCE | {"Claim": "dam"}])), saved(tmp_path, "b.json", telethon())]
    assert read_posts(paths, keep_columns=["claim", "event"])["claim"].to_list() == ["dam", None, None]
    with pytest.raises(ValueError, match="no column 'topic'"):
        read_posts(paths, keep_columns=["topic"])


def test_checked_posts_are_checked_again_only_for_another_end():
    posts = as_posts(table(created_at=[at(1), at(2)]))
    assert as_posts(CheckedPosts(posts), as_of=at(2)) is posts
    assert as_posts(CheckedPosts(posts), as_of=at(1))["post_id"].to_list() == ["a"]


def test_files_share_one_now(tmp_path):
    paths = [saved(tmp_path, f"{hour}.json", tweet(str(hour), str(hour), hour, "x")) for hour in (1, 2)]
    assert with_one_now(read_posts(paths))["as_of"].dt.hour().to_list() == [2, 2]
