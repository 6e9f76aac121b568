"""Tell a JSON file with a post in each record from an export whose posts are nested."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice

from pointproc.apps.posts.nested import Fields, containers
from pointproc.apps.posts.options import PostOptions
from pointproc.apps.posts.platforms.values import children
from pointproc.apps.posts.walk import error_in, platform_of
from pointproc.apps.tables.json_records import (
    Batch,
    BrokenLine,
    Document,
    Json,
    Record,
    batches,
    read_documents,
    tabulate,
    unwrapped,
)
from pointproc.apps.tables.source import Source
from pointproc.apps.tables.table import Table, fold, tidy

_SAMPLE = 64  # documents, and records in each, by which a file's kind is first judged


class _NestedPostsError(Exception):
    """A file that began as a flat table is none."""


class JsonFile:
    """A UTF-8 JSON file of posts. With `by_platform=False`, a platform's flat records count as a table."""

    def __init__(self, source: Source, options: PostOptions, *, by_platform: bool) -> None:
        self._source = source
        self._by_platform = by_platform
        self._fields = Fields(options)
        self.has_platform_records = False
        self._rest: Iterator[Document] | None = read_documents(source)
        self._head = list(islice(self._rest, _SAMPLE))

    def documents(self) -> Iterator[Document]:
        """All the file's values. The first time, those that were sampled are not parsed again."""
        rest, self._rest = self._rest, None
        return read_documents(self._source) if rest is None else chain(self._head, rest)

    def table(self, names: Collection[str]) -> Table | None:
        """The file as a flat table with at least the fields `names`, or None if that would lose posts or links."""
        documents = [document for _, document in self._head if not isinstance(document, BrokenLine)]
        records = [record for document in documents for record in _first_records(document)]
        self.has_platform_records = any(map(platform_of, [*children(documents), *records]))
        if self.has_platform_records and self._by_platform:
            return None
        if any(self._is_nested(record) or self._is_answer(record) for record in records):
            return None
        if any(self._fields.holds_posts(_beside_records(document)) for document in children(documents)):
            return None
        try:
            found = self._flat(batches(self._source.name, self.documents()))
            return tidy(tabulate(self._source.name, found, set(map(fold, names))))
        except _NestedPostsError:
            return None

    def _flat(self, found: Iterable[Batch]) -> Iterator[Batch]:
        for lines, records in found:
            kinds = set(map(type, chain.from_iterable(map(dict.values, records))))
            if (dict in kinds or list in kinds) and any(map(self._is_nested, records)):
                raise _NestedPostsError
            yield lines, records

    def _is_answer(self, record: Record) -> bool:
        """Whether a record is a platform's error, or a page that is empty."""
        if self._fields.values(record).keys() & {"id", "time", "thread"}:
            return False
        return bool(error_in(record)) or "meta" in record or [] in record.values()

    def _is_nested(self, record: Record) -> bool:
        if not any(containers(record)):
            return False
        if platform_of(record):
            self.has_platform_records = True
        if self._by_platform and (self.has_platform_records or _holds_platform(record)):
            return True
        return self._fields.holds_posts(record)


def _first_records(document: Json) -> list[Record]:
    return children((document if isinstance(document, list) else unwrapped(document))[:_SAMPLE])


def _beside_records(document: Record) -> Record:
    """What a document holds beside the list of its records."""
    records = unwrapped(document)
    return {key: value for key, value in document.items() if value is not records}


def _holds_platform(record: Record) -> bool:
    """Whether a platform's JSON is wrapped in a record, as by the tool that fetched it."""
    waiting = [value for _, value in containers(record)]
    while waiting:
        value = waiting.pop()
        if isinstance(value, list):
            waiting += value[:_SAMPLE]
        elif isinstance(value, dict):
            if platform_of(value):
                return True
            waiting += [inner for _, inner in containers(value)]
    return False
