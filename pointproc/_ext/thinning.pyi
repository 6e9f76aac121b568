from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]

class RunAway(Exception): ...

class Thinning:
    def __init__(
        self,
        link: int,
        rates: _Floats,
        heights: _Floats,
        of_latest: _Floats,
        levels: _Floats,
        scales: _Floats,
        changes: _Floats,
        pieces: _Codes,
        exponentials: Callable[[int], _Floats],
        make_room: Callable[[int, float], None],
    ) -> None: ...
    def run(self, drives: _Floats, latest: _Floats, start: float, end: float, load: float, most_load: float) -> int: ...
    def events(self) -> tuple[_Floats, _Codes]: ...
