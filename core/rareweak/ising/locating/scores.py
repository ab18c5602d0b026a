"""The score of each candidate set, and the largest scores in a block of draws.

A set's z is the signed root of the binomial likelihood ratio of its count of +1, over its
dispersion. A plain z-score would fail where +1 is rare: single sites would win every draw.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Int32s, Singles, Words
from rareweak.compiled.bits import lowest_bit
from rareweak.compiled.functions import log_ratio
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import (
    LANES,
    Lanes,
    broadcast,
    convert,
    load,
    maximum,
    minimum,
    sqrt,
    store,
    where,
)
from rareweak.ising.locating.candidates import CandidateSets

_FEW = 1e-30  # in place of a count of 0, whose logarithm would be infinite
_PRIOR_DRAWS = 2.0  # binomial ones, so that a set that never varies in the pilot has a dispersion
_GRID = np.arange(LANES, dtype=np.float32)


class PackedSets(NamedTuple):
    """`CandidateSets` as kernels take them."""

    members: NDArray[np.uint32]
    starts: NDArray[np.uint32]
    stops: NDArray[np.uint32]
    ring: int
    """A power of two above the size of any set: how many running sums must be remembered."""

    @classmethod
    def of(cls, sets: CandidateSets) -> "PackedSets":
        arrays = (each.view(np.uint32) for each in (sets.members, sets.starts, sets.stops))
        members, starts, stops = arrays
        return cls(members, starts, stops, 1 << int((stops - starts).max()).bit_length())


class NullMoments(NamedTuple):
    """What pilot draws say of each set's count."""

    sizes: Singles
    """Its sites with a call."""
    means: Singles
    margin: np.float32
    """Half an event in the whole pilot: the ratio keeps a mean this far from 0 and the size."""
    scales: Singles
    """2 over the dispersion, which is the count's variance over that of a binomial one."""

    @classmethod
    def of(cls, sets: PackedSets, sizes: Int32s, pilot: Words) -> "NullMoments":
        sums = np.zeros((len(sizes), 2), dtype=np.int64)
        for words in pilot:
            _add_powers(sets, words, sums)
        draws, counts = len(pilot) * LANES, sizes.astype(np.float32)
        means, scales = _moments(sums, counts, draws)
        return cls(counts, means, np.float32(0.5 / draws), scales)

    def mirrored(self) -> "NullMoments":
        """The same of the count of -1."""
        return self._replace(means=self.sizes - self.means)


@inline
def _count(sets: PackedSets, index: int, words: Words, done: np.int64, ring: Int32s) -> Lanes:
    """The +1 of one set in each lane. `ring` has the running sums of the first `done` members."""
    mask, stop = sets.ring - 1, np.int64(sets.stops[index])
    running = load(ring, done & mask, LANES)
    for place in range(done, stop):
        running = where(words[sets.members[np.uint64(place)]], running + 1, running)
        store(ring, (place + 1) & mask, running)
    return running - load(ring, np.int64(sets.starts[index]) & mask, LANES)


@kernel
def _add_powers(sets: PackedSets, words: Words, sums: NDArray[np.int64]) -> None:
    """Add the counts of a block, and their squares, to `sums`."""
    ring, counts, done = (
        np.zeros((sets.ring, LANES), np.int32),
        np.empty(LANES, np.int32),
        np.int64(0),
    )
    for index in range(len(sets.stops)):
        store(counts, 0, _count(sets, index, words, done, ring))
        done, total, squares = np.int64(sets.stops[index]), np.int64(0), np.int64(0)
        for lane in range(LANES):
            total += counts[lane]
            squares += np.int64(counts[lane]) * np.int64(counts[lane])
        sums[index, 0] += total
        sums[index, 1] += squares


@kernel
def _moments(sums: NDArray[np.int64], sizes: Singles, draws: int) -> tuple[Singles, Singles]:
    means, scales = np.empty_like(sizes), np.zeros_like(sizes)
    for index, size in enumerate(sizes):
        means[index] = mean = sums[index, 0] / draws
        if size:
            inside = min(max(mean, 0.5 / draws), size - 0.5 / draws)
            squares = max(sums[index, 1] - mean * sums[index, 0], 0.0)
            in_binomial_draws = squares / (inside * (1 - inside / size))
            scales[index] = 2 * (draws + _PRIOR_DRAWS) / (in_binomial_draws + _PRIOR_DRAWS)
    return means, scales


@inline
def _z(counts: Lanes, sizes: Lanes, means: Lanes, scales: Lanes, margin: np.float32) -> Lanes:
    """It is 0 at the mean, so a set that cannot vary scores 0."""
    ups, downs = maximum(counts, _FEW), maximum(sizes - counts, _FEW)
    ratio = ups * log_ratio(ups, maximum(means, margin))
    ratio += downs * log_ratio(downs, maximum(sizes - means, margin))
    root = sqrt(maximum(ratio * scales, 0.0))
    return where(counts > means, root, where(means > counts, 0 - root, 0.0))


@inline
def _z_of_set(counts: Lanes, null: NullMoments, index: int, words: Words) -> Lanes:
    size, mean = broadcast(null.sizes[index], words), broadcast(null.means[index], words)
    return _z(counts, size, mean, broadcast(null.scales[index], words), null.margin)


def z_scores(counts: Singles, null: NullMoments) -> Singles:
    """Of each set at its count in one vector, by the same arithmetic as for draws."""
    table = np.zeros((4, -(-len(counts) // LANES) * LANES), dtype=np.float32)
    for row, values in zip(table, (counts, null.sizes, null.means, null.scales), strict=True):
        row[: len(values)] = values
    _replace_counts(table[0], table[1], table[2], table[3], null.margin)
    return table[0, : len(counts)]


@kernel
def _replace_counts(
    counts: Singles, sizes: Singles, means: Singles, scales: Singles, margin: np.float32
) -> None:
    for row in range(len(counts) // LANES):
        size, mean = load(sizes, row, LANES), load(means, row, LANES)
        store(
            counts, row, _z(load(counts, row, LANES), size, mean, load(scales, row, LANES), margin)
        )


@kernel
def quiet_counts(null: NullMoments, floor: float) -> Int32s:
    """For each set, a count up to which z stays below `floor`; or -1."""
    quiet, words = np.full(len(null.sizes), -1, dtype=np.int32), np.empty(1, dtype=np.uint64)
    if floor <= 0:
        return quiet
    grid = load(_GRID.copy(), 0, LANES)
    for index, size in enumerate(null.sizes):
        mean, scale = null.means[index], null.scales[index]
        spread = np.sqrt(2 * mean * (size - mean) / max(size * scale, _FEW))
        start, stride = np.floor(mean), 1 + np.floor(floor * spread / (LANES / 2))
        counts = minimum(grid * stride + start, size)
        below = lowest_bit(_z_of_set(counts, null, index, words) > floor)  # 64 if none is
        quiet[index] = start + (below - 1) * stride
    return quiet


@kernel
def raise_maxima(
    sets: PackedSets,
    null: NullMoments,
    quiet: Int32s,
    tiers: Int32s,
    words: Words,
    maxima: Singles,
) -> None:
    """Raise `maxima`, [tier, lane], to the z of each set of that tier whose count is not quiet."""
    ring, done = np.zeros((sets.ring, LANES), dtype=np.int32), np.int64(0)
    for index in range(len(sets.stops)):
        counts = _count(sets, index, words, done, ring)
        done = np.int64(sets.stops[index])
        if counts > quiet[index]:
            z = _z_of_set(convert(counts, np.float32), null, index, words)
            store(maxima, tiers[index], maximum(load(maxima, tiers[index], LANES), z))
