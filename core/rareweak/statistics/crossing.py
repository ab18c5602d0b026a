"""The probability that the empirical distribution of n uniform values crosses a boundary.

N(t) is the number of values up to t. A boundary is a list of checks, each of which fails if N(t) is
too high, or too low, at one t. The values are treated as a Poisson process, conditioned at the end
on having n points. The probability mass of each count that has not yet crossed is carried from
check to check. The answer is the sum of the mass that first crosses at each check, so nothing
cancels however small it is.

Three things are dropped, each worth less than `epsilon` times the answer: checks that hardly ever
fail, counts that are hardly ever reached, and jumps that are rare even on the way to those counts.
Counts far from the boundary pass a whole block of checks in one convolution, and only those near it
go through shorter blocks, so the work grows as n log n.
"""

import math
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Int32s
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import load_from, store
from rareweak.statistics.precise import divergence, log_sigmoid

_ACCURACY = 1e-10
_SMALLEST = math.log(1e-280)  # below this the masses would underflow
_SMALLEST_BLOCK = 32
_FAN_OUT = 8
_FEW_COUNTS = 160  # so few counts are not worth dividing into safe ones and the rest
_WIDTH = 32  # counts that a convolution handles at once
_LONG_JUMP = 256
_RECIPROCALS = 1 / np.arange(1, _LONG_JUMP + 2)


class CrossingBoundary(NamedTuple):
    """Checks on N(t), the number of values up to t, in increasing order of t."""

    logits: Floats
    """The logit of each check's t."""
    limits: Int32s
    """A limit c > 0 is crossed by N(t) >= c, and a limit -c <= 0 by N(t) <= c."""


def log_crossing(boundary: CrossingBoundary, n: int) -> tuple[float, float]:
    """The logs of a lower and an upper bound on the probability that any check fails.

    The two are equal for probabilities above 1e-280. The arrays of `boundary` are overwritten.
    """
    if not len(boundary.limits):
        return -math.inf, -math.inf
    epsilon = _ACCURACY / len(boundary.limits)
    least = _log_lower_bound(*boundary, n)
    kept = _drop_unlikely(*boundary, n, least + math.log(epsilon))
    logits, limits = boundary.logits[:kept], boundary.limits[:kept]
    if least < _SMALLEST:
        return least, max(least, _log_union_bound(logits, limits, n))
    odds = np.exp(logits, out=logits)
    cutoff = -math.log(epsilon)
    process = _Process(odds, limits, n, epsilon, cutoff, cutoff - least, _log_poisson(n, float(n)))
    crossed = _advance(process, 0, np.ones(1), 0, kept)[2]
    return (min(math.log(crossed), 0.0),) * 2


@inline
def _log_binomial(count: int, n: int, logit: float) -> float:
    ways = math.lgamma(n + 1) - math.lgamma(count + 1) - math.lgamma(n - count + 1)
    return ways + count * log_sigmoid(logit) + (n - count) * log_sigmoid(-logit)


@inline
def _log_chernoff(logit: float, limit: int, n: int) -> float:
    """Chernoff's upper bound on the log probability that one check fails."""
    beyond_mean = (abs(limit) - n / (1 + math.exp(-logit))) * (1 if limit > 0 else -1) >= 0
    return -divergence(abs(limit), n, logit) if beyond_mean else 0.0


@kernel
def _log_lower_bound(logits: Floats, limits: Int32s, n: int) -> float:
    """A lower bound on the answer: the largest probability that a count equals its limit.

    The largest are near the two ends of the boundary, so checks in the middle are only sampled.
    """
    best, index = -math.inf, 0
    while index < len(limits):
        best = max(best, _log_binomial(abs(limits[index]), n, logits[index]))
        index += 1 + min(index, len(limits) - 1 - index) // 64
    return best


@kernel
def _drop_unlikely(logits: Floats, limits: Int32s, n: int, log_negligible: float) -> int:
    """Move the checks that may matter to the front of the arrays, and return their number."""
    kept = 0
    for index in range(len(limits)):
        if _log_chernoff(logits[index], limits[index], n) >= log_negligible:
            logits[kept], limits[kept] = logits[index], limits[index]
            kept += 1
    return kept


@kernel
def _log_union_bound(logits: Floats, limits: Int32s, n: int) -> float:
    """An upper bound on the answer: the sum over the checks of the probability of failing there.

    Each path is counted only at the last upper check that it fails. Its count there is below the
    next upper limit, which shortens each binomial tail.
    """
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


class _Process(NamedTuple):
    """The boundary and the tolerances, which every step of the recursion reads."""

    odds: Floats
    """The odds t / (1 - t) of each check, from which both t and 1 - t follow without rounding."""
    limits: Int32s
    n: int
    epsilon: float
    jump_cutoff: float
    """-log(epsilon). Jumps whose log probability is below minus this are dropped."""
    count_cutoff: float
    """-log(epsilon times the answer), which does the same for counts."""
    log_condition: float
    """The log probability of exactly n points."""


@inline
def _time(process: _Process, check: int) -> tuple[float, float]:
    """The t of a check, and 1 - t. Check -1 stands for t = 0."""
    odds = process.odds[check] if check >= 0 else 0.0
    rest = 1 / (1 + odds)
    return odds * rest, rest


@inline
def _span(start: tuple[float, float], stop: tuple[float, float]) -> float:
    """The length between two results of `_time`, from whichever of t and 1 - t is more precise."""
    return max(stop[0] - start[0] if stop[0] < 0.5 else start[1] - stop[1], 0.0)


@inline
def _likely_counts(process: _Process, time: tuple[float, float]) -> tuple[float, float]:
    """The range of N(t) outside which the mass is negligible, by Bernstein's inequality."""
    mean = process.n * time[0]
    slack = math.sqrt(2 * process.count_cutoff * mean * time[1]) + 2 * process.count_cutoff / 3
    return max(mean - slack, 0.0), min(mean + slack, process.n)


@inline
def _poisson_margin(process: _Process, mean: float) -> float:
    """How far above its mean a Poisson count can be, except with probability `epsilon`."""
    return math.sqrt(2 * process.jump_cutoff * mean) + process.jump_cutoff / 3


@inline
def _increment_range(process: _Process, start: int, stop: int) -> tuple[float, int, int]:
    """The mean, least and most points that arrive from before check `start` to check `stop - 1`."""
    end = _time(process, stop - 1)
    span = _span(_time(process, start - 1), end)
    low, high = _likely_counts(process, end)
    # Given k points by the end, this stretch holds a binomial number of them.
    slow, fast = low * span / end[0], high * span / end[0]
    least = max(slow - math.sqrt(2 * process.jump_cutoff * slow), 0.0)
    return process.n * span, int(least), int(min(fast + _poisson_margin(process, fast), high))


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
    """Fill `weights` with the Poisson probabilities from 0 on, and return how many were needed.

    It stops where they would be negligible even at the larger mean `fast`.
    """
    weight, bound = math.exp(-mean), 1.0
    for size in range(len(weights)):
        weights[size] = weight
        weight, bound = weight * (mean * _RECIPROCALS[size]), bound * (fast * _RECIPROCALS[size])
        if bound < epsilon:
            break
    return size + 1


@inline
def _convolve(
    source: Floats, start: int, weights: Floats, taps: int, target: Floats, rows: tuple[int, int]
) -> None:
    """Convolve `source` with the first `taps` of `weights`, into a range of rows of `target`.

    A row is `_WIDTH` values. Row `rows[0]` lines up with `source[start]`, and `source` must be
    padded with zeros on both sides.
    """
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
def _add_poisson(mass: Floats, mean: float, least: int, most: int) -> Floats:
    """The mass of each count after adding a Poisson increment between `least` and `most`.

    No check is applied. The result's first count is that of `mass` plus `least`.
    """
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
def _remove_crossed(
    process: _Process, check: int, mass: Floats, origin: int, low: int, high: int
) -> float:
    """Clear the counts from `low` to `high` that fail a check, and return their probability.

    `mass[origin + count]` is a count's mass. The probability is conditional on n points in all.
    """
    n, limit = process.n, abs(process.limits[check])
    to_come, total = n * _time(process, check)[1], 0.0
    # Horner's rule towards the limit, on the Poisson probabilities of the points still to come.
    if process.limits[check] > 0:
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
    return total * math.exp(_log_poisson(n - nearest, to_come) - process.log_condition)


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
def _advance_close_checks(
    process: _Process, first: int, mass: Floats, start: int, stop: int
) -> tuple[int, Floats, float]:
    """`_advance` by one check at a time, for checks so close that few points fall between them."""
    most, last = _increment_range(process, start, stop)[2], first + len(mass) - 1
    top, margin = min(last + most, process.n), _whole_rows(most + 1) * _WIDTH
    states = np.zeros((2, margin + _whole_rows(top - first + 1) * _WIDTH))
    for index, value in enumerate(mass):
        states[start % 2, margin + index] = value
    origin, weights = margin - first, np.empty(most + 1)
    low, high, crossed = _advance_in_place(
        process, states, origin, (first, last, top), start, stop, weights
    )
    return low, states[stop % 2, origin + low : origin + max(high + 1, low)], crossed


@inline
def _advance_in_place(
    process: _Process,
    states: Floats,
    origin: int,
    counts: tuple[int, int, int],
    start: int,
    stop: int,
    weights: Floats,
) -> tuple[int, int, float]:
    """Apply each check in turn, reading one row of `states` and writing the other.

    A count's mass is at `origin + count`. Returns the lowest and highest counts that survive, and
    the probability that crossed.
    """
    (low, high, top), time, crossed = counts, _time(process, start - 1), 0.0
    # The highest rate of arrivals that matters. It falls with t, so this bounds it from here on.
    rate = _likely_counts(process, time)[1] / time[0]
    rows = _whole_rows(origin + high + 1)
    for check in range(start, stop):
        before, time = time, _time(process, check)
        span = _span(before, time)
        taps = _short_poisson(
            process.n * span, min(rate * span, len(weights)), process.epsilon, weights
        )
        old, new = states[check % 2], states[(check + 1) % 2]
        # Whole rows are written, so a little mass past `top` is kept too, which does no harm.
        rows = max(rows, _whole_rows(origin + min(high + taps - 1, top) + 1))
        high, first_row = min(high + taps - 1, rows * _WIDTH - 1 - origin), (origin + low) // _WIDTH
        _convolve(old, first_row * _WIDTH, weights, taps, new, (first_row, rows))
        limit = process.limits[check]
        if 0 < limit <= high:
            crossed += _remove_crossed(process, check, new, origin, low, high)
            high = limit - 1
        elif limit <= 0 and -limit >= low:
            crossed += _remove_crossed(process, check, new, origin, low, high)
            for count in range(low, min(-limit, high) + 1):
                old[origin + count] = 0
            low = 1 - limit
        if low > high:
            break
    return low, high, crossed


@kernel
def _advance_distant_checks(
    process: _Process, first: int, mass: Floats, start: int, stop: int
) -> tuple[int, Floats, float]:
    """`_advance` by one check at a time, for checks that may have many points between them."""
    crossed = 0.0
    for check in range(start, stop):
        mean, least, most = _increment_range(process, check, check + 1)
        mass, first = _add_poisson(mass, mean, least, most), first + least
        lowest, highest = _likely_counts(process, _time(process, check))
        low, high = max(first, int(lowest)), min(first + len(mass) - 1, int(highest))
        crossed += _remove_crossed(process, check, mass, -first, low, high)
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
def _safe_counts(process: _Process, start: int, stop: int) -> tuple[float, float]:
    """The counts before check `start` that can fail none of the checks up to `stop`."""
    begin = _time(process, start - 1)
    low, high = _likely_counts(process, begin)
    slow, fast = low / begin[0], high / begin[0]
    lowest, highest, span = -math.inf, math.inf, 0.0
    for check in range(start, stop):
        span, limit = _span(begin, _time(process, check)), process.limits[check]
        if limit > 0:
            highest = min(highest, limit - 1 - fast * span)
        else:
            lowest = max(lowest, 1 - limit - slow * span)
    return lowest + math.sqrt(2 * process.jump_cutoff * slow * span), highest - _poisson_margin(
        process, fast * span
    )


@inline
def _add(total: Floats, origin: int, first: int, mass: Floats) -> None:
    """Add masses from count `first` on to those from count `origin` on, where the two overlap."""
    for count in range(max(first, origin), min(first + len(mass), origin + len(total))):
        total[np.uint64(count - origin)] += mass[np.uint64(count - first)]


@kernel
def _advance(
    process: _Process, first: int, mass: Floats, start: int, stop: int
) -> tuple[int, Floats, float]:
    """Carry the mass of each count through the checks from `start` up to `stop`.

    `mass[0]` belongs to the count `first`. Returns the new first count, the new masses, and the
    probability that crossed. Within each block of checks, the counts that cannot fail take one
    convolution, and the others recurse into smaller blocks.
    """
    crossed, block = 0.0, _SMALLEST_BLOCK
    while block * _FAN_OUT < stop - start:
        block *= _FAN_OUT
    for begin in range(start, stop, block):
        if not len(mass):
            break
        end = min(begin + block, stop)
        mean, least, most = _increment_range(process, begin, end)
        low, high = _likely_counts(process, _time(process, end - 1))
        origin = max(first + least, int(low))
        result = np.zeros(max(min(first + len(mass) + most, int(high) + 1) - origin, 0))
        cut_low = cut_high = len(mass)
        if begin and (len(mass) > _FEW_COUNTS or block > _SMALLEST_BLOCK):
            lowest, highest = _safe_counts(process, begin, end)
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
                    _add_poisson(mass[cut_low:cut_high], mean, least, most),
                )
        for lower, upper in ((0, cut_low), (cut_high, len(mass))):
            if lower < upper:
                edge = mass[lower:upper]
                if block > _SMALLEST_BLOCK:
                    moved = _advance(process, first + lower, edge, begin, end)
                elif begin and most <= _LONG_JUMP:
                    moved = _advance_close_checks(process, first + lower, edge, begin, end)
                else:
                    moved = _advance_distant_checks(process, first + lower, edge, begin, end)
                _add(result, origin, moved[0], moved[1])
                crossed += moved[2]
        first, mass = _without_zeros(origin, result)
    return first, mass, crossed
