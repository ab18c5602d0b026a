"""Bounds on small p-values, which correct splitting where it errs and stand in where it fails.

With few cases a statistic moves in wide jumps, and splitting is then least accurate. But the sites'
own laws are exact, and they confine `min_p` and `combined`.
"""

import dataclasses
import math
from collections.abc import Iterable
from typing import TypeVar

import numpy as np

from rareweak.arrays import Ints
from rareweak.calibration.results import Interval, PValue
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.null import SiteLaws
from rareweak.compiled.jit import kernel

Estimated = TypeVar("Estimated", bound=PValue)

_ROUNDING = 1e-5
_TIGHT = 1.001


def of_min_p(laws: SiteLaws, carriers: Carriers, sites: Ints, neg_log_p: float) -> Interval:
    """The probability that any of `sites` reaches `neg_log_p`.

    It is at most the sum of their own probabilities, which is far below Bonferroni's bound since
    most rare sites cannot reach it at all. Sites that share no carrier are independent, so it is at
    least the probability that one of those does.
    """
    return Interval(*_union_bounds(laws, carriers, sites, neg_log_p))


@kernel
def _union_bounds(
    laws: SiteLaws, carriers: Carriers, sites: Ints, neg_log_p: float
) -> tuple[float, float]:
    tails = np.zeros(len(sites))
    for index, site in enumerate(sites):
        attainable = laws.neg_log_ps[laws.starts[site] : laws.starts[site + 1]]
        tails[index] = 0.0 if len(attainable) else math.exp(-neg_log_p)
        for value in attainable:
            if value >= neg_log_p * (1 - _ROUNDING):
                tails[index] = max(tails[index], math.exp(-value))
    is_taken, log_none = np.zeros(carriers.individuals, dtype=np.bool_), 0.0
    for index in np.argsort(-tails):
        people = carriers.people[carriers.starts[sites[index]] : carriers.starts[sites[index] + 1]]
        if not is_taken[people].any():
            is_taken[people] = True
            log_none += math.log1p(-tails[index])
    return -math.expm1(log_none), min(tails.sum(), 1.0)


def of_combined(members: Iterable[PValue]) -> Interval:
    """From the smallest of the members' p-values to Bonferroni's bound."""
    p_values = [(member.p_value, member.at_floor) for member in members]
    smallest = min(p for p, _ in p_values)
    has_bound = any(at_floor for _, at_floor in p_values)
    return Interval(0.0 if has_bound else smallest, len(p_values) * smallest)


def needs_bounds(estimate: PValue) -> bool:
    """A count of plain draws is valid as it is."""
    return estimate.method == "splitting" or estimate.at_floor


def confined(estimate: Estimated, bounds: Interval, smallest_p: float) -> Estimated:
    """The estimate, moved within `bounds`, but not below `smallest_p`."""
    p = max(min(max(estimate.p_value, bounds.low), bounds.high), smallest_p)
    if not needs_bounds(estimate) or p == estimate.p_value:
        return estimate
    if estimate.method != "splitting":  # the draws gave only an upper bound
        if p > estimate.p_value:
            return estimate
        is_bound = p > _TIGHT * bounds.low
        changes = {
            "method": "exact",
            "interval": Interval(bounds.low, p),
            "at_floor": is_bound,
            "draws": 0,
        }
    elif p == smallest_p:
        changes = {"interval": Interval(0.0, p), "at_floor": True}
    else:
        spread = estimate.interval.high / estimate.p_value
        interval = Interval(max(p / spread, bounds.low), min(p * spread, bounds.high))
        changes = {"interval": interval, "at_floor": False}
    return dataclasses.replace(estimate, p_value=p, log10_p=math.log10(p), **changes)  # type: ignore[arg-type]
