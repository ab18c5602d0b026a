"""Gene tests with covariates, against R's SKAT and SPAtest."""

import functools

import numpy as np
import polars as pl
import pytest
from bed_reader import open_bed

from rareweak import cohorts
from tests.support import ROOT, reference

FOLDER = ROOT / "tests" / "reference" / "gene_tests"
ANSWERS = reference("gene_tests/answers.json")
GENES = list(ANSWERS["qt"]["genes"])


@functools.cache
def answer(trait, gene):
    names = [line.split()[1] for line in (FOLDER / "study.bim").read_text().splitlines()]
    columns = [k for k, name in enumerate(names) if name.startswith(f"{gene}_")]
    values, covariates = (
        pl.read_csv(FOLDER / f"{n}.tsv", separator="\t") for n in ("pheno", "covar")
    )
    return cohorts.test(
        open_bed(FOLDER / "study.bed", 2000, len(names)).read()[:, columns],
        **{"trait" if trait == "qt" else "labels": values[trait].to_numpy()},
        covariates=covariates[:, 2:].to_numpy(),
        sites=[names[k] for k in columns],
        counted="minor",
        seed=1,
    )


def of_variant(trait, name, field):
    variants = ANSWERS[trait]["variants"]
    return variants[field][variants["id"].index(name)]


@pytest.mark.parametrize("gene", GENES)
@pytest.mark.parametrize("trait", ANSWERS)
def test_scores_and_statistics(trait, gene):
    found, expected = answer(trait, gene), ANSWERS[trait]["genes"][gene]
    assert (found.n, found.note) == (expected["variants"], None)
    for name in ("burden", "skat"):
        assert found.statistics[name].value == pytest.approx(expected[name]["statistic"], rel=1e-6)
    for site in found.top_sites:
        assert site.z == pytest.approx(of_variant(trait, site.site, "score_z"), rel=1e-6)
        assert site.frequency == pytest.approx(of_variant(trait, site.site, "maf"), rel=1e-6)


def assert_near(found, expected):
    """R's p-values are approximations of another null, so they agree on the log scale."""
    if expected < 1e-12:
        assert found < 1e-11
    else:
        assert abs(np.log(found / expected)) < 0.2 + 0.15 * -np.log(expected)


@pytest.mark.parametrize("gene", GENES)
@pytest.mark.parametrize("name", ["burden", "skat"])
def test_p_values(gene, name):
    assert_near(
        answer("qt", gene).statistics[name].p_value, ANSWERS["qt"]["genes"][gene][name]["p"]
    )
    corrected = ANSWERS["bt03"]["genes"][gene]["robust"][f"{name}_p"]
    # That correction treats the sites of SKAT as normal once each is rescaled, which is too bold
    # far in the tail. There the draws themselves are checked against exact laws.
    if name == "burden" or corrected > 1e-6:
        assert_near(answer("bt03", gene).statistics[name].p_value, corrected)


@pytest.mark.parametrize("gene", GENES)
def test_a_site_with_many_alleles_has_about_its_saddlepoint_p_value(gene):
    """The reference counts half of the observed outcome, and we count all of it."""
    for site in answer("bt03", gene).top_sites:
        if site.carriers > 20 and (expected := of_variant("bt03", site.site, "spa_p")) < 0.05:
            assert 0.8 < site.p_value / expected < 5


@pytest.mark.parametrize(
    ("gene", "is_found"), [(gene, gene in ("BURDEN", "MIXED", "SPARSE")) for gene in GENES]
)
def test_combined_finds_each_kind_of_signal(gene, is_found):
    p = answer("qt", gene).combined.p_value
    assert p < 1e-6 if is_found else p > 0.05
