"""The confounders that files show: the level without the remedy, the level with it, and power."""

import functools

import numpy as np
import polars as pl
import pytest
from bed_reader import to_bed
from scipy import special

from rareweak import InputError, cohorts, data, io, scans
from rareweak.cohorts.confounders import strata_by_count
from tests.readers.files import vcf_text
from tests.support import assert_level

QUICK = {"draws": 199, "smallest_p": 1}
COHORTS, GENES = 20, 40
KINDS = pytest.mark.parametrize("kind", ["labels", "covariates", "trait"])


def plink(folder, x, chromosome, **people):
    sites = {"chromosome": [chromosome] * x.shape[1], "bp_position": range(1, x.shape[1] + 1)}
    to_bed(folder / "study.bed", x.astype(np.int8), people | sites)
    return io.read_genotypes(folder / "study.bed")


def scanned(rng, x, labels, kind, genes, **options):
    """Against labels, labels with an idle covariate, or a trait that follows the labels."""
    sets = {str(k): each for k, each in enumerate(np.arange(x.shape[1]).reshape(genes, -1))}
    noise, seed = rng.normal(size=len(labels)), int(rng.integers(2**31))
    if kind == "trait":
        return scans.of_cohort(
            x, None, sets, trait=labels + noise / 10, seed=seed, **QUICK, **options
        )
    covariates = noise if kind == "covariates" else None
    return scans.of_cohort(x, labels, sets, covariates=covariates, seed=seed, **QUICK, **options)


def p_values(results):
    return np.array([row.combined.p_value for each in results for row in each.sets if row.combined])


def check(simulated, effect, said, false_positives, **turned_off):
    """`simulated` takes an effect and options, and gives a scan."""
    null = [simulated(0) for _ in range(COHORTS)]
    assert_level(p_values(null), signal=p_values([simulated(effect)]), at_least=0.5, within=1.6)
    assert any(said in each for each in null[0].traits[0].adjustments)
    unadjusted = [simulated(0, **turned_off) for _ in range(5)]
    assert np.mean(p_values(unadjusted) <= 0.05) > false_positives
    assert unadjusted[0].traits[0].adjustments == []
    return unadjusted


@KINDS
@pytest.mark.slow
def test_sex_on_x(rng, tmp_path, kind):
    """Males have 0 or 2 copies, so their calls vary twice as much; here most cases are male."""

    def simulated(effect, **options):
        labels = np.arange(1000) < 150
        is_male = (rng.random(1000) < np.where(labels, 0.95, 0.1))[:, np.newaxis]
        frequencies = 0.05 + effect * labels[:, np.newaxis]
        first, second = rng.random((2, 1000, 20 * GENES)) < frequencies
        x = plink(
            tmp_path, first * 1 + np.where(is_male, first, second), "X", sex=2 - is_male[:, 0]
        )
        return scanned(rng, x, labels, kind, GENES, **options)

    check(simulated, 0.06, "sex", 0.2, adjust_for_sex=False)


@pytest.mark.parametrize(("chromosome", "is_used"), [("23", True), ("XY", False), ("7", False)])
def test_sex_is_a_stratum_on_x_alone(rng, tmp_path, chromosome, is_used):
    sexes, labels = np.arange(90) % 3, rng.integers(2, size=90)  # 0 is unknown
    x = plink(tmp_path, rng.binomial(2, 0.3, (90, 5)), chromosome, sex=sexes)
    expected = cohorts.test(
        x, labels, strata=sexes if is_used else None, adjust_for_sex=False, seed=1
    )
    found = cohorts.test(x, labels, seed=1)
    assert (found.statistics, bool(found.trait.adjustments)) == (expected.statistics, is_used)


def test_haploid_calls_on_x_show_the_sexes_of_a_vcf(tmp_path):
    calls = [
        ("chrX", "0/1", "0/0", "0/1", "./."),  # pseudo-autosomal
        *[("chrX", "1", "0/1", "0/0", ".")] * 4,
        ("chrX", "0", "0/0", "1", "."),
        ("chrM", "1", "0", "0", "1"),
    ]

    def read(calls):
        records = [(on, at, f"rs{at}", "A", "G", *rest) for at, (on, *rest) in enumerate(calls, 1)]
        (tmp_path / "x.vcf").write_text(vcf_text("abcd", records))
        return io.read_genotypes(tmp_path / "x.vcf")

    assert read(calls).people["sex"].to_list() == [1, 2, 2, None]
    (said,) = cohorts.test(read(calls[:1]), [1, 0, 0, 1], **QUICK).trait.adjustments
    assert "not adjusted for sex" in said


@KINDS
@pytest.mark.slow
def test_mutation_count(rng, kind):
    """The cases have 1.5 times the mutations, and most lie outside the genes that are tested."""

    def simulated(effect, **options):
        labels = np.arange(600) < 300
        rates = rng.lognormal(sigma=0.8, size=600) * np.where(labels, 1.5, 1)
        counts = rng.poisson(0.03 * np.outer(rates * (1 + effect * labels), np.ones(20 * GENES)))
        total = counts.sum(axis=1) + rng.poisson(600 * rates)
        x = data.Genotypes(np.minimum(counts, 1), somatic_mutations=total)
        return scanned(rng, x, labels, kind, GENES, **options)

    unadjusted = check(simulated, 0.7, "mutation count", 0.6, adjust_for_mutation_count=False)
    assert "inflation is high" in unadjusted[0].note


def test_any_matrix_may_be_stratified_by_the_sums_of_its_rows(rng):
    x, labels = rng.binomial(1, 0.2, (200, 50)), rng.integers(2, size=200)
    named = data.Genotypes(x, None, [f"g{k}" for k in range(50)])
    run = functools.partial(cohorts.test, named, labels, sites=["g1", "g2"], seed=1)
    strata = strata_by_count(x.sum(axis=1), np.zeros(200, dtype=int))
    assert run(adjust_for_mutation_count=True).statistics == run(strata=strata).statistics
    assert run().statistics != run(strata=strata).statistics


def test_strata_of_about_ten_keep_ties_together_and_given_strata_apart():
    counts, given = np.r_[np.arange(34), np.zeros(15), np.arange(1, 7)], np.arange(55) // 34
    assert np.bincount(strata_by_count(counts, given))[1:].tolist() == [10, 10, 14, 15, 6]


@KINDS
@pytest.mark.slow
def test_families(rng, tmp_path, kind):
    """The cases are sibships of four, whose parents are not in the file."""

    def simulated(effect, **options):
        parents = rng.random((2, 2, 60, 1, 20 * GENES)) < 0.1 + effect
        inherited = np.where(rng.random((2, 60, 4, 20 * GENES)) < 0.5, *parents).sum(axis=0)
        calls = np.vstack([inherited.reshape(240, -1), rng.binomial(2, 0.1, (240, 20 * GENES))])
        labels = np.arange(480) < 240
        families = [f"f{k // 4}" if k < 240 else "controls" for k in range(480)]
        links = {role: np.where(labels, role, "0") for role in ("father", "mother")}
        x = plink(tmp_path, calls, "1", fid=families, **links)
        return scanned(rng, x, labels, kind, GENES, **options)

    check(simulated, 0.04, "180 relatives", 0.2, keep_relatives=True)


def test_who_is_kept_of_a_family(rng):
    people = pl.DataFrame(
        {
            "family": list("AAAABBCCCC"),
            "id": ["dad", "mum", "kid", "grandkid", *"121234"],
            "father": [None, None, "dad", "kid", "dad", "dad", None, None, "-9", "-9"],
            "mother": [None, None, "mum", *[None] * 7],
        }
    )
    x = data.Genotypes(np.eye(10, dtype=int), people=people)
    labels = np.array([0, 0, 1, 0, 0, 0, 1, 0, 0, 0])

    def kept(labels=labels, **options):
        return sorted(site.site for site in cohorts.test(x, labels, **QUICK, **options).top_sites)

    assert kept() == [2, 4, 6, 7, 8, 9]
    assert kept(np.where(np.arange(10) == 2, np.nan, labels)) == [0, 4, 6, 7, 8, 9]
    assert kept(strata=[1] * 4 + [2] * 6) == [0, 1, 2, 3, 4, 6, 7, 8, 9]
    assert kept(keep_relatives=True) == kept(offset=special.logit(rng.uniform(0.3, 0.6, 10)))
    assert kept(keep_relatives=True) == list(range(10))
    with pytest.raises(InputError, match=r"no controls are left.*keep_relatives"):
        kept(keep=range(6), labels=[0, 0, 1, 0, 1, 0, 0, 0, 0, 0])


@pytest.mark.parametrize("scale", [1, 4])
def test_an_offset_on_any_scale(rng, scale):
    risk, x = rng.normal(size=2000), rng.binomial(2, 0.005, (2000, 1000))
    labels = rng.random(2000) < special.expit(risk - 1.5 + 2 * x[:, :10].sum(axis=1))
    sets = {f"G{k}": range(10 * k, 10 * k + 10) for k in range(100)}
    scan = scans.of_cohort(x, labels, sets, offset=scale * risk, seed=1, smallest_p=1e-4)
    found = {each.id: each.combined.p_value for each in scan.sets}
    assert found.pop("G0") < 1e-3
    assert sum(p < 0.05 for p in found.values()) <= 12
    assert ("The offset is a covariate" in str(scan.traits[0].adjustments)) == (scale != 1)


def test_the_units_of_a_covariate_do_not_matter(rng):
    age, x = rng.normal(size=(500, 1)), rng.binomial(2, 0.02, (500, 10))
    trait = age[:, 0] + rng.normal(size=500)
    usual, tiny = (
        cohorts.test(x, trait=trait, covariates=unit * age, seed=1).combined.p_value
        for unit in (1, 1e-170)
    )
    assert tiny == pytest.approx(usual)
