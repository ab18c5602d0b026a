"""Checking a caller's binary data, and packing it into bits for the kernels."""

from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks
from rareweak.arrays import Bools, Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES
from rareweak.errors import describe_location, invalid

ALL_LANES = np.uint64(2**LANES - 1)

_CODINGS = "spins are 0/1, -1/+1 or booleans. For dosages, use the cohort test."


def read_rows(x: ArrayLike, name: str, least: int) -> Bools:
    """`read_spins` for `least` rows or more, of any length."""
    array = checks.numeric(x, name, 2)
    if len(array) < least or not array.size:
        raise invalid((name,), f"has shape {array.shape}; it needs {least} rows of spins or more.")
    return read_spins(array, 2, array.shape[1], name)


def read_spins(x: ArrayLike, ndim: int, n: int, name: str = "x") -> Bools:
    """Check spins coded as 0/1, -1/+1 or booleans. Returns rows of `n` sites, true at +1."""
    array = checks.numeric(x, name, ndim)
    if array.shape[-1] != n or not array.size:
        raise invalid((name,), f"has shape {array.shape}, but the null has {n} sites.")
    up = array == 1
    downs = array.size - np.count_nonzero(up)
    if np.count_nonzero(array == 0) != downs and np.count_nonzero(array == -1) != downs:
        _refuse_coding(array, name)
    return np.ascontiguousarray(up).reshape(-1, n)


def _refuse_coding(x: NDArray[Any], name: str) -> NoReturn:
    """Raise an error for the first value that is no spin, or that mixes the two codings."""
    checks.require(np.isin(x, (-1, 0, 1)), x, name, _CODINGS)
    firsts = sorted((checks.first_position(x == down), down) for down in (0, -1))
    (earlier, one), (later, other) = firsts
    clash = f"is {other}, but {describe_location((name, *earlier))} is {one}"
    raise invalid((name, *later), f"{clash}; code all spins as 0/1 or all as -1/+1.")


@kernel
def pack(rows: Bools) -> Words:
    """Pack booleans [row, site] into words [block, site]: row r is bit r % 64 of block r // 64."""
    blocks = np.zeros((-(-len(rows) // LANES), rows.shape[1]), dtype=np.uint64)
    for row in range(len(rows)):
        words, lane = blocks[row // LANES], np.uint64(row % LANES)
        for site in range(rows.shape[1]):
            words[site] |= np.uint64(rows[row, site]) << lane
    return blocks


@kernel
def unpack(words: Words, spins: NDArray[np.int8]) -> None:
    """Fill up to 64 rows of `spins` with the -1/+1 vectors in the first lanes of `words`."""
    for lane in range(len(spins)):
        for site in range(len(words)):
            spins[lane, site] = 1 if (words[site] >> np.uint64(lane)) & np.uint64(1) else -1


def in_every_lane(up: Bools) -> Words:
    """One vector, copied into all 64 lanes."""
    words: Words = up * ALL_LANES
    return words


def random_words(rng: np.random.Generator, n: int) -> Words:
    """64 vectors of fair coins."""
    return rng.integers(2**LANES, size=n, dtype=np.uint64)
