"""PHEME and RumourEval as they are downloaded: a folder for each thread, a file for each post, and files of labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from pointproc.apps.posts.columns import PostOptions, labels_from_table
from pointproc.apps.posts.exports import Found, Post
from pointproc.apps.tables.json_records import documents, strings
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


def _objects(source: Source) -> Iterator[tuple[int, dict[str, Any]]]:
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
                    self.veracity.update(labels)
                    continue
                ids = list(labels)
                frame = pl.DataFrame([strings("post_id", ids), strings("stance", list(labels.values()))])
                table = Table(source.name, frame, lambda row, ids=ids: f"{source.name}, post {ids[row]}")  # type: ignore[misc]
                self.stance.update(labels_from_table(table, PostOptions()).iter_rows())
                self.split.update({post: split for post in ids if self.split.get(post) != "test"})

    def _read_scheme(self, source: Source) -> None:
        rows = list(_objects(source))
        sources = {row.get("threadid"): row["support"] for _, row in rows if "support" in row}
        for line, row in rows:
            name = "support" if "support" in row else "responsetype-vs-source"
            allowed = _SOURCE_STANCE if name == "support" else _REPLY_STANCE["supporting"]
            if name in row and str(row[name]) not in allowed:
                raise InputError(
                    f"{source.name}, line {line}, field {name!r}: expected {', '.join(allowed)}, got {shown(row[name])}"
                )
            meanings = allowed if name == "support" else _REPLY_STANCE.get(str(sources.get(row.get("threadid"))), {})
            if row.get(name) in meanings:
                self.stance[str(row.get("tweetid"))] = meanings[row[name]]


@dataclass
class _Thread:
    posts: list[tuple[bool, Post, tuple[str, int]]] = field(default_factory=list)  # is it the source, it, its place
    parents: dict[str, str | None] = field(default_factory=dict)
    veracity: str | None = None


class Release:
    """The threads of one download."""

    def __init__(self) -> None:
        self._threads: defaultdict[PurePosixPath, _Thread] = defaultdict(_Thread)

    def read(self, source: Source, path: PurePosixPath) -> None:
        """Add a file for which `is_thread_part` holds."""
        if path.parent.name in _POST_FOLDERS:
            found = Found()
            found.read(source)
            if not found.posts:
                raise InputError(f"{source.name} holds no post")
            # A Reddit comment's file also holds the comments below it, which have files of their own.
            post = (path.parent.name in _SOURCE_FOLDERS, found.posts[0], found.places[0])
            self._threads[path.parent.parent].posts.append(post)
        elif path.name == "structure.json":
            self._threads[path.parent].parents = _parents(source.text())
        else:
            for _, annotation in _objects(source):
                self._threads[path.parent].veracity = _veracity(annotation)

    def found(self, keys: Keys) -> Found:
        """The posts with their threads, events and labels."""
        found = Found()
        for folder, thread in self._threads.items():
            thread_id = next((str(post.post_id) for is_source, post, _ in thread.posts if is_source), folder.name)
            event = next((post.event for _, post, _ in thread.posts if post.event), _event(folder))
            in_test_folder = any(_TEST_FOLDER.fullmatch(part) for part in folder.parts[-3:-1])
            split = keys.split.get(thread_id, "test" if in_test_folder else None)
            is_rumour = folder.parent.name != "non-rumours"
            veracity = keys.veracity.get(thread_id, thread.veracity) if is_rumour else "non-rumour"
            for _, post, place in sorted(thread.posts, key=lambda entry: not entry[0]):
                post_id = str(post.post_id)
                found.posts.append(
                    post._replace(
                        thread_id=thread_id,
                        parent_id=post.parent_id or thread.parents.get(post_id),
                        event=event,
                        stance=keys.stance.get(post_id),
                        split=keys.split.get(post_id, split),
                        veracity=veracity,
                    )
                )
                found.places.append(place)
            absent = thread.parents.keys() - {str(post.post_id) for _, post, _ in thread.posts}
            found.skipped += Counter({"ids in structure.json that have no file": len(absent)})
        return found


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


def _veracity(annotation: dict[str, Any]) -> str | None:
    if "misinformation" not in annotation:
        return None
    if str(annotation["misinformation"]) == "1":
        return "false"
    return "true" if str(annotation.get("true")) == "1" else "unverified"
