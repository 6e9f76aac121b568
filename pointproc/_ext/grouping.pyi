import numpy as np
from numpy.typing import NDArray

def numbered(hashes: NDArray[np.uint64]) -> tuple[NDArray[np.int32], NDArray[np.uint32]]: ...
def thread_order(
    threads: NDArray[np.int32], count: int, times: NDArray[np.int64], claims: NDArray[np.uint8]
) -> tuple[NDArray[np.uint32], NDArray[np.bool_], NDArray[np.float64]]: ...
