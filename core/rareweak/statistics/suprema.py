"""Where each statistic reaches its supremum, and the observations that put it there."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import special

from rareweak.calibration.null import TestSpec
from rareweak.statistics.observations import ScoredObservations
from rareweak.statistics.precise import HC_STAR, Summary
from rareweak.statistics.registry import LOG_TINY

MOST_LISTED = 1000


@dataclass(frozen=True)
class Supremum:
    """The threshold on the observations' own p-values at which a statistic is largest."""

    u: float
    log10_u: float
    direction: Literal["excess", "deficit"]
    """Too many p-values at or below `u`; or, for `hc_star` alone, too many above it."""
    count: int
    """The observations beyond the threshold, in that direction."""
    expected: float
    """Their expected number under the null."""
    observations: list[int]
    """Their positions from 0, the most extreme first; at most 1000."""


def find_suprema(scores: ScoredObservations, found: Summary, spec: TestSpec) -> dict[str, Supremum]:
    """For each reported statistic that is a supremum, and has a candidate."""
    places = dict(enumerate(found.places[0].tolist()))
    return {
        s.name: _supremum(scores, places[s.column], s.column == HC_STAR and bool(found.deficits[0]))
        for s in spec.reported
        if places.get(s.column, -1) >= 0
    }


def _supremum(scores: ScoredObservations, place: int, deficit: bool) -> Supremum:
    logit = float(scores.tally.logits[place])
    if not deficit:
        beyond = np.flatnonzero(scores.logits <= logit)
    elif scores.tally.counts.size:
        beyond = np.flatnonzero(scores.logits > logit)
    else:  # a continuous deficit is widest just before an observation
        beyond = np.flatnonzero(scores.logits >= logit)
    sign, count = -1 if deficit else 1, len(beyond)
    keys = sign * scores.logits[beyond]
    if count > MOST_LISTED:
        listed = keys <= np.partition(keys, MOST_LISTED - 1)[MOST_LISTED - 1]
        beyond, keys = beyond[listed], keys[listed]
    log_u = float(special.log_expit(logit))
    return Supremum(
        u=math.exp(max(log_u, LOG_TINY)),
        log10_u=log_u / math.log(10),
        direction="deficit" if deficit else "excess",
        count=count,
        expected=scores.tally.n * float(special.expit(sign * logit)),
        observations=beyond[np.argsort(keys, kind="stable")[:MOST_LISTED]].tolist(),
    )
