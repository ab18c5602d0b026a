"""Short names for the array types that recur in signatures."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.int64]
Int32s: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]
Singles: TypeAlias = NDArray[np.float32]

Words: TypeAlias = NDArray[np.uint64]
"""64 binary vectors side by side: bit `lane` of `words[site]` is set where that spin is +1.

Kernels work on all 64 at once. Such an array is called a block, and each vector in it a lane.
"""
