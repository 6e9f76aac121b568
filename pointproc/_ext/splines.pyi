from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Codes: TypeAlias = NDArray[np.int32]
_Ints: TypeAlias = NDArray[np.int64]
_Events: TypeAlias = tuple[_Floats, _Codes | None, _Floats | None, NDArray[np.bool_] | None, _Ints]

def values(spline: Any, lags: _Floats) -> _Floats: ...
def lags_of_levels(spline: Any, slots: _Ints, levels: _Floats) -> _Floats: ...
def lag_sums(
    spline: Any,
    targets: _Events,
    sources: _Events,
    pair_start: _Ints,
    pair_source: _Codes,
    rows: _Ints | None,
    n_threads: int,
) -> _Floats: ...
def likeliest_parents(
    spline: Any, events: _Events, pair_start: _Ints, pair_source: _Codes, influence: _Floats
) -> tuple[_Ints, _Floats]: ...
def renewal(
    first_generation: _Floats, factors: _Floats, shares: _Floats, sources: _Codes, targets: _Codes, influence: _Floats
) -> _Floats: ...
