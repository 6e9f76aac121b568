"""The files in a folder or an archive, read one after another without unpacking anything to disk."""

import os
import tarfile
import zipfile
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
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_ZIP_ENCRYPTED = 1  # a bit of an entry's flags

_Entry = tuple[str, int, Callable[[], bytes]]  # a name, a size, and a function that gives the content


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
            entries = list(_zip_entries(source) if source.head.startswith(ZIP_MAGIC) else _tar_entries(source))
        for name, size, read in sorted(entries, key=lambda entry: entry[0]):
            full_name = f"{source.name}/{name}"
            member = Member(full_name, above / name.lstrip("/"), size, partial(_extract, full_name, read))
            yield from self._opened(member, depth)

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


def _extract(name: str, read: Callable[[], bytes]) -> bytes:
    with undamaged(name):
        return read()


def _zip_entries(source: Source) -> Iterator[_Entry]:
    archive = open_zip(source)
    for entry in archive.infolist():
        if entry.flag_bits & _ZIP_ENCRYPTED or entry.compress_type not in _ZIP_METHODS:
            raise InputError(f"{source.name} has a password or a rare kind of compression; unpack it first")
        if b"PK\x01\x02" in entry.comment:  # a damaged length has swallowed the entries that follow
            raise EOFError("its list of files is broken")
        archive.open(entry).close()  # checks the name, which has no checksum and decides whether the file is read
        if not entry.is_dir():
            yield entry.filename.replace("\\", "/"), entry.file_size, partial(archive.read, entry)


def _tar_entries(source: Source) -> Iterator[_Entry]:
    tar = tarfile.TarFile(fileobj=source.open())
    for item in tar:
        if item.isfile():
            yield item.name, item.size, partial(_tar_content, tar, item)
    # tarfile ends quietly at a broken header. A whole archive ends in blocks of zeros.
    rest = source.data[tar.offset :]
    if len(rest) < tarfile.BLOCKSIZE or rest.strip(b"\0"):
        raise EOFError(f"no file starts at byte {tar.offset:,}")


def _tar_content(tar: tarfile.TarFile, item: tarfile.TarInfo) -> bytes:
    return tar.extractfile(item).read()  # type: ignore[union-attr]  # None is for what is no file
