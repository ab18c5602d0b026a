"""Rows of numbers as kernels read them: in blocks, with one row in each lane."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from rareweak.arrays import Singles
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES

_LINE = 16  # single-precision numbers


def to_blocks(rows: NDArray[Any], lanes: int = LANES) -> Singles:
    """[row, column] as [block, column, lane]. Rows of zeros fill up the last block."""
    padded = np.zeros((-(-len(rows) // lanes) * lanes, rows.shape[1]), dtype=np.float32)
    padded[: len(rows)] = rows
    return np.ascontiguousarray(padded.reshape(-1, lanes, rows.shape[1]).transpose(0, 2, 1))


def to_rows(blocks: Singles, dtype: DTypeLike) -> NDArray[Any]:
    """[block, column, lane] as [row, column]."""
    return blocks.transpose(0, 2, 1).astype(dtype, order="C").reshape(-1, blocks.shape[1])


@kernel
def empty_blocks(blocks: int, rows: int) -> Singles:
    """[block, row, lane], starting on a cache line. Lanes that straddle lines take half as long
    again to load and store."""
    space = np.empty(blocks * rows * LANES + _LINE, dtype=np.float32)
    first = -np.int64(space.ctypes.data // space.itemsize) % _LINE
    return space[first : first + blocks * rows * LANES].reshape(blocks, rows, LANES)
