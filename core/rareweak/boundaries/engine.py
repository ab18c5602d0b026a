"""Theorem 2.1 of Kotekal for any rate function, however it is given.

With g = t - I + min(1, I) / 2, beta* lies between 1/2 + sup g over t > 0, and 1/2 + the positive
part of sup g over t >= 0. His bound (17) for HC* always equals the lower one: where I dips again to
the right of t, g is larger there.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.boundaries.results import Boundary
from rareweak.boundaries.tables import SLACK, Entries, Table, tabulate
from rareweak.errors import InputError, invalid
from rareweak.mixtures.family import RateFunction

_MEET = 1e-9
_GRID = np.geomspace(1e-9, 1e6, 1500)

_NOTES = {
    "convex": "The bounds meet, and Theorem 3.1 makes HC* optimal.",
    "met": "The bounds meet. Theorem 3.1 needs a convex rate function, but HC* attains hc_lower.",
    "apart": "The two bounds of Theorem 2.1 differ, so it does not determine beta*.",
    "heavy": "The tail condition of Theorem 2.1 fails or cannot be seen to hold, so it gives no "
    "upper bound below 1. If the table stops before the function becomes infinite, extend it.",
}


def _gain(t: Floats, rate: Floats) -> Floats:
    return t - rate + np.minimum(rate, 1) / 2


def _verdict(strict: float, closed: float, *, convex: bool, light_tail: bool) -> Boundary:
    """From the two suprema of g."""
    lower, upper = max(0.5 + strict, 0.0), 0.5 + max(closed, 0.0)
    if not light_tail:
        return Boundary(None, lower, 1.0, lower, False, _NOTES["heavy"])
    if upper - lower > _MEET:
        return Boundary(None, lower, upper, lower, False, _NOTES["apart"])
    return Boundary(upper, upper, upper, upper, convex, _NOTES["convex" if convex else "met"])


def _of_table(table: Table, light_tail: bool) -> Boundary:
    t, rate = table.cut(level=1)
    gains = _gain(t, rate)
    # g at 0 is a limit from the right only if the function goes on from there.
    approached = (t > 0) | ((t == 0) & np.append(np.isfinite(rate[1:]), False))
    strict, closed = (float(gains[part].max(initial=-np.inf)) for part in (approached, t >= 0))
    return _verdict(strict, closed, convex=table.is_convex(), light_tail=light_tail)


def from_rate_table(t: ArrayLike, rate: Entries) -> Boundary:
    """The boundary for a tabulated rate function I of log L / log n under the null."""
    t, rate = Table.read(t, rate, ("t", "rate"))
    checks.require(rate >= -_MEET, rate, "rate", "a rate cannot be negative.")
    rule = "no likelihood ratio has a rate below t, since its mean would exceed 1."
    checks.require(rate >= t - SLACK * np.maximum(1, t), rate, "rate", rule)
    table = Table(t, np.maximum(rate, np.maximum(t, 0)))
    return _of_table(table, _reaches_the_signal(table))


def _reaches_the_signal(table: Table) -> bool:
    """Under the tail condition I(t) = t where Q puts its mass, but a table may step over that."""
    gaps = table.y - table.x
    best = int(gaps.argmin())
    near = slice(max(best - 1, 0), best + 2)
    hidden = 0.0
    if len(gaps[near]) == 3 and np.isfinite(gaps[near]).all():
        widths = np.diff(table.x[near])
        hidden = min(np.diff(np.diff(gaps[near]) / widths).item() * widths.max() / 4, 0.05)
    return bool(gaps[best] <= 10 * SLACK + hidden)


def from_rate_function(
    rate: Callable[[float], float] | RateFunction, landmarks: Sequence[float] = ()
) -> Boundary:
    """The boundary for I as a Python function, which returns inf where I is infinite.

    It is sampled for t up to 1e6 in size. `landmarks` are any t where it is finite in isolation.
    """
    function, marks = rate if isinstance(rate, RateFunction) else (_each(rate), ())

    def objectives(table: Table) -> list[Floats]:
        return [np.where(table.x >= 0, _gain(*table), -np.inf), table.x - table.y]

    table = tabulate(function, np.concatenate([-_GRID, [0], _GRID, marks, landmarks]), objectives)
    return _naming_the_point(table, from_rate_table, "rate")


def _each(function: Callable[[float], float]) -> Callable[[Floats], Floats]:
    return lambda points: np.array([function(point) for point in points.tolist()], dtype=np.float64)


def _naming_the_point(
    table: Table, solve: Callable[[Floats, Floats], Boundary], name: str
) -> Boundary:
    """The caller never saw the table, so an error names the argument of the function instead."""
    try:
        return solve(table.x, np.where(table.y > 1e100, np.inf, table.y))
    except InputError as error:
        match error.location:
            case (_, int(index)):
                problem = str(error).partition(" ")[2]
                raise InputError(f"{name}({table.x[index]:.9g}) {problem}", (name,)) from None
        raise


def from_cumulant_table(lambdas: ArrayLike, values: Entries) -> Boundary:
    """The boundary for a tabulated limit of log E L^lambda / log n, by its Legendre transform.

    The table should reach lambda = 2, unless the function becomes infinite before.
    """
    x, y = Table.read(lambdas, values, ("lambdas", "values"))
    known = np.isin(x, (0, 1))
    checks.require(
        ~known | (np.abs(y) <= SLACK), y, "values", "a cumulant function is 0 at 0 and at 1."
    )
    places = x[~known].searchsorted([0, 1])
    table = Table(np.insert(x[~known], places, [0, 1]), np.insert(y[~known], places, 0))
    if not table.is_convex():
        raise invalid(
            ("values",), "must be convex, as a cumulant function is, and 0 at 0 and at 1."
        )
    corners, heights = table.hull()
    slopes = np.diff(heights) / np.diff(corners)
    # The transform bends at each slope, and beyond the last rises at least as fast as t.
    t = np.unique([*slopes, 0, max(slopes[-1], 0) + 2])
    touching = slopes.searchsorted(t)
    rate = np.maximum(corners[touching] * t - heights[touching], np.maximum(t, 0))
    return _of_table(Table(t, rate), light_tail=bool(corners[-1] > 1))


def from_cumulant_function(cumulant: Callable[[float], float]) -> Boundary:
    """The same for a Python function, which returns inf where the cumulant function is infinite."""
    table = tabulate(_each(cumulant), np.linspace(0, 2.5, 25_001), lambda _: [])
    return _naming_the_point(table, from_cumulant_table, "cumulant")


def from_quantile_table(s: ArrayLike, gamma: Entries) -> Boundary:
    """Theorem 2.2, of Cai and Wu: gamma(s) is log L / log n at the null's n^-s quantile.

    The supremum is essential, so isolated entries do not count. None marks a gap.
    """
    s, gamma = Table.read(s, gamma, ("s", "gamma"))
    checks.require(s >= 0, s, "s", "it cannot be negative.")
    rule = "no likelihood ratio has gamma above s, since its mean would exceed 1."
    checks.require(np.isinf(gamma) | (gamma <= s + SLACK * np.maximum(1, s)), gamma, "gamma", rule)
    shifted, gamma = Table(s - 1, gamma).cut(level=0)  # so that there is an entry at s = 1
    finite = np.pad(np.isfinite(gamma), 1)
    counted = finite[1:-1] & (finite[:-2] | finite[2:])
    if not counted.any():
        raise invalid(("gamma",), "must be finite over some interval.")
    s, gamma = shifted[counted] + 1, gamma[counted]
    gain = max(float(_gain(np.minimum(gamma, s), s).max()), 0.0)
    if gamma.max() <= 0:
        note = "Theorem 2.2 needs gamma to be positive somewhere, so it does not determine beta*."
        return Boundary(None, 0.0, 0.5 + gain, 0.0, False, note)
    # The rate function inverts gamma where that rises, so it is convex if gamma is concave.
    rising = slice(int(gamma.argmax()) + 1)
    convex = (
        bool(np.ptp(np.flatnonzero(counted)) == len(s) - 1)
        and Table(s[rising], -gamma[rising]).is_convex()
    )
    return _verdict(gain, gain, convex=convex, light_tail=True)


def from_quantile_function(gamma: Callable[[float], float]) -> Boundary:
    """The same for a Python function."""
    table = tabulate(
        _each(gamma),
        np.append([0, 1], _GRID),
        lambda at: [_gain(np.where(np.isfinite(at.y), at.y, -np.inf), at.x)],
    )
    return _naming_the_point(table, from_quantile_table, "gamma")
