import numpy as np
from numpy.typing import NDArray

_F = NDArray[np.float64]

def poisson(counts: _F, offset: _F, f: _F, rate: _F, slope: _F) -> float: ...
