"""Walk through a JSON value, hand each record to its platform's reader, and read the others by their fields' names."""

from typing import NamedTuple, Protocol

from pointproc.apps.posts.made_ids import made_id
from pointproc.apps.posts.names import NO_PARENT
from pointproc.apps.posts.nested import Fields, containers, is_prose
from pointproc.apps.posts.platforms import bluesky, mastodon, reddit, telegram, x, youtube
from pointproc.apps.posts.platforms.found import Found, Post
from pointproc.apps.posts.platforms.relations import Relation, relation
from pointproc.apps.posts.platforms.values import children, first, string
from pointproc.apps.posts.schema import Role
from pointproc.apps.tables.json_records import Json, Record
from pointproc.apps.tables.table import shown
from pointproc.utils.errors import InputError


class Platform(Protocol):
    """A module that reads a platform's JSON."""

    def recognises(self, record: Record) -> bool: ...

    def read(self, record: Record, found: Found) -> None: ...


_PLATFORMS: tuple[Platform, ...] = (reddit, x, bluesky, mastodon, youtube, telegram)


def platform_of(record: Record) -> Platform | None:
    """The platform whose own JSON a record is."""
    if "post_id" in record or "thread_id" in record:
        return None
    for platform in _PLATFORMS:
        if platform.recognises(record):
            return platform
    return None


def error_in(record: Record) -> str | None:
    """What a platform said, if a record is the error that it answered with."""
    errors = first(record, "error", "errors")
    if "id" in record or not (errors or {"title", "status", "detail"} <= record.keys()):
        return None
    said = next(iter(children(errors)), record)
    return string(first(said, "detail", "message", "title", "error")) or "an error"


class _Item(NamedTuple):
    """A value that is still to be read, with the nearest post that holds it and what it is to that post."""

    value: Json
    above: Post | None = None
    relation: Relation = Relation.UNKNOWN


class Walker:
    """Adds the posts in JSON values to `found`. With `by_platform=False`, fields go by their names alone."""

    def __init__(self, found: Found, fields: Fields, *, by_platform: bool) -> None:
        self._found = found
        self._fields = fields
        self._by_platform = by_platform

    def walk(self, document: Json) -> None:
        """Depth first and without recursion, since a chain of replies can be thousands deep."""
        found, waiting = self._found, [_Item(document)]
        while waiting:
            item = waiting.pop()
            found.above = item.above if item.relation is Relation.REPLIES else None
            inner: list[_Item] = []
            if isinstance(item.value, dict):
                inner = self._read_record(item.value, item)
            elif isinstance(item.value, list):
                inner = [_Item(value, item.above, item.relation) for value in item.value]
            elif found.above and is_prose(item.value):
                self._add({"text": item.value}, item)
            inner += [_Item(replies, post, Relation.REPLIES) for replies, post in found.nested]
            found.nested.clear()
            waiting += reversed(inner)

    def _read_record(self, record: Record, item: _Item) -> list[_Item]:
        """Add the posts that a record itself is, and return what is left to read in it."""
        fields, found = self._fields, self._found
        is_reply = found.above is not None
        if self._by_platform and (platform := platform_of(record)):
            platform.read(record, found)
            return []
        if item.above is None and (error := error_in(record)) and not fields.holds_posts(record):
            found.error_answer(error)
            return []
        stands_alone = item.above is None and "id" in fields.values(record)
        is_expected = is_reply or stands_alone or item.relation in (Relation.REPOSTS, Relation.QUOTES)
        if fields.is_post(record, is_expected=is_expected):
            post = self._add(record, item)
            others = [(key, value) for key, value in containers(record) if relation(key) is not Relation.REPLIES]
            return [_Item(value, post, self._relation(key, value)) for key, value in others]
        self._account_for(record, is_reply)
        return self._unwrap(record, item)

    def _relation(self, key: str, value: Json) -> Relation:
        """Whatever its name, a post's list of further posts with ids of their own is its thread."""
        if relation(key) is Relation.UNKNOWN and isinstance(value, list):
            for record in children(value[:1]):
                if self._fields.is_post(record) and "id" in self._fields.values(record):
                    return Relation.REPLIES
        return relation(key)

    def _account_for(self, record: Record, is_reply: bool) -> None:
        """Refuse or count a record that is like a post, but has no field that is known as text."""
        values, inside = self._fields.values(record), dict(containers(record))
        has_replies = any(relation(key) is Relation.REPLIES for key in inside)
        looks_like_post = ("time" in values and (is_reply or has_replies)) or (is_reply and not inside)
        if looks_like_post and self._fields.has_unknown_text(record):
            raise InputError(
                f"{self._found.place}: a post has the fields {shown(', '.join(record))}, of which none is known as "
                "its text; name it with --text-column"
            )
        if "id" in values and not has_replies and (looks_like_post or "time" in values):
            self._found.skip("records with an id but no text, left out")

    def _unwrap(self, wrapper: Record, item: _Item) -> list[_Item]:
        """What a record holds that is no post."""
        replies = [value for key, value in containers(wrapper) if relation(key) is Relation.REPLIES]
        others = [value for key, value in containers(wrapper) if relation(key) is not Relation.REPLIES]
        thread = self._fields.values(wrapper).get("thread")
        if thread and not replies and item.above is None:
            return [_Item(others, Post(None, None, None, None, thread_id=thread), Relation.REPLIES)]
        commented = self._commented(wrapper, others, item) if replies else None
        return [item._replace(value=others), _Item(replies, commented or item.above, Relation.REPLIES)]

    def _commented(self, wrapper: Record, others: list[Json], item: _Item) -> Post | None:
        """The post that a wrapper's replies are to: the one post beside them, or that whose id the wrapper has."""
        beside = [record for record in children(others) if self._fields.is_post(record)]
        if len(beside) == 1:
            return self._post(beside[0], item)
        values = self._fields.values(wrapper)
        post_id = values.get("id") or string(first(wrapper, "video_id", "videoId")) or values.get("thread")
        return None if post_id is None else Post(None, post_id, None, None, thread_id=values.get("thread"))

    def _add(self, record: Record, item: _Item) -> Post:
        post = self._post(record, item)
        self._found.add(post, record, undated=True)
        return post

    def _post(self, record: Record, item: _Item) -> Post:
        post, above = self._fields.post(record), item.above
        holder = above and above.post_id
        if post.post_id is None or (holder and post.post_id == holder):  # a comment may bear its post's id
            post = post._replace(post_id=made_id(holder, post.created_at, post.author, post.text))
        if above is None:
            return post
        if item.relation in (Relation.REPOSTS, Relation.QUOTES):
            return post.spreading(holder, quotes=item.relation is Relation.QUOTES)
        if item.relation is not Relation.REPLIES:
            return post._replace(role=Role.CONTEXT)
        if post.is_repost and holder is None:
            return post
        is_unset = post.is_repost or post.parent_id in (None, *NO_PARENT)
        return post._replace(
            platform=above.platform,
            thread_id=above.thread_id,
            parent_id=holder if is_unset else post.parent_id,
            is_repost=False,
            is_quote=False,
        )
