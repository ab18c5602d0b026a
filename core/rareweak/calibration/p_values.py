"""P-values with their intervals, from an exact tail or from a count of draws."""

import functools
import math

import numpy as np
from scipy import special

from rareweak.arrays import Floats
from rareweak.calibration.null import Quality
from rareweak.calibration.results import Interval, PValue

_SMALLEST_DOUBLE = math.ulp(0.0)


def exact(log_p: float) -> PValue:
    """A p-value that is known exactly."""
    p = math.exp(log_p)
    reported = max(p, _SMALLEST_DOUBLE)
    return PValue(reported, log_p / math.log(10), "exact", Interval(p, reported), p == 0, 0)


def bounded(log_bound: float) -> PValue:
    """A p-value for which an exact calculation gives an upper bound."""
    bound = exact(log_bound)
    return PValue(bound.p_value, bound.log10_p, "exact", Interval(0.0, bound.p_value), True, 0)


@functools.lru_cache(maxsize=4096)
def counted(hits: int, draws: int, sides: int, at_floor: bool, quality: Quality) -> PValue:
    """sides x (1 + hits) / (1 + draws), with a Clopper-Pearson interval on the effective draws."""
    p = min(1.0, sides * (1 + hits) / (1 + draws))
    reached, missed = hits * quality.efficiency, (draws - hits) * quality.efficiency
    low = float(special.betaincinv(reached, missed + 1, 0.025)) if reached else 0.0
    high = float(special.betaincinv(reached + 1, missed, 0.975)) if missed else 1.0
    interval = Interval(min(1.0, sides * low), min(1.0, sides * high))
    return PValue(p, math.log10(p), quality.method, interval, at_floor, draws)


def benjamini_hochberg(p_values: Floats) -> Floats:
    """The least false discovery rate at which each p-value is a discovery."""
    descending = np.argsort(p_values)[::-1]
    scaled = p_values[descending] * len(p_values) / np.arange(len(p_values), 0, -1)
    adjusted = np.empty_like(p_values)
    adjusted[descending] = np.minimum.accumulate(scaled)
    return adjusted
