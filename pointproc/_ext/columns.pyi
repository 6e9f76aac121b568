import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]
_Ints = NDArray[np.int64]

def copied_times(times: _Floats, n_threads: int) -> tuple[_Floats, int, int]: ...
def coded_integers(values: _Ints, most: int, n_threads: int) -> tuple[NDArray[np.int32], _Ints] | None: ...
