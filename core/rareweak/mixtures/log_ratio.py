"""The distribution of the log likelihood ratio, log L, under the null P and under the signal Q.

It is held as quadrature points and weights, for integrating smooth functions of log L. In every
family log L is a sum of independent terms. Each term is put on a grid that is fine enough for the
trapezoid rule, and wide enough to hold all but 1e-13 / n of its mass.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from rareweak.arrays import Floats
from rareweak.mixtures.tails import log_chi_density, log_normal_density

_MARGIN = 30.0
_MOST_NODES = 40_000
_MOST_PAIRS = 20_000
_MOST_BINS = 2**15
_BIN = 0.25
_INFINITE = 1e300


class WeightedPoints(NamedTuple):
    """Values of log L, and their probabilities."""

    values: Floats
    weights: Floats


class LogRatioLaw(NamedTuple):
    """The distribution of log L, or of one of its terms, under each hypothesis."""

    null: WeightedPoints
    signal: WeightedPoints


def discrete_law(log_null: Floats, log_signal: Floats) -> LogRatioLaw:
    """The law of log L for finitely many outcomes, from their log probabilities."""
    values = np.maximum(log_signal, -_INFINITE) - np.maximum(log_null, -_INFINITE)
    return LogRatioLaw(
        WeightedPoints(values, np.exp(log_null)), WeightedPoints(values, np.exp(log_signal))
    )


def normal_points(log_ratio: Callable[[Floats], Floats], n: float) -> WeightedPoints:
    """The distribution of `log_ratio(Z)`, for a standard normal Z."""
    return _on_fine_grid(
        lambda z: (log_ratio(z), log_normal_density(z)), -_normal_range(n), _normal_range(n), n
    )


def normal_law(mean: float, variance: float, n: float) -> LogRatioLaw:
    """The law of log L for the null N(0, 1) and the signal N(mean, variance)."""

    def log_ratio(x: Floats) -> Floats:
        return (x**2 - (x - mean) ** 2 / variance - math.log(variance)) / 2

    signal = normal_points(lambda z: log_ratio(mean + math.sqrt(variance) * z), n)
    return LogRatioLaw(normal_points(log_ratio, n), signal)


def scaled_law(degrees: int, log_variance: float, n: float) -> LogRatioLaw:
    """The law of log L for a standard normal vector, when the signal has another variance."""

    def points(gain: float) -> WeightedPoints:
        def at(y: Floats) -> tuple[Floats, Floats]:
            radius = np.logaddexp(0, y / 2)  # logarithmic near 0, and linear far out
            log_weights = log_chi_density(radius, degrees) + special.log_expit(y / 2)
            return (gain * radius**2 - degrees * log_variance) / 2, log_weights

        low, high = math.sqrt(degrees) - _normal_range(n), math.sqrt(degrees) + _normal_range(n)
        return _on_fine_grid(
            at, 2 * (low if low > 1 else -_MARGIN / math.sqrt(degrees)), 2 * high, n
        )

    exponent = min(max(log_variance, -600), 600)
    return LogRatioLaw(points(-math.expm1(-exponent)), points(math.expm1(exponent)))


def _normal_range(n: float) -> float:
    """The z beyond which a standard normal's mass is negligible, even in n observations."""
    return math.sqrt(2 * (math.log(n) + _MARGIN))


def _on_fine_grid(
    at: Callable[[Floats], tuple[Floats, Floats]], low: float, high: float, n: float
) -> WeightedPoints:
    """Refine an even grid until log L moves by at most 1 from point to point where it matters."""
    count = math.ceil(2 * (high - low))
    values, log_weights = at(np.linspace(low, high, count + 1))
    steps = np.abs(
        np.diff(np.clip(values, -10 * math.log(n) - _MARGIN, 10 * math.log(n) + _MARGIN))
    )
    if steps.max() > 1:
        values, log_weights = at(
            np.linspace(low, high, min(math.ceil(count * steps.max()), _MOST_NODES) + 1)
        )
    return WeightedPoints(values, special.softmax(log_weights))


def independent_sum(first: LogRatioLaw, second: LogRatioLaw, n: float) -> LogRatioLaw:
    """The law of the sum of two independent terms."""
    return LogRatioLaw(_add(first.null, second.null, n), _add(first.signal, second.signal, n))


def _add(first: WeightedPoints, second: WeightedPoints, n: float) -> WeightedPoints:
    """The convolution of two distributions: exact if they are small, and otherwise on bins."""
    if len(first.values) * len(second.values) <= _MOST_PAIRS:
        weights = np.outer(first.weights, second.weights).ravel()
        kept = weights > math.exp(-_MARGIN) / n / _MOST_PAIRS
        return WeightedPoints(
            np.add.outer(first.values, second.values).ravel()[kept], weights[kept]
        )
    # Beyond these ends L is as good as 0, or as infinite.
    low, high = -_MARGIN, math.log(n) + 2 * _MARGIN
    a = np.clip(first.values, low - second.values.max(), high - second.values.min())
    b = np.clip(second.values, low - a.max(), high - a.min())
    span = max(np.ptp(a), np.ptp(b), 1e-100)
    step = max(min(_BIN, span / 256), span / _MOST_BINS)
    weights = np.convolve(_binned(a, first.weights, step), _binned(b, second.weights, step))
    return WeightedPoints(a.min() + b.min() + step * (np.arange(len(weights)) - 2), weights)


def _binned(values: Floats, weights: Floats, step: float) -> Floats:
    """Put weighted points on an even grid, whose bin 1 is at the least value.

    Each weight is shared among four bins by Lagrange's cubic, which keeps the first three moments.
    """
    t, whole = np.modf((values - values.min()) / step)
    shares = [
        -t * (t - 1) * (t - 2) / 6,
        (t + 1) * (t - 1) * (t - 2) / 2,
        -(t + 1) * t * (t - 2) / 2,
        (t + 1) * t * (t - 1) / 6,
    ]
    bins = whole.astype(np.int64) + np.arange(4)[:, np.newaxis]
    return np.asarray(np.bincount(bins.ravel(), (weights * shares).ravel()), dtype=np.float64)
