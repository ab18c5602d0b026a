"""How much correlation inflates the variance of the count of large scores, for `ghc`.

For scores with correlation r, the events |z| > t have as covariance the integral over a, from 0 to
asin |r|, of [exp(-t^2 / (1 + sin a)) - exp(-t^2 / (1 - sin a))] / pi. It is tabulated once, and
a matrix then only counts its entries into the table's rows.
"""

import functools
import math

import numpy as np
from numpy.polynomial import chebyshev
from scipy import special

from rareweak.arrays import Floats, Singles
from rareweak.compiled.jit import kernel
from rareweak.statistics.vectorized import INFLATION_SCALE, log_inflation

_TERMS = 48
_ROWS = 2048
_STEP_BITS = 16
_STEPS = 2**_STEP_BITS  # between two rows
_MOST_PAIRS = 2**22
_ONE_PAIR = 2**40


@functools.cache
def _tables() -> tuple[Singles, Floats]:
    """Covariances over u (1 - u), as [sqrt(1 - |r|), node]; and from nodes to a series."""
    nodes = chebyshev.chebpts1(_TERMS)
    neg_log_ps = INFLATION_SCALE * (1 - nodes) / (1 + nodes)
    squares = special.ndtri_exp(-neg_log_ps - math.log(2)) ** 2
    s = np.linspace(1, 0, 2 * _ROWS + 1)[:, np.newaxis]  # sin a = 1 - s^2
    together, apart = (np.exp(neg_log_ps - squares / (v + 1e-300)) for v in (2 - s**2, s**2))
    slopes = (together - apart) * 2 / np.sqrt(2 - s**2) / (math.pi * -np.expm1(-neg_log_ps))
    simpson = (slopes[:-2:2] + 4 * slopes[1::2] + slopes[2::2]) / (6 * _ROWS)
    ratios = np.vstack([np.zeros(_TERMS), simpson.cumsum(axis=0)])
    to_series = np.asarray(np.linalg.inv(chebyshev.chebvander(nodes, _TERMS - 1)), np.float64)
    return ratios[::-1].astype(np.float32), to_series


def inflation_series(pair_counts: Floats, n: int) -> Floats:
    """The log of the inflation for n scores, as a Chebyshev series."""
    ratios, to_series = _tables()
    return to_series @ np.log1p(pair_counts.astype(np.float32) @ ratios * np.float64(2 / n))


@kernel
def count_pairs(rows: Floats) -> Floats:
    """Tally the entries left of the diagonal, in the last `rows` of a correlation matrix.

    Each is shared between the two rows of the table that it lies between.
    """
    count, width = rows.shape
    tally, codes = np.zeros(_ROWS + 1, np.int64), np.empty(width, np.int64)
    counts = np.zeros(_ROWS + 2)
    for index in range(count):
        row, earlier = rows[index], width - count + index
        for k in range(earlier):
            codes[k] = np.int64(math.sqrt(max(1 - abs(row[k]), 0.0)) * (_ROWS * _STEPS))
        # One addition counts a pair in the high bits, and its share in the low ones.
        for k in range(earlier):
            tally[np.uint64(codes[k] >> _STEP_BITS)] += _ONE_PAIR + (codes[k] & (_STEPS - 1))
        if (index + 1) % max(_MOST_PAIRS // width, 1) == 0 or index + 1 == count:
            for place in range(_ROWS + 1):
                upper = tally[place] % _ONE_PAIR / _STEPS
                counts[place] += tally[place] // _ONE_PAIR - upper
                counts[place + 1] += upper
            tally[:] = 0
    return counts[:-1]


@kernel
def precisely(neg_log_ps: Floats, series: Floats) -> float:
    """asinh of `ghc`, in double precision, from minus the logs of p-values in any order."""
    n, best = len(neg_log_ps), -math.inf
    for place, neg_log_p in enumerate(np.sort(neg_log_ps)[::-1]):
        if neg_log_p > 0:
            log_variance = log_inflation(neg_log_p, series) + math.log(-n * math.expm1(-neg_log_p))
            gap = place + 1 - n * math.exp(-neg_log_p)
            best = max(best, gap * math.exp(min((neg_log_p - log_variance) / 2, 690.0)))
    return math.asinh(best) if best > -math.inf else 0.0
