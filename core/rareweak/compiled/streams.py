"""Random numbers for 64 lanes at a time.

A stream is eight SFC64 generators (Doty-Humphrey's, as in NumPy) that step together. Four steps
give 32 bits to each lane.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Singles, Words
from rareweak.compiled.bits import lowest_bit
from rareweak.compiled.functions import log_ratio, polynomial
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import (
    LANES,
    Lanes,
    broadcast,
    convert,
    join,
    load,
    maximum,
    sqrt,
    store,
    view,
    where,
)

Stream: TypeAlias = NDArray[np.uint64]

_GENERATORS = 8
_SINE, _COSINE = (
    tuple((-1) ** k / math.factorial(2 * k + odd) for k in range(6, -1, -1)) for odd in (1, 0)
)


def lane_stream(rng: np.random.Generator) -> Stream:
    """Start a stream from `rng`. Kernels advance it in place."""
    return np.asarray(rng.bit_generator.random_raw((4, _GENERATORS)))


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
def uniform(stream: Stream) -> Lanes:
    """A `float32` from 0 up to 1 in each lane."""
    return convert(view(random_bits(stream) >> 8, np.int32), np.float32) * 2.0**-24


@inline
def _odd_bits(stream: Stream) -> Lanes:
    """A uniform odd integer below 2^31, so that neither it nor its complement is 0."""
    return view((random_bits(stream) & 0x7FFFFFFF) | 1, np.int32)


@inline
def logistic(stream: Stream) -> Lanes:
    """A standard logistic `float32` in each lane, from which Bernoulli draws are made.

    `log_odds > logistic(stream)` sets each lane's bit with those log-odds. The value is log(a / b)
    for a uniform integer a and its complement b, so both tails reach probabilities of 2^-31.
    """
    bits = _odd_bits(stream)
    return log_ratio(convert(bits, np.float32), convert(bits ^ 0x7FFFFFFE, np.float32))


@inline
def exponential(stream: Stream) -> Lanes:
    """A positive standard exponential `float32` in each lane."""
    bits = convert(_odd_bits(stream), np.float32)
    return maximum(log_ratio(broadcast(np.float32(2**31), stream), bits), 2.0**-26)


@inline
def normal_pair(stream: Stream) -> tuple[Lanes, Lanes]:
    """Two standard normal `float32` in each lane, by Box and Muller's method."""
    radius = sqrt(exponential(stream) * 2)
    half = convert(view(random_bits(stream), np.int32), np.float32) * (math.pi / 2**32)
    sine, cosine = half * polynomial(half * half, _SINE), polynomial(half * half, _COSINE)
    return radius * (1 - 2 * sine * sine), radius * (2 * sine * cosine)


@kernel
def fill_normal(states: Singles, first: int, stream: Stream) -> None:
    """Standard normals in [block, row, lane], from row `first` of each block on."""
    for block in range(len(states)):
        for row in range(first, states.shape[1], 2):
            one, other = normal_pair(stream)
            store(states[block], row, one)
            store(states[block], min(row + 1, states.shape[1] - 1), other)


@inline
def set_random_bits(counts: Lanes, words: Words, population: int, stream: Stream) -> None:
    """For each lane, choose `counts` of a `population` at random, and mark them in `words`, which
    stand for its first members.

    `counts` are `float32`. This is selection sampling: each word in turn is chosen with probability
    (bits still to set) / (members left).
    """
    for index in range(len(words)):
        words[index] = bits = counts > uniform(stream) * (population - index)
        counts = where(bits, counts - 1, counts)


@inline
def random_subset(first: int, last: int, share: float, chosen: Words, stream: Stream) -> int:
    """List in `chosen` each number from `first` up to `last` with probability `share`, and give
    their count."""
    count = 0
    for start in range(first, last, LANES):
        bits = share > uniform(stream)
        bits &= ~np.uint64(0) >> np.uint64(max(start + LANES - last, 0))
        while bits:
            chosen[count], count = start + lowest_bit(bits), count + 1
            bits &= bits - np.uint64(1)
    return count
