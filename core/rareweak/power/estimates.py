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
    """`rates` are means of what a `Rule` gives, over this many `effective` replicates."""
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
    """The worth of replicates whose `rates`, [group, statistic], differ from group to group."""
    groups, mean = len(rates), rates.mean(axis=0)
    variance = (
        rates.var(axis=0, ddof=1) / groups * (special.stdtrit(groups - 1, 0.975) / NORMAL_95) ** 2
    )
    worth = np.divide(mean * (1 - mean), variance, out=np.full_like(mean, most), where=variance > 0)
    return list(np.minimum(worth, most).tolist())
