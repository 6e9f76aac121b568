import numpy as np
from numpy.typing import NDArray

_F = NDArray[np.float64]
_I = NDArray[np.intp]

def add_separable(inputs: _F, point: _I, tasks: _F, task: _I, out: _F) -> None: ...
def scale_add_identity(gram: _F, s: _F, out: _F) -> None: ...
def square_sums(upper: _F, by_row: _F, by_column: _F) -> None: ...
def contract_separable(
    inverse: _F, s: _F, alpha: _F, beta: _F, inputs: _F, point: _I, tasks: _F, task: _I, by_inputs: _F, by_tasks: _F
) -> None: ...
def mirror(matrix: _F) -> None: ...
def sandwich(indptr: _I, indices: _I, data: _F, bounds: _I, blocks: _F, out: _F) -> None: ...
def block_forms(
    left_indptr: _I,
    left_indices: _I,
    left_data: _F,
    middle: _F | None,
    indptr: _I,
    indices: _I,
    data: _F,
    width: int,
    bounds: _I,
    out: _F,
) -> None: ...
