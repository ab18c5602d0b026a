"""Missing calls that favour cases or controls.

They change who can be a carrier. Permutations allow for that by recounting each site, which gives
it the right law, but not the sites the right correlations. Two sites' scores are correlated only
through the individuals called at both, and the smaller group weighs most. If it is the better
called, the observed scores are more correlated than any permutation's: with LD, 15% cases, and 1%
against 30% missing, `berk_jones` would reject 11% of the time. A rare site also has few possible
p-values, and which they are depends on the cases that are called.

Where that would matter, and wherever residuals are redrawn, the two groups are made to share their
missing calls. No decision here compares a genotype with a label, so none can itself bias the test.
"""

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.seeds import PILOT
from rareweak.cohorts.calls import MISSING, Calls, filled
from rareweak.cohorts.carriers import Carriers, site_sums, sums_over
from rareweak.cohorts.permutation.groups import Groups
from rareweak.cohorts.permutation.sites import FEW_ALLELES
from rareweak.cohorts.regression.model import NullModel
from rareweak.sets.correlation import of_columns

NOTE = (
    "Cases and controls differ in their missing calls. To keep the p-values valid, each "
    "individual's calls were also left out where those of one from the other group are missing."
)

_SIGNIFICANT, _SIGNIFICANT_SITE = 3.0, 3.7  # standard errors
_TOLERATED = 0.02  # relative error in a variance, or error of a score in standard deviations
_FEW_MISSING = 0.01
_EVEN = 0.9  # the ratio of the call rates
_RARE_SHARE = 0.1
_NEIGHBOURS = 256
_CASES_TO_MATCH = 20


def for_permutation(
    carriers: Carriers, groups: Groups, has_hc_star: bool
) -> tuple[Carriers, str | None]:
    """The calls to permute against, and a note if some were left out."""
    if not len(carriers.missing) or _are_negligible(carriers, groups):
        return carriers.without_missing(), None
    if not _biases_permutations(carriers, groups, has_hc_star):
        return carriers, None
    everywhere = np.ones(carriers.sites, dtype=np.bool_)
    return _shared(carriers, everywhere, groups.is_case, groups.strata), NOTE


def for_regression(carriers: Carriers, model: NullModel) -> tuple[Carriers, str | None]:
    """The same where labels are redrawn from a model."""
    excess, lost = (
        sums_over(carriers.missing_starts, carriers.missing, values)
        for values in (model.residuals, model.weights)
    )
    left = np.maximum(model.total_weight - lost, 1e-12)
    shifts = excess / left  # of the log odds that someone with a call is a case
    # Few cases lack a call, so their number is tested as Poisson's, and not as normal.
    expected = np.maximum(lost * left / model.total_weight, 1e-12)
    found = np.maximum(expected + (excess if model.cases_are_fewer else -excess), 0)
    deviances = 2 * special.kl_div(found, expected)
    differs = (np.abs(shifts) > _TOLERATED) & (deviances > _SIGNIFICANT_SITE**2)
    if abs(shifts.mean()) > _TOLERATED / 4:
        rates = _call_rates(carriers)
        centred = rates - model.basis @ (model.basis.T @ (model.weights * rates))
        differs |= _rates_differ(centred, model.residuals, model.weights)
    if not differs.any():
        return carriers, None
    # Call rates may follow the covariates too, so calls are shared among those of similar risk.
    assert model.log_odds is not None
    is_case = model.trait == 1
    fewer = model.log_odds[is_case if model.cases_are_fewer else ~is_case]
    shares = np.linspace(0, 1, min(max(len(fewer) // _CASES_TO_MATCH, 1), 10), endpoint=False)[1:]
    strata = np.searchsorted(np.quantile(fewer, shares), model.log_odds)
    return _shared(carriers, differs, is_case, strata), NOTE


def _are_negligible(carriers: Carriers, groups: Groups) -> bool:
    """Whether reading them as the usual call changes no site's law, and no score, noticeably."""
    if np.diff(carriers.missing_starts).max() > _FEW_MISSING * carriers.individuals:
        return False
    total, means = groups.total_weight, carriers.means()
    excess = sums_over(carriers.missing_starts, carriers.missing, groups.residuals)
    errors, variances = means * excess, means * (1 - means / 2) * total
    return bool(
        np.abs(excess).max() <= _FEW_MISSING * total
        and (errors**2 <= _TOLERATED**2 * variances).all()
        and errors.sum() ** 2 <= _TOLERATED**2 * variances.sum()
    )


def _call_rates(carriers: Carriers) -> Floats:
    return 1 - np.bincount(carriers.missing, minlength=carriers.individuals) / carriers.sites


def _rates_differ(centred: Floats, residuals: Floats, weights: Floats) -> bool:
    return bool((centred @ residuals) ** 2 > _SIGNIFICANT**2 * (weights @ centred**2) + 1e-12)


def _biases_permutations(carriers: Carriers, groups: Groups, has_hc_star: bool) -> bool:
    rates, stratum = _call_rates(carriers), groups.strata
    centred = rates - (np.bincount(stratum, rates) / np.diff(groups.starts))[stratum]
    if not _rates_differ(centred, groups.residuals, groups.weights):
        return False
    if has_hc_star:  # it is sensitive to discrete p-values
        return True
    in_cases, in_controls = rates[groups.is_case].mean(), rates[~groups.is_case].mean()
    is_uneven = min(in_cases, in_controls) < _EVEN * max(in_cases, in_controls)
    alleles = site_sums(carriers.starts, carriers.copies)
    if is_uneven and np.mean(alleles[alleles > 0] <= FEW_ALLELES) > _RARE_SHARE:
        return True
    called = np.bincount(stratum, rates * groups.is_case) / np.maximum(
        np.bincount(stratum, rates), 1e-9
    )
    own = (groups.is_case - called[stratum]) ** 2
    observed, permuted = (w @ rates**2 / max(float(w @ rates), 1e-9) for w in (own, groups.weights))
    gap = abs(observed - permuted)
    return bool(gap > _TOLERATED and gap * _linkage(carriers.dense_copies()) > _TOLERATED)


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


def _shared(carriers: Carriers, sites: Bools, is_case: Bools, strata: Ints) -> Carriers:
    """At these `sites`, each also loses the calls that a random member of the other group lacks.

    Each then lacks those of one case and of one control, so a call says nothing about the label.
    """
    sizes, cases = np.bincount(strata), np.bincount(strata, is_case).astype(np.int64)[strata]
    ordered = np.lexsort((~is_case, strata))  # in each stratum, the cases come first
    first, others = (
        (np.cumsum(sizes) - sizes)[strata],
        np.where(is_case, sizes[strata] - cases, cases),
    )
    places = first + is_case * cases + PILOT.generator().integers(np.maximum(others, 1))
    donors = np.where(others > 0, ordered.take(places, mode="clip"), np.arange(len(strata)))
    copies = carriers.dense_copies()
    for site in np.flatnonzero(sites):
        copies[site, copies[site, donors] == MISSING] = MISSING
    return carriers.with_copies(copies)
