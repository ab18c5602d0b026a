"""P-values that hold under any correlation, for scores whose LD is not known."""

import dataclasses
import math

import numpy as np

from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.results import Combined, Inference, Interval, PValue, StatisticResult
from rareweak.sets.null import site_scores
from rareweak.statistics.registry import DEFINITIONS

_LEAST_JOINT_WEIGHT = 0.5


def alone(z: Floats, level: float) -> Inference:
    """The smallest p-value times their number. No other statistic has a valid p-value."""
    bound = _bound(z, 1.0)
    smallest = DEFINITIONS["min_p"].scale.to_value(_largest_neg_log_p(z))
    return Inference(
        {"min_p": StatisticResult(**vars(bound), value=smallest)}, _decided(bound, level)
    )


def widened(joint: Combined, count: int, others: Floats, level: float) -> Combined:
    """The `joint` p-value of `count` scores, made to cover some `others` too.

    The two parts share the level by their numbers of scores, but the first keeps at least half.
    """
    if not len(others):
        return joint
    weight = max(count / (count + len(others)), _LEAST_JOINT_WEIGHT)
    bound, log10_p = _bound(others, 1 - weight), min(joint.log10_p - math.log10(weight), 0.0)
    if bound.log10_p < log10_p:
        return _decided(bound, level)
    p, low, high = (
        min(each / weight, 1.0) for each in (joint.p_value, joint.interval.low, joint.interval.high)
    )
    return dataclasses.replace(
        joint, p_value=p, log10_p=log10_p, interval=Interval(low, high), reject=p <= level
    )


def _bound(z: Floats, weight: float) -> PValue:
    log_p = min(math.log(len(z) / weight) - _largest_neg_log_p(z), 0.0)
    return dataclasses.replace(p_values.exact(log_p, log_p), method="bonferroni")


def _largest_neg_log_p(z: Floats) -> float:
    return site_scores(np.abs(z).max(keepdims=True)).neg_log_p.item()


def _decided(found: PValue, level: float) -> Combined:
    return Combined(**vars(found), reject=found.p_value <= level)
