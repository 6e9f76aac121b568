"""What the readers of platforms hand over."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from pointproc.apps.posts.platforms.relations import Relation, relation
from pointproc.apps.posts.schema import Role
from pointproc.apps.tables.json_records import Json, Record
from pointproc.apps.tables.table import fold, shown


class Post(NamedTuple):
    """A post as an export gives it. The fields are the columns of a part for `assemble`."""

    platform: str | None
    post_id: str | None
    created_at: str | None
    text: str | None
    parent_id: str | None = None
    thread_id: str | None = None
    author: str | None = None
    url: str | None = None
    language: str | None = None
    reply_count: int | None = None
    repost_count: int | None = None
    quote_count: int | None = None
    like_count: int | None = None
    replies_expected: int | None = None
    is_repost: bool = False
    is_quote: bool = False
    cut: bool = False
    role: int = Role.POST
    version: int | None = 0  # None for a post of no known platform, whose id may not be unique
    version_id: str | None = None
    event: str | None = None

    def spreading(self, original: str | None, *, quotes: bool = False) -> "Post":
        """This post as a repost or a quote, which belongs to the original's thread."""
        return self._replace(parent_id=original, thread_id=None, is_repost=True, is_quote=quotes)


class Place(NamedTuple):
    """Where a post was found."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Found:
    """The posts of some JSON files, with what was passed over.

    `annotation_names` are those of the fields that a user may have added to the posts' records, such as a stance.

    Attributes
    ----------
    posts
        The posts that have not yet been taken.
    n_posts, n_accounted
        The number of all posts so far, and that of all things which were read or counted.
    skipped
        How many of each kind of thing were not read.
    faults
        For each record that should have been a post and is not, the place and the reason.
    error_answers
        For each error that a platform answered with, the place and what it says.
    place, above
        Where reading has come to, and the post in whose replies that is.
    nested
        Values that hold replies and are still to be read, each with the post that they reply to.
    """

    def __init__(self, annotation_names: Collection[str] = ()) -> None:
        self.posts: list[Post] = []
        self._places: list[Place] = []
        self._annotations: dict[str, dict[int, Json]] = {}
        self.n_posts = self.n_accounted = 0
        self.skipped: Counter[str] = Counter()
        self.faults: list[str] = []
        self.error_answers: list[str] = []
        self.place = Place("", 0)
        self.above: Post | None = None
        self.nested: list[tuple[Json, Post]] = []
        self._annotation_names = set(map(fold, annotation_names))
        self._keys: set[str] = set()
        self._reply_keys: list[str] = []

    def add(self, post: Post, record: Record, *, undated: bool = False) -> None:
        """Add a post, with the annotations and the replies in its record. It needs a time unless `undated`."""
        self._learn_keys(record)
        if self.above and post.role == Role.POST and post.parent_id is None and not post.is_repost:
            post = post._replace(parent_id=self.above.post_id, thread_id=self.above.thread_id)
        for key in self._reply_keys:
            if isinstance(replies := record.get(key), list | dict):
                self.nested.append((replies, post))
        if post.post_id is None:
            self.fault("a post has no id")
        elif post.created_at is None and not undated:
            self.fault("a post has no field 'created_at', or no date in it")
        else:
            for key, values in self._annotations.items():
                if key in record:
                    values[len(self.posts)] = record[key]
            self.posts.append(post)
            self._places.append(self.place)
            self.n_posts += 1
            self.n_accounted += 1

    def fault(self, reason: str) -> None:
        """Count a record that should have been a post."""
        self.faults.append(f"{self.place}: {reason}")
        self.n_accounted += 1

    def skip(self, what: str) -> None:
        """Count something that is not read, and is no fault of the file."""
        self.skipped[what] += 1
        self.n_accounted += 1

    def error_answer(self, message: str) -> None:
        """Count an error that a platform answered with."""
        self.error_answers.append(f"{self.place}: {shown(message)}")
        self.n_accounted += 1

    def take(self) -> tuple[list[Post], list[Place], dict[str, list[Json]]]:
        """Hand over the posts found since the last call, their places, and the annotations as columns."""
        rows = range(len(self.posts))
        annotations = {key: list(map(values.get, rows)) for key, values in self._annotations.items()}
        taken = self.posts, self._places, annotations
        self.posts, self._places, self._annotations = [], [], {key: {} for key in annotations}
        return taken

    def _learn_keys(self, record: Record) -> None:
        """Look at each field's name only the first time that it is met."""
        if self._keys.issuperset(record):
            return
        for key in record:
            if key not in self._keys and relation(key) is Relation.REPLIES:
                self._reply_keys.append(key)
            if fold(key) in self._annotation_names:
                self._annotations.setdefault(key, {})
        self._keys.update(record)
