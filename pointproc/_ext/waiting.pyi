import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Ints = NDArray[np.int64]

class Levels:
    def __init__(
        self,
        times: _Floats,
        types: _Codes,
        weights: _Floats,
        offsets: _Ints,
        edge_start: _Ints,
        cells: _Ints,
        heights: _Floats,
        terms: _Ints,
        columns: _Ints,
        decays: _Floats,
        n_columns: int,
    ) -> None: ...
    def at(self, moments: _Floats, sequences: _Codes, stops: _Ints) -> _Floats: ...

class Background:
    def __init__(self, changes: _Floats, rates: _Floats) -> None: ...
    def mean_waits(
        self, origins: _Floats, levels: _Floats, decays: _Floats, factors: _Floats | None = None
    ) -> _Floats: ...
    def mean_waits_tabulated(
        self, origins: _Floats, lags: _Floats, added: _Floats, factors: _Floats | None = None
    ) -> _Floats: ...
