"""The logistic function on `float64` lanes, accurate to rounding in both tails."""

import math

import numpy as np

from rareweak.compiled.jit import inline
from rareweak.compiled.lanes import Lanes, maximum, minimum, view

SATURATION = 200.0
"""Log-odds are clipped here, which keeps products of two probabilities normal numbers."""

_ROUNDER = 1.5 * 2**52  # adding this rounds to an integer and leaves it in the low bits
_ARTANH = tuple(2 / power for power in range(31, 0, -2))


@inline
def sigmoids(log_odds: Lanes) -> tuple[Lanes, Lanes]:
    """The probabilities p and 1 - p, each with full relative accuracy."""
    z = maximum(minimum(log_odds, SATURATION), -SATURATION)
    shifted = z * (1 / math.log(2)) + _ROUNDER
    y = z - (shifted - _ROUNDER) * math.log(2)
    # exp(y) = (even + odd) / (even - odd), the [5/5] Pade approximant; its division is shared.
    square = y * y
    even = 1 + square * (1 / 9 + square * (1 / 1008))
    odd = y * (1 / 2 + square * (1 / 72 + square * (1 / 30240)))
    up = view(view(even + odd, np.int64) + (view(shifted, np.int64) << 52), np.float64)
    down = even - odd
    scale = 1 / (up + down)
    return up * scale, down * scale


@inline
def softplus(z: Lanes) -> Lanes:
    """log(1 + exp(z))."""
    likely, unlikely = sigmoids(maximum(z, 0 - z))
    s = unlikely / (1 + likely)  # at most 1/3, and -log(likely) = 2 artanh(s)
    series, square = s * 0, s * s
    for coefficient in _ARTANH:
        series = series * square + coefficient
    return maximum(z, 0.0) + s * series
