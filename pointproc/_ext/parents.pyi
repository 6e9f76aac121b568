import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Ints = NDArray[np.int64]
_Codes = NDArray[np.int32]

def likeliest_parents(
    times: _Floats,
    types: _Codes,
    sequences: _Codes,
    weights: _Floats | None,
    pair_start: _Ints,
    pair_source: _Codes,
    heights: _Floats,
    rates: _Floats,
    cutoff: float,
    exponent: float,
    n_threads: int,
) -> tuple[_Ints, _Floats]: ...
