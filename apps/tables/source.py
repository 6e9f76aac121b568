"""The bytes of a file, decompressed and within the limits."""

import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO
from zipfile import ZipFile

from xopen import xopen

from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath

MAX_BYTES = 4 << 30  # of a file or an archive, after decompression
MAX_EXPANSION = 500  # decompressed size over compressed size, once past FREE_BYTES; real exports stay under 50
FREE_BYTES = 256 << 20

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
ZIP_MAGIC = b"PK\x03\x04"
_CHUNK = 1 << 20
_HEAD = 256 << 10


class EmptyFileError(InputError):
    """A file has no records, which need not stop the reading of others."""


@dataclass(frozen=True)
class Source:
    """A file's name, as messages give it, and its decompressed content."""

    name: str
    data: bytes
    recoded: bool = False  # to UTF-8

    @cached_property
    def head(self) -> bytes:
        """The first bytes, from which the file's kind and header are told."""
        return self.data[:_HEAD]

    def open(self) -> IO[bytes]:
        """The content as a binary file."""
        return io.BytesIO(self.data)

    @property
    def stem(self) -> str:
        """The file's name without folder and suffixes."""
        return bare_name(self.name)

    def as_utf8(self, encoding: str | None) -> "Source":
        """The same file in UTF-8, without a byte-order mark."""
        encoding = encoding or json.detect_encoding(self.head)
        return self if self.recoded or encoding == "utf-8" else Source(self.name, self.text(encoding).encode(), True)

    def text(self, encoding: str = "utf-8") -> str:
        """The content as text."""
        try:
            return self.data.decode(encoding).removeprefix("\ufeff")
        except UnicodeError as error:
            line = self.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(
                f"{self.name}, line {line}: this is not {encoding} text; "
                "name the file's encoding, as in --encoding cp1252"
            ) from None


def bare_name(name: str) -> str:
    """A path's last part without its suffixes: "ferguson" for "data/ferguson.jsonl.gz"."""
    return PurePath(without_compression(name)).stem.encode(errors="replace").decode()  # a name need not be Unicode


def without_compression(name: str) -> str:
    """`name` without a suffix such as ".gz"."""
    return name.rpartition(".")[0] if name.lower().endswith(COMPRESSED_SUFFIXES) else name


def refuse_size(name: str, size: int, compressed: int | None = None) -> None:
    """Refuse content of `size` bytes, which came out of `compressed` bytes, if it is past a limit."""
    if size > MAX_BYTES:
        raise InputError(
            f"{name} is over the size limit of {MAX_BYTES / 2**30:g} GiB after decompression; filter or split it"
        )
    if compressed is not None and size > max(FREE_BYTES, MAX_EXPANSION * compressed):
        raise InputError(
            f"{name} grows over {MAX_EXPANSION}-fold when decompressed, which is past the size limit; "
            "if it is real data, decompress it first"
        )


@contextmanager
def undamaged(name: str) -> Iterator[None]:
    """Around a call that unpacks bytes in memory. Its errors have a dozen classes, and all mean damage."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name} is damaged or cut short ({error}); fetch it again") from error


def load_source(path: AnyPath) -> Source:
    """The file at `path`, which may be a pipe."""
    name = os.fspath(path)
    if Path(path).is_file():
        refuse_size(name, Path(path).stat().st_size)
        return unpack(Source(name, Path(path).read_bytes()))
    with Path(path).open("rb") as pipe:
        return unpack(Source(name, _read_limited(name, pipe, lambda: None)))


def unpack(source: Source) -> Source:
    """Decompress a file if it is compressed."""
    packed = source.open()
    with undamaged(source.name), xopen(packed, "rb", threads=0) as stream:
        if stream is packed:
            return source
        data = _read_limited(source.name, stream, packed.tell)
        if packed.read().strip(b"\0"):  # bzip2 and xz stop quietly at a second stream whose start is damaged
            raise EOFError("its last part cannot be decompressed")
    return Source(source.name, data)


def open_zip(source: Source) -> ZipFile:
    """Open a zip file or a workbook, having checked the size that it unpacks to."""
    with undamaged(source.name):
        archive = ZipFile(source.open())
    refuse_size(source.name, sum(member.file_size for member in archive.infolist()), len(source.data))
    return archive


def _read_limited(name: str, stream: IO[bytes], consumed: Callable[[], int | None]) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        content.write(chunk)
        refuse_size(name, content.tell(), consumed())
    return content.getvalue()
