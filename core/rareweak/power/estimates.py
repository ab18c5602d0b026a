"""From rates of rejection to power with its interval."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import special

from rareweak.arrays import Floats
from rareweak.calibration.p_values import NORMAL_95
from rareweak.calibration.results import Interval
from rareweak.power.results import Power, Powers


def powers(names: Sequence[str], rates: Floats, effective: Sequence[float]) -> Powers:
    """The power of each named statistic, with its interval.

    `rates` has three rows: the rate of rejection, and that rate at the strict and the lenient end
    of the critical value's interval. `effective` is each statistic's effective sample size.
    """
    return dict(zip(names, map(_power, *rates.tolist(), effective), strict=True))


def _power(rate: float, strict: float, lenient: float, effective: float) -> Power:
    """Wilson's interval and the range from the critical value's error, added in quadrature."""
    rate, weight = min(rate, 1.0), NORMAL_95**2 / effective
    shift = weight * (0.5 - rate) / (1 + weight)
    radius = math.sqrt(weight * rate * (1 - rate) + weight**2 / 4) / (1 + weight)
    below, above = (
        math.hypot(radius - shift, rate - strict),
        math.hypot(radius + shift, lenient - rate),
    )
    return Power(rate, Interval(max(rate - below, 0.0), min(rate + above, 1.0)))


def effective_in_groups(rates: Floats, most: float) -> list[float]:
    """Each statistic's effective sample size, when replicates are correlated within groups.

    `rates` are the rates of rejection as [group, statistic]. The more they vary between groups, the
    smaller the result, which is never above `most`.
    """
    groups, mean = len(rates), rates.mean(axis=0)
    variance = (
        rates.var(axis=0, ddof=1) / groups * (special.stdtrit(groups - 1, 0.975) / NORMAL_95) ** 2
    )
    sizes = np.divide(mean * (1 - mean), variance, out=np.full_like(mean, most), where=variance > 0)
    return list(np.minimum(sizes, most).tolist())
