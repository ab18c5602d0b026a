"""Rejection rates without signal, and with it."""

import functools

import numpy as np
import pytest
from bed_reader import open_bed
from scipy import stats

from rareweak import cohorts
from tests.support import assert_levels, european_haplotypes, real_data, real_table

pytestmark = pytest.mark.slow

# No two cohorts share a null, so each repeat takes milliseconds, and there are many set-ups.
EFFORTS = pytest.mark.parametrize(
    ("repeats", "within"), [(800, 1.6), pytest.param(10_000, 1.2, marks=pytest.mark.long)]
)
QUICK = {"draws": 199, "smallest_p": 1}
SIGNALS = 30


def lct_genotypes():
    return open_bed(real_data("lct_genotypes/LCT.bed")).read()[:, ::3]


def labels_for(rng, x, share_of_cases, effect):
    """The cases are those with the highest liability, which grows with the count of alleles."""
    liability = rng.normal(size=len(x))
    if effect:
        liability += effect * stats.zscore(np.nansum(x, axis=1))
    return liability > np.quantile(liability, 1 - share_of_cases)


def weights_for(x, effect):
    """The signal lies in common sites too, which the default weights all but ignore."""
    return np.ones(x.shape[1]) if effect else None


def check(tested, repeats, effect, **options):
    """`tested` takes a seed and an effect."""
    signal = [tested(seed, effect) for seed in range(SIGNALS)]
    assert_levels((tested(seed, 0) for seed in range(repeats)), signal=signal, **options)


REAL = {
    "lct_genotypes": (lct_genotypes, 0.3),
    "lct_haplotypes": (lambda: european_haplotypes()[:, 3000:4000], 0.3),
    "laml": (lambda: real_table("laml/laml_binary.tsv.gz")[2], 5),
}


@EFFORTS
@pytest.mark.parametrize("name", REAL)
def test_labels_of_real_data(rng, name, repeats, within):
    read, effect = REAL[name]
    x = read()

    def tested(seed, effect):
        labels = labels_for(rng, x, 0.25, effect)
        return cohorts.test(x, labels, seed=seed, weights=weights_for(x, effect), **QUICK)

    check(tested, repeats, effect, at_least=0.5, within=within)


POPULATIONS = {
    "common": lambda rng: rng.binomial(2, np.linspace(0.05, 0.5, 60), (20_000, 60)),
    "rare": lambda rng: rng.binomial(2, np.geomspace(0.001, 0.02, 100), (20_000, 100)),
    "in strong LD": lambda rng: lct_genotypes(),
}


def badly_called(rng, population, share_of_cases, seed, effect, **options):
    """The test of a cohort whose controls lack 30% of their calls, and whose cases lack 1%."""
    x = rng.choice(population, min(600, len(population)), replace=False).astype(float)
    labels = labels_for(rng, x, share_of_cases, effect)
    x[rng.random(x.shape) < np.where(labels, 0.01, 0.3)[:, np.newaxis]] = np.nan
    return cohorts.test(x, labels, seed=seed, weights=weights_for(x, effect), **QUICK, **options)


@EFFORTS
@pytest.mark.parametrize("share_of_cases", [0.15, 0.5, 0.85])
@pytest.mark.parametrize("kind", POPULATIONS)
def test_controls_with_many_more_missing_calls(rng, kind, share_of_cases, repeats, within):
    tested = functools.partial(badly_called, rng, POPULATIONS[kind](rng), share_of_cases)
    # A rare allele can stand out only in the smaller group.
    effect = (0.5 if kind == "in strong LD" else 2) * np.sign(0.6 - share_of_cases)
    check(tested, repeats, effect, within=within)


@EFFORTS
def test_hc_star_of_rare_sites_with_badly_called_controls(rng, repeats, within):
    population = POPULATIONS["rare"](rng)
    tested = functools.partial(badly_called, rng, population, 0.85, statistics=["hc_star"])
    check(tested, repeats, -2, within=within)


@EFFORTS
def test_strata_remove_confounding(rng, repeats, within):
    strata = np.arange(400) % 2
    statistics = ["hc", "berk_jones", "magnetization", "centered"]

    def tested(seed, effect, strata=strata, groups=strata):
        labels = rng.random(400) < np.where(groups, 0.7, 0.3)
        x = rng.binomial(2, (np.where(groups, 0.4, 0.1) + effect * labels)[:, None], (400, 10))
        return cohorts.test(x, labels, strata=strata, seed=seed, statistics=statistics, **QUICK)

    assert tested(0, 0, strata=None).combined.reject
    check(tested, repeats, 0.05, at_least=0.7, within=within)
