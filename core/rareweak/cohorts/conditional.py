"""Conditional logistic regression of labels on a burden, given the cases in each stratum."""

import math

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.compiled.jit import kernel

_LARGEST_EXACT = 50  # an intercept fitted to more individuals biases the log odds by under 2%
_ITERATIONS = 50
_CONVERGED = 1e-3  # standard errors
_NO_INFORMATION = 1e-9
_LONGEST_STEP = 1.5  # in anyone's log odds


@kernel
def log_odds_ratio(
    values: Floats, labels: Floats, strata: Ints, sizes: Ints, cases: Ints
) -> tuple[float, float]:
    """With Firth's penalty, and its standard error.

    The first three are for the individuals with a burden, who are sorted by stratum. `sizes` and
    `cases` count everyone in each stratum.
    """
    effect, error = 0.0, math.inf
    shifts = np.zeros(len(values))  # of each stratum's intercept, at its first individual
    for _ in range(_ITERATIONS):
        score = information = third = squares = 0.0
        first, largest = 0, 0.0
        for last in range(1, len(values) + 1):
            if last < len(values) and strata[last] == strata[first]:
                continue
            own, size, count = values[first:last], sizes[strata[first]], cases[strata[first]]
            if 0 < count < size:
                if size <= _LARGEST_EXACT:
                    mean, variance, skew = _exact_cumulants(own, size, count, effect)
                else:
                    mean, variance, skew = _fitted_cumulants(
                        own, size, count, effect, shifts[first:]
                    )
                score, information, third = score - mean, information + variance, third + skew
                for place in range(first, last):
                    score += values[place] * labels[place]
                    squares += values[place] ** 2 * count * (size - count) / size**2
                    largest = max(largest, values[place])
            first = last
        if not information > _NO_INFORMATION * squares:
            return 0.0, math.inf
        # The penalty adds to the curvature. Without that, the steps swing for a lone carrier.
        slope = information + (third / information) ** 2 / 2
        step, error = (score + third / information / 2) / slope, 1 / math.sqrt(information)
        effect += step / max(1.0, abs(step) * largest / _LONGEST_STEP)
        if abs(step) < _CONVERGED * error:
            break
    return effect, error


@kernel
def _exact_cumulants(
    values: Floats, size: int, cases: int, effect: float
) -> tuple[float, float, float]:
    """The first three, of the burden in a stratum's cases, over all ways to choose those cases.

    It starts from those without a burden, and adds the others one at a time.
    """
    rest = size - len(values)
    logs = np.full(cases + 1, -math.inf)  # of the total odds, for each number of cases so far
    means, variances, thirds = np.zeros(cases + 1), np.zeros(cases + 1), np.zeros(cases + 1)
    logs[0] = 0.0
    for k in range(1, min(cases, rest) + 1):
        logs[k] = logs[k - 1] + math.log((rest - k + 1) / k)
    for added, value in enumerate(values):
        for k in range(min(cases, rest + added + 1), 0, -1):
            as_case = logs[k - 1] + effect * value
            logs[k] = np.logaddexp(logs[k], as_case)
            share = math.exp(as_case - logs[k])
            gap, wider = means[k - 1] + value - means[k], variances[k - 1] - variances[k]
            spread = share * (1 - share) * gap
            thirds[k] += share * (thirds[k - 1] - thirds[k])
            thirds[k] += spread * (3 * wider + (1 - 2 * share) * gap**2)
            variances[k] += share * wider + spread * gap
            means[k] += share * gap
    return means[cases], variances[cases], thirds[cases]


@kernel
def _fitted_cumulants(
    values: Floats, size: int, cases: int, effect: float, shift: Floats
) -> tuple[float, float, float]:
    """The same for a large stratum, by fitting its intercept. `shift[0]` keeps that fit."""
    rest, start = size - len(values), math.log(cases / (size - cases))
    means, base, weight, excess = np.empty(len(values)), 0.0, 1.0, 0.0
    for _ in range(_ITERATIONS):
        base = 1 / (1 + math.exp(-start - shift[0]))
        excess, weight = cases - rest * base, rest * base * (1 - base) + 1e-300
        for place, value in enumerate(values):
            means[place] = mean = 1 / (1 + math.exp(-start - shift[0] - effect * value))
            excess, weight = excess - mean, weight + mean * (1 - mean)
        shift[0] += max(min(excess / weight, _LONGEST_STEP), -_LONGEST_STEP)
        if abs(excess) < _CONVERGED * weight:
            break
    total = centre = 0.0
    for place, mean in enumerate(means):
        total += mean * values[place]
        centre += mean * (1 - mean) * values[place] / weight
    variance = rest * base * (1 - base) * centre**2
    third = -variance * (1 - 2 * base) * centre
    for place, mean in enumerate(means):
        square = mean * (1 - mean) * (values[place] - centre) ** 2
        variance += square
        third += square * (1 - 2 * mean) * (values[place] - centre)
    return total + centre * excess, variance, third
