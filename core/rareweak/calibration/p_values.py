"""P-values with their intervals, from an exact tail or from a count of draws."""

import functools
import math
from collections.abc import Sequence

import numpy as np
import scipy
from scipy import special

from rareweak.calibration.null import SamplerInfo
from rareweak.calibration.results import Interval, PValue

NORMAL_95 = 1.959963984540054

_SMALLEST_DOUBLE = math.ulp(0.0)
_TIGHT = 1e-6


def exact(log_low: float, log_high: float) -> PValue:
    """A calculated p-value: the upper of two bounds, which all but meet if it is exact."""
    p = math.exp(log_high)
    interval = Interval(math.exp(log_low), max(p, _SMALLEST_DOUBLE))
    only_a_bound = p == 0 or log_high - log_low > _TIGHT
    return PValue(interval.high, log_high / math.log(10), "exact", interval, only_a_bound, 0)


@functools.lru_cache(maxsize=4096)
def counted(hits: int, draws: int, sides: int, at_floor: bool, quality: SamplerInfo) -> PValue:
    """sides x (1 + hits) / (1 + draws), with a Clopper-Pearson interval on the effective draws."""
    p = min(1.0, sides * (1 + hits) / (1 + draws))
    reached, missed = hits * quality.efficiency, (draws - hits) * quality.efficiency
    low = float(special.betaincinv(reached, missed + 1, 0.025)) if reached else 0.0
    high = float(special.betaincinv(reached + 1, missed, 0.975)) if missed else 1.0
    interval = Interval(min(1.0, sides * low), min(1.0, sides * high))
    return PValue(p, math.log10(p), quality.method, interval, at_floor, draws)


def q_values(p_values: Sequence[float]) -> list[float]:
    """The least false discovery rate at which each is a discovery (Benjamini and Hochberg)."""
    adjusted: list[float] = np.atleast_1d(scipy.stats.false_discovery_control(p_values)).tolist()
    return adjusted
