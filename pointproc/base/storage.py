"""Model files: a zip of one JSON header and plain NumPy arrays. Loading one runs no code from it."""

import json
import zipfile
import zlib
from importlib import import_module
from typing import Any, ClassVar, Self

import numpy as np

from pointproc.events import plain_labels
from pointproc.utils.errors import InputError, InputTypeError
from pointproc.utils.files import AnyPath, whole_file
from pointproc.utils.limits import refuse_above

FORMAT_VERSION = 2
MAX_MODEL_BYTES = 8 << 30
_DAMAGE = (zipfile.BadZipFile, zlib.error, AttributeError, EOFError, LookupError, RecursionError, TypeError, ValueError)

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
        arrays: dict[str, Any] = {}

        def encode(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray):
                raise InputTypeError(f"A model that holds a {type(value).__name__} cannot be saved: {value!r}.")
            if value.dtype == object:
                return {"$objects": [plain_labels.spell(item) for item in value.tolist()]}
            arrays[name := f"array{len(arrays)}"] = value
            return {"$array": name}

        kind = next(cls.__name__ for cls in type(self).__mro__ if cls.__name__ in _HOMES)
        header = {"format": "pointproc", "version": FORMAT_VERSION, "kind": kind, "state": self._state()}
        text = json.dumps(header, default=encode)
        method = zipfile.ZIP_DEFLATED if self._compressed else zipfile.ZIP_STORED
        with whole_file(path) as file, zipfile.ZipFile(file, "w") as archive:
            # A ZipInfo of our own has a fixed date, so that equal models give equal bytes.
            archive.writestr(zipfile.ZipInfo("model.json"), text, method)
            for name, array in arrays.items():
                member = zipfile.ZipInfo(f"{name}.npy")
                member.compress_type = method
                with archive.open(member, "w", force_zip64=True) as stream:
                    np.lib.format.write_array(stream, array, allow_pickle=False)


def load(path: AnyPath) -> Any:
    """Read a model that `save` wrote."""
    try:
        with zipfile.ZipFile(path) as archive:
            refuse_above(sum(m.file_size for m in archive.infolist()), MAX_MODEL_BYTES, "bytes in a model file")

            def decode(value: dict[str, Any]) -> Any:
                if value.keys() == {"$objects"}:
                    return plain_labels.objects([plain_labels.read(item) for item in value["$objects"]])
                if value.keys() != {"$array"}:
                    return value
                with archive.open(f"{value['$array']}.npy") as stream:
                    return np.lib.format.read_array(stream, allow_pickle=False)

            header = json.loads(archive.read("model.json"), object_hook=decode)
        if header["version"] <= FORMAT_VERSION:
            cls = getattr(import_module(_HOMES[header["kind"]]), header["kind"])
            return cls._from_state(cls._migrate(header["state"], header["version"]))
    except _DAMAGE as error:
        raise InputError(f"{path} is not a pointproc model file, or it is damaged: {error}") from error
    raise InputError(
        f"{path} has format version {header['version']}, and this pointproc reads up to {FORMAT_VERSION}: upgrade it."
    )
