"""Names for the array types that cross into compiled code."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Indices = NDArray[np.int32]
Longs = NDArray[np.int64]
Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Scores = NDArray[np.float32] | NDArray[np.float64]
Generator = NDArray[np.uint64]
