from typing import Any

import numpy as np
from numpy.typing import NDArray

from pointproc._ext.sweep_inputs import Bank, Track

_Floats = NDArray[np.float64]

def instruction_sets() -> list[str]: ...
def use(name: str | None = None) -> str: ...
def state_at(
    time: float,
    times: _Floats,
    types: NDArray[np.int32],
    weights: _Floats | None,
    rates: _Floats,
    n_types: int,
    with_lags: bool = False,
) -> _Floats: ...

class Sweeper:
    def __init__(
        self, track: Track, bank: Bank, n_threads: int, before: _Floats | None = None, first_time: float = 0
    ) -> None: ...
    def integrals(self, baseline: _Floats) -> _Floats: ...
    def sums(
        self,
        theta: _Floats | None,
        gradient: bool = True,
        curvature: Any = None,
        intensity: _Floats | None = None,
        given: _Floats | None = None,
    ) -> _Floats: ...
    @property
    def has_long_mixture(self) -> bool: ...
    def gains_by_term(self, given: _Floats) -> _Floats: ...
    def objective(self, places: NDArray[np.int64], cost: _Floats, x: Any) -> tuple[float, _Floats]: ...
