"""What version 1 of the model files held of Gaussian processes, as the codec spells it today."""

from __future__ import annotations

import scipy.sparse as sp

from pointproc.events import labels
from pointproc.utils import codec
from pointproc.utils.codec import State


def from_version_1(state: State) -> State:
    """Today's state for a value that version 1 spelled with kernels, streams, dates, sparse matrices or mappings.

    Its names for the kernels and their options are today's tags, less "gp.", and today's fields.
    """
    match state:
        case list(items):
            return [from_version_1(item) for item in items]
        case {"kernel": str(name), "options": dict(options)}:
            return {"part": f"gp.{name}"} | fields_from_version_1(options)
        case {"objects": "Streams", "state": dict(streams)}:
            shape = len(streams["times"]), streams["width"]
            words = _sparse([streams["data"], streams["indices"], streams["indptr"]], shape)
            return {"part": "gp.Streams", "times": streams["times"], "words": words, "sizes": streams["sizes"]}
        case {"sparse": list(arrays), "shape": list(shape)}:
            return _sparse(arrays, tuple(shape))
        case {"tuple": list(items)}:
            return {"part": "tuple", "items": from_version_1(items)}
        case {"pairs": list(pairs)} if all(isinstance(key, str) for key, _ in pairs):
            return fields_from_version_1(dict(pairs))
        case {"pairs": list(pairs)}:
            return {"part": "mapping", "pairs": from_version_1(pairs)}
    return codec.encode(labels.read_version_1(state))


def fields_from_version_1(fields: dict[str, State]) -> dict[str, State]:
    """`from_version_1` of each value."""
    return {name: from_version_1(value) for name, value in fields.items()}


def posterior_from_version_1(state: dict[str, State]) -> dict[str, State]:
    """Today's `Posterior.state`."""
    fields = fields_from_version_1(state)
    fields["likelihood_theta"] = fields.pop("own")
    return fields


def _sparse(arrays: list[State], shape: tuple[int, ...]) -> State:
    matrix = sp.csr_array(tuple(arrays), shape=shape)
    matrix.check_format(full_check=True)  # the conversion trusts the indices
    return codec.encode(matrix)
