"""The exact law of a site's allele count in the cases, when labels are permuted within strata."""

import math

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.cohorts.convolution import convolved, trimmed
from rareweak.compiled.jit import kernel

SHALLOW = 1e-26
"""Outcomes less likely than this are left out; splitting never gets there."""

DEEP = 1e-290


@kernel
def site_law(tallies: Ints, drawn: Ints, mean: float, least: float) -> tuple[int, Floats, Floats]:
    """The first count that can occur, and from there each count's probability and -log p.

    `tallies` is [stratum, call]: how many individuals have 0, 1 and 2 copies. `drawn` of them are
    cases, in each stratum. A count's p-value is the probability of one at least as far from `mean`.
    Counts less probable than `least` are left out.
    """
    first, pmf = 0, np.ones(1)
    for stratum in range(len(drawn)):
        if drawn[stratum] and tallies[stratum, 1] + tallies[stratum, 2]:
            start, weights = _stratum_law(tallies[stratum], drawn[stratum], least)
            skipped, pmf = trimmed(convolved(pmf, weights), least)
            first += start + skipped
    return first, pmf, _neg_log_p(pmf, mean - first)


@kernel
def _binomial(trials: int, odds: float, least: float, low: int, high: int) -> tuple[int, Floats]:
    """The first count from `low` to `high`, and weights that are 1 at the likeliest of them."""
    low, high = max(low, 0), min(high, trials)
    mode = min(max(int((trials + 1) * odds / (1 + odds)), low), high)
    first, weight = mode, 1.0
    while first > low and weight > least:
        weight *= first / ((trials - first + 1) * odds)
        first -= 1
    weights, count = [weight], first
    while count < high and (count < mode or weight > least):
        weight *= (trials - count) * odds / (count + 1)
        count += 1
        weights.append(weight)
    return first, np.array(weights)


@kernel
def _stratum_law(tally: Ints, drawn: int, least: float) -> tuple[int, Floats]:
    """Three binomial counts, given that they add up to `drawn`."""
    called = tally[0] + tally[1] + tally[2]
    if drawn == called:
        return tally[1] + 2 * tally[2], np.ones(1)
    odds = drawn / (called - drawn)
    first_one, ones = _binomial(tally[1], odds, least, 0, drawn)
    first_two, twos = _binomial(tally[2], odds, least, 0, drawn)
    most = drawn - first_one - first_two
    first_none, nones = _binomial(tally[0], odds, least, most - len(ones) - len(twos), most)
    weights, falling = np.zeros(len(ones) + 2 * len(twos)), nones[::-1].copy()
    for two in range(len(twos)):
        # Each more individual with one copy is one fewer with none.
        shift = first_none + len(nones) - 1 - (drawn - first_one - first_two - two)
        low, high = max(-shift, 0), min(len(ones), len(nones) - shift)
        if low < high:
            target, a, b = weights[2 * two + low :], ones[low:high], falling[low + shift :]
            scale = twos[two]
            for one in range(high - low):
                target[one] += scale * a[one] * b[one]
    return first_one + 2 * first_two, weights


@kernel
def _neg_log_p(pmf: Floats, centre: float) -> Floats:
    """From both ends inwards. Counts that are equally far out share their p-value."""
    neg_log_ps, low, high, tail = np.empty(len(pmf)), 0, len(pmf) - 1, 0.0
    while low <= high:
        lead = (centre - low) - (high - centre)
        takes_low, takes_high = lead > -1e-7 or low == high, lead < 1e-7 and low < high
        tail += takes_low * pmf[low] + takes_high * pmf[high]
        neg_log_p = max(-math.log(tail), 0.0) if tail < 1 - 1e-12 else 0.0
        if takes_low:
            neg_log_ps[low], low = neg_log_p, low + 1
        if takes_high:
            neg_log_ps[high], high = neg_log_p, high - 1
    return neg_log_ps
