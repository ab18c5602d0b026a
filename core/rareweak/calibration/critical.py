"""The values of a statistic beyond which a test rejects."""

from dataclasses import dataclass

import numpy as np

from rareweak.calibration.null import Statistic
from rareweak.calibration.reference import Reference
from rareweak.calibration.results import Method

_FAR = 1e12
_HALVINGS = 90


@dataclass(frozen=True)
class CriticalValues:
    """A statistic rejects strictly below `lower` or strictly above `upper`.

    A bound is left out where the alternative does not look at that side, or where no outcome
    is rare enough to reject at this level with these draws.
    """

    method: Method
    lower: float | None = None
    upper: float | None = None


def critical_values(reference: Reference, statistic: Statistic, level: float) -> CriticalValues:
    """Invert the very p-values that a test would report, by bisection."""

    def p_value(side: Statistic, value: float) -> float:
        table = np.full((1, statistic.column + 1), value)
        return reference.p_values(side, table)[0].p_value

    def edge(sign: float) -> float | None:
        if sign not in statistic.signs:
            return None
        one_sided = statistic._replace(tail="greater" if sign > 0 else "less")
        accepted, rejected = -sign * _FAR, sign * _FAR
        share = level / len(statistic.signs)
        if p_value(one_sided, rejected) > share:
            return None
        for _ in range(_HALVINGS):
            middle = (accepted + rejected) / 2
            if p_value(one_sided, middle) <= share:
                rejected = middle
            else:
                accepted = middle
        return accepted

    method = reference.p_values(statistic, np.zeros((1, statistic.column + 1)))[0].method
    return CriticalValues(method, edge(-1.0), edge(1.0))
