"""The exact null of the truncated Cauchy combination of independent p-values.

Setting the negative terms to 0 shifts the mean by about log(n) / pi, so the Cauchy law itself would
be far too liberal. The sum's Laplace transform is known, and is inverted along a ray in the left
half-plane, where the trapezoid rule converges geometrically and small tails keep their digits.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import special

_RAY = np.exp(0.6j * np.pi)
_STEP = 0.05
_POINTS = np.exp(np.arange(-32, 5.2, _STEP)) * _RAY  # the transform's argument times the sum
_FAR = 40.0  # past this asinh, the first-order tail is exact in doubles


def log_cauchy_tail(column: float, n: int) -> float:
    """The log null probability that asinh of the statistic of n p-values is `column` or more."""
    if column > _FAR:
        return math.log(2 / math.pi) - column
    mean = math.sinh(column)
    # The sum is almost never this low, so the p-value is 1. The integral would lose its digits.
    if mean <= max((math.log(n) - 6) / math.pi, 0):
        return 0.0
    gap = _one_minus_transform(_POINTS / (n * mean))
    log_transform = n * special.log1p(-gap)
    near_one = log_transform.real < 1
    terms = np.exp(_POINTS) - np.exp(_POINTS + log_transform)
    terms[near_one] = -np.exp(_POINTS[near_one]) * special.expm1(log_transform[near_one])
    return min(math.log(terms.imag.sum() * _STEP / math.pi), 0.0)


def _one_minus_transform(s: NDArray[np.complex128]) -> NDArray[np.complex128]:
    """1 - E exp(-s Y), where Y is 0 or half-Cauchy, each with probability 1/2."""

    def small(s: NDArray[np.complex128]) -> NDArray[np.complex128]:
        si, ci = special.sici(s)
        return np.asarray(np.sin(s / 2) ** 2 + (si * np.cos(s) - ci * np.sin(s)) / np.pi)

    def moderate(s: NDArray[np.complex128]) -> NDArray[np.complex128]:
        continued = special.exp1(1j * s) - 2j * np.pi  # across its branch cut
        difference = np.exp(1j * s) * continued - np.exp(-1j * s) * special.exp1(-1j * s)
        return np.asarray(0.5 - 0.5j * difference / np.pi)

    def large(s: NDArray[np.complex128]) -> NDArray[np.complex128]:
        t = 1 / s
        return np.asarray(0.5 - t * (1 - 2 * t**2 + 24 * t**4 - 720 * t**6) / np.pi)

    return np.piecewise(s, [np.abs(s) < 2, np.abs(s) > 200], [small, large, moderate])
