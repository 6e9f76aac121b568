from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def warm_start(theta: _Floats, old_cost: _Floats, cost: _Floats, floor: _Floats) -> _Floats: ...

class Solver:
    def __init__(
        self,
        theta: _Floats,
        cost: _Floats,
        lower: _Floats,
        upper: _Floats,
        ridge: _Floats | None,
        row_start: NDArray[np.int64],
        tolerance: float,
        most_steps: int,
    ) -> None: ...
    def maximise(
        self, sums: Callable[[_Floats, bool, Any], _Floats], n_threads: int
    ) -> tuple[_Floats, float, bool]: ...
