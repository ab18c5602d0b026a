"""Missing calls that favour one group, where recounting each site is not enough.

Recounting gives each site the right law, but not the sites the right correlations. Two sites'
scores are correlated only through the individuals called at both, and the smaller group weighs
most. If it is the better called, the observed scores are more correlated than any permutation's:
with LD, 15% cases, and 1% against 30% missing, `berk_jones` would reject 11% of the time.

A rare site also has few possible p-values, and which they are depends on the cases that are called.
"""

import numpy as np

from rareweak.arrays import Bools, Ints
from rareweak.calibration.null import TestSpec
from rareweak.calibration.seeds import PILOT
from rareweak.cohorts.groups import MISSING, Calls, Groups, filled
from rareweak.cohorts.sites import FEW_ALLELES
from rareweak.sets.correlation import of_columns

NOTE = (
    "Cases and controls differ in their missing calls. To keep the p-values valid, each "
    "individual's calls were also left out where those of one from the other group are missing."
)

_SIGNIFICANT = 3.0
_TOLERATED = 0.02  # relative error in the variance of a sum over the sites
_EVEN = 0.9  # the ratio of the call rates
_RARE_SHARE = 0.1
_NEIGHBOURS = 256


def biases_permutations(calls: Calls, groups: Groups, spec: TestSpec, alleles: Ints) -> bool:
    """Whether the missing calls would make permutations misjudge a statistic.

    The decision never compares a genotype with a label, so it cannot itself bias the test.

    `alleles` counts the rarer allele of each site that is used.
    """
    rates, stratum = (calls != MISSING).mean(axis=0), groups.stratum_of_each()
    sizes = np.diff(groups.starts)
    expected = (groups.cases / sizes)[stratum]
    usual = expected * (1 - expected)
    centred = rates - (np.bincount(stratum, rates) / sizes)[stratum]
    if (centred @ groups.is_case) ** 2 <= _SIGNIFICANT**2 * (usual @ centred**2) + 1e-12:
        return False
    if any(s.name == "hc_star" for s in spec.reported):  # it is sensitive to discrete p-values
        return True
    in_cases, in_controls = rates[groups.is_case].mean(), rates[~groups.is_case].mean()
    is_uneven = min(in_cases, in_controls) < _EVEN * max(in_cases, in_controls)
    if is_uneven and np.sum(alleles <= FEW_ALLELES) > _RARE_SHARE * len(alleles):
        return True
    called = np.bincount(stratum, rates * groups.is_case) / np.maximum(
        np.bincount(stratum, rates), 1e-9
    )
    own = (groups.is_case - called[stratum]) ** 2
    observed, permuted = (w @ rates**2 / max(w @ rates, 1e-9) for w in (own, usual))
    gap = abs(observed - permuted)
    return bool(gap > _TOLERATED and gap * _linkage(calls) > _TOLERATED)


def _linkage(calls: Calls) -> float:
    """The share of the variance of the burden, or of the sum of squared scores, that LD causes."""
    squares, variances, totals = 0.0, 0.0, np.zeros(calls.shape[1])
    for start in range(0, len(calls), _NEIGHBOURS):
        dosages = filled(calls[start : start + _NEIGHBOURS])
        totals, variances = totals + dosages.sum(axis=1), variances + dosages.var(axis=0).sum()
        matrix, _ = of_columns(dosages)
        squares += (matrix**2).sum() - len(matrix) * (1 + (len(matrix) - 1) / len(dosages))
    return float(
        max(
            squares / (len(calls) + abs(squares)),
            1 - variances / max(totals.var(), variances, 1e-9),
        )
    )


def shared_between_groups(calls: Calls, groups: Groups) -> Calls:
    """Everyone also loses the calls that a random member of the other group lacks.

    Each then lacks those of one case and of one control, so the labels are exchangeable again.
    """
    stratum = groups.stratum_of_each()
    ordered = np.lexsort((~groups.is_case, stratum))  # in each stratum, the cases come first
    cases, first = groups.cases[stratum], groups.starts[stratum]
    others = np.where(groups.is_case, np.diff(groups.starts)[stratum] - cases, cases)
    places = first + groups.is_case * cases + PILOT.generator().integers(np.maximum(others, 1))
    donors = np.where(others > 0, ordered.take(places, mode="clip"), np.arange(len(stratum)))
    lost: Bools = calls.take(donors, axis=1) == MISSING
    return np.where(lost, np.int8(MISSING), calls)
