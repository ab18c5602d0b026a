"""Logarithms, exponentials and logistic functions of all the lanes of a vector at once.

The C library's versions take one number at a time, so kernels use these series instead.
"""

import math

import numpy as np

from rareweak.compiled.jit import inline
from rareweak.compiled.lanes import Lanes, convert, maximum, minimum, view

SATURATION = 200.0
"""Log-odds are clipped here, which keeps products of two probabilities normal numbers."""

_MANTISSA_BITS = 23
_ROUNDER = 1.5 * 2**52  # adding this rounds to an integer and leaves it in the low bits
_ARTANH = tuple(2 / power for power in range(31, 0, -2))
_EXPONENTIAL = tuple(1 / math.factorial(power) for power in range(6, -1, -1))


@inline
def sigmoids(log_odds: Lanes) -> tuple[Lanes, Lanes]:
    """The `float64` probability p with these log-odds, and 1 - p, both with full precision."""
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
    # Not `polynomial`: with it the compiler rounds differently, which would change seeded results.
    series, square = s * 0, s * s
    for coefficient in _ARTANH:
        series = series * square + coefficient
    return maximum(z, 0.0) + s * series


@inline
def log_ratio(a: Lanes, b: Lanes) -> Lanes:
    """log(a / b) for positive `float32` lanes, accurate also where they are close."""
    # Scale b by the power of two that brings a / b nearest to 1; then log is 2 artanh(s).
    apart = view(a, np.int32) - view(b, np.int32)
    power = (apart + (1 << (_MANTISSA_BITS - 1))) & -(1 << _MANTISSA_BITS)
    b = view(view(b, np.int32) + power, np.float32)
    s = (a - b) / (a + b)
    square = s * s
    series = s * (2 + square * (0.6664183 + square * 0.4176918))  # minimax on |s| <= 0.2
    return convert(power, np.float32) * (math.log(2) / (1 << _MANTISSA_BITS)) + series


@inline
def polynomial(x: Lanes, coefficients: tuple[float, ...]) -> Lanes:
    """A polynomial at `x`, by Horner's rule. The coefficient of the highest power comes first."""
    total = x * coefficients[0] + coefficients[1]
    for power in range(2, len(coefficients)):
        total = total * x + coefficients[power]
    return total


@inline
def exp_negative(x: Lanes) -> Lanes:
    """exp(-x) for `float32` lanes from -80 to 80."""
    shifted = x * (-1 / math.log(2)) + 1.5 * 2**_MANTISSA_BITS
    rest = (shifted - 1.5 * 2**_MANTISSA_BITS) * -math.log(2) - x
    power = view(shifted, np.int32) << _MANTISSA_BITS
    return view(view(polynomial(rest, _EXPONENTIAL), np.int32) + power, np.float32)
