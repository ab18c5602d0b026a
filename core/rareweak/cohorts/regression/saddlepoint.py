"""Saddlepoint tails of a weighted sum of independent residuals.

With K the cumulant generating function, the tail needs t K'(t), t^2 K''(t) and t K'(t) - K(t). All
three add over individuals, and an individual's terms depend only on t times their coefficient. So
they are tabulated once on a geometric grid, and a site adds a slice of the table for each carrier.
"""

import math

import numpy as np

from rareweak.arrays import Floats, Ints, Singles
from rareweak.compiled import piecewise
from rareweak.compiled.jit import inline, kernel

POINTS = 32
"""Values of t for each sign. They start where the tail is almost 1/2, and end near 1e-300."""

_PER_OCTAVE = 3
_PHASES = 8  # coefficients are rounded to an eighth of a step of t
_FIRST_OCTAVE, _OCTAVES = -22, 36
_FIRST_Z = 0.03
_TERMS = 6  # the three terms, for +t and for -t
_SHRINKAGE = 2.0 ** (-np.arange(POINTS) / _PER_OCTAVE)  # the first t over each t
_TOLERANCE = 0.005  # of sqrt(-log p), which is 5% of a p-value of 1e-12
_LEAST_RISE = 0.25  # of sqrt(-log p), from one knot to the next


@kernel
def cumulant_table(atoms: Floats, masses: Floats) -> Singles:
    """[law, phase, point x term], for laws with mean 0 whose atoms are in increasing order."""
    table = np.empty((len(atoms), _PHASES, _OCTAVES * _PER_OCTAVE * _TERMS), dtype=np.float32)
    for law in range(len(atoms)):
        for index in range(_OCTAVES * _PER_OCTAVE * _PHASES):
            size = 2.0 ** (_FIRST_OCTAVE + index / (_PER_OCTAVE * _PHASES))
            terms = table[law, index % _PHASES, index // _PHASES * _TERMS :]
            terms[0], terms[1], terms[2] = _terms(atoms[law], masses[law], size)
            terms[3], terms[4], terms[5] = _terms(atoms[law], masses[law], -size)
    return table


@inline
def _terms(atoms: Floats, masses: Floats, t: float) -> tuple[float, float, float]:
    top = atoms[-1] if t > 0 else atoms[0]
    is_small = abs(t) * (atoms[-1] - atoms[0]) < 1e-3  # where the exponentials would cancel
    total = first = second = 0.0
    for atom, mass in enumerate(masses):
        gap = t * (atoms[atom] - (0.0 if is_small else top))
        tilted = mass if is_small else mass * math.exp(max(gap, -700.0))
        total, first, second = total + tilted, first + tilted * gap, second + tilted * gap * gap
    if is_small:
        return second, second, second / 2
    mean = first / total
    return mean + t * top, max(second / total - mean * mean, 0.0), mean - math.log(total)


@inline
def first_index(deviation: float) -> int:
    """Where the grid of t starts, for a sum with this standard deviation."""
    return round((math.log2(_FIRST_Z / deviation) - _FIRST_OCTAVE) * _PER_OCTAVE * _PHASES)


@inline
def add_term(
    table: Singles, law: int, coefficient: float, count: float, first: int, sums: Singles
) -> None:
    """Add `count` residuals of one law, each times `coefficient`, to [sign, point x term]."""
    index = first + round(math.log2(abs(coefficient) + 1e-30) * _PER_OCTAVE * _PHASES)
    if index >= 0:
        point = min(index // _PHASES, _OCTAVES * _PER_OCTAVE - POINTS)
        terms, target = table[law, index % _PHASES, point * _TERMS :], sums[int(coefficient < 0)]
        factor = np.float32(count)
        for place in range(POINTS * _TERMS):
            target[place] += factor * terms[place]


@kernel
def empty_sums() -> Singles:
    """For `add_term`: the terms of positive coefficients, and of negative ones."""
    return np.zeros((2, POINTS * _TERMS), dtype=np.float32)


@kernel
def two_sided_tail(sums: Singles, deviation: float) -> Floats:
    """The pieces of sqrt(-log P(|S| >= x)), which is nearly linear in x.

    The sum is rescaled to have this standard `deviation`.
    """
    distances, log_tails = np.zeros((2, POINTS + 1)), np.full((2, POINTS + 1), -math.log(2))
    unit = deviation / math.sqrt((sums[0, 1] + sums[0, 4] + sums[1, 1] + sums[1, 4]) / 2 + 1e-30)
    for side in range(2):
        for point in range(POINTS):
            own, other = point * _TERMS + 3 * side, point * _TERMS + 3 - 3 * side
            mean, variance, rate = (
                float(sums[0, own] + sums[1, other]),
                float(sums[0, own + 1] + sums[1, other + 1]),
                float(sums[0, own + 2] + sums[1, other + 2]),
            )
            reached = unit * mean * _SHRINKAGE[point]
            distances[side, point + 1] = max(reached, distances[side, point])
            # Near the centre and at the edge of the support, the tail hardly moves.
            is_new = rate > 0.01 and reached > 1.0001 * distances[side, point]
            log_tail = _log_tail(variance, rate) if is_new else min(-math.log(2), -rate)
            log_tails[side, point + 1] = min(log_tail, log_tails[side, point])
    (knots, roots), last = np.zeros((2, 2 * POINTS + 1)), 0
    points = np.ones(2, dtype=np.int64)
    for _ in range(2 * POINTS):  # through the points of both sides, from the nearest on
        side = int(_distance(distances, points, 1) < _distance(distances, points, 0))
        x, log_p = distances[side, points[side]], log_tails[side, points[side]]
        other, after = 1 - side, points[1 - side]
        points[side] += 1
        if -log_p < (roots[last] + _LEAST_RISE) ** 2 and points[side] <= POINTS:
            continue
        if after <= POINTS:
            near, far = distances[other, after - 1], distances[other, after]
            low, high = math.sqrt(-log_tails[other, after - 1]), math.sqrt(-log_tails[other, after])
            between = low + (high - low) * (x - near) / max(far - near, 1e-300)
            log_p = np.logaddexp(log_p, -(between**2))
        root = math.sqrt(max(-log_p, 0.0))
        is_due = root > roots[last] + (_LEAST_RISE if points[side] <= POINTS else 0)
        if is_due and x > knots[last] * 1.001:
            last += 1
            knots[last], roots[last] = x, root
    return piecewise.interpolation(knots[: last + 1], roots[: last + 1], _TOLERANCE)


@inline
def _distance(distances: Floats, points: Ints, side: int) -> float:
    return float(distances[side, points[side]]) if points[side] <= POINTS else math.inf


@inline
def _log_tail(variance: float, rate: float) -> float:
    """Barndorff-Nielsen's r*, or Chernoff's bound at the edge of the support, where that fails."""
    w = math.sqrt(2 * max(rate, 1e-30))
    r = w + math.log(max(math.sqrt(variance), 1e-30) / w) / w
    if r > 30:
        return -r * r / 2 - math.log(r * math.sqrt(2 * math.pi))
    return min(math.log(math.erfc(r / math.sqrt(2)) / 2), -rate)
