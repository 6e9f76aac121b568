import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Bits = NDArray[np.uint64]

def alias_table(chances: _Floats, outcomes: NDArray[np.uint32]) -> _Bits: ...

class Stretches:
    def __init__(
        self,
        immigration: float,
        decay: float,
        table: _Bits,
        edges: _Floats,
        n_sequences: int,
        per_task: int,
        seeds: _Bits,
    ) -> None: ...
    def run(self, capacity: int, n_threads: int) -> tuple[_Floats, NDArray[np.int32], NDArray[np.int64]] | None: ...
