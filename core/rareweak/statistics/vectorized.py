"""The statistics of dependent p-values, 64 data sets at a time, in single precision.

Each p-value u comes as -log u. Observed data are ranked by this same arithmetic.
"""

import math
from typing import Any

from rareweak.arrays import Floats, Singles
from rareweak.compiled.functions import exp_negative, log_ratio
from rareweak.compiled.jit import inline
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, sqrt, store, where
from rareweak.compiled.sorting import sort_lanes
from rareweak.statistics.precise import BERK_JONES, CAUCHY, COLUMNS, HC, HC_STAR, MIN_P
from rareweak.statistics.simulation import cotangent, deviance

SCRATCH_ROWS = len(COLUMNS) + 1
_GHC = len(COLUMNS)

LARGEST_NEG_LOG_P = 70.0
"""Larger values of -log u count as ties, which is conservative."""

INFLATION_SCALE = 3.0
"""The log of the variance's inflation is a Chebyshev series in (this - s) / (this + s), where
s is -log u."""

_LOWEST = -1e30


def seconds(n: int) -> float:
    """The rough cost of one block."""
    return n * (6e-8 + 1e-9 * math.log2(n + 1) ** 2)


@inline
def summarize_lanes(neg_log_ps: Singles, inflation: Singles, sums: Singles, table: Floats) -> None:
    """Fill 64 rows of `table` with `COLUMNS`, from [site, lane], which is left sorted.

    Given the series of the variance's `inflation`, the next column gets `ghc`. `sums` is scratch
    space of `SCRATCH_ROWS` rows.
    """
    n = len(neg_log_ps)
    sort_lanes(neg_log_ps)
    zero = load(neg_log_ps, 0, LANES) * 0
    hc = weighted = zero + _LOWEST
    widest = divergence = cauchy = zero
    for place in range(n):
        neg_log_p, rank = minimum(load(neg_log_ps, place, LANES), LARGEST_NEG_LOG_P), place + 1
        counts = neg_log_p > 1e-7  # a p-value of 1 is no candidate
        if not counts:
            break
        u = exp_negative(maximum(neg_log_p, 1e-7))
        near = u * n
        far, gap = n - near, rank - near
        precision = 1 / (u * maximum(far, n * 5e-8))
        signed = where(counts, gap * maximum(gap, 0 - gap) * precision, _LOWEST)
        hc, widest = (
            maximum(hc, signed),
            maximum(widest, maximum(signed, 0 - where(counts, signed, 0))),
        )
        if len(inflation):
            deflated = signed * exp_negative(log_inflation(neg_log_p, inflation))
            weighted = maximum(weighted, where(counts, deflated, _LOWEST))
        if 2 * place < n and gap > 0:
            rest = zero + max(n - rank, 1e-30)
            kl = deviance(zero + rank, near) + deviance(rest, maximum(far, 1e-7))
            divergence = where(gap > 0, maximum(divergence, kl), divergence)
        cauchy += cotangent(u) * (1 / n)
    store(sums, HC_STAR, widest)
    store(sums, HC, hc)
    store(sums, BERK_JONES, divergence)
    store(sums, MIN_P, minimum(load(neg_log_ps, 0, LANES), LARGEST_NEG_LOG_P))
    store(sums, CAUCHY, cauchy)
    store(sums, _GHC, weighted)
    for column in (HC_STAR, HC, _GHC):
        signed = load(sums, column, LANES)
        size = _asinh(sqrt(maximum(signed, 0 - signed)))
        store(sums, column, where(signed > 0, size, 0 - size))
    store(sums, CAUCHY, _asinh(cauchy))
    for lane in range(LANES):
        for column in range(_GHC + (len(inflation) > 0)):
            table[lane, column] = sums[column, lane]


@inline
def _asinh(x: Lanes) -> Lanes:
    capped = minimum(x, 1e15)
    return log_ratio(x + maximum(sqrt(capped * capped + 1), x), x * 0 + 1)


@inline
def log_inflation(neg_log_p: Any, series: Singles | Floats) -> Any:
    """Sum the Chebyshev series by Clenshaw's recurrence, for lanes or for one number."""
    twice = 2 * (INFLATION_SCALE - neg_log_p) / (INFLATION_SCALE + neg_log_p)
    later = last = twice * 0
    for degree in range(len(series) - 1, 0, -1):
        later, last = twice * later - last + series[degree], later
    return twice * 0.5 * later - last + series[0]
