import numpy as np
from numpy.typing import NDArray

def fill_columns(
    word_ends: NDArray[np.int64],
    times: NDArray[np.float64],
    counts: NDArray[np.float64],
    streams: NDArray[np.int32],
    sharpness: float,
    reach: float,
    word: int,
    first: int,
    last: int,
    node: float,
    bells: NDArray[np.float64],
    slots: NDArray[np.int32],
    indptr: NDArray[np.int32],
    indices: NDArray[np.int32],
    values: NDArray[np.float64],
    slopes: NDArray[np.float64],
) -> tuple[int, tuple[int, int, int, float]]: ...
def add_outer_products(
    left_indptr: NDArray[np.int32],
    left_indices: NDArray[np.int32],
    left: NDArray[np.float64],
    right_indptr: NDArray[np.int32],
    right_indices: NDArray[np.int32],
    right: NDArray[np.float64],
    columns: NDArray[np.int64],
    half: bool,
    out: NDArray[np.float64],
) -> None: ...
