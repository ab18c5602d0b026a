"""Each site's score under 64 labellings at once. Bit `lane` of `words[individual]` marks a case.

A site's count takes one masked addition for each carrier, so rare sites cost almost nothing.
"""

import math

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Words
from rareweak.cohorts.permutation.sites import (
    ALLELES,
    FEW_ALLELES,
    FIXED_MEAN,
    FIXED_VARIANCE,
    MEAN,
    VARIANCE,
    Sites,
)
from rareweak.cohorts.statistics import CENTERED, WIDTH, SiteMasks, add_up, fill_table, workspace
from rareweak.compiled.blocks import empty_blocks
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

_RUN = 127  # additions that a byte holds

_SCORE, _NEG_LOG_P, _TAIL = range(3)  # rows of the scratch space


@kernel
def measure(sites: Sites, masks: SiteMasks, residuals: Floats, blocks: Words) -> Floats:
    """The table of statistics. `residuals`, if there are any, are for `centered`."""
    n, count = len(sites.bounds), len(masks.scales)
    table, own = np.empty((len(blocks) * LANES, count * WIDTH)), np.empty((3, LANES))
    scores, sums, work = np.empty((n, LANES)), np.empty((2 * count, LANES)), workspace(n)
    neg_log_ps = empty_blocks(1, n)[0]
    for block in range(len(blocks)):
        words = blocks[block]
        for site in range(n):
            _score(sites, site, words, own)
            store(scores, site, load(own, _SCORE, LANES))
            store(neg_log_ps, site, convert(load(own, _NEG_LOG_P, LANES), np.float32))
        centered = broadcast(0.0, words)
        for individual, residual in enumerate(residuals):
            centered = where(words[individual], centered + residual, centered)
        store(work.columns, CENTERED, centered)
        add_up(masks, scores, sums)
        fill_table(masks, scores, neg_log_ps, sums, work, table[block * LANES :])
    return table


@kernel
def site_scores(sites: Sites, blocks: Words, count: int) -> tuple[Floats, Floats]:
    """Each site's score and -log p in the first `count` labellings, as [labelling, site]."""
    shape, work = (count, len(sites.bounds)), np.empty((3, LANES))
    scores, neg_log_ps = np.empty(shape), np.empty(shape)
    for first in range(0, count, LANES):
        for site in range(shape[1]):
            _score(sites, site, blocks[first // LANES], work)
            for lane in range(min(LANES, count - first)):
                scores[first + lane, site] = work[_SCORE, lane]
                neg_log_ps[first + lane, site] = work[_NEG_LOG_P, lane]
    return scores, neg_log_ps


@inline
def cases_among(members: NDArray[np.uint32] | None, start: int, stop: int, words: Words) -> Lanes:
    """Among `members[start:stop]`, or without them among the people from `start` to `stop`."""
    total = broadcast(np.int32(0), words)
    for first in range(start, stop, _RUN):
        count = broadcast(np.int8(0), words)
        for place in range(np.uint64(first), np.uint64(min(first + _RUN, stop))):
            count = where(words[place if members is None else members[place]], count + 1, count)
        total += convert(count, np.int32)
    return total


@inline
def _score(sites: Sites, site: int, words: Words, work: Floats) -> None:
    """The count's excess over its mean, rescaled to the usual variance; and its -log p.

    Where calls are missing, the mean and the variance follow the cases that each labelling leaves
    with a call. Fixed ones would take missing calls that favour one group for signal.
    """
    ones, twos, missing = sites.bounds[site, 0], sites.bounds[site, 1], sites.bounds[site, 2]
    moments, members = sites.moments[site], sites.members
    doubles = cases_among(members, twos, missing, words)
    count = convert(cases_among(members, ones, twos, words) + doubles + doubles, np.float64)
    excess, variance = count - moments[FIXED_MEAN], broadcast(moments[FIXED_VARIANCE], words)
    first_gap, last_gap = sites.gap_starts[site], sites.gap_starts[site + 1]
    for gap in range(first_gap, last_gap):
        row = sites.gaps[gap]
        end = missing + int(row[0])
        cases = row[1] - convert(cases_among(members, missing, end, words), np.float64)
        excess, variance, missing = (
            excess - cases * row[3],
            variance + cases * (row[2] - cases) * row[4],
            end,
        )
    start, stop, first = (
        sites.law_starts[site],
        sites.law_starts[site + 1],
        sites.first_counts[site],
    )
    if first_gap == last_gap:
        store(work, _SCORE, excess)
    else:
        rescaled = excess * sqrt(moments[VARIANCE] / variance)
        store(work, _SCORE, where(variance > 0, rescaled, 0))
    if first_gap == last_gap and not (first > count) | (count > first + stop - start - 1):
        _read_off(sites.neg_log_ps[start:stop], count - first, work)
    else:
        _look_up(sites.neg_log_ps[start:stop], moments[MEAN] - first, work)
    if first_gap < last_gap and moments[ALLELES] <= FEW_ALLELES:
        _retilt(sites.pmf[start:stop], first, moments, count, excess, work)


@inline
def _read_off(neg_log_ps: Floats, places: Lanes, work: Floats) -> None:
    """`_look_up` at whole numbers within the law."""
    store(work, _NEG_LOG_P, places)
    for lane in range(LANES):
        work[_NEG_LOG_P, lane] = neg_log_ps[np.uint32(work[_NEG_LOG_P, lane])]


@inline
def _look_up(neg_log_ps: Floats, centre: float, work: Floats) -> None:
    """Between counts -log p is interpolated, and past the last it grows as a square."""
    last = len(neg_log_ps) - 1
    for lane in range(LANES):
        place = centre + work[_SCORE, lane]
        if -1e-7 < place < last + 1e-7:
            below = int(place + 1e-7)
            share, neg_log_p = place - below, neg_log_ps[np.uint64(below)]
            if share > 1e-7:
                neg_log_p += share * (neg_log_ps[np.uint64(below + 1)] - neg_log_p)
        else:
            end = 0 if place < 0 else last
            neg_log_p = neg_log_ps[end] * ((place - centre) / max(abs(end - centre), 1e-3)) ** 2
        work[_NEG_LOG_P, lane] = neg_log_p


@inline
def _retilt(
    pmf: Floats, first: int, moments: Floats, count: Lanes, excess: Lanes, work: Floats
) -> None:
    """A rare site's law is too coarse to rescale, so it is tilted to each labelling's mean."""
    mean, alleles = count - excess, moments[ALLELES]
    odds = maximum(mean, 1e-9) / maximum(alleles - mean, 1e-9)
    tilt = minimum(maximum(odds * ((alleles - moments[MEAN]) / moments[MEAN]), 1e-3), 1e3)
    reach = maximum(excess, 0 - excess) - 1e-7
    total = tail = count * 0
    for place in range(len(pmf) - 1, -1, -1):
        distance = mean - (first + place)
        total, tail = total * tilt + pmf[place], tail * tilt
        tail = where(maximum(distance, 0 - distance) > reach, tail + pmf[place], tail)
    store(work, _TAIL, tail / total)
    for lane in range(LANES):
        if work[_TAIL, lane] > 0:
            work[_NEG_LOG_P, lane] = max(-math.log(work[_TAIL, lane]), 0.0) + 0.0
