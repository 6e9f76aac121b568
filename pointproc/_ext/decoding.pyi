import numpy as np
from numpy.typing import NDArray

def log_intensities(
    times: NDArray[np.float64],
    offsets: NDArray[np.intp],
    weights: NDArray[np.float64],
    baseline: NDArray[np.float64],
    influence: NDArray[np.float64],
    decay: float,
    product: bool,
) -> NDArray[np.float64]: ...
def decode(
    times: NDArray[np.float64],
    offsets: NDArray[np.intp],
    evidence: NDArray[np.float64],
    baseline: NDArray[np.float64],
    influence: NDArray[np.float64],
    decay: float,
    product: bool,
    beam: int,
) -> NDArray[np.intp]: ...
