from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Codes = NDArray[np.int32]
_Ints = NDArray[np.int64]

class Population:
    def __init__(
        self,
        times: _Floats,
        types: _Codes,
        sequences: _Codes,
        ends: _Floats,
        capacity: int,
        draw: Callable[[int], Any],
        make_room: Callable[[int], _Floats | None],
        steps: tuple[_Floats, _Floats] | None = None,
    ) -> None: ...
    def branch(
        self,
        edge_start: _Ints,
        targets: _Codes,
        rates: _Floats,
        children: _Floats,
        horizon: float,
        draw_lags: Callable[[int], Any] | None = None,
        integrals: tuple[Any, _Ints] | None = None,
    ) -> None: ...
    def thin_spline(
        self, edge_start: _Ints, targets: _Codes, slots: _Ints, heights: _Floats, spline: Any, ceilings: _Floats
    ) -> None: ...
    def thin(
        self, edge_start: _Ints, cells: _Ints, heights: _Floats, cell_rates: _Floats, cell_targets: _Codes
    ) -> None: ...
    def keep_parents(self, of_roots: _Ints) -> None: ...
    def parents(self) -> _Ints: ...
    def events(self) -> tuple[_Floats, _Codes, _Codes]: ...
    def ordered(self, start: float, end: float) -> tuple[_Floats, _Codes, NDArray[np.uint64], _Ints]: ...
