"""Mastodon: statuses, their contexts and searches, also as Mastodon.py saves them.

The fields are those of the API's entities Status, Context, Quote and Search.
"""

from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.values import (
    child,
    children,
    count,
    first,
    paragraphs,
    string,
    time_text,
    without_markup,
)
from pointproc.apps.posts.schema import Role
from pointproc.apps.tables.json_records import Record

PLATFORM = "mastodon"

# A context stops at 60 replies or at depth 20 for a caller who is not signed in, and at 4,096 replies for one who is.
_MAX_REPLIES = (60, 4096)
_MAX_DEPTH = 20
# Hidden statuses are taken out after the limit is applied, so a context that was cut may be this much shorter.
_MAX_HIDDEN = 3


def recognises(record: Record) -> bool:
    """Whether a record is a status, a context, an object that holds both, or the answer to a search."""
    if "statuses" in record:
        return "accounts" in record or "hashtags" in record
    return _is_status(record) or isinstance((child(record, "context") or record).get("descendants"), list)


def read(record: Record, found: Found) -> None:
    """Add the statuses of a record, and those that they boost or quote."""
    context = child(record, "context") or record
    above, below = children(context.get("ancestors")), children(context.get("descendants"))
    if _is_status(record):
        asked_for = [{key: value for key, value in record.items() if key != "descendants"}]
    else:
        asked_for = children(first(record, "status", "statuses"))
    # The ancestors stop at 40, short of the source.
    starts_late = bool(above) and above[0].get("in_reply_to_id") is not None
    is_cut = starts_late or _is_at_limit(asked_for, below)
    statuses = [*above, *asked_for, *below]
    for status in statuses:
        _add(status, found, Role.POST, cut=is_cut and status is statuses[-1])


def _is_status(record: Record) -> bool:
    return "content" in record and "in_reply_to_id" in record


def _is_at_limit(asked_for: list[Record], below: list[Record]) -> bool:
    """Whether a context looks cut. Just under the limit, the counts of replies decide if every status has one."""
    is_counted = bool(asked_for) and all("replies_count" in status for status in [*asked_for, *below])
    leeway = 0 if is_counted else _MAX_HIDDEN
    if any(limit - leeway <= len(below) <= limit for limit in _MAX_REPLIES):
        return True
    depths: dict[str | None, int] = {}
    for status in below:  # which come after their parents
        depths[string(status.get("id"))] = depths.get(string(status.get("in_reply_to_id")), 0) + 1
    return max(depths.values(), default=0) == _MAX_DEPTH


def _add(status: Record, found: Found, role: Role, *, cut: bool = False) -> None:
    replies = count(status.get("replies_count"))
    post = Post(
        PLATFORM,
        string(status.get("id")),
        time_text(status.get("created_at")),
        paragraphs(status.get("spoiler_text"), without_markup(status.get("content"))),
        parent_id=string(status.get("in_reply_to_id")),
        author=string(first(child(status, "account"), "acct", "username")),
        url=string(first(status, "url", "uri")),
        language=string(status.get("language")),
        reply_count=replies,
        repost_count=count(status.get("reblogs_count")),
        quote_count=count(status.get("quotes_count")),
        like_count=count(status.get("favourites_count")),
        replies_expected=replies,
        cut=cut,
        role=role,
    )
    boosted, quoted = child(status, "reblog"), child(status, "quote", "quoted_status")
    quoted_id = string(quoted.get("id") or child(status, "quote").get("quoted_status_id"))
    if boosted:
        post = post.spreading(string(boosted.get("id")))
    elif quoted_id and post.parent_id is None:
        post = post.spreading(quoted_id, quotes=True)
    found.add(post, status)
    if role == Role.POST:
        for original in filter(None, (boosted, quoted, child(boosted, "quote", "quoted_status"))):
            _add(original, found, Role.CONTEXT)
