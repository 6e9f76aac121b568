"""Reddit: the API's listings, and the flat records of dumps, Pushshift and PRAW.

An id may carry its kind: t1_ for a comment, and t3_ for a submission.
"""

import numpy as np
import polars as pl

from pointproc.apps.posts import columns
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.values import child, children, count, paragraphs, string, time_text
from pointproc.apps.posts.schema import Role
from pointproc.apps.tables.json_records import Record
from pointproc.apps.tables.table import Table

PLATFORM = "reddit"
COLUMNS = ("title", "selftext", "subreddit", "score")

_KINDS = ("Listing", "t1", "t3", "more")
_REMOVED = r"(?i)^\s*\[\s*(deleted|removed)( by (user|reddit|moderator))?\s*\]\s*$"
# Pushshift gives some parents as the number that the id spells in base 36, which is longer than any id.
_DECIMAL_ID = r"^\d{8,18}$"


def recognises(record: Record) -> bool:
    """Whether a record is a listing, a submission or a comment."""
    if "kind" in record and "data" in record:
        return record["kind"] in _KINDS
    is_comment = "link_id" in record and "body" in record
    is_submission = "selftext" in record or ("title" in record and "subreddit" in record)
    return (is_comment or is_submission) and "id" in record and "created_utc" in record


def read(record: Record, found: Found) -> None:
    """Add the posts of a record. `mend` has yet to put their ids and text in order."""
    is_thing = "kind" in record and "data" in record
    data = child(record, "data") if is_thing else record
    if record.get("kind") == "Listing":
        for thing in children(data.get("children")):
            if thing.get("kind") in _KINDS[1:]:
                read(thing, found)
            else:
                found.skip("items of Reddit's listings that are no posts, left out")
    elif record.get("kind") == "more":
        _add_stubs(data, found)
    else:
        _add(data, found, Role.POST)
        for original in children(data.get("crosspost_parent_list")):
            _add(original, found, Role.CONTEXT)


def _add(data: Record, found: Found, role: Role) -> None:
    subreddit, comments = string(data.get("subreddit")), count(data.get("num_comments"))
    is_submission = "body" not in data
    post = Post(
        PLATFORM,
        string(data.get("id")),
        time_text(data.get("created_utc")),
        paragraphs(data.get("title"), data.get("selftext")) if is_submission else string(data["body"]),
        parent_id=string(data.get("parent_id")),
        thread_id=string(data.get("id" if is_submission else "link_id")),
        author=string(data.get("author")),
        reply_count=comments if is_submission else None,  # in a search, comments carry their submission's count
        repost_count=count(data.get("num_crossposts")),
        like_count=count(data.get("score")),
        replies_expected=comments if is_submission else None,
        role=role,
        event=subreddit and f"r/{subreddit}",
    )
    original = string(data.get("crosspost_parent"))
    found.add(post.spreading(original) if original else post, data)


def _add_stubs(more: Record, found: Found) -> None:
    """A "more" lists comments that were not fetched, or has the id "_" where a branch goes too deep to be listed."""
    parent, first_id = string(more.get("parent_id")), string(more.get("id"))
    listed = more.get("children")
    others = map(string, listed if isinstance(listed, list) else [])
    for comment in dict.fromkeys([f"more:{parent}" if first_id in ("_", None) else first_id, *others]):
        found.add(Post(PLATFORM, comment, None, None, parent, cut=True, role=Role.STUB), {}, undated=True)


def mend(posts: pl.DataFrame, *, keep_removed: bool = False) -> pl.DataFrame:
    """Give Reddit's posts bare ids and a link, and take out the marks that stand for text which was removed."""
    is_reddit = (pl.col("platform") == PLATFORM).fill_null(False)
    if not posts.select(is_reddit.any()).item():
        return posts
    bare = pl.col("post_id", "thread_id", "parent_id").str.replace(r"^t[13]_|(:)t[13]_", "$1")
    mended = posts.with_columns(_in_base_36(posts[name]) for name in ("thread_id", "parent_id")).with_columns(bare)
    post, thread, parent = pl.col("post_id"), pl.col("thread_id"), pl.col("parent_id")
    is_comment = (thread != post).fill_null(False)
    is_submission = (thread == post).fill_null(parent.is_null()) | posts.get_column("is_repost", default=False)
    page = "https://www.reddit.com/comments/"
    text = pl.col("text").str.replace(r"\n\n\[(deleted|removed)\]$", "")
    mended = mended.select(
        "post_id",
        thread_id=pl.when(parent.is_null()).then(thread.fill_null(post)).otherwise(thread),
        parent_id=pl.when(is_comment).then(parent.fill_null(thread)).otherwise(parent),
        url=pl.when(is_submission).then(page + post + "/").otherwise(page + thread + "/_/" + post + "/"),
        text=pl.col("text") if keep_removed else pl.when(~text.str.contains(_REMOVED)).then(text),
    )
    return posts.with_columns(
        pl.when(is_reddit).then(values).otherwise(posts.get_column(values.name, default=None)).alias(values.name)
        for values in mended
    )


def _in_base_36(ids: pl.Series) -> pl.Series:
    numbers = ids.filter(ids.str.contains(_DECIMAL_ID)).unique()
    return ids.replace({number: np.base_repr(int(number), 36).lower() for number in numbers}) if len(numbers) else ids


def is_table(table: Table) -> bool:
    """Whether a flat table holds Reddit's own fields."""
    if table.matching(["thread_id"]):
        return False
    parents = columns.words(table, "parent_id").head(100)
    return bool(table.matching(["link_id", "selftext"])) or parents.str.contains(r"^t[13]_").any()


def mend_table(posts: pl.DataFrame, table: Table, options: PostOptions) -> pl.DataFrame:
    """A submission has a title, and its `url` is that of the page that it links to."""
    title, selftext, subreddit, score = (columns.words(table, name) for name in COLUMNS)
    submission = title + ("\n\n" + selftext.replace("", None)).fill_null("")
    posts = posts.with_columns(
        text=pl.coalesce(submission, "text"),
        event=pl.coalesce(posts.get_column("event", default=None), "r/" + subreddit),
        like_count=pl.lit(score).cast(pl.Float64, strict=False).cast(pl.Int64, strict=False).clip(0),
        platform=pl.lit(PLATFORM),
    )
    if "reply_count" in posts:  # in a search, comments carry their submission's count
        counts = pl.col("reply_count", "replies_expected")
        posts = posts.with_columns(pl.when(title.is_not_null()).then(counts).name.keep())
    return mend(posts)
