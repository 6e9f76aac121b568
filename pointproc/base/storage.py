"""Model files: a zip of one JSON header and plain NumPy arrays. Loading one runs no code from it."""

import errno
import io
import json
import zipfile
import zlib
from importlib import import_module
from tokenize import TokenError
from typing import Any, BinaryIO, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from pointproc.events import labels
from pointproc.utils import codec
from pointproc.utils.codec import State
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.files import AnyPath, whole_file
from pointproc.utils.limits import refuse_above

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 8 << 30

_HEADER = "model.json"
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# What zipfile, json and NumPy raise for bytes that they cannot read.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, TokenError, EOFError, KeyError, OverflowError, RuntimeError, ValueError)
# What comes of building a model from a state that lacks a field or has one of the wrong kind.
_MALFORMED = (AttributeError, LookupError, RecursionError, TypeError, ValueError)

# The one place where a lower layer names a higher one.
_HOMES = {
    "GPClassifier": "pointproc.gp",
    "GPPoisson": "pointproc.gp",
    "GPRegressor": "pointproc.gp",
    "Hawkes": "pointproc",
    "HawkesClassifier": "pointproc.sequence_classifier",
    "LGCP": "pointproc.gp",
    "Poisson": "pointproc.poisson",
    "PopularityModel": "pointproc.apps.popularity",
    "StanceModel": "pointproc.apps.stance",
}


class Stored:
    """A model that `save` writes and `load` reads, through a state of dicts, lists, JSON values and arrays."""

    _compressed: ClassVar[bool] = True

    def _state(self) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        raise NotImplementedError

    @classmethod
    def _migrate(cls, state: dict[str, Any], version: int) -> dict[str, Any]:
        """A state of this format version, as today's version spells it."""
        return state

    def save(self, path: AnyPath) -> None:
        """Write the fitted model to `path`, whole or not at all. `pointproc.load` reads it."""
        kind = next(cls.__name__ for cls in type(self).__mro__ if cls.__name__ in _HOMES)
        header = {"format": "pointproc", "version": FORMAT_VERSION, "kind": kind, "state": self._state()}
        text, arrays = _as_json(header)
        method = zipfile.ZIP_DEFLATED if self._compressed else zipfile.ZIP_STORED
        with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
            # A ZipInfo of our own has a fixed date, so that equal models give equal bytes.
            archive.writestr(zipfile.ZipInfo(_HEADER), text, method)
            for name, array in arrays.items():
                member = zipfile.ZipInfo(f"{name}.npy")
                member.compress_type = method
                with archive.open(member, "w", force_zip64=True) as stream:
                    np.lib.format.write_array(stream, array, allow_pickle=False)
            archive.comment = _seal(archive)


def _as_json(header: State) -> tuple[str, dict[str, NDArray[Any]]]:
    """The header as text, and the arrays that it refers to by name."""
    arrays: dict[str, NDArray[Any]] = {}

    def spell(value: object) -> State:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise InputTypeError(f"A model that holds a {type(value).__name__} cannot be saved: {value!r}.")
        if value.dtype == object:
            return {"$objects": codec.encode(value.tolist())}
        name = f"array{len(arrays)}"
        arrays[name] = value
        return {"$array": name}

    return json.dumps(header, default=spell), arrays


def _seal(archive: zipfile.ZipFile) -> bytes:
    """A checksum of all members. Where the archive's comment is this, it holds just what `save` wrote."""
    checksums = " ".join(f"{member.filename} {member.CRC}" for member in archive.infolist())
    return b"pointproc %08x" % zlib.crc32(checksums.encode())


def load(path: AnyPath | BinaryIO) -> Any:
    """Read a model that `save` wrote.

    Raises
    ------
    InputError
        If the file is damaged, is no model file, or has a later format version.
    """
    damaged = f"{path} is not a pointproc model file, or it is damaged"
    try:
        with zipfile.ZipFile(path) as archive:
            header, label_arrays = _read(archive)
            is_as_saved = archive.comment == _seal(archive)
    except _UNREADABLE as error:
        raise InputError(f"{damaged}: {error}") from error
    except OSError as error:
        if error.errno != errno.EINVAL:  # a seek to before the start of the file
            raise
        raise InputError(f"{damaged}: {error}") from error

    match header:
        case {"version": int(version)} if version > FORMAT_VERSION:
            raise InputError(
                f"{path} has format version {version}, and this pointproc reads up to {FORMAT_VERSION}: upgrade it."
            )
        case {"version": int(version), "kind": str(kind), "state": dict(state)} if kind in _HOMES:
            cls: type[Stored] = getattr(import_module(_HOMES[kind]), kind)
        case _:
            raise InputError(f"{damaged}: its header names no kind of model")

    try:
        read_label = labels.read_version_1 if version == 1 else codec.decode
        for array in label_arrays:
            array[:] = labels.objects([read_label(item) for item in array])
        return cls._from_state(cls._migrate(state, version))
    except _MALFORMED as error:
        if not is_as_saved:
            raise InputError(f"{damaged}: {error}") from error
        if isinstance(error, InputError):
            raise InputError(f"{path} cannot be loaded: {error}") from error
        raise  # the file is sound, so the fault is ours


def _read(archive: zipfile.ZipFile) -> tuple[State, list[labels.Labels]]:
    """The header with its arrays in place, and those of them that hold labels, which are still to be decoded."""
    members = archive.infolist()
    refuse_above(sum(member.file_size for member in members), MAX_MODEL_BYTES, "bytes in a model file")
    if any(member.compress_type not in _METHODS for member in members):
        raise zipfile.BadZipFile("a member is compressed in an unknown way")
    label_arrays: list[labels.Labels] = []

    def resolve(value: dict[str, State]) -> State:
        if value.keys() == {"$array"}:
            # A member is read whole before it is parsed, since its checksum is compared only at its end.
            content = archive.read(f"{value['$array']}.npy")
            return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        if value.keys() == {"$objects"} and isinstance(value["$objects"], list):
            label_arrays.append(labels.objects(value["$objects"]))
            return label_arrays[-1]
        return value

    return json.loads(archive.read(_HEADER), object_hook=resolve), label_arrays
