from typing import Any

import numpy as np
from numpy.typing import NDArray

def odd_ids(ids: Any) -> NDArray[np.intp]: ...
def json_keys(text: bytes | NDArray[np.uint8]) -> set[tuple[bytes, str]]: ...
