"""Random numbers for 64 lanes at a time.

A stream is eight SFC64 generators (Doty-Humphrey's, as in NumPy) that step together. Four steps
give 32 bits to each lane.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rareweak.compiled.jit import inline
from rareweak.compiled.lanes import Lanes, convert, join, load, store, view

Stream: TypeAlias = NDArray[np.uint64]

_GENERATORS = 8
_MANTISSA_BITS = 23


def lane_stream(rng: np.random.Generator) -> Stream:
    """Start a stream from `rng`. Kernels advance it in place."""
    return rng.integers(2**64, size=(4, _GENERATORS), dtype=np.uint64)


@inline
def _step(stream: Stream) -> Lanes:
    a, b = load(stream, 0, _GENERATORS), load(stream, 1, _GENERATORS)
    c, counter = load(stream, 2, _GENERATORS), load(stream, 3, _GENERATORS)
    output = a + b + counter
    store(stream, 0, b ^ (b >> 11))
    store(stream, 1, c + (c << 3))
    store(stream, 2, ((c << 24) | (c >> 40)) + output)
    store(stream, 3, counter + 1)
    return output


@inline
def random_bits(stream: Stream) -> Lanes:
    """A uniform `uint32` in each lane."""
    halves = join(_step(stream), _step(stream)), join(_step(stream), _step(stream))
    return view(join(halves[0], halves[1]), np.uint32)


@inline
def logistic(stream: Stream) -> Lanes:
    """A standard logistic `float32` in each lane: `log_odds > logistic(stream)` tosses 64 coins.

    It is log(a / b) for a uniform integer a and its complement b, so both tails reach 2^-31.
    """
    bits = view((random_bits(stream) & 0x7FFFFFFF) | 1, np.int32)
    a, b = convert(bits, np.float32), convert(bits ^ 0x7FFFFFFE, np.float32)
    # Scale b by the power of two that brings a / b nearest to 1; then log is 2 artanh(s).
    apart = view(a, np.int32) - view(b, np.int32)
    power = (apart + (1 << (_MANTISSA_BITS - 1))) & -(1 << _MANTISSA_BITS)
    b = view(view(b, np.int32) + power, np.float32)
    s = (a - b) / (a + b)
    square = s * s
    series = s * (2 + square * (0.6664183 + square * 0.4176918))  # minimax on |s| <= 0.2
    return convert(power, np.float32) * (math.log(2) / (1 << _MANTISSA_BITS)) + series
