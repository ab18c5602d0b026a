"""The statistics of simulated uniform p-values, 64 data sets at a time, with no sort.

Sorted uniform values are sums of exponential spacings over their total. Each half of them is walked
from its own end, so single precision serves both tails, and the spacings are generated twice, once
for the total and once to use, so that memory does not grow with n.
"""

import math

import numpy as np

from rareweak.arrays import Floats, Singles
from rareweak.compiled.functions import log_ratio
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, broadcast, load, maximum, store, where
from rareweak.compiled.streams import Stream, exponential
from rareweak.statistics.precise import BERK_JONES, CAUCHY, HC, HC_STAR, MIN_P

_RUN = 256  # terms of the Cauchy sum that single precision may add up


@kernel
def simulate(n: int, count: int, stream: Stream) -> Floats:
    """The table of statistics of `count` data sets of n values."""
    table = np.empty((-(-count // LANES) * LANES, 5))
    halves = (n + 1) // 2, n // 2
    extremes, cotangents = np.empty((5, LANES), dtype=np.float32), np.empty(LANES)
    for first in range(0, count, LANES):
        replay = stream.copy()
        surplus = _walk(halves[0], stream) + _walk(halves[1], stream) + exponential(stream)
        extremes[:], cotangents[:] = 0, 0
        for side in range(2):
            _measure(n, halves[side], side == 0, surplus, replay, extremes, cotangents)
        for lane in range(LANES):
            row = table[first + lane]
            row[HC_STAR] = math.asinh(math.sqrt(max(extremes[HC_STAR, lane], extremes[HC, lane])))
            row[HC], row[BERK_JONES] = (
                math.asinh(math.sqrt(extremes[HC, lane])),
                extremes[BERK_JONES, lane],
            )
            row[MIN_P], row[CAUCHY] = (
                math.log(n / extremes[MIN_P, lane]),
                math.asinh(cotangents[lane] / n),
            )
    return table[:count]


@inline
def _walk(steps: int, stream: Stream) -> Lanes:
    """The sum of some spacings, less their number."""
    drift = broadcast(np.float32(0), stream)
    for _ in range(steps):
        drift += exponential(stream) - 1
    return drift


@inline
def deviance(count: Lanes, mean: Lanes) -> Lanes:
    """Half of Poisson's."""
    return count * log_ratio(count, mean) - (count - mean)


@inline
def cotangent(u: Lanes) -> Lanes:
    """cot(pi u) below 1/2 and 0 above: its zero and poles, times a polynomial good to 1e-6."""
    square = u * u
    rest = 0.31830990 + square * (-0.09226970 + square * (-0.01086314 + square * -0.00250677))
    return maximum(1 - 4 * square, 0) * rest / maximum(u - u * square, 1e-35)


@inline
def _measure(
    n: int,
    steps: int,
    left: bool,
    surplus: Lanes,
    stream: Stream,
    extremes: Singles,
    cotangents: Floats,
) -> None:
    """MarkovKernel in from one end. `surplus` is the total of all n + 1 spacings, less n."""
    scale, shrinkage = n / (n + surplus), surplus / (n + surplus)
    drift = position = crowded = sparse = divergence = scale * 0
    for start in range(0, steps, _RUN):
        run = scale * 0
        for rank in range(start + 1, min(start + _RUN, steps) + 1):
            spacing = exponential(stream)
            drift += spacing - 1
            # Each is a sum of small numbers where it matters: near the end, and near the mean.
            position = position + spacing if rank < _RUN else drift + rank
            near, gap = position * scale, shrinkage * rank - drift * scale
            far = maximum(n - near, 2.0**-26)
            precision = n / (near * far)
            ahead, behind = maximum(gap, 0), maximum(1 - gap, 0)
            crowded = maximum(crowded, ahead * ahead * precision)
            sparse = maximum(sparse, behind * behind * precision)
            if left:
                if rank == 1:
                    store(extremes, MIN_P, near)
                count, rest = (
                    broadcast(np.float32(rank), stream),
                    broadcast(np.float32(max(n - rank, 1e-30)), stream),
                )
                kl = deviance(count, near) + deviance(rest, far)
                divergence = where(gap > 0, maximum(divergence, kl), divergence)
            if left or near > far:
                run += cotangent((near if left else far) * (1 / n))
        store(extremes, CAUCHY, run)
        for lane in range(LANES):
            cotangents[lane] += extremes[CAUCHY, lane]
    excess, deficit = (crowded, sparse) if left else (sparse, crowded)
    store(extremes, HC, maximum(load(extremes, HC, LANES), excess))
    store(extremes, HC_STAR, maximum(load(extremes, HC_STAR, LANES), deficit))
    store(extremes, BERK_JONES, maximum(load(extremes, BERK_JONES, LANES), divergence))
