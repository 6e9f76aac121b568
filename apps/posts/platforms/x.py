"""X: API v2 in its old and new names, API v1.1, an account's archive, and the tables of twarc-csv.

The fields are those of the schemas in X's SDK, `xdk`.
"""

import re
from collections.abc import Mapping

import polars as pl

from pointproc.apps.posts.names import LINKS, PLATFORM_PARENTS
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.values import child, children, count, first, string, time_text
from pointproc.apps.posts.schema import Role
from pointproc.apps.posts.spread import RETWEET_START
from pointproc.apps.tables.json_records import Record
from pointproc.apps.tables.table import Table

PLATFORM = "twitter"

_REFERENCES = ("referenced_tweets", "referenced_posts")
_NOTE = ("note_tweet", "note_post")
_EDITS = ("edit_history_tweet_ids", "edit_history_post_ids")
_V2_FIELDS = frozenset((*_REFERENCES, *_NOTE, *_EDITS, "public_metrics"))
_V2_PLAIN_FIELDS = frozenset(("conversation_id", "author_id", "created_at"))
# A record with one of these is a row of somebody's table, whose links this reader would pass over.
_NOT_V2 = LINKS - {"conversation_id"}
_NOT_V1 = _NOT_V2 - set(PLATFORM_PARENTS)
_RETWEET = re.compile(RETWEET_START)
_DEFAULT_FIELDS = (
    "a post has no field 'created_at', since X gives only ids and text unless asked. Ask for "
    "tweet.fields=created_at,conversation_id,referenced_tweets,author_id,public_metrics,lang,note_tweet "
    "and expansions=referenced_tweets.id,author_id"
)


def recognises(record: Record) -> bool:
    """Whether a record is a post or a page of posts."""
    if _may_be_v2(record):
        return not _V2_FIELDS.isdisjoint(record) or record.keys() >= _V2_PLAIN_FIELDS
    return _is_page(record) or _is_v1(record) or _is_v1(child(record, "tweet"))


def read(record: Record, found: Found) -> None:
    """Add the posts of a record, and those that they refer to."""
    if _may_be_v2(record):
        _add_v2(record, found, {}, Role.POST)
    elif _is_page(record):
        _read_page(record, found)
    else:
        _add_v1(record if _is_v1(record) else child(record, "tweet"), found, Role.POST)


def _may_be_v2(record: Record) -> bool:
    return "id" in record and "text" in record and "id_str" not in record and _NOT_V2.isdisjoint(record)


def _is_v1(record: Record) -> bool:
    return "id_str" in record and ("text" in record or "full_text" in record) and _NOT_V1.isdisjoint(record)


def _is_page(record: Record) -> bool:
    if data := record.get("data"):
        post = data[0] if isinstance(data, list) else data
        return isinstance(post, dict) and "post_id" not in post and _may_be_v2(post)
    return any("resource_type" in error for error in children(record.get("errors")))


def _read_page(page: Record, found: Found) -> None:
    includes = child(page, "includes")
    handles = {string(user.get("id")): string(user.get("username")) for user in children(includes.get("users"))}
    for tweet in children(page.get("data")):
        _add_v2(tweet, found, handles, Role.POST)
    for tweet in children(first(includes, "tweets", "posts")):
        _add_v2(tweet, found, handles, Role.CONTEXT)
    for error in children(page.get("errors")):
        if error.get("resource_type", "tweet") in ("tweet", "post"):
            found.skip("posts that X reports as deleted, withheld or not fetched")


def _add_v2(tweet: Record, found: Found, handles: Mapping[str | None, str | None], role: Role) -> None:
    if "created_at" not in tweet:
        found.fault(_DEFAULT_FIELDS)
        return
    references = children(first(tweet, *_REFERENCES))
    referred = {string(reference.get("type")): string(reference.get("id")) for reference in references}
    post_id, author_id = string(tweet.get("id")), string(tweet.get("author_id"))
    handle = handles.get(author_id) or string(child(tweet, "author").get("username") or tweet.get("username"))
    metrics = child(tweet, "public_metrics")
    replies = count(metrics.get("reply_count"))
    post = Post(
        PLATFORM,
        post_id,
        time_text(tweet["created_at"]),
        string((child(tweet, _NOTE[0]) or child(tweet, _NOTE[1])).get("text") or tweet.get("text")),
        parent_id=referred.get("replied_to"),
        thread_id=string(tweet.get("conversation_id")),
        author=handle or author_id,
        url=_link(handle, post_id),
        language=string(tweet.get("lang")),
        reply_count=replies,
        repost_count=count(first(metrics, "retweet_count", "repost_count")),
        quote_count=count(metrics.get("quote_count")),
        like_count=count(metrics.get("like_count")),
        replies_expected=replies,
        role=role,
    )
    post = _as_spread(post, referred.get("retweeted") or referred.get("reposted"), referred.get("quoted"))
    edits = first(tweet, *_EDITS)
    if isinstance(edits, list) and len(edits) > 1:
        post = _as_version(post, [string(edit) for edit in edits])
    found.add(post, tweet)
    if role == Role.POST:
        for reference in references:
            if "text" in reference:  # as twarc2 spells them out when it flattens a page
                _add_v2(reference, found, handles, Role.CONTEXT)


def _add_v1(tweet: Record, found: Found, role: Role) -> None:
    post_id, handle = string(tweet.get("id_str")), string(child(tweet, "user").get("screen_name"))
    retweeted, quoted = child(tweet, "retweeted_status"), child(tweet, "quoted_status")
    replies = count(tweet.get("reply_count"))
    post = Post(
        PLATFORM,
        post_id,
        time_text(tweet.get("created_at")),
        string((child(tweet, "extended_tweet") or tweet).get("full_text") or tweet.get("text")),
        parent_id=string(first(tweet, *PLATFORM_PARENTS)),
        thread_id=string(first(tweet, "conversation_id_str", "conversation_id")),
        author=handle,
        url=_link(handle, post_id),
        language=string(tweet.get("lang")),
        reply_count=replies,
        repost_count=count(tweet.get("retweet_count")),
        quote_count=count(tweet.get("quote_count")),
        like_count=count(tweet.get("favorite_count")),
        replies_expected=replies,
        role=role,
    )
    reposted_id = string(retweeted.get("id_str") or tweet.get("retweeted_status_id_str"))
    post = _as_spread(post, reposted_id, string(quoted.get("id_str") or tweet.get("quoted_status_id_str")))
    edits = child(tweet, "edit_history").get("edit_tweet_ids")
    if isinstance(edits, list) and len(edits) > 1:
        post = _as_version(post, [string(edit) for edit in edits])
    found.add(post, tweet)
    if role == Role.POST:
        for original in filter(_is_v1, (retweeted, quoted, child(retweeted, "quoted_status"))):
            _add_v1(original, found, Role.CONTEXT)


def _as_spread(post: Post, reposted: str | None, quoted: str | None) -> Post:
    """An archive shows a repost only by its text. X gives a repost the counts of its original."""
    starts_thread = post.parent_id is None and post.thread_id in (None, post.post_id)
    if reposted or (starts_thread and _RETWEET.match(post.text or "")):
        return post.spreading(reposted)._replace(repost_count=None, quote_count=None)
    return post.spreading(quoted, quotes=True) if quoted and starts_thread else post


def _as_version(post: Post, versions: list[str | None]) -> Post:
    """Each edit has a new id. The post keeps its first, which is the same in every pull."""
    if post.post_id not in versions:
        return post
    return post._replace(post_id=versions[0], version=versions.index(post.post_id), version_id=post.post_id)


def _link(handle: str | None, post_id: str | None) -> str | None:
    """X finds a post by its id, whatever the handle."""
    return f"https://x.com/{handle or 'i'}/status/{post_id}" if post_id and post_id.isdecimal() else None


def is_table(table: Table) -> bool:
    """Whether a flat table has columns that only X's posts have."""
    return bool(table.matching(["referenced_tweets.replied_to.id", "tweet_id", "in_reply_to_status_id"]))


def mend_table(posts: pl.DataFrame, table: Table, options: PostOptions) -> pl.DataFrame:
    """Give the posts their platform and their links."""
    link = "https://x.com/i/status/" + pl.col("post_id").str.extract(r"^(\d+)$")
    return posts.with_columns(
        platform=pl.coalesce(posts.get_column("platform", default=None), pl.lit(PLATFORM)),
        url=pl.coalesce(posts.get_column("url", default=None), link),
    )
