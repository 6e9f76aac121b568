"""Bluesky: threads, feeds, searches, an account's records, and Jetstream.

The fields are those of the lexicons `app.bsky.feed` and `app.bsky.embed`. The Python SDK, `atproto`, saves them in
snake case.
"""

from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.values import child, children, count, first, moment, string, time_text
from pointproc.apps.posts.schema import Role
from pointproc.apps.tables.json_records import Json, Record

PLATFORM = "bluesky"

_POST, _REPOST = "app.bsky.feed.post", "app.bsky.feed.repost"
_STUB_FLAGS = ("notFound", "not_found", "blocked")
_STUBS = "Bluesky posts that are blocked or not found, left out"
_OTHER_EVENTS = "Bluesky records that are no posts or reposts, such as likes, left out"
# Accounts import their old tweets with the first dates, and there are none from before this year.
_FIRST_PLAUSIBLE_YEAR = 2006


def recognises(record: Record) -> bool:
    """Whether a record is a post, a thread, an item of a feed, or an event of Jetstream."""
    if "did" in record and ("time_us" in record or "collection" in record):
        return True
    if "thread" in record:
        return any(_is_view(child(node, "post")) or _is_at_uri(node.get("uri")) for node in children(record["thread"]))
    return _is_view(record) or _is_view(child(record, "post"))


def read(record: Record, found: Found) -> None:
    """Add the posts of a record, and those that they refer to."""
    if "did" in record and not _is_view(record):
        _read_event(record, found)
    elif isinstance(record.get("thread"), list):
        _read_flat_thread(record, found)
    else:
        _read_tree(child(record, "thread") or record, found)


def _is_at_uri(value: Json) -> bool:
    return isinstance(value, str) and value.startswith("at://")


def _is_view(record: Record) -> bool:
    return "uri" in record and bool(child(record, "record") or (_is_at_uri(record["uri"]) and child(record, "value")))


def _is_stub(node: Record) -> bool:
    return any(map(node.get, _STUB_FLAGS))


def _read_tree(top: Record, found: Found) -> None:
    """An answer of getPostThread, an item of a feed, or a post alone."""
    waiting = [top]
    while waiting:
        node = waiting.pop()
        if _is_stub(node):
            found.skip(_STUBS)
            continue
        view, replies = child(node, "post") or node, children(node.get("replies"))
        _add_view(view, found, Role.POST, hidden=sum(map(_is_stub, replies)))
        for above in (child(node, "reply", "root"), child(node, "reply", "parent")):
            if _is_view(above):
                _add_view(above, found, Role.CONTEXT)
        if child(node, "reason", "by"):
            _add_feed_repost(child(node, "reason"), string(view.get("uri")), found)
        if view is not node:
            waiting += [*reversed(replies), *children(node.get("parent"))]


def _read_flat_thread(answer: Record, found: Found) -> None:
    """An answer of getPostThreadV2."""
    has_others = bool(first(answer, "hasOtherReplies", "has_other_replies"))
    for item in children(answer["thread"]):
        value = child(item, "value")
        if view := child(value, "post") or child(item, "post"):
            has_more = first(value, "moreReplies", "more_replies") or (has_others and item.get("depth") == 0)
            _add_view(view, found, Role.POST, cut=bool(has_more))
        else:
            found.skip(_STUBS)


def _read_event(event: Record, found: Found) -> None:
    commit = child(event, "commit") or event
    if commit.get("collection") not in (_POST, _REPOST) or not child(commit, "record"):
        found.skip(_OTHER_EVENTS)
        return
    uri = f"at://{event['did']}/{commit['collection']}/{commit.get('rkey')}"
    view = {"uri": uri, "record": commit["record"], "indexedAt": first(event, "time_us", "time")}
    _add_view(event | view, found, Role.POST)


def _add_feed_repost(reason: Record, original: str | None, found: Found) -> None:
    """Older feeds give a repost no address, but an account can repost a post only once."""
    account = child(reason, "by")
    uri = string(reason.get("uri")) or f"{original}/reposted-by/{first(account, 'did', 'handle')}"
    time = time_text(first(reason, "indexedAt", "indexed_at"))
    found.add(Post(PLATFORM, uri, time, None, author=string(account.get("handle"))).spreading(original), {})


def _add_view(view: Record, found: Found, role: Role, *, hidden: int = 0, cut: bool = False) -> None:
    """Add a post, of whose replies `hidden` are blocked or deleted, and the post that it quotes."""
    uri, record = string(view.get("uri")), child(view, "record") or child(view, "value")
    account, _, rest = (uri or "").removeprefix("at://").partition("/")
    collection, _, key = rest.partition("/")
    if collection.startswith("app.bsky.") and collection not in (_POST, _REPOST):
        found.skip(_OTHER_EVENTS)
        return
    replies, languages = count(first(view, "replyCount", "reply_count")), record.get("langs")
    post = Post(
        PLATFORM,
        uri,
        _time(first(record, "createdAt", "created_at"), first(view, "indexedAt", "indexed_at")),
        string(record.get("text")),
        parent_id=string(child(record, "reply", "parent").get("uri")),
        thread_id=string(child(record, "reply", "root").get("uri")) or uri,
        author=string(child(view, "author").get("handle")) or account,
        url=f"https://bsky.app/profile/{account}/post/{key}" if collection == _POST else None,
        language=string(languages[0]) if isinstance(languages, list) and languages else None,
        reply_count=replies,
        repost_count=count(first(view, "repostCount", "repost_count")),
        quote_count=count(first(view, "quoteCount", "quote_count")),
        like_count=count(first(view, "likeCount", "like_count")),
        replies_expected=None if replies is None else replies - hidden,
        cut=cut,
        role=role,
    )
    quoted = string((_embedded(record) or _embedded(view)).get("uri")) or ""
    if collection == _REPOST:
        post = post.spreading(string(child(record, "subject").get("uri")))
    elif post.parent_id is None and f"/{_POST}/" in quoted:  # lists and feeds are embedded in the same way
        post = post.spreading(quoted, quotes=True)
    found.add(post, view)
    if f"/{_POST}/" in quoted and role == Role.POST and _is_view(_embedded(view)):
        _add_view(_embedded(view), found, Role.CONTEXT)


def _embedded(holder: Record) -> Record:
    """The record that a post embeds, with pictures or without."""
    embedded = child(holder, "embed", "record")
    return embedded if "uri" in embedded else child(embedded, "record")


def _time(claimed: Json, indexed: Json) -> str | None:
    """The earlier of the time that the author's app claims and the time that the network saw, as Bluesky sorts."""
    texts = time_text(claimed), time_text(indexed)
    times = [time for time in map(moment, texts) if time and time.year >= _FIRST_PLAUSIBLE_YEAR]
    return min(times).isoformat() if times else texts[0]
