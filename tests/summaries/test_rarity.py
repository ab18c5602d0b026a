"""Scores of too few alleles are left out, by their counts and not by how those fell."""

import numpy as np
import polars as pl
import pytest

from rareweak import InputError, data, scans, sets
from rareweak.sets import rarity
from tests.summaries.files import CALLS, FORMATS, left_out, panel_text, plain, scan, scores, text

CASES, CONTROLS = 150, 4850


def logistic(alleles, in_cases, has_frequencies=False, **options):
    """Wald tests of 2 x 2 tables, after fifty common sites without an effect."""
    alleles = np.append(np.linspace(1000, 5000, 50), alleles)
    a = np.append(alleles[:50] * 0.03, in_cases)
    cells = np.array([a, alleles - a, 2 * CASES - a, 2 * CONTROLS - alleles + a]) + 0.5
    log_odds, se = [1, -1, -1, 1] @ np.log(cells), np.sqrt((1 / cells).sum(axis=0))
    study = {"log_odds": log_odds, "se": se, "n": np.full(len(se), 5000.0)}
    study |= {"frequency": alleles / 10_000} if has_frequencies else {}
    return data.SiteScores(log_odds / se, study=pl.DataFrame(study), **options)


@pytest.mark.parametrize("options", [{"has_frequencies": True}, {"counts_minor": True}], ids=str)
def test_the_outcome_does_not_decide(options):
    """With 3% cases the limit is about 180 alleles."""
    rare = [(1, 0), (1, 1), (10, 0), (10, 10), (40, 0), (40, 12), (120, 0), (120, 20)]
    common = [(300, 3), (300, 9), (300, 40), (3000, 20), (3000, 200)]
    found = rarity.assess(logistic(*np.transpose(rare + common), **options)).is_too_rare
    assert found.tolist() == [False] * 50 + [True] * len(rare) + [False] * len(common)


def test_a_panel_settles_what_the_file_leaves_open():
    """A common protective allele looks like a rare one that the fewer controls carry."""
    z = logistic([1500, 12], [8, 8])
    assert rarity.assess(z).is_too_rare[50:].all()
    frequencies = np.append(np.zeros(50), [0.15, 0.001])
    assert rarity.assess(z, frequencies.take).is_too_rare[50:].tolist() == [False, True]


@pytest.mark.parametrize(
    ("sizes", "flags", "limit"),
    [
        ((None,), {}, 0.01),
        ((50_000,), {}, 1e-4),
        ((50_000, 25_000), {}, 1e-4),
        ((50_000, 500), {}, 5.85e-3),
        ((50_000, 49_500), {}, 5.85e-3),
        ((50_000, 500), {"is_tail_corrected": True}, 4.5e-5),
        ((50_000,), {"is_recessive": True}, 2e-4**0.5),
    ],
)
def test_the_least_frequency(sizes, flags, limit):
    study = pl.DataFrame({"frequency": [0.98 * limit, 1.02 * limit, 1 - 0.98 * limit, np.nan]})
    z = data.SiteScores(np.ones(4), study=study, **flags).with_sizes(*sizes)
    assert rarity.assess(z).is_too_rare.tolist() == [True, False, True, False]


def test_the_answer_counts_them_and_points_to_the_cohort_test(tmp_path):
    content = text(*FORMATS["bolt_lmm"]).replace(
        "100\t0.01\tG\tA\t0.3", "100\t0.01\tG\tA\t0.002", 1
    )
    result = scan(tmp_path, content)
    row = result.sets[0]
    assert (row.status, row.sites_used, row.sites_too_rare) == ("incomplete", 2, 1)
    assert "rs1, with z = 6.1" in row.note
    assert all("cohort test" in note for note in (row.note, result.note))
    one = sets.test(scores(tmp_path, content), independent=True)
    assert left_out(result) == left_out(one) == {"too few alleles for a normal score": 1}
    assert (one.n, one.combined.reject, "cohort test" in one.note) == (8, False, True)
    assert sets.test(scores(tmp_path, content, sample_size=10**5), independent=True).combined.reject


def test_a_set_of_none_but_rare_sites_is_untestable():
    z = data.SiteScores([1, 4], study=pl.DataFrame({"frequency": [0.001, 0.002]}))
    (row,) = scans.of_scores(z, {"A": [0, 1]}, independent=True).sets
    assert (row.status, row.sites_too_rare, "cohort test" in row.note) == ("untestable", 2, True)
    with pytest.raises(InputError, match="cohort test"):
        sets.test(z, independent=True)


def test_a_site_that_only_the_panel_shows_to_be_rare_is_tested_apart(tmp_path):
    calls = CALLS.copy()
    calls[0] = np.arange(80) == 0
    panel = panel_text(calls=calls)
    row = scan(tmp_path, plain(), panel).sets[0]
    assert (row.sites_without_ld, row.method, row.combined.reject) == (1, "bonferroni", True)
    assert (
        scan(tmp_path, scores(tmp_path, plain(), sample_size=10**5), panel).sets[0].status == "ok"
    )
