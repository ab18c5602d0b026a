"""Scans of sets without signal, at the small levels that a scan is read at."""

import numpy as np
import pytest
from scipy import stats

from rareweak import scans
from tests.support import assert_levels

pytestmark = pytest.mark.slow

SITES, PEOPLE, SETS = 4, 200, 2000
EFFORTS = pytest.mark.parametrize(
    ("sets", "levels", "within"),
    [
        (18_000, [1e-3, 0.05], 1.99),
        pytest.param(400_000, [1e-4, 1e-3], 1.65, marks=pytest.mark.long),
    ],
)


def genotypes(rng, sets, frequency=0.2):
    """[person, set, site]. The sites of a set share one of their two alleles."""
    shared = rng.random((PEOPLE, sets, 1)) < frequency
    return shared.astype(np.int8) + (rng.random((PEOPLE, sets, SITES)) < frequency / 2)


def in_order(sets):
    return {str(k): np.arange(SITES * k, SITES * (k + 1)) for k in range(sets)}


def cohort_scan(rng, sets, effect):
    labels = np.arange(PEOPLE) < 0.3 * PEOPLE
    x = genotypes(rng, sets, np.where(labels, 0.2 + effect, 0.2)[:, None, None])
    seed = int(rng.integers(2**31))
    return scans.of_cohort(x.reshape(PEOPLE, -1), labels, in_order(sets), seed=seed).sets


def score_scan(rng, sets, effect):
    """Given the panel, these scores are exactly normal, with its correlations."""
    panel = genotypes(rng, sets)
    z = (stats.zscore(panel) * rng.normal(size=(PEOPLE, sets, 1))).sum(axis=0) / np.sqrt(PEOPLE)
    options = {"panel": panel.reshape(PEOPLE, -1), "seed": int(rng.integers(2**31))}
    return scans.of_scores(z.ravel() + effect, in_order(sets), **options).sets


@EFFORTS
@pytest.mark.parametrize(
    ("scan", "effect", "at_least"), [(cohort_scan, 0.25, 0.7), (score_scan, 4, 0.8)]
)
def test_level_and_power(rng, scan, effect, at_least, sets, levels, within):
    null = (row for _ in range(sets // SETS) for row in scan(rng, SETS, 0))
    assert_levels(
        null, signal=scan(rng, 30, effect), at_least=at_least, levels=levels, within=within
    )
