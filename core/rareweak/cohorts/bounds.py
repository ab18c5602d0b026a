"""Bounds on small p-values, which correct splitting where it errs and stand in where it fails.

With few cases a statistic moves in wide jumps, and splitting is then least accurate. But the sites'
own laws are exact, and they confine `min_p` and `combined`.
"""

import dataclasses
import math
from collections.abc import Iterable
from typing import TypeVar

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints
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
    tails = _site_tails(laws, sites, neg_log_p)
    order = np.argsort(-tails, kind="stable")
    independent = tails[order][_are_disjoint(carriers, sites[order])]
    log_none = special.log1p(-independent).sum()
    return Interval(-math.expm1(log_none), min(float(tails.sum()), 1.0))


@kernel
def _site_tails(laws: SiteLaws, sites: Ints, neg_log_p: float) -> Floats:
    tails = np.zeros(len(sites))
    for index, site in enumerate(sites):
        attainable = laws.neg_log_ps[laws.starts[site] : laws.starts[site + 1]]
        tails[index] = 0.0 if len(attainable) else math.exp(-neg_log_p)
        for value in attainable:
            if value >= neg_log_p * (1 - _ROUNDING):
                tails[index] = max(tails[index], math.exp(-value))
    return tails


@kernel
def _are_disjoint(carriers: Carriers, sites: Ints) -> Bools:
    """Whether each site shares no carrier with an earlier one for which that holds."""
    is_taken, chosen = np.zeros(carriers.individuals, np.bool_), np.ones(len(sites), np.bool_)
    for index, site in enumerate(sites):
        people = carriers.people[carriers.starts[site] : carriers.starts[site + 1]]
        for person in people:
            chosen[index] &= not is_taken[person]
        for person in people:
            is_taken[person] |= chosen[index]
    return chosen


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
        low, high = bounds.low * (1 - _ROUNDING), bounds.high * (1 + _ROUNDING)
        interval = Interval(max(p / spread, low), min(p * spread, high))
        changes = {"interval": interval, "at_floor": False}
    return dataclasses.replace(estimate, p_value=p, log10_p=math.log10(p), **changes)  # type: ignore[arg-type]
