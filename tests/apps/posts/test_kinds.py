"""One invented export of each kind that once was misread, and each of them after `write_posts`."""

from pathlib import Path

import pytest

from pointproc.apps.posts import IS_READABLE, IS_REPLY, as_posts, is_sample, read_posts, write_posts

EXPORTS = Path(__file__).parent / "exports"

# For each file: its posts, threads, sources, readable replies and reposts, and whether it is cut.
RIGHT = {
    "4cat_telegram.csv": (4, 2, 2, 2, 0, False),
    "4cat_tiktok_comments.csv": (2, 1, 0, 2, 0, False),
    "bsky_empty_page.jsonl": (1, 1, 1, 0, 0, False),
    "bsky_feed_root_dropped.json": (2, 1, 1, 1, 0, False),
    "bsky_jetstream.jsonl": (2, 1, 1, 1, 0, False),
    "bsky_sdk_snake_case.json": (2, 1, 1, 1, 0, False),
    "bsky_thread_v2.json": (2, 1, 1, 1, 0, False),
    "bsky_year_one.jsonl": (2, 2, 2, 0, 0, False),
    "comments_post_id_is_thread.csv": (2, 1, 0, 2, 0, False),
    "comments_without_ids.csv": (2, 1, 0, 2, 0, False),
    "id_ends_in_000.csv": (3, 1, 1, 2, 0, False),
    "mastodon_search_v2.json": (1, 1, 1, 0, 0, False),
    "mastodonpy_to_json.json": (2, 1, 1, 1, 0, False),
    "nested_replies_dropped.json": (2, 1, 1, 1, 0, False),
    "pushshift_integer_parent.json": (2, 1, 0, 2, 0, False),
    "reddit_deleted.jsonl": (8, 1, 1, 1, 0, True),
    "reddit_more_stubs.json": (2, 1, 1, 1, 0, True),
    "reddit_morechildren.json": (1, 1, 0, 1, 0, False),
    "telegram_result.json": (2, 1, 1, 1, 0, False),
    "x_archive_tweets.js": (2, 1, 1, 1, 0, False),
    "x_edited.jsonl": (1, 1, 1, 0, 0, False),
    "x_new_field_names.json": (3, 1, 1, 2, 0, False),
    "x_reply_count.jsonl": (2, 1, 1, 1, 0, True),
    "x_retweets.jsonl": (7, 1, 1, 0, 6, True),
    "x_search_called_quiet.json": (40, 1, 0, 0, 40, False),
    "x_stream_cut_last_line.jsonl": (2, 1, 1, 1, 0, False),
    "x_v1_retweets.jsonl": (4, 1, 1, 0, 3, False),
    "youtube_api.json": (2, 1, 0, 2, 0, False),
    "youtube_data_tools.csv": (2, 1, 1, 1, 0, False),
    "ytdlp.info.json": (3, 1, 1, 2, 0, False),
}


@pytest.mark.parametrize("name", RIGHT)
def test_each_kind_is_read_and_reads_back_the_same(tmp_path, name):
    posts = read_posts(EXPORTS / name)
    sums = posts.select("is_source", (IS_REPLY & IS_READABLE).alias("replies"), "is_repost").sum().row(0)
    assert (len(posts), posts["thread_id"].n_unique(), *sums, posts["cut"].any()) == RIGHT[name]
    assert as_posts(posts).drop("row").equals(posts.drop("row"))
    for suffix in ("csv", "jsonl"):
        write_posts(posts, tmp_path / f"p.{suffix}")
        assert read_posts(tmp_path / f"p.{suffix}").drop("row", "as_of").equals(posts.drop("row", "as_of"))


@pytest.mark.parametrize(
    ("name", "post", "field", "value"),
    [
        ("x_retweets.jsonl", "100", "text", "The harbour bridge has collapsed"),
        ("x_retweets.jsonl", "100", "repost_count", 800),
        ("x_retweets.jsonl", "110", "is_quote", True),
        ("x_reply_count.jsonl", "100", "reply_count", 564),
        ("x_edited.jsonl", "100", "text", "Two hurt on the bridge"),
        ("x_new_field_names.json", "102", "parent_id", "101"),
        ("x_new_field_names.json", "102", "text", "I walked down to look and it is not true, the bridge is open"),
        ("pushshift_integer_parent.json", "hzz002", "parent_id", "hzz001"),
        ("pushshift_integer_parent.json", "hzz002", "url", "https://www.reddit.com/comments/aaa/_/hzz002/"),
        ("telegram_result.json", "5/2", "text", "Is that confirmed?"),
        ("telegram_result.json", "5/2", "url", "https://t.me/c/5/2"),
        ("4cat_telegram.csv", "town-4", "parent_id", "town-3"),
        ("youtube_api.json", "UgA.b", "url", "https://www.youtube.com/watch?v=vid1&lc=UgA.b"),
        ("youtube_data_tools.csv", "UgA.b", "author", "v"),
        ("ytdlp.info.json", "UgA", "parent_id", "vid1"),
    ],
)
def test_fields(name, post, field, value):
    assert read_posts(EXPORTS / name).filter(post_id=post)[field].item() == value


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("x_stream_cut_last_line.jsonl", "records that could not be read: 1"),
        ("bsky_empty_page.jsonl", "hold no post: 1"),
        ("bsky_jetstream.jsonl", "such as likes, left out: 1"),
    ],
)
def test_what_is_not_read_is_counted(caplog, name, said):
    read_posts(EXPORTS / name)
    assert said in caplog.text


def test_the_fields_to_ask_x_for_are_named():
    with pytest.raises(ValueError, match=r"tweet\.fields=created_at,conversation_id,referenced_tweets"):
        read_posts(EXPORTS / "x_default_fields.jsonl")


@pytest.mark.parametrize(
    ("name", "sample"),
    [
        ("x_search_called_quiet.json", True),
        ("x_reply_count.jsonl", True),
        ("x_new_field_names.json", False),
        ("comments_without_ids.csv", False),
        ("mastodon_search_v2.json", False),  # the platform counts no replies
    ],
)
def test_samples_are_known(name, sample):
    assert is_sample(read_posts(EXPORTS / name)) is sample
