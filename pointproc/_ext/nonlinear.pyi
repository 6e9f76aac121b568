from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]

class Passes:
    def __init__(
        self,
        spells: tuple[NDArray[Any], ...],
        link: int,
        rates: _Floats,
        sources: _Codes,
        n_sources: _Codes,
        n_inputs: int,
        n_pieces: int,
        rule: _Floats,
        n_threads: int,
    ) -> None: ...
    def sums(
        self,
        theta: _Floats,
        scales: _Floats,
        targets: _Codes,
        order: int,
        tolerance: float,
        intensities: _Floats | None = None,
        integrals: _Floats | None = None,
    ) -> _Floats: ...
    def mean_waits(
        self, theta: _Floats, scales: _Floats, tolerance: float, times: _Floats, changes: _Floats, pieces: _Codes
    ) -> _Floats: ...
