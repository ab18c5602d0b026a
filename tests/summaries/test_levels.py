"""The level and the power on real haplotypes, with real PLINK output and the wrong panels."""

import numpy as np
import pytest
from scipy import stats

from rareweak import data, io, scans
from tests.summaries import lct
from tests.support import assert_level


def combined(rows):
    return np.array([row.combined.p_value for row in rows])


def with_signal(z, x, site, size):
    centred = x - x.mean(axis=0)
    with np.errstate(invalid="ignore"):
        r = (
            centred[:, site]
            @ centred
            / np.linalg.norm(centred[:, site])
            / np.linalg.norm(centred, axis=0)
        )
    return data.SiteScores(z.values + size * r, z.ids, study=z.study)


@pytest.mark.parametrize("ancestry", ["AFR", "EAS", None])
def test_a_panel_of_another_ancestry_gives_bonferronis_bound(rng, ancestry):
    z = lct.normal_scores(rng, lct.calls("EUR"))
    result = scans.of_scores(z, {"A": range(600)}, panel=lct.calls(ancestry, 500))
    (row,), scores = result.sets, z.values[:600][~np.isnan(z.values[:600])]
    bound = min(2 * stats.norm.sf(abs(scores).max()) * len(scores), 1)
    assert (row.method, row.combined.p_value) == ("bonferroni", pytest.approx(bound))
    assert list(row.statistics) == ["min_p"]
    assert all("frequencies differ" in note for note in (row.note, result.note))


def test_other_people_of_the_same_ancestry_keep_the_power(rng):
    study, panel = np.split(lct.calls("EUR"), [250])
    common = np.flatnonzero(abs(study.mean(axis=0) - 1) < 0.8)[:100]
    studies = [with_signal(lct.normal_scores(rng, study), study, common[50], 3) for _ in range(40)]
    matched, wrong = (
        [scans.of_scores(z, {"A": common}, panel=x, seed=1, smallest_p=1).sets[0] for z in studies]
        for x in (panel, lct.calls("AFR"))
    )
    assert {row.status for row in matched} == {"ok"}
    assert np.mean(combined(matched) <= 0.05) >= np.mean(combined(wrong) <= 0.05) + 0.15
    rows = lct.scanned(studies[:1], data.Genotypes(panel, None, lct.ids()), smallest_p=1)
    assert [row.id for row in rows if "frequencies differ" in (row.note or "")] == []


@pytest.mark.slow
def test_scores_without_ld_do_not_cost_the_level(rng):
    """Half of each set's sites are in strong LD with the rest, but constant in the panel."""
    x = lct.calls("EUR")
    x = x[:, abs(x.mean(axis=0) - 1) < 0.9][:, :12]
    factor, panel = stats.zscore(x) / np.sqrt(len(x)), x * (np.arange(12) % 2)

    def tested(count, shift):
        z = (rng.normal(size=(count, len(x))) @ factor + shift).ravel()
        chosen = {str(k): np.arange(12 * k, 12 * k + 12) for k in range(count)}
        return combined(
            scans.of_scores(z, chosen, panel=np.tile(panel, count), smallest_p=1, seed=1).sets
        )

    assert_level(tested(3500, 0), signal=tested(30, 4 * (np.arange(12) == 0)), power=0.7)


@pytest.mark.tools
def test_real_plink_2_output_for_a_rare_disease(tmp_path, rng):
    """`benchmarks/score_levels.py` measures the tail. Firth's fits are slow, so these are few."""
    x = lct.calls()
    bed, labels = lct.write(tmp_path / "study.bed", x), lct.null_labels(rng, len(x), 0.03, 4)
    site = int(np.argmin(abs(x.mean(axis=0) - 0.4)))
    labels[:, 3] = rng.random(len(x)) < 0.012 * 3.0 ** x[:, site]
    *null, signal = lct.plink2_scores(bed, labels)
    panel = io.read_genotypes(lct.write(tmp_path / "panel.bed", lct.calls(count=500)))
    p_values = combined(lct.scanned(null, panel, smallest_p=1))
    # The sets of one trait are in LD, so chance alone could give several times 0.05.
    assert (len(p_values) > 190, np.mean(p_values <= 0.05) < 0.15) == (True, True)
    assert combined(lct.scanned([signal], panel, smallest_p=1)).min() < 1e-3
    is_rare, whole = abs(x.mean(axis=0) - 1) > 0.98, io.read_genotypes(bed)
    unfiltered = data.SiteScores(null[0].values, null[0].ids).with_sizes(10**6)
    assert np.mean(combined(lct.scanned([unfiltered], whole, is_rare, smallest_p=1)) <= 0.05) > 0.3
    assert lct.scanned(null, whole, is_rare) == []
