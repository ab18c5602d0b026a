"""Normal and chi-square probabilities as logs, accurate however far out they lie."""

import math

import numpy as np
from scipy import special

from rareweak.arrays import Floats
from rareweak.mixtures.quadrature import log_integral

_CHUNK = 2**16
_UNDERFLOW = 1e-290


def normal_logit(z: Floats) -> Floats:
    """The logit of P(Z >= z). It works in pieces, to keep its temporary arrays small."""
    logits = np.empty(len(z))
    for start in range(0, len(z), _CHUNK):
        piece = z[start : start + _CHUNK]
        log_rare = special.log_ndtr(-np.abs(piece))
        logits[start : start + _CHUNK] = np.sign(piece) * (log_rare - np.log1p(-np.exp(log_rare)))
    return logits


def log_normal_density(z: Floats) -> Floats:
    """The log density of the standard normal distribution."""
    return -(z**2) / 2 - math.log(2 * math.pi) / 2


def log_cosh(x: Floats) -> Floats:
    """log cosh x, which neither overflows for large x nor loses digits near 0."""
    size = np.abs(x)
    small = np.log1p(2 * np.sinh(np.minimum(size, 1) / 2) ** 2)
    large: Floats = size + np.log1p(np.exp(-2 * size)) - math.log(2)
    return np.where(size < 1, small, large)


def inverse_log_cosh(y: Floats) -> Floats:
    """The x >= 0 with log cosh x = y, and 0 for y < 0."""
    y = np.maximum(y, 0)
    x: Floats = y + np.log1p(np.sqrt(-np.expm1(-2 * y)))
    return x


def log_normal_interval(low: Floats, high: Floats, inside: bool) -> Floats:
    """log P(low < Z < high), or of its complement."""
    if not inside:
        outside: Floats = np.logaddexp(special.log_ndtr(low), special.log_ndtr(-high))
        return outside
    flip = low + high > 0  # mirror into the lower tail, where log_ndtr is precise
    near, far = (
        special.log_ndtr(np.where(flip, -low, high)),
        special.log_ndtr(np.where(flip, -high, low)),
    )
    width, middle = high - low, (low + high) / 2
    with np.errstate(divide="ignore"):
        wide = near + np.log(-np.expm1(np.minimum(far - near, 0)))
        return np.where(
            width * (1 + np.abs(middle)) < 1e-5, np.log(width) + log_normal_density(middle), wide
        )


def log_quadratic_tail(curvature: float, slope: float, level: Floats, upper: bool) -> Floats:
    """log P(curvature Z^2 + 2 slope Z >= level), or of the lower tail; `slope` is not negative."""
    if curvature == 0:
        return np.asarray(special.log_ndtr((-level if upper else level) / (2 * slope)))
    discriminant = slope**2 + curvature * level
    pivot = slope + np.sqrt(np.maximum(discriminant, 0))
    far = -pivot / curvature
    near = np.divide(level, pivot, out=far.copy(), where=discriminant > 0)
    return log_normal_interval(
        np.minimum(near, far), np.maximum(near, far), inside=upper != (curvature > 0)
    )


def log_chi_density(radius: Floats, degrees: int) -> Floats:
    """The log density of the chi distribution: the length of a standard normal vector."""
    constant = (degrees / 2 - 1) * math.log(2) + math.lgamma(degrees / 2)
    return np.asarray(special.xlogy(degrees - 1, radius) - radius**2 / 2 - constant)


def chi_logit(radius: Floats, degrees: int) -> Floats:
    """logit P(the length of a standard normal vector >= radius)."""

    def log_tail(tail: Floats, low: Floats, high: Floats) -> Floats:
        lost = (tail < _UNDERFLOW) & (radius > 0)
        with np.errstate(divide="ignore"):
            logs = np.log(tail)
        logs[lost] = log_integral(lambda y, _: log_chi_density(y, degrees), low[lost], high[lost])
        return logs

    upper = log_tail(special.chdtrc(degrees, radius**2), radius, radius + 10)
    return upper - log_tail(special.chdtr(degrees, radius**2), np.zeros_like(radius), radius)
