"""Remedies for the confounders that the files show: sex, mutation count and relatives."""

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats, Ints
from rareweak.cohorts.calls import MISSING, as_calls
from rareweak.data import Genotypes

_STRATUM_SIZE = 10
_KNOTS = np.linspace(0.2, 0.8, 4)
_CALLS_AT_ONCE = 2**24


def sexes(genotypes: Genotypes) -> Ints | None:
    """1 for male, 2 for female and 0 for unknown; or None if the file gives no one's."""
    people = genotypes.people
    if people is None or "sex" not in people.columns or people["sex"].is_null().all():
        return None
    return people["sex"].fill_null(0).to_numpy().astype(np.int64)


def mutation_counts(genotypes: Genotypes) -> Floats:
    """A MAF's own count for each tumour, and otherwise the sum of each row."""
    if genotypes.somatic_mutations is not None:
        return genotypes.somatic_mutations.astype(np.float64)
    individuals, sites = genotypes.shape
    counts, step = np.zeros(individuals), max(_CALLS_AT_ONCE // individuals, 1)
    for start in range(0, sites, step):
        resources.checkpoint()
        calls = as_calls(genotypes.take(np.arange(start, min(start + step, sites))))
        counts += calls.sum(axis=0, dtype=np.float64, where=calls != MISSING)
    return counts


def strata_by_count(counts: Floats, strata: Ints) -> Ints:
    """Each stratum, divided into groups of about ten with similar counts.

    Equal counts stay together, so the groups do not depend on the order of the rows.
    """
    pairs, places, sizes = np.unique(
        np.column_stack([strata, counts]), axis=0, return_inverse=True, return_counts=True
    )
    left = np.bincount(strata)
    groups, group, size, latest = np.empty(len(pairs), dtype=np.int64), 0, 0, -1
    for index, stratum in enumerate(pairs[:, 0].astype(np.int64).tolist()):
        if stratum != latest or (size >= _STRATUM_SIZE and 2 * left[stratum] >= _STRATUM_SIZE):
            group, size, latest = group + 1, 0, stratum
        groups[index], size = group, size + sizes[index]
        left[stratum] -= sizes[index]
    return groups[places.ravel()]


def count_covariates(counts: Floats) -> list[Floats]:
    """The count, and a broken line in its logarithm. A regression cannot afford small strata."""
    logs = np.log1p(counts)
    return [counts, logs, *(np.maximum(logs - knot, 0) for knot in np.quantile(logs, _KNOTS))]


def surplus_relatives(families: Ints, strata: Ints, labels: Floats | None) -> Bools:
    """All but one of each family. The one is of the rarer label, if any is, and else the first.

    A family that is a stratum by itself stays whole, as it is compared only within itself.
    """
    is_common = np.zeros(len(families)) if labels is None else labels != (labels.mean() <= 0.5)
    order = np.argsort(is_common, kind="stable")
    is_surplus = np.ones(len(families), dtype=np.bool_)
    is_surplus[order[np.unique(families[order], return_index=True)[1]]] = False
    _, places, sizes = np.unique(
        families * (strata.max() + 1) + strata, return_inverse=True, return_counts=True
    )
    is_own_stratum = (sizes[places] == np.bincount(families)[families]) & (
        sizes[places] == np.bincount(strata)[strata]
    )
    return np.asarray(is_surplus & ~is_own_stratum)
