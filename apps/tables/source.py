"""The bytes of a file, decompressed and within the limits."""

import bz2
import io
import json
import lzma
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePath
from tarfile import TarError
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

from isal import igzip, isal_zlib

from pointproc.utils.errors import InputError
from pointproc.utils.files import AnyPath

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BYTES = 4 << 30  # of a file or an archive, after decompression
MAX_EXPANSION = 500  # decompressed size over compressed size, once past FREE_BYTES; real exports stay under 50
FREE_BYTES = 256 << 20

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
ZIP_MAGIC = b"PK\x03\x04"
_CHUNK = 1 << 20
_HEAD = 256 << 10
_DAMAGE: Any = (EOFError, zlib.error, isal_zlib.error, lzma.LZMAError, zstd.ZstdError, BadZipFile, TarError)
_DECOMPRESSORS: dict[tuple[bytes, ...], Callable[[IO[bytes]], Any]] = {
    (b"\x1f\x8b",): igzip.open,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ",): lzma.open,
    # Reddit's dumps are written with the largest window.
    (b"\x28\xb5\x2f\xfd",): lambda file: zstd.open(file, options={zstd.DecompressionParameter.window_log_max: 31}),
}


class EmptyFileError(InputError):
    """A file has no records, which need not stop the reading of others."""


@dataclass(frozen=True)
class Source:
    """A file's name, as messages give it, and its decompressed content: in memory, or a plain file on disk."""

    name: str
    content: bytes | Path
    recoded: bool = False  # to UTF-8

    @cached_property
    def data(self) -> bytes:
        """All the bytes. Polars is quicker when it is given `content`."""
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    @cached_property
    def head(self) -> bytes:
        """The first bytes, from which the file's kind and header are told."""
        with self.open() as file:
            return file.read(_HEAD)

    def open(self) -> IO[bytes]:
        """The content as a binary file."""
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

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
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{self.name}, line {line}: this is not {encoding} text; "
                "name the file's encoding, as in --encoding cp1252"
            ) from None


def bare_name(name: str) -> str:
    """A path's last part without its suffixes: "ferguson" for "data/ferguson.jsonl.gz"."""
    return PurePath(without_compression(name)).stem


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
    """Give the errors of a broken compressed file or archive one form."""
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short ({error}); fetch it again") from None
    except OSError as error:
        if error.errno is not None:
            raise
        raise InputError(f"{name} is damaged ({error}); fetch it again") from None


def load_source(path: AnyPath) -> Source:
    """The file at `path`, which may be a pipe."""
    name = os.fspath(path)
    if Path(path).is_file():
        refuse_size(name, Path(path).stat().st_size)
        return unpack(Source(name, Path(path).absolute()))
    with Path(path).open("rb") as pipe:
        return unpack(Source(name, _read_limited(name, pipe, lambda: None)))


def unpack(source: Source) -> Source:
    """Decompress a file if it is compressed."""
    for magic, decompressor in _DECOMPRESSORS.items():
        if source.head.startswith(magic):
            with undamaged(source.name), source.open() as packed, decompressor(packed) as stream:
                return Source(source.name, _read_limited(source.name, stream, packed.tell))
    return source


def open_zip(source: Source) -> ZipFile:
    """Open a zip file or a workbook, having checked the size that it unpacks to."""
    with undamaged(source.name):
        archive = ZipFile(io.BytesIO(source.data))
    refuse_size(source.name, sum(member.file_size for member in archive.infolist()), len(source.data))
    return archive


def _read_limited(name: str, stream: IO[bytes], consumed: Callable[[], int | None]) -> bytes:
    content = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        content.write(chunk)
        refuse_size(name, content.tell(), consumed())
    return content.getvalue()
