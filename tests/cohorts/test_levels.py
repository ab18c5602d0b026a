"""Rejection rates where there is no signal."""

import numpy as np
import pytest
from bed_reader import open_bed

from rareweak import cohorts
from tests.support import assert_levels, european_haplotypes, real_data, real_table

REPEATS = [400, pytest.param(4000, marks=pytest.mark.long)]
QUICK = {"draws": 199, "smallest_p": 1}


def lct_genotypes():
    return open_bed(real_data("lct_genotypes/LCT.bed")).read()[:, ::3]


REAL = {
    "lct_genotypes": lct_genotypes,
    "lct_haplotypes": lambda: european_haplotypes()[:, 3000:4000],
    "laml": lambda: real_table("laml/laml_binary.tsv.gz")[2],
}


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("name", REAL)
def test_random_labels_of_real_data(rng, name, repeats):
    x = REAL[name]()
    labels = np.arange(len(x)) < len(x) // 4
    results = [cohorts.test(x, rng.permutation(labels), seed=s, **QUICK) for s in range(repeats)]
    assert_levels(results, at_least=0.5)


GENOTYPES = {
    "common": lambda rng: rng.binomial(2, np.linspace(0.05, 0.5, 60), (600, 60)),
    "rare": lambda rng: rng.binomial(2, np.geomspace(0.001, 0.02, 100), (600, 100)),
    "in strong LD": lambda rng: rng.permutation(lct_genotypes()),
}


@pytest.mark.parametrize("repeats", REPEATS)
@pytest.mark.parametrize("share_of_cases", [0.15, 0.5, 0.85])
@pytest.mark.parametrize("kind", GENOTYPES)
def test_controls_with_many_more_missing_calls(rng, kind, share_of_cases, repeats):
    def tested(seed):
        x = GENOTYPES[kind](rng).astype(float)
        labels = np.arange(len(x)) < share_of_cases * len(x)
        x[rng.random(x.shape) < np.where(labels, 0.01, 0.3)[:, np.newaxis]] = np.nan
        return cohorts.test(x, labels, seed=seed, **QUICK)

    assert_levels(map(tested, range(repeats)))


def test_strata_remove_confounding(rng):
    strata = np.arange(400) % 2
    statistics = ["hc", "berk_jones", "magnetization", "centered"]

    def tested(seed, **given):
        x = rng.binomial(2, np.where(strata, 0.4, 0.1)[:, np.newaxis], (400, 10))
        labels = rng.random(400) < np.where(strata, 0.7, 0.3)
        return cohorts.test(x, labels, seed=seed, statistics=statistics, **QUICK, **given)

    assert tested(0).combined.reject
    assert_levels([tested(seed, strata=strata) for seed in range(400)], at_least=0.7)


def test_hc_star_of_rare_sites_with_badly_called_controls(rng):
    def tested(seed):
        x, labels = GENOTYPES["rare"](rng).astype(float), np.arange(600) < 510
        x[rng.random(x.shape) < np.where(labels, 0.01, 0.3)[:, np.newaxis]] = np.nan
        return cohorts.test(x, labels, seed=seed, statistics=["hc_star"], **QUICK)

    assert_levels(map(tested, range(600)))
