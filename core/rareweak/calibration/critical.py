"""The values of a statistic beyond which a test rejects."""

from dataclasses import dataclass

import numpy as np

from rareweak.calibration.distribution import NullDistribution, shared_distribution
from rareweak.calibration.null import Null, Statistic, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.results import Method, PValue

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


def find_critical_values(
    null: Null, spec: TestSpec, options: Options
) -> tuple[dict[str, CriticalValues], NullDistribution]:
    """For each reported statistic, by inverting the very p-values that a test would give."""
    sides = tuple(side for statistic in spec.reported for side in _sides(statistic))
    distribution = shared_distribution(null, spec._replace(reported=sides), options)
    found = {}
    for statistic in spec.reported:
        sides = _sides(statistic)
        level = options.level / len(sides)
        bounds = {side.tail: _critical_value(distribution, side, level) for side in sides}
        method = _p_value(distribution, sides[0], 0.0).method
        found[statistic.name] = CriticalValues(method, bounds.get("less"), bounds.get("greater"))
    return found, distribution


def _sides(statistic: Statistic) -> tuple[Statistic, ...]:
    return tuple(statistic._replace(tail="greater" if s > 0 else "less") for s in statistic.signs)


def _p_value(distribution: NullDistribution, side: Statistic, value: float) -> PValue:
    return distribution.tail(side, np.array([value]))[0]


def _critical_value(distribution: NullDistribution, side: Statistic, level: float) -> float | None:
    """By bisection; None if no value rejects."""
    (sign,) = side.signs
    accepted, rejected = -sign * _FAR, sign * _FAR
    if _p_value(distribution, side, rejected).p_value > level:
        return None
    for _ in range(_HALVINGS):
        middle = (accepted + rejected) / 2
        if _p_value(distribution, side, middle).p_value <= level:
            rejected = middle
        else:
            accepted = middle
    return accepted
