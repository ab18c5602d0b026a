"""Exact p-values of the statistics of n independent, uniform p-values.

Values are on the scale of the statistics' columns. Each function returns the logs of a lower and
an upper bound, which are equal unless it says otherwise.
"""

import functools
import math
from collections.abc import Callable

import scipy

from rareweak import resources
from rareweak.statistics import boundaries
from rareweak.statistics.cauchy import log_cauchy_tail
from rareweak.statistics.crossing import log_crossing

CERTAIN = 1e-9  # any smaller statistic is treated as 0
_DEEP = math.log(1e-270)
_MANY = 1_000_000
_ENOUGH_FOR_POWER = 1e-4


@functools.lru_cache(maxsize=256)
def log_tail(name: str, value: float, n: int) -> tuple[float, float]:
    """P(the statistic reaches `value`). Below 1e-280, `berk_jones` is only bounded."""
    if name == "min_p":
        return (_log_min_p_tail(value, n),) * 2
    if name == "cauchy":
        return (log_cauchy_tail(value, n),) * 2
    if value < CERTAIN:
        return 0.0, 0.0
    resources.checkpoint()
    if name == "hc_star":
        return log_crossing(boundaries.two_sided(n, value), n)
    return log_crossing(boundaries.one_sided(n, **{name: value}), n)


def _log_min_p_tail(value: float, n: int) -> float:
    if value > 600:
        return math.log(n) - value
    return math.log(-math.expm1(n * math.log1p(-math.exp(-value)))) if value > 1e-15 else 0.0


def log_combined_tail(hc: float, berk_jones: float, min_p: float, n: int) -> tuple[float, float]:
    """P(any of the three has a p-value as small as the smallest observed).

    That is the union of three boundaries, two of which have to be solved for. Missing a target
    moves the union by no more than the miss, which gives the bounds.
    """
    values = {"hc": hc, "berk_jones": berk_jones, "min_p": min_p}
    tails = {name: log_tail(name, value, n) for name, value in values.items()}
    log_low, log_target = (min(bounds) for bounds in zip(*tails.values(), strict=True))
    if log_target < _DEEP:
        return log_low, log_target + math.log(3)
    target, tolerance = math.exp(log_target), 1e-8 if n <= _MANY else 1e-3
    if target > 1 - tolerance:
        return log_target, 0.0
    attained = {name: values[name] for name in _GUESSES if tails[name][1] <= log_target}
    union, missed = _union(target, n, tolerance, attained)
    return math.log(max(union - missed, target)), math.log(min(max(union + missed, target), 1))


def _union(target: float, n: int, tolerance: float, known: dict[str, float]) -> tuple[float, float]:
    """P(any of the three has a p-value of at most `target`), and by how much that may be off."""
    values, missed = {"min_p": -math.log(-math.expm1(math.log1p(-target) / n)), **known}, 0.0
    for name in _GUESSES.keys() - known:
        values[name], miss = _solve(name, n, target, _GUESSES[name], tolerance)
        missed += miss
    return math.exp(log_crossing(boundaries.one_sided(n, **values), n)[1]), missed


@functools.lru_cache(maxsize=64)
def part_level(level: float, n: int) -> float:
    """`combined` is at most `level` when the smallest p-value of its parts is at most this."""

    def excess(target: float) -> float:
        return _union(target, n, _ENOUGH_FOR_POWER, {})[0] - level

    if excess(level) <= 0:
        return level
    return float(scipy.optimize.brentq(excess, level / 3.1, level, xtol=_ENOUGH_FOR_POWER * level))


def seconds(n: int) -> float:
    """The rough cost of a test's exact p-values."""
    return 1e-5 * n


def _guess_hc(hazard: float, n: int) -> float:
    square = 1 / hazard + 1.9 * math.log(math.log(n + 3)) / (1 + hazard / 5)
    return math.asinh(math.sqrt(square))


def _guess_berk_jones(hazard: float, n: int) -> float:
    return math.log1p(0.3 * math.log(n + 10) * math.sqrt(1 + math.log1p(1 / hazard)) / hazard)


_GUESSES = {"hc": _guess_hc, "berk_jones": _guess_berk_jones}


def _solve(
    name: str, n: int, target: float, guess: Callable[[float, int], float], tolerance: float
) -> tuple[float, float]:
    """The value whose p-value is `target`, and by how much it misses.

    `guess` roughly inverts the hazard -log(1 - p), so on the log of its argument the true log
    hazard is nearly a line of slope 1, and a few secant steps suffice.
    """
    goal = math.log(-math.log1p(-target))
    point, slope, low, high = goal, 1.0, -math.inf, math.inf
    previous: tuple[float, float] | None = None
    while True:
        value = max(guess(math.exp(point), n), CERTAIN)
        p = math.exp(log_tail(name, value, n)[1])
        if abs(p - target) <= tolerance * target or high - low < 1e-12:
            return value, abs(p - target)
        if value == CERTAIN and p < target:
            return value, 0.0  # berk_jones is often 0, so no positive value has so large a p-value
        error = math.log(-math.log1p(-min(p, 1 - 1e-16))) - goal
        low, high = (point, high) if error < 0 else (low, point)
        if previous and error != previous[1]:
            slope = max((error - previous[1]) / (point - previous[0]), 0.01)
        previous, point = (point, error), point - max(min(error / slope, 5), -5)
        if not low < point < high:
            point = (low + high) / 2
