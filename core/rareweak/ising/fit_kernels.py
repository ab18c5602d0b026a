"""The kernels of `fitting`. Rows are bits here: `words[site, block]` holds 64 rows of one site."""

import numpy as np

from rareweak.arrays import Floats, Int32s, Ints, Singles, Words
from rareweak.compiled.bits import bit_count, lowest_bit
from rareweak.compiled.functions import exp_negative, log_ratio
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, broadcast, load, maximum, minimum, store, where

_TILE = 512  # sites whose counts stay in the fastest cache


@kernel
def most_correlated(
    blocks: Words, ups: Floats, rows: int, sites: Ints, least: float, count: int
) -> Ints:
    """For each of `sites`, the `count` others whose correlation with it is largest in size and
    above `least`, with -1 for any that it lacks. `blocks` is [block, site], and `ups` counts +1."""
    n = len(ups)
    scales = (1 / np.sqrt(np.maximum(ups * (rows - ups), 1e-9))).astype(np.float32)
    best, sizes = np.full((len(sites), count), -1), np.full((len(sites), count), np.float32(least))
    shared, found = np.empty(_TILE, dtype=np.int64), np.empty(_TILE, dtype=np.float32)
    for first in range(0, n, _TILE):
        last = min(first + _TILE, n)
        tile, others, their_scales = (
            blocks[:, first:last].copy(),
            ups[first:last],
            scales[first:last],
        )
        found[:] = 0
        for index, site in enumerate(sites):
            shared[:] = 0
            for block in range(len(tile)):
                own, words = blocks[block, site], tile[block]
                for k in range(len(words)):
                    shared[k] += bit_count(own & words[k])
            own_ups, own_scale = ups[site], scales[site]
            for k in range(len(others)):
                covariance = np.float32(abs(np.float64(shared[k]) * rows - own_ups * others[k]))
                found[k] = covariance * their_scales[k] * own_scale
            for row in range(_TILE // LANES):
                high = load(found, row, LANES) > sizes[index, count - 1]
                while high:
                    place = row * LANES + lowest_bit(high)
                    high &= high - np.uint64(1)
                    if first + place != site:
                        _insert(sizes, best, index, found[place], first + place)
    return best


@inline
def _insert(sizes: Singles, best: Ints, index: int, size: float, site: int) -> None:
    """Into one row of a table that keeps the largest first. Of equals, the earlier stays."""
    place = sizes.shape[1] - 1
    if size <= sizes[index, place]:
        return
    while place and size > sizes[index, place - 1]:
        sizes[index, place], best[index, place] = sizes[index, place - 1], best[index, place - 1]
        place -= 1
    sizes[index, place], best[index, place] = size, site


@inline
def _total(values: Lanes, spare: Singles) -> float:
    store(spare, 0, values)
    store(
        spare,
        0,
        load(spare, 0, 16) + load(spare, 1, 16) + (load(spare, 2, 16) + load(spare, 3, 16)),
    )
    store(spare, 0, load(spare, 0, 4) + load(spare, 1, 4) + (load(spare, 2, 4) + load(spare, 3, 4)))
    return np.float64(spare[0] + spare[1]) + np.float64(spare[2] + spare[3])


@kernel
def loss_and_slopes(
    words: Words,
    is_row: Words,
    means: Floats,
    starts: Int32s,
    neighbours: Int32s,
    pairs: Int32s,
    parameters: Floats,
) -> tuple[float, Floats]:
    """Minus the log pseudo-likelihood, and its slope in each parameter.

    `parameters` are a level for each site and then a coupling for each pair, and a site's log-odds
    are 2 (level + Q (x - means)). Q is in compressed rows, whose entries are places in `pairs`.
    `is_row` marks the lanes of each block that hold a row.
    """
    n, blocks = words.shape
    errors, spare = np.empty((blocks, LANES), dtype=np.float32), np.empty(LANES, dtype=np.float32)
    weights, zero = np.empty(n, dtype=np.float32), broadcast(np.float32(0), words)
    loss, slopes = 0.0, np.zeros(len(parameters))
    for site in range(n):
        start, degree = starts[site], starts[site + 1] - starts[site]
        lowest = 2 * parameters[site]
        for k in range(degree):
            weights[k] = 4 * parameters[n + pairs[start + k]]
            lowest -= weights[k] * (1 + means[neighbours[start + k]]) / 2
        losses = sums = zero
        for block in range(blocks):
            log_odds, up = zero + lowest, words[site, block]
            for k in range(degree):
                log_odds = where(
                    words[neighbours[start + k], block], log_odds + weights[k], log_odds
                )
            margin = where(up, log_odds, 0 - log_odds)  # the log-odds of the value that was seen
            small = exp_negative(minimum(maximum(margin, 0 - margin), 80.0))
            own = maximum(0 - margin, 0.0) + log_ratio(small + 1, zero + 1)
            miss = where(is_row[block], where(margin > 0.0, small, 1.0) / (small + 1), 0.0)
            error = where(up, 0 - miss, miss)
            store(errors, block, error)
            losses, sums = where(is_row[block], losses + own, losses), sums + error
        loss += _total(losses, spare)
        slopes[site] = 2 * _total(sums, spare)
        for k in range(start, start + degree):
            other, sums = neighbours[k], zero
            for block in range(blocks):
                sums = where(words[other, block], sums + load(errors, block, LANES), sums)
            slopes[n + pairs[k]] += 4 * _total(sums, spare) - slopes[site] * (1 + means[other])
    return loss, slopes
