"""Which scores rest on too few alleles to be normal.

A site is measured by the variance of its genotypes, 2f(1 - f), which times the sample size is about
its count of minor alleles. No decision depends on how those alleles fell among cases and controls.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Floats, Ints
from rareweak.data import SiteScores

_FEWEST_ALLELES = 10
_FEWEST_IF_CORRECTED = 4.5  # five, less the rounding of a frequency
_LEAST_FREQUENCY = 0.01
_COMMON = 0.05
_FEWEST_AMONG_CASES = 6
"""Alleles that are expected among few cases. It falls with the skew, to 0 in a balanced study."""
_FEWEST_SEEN = 3


class Rarity(NamedTuple):
    """Of each site."""

    is_too_rare: Bools
    least_variance: NDArray[Any]
    """Where the study's own frequency is not known: what a panel's must reach to vouch for it."""


def variance(frequencies: Any, is_recessive: bool) -> Any:
    """Of a site's genotypes, as they are coded in the test."""
    minor = np.minimum(frequencies, 1 - frequencies)
    return minor**2 * (1 - minor**2) if is_recessive else 2 * minor * (1 - minor)


def assess(z: SiteScores, panel_frequencies: Callable[[Ints], Floats] | None = None) -> Rarity:
    """`panel_frequencies` gives those of some sites, with NaN for any that the panel lacks."""
    study = {} if z.study is None else {each.name: each.to_numpy() for each in z.study}
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        known = None if (given := z.frequencies()) is None else variance(given, z.is_recessive)
        n = _filled(study.get("n"))
        share, information = _cases(study, known, n)
        least = np.broadcast_to(_least_variance(n, share, information, z), len(z))
        if known is not None:
            return Rarity(known < least, np.where(np.isnan(known), least, 0))
        if "se" not in study or information is None:
            return Rarity(np.zeros(len(z), np.bool_), least)
        usual, reverse = (each / information for each in _null_information(study, share))
        # PLINK counts the minor allele. The floor is for a study with fewer controls than cases.
        is_usual = z.counts_minor & (usual >= least) & (study["se"] ** -2 >= _FEWEST_SEEN)
    is_too_rare = (np.minimum(usual, reverse) < least) & ~is_usual
    unsettled = np.flatnonzero(is_too_rare & (np.maximum(usual, reverse) >= least))
    if panel_frequencies and len(unsettled):
        found = variance(panel_frequencies(unsettled), z.is_recessive)
        is_too_rare[unsettled] = ~(found >= least[unsettled])
    return Rarity(is_too_rare, np.where(np.isnan(usual), least, 0))


def _filled(sizes: NDArray[Any] | None) -> NDArray[Any] | None:
    """With the usual size for each that is missing."""
    if sizes is None or not (is_given := sizes > 0).any():
        return None
    return sizes if is_given.all() else np.where(is_given, sizes, np.median(sizes[is_given]))


def _cases(study: dict[str, Any], variances: Any, n: Any) -> tuple[Any, Any]:
    """The smaller group's share of the individuals, and cases x controls / n; or None for both.

    Without counts of cases, the commoner sites' standard errors show the second.
    """
    if (cases := _filled(study.get("cases"))) is not None:
        if n is None:
            return 0.0, cases / 2
        share = np.clip(np.minimum(cases, n - cases) / n, 0, 0.5)
        return share, n * share * (1 - share)
    if "se" not in study:
        return None, None
    each = 1 / study["se"] ** 2 / (1 if n is None else n)
    if variances is None:  # the best-known sites have a frequency of a half, or the result is low
        usable = 2 * each[np.isfinite(each)]
    else:
        is_usable = np.isfinite(each) & (variances > 0)
        commoner = min(variance(_COMMON, False), variances[is_usable].max(initial=0) / 2)
        usable = (each / variances)[is_usable & (variances >= commoner)]
    if not len(usable):
        return None, None
    typical = float(np.quantile(usable, 0.99 if variances is None else 0.5))
    if n is None:
        return 0.0, typical
    typical = min(typical, 0.25)
    return 0.5 - (0.25 - typical) ** 0.5, n * typical


def _least_variance(n: Any, share: Any, information: Any, z: SiteScores) -> Any:
    if n is not None and z.is_tail_corrected:
        return _FEWEST_IF_CORRECTED / n
    by_count = 0.0 if n is None else _FEWEST_ALLELES / n
    if information is not None:
        return np.maximum(by_count, _FEWEST_AMONG_CASES * (1 - 2 * share) ** 2 / information)
    return variance(_LEAST_FREQUENCY, False) * (1 - 1e-6) if n is None else by_count


def _null_information(study: dict[str, Any], share: Any) -> tuple[Any, Any]:
    """What 1 / SE^2 would be if the site's alleles fell evenly, in two readings.

    With a and b alleles in the two groups, SE^2 is about 1/a + 1/b and the odds ratio gives a / b,
    so together they give a + b. The first reading is for a minor allele and fewer cases than
    controls. The second is for when one of those is the other way round.
    """
    ratios = np.exp(study["log_odds"]), np.exp(-study["log_odds"])
    one, other = ((1 - share + share * each) ** 2 / each / study["se"] ** 2 for each in ratios)
    return one, other
