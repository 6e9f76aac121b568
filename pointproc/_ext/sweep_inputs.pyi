from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def tally(types: NDArray[np.int32], n_types: int, weights: _Floats | None = None) -> _Floats: ...
def run_numbers(offsets: NDArray[np.int64]) -> NDArray[np.int32]: ...

class Track:
    n: int
    n_types: int
    def __init__(self, *arrays: NDArray[Any] | None) -> None: ...

class Bank:
    size: int
    def __init__(
        self,
        rates: _Floats,
        scales: _Floats,
        slopes: _Floats | None,
        n_types: int,
        n_slots: int,
        n_pieces: int,
        pair_start: NDArray[np.int64] | None,
        pair_source: NDArray[np.int32] | None,
    ) -> None: ...
    @staticmethod
    def of_features(
        features: _Floats,
        n_types: int,
        n_slots: int,
        n_pieces: int,
        pair_start: NDArray[np.int64] | None,
        pair_source: NDArray[np.int32] | None,
    ) -> Bank: ...
