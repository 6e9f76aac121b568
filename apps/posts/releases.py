"""PHEME and RumourEval as they are downloaded: a folder for each thread, a file for each post, and files of labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

import polars as pl

from pointproc.apps.posts.columns import labels_from_table
from pointproc.apps.posts.exports import Exports, as_columns, as_part
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms import reddit
from pointproc.apps.posts.platforms.found import Place, Post
from pointproc.apps.posts.schema import Role
from pointproc.apps.tables.json_records import Record, documents, strings
from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, shown
from pointproc.utils.errors import InputError

_SOURCE_FOLDERS = ("source-tweet", "source-tweets")
_POST_FOLDERS = (*_SOURCE_FOLDERS, "reactions", "replies")
_KEY = re.compile(r"(.*-key|(.*-)?subtask[ab](-\w+)?|.*-scheme-annotations)\.json", re.IGNORECASE)
_TEST_FOLDER = re.compile(r"(semeval2017-task8|twitter-\w+|reddit)-test-data")
# Thesis 2.5.2: a reply's label says how it answers the source, so its stance depends on the source's.
_SOURCE_STANCE = {"supporting": "support", "denying": "deny", "underspecified": "comment"}
_REPLY_STANCE = {
    "supporting": {
        "agreed": "support",
        "disagreed": "deny",
        "appeal-for-more-information": "query",
        "comment": "comment",
    },
    "denying": {"agreed": "deny", "disagreed": "support", "appeal-for-more-information": "query", "comment": "comment"},
}


def is_key(name: str) -> bool:
    """Whether a file's name is that of a release's labels."""
    return _KEY.fullmatch(name) is not None


def is_release(paths: Iterable[PurePosixPath]) -> bool:
    """Whether these are the files of a release: some lie in a folder of source posts."""
    return any(path.parent.name in _SOURCE_FOLDERS for path in paths)


def is_thread_part(path: PurePosixPath) -> bool:
    """Whether a path is that of a post, or of a thread's structure or annotation."""
    if path.parent.name in _POST_FOLDERS:
        return path.suffix == ".json"
    return path.name in ("structure.json", "annotation.json")


def _objects(source: Source) -> Iterator[tuple[int, Record]]:
    for line, document in documents(source.name, source.text()):
        if not isinstance(document, dict):
            raise InputError(f"{source.name}, line {line}: expected a JSON object, got {shown(document)}")
        yield line, document


class Keys:
    """The labels of all releases given, which may come in other archives than their posts."""

    def __init__(self) -> None:
        self.stance: dict[str, str] = {}
        self.split: dict[str, str] = {}
        self.veracity: dict[str, str] = {}

    def read(self, source: Source, name: str) -> None:
        """Add the file of labels called `name`."""
        name = name.lower()
        if name.endswith("annotations.json"):
            self._read_scheme(source)
            return
        split = "train" if "train" in name else "dev" if "dev" in name else "test"
        for _, key in _objects(source):
            tasks = {task: labels for task, labels in key.items() if isinstance(labels, dict)} or {name: key}
            for task, labels in tasks.items():
                if "subtaskb" in task:
                    self.veracity.update({thread: str(veracity) for thread, veracity in labels.items()})
                else:
                    self._add_stances(source.name, labels, split)

    def _add_stances(self, name: str, labels: Record, split: str) -> None:
        ids = list(labels)
        frame = pl.DataFrame([strings("post_id", ids), strings("stance", list(labels.values()))])
        table = Table(name, frame, lambda row: f"{name}, post {ids[row]}")
        self.stance.update(labels_from_table(table, PostOptions()).iter_rows())
        self.split.update({post: split for post in ids if self.split.get(post) != "test"})

    def _read_scheme(self, source: Source) -> None:
        rows = list(_objects(source))
        sources = {str(row.get("threadid")): str(row["support"]) for _, row in rows if "support" in row}
        for line, row in rows:
            name = "support" if "support" in row else "responsetype-vs-source"
            allowed = _SOURCE_STANCE if name == "support" else _REPLY_STANCE["supporting"]
            if name in row and str(row[name]) not in allowed:
                raise InputError(
                    f"{source.name}, line {line}, field {name!r}: expected {', '.join(allowed)}, got {shown(row[name])}"
                )
            source_stance = sources.get(str(row.get("threadid")), "")
            meanings = allowed if name == "support" else _REPLY_STANCE.get(source_stance, {})
            if stance := meanings.get(str(row.get(name))):
                self.stance[str(row.get("tweetid"))] = stance


@dataclass
class _Thread:
    sources: list[tuple[Post, Place]] = field(default_factory=list)
    replies: list[tuple[Post, Place]] = field(default_factory=list)
    parents: dict[str, str | None] = field(default_factory=dict)
    veracity: str | None = None


class Release:
    """The threads of one download. They stay as they were labelled: a retweet or a stub in them is a post."""

    def __init__(self) -> None:
        self._threads: defaultdict[PurePosixPath, _Thread] = defaultdict(_Thread)
        self._exports = Exports(PostOptions())
        self.skipped: Counter[str] = Counter()

    def read(self, source: Source, path: PurePosixPath) -> None:
        """Add a file for which `is_thread_part` holds."""
        if path.parent.name in _POST_FOLDERS:
            thread = self._threads[path.parent.parent]
            posts = thread.sources if path.parent.name in _SOURCE_FOLDERS else thread.replies
            posts.append(self._first_post(source))
        elif path.name == "structure.json":
            self._threads[path.parent].parents = _parents(source.text())
        else:
            for _, annotation in _objects(source):
                self._threads[path.parent].veracity = _veracity(annotation)

    def _first_post(self, source: Source) -> tuple[Post, Place]:
        """A Reddit comment's file also holds the comments below it, which have files of their own."""
        self._exports.read(source.name, documents(source.name, source.text()))
        (post, *_), (place, *_), _ = self._exports.found.take()
        parent = None if post.is_repost else post.parent_id
        plain = post._replace(parent_id=parent, is_repost=False, is_quote=False, role=Role.POST, replies_expected=None)
        return plain, place

    def part(self, name: str, keys: Keys) -> pl.DataFrame | None:
        """The posts with their threads, events and labels, as a part for `assemble`; None if there are none."""
        posts, places, labels = [], [], []
        for folder, thread in self._threads.items():
            members = thread.sources + thread.replies
            thread_id = str(thread.sources[0][0].post_id) if thread.sources else folder.name
            event = next((post.event for post, _ in members if post.event), _event(folder))
            in_test_folder = any(_TEST_FOLDER.fullmatch(part) for part in folder.parts[-3:-1])
            split = keys.split.get(thread_id, "test" if in_test_folder else None)
            is_rumour = folder.parent.name != "non-rumours"
            veracity = keys.veracity.get(thread_id, thread.veracity) if is_rumour else "non-rumour"
            for post, place in members:
                post_id = str(post.post_id)
                parent_id = post.parent_id or thread.parents.get(post_id)
                posts.append(post._replace(thread_id=thread_id, parent_id=parent_id, event=event))
                places.append(place)
                labels.append((keys.stance.get(post_id), keys.split.get(post_id, split), veracity))
            absent = thread.parents.keys() - {post.post_id for post, _ in members}
            self.skipped["ids in structure.json that have no file"] += len(absent)
        if not posts:
            return None
        part = reddit.mend(as_part(name, as_columns(posts, places), PostOptions()), keep_removed=True)
        return part.hstack(
            pl.DataFrame(labels, dict.fromkeys(("stance", "split", "veracity"), pl.String), orient="row")
        )


def _event(thread: PurePosixPath) -> str:
    """The folder above a thread's names its event, but for PHEME's division into rumours and non-rumours."""
    folder = thread.parent.parent if thread.parent.name in ("rumours", "non-rumours") else thread.parent
    return folder.name.removesuffix("-all-rnr-threads")


def _parents(structure: str) -> dict[str, str | None]:
    """Each id's parent in a tree of nested objects. Read as tokens, because a chain of replies has no depth limit."""
    parents: dict[str, str | None] = {}
    above: list[str | None] = []
    last = None
    for key, brace in re.findall(r'"([^"]*)"|([{}])', structure):
        if brace == "{":
            above.append(last)
        elif brace:
            del above[-1:]
        else:
            parents[key], last = above[-1] if above else None, key
    return parents


def _veracity(annotation: Record) -> str | None:
    if "misinformation" not in annotation:
        return None
    if str(annotation["misinformation"]) == "1":
        return "false"
    return "true" if str(annotation.get("true")) == "1" else "unverified"
