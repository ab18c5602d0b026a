"""The exact law of sum(x) for a narrow band, by transfer matrix."""

import math

import numpy as np

from rareweak.arrays import Floats
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.compiled.functions import SATURATION
from rareweak.compiled.jit import kernel
from rareweak.ising.exact.band import Band, fill_probabilities, padded
from rareweak.ising.models.model import Model

_ALWAYS_AFFORDABLE = 2**26
_WORK_PER_SITE = 30_000  # about what the default draws cost


def band_law(model: Model, band: Band) -> DiscreteLaw | None:
    """The law of `magnetization`, and for independent sites of `centered`, if it is affordable."""
    n, states = band.log_odds.shape
    largest_odds = 2 * (np.abs(model.field) + model.row_sums(np.abs)).max()
    if (states + 4) * n**2 > max(
        _ALWAYS_AFFORDABLE, _WORK_PER_SITE * n
    ) or largest_odds >= SATURATION:
        return None
    sums = 2.0 * np.arange(n + 1) - n
    columns = [sums] if model.couplings.nnz else [sums, sums - np.tanh(model.field).sum()]
    log_weights = np.cumsum(-np.log(_count_ratios(band.log_odds)))
    return DiscreteLaw(np.column_stack(columns) / math.sqrt(n), log_weights)


@kernel
def _count_ratios(log_odds: Floats) -> Floats:
    """P(k - 1 spins are +1) / P(k spins are +1), with 1 at k = 0.

    Each count has its own scale, and only ratios of neighbouring scales are kept, so no tail
    underflows however far out it lies.
    """
    n, states = log_odds.shape
    half = states // 2
    now, following = np.zeros((states, n + 1)), np.zeros((states, n + 1))
    down, up = padded(states), padded(states)
    ratios, shrink, carry, totals = np.ones(n + 1), np.ones(n + 1), np.ones(n + 1), np.ones(n + 1)
    now[0, 0] = 1
    for place in range(n):
        fill_probabilities(log_odds[place], down, up)
        counts = place + 1
        for count in range(counts):
            carry[count] = shrink[count] * ratios[count + 1]
        totals[: counts + 1] = 0
        for state in range(half):
            one, other = now[state], now[state + half]
            stays, rises = following[2 * state], following[2 * state + 1, 1:]
            probability, other_probability = down[state], down[state + half]
            for count in range(counts):
                stays[count] = (
                    one[count] * probability + other[count] * other_probability
                ) * shrink[count]
                totals[count] += stays[count]
            probability, other_probability, above = up[state], up[state + half], totals[1:]
            following[2 * state + 1, 0] = 0
            for count in range(counts):
                rises[count] = (
                    one[count] * probability + other[count] * other_probability
                ) * carry[count]
                above[count] += rises[count]
        for count in range(counts + 1):
            shrink[count] = 1 / totals[count]
        for count in range(counts):
            ratios[count + 1] *= totals[count] * shrink[count + 1]
        now, following = following, now
    return ratios
