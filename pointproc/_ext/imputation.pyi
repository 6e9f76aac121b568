import numpy as np
from numpy.typing import NDArray

class Sampler:
    def __init__(
        self,
        times: NDArray[np.float64],
        rows: NDArray[np.int64],
        keys: NDArray[np.int64],
        ends: NDArray[np.float64],
        offsets: NDArray[np.int64],
        ticks: NDArray[np.int64],
        types: NDArray[np.int32],
        lows: NDArray[np.float64],
        highs: NDArray[np.float64],
        n_types: int,
    ) -> None: ...
    def set_model(
        self,
        edge_start: NDArray[np.int64],
        edge_source: NDArray[np.int32],
        edge_cell: NDArray[np.int64],
        heights: NDArray[np.float64],
        cell_start: NDArray[np.int64],
        rates: NDArray[np.float64],
        masses: NDArray[np.float64],
        weights: NDArray[np.float64],
        levels: NDArray[np.float64],
        slopes: NDArray[np.float64],
    ) -> None: ...
    def sweep(self, number: int) -> None: ...
