from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Ints = NDArray[np.int64]

class Forest:
    def __init__(self, spline: Any, influence: _Floats, times: _Floats, seed: int) -> None: ...
    def draw_parents(
        self,
        type_start: _Ints,
        sequences: _Codes,
        weights: _Floats,
        levels: _Floats,
        pair_start: _Ints,
        pair_source: _Codes,
    ) -> _Ints: ...
    def move(self, lows: _Floats, highs: _Floats, tilts: _Floats, stride: float) -> None: ...
