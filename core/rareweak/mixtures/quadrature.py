"""Tails with no closed form: adaptive integration in logs, and interpolation between scores."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from rareweak.arrays import Floats, Ints

_DEGREE = 16
_NODES = chebyshev.chebpts2(_DEGREE + 1)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _DEGREE))
_FIRST_PANELS = 8
_DEEPEST = 60
_MOMENTS = np.array([0 if order % 2 else 2 / (1 - order**2) for order in range(_DEGREE + 1)])


def log_integral(
    log_integrand: Callable[[Floats, Ints], Floats], low: Floats, high: Floats
) -> Floats:
    """The logs of several integrals at once. `log_integrand(y, which)` is that of integral `which`.

    Panels are split until a Chebyshev series fits them. Their ends are sampled, so no step or
    narrow peak hides between them. The variable is sqrt(y - low), which smooths a root at `low`.
    """
    totals = np.full(len(high), -np.inf)
    which = np.repeat(np.arange(len(high)), _FIRST_PANELS)
    radii = (np.sqrt(high - low) / (2 * _FIRST_PANELS))[which]
    centres = radii * (2 * np.tile(np.arange(_FIRST_PANELS), len(high)) + 1)
    for depth in range(_DEEPEST + 1):
        roots = np.abs(centres[:, np.newaxis] + radii[:, np.newaxis] * _NODES)
        with np.errstate(divide="ignore"):
            logs = log_integrand(low[which, np.newaxis] + roots**2, which[:, np.newaxis])
            logs = logs + np.log(2 * roots)
            peaks = np.maximum(logs.max(axis=1), -1e300)
            series = np.exp(logs - peaks[:, np.newaxis]) @ _TO_COEFFICIENTS.T
            scales = peaks + np.log(radii)
            areas = scales + np.log(series @ _MOMENTS)
            errors = scales + np.log(np.abs(series[:, -3:]).max(axis=1))
        estimates = totals.copy()
        np.logaddexp.at(estimates, which, areas)
        # The series' last terms far overstate the integral's error, so 1e-9 is tight enough.
        # The second term allows for the rounding of very large logs.
        tolerance = np.log(1e-9 + 1e-13 * np.abs(peaks))
        done = (errors <= estimates[which] + tolerance) | (depth == _DEEPEST)
        np.logaddexp.at(totals, which[done], areas[done])
        if done.all():
            break
        which, radii = np.repeat(which[~done], 2), np.repeat(radii[~done] / 2, 2)
        centres = np.repeat(centres[~done], 2) + radii * np.resize([-1, 1], len(radii))
    return totals


def interpolated(function: Callable[[Floats], Floats], points: Floats) -> Floats:
    """An expensive `function` at many points, by piecewise Chebyshev interpolation.

    A piece is halved until the series fits it, or until it has so few points that they are computed
    directly.
    """
    distinct, places = np.unique(points, return_inverse=True)
    values, pending = np.empty(len(distinct)), [(0, len(distinct))]
    while pending:
        few = [slice(*part) for part in pending if part[1] - part[0] <= 3 * _DEGREE]
        many = [part for part in pending if part[1] - part[0] > 3 * _DEGREE]
        direct = np.r_[tuple(few)] if few else np.empty(0, dtype=np.int64)
        ends = np.array([(distinct[start], distinct[stop - 1]) for start, stop in many]).reshape(
            -1, 2
        )
        centres, radii = ends.mean(axis=1), np.diff(ends, axis=1)[:, 0] / 2
        nodes = centres[:, np.newaxis] + radii[:, np.newaxis] * _NODES
        found = function(np.concatenate([distinct[direct], nodes.ravel()]))
        values[direct], pending = found[: len(direct)], []
        samples = found[len(direct) :].reshape(nodes.shape)
        for (start, stop), centre, radius, sample in zip(
            many, centres, radii, samples, strict=True
        ):
            series = _TO_COEFFICIENTS @ sample if np.isfinite(sample).all() else np.full(3, np.nan)
            if np.abs(series[-3:]).max() <= 1e-9 * max(1, np.abs(sample).min()):
                values[start:stop] = chebyshev.chebval(
                    (distinct[start:stop] - centre) / radius, series
                )
            else:
                middle = int(np.clip(distinct.searchsorted(centre), start + 1, stop - 1))
                pending += [(start, middle), (middle, stop)]
    return values[places]


def logit_from_tails(log_tail: Callable[[Floats, bool], Floats], scores: Floats) -> Floats:
    """The logit of P(score >= s) for each s of `scores`, from an expensive `log_tail(s, upper)`."""
    return interpolated(lambda at: log_tail(at, True) - log_tail(at, False), scores)
