"""Posts in JSON of no known platform, whose fields are found by their names and which may hold further posts."""

import re
from collections.abc import Iterator
from functools import lru_cache

from pointproc.apps.posts.names import NAMES, PUBLISHED
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms.found import Post
from pointproc.apps.posts.platforms.relations import Relation, relation
from pointproc.apps.posts.platforms.values import child, count, first, paragraphs, string, time_text
from pointproc.apps.tables.json_records import Json, Record
from pointproc.apps.tables.table import fold
from pointproc.apps.tables.times import TIME_NAMES

_MORE_NAMES = {
    "id": ("cid",),
    "time": (*PUBLISHED, *TIME_NAMES),
    "text": ("raw_content", "text_original", "text_display", "caption"),
}
_TWO_WORDS = re.compile(r"[^\W\d]{2}\W? \W?[^\W\d]{2}")


def containers(record: Record) -> Iterator[tuple[str, Json]]:
    """The fields that hold objects or arrays."""
    return ((key, value) for key, value in record.items() if value and isinstance(value, dict | list))


def is_prose(value: Json) -> bool:
    """Whether a value is several words, and so no id or address."""
    return isinstance(value, str) and _TWO_WORDS.search(value) is not None


class Fields:
    """Finds the fields of a post in any record, by the names that a user gave or else by the usual ones."""

    def __init__(self, options: PostOptions) -> None:
        self._names = {field: (*names, *_MORE_NAMES.get(field, ())) for field, names in NAMES.items()}
        # A comment's own id comes before that of the post which it is on.
        self._names["id"] = (*(name for name in self._names["id"] if name != "post_id"), "post_id")
        for field, name in options.named.items():
            self._names[field] = () if name == "none" else (name, *self._names[field])
        self._keys = lru_cache(maxsize=1024)(self._find_keys)

    def _find_keys(self, keys: tuple[str, ...]) -> dict[str, list[str]]:
        by_name = {fold(key): key for key in keys}
        found = {field: [by_name.get(fold(name)) for name in names] for field, names in self._names.items()}
        return {field: [key for key in matches if key] for field, matches in found.items() if any(matches)}

    def values(self, record: Record) -> dict[str, str | None]:
        """For each field that the record has, its first plain value, or None if it is empty."""
        found: dict[str, str | None] = {}
        for field, keys in self._keys(tuple(record)).items():
            for key in keys:
                if found.get(field) is None and not isinstance(record[key], dict | list):
                    found[field] = string(record[key])
        return found

    def is_post(self, record: Record, *, is_expected: bool = False) -> bool:
        """Whether a record is a post: it has text and a time or, where a post is expected, text alone."""
        values = self.values(record)
        has_replies = any(relation(key) is Relation.REPLIES for key, _ in containers(record))
        if "text" in values:
            return is_expected or "time" in values or (has_replies and "id" in values)
        # Without text, it is a post if others reply to it, and it has a title or else no words that would be lost.
        return has_replies and "time" in values and ("title" in record or not self.has_unknown_text(record))

    def has_unknown_text(self, record: Record) -> bool:
        """Whether a record has words in a field that is known as no author's name, time or the like."""
        known = {key for keys in self._keys(tuple(record)).values() for key in keys}
        return any(is_prose(value) for key, value in record.items() if key not in known)

    def holds_posts(self, record: Record) -> bool:
        """Whether there are posts at any depth inside a record."""
        waiting = [(value, relation(key) is Relation.REPLIES) for key, value in containers(record)]
        while waiting:
            value, is_reply = waiting.pop()
            if isinstance(value, list):
                waiting += [(item, is_reply) for item in value]
            elif isinstance(value, dict):
                if self.is_post(value, is_expected=is_reply) or (is_reply and self.has_unknown_text(value)):
                    return True
                waiting += [(item, is_reply or relation(key) is Relation.REPLIES) for key, item in containers(value)]
            elif is_reply and is_prose(value):
                return True
        return False

    def post(self, record: Record) -> Post:
        """The post in a record for which `is_post` holds."""
        values = self.values(record)
        inner = {relation(key): self.values(value) for key, value in record.items() if isinstance(value, dict)}
        parent, reposted, quoted = (
            values.get(field) or inner.get(kind, {}).get("id")
            for field, kind in (
                ("parent", Relation.PARENT),
                ("reposted", Relation.REPOSTED),
                ("quoted", Relation.QUOTED),
            )
        )
        account = child(record, "author") or child(record, "user")
        replies = count(values.get("reply_count"))
        post = Post(
            values.get("platform"),
            values.get("id"),
            time_text(values.get("time")) or values.get("time"),
            paragraphs(record.get("title"), values.get("text")),
            parent_id=parent,
            thread_id=values.get("thread"),
            author=string(first(account, "username", "screen_name", "handle", "name")) or values.get("author"),
            url=values.get("url"),
            language=values.get("language"),
            reply_count=replies,
            repost_count=count(values.get("repost_count")),
            quote_count=count(values.get("quote_count")),
            like_count=count(values.get("like_count")),
            replies_expected=replies,
            version=None,
        )
        if reposted:
            return post.spreading(reposted)
        return post.spreading(quoted, quotes=True) if quoted and parent is None else post
