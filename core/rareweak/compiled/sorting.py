"""Sorting 64 lists at once, by Batcher's bitonic network, which needs no branches.

Loads and stores cost more than comparisons. So eight rows at a time go through three stages of the
network while they are in registers, half of their lanes at once.
"""

import numpy as np

from rareweak.arrays import Singles
from rareweak.compiled.jit import inline
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, store, view

_HALF = LANES // 2
_SORT, _MERGE, _CONTINUE = range(3)


@inline
def sort_lanes(keys: Singles) -> None:
    """Sort each lane of [row, lane] from largest to smallest. No key may be negative."""
    n, merged = len(keys), 16
    for first in range(0, n, 8):
        _eight_rows(keys, first, first + 4, 1, _SORT)
    while merged < 2 * n:
        gap = merged // 8
        for first in range(0, n - merged // 2, merged):
            for offset in range(gap):  # each row meets its mirror image in the second half
                mirror = first + merged - 1 - offset - 3 * gap
                _eight_rows(keys, first + offset, mirror, gap, _MERGE)
        # A last run that had no second half is sorted already.
        end = min(n, (n + merged // 2 - 1) // merged * merged)
        while gap > 1:
            gap = max(gap // 8, 1)  # repeating a stage changes nothing
            for first in range(0, end, 8 * gap):
                for row in range(first, min(first + gap, n - 1)):
                    _eight_rows(keys, row, row + 4 * gap, gap, _CONTINUE)
        merged *= 2


@inline
def _eight_rows(keys: Singles, low: int, high: int, gap: int, step: int) -> None:
    """Four rows that are `gap` apart from `low` on, and four from `high` on."""
    for half in range(2):
        a, b, c, d = _load_four(keys, low, gap, half)
        e, f, g, h = _load_four(keys, high, gap, half)
        if step == _SORT:
            (a, b, c, d), (e, f, g, h) = _sorted_four(a, b, c, d), _sorted_four(e, f, g, h)
        if step != _CONTINUE:
            (a, h), (b, g), (c, f), (d, e) = _pair(a, h), _pair(b, g), _pair(c, f), _pair(d, e)
        else:
            (a, e), (b, f), (c, g), (d, h) = _pair(a, e), _pair(b, f), _pair(c, g), _pair(d, h)
        _store_four(keys, low, gap, half, _bitonic_four(a, b, c, d))
        _store_four(keys, high, gap, half, _bitonic_four(e, f, g, h))


@inline
def _pair(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return maximum(a, b), minimum(a, b)


@inline
def _sorted_four(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, ...]:
    (a, b), (d, c) = _pair(a, b), _pair(c, d)
    return _bitonic_four(a, b, c, d)


@inline
def _bitonic_four(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> tuple[Lanes, ...]:
    (a, c), (b, d) = _pair(a, c), _pair(b, d)
    return _pair(a, b) + _pair(c, d)


@inline
def _load_four(keys: Singles, first: int, gap: int, half: int) -> tuple[Lanes, ...]:
    return (
        _key(keys, first, half),
        _key(keys, first + gap, half),
        _key(keys, first + 2 * gap, half),
        _key(keys, first + 3 * gap, half),
    )


@inline
def _key(keys: Singles, row: int, half: int) -> Lanes:
    """As integers, which are in the same order and compare faster. Rows past the end are least."""
    if row < len(keys):
        return view(load(keys, 2 * row + half, _HALF), np.int32)
    return (view(load(keys, 0, _HALF), np.int32) & 0) - 2**31


@inline
def _store_four(keys: Singles, first: int, gap: int, half: int, rows: tuple[Lanes, ...]) -> None:
    for index in range(4):
        if first + index * gap < len(keys):
            store(keys, 2 * (first + index * gap) + half, view(rows[index], np.float32))
