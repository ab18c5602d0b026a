"""Counting the bits of a word. The compiler knows these idioms, and makes each one instruction."""

import numpy as np

from rareweak.compiled.jit import inline

LOW_BITS = np.uint64(0x5555555555555555)
"""The lower bit of each pair."""


@inline
def bit_count(word: np.uint64) -> int:
    word = word - ((word >> np.uint64(1)) & LOW_BITS)
    pairs = np.uint64(0x3333333333333333)
    word = (word & pairs) + ((word >> np.uint64(2)) & pairs)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return int(np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56)))


@inline
def lowest_bit(word: np.uint64) -> int:
    """The place of the lowest bit that is set."""
    return bit_count(~word & (word - np.uint64(1)))
