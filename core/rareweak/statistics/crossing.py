"""The probability that the empirical distribution of n uniform values crosses a boundary.

The values are a Poisson process given n points. Its surviving mass is carried from check to check,
and the answer is the sum of what crosses first at each, so nothing cancels however small it is.

Three things are dropped, each by less than `epsilon` times the answer: checks that hardly ever
fail, counts that are hardly ever reached, and jumps that are rare even on the way to those counts.
States far from the boundary pass a whole block of checks in one convolution, and only those near it
go through shorter blocks, so the work grows as n log n.
"""

import math
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Indices
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import load_from, store
from rareweak.statistics.precise import divergence, log_sigmoid

_ACCURACY = 1e-10
_SMALLEST = math.log(1e-280)  # below this the masses would underflow
_LEAF = 32
_FAN_OUT = 8
_NARROW = 160  # fewer states than this are not worth splitting
_WIDTH = 32
_LONG_JUMP = 256
_RECIPROCALS = 1 / np.arange(1, _LONG_JUMP + 2)


class Boundary(NamedTuple):
    """Checks on N(t), the number of values up to t, in increasing order of t."""

    logits: Floats
    """Of each t."""
    limits: Indices
    """A limit c > 0 is crossed by N(t) >= c, and a limit -c <= 0 by N(t) <= c."""


def log_crossing(boundary: Boundary, n: int) -> tuple[float, float]:
    """Logs of a lower and an upper bound, which are equal above 1e-280. Consumes `boundary`."""
    if not len(boundary.limits):
        return -math.inf, -math.inf
    epsilon = _ACCURACY / len(boundary.limits)
    least = _log_likeliest(*boundary, n)
    kept = _drop_unlikely(*boundary, n, least + math.log(epsilon))
    logits, limits = boundary.logits[:kept], boundary.limits[:kept]
    if least < _SMALLEST:
        return least, max(least, _log_union_bound(logits, limits, n))
    odds = np.exp(logits, out=logits)
    rarity = -math.log(epsilon)
    walk = _Walk(odds, limits, n, epsilon, rarity, rarity - least, _log_poisson(n, float(n)))
    crossed = _advance(walk, 0, np.ones(1), 0, kept)[2]
    return (min(math.log(crossed), 0.0),) * 2


@inline
def _log_binomial(count: int, n: int, logit: float) -> float:
    ways = math.lgamma(n + 1) - math.lgamma(count + 1) - math.lgamma(n - count + 1)
    return ways + count * log_sigmoid(logit) + (n - count) * log_sigmoid(-logit)


@inline
def _log_chernoff(logit: float, limit: int, n: int) -> float:
    """At least the log probability that one check fails."""
    beyond_mean = (abs(limit) - n / (1 + math.exp(-logit))) * (1 if limit > 0 else -1) >= 0
    return -divergence(abs(limit), n, logit) if beyond_mean else 0.0


@kernel
def _log_likeliest(logits: Floats, limits: Indices, n: int) -> float:
    """A lower bound: the probability of just failing a check. The likeliest are at the ends."""
    best, index = -math.inf, 0
    while index < len(limits):
        best = max(best, _log_binomial(abs(limits[index]), n, logits[index]))
        index += 1 + min(index, len(limits) - 1 - index) // 64
    return best


@kernel
def _drop_unlikely(logits: Floats, limits: Indices, n: int, log_negligible: float) -> int:
    kept = 0
    for index in range(len(limits)):
        if _log_chernoff(logits[index], limits[index], n) >= log_negligible:
            logits[kept], limits[kept] = logits[index], limits[index]
            kept += 1
    return kept


@kernel
def _log_union_bound(logits: Floats, limits: Indices, n: int) -> float:
    """At the last upper check that a path fails, its count is below the next upper limit."""
    total, next_limit = -math.inf, 2 * n
    for index in range(len(limits) - 1, -1, -1):
        count, logit = abs(limits[index]), logits[index]
        # The binomial terms past the limit fall at least geometrically.
        if limits[index] > 0:
            ratio = (n - count) / (count + 1) * math.exp(min(logit, 700))
            most, next_limit = max(next_limit - count, 1), count
        else:
            ratio, most = count / (n - count + 1) * math.exp(min(-logit, 700)), n
        terms = min(1 / (1 - ratio), most) if ratio < 1 else most
        total = np.logaddexp(total, _log_binomial(count, n, logit) + math.log(terms))
    return total


class _Walk(NamedTuple):
    odds: Floats
    """t / (1 - t) of each check, from which both t and 1 - t follow without loss."""
    limits: Indices
    n: int
    epsilon: float
    jump_rarity: float
    """-log(epsilon)."""
    count_rarity: float
    """-log(epsilon times the answer)."""
    log_condition: float
    """The log probability of exactly n points."""


@inline
def _time(walk: _Walk, check: int) -> tuple[float, float]:
    """t and 1 - t; check -1 is the start."""
    odds = walk.odds[check] if check >= 0 else 0.0
    rest = 1 / (1 + odds)
    return odds * rest, rest


@inline
def _span(start: tuple[float, float], stop: tuple[float, float]) -> float:
    return max(stop[0] - start[0] if stop[0] < 0.5 else start[1] - stop[1], 0.0)


@inline
def _reach(walk: _Walk, time: tuple[float, float]) -> tuple[float, float]:
    """The counts that matter at a time, by Bernstein's inequality."""
    mean = walk.n * time[0]
    slack = math.sqrt(2 * walk.count_rarity * mean * time[1]) + 2 * walk.count_rarity / 3
    return max(mean - slack, 0.0), min(mean + slack, walk.n)


@inline
def _surplus(walk: _Walk, mean: float) -> float:
    """How far a Poisson count strays above its mean, bar `epsilon`."""
    return math.sqrt(2 * walk.jump_rarity * mean) + walk.jump_rarity / 3


@inline
def _jumps(walk: _Walk, start: int, stop: int) -> tuple[float, int, int]:
    """The mean, least and most points that arrive from before check `start` to check `stop - 1`."""
    end = _time(walk, stop - 1)
    span = _span(_time(walk, start - 1), end)
    low, high = _reach(walk, end)
    # Given k points by the end, this stretch holds a binomial number of them.
    slow, fast = low * span / end[0], high * span / end[0]
    least = max(slow - math.sqrt(2 * walk.jump_rarity * slow), 0.0)
    return walk.n * span, int(least), int(min(fast + _surplus(walk, fast), high))


@inline
def _poisson(mean: float, least: int, weights: Floats) -> None:
    """Fill `weights` with the Poisson probabilities from `least` on, outward from the largest."""
    mode = min(max(int(mean), least), least + len(weights) - 1)
    weights[mode - least] = math.exp(_log_poisson(mode, mean))
    for index in range(mode - least + 1, len(weights)):
        weights[index] = weights[index - 1] * (mean / (least + index))
    for index in range(mode - least - 1, -1, -1):
        weights[index] = weights[index + 1] * ((least + index + 1) / mean)


@inline
def _short_poisson(mean: float, fast: float, epsilon: float, weights: Floats) -> int:
    """The same from 0 on, until they would be rare even at the mean `fast`. Returns how many."""
    weight, rarity = math.exp(-mean), 1.0
    for size in range(len(weights)):
        weights[size] = weight
        weight, rarity = weight * (mean * _RECIPROCALS[size]), rarity * (fast * _RECIPROCALS[size])
        if rarity < epsilon:
            break
    return size + 1


@inline
def _convolve(
    source: Floats, start: int, weights: Floats, taps: int, target: Floats, rows: tuple[int, int]
) -> None:
    """Row `rows[0]` of `target` lines up with `source[start]`, which has zeros around it."""
    for row in range(rows[0], rows[1]):
        at = start + (row - rows[0]) * _WIDTH
        even = load_from(source, at, _WIDTH) * weights[0]
        odd = even * 0
        for tap in range(1, taps - 1, 2):
            odd += load_from(source, at - tap, _WIDTH) * weights[np.uint64(tap)]
            even += load_from(source, at - tap - 1, _WIDTH) * weights[np.uint64(tap + 1)]
        if taps % 2 == 0:
            odd += load_from(source, at - taps + 1, _WIDTH) * weights[taps - 1]
        store(target, row, even + odd)


@inline
def _whole_rows(size: int) -> int:
    return -(-size // _WIDTH)


@kernel
def _leap(mass: Floats, mean: float, least: int, most: int) -> Floats:
    """`mass` after some jumps, with no checks; it then starts the least jump further on."""
    taps = most - least + 1
    weights = np.empty(taps)
    _poisson(mean, least, weights)
    if taps > len(mass):  # the longer of the two should be the one that fills the lanes
        mass, weights, taps = weights, mass, len(mass)
    size = len(mass) + taps - 1
    source, target = np.zeros(size + taps + _WIDTH), np.empty(size + _WIDTH)
    for index, value in enumerate(mass):
        source[taps + index] = value
    _convolve(source, taps, weights, taps, target, (0, _whole_rows(size)))
    return target[:size]


@inline
def _crossed(walk: _Walk, check: int, mass: Floats, origin: int, low: int, high: int) -> float:
    """The probability, given n points in all, of the counts from `low` to `high` that fail the
    check. `mass[origin + count]` is their mass, and is cleared."""
    n, limit = walk.n, abs(walk.limits[check])
    to_come, total = n * _time(walk, check)[1], 0.0
    # Horner's rule towards the limit, on the Poisson probabilities of the points still to come.
    if walk.limits[check] > 0:
        nearest, scale = max(limit, low), 1 / to_come
        for count in range(high, nearest - 1, -1):
            at = np.uint64(origin + count)
            total, mass[at] = total * ((n - count) * scale) + mass[at], 0
    else:
        nearest = min(limit, high)
        for count in range(low, nearest + 1):
            total = total * (to_come / (n - count + 1)) + mass[origin + count]
            mass[origin + count] = 0
    if total == 0:
        return 0.0
    return total * math.exp(_log_poisson(n - nearest, to_come) - walk.log_condition)


@kernel
def _log_poisson(count: int, mean: float) -> float:
    if count < 100:
        return (count * math.log(mean) if count else 0.0) - mean - math.lgamma(count + 1)
    # Stirling's series, arranged so that terms of size n log n never meet.
    gap = mean - count
    log_ratio = math.log1p(gap / count) if 2 * mean > count else math.log(mean / count)
    return (
        count * log_ratio
        - gap
        - math.log(2 * math.pi * count) / 2
        - (1 - 1 / (30 * count**2)) / (12 * count)
    )


@kernel
def _step(
    walk: _Walk, first: int, mass: Floats, start: int, stop: int
) -> tuple[int, Floats, float]:
    """`_advance`, one check at a time, where they are close together."""
    most, last = _jumps(walk, start, stop)[2], first + len(mass) - 1
    top, margin = min(last + most, walk.n), _whole_rows(most + 1) * _WIDTH
    states = np.zeros((2, margin + _whole_rows(top - first + 1) * _WIDTH))
    for index, value in enumerate(mass):
        states[start % 2, margin + index] = value
    origin, weights = margin - first, np.empty(most + 1)
    low, high, crossed = _alternate(walk, states, origin, (first, last, top), start, stop, weights)
    return low, states[stop % 2, origin + low : origin + max(high + 1, low)], crossed


@inline
def _alternate(
    walk: _Walk,
    states: Floats,
    origin: int,
    counts: tuple[int, int, int],
    start: int,
    stop: int,
    weights: Floats,
) -> tuple[int, int, float]:
    """Step between the two rows of `states`, which hold a count's mass at `origin + count`."""
    (low, high, top), time, crossed = counts, _time(walk, start - 1), 0.0
    rate = _reach(walk, time)[1] / time[0]  # of the fastest paths that matter, which only falls
    rows = _whole_rows(origin + high + 1)
    for check in range(start, stop):
        before, time = time, _time(walk, check)
        span = _span(before, time)
        taps = _short_poisson(walk.n * span, min(rate * span, len(weights)), walk.epsilon, weights)
        old, new = states[check % 2], states[(check + 1) % 2]
        # Whole rows are written, so a little mass past `top` rides along, harmlessly.
        rows = max(rows, _whole_rows(origin + min(high + taps - 1, top) + 1))
        high, first_row = min(high + taps - 1, rows * _WIDTH - 1 - origin), (origin + low) // _WIDTH
        _convolve(old, first_row * _WIDTH, weights, taps, new, (first_row, rows))
        limit = walk.limits[check]
        if 0 < limit <= high:
            crossed += _crossed(walk, check, new, origin, low, high)
            high = limit - 1
        elif limit <= 0 and -limit >= low:
            crossed += _crossed(walk, check, new, origin, low, high)
            for count in range(low, min(-limit, high) + 1):
                old[origin + count] = 0
            low = 1 - limit
        if low > high:
            break
    return low, high, crossed


@kernel
def _stride(
    walk: _Walk, first: int, mass: Floats, start: int, stop: int
) -> tuple[int, Floats, float]:
    """`_advance`, one check at a time, where they may be far apart."""
    crossed = 0.0
    for check in range(start, stop):
        mean, least, most = _jumps(walk, check, check + 1)
        mass, first = _leap(mass, mean, least, most), first + least
        lowest, highest = _reach(walk, _time(walk, check))
        low, high = max(first, int(lowest)), min(first + len(mass) - 1, int(highest))
        crossed += _crossed(walk, check, mass, -first, low, high)
        first, mass = _without_zeros(low, mass[low - first : max(high + 1, low) - first])
        if not len(mass):
            break
    return first, mass, crossed


@kernel
def _without_zeros(first: int, mass: Floats) -> tuple[int, Floats]:
    lower, upper = 0, len(mass)
    while lower < upper and mass[lower] == 0:
        lower += 1
    while lower < upper and mass[upper - 1] == 0:
        upper -= 1
    return first + lower, mass[lower:upper]


@inline
def _safe_counts(walk: _Walk, start: int, stop: int) -> tuple[float, float]:
    """The counts before check `start` that can fail none of the checks up to `stop`."""
    begin = _time(walk, start - 1)
    low, high = _reach(walk, begin)
    slow, fast = low / begin[0], high / begin[0]
    lowest, highest, span = -math.inf, math.inf, 0.0
    for check in range(start, stop):
        span, limit = _span(begin, _time(walk, check)), walk.limits[check]
        if limit > 0:
            highest = min(highest, limit - 1 - fast * span)
        else:
            lowest = max(lowest, 1 - limit - slow * span)
    return lowest + math.sqrt(2 * walk.jump_rarity * slow * span), highest - _surplus(
        walk, fast * span
    )


@inline
def _add(total: Floats, origin: int, first: int, mass: Floats) -> None:
    """Add masses from count `first` on to those from count `origin` on, where the two overlap."""
    for count in range(max(first, origin), min(first + len(mass), origin + len(total))):
        total[np.uint64(count - origin)] += mass[np.uint64(count - first)]


@kernel
def _advance(
    walk: _Walk, first: int, mass: Floats, start: int, stop: int
) -> tuple[int, Floats, float]:
    """Carry the masses of the counts from `first` on through the checks from `start` to `stop`.

    Returns their new first count, their masses, and the probability that crossed.
    """
    crossed, block = 0.0, _LEAF
    while block * _FAN_OUT < stop - start:
        block *= _FAN_OUT
    for begin in range(start, stop, block):
        if not len(mass):
            break
        end = min(begin + block, stop)
        mean, least, most = _jumps(walk, begin, end)
        low, high = _reach(walk, _time(walk, end - 1))
        origin = max(first + least, int(low))
        result = np.zeros(max(min(first + len(mass) + most, int(high) + 1) - origin, 0))
        cut_low = cut_high = len(mass)
        if begin and (len(mass) > _NARROW or block > _LEAF):
            lowest, highest = _safe_counts(walk, begin, end)
            safe = (
                int(min(max(lowest - first + 1, 0), len(mass))),
                int(max(min(highest - first + 1, len(mass)), 0)),
            )
            if safe[1] - safe[0] > _WIDTH:
                cut_low, cut_high = safe
                _add(
                    result,
                    origin,
                    first + cut_low + least,
                    _leap(mass[cut_low:cut_high], mean, least, most),
                )
        for lower, upper in ((0, cut_low), (cut_high, len(mass))):
            if lower < upper:
                edge = mass[lower:upper]
                if block > _LEAF:
                    moved = _advance(walk, first + lower, edge, begin, end)
                elif begin and most <= _LONG_JUMP:
                    moved = _step(walk, first + lower, edge, begin, end)
                else:
                    moved = _stride(walk, first + lower, edge, begin, end)
                _add(result, origin, moved[0], moved[1])
                crossed += moved[2]
        first, mass = _without_zeros(origin, result)
    return first, mass, crossed
