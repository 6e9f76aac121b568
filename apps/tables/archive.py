"""The files in a folder or an archive, read one after another without unpacking anything to disk."""

import io
import os
import tarfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from pointproc.apps.tables.source import (
    ZIP_MAGIC,
    Source,
    open_zip,
    refuse_size,
    undamaged,
    unpack,
    without_compression,
)
from pointproc.apps.tables.workbook import is_workbook
from pointproc.utils.errors import InputError

MAX_NESTING = 3  # of archives within archives

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".tbz2", ".txz")


@dataclass(frozen=True)
class Member:
    """A file in a folder or an archive."""

    name: str  # for messages: the path as the user would spell it
    path: PurePosixPath  # with the folders above it, where an archive counts as a folder
    size: int
    read: Callable[[], bytes]

    def load(self) -> Source:
        """The file's content."""
        return unpack(Source(self.name, self.read()))


def is_archive(source: Source) -> bool:
    """Whether a file is a tar or zip archive."""
    return source.head[257:262] == b"ustar" or (source.head.startswith(ZIP_MAGIC) and not is_workbook(source))


class Walk:
    """The files below one folder or archive, in the order of their names. The size limit holds for their sum."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._size = 0
        self.hidden = 0  # files that an operating system left: .DS_Store, ._*, __MACOSX

    def load(self, member: Member) -> Source:
        """A member's content, counted against the limit."""
        refuse_size(self._name, self._size + member.size)
        with undamaged(member.name):
            source = member.load()
        self._size += len(source.data)
        return source

    def folder(self, root: Path) -> Iterator[Member]:
        """The files below a folder, and in the archives there."""
        above = PurePosixPath(root.resolve().as_posix())
        for folder, folders, files in os.walk(root, onerror=_raise):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(files):
                path = Path(folder, name)
                if path.is_file():
                    member = Member(
                        str(path), above / path.relative_to(root).as_posix(), path.stat().st_size, path.read_bytes
                    )
                    yield from self._opened(member, 0)

    def archive(self, source: Source, above: PurePosixPath, depth: int = 1) -> Iterator[Member]:
        """The files in an archive, and in the archives there."""
        if depth > MAX_NESTING:
            raise InputError(f"{source.name}: archives are nested past the depth limit of {MAX_NESTING}; unpack them")
        with undamaged(source.name):
            for name, size, read in sorted(_entries(source), key=lambda entry: entry[0]):
                yield from self._opened(Member(f"{source.name}/{name}", above / name.lstrip("/"), size, read), depth)

    def _opened(self, member: Member, depth: int) -> Iterator[Member]:
        if member.path.name.startswith(".") or "__MACOSX" in member.path.parts:
            self.hidden += 1
        elif without_compression(member.name).lower().endswith(_ARCHIVE_SUFFIXES):
            above = member.path.with_name(PurePosixPath(without_compression(member.path.name)).stem)
            yield from self.archive(self.load(member), above, depth + 1)
        else:
            yield member


def sole_file(source: Source) -> Source:
    """The file itself, or the one file in it if it is an archive."""
    if not is_archive(source):
        return source
    walk = Walk(source.name)
    members = list(walk.archive(source, PurePosixPath()))
    if len(members) != 1:
        raise InputError(f"{source.name} holds {len(members)} files; unpack it and name the one to read")
    return walk.load(members[0])


def _raise(error: OSError) -> None:
    raise error


def _entries(source: Source) -> Iterator[tuple[str, int, Callable[[], bytes]]]:
    if source.head.startswith(ZIP_MAGIC):
        archive = open_zip(source)
        for entry in archive.infolist():
            if entry.flag_bits & 1 or entry.compress_type not in (0, 8, 12, 14):
                raise InputError(f"{source.name} has a password or a rare kind of compression; unpack it first")
            if not entry.is_dir():
                yield entry.filename.replace("\\", "/"), entry.file_size, partial(archive.read, entry)
    else:
        with tarfile.open(fileobj=io.BytesIO(source.data), mode="r:") as tar:
            for item in tar:
                if item.isfile():
                    yield item.name, item.size, partial(_cut, source.data, item.offset_data, item.size)


def _cut(data: bytes, start: int, size: int) -> bytes:
    return data[start : start + size]
