"""The nested JSON that platforms answer with: X, Bluesky, Mastodon, and Reddit's listings."""

import html
import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Any, NamedTuple

import polars as pl

from pointproc.apps.posts.columns import LINK_NAMES, PostOptions, from_table
from pointproc.apps.tables.json_records import documents, read_documents, strings, unbroken, unwrapped
from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, shown
from pointproc.utils.errors import InputError

# Mastodon stops at 60 replies for a caller who is not signed in, and at 4,096 for one who is.
_MASTODON_CAPS = (60, 4096)
_NOT_X = frozenset(LINK_NAMES) - {"conversation_id"}  # a table's links, which X's reader would pass over
_X_NESTED = ("referenced_tweets", "note_tweet", "edit_history_tweet_ids", "public_metrics")


class Post(NamedTuple):
    """A post's fields, as the export spells them."""

    platform: str
    post_id: Any
    created_at: Any
    text: Any
    parent_id: Any = None
    thread_id: Any = None
    event: Any = None
    stance: Any = None
    split: Any = None
    veracity: Any = None
    replies_expected: Any = None
    cut: Any = None


class Found:
    """Posts, where each was found, and counts of what was passed over."""

    def __init__(self) -> None:
        self.posts: list[Post] = []
        self.places: list[tuple[str, int]] = []
        self.skipped: Counter[str] = Counter()
        self._quoted: dict[Any, tuple[Post, tuple[str, int]]] = {}
        self._place = ("", 0)

    def read(self, source: Source) -> None:
        """Add the posts of a UTF-8 file."""
        for line, document in documents(source.name, source.text()):
            self._place = (source.name, line)
            for record in _records(document):
                reader = _reader(record)
                if reader is None:
                    fields = (
                        f"an object with the fields {shown(', '.join(record))}"
                        if isinstance(record, dict)
                        else shown(record)
                    )
                    raise InputError(f"{source.name}, line {line}: expected a post or a page of posts, got {fields}")
                try:
                    posts = list(reader(record, self))
                except KeyError as error:
                    raise InputError(f"{source.name}, line {line}: a post has no field {error}") from None
                except (TypeError, AttributeError, ValueError, OverflowError) as error:
                    raise InputError(
                        f"{source.name}, line {line}: a field is not as the platform writes it ({error})"
                    ) from None
                self.posts += posts
                self.places += [self._place] * len(posts)

    def quote(self, post: Post) -> None:
        """Note a post that the export holds only because another refers to it."""
        self._quoted[str(post.post_id)] = (post, self._place)

    def part(self, name: str, options: PostOptions, event: str | None) -> pl.DataFrame:
        """The posts, as a part for `assemble`. A quoted post counts if it belongs to one of their threads."""
        if self._quoted:
            ids, threads = ({str(getattr(post, key)) for post in self.posts} for key in ("post_id", "thread_id"))
            for key, (post, place) in self._quoted.items():
                if key not in ids and str(post.thread_id or key) in threads:
                    self.posts.append(post)
                    self.places.append(place)
                elif key not in ids:
                    self.skipped["quoted posts of other threads, left out"] += 1
        cells = list(chain.from_iterable(self.posts))
        frame = pl.DataFrame([strings(name, cells[at :: len(Post._fields)]) for at, name in enumerate(Post._fields)])
        table = Table(name, frame, lambda row: "{}, line {}".format(*self.places[row]))
        return from_table(table, PostOptions(time_zone=options.time_zone), event, threaded=True)


def _records(document: Any) -> list[Any]:
    if isinstance(document, list):
        return document
    return [document] if _reader(document) else unwrapped(document)


def is_export(source: Source) -> bool:
    """Whether a UTF-8 JSON file is a platform's nested export, and no flat table."""
    readers = {
        _reader(record)
        for _, document in islice(unbroken(read_documents(source)), 64)
        for record in _records(document)[:100]
    } - {None}
    if readers == {_x_flattened}:  # so far like any table with an id and a text
        return any(f'"{key}"'.encode() in source.data for key in _X_NESTED)
    return bool(readers)


def _reader(record: Any) -> Callable[[Any, Found], Iterator[Post]] | None:
    """The reader for a record, going by its fields."""
    if not isinstance(record, dict) or "post_id" in record or "thread_id" in record:
        return None
    if "id_str" in record and "in_reply_to_status_id_str" in record:
        return _tweet
    if "id" in record and "text" in record and _NOT_X.isdisjoint(record):
        return _x_flattened
    if "kind" in record and "data" in record:
        return _reddit
    if data := record.get("data"):
        return _x_page if _reader(data[0] if isinstance(data, list) else data) is _x_flattened else None
    if "errors" in record or (isinstance(record.get("meta"), dict) and "result_count" in record["meta"]):
        return _x_page
    if any(isinstance(record.get(key), dict) for key in ("thread", "post", "record")):
        return _bluesky
    if (
        "descendants" in record
        or ("status" in record and "context" in record)
        or {"content", "in_reply_to_id"} <= record.keys()
    ):
        return _mastodon
    return None


def _x_post(tweet: Any, found: Found | None) -> Post:
    """A post of API v2. Those that it refers to, where they are spelled out in it, are noted in `found`."""
    parent = None
    for reference in tweet.get("referenced_tweets") or ():
        if reference["type"] == "replied_to":
            parent = reference["id"]
        if found and "created_at" in reference:
            found.quote(_x_post(reference, None))
    return Post(
        "twitter",
        tweet["id"],
        tweet["created_at"],
        (tweet.get("note_tweet") or tweet)["text"],
        parent,
        tweet.get("conversation_id"),
        tweet.get("event"),
        tweet.get("stance"),
        tweet.get("split"),
    )


def _x_page(page: Any, found: Found) -> Iterator[Post]:
    data = page.get("data") or []
    for tweet in data if isinstance(data, list) else [data]:
        yield _x_post(tweet, found)
    for tweet in (page.get("includes") or {}).get("tweets") or ():
        found.quote(_x_post(tweet, None))
    if errors := [error for error in page.get("errors") or () if error.get("resource_type", "tweet") == "tweet"]:
        found.skipped["posts that X reports as deleted, withheld or not fetched"] += len(errors)


def _x_flattened(tweet: Any, found: Found) -> Iterator[Post]:
    yield _x_post(tweet, found)


def _tweet(tweet: Any, _: Found) -> Iterator[Post]:
    """A tweet of API v1.1, as PHEME and RumourEval hold them."""
    text = (tweet.get("extended_tweet") or tweet).get("full_text") or tweet["text"]
    yield Post(
        "twitter",
        tweet["id_str"],
        tweet["created_at"],
        text,
        tweet["in_reply_to_status_id_str"],
        stance=tweet.get("stance"),
    )


def _is_stub(node: Any) -> bool:
    return bool(node.get("notFound") or node.get("blocked"))


def _bluesky(answer: Any, found: Found) -> Iterator[Post]:
    waiting = [answer.get("thread", answer)]
    while waiting:
        node = waiting.pop()
        if _is_stub(node):
            found.skipped["Bluesky posts that are blocked or not found, left out"] += 1
            continue
        view = node.get("post", node)
        record, replies = view["record"], node.get("replies") or []
        reply = record.get("reply")
        yield Post(
            "bluesky",
            view["uri"],
            record["createdAt"],
            record.get("text"),
            reply["parent"]["uri"] if reply else None,
            reply["root"]["uri"] if reply else view["uri"],
            replies_expected=int(float(view.get("replyCount") or 0)) - sum(map(_is_stub, replies)),
        )
        waiting += [*reversed(replies), *([node["parent"]] if node.get("parent") else [])]


def _mastodon(answer: Any, _: Found) -> Iterator[Post]:
    """A status, a context, or an object that holds both."""
    context = answer.get("context") or answer
    own = [answer] if "content" in answer else [answer["status"]] if "status" in answer else []
    below = context.get("descendants") or []
    for status in [*(context.get("ancestors") or ()), *own, *below]:
        yield Post(
            "mastodon",
            status["id"],
            status["created_at"],
            "\n\n".join(filter(None, [status.get("spoiler_text"), _without_markup(status["content"] or "")])),
            status.get("in_reply_to_id"),
            replies_expected=status.get("replies_count"),
            cut="true" if len(below) in _MASTODON_CAPS and status is below[-1] else None,
        )


def _without_markup(content: str) -> str:
    text = re.sub(r"</p>\s*<p\b", "\n\n<p", re.sub(r"<br\s*/?>", "\n", content))
    return html.unescape(re.sub(r"<[^<>]*>", "", text)).strip()


def _reddit(thing: Any, _: Found) -> Iterator[Post]:
    waiting = [thing]
    while waiting:
        thing = waiting.pop()
        data = thing["data"]
        if thing["kind"] == "Listing":
            waiting += reversed(data["children"])
            continue
        parent, thread = (str(data.get(key) or "").rpartition("_")[2] or None for key in ("parent_id", "link_id"))
        if thing["kind"] == "more":  # stands for replies that were not fetched; it has the id of the first, or "_"
            yield Post("reddit", data["id"] if data["id"] != "_" else f"more:{parent}", None, None, parent, cut="true")
            continue
        text = data["body"] if "body" in data else "\n\n".join(filter(None, [data["title"], data.get("selftext")]))
        created = datetime.fromtimestamp(float(data["created_utc"]), UTC).isoformat()
        event = data.get("subreddit") and f"r/{data['subreddit']}"
        yield Post("reddit", data["id"], created, text, parent, thread, event)
        if data.get("replies"):
            waiting.append(data["replies"])
