"""Comparing statistics, where values that differ only by rounding are ties."""

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.compiled.jit import inline, kernel

_ROUNDING = 1e-10


@inline
def tie_threshold(value: float) -> float:
    """The least that another value can be and still reach this one."""
    return value - _ROUNDING * max(1.0, abs(value))


@inline
def count_below(ordered: Floats, value: float) -> int:
    """How many of the sorted, non-empty `ordered` fall short of `value`."""
    threshold, start, size = tie_threshold(value), 0, len(ordered)
    while size > 1:  # a binary search with no branch to mispredict
        half = size // 2
        start += half * (ordered[np.uint64(start + half - 1)] < threshold)
        size -= half
    return int(start + (ordered[start] < threshold))


@kernel
def own_counts_below(ordered: Floats, order: Ints) -> Ints:
    """`count_below` of each value that `order` sorts into `ordered`, in their own order."""
    counts, below = np.empty(len(ordered), dtype=np.int64), 0
    for place, value in enumerate(ordered):
        while ordered[below] < tie_threshold(value):
            below += 1
        counts[order[place]] = below
    return counts


@kernel
def counts_below(ordered: Floats, values: Floats) -> Ints:
    """`count_below` for each of `values`."""
    counts = np.empty(len(values), dtype=np.int64)
    for index, value in enumerate(values):
        counts[index] = count_below(ordered, value)
    return counts
