import dataclasses
import io
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rareweak import InputError, cohorts, scans, sets
from tests.support import assert_levels

SETS = {f"gene{k}": np.arange(10 * k, 10 * k + 10) for k in range(6)}


@pytest.fixture
def cohort(rng):
    labels = np.arange(600) % 2
    x = rng.binomial(2, 0.2, (600, 60)).astype(float)
    x[:, 13] = rng.binomial(2, np.where(labels, 0.3, 0.15))
    x[:, 20:30], x[0, 35] = 1, 7
    return x, labels


def test_a_cohort_scan(cohort):
    x, labels = cohort
    result = scans.of_cohort(x, labels, SETS | {"none": []}, seed=1)
    null, strong, constant, faulty, *_, empty = result.sets
    assert [row.status for row in (constant, faulty, empty)] == ["untestable"] * 3
    assert (constant.sites_dropped, result.n) == (10, 4)
    assert "Site 35" in faulty.note
    assert null.draws < 2000 < strong.draws
    assert (strong.method, strong.leading_sites[0]) == ("splitting", "13")
    alone = cohorts.test(x[:, 10:20], labels, seed=1)
    assert strong.statistics["hc"].value == alone.statistics["hc"].value
    assert 0.5 < strong.combined.p_value / alone.combined.p_value < 2
    tested = [row for row in result.sets if row.combined]
    p_values = np.array([row.combined.p_value for row in tested])
    assert [row.q_value for row in tested] == pytest.approx(stats.false_discovery_control(p_values))
    assert [row.bonferroni for row in tested] == pytest.approx(np.minimum(4 * p_values, 1))


def test_a_set_does_not_depend_on_the_others_or_on_threads(cohort, configure):
    def rows(chosen, threads):
        configure(threads=threads)
        found = scans.of_cohort(*cohort, {name: SETS[name] for name in chosen}, seed=1).sets
        return {row.id: dataclasses.replace(row, q_value=None, bonferroni=None) for row in found}

    assert rows(["gene4", "gene1"], 1).items() <= rows(SETS, 2).items()


def test_scores_get_their_ld_from_the_panel(rng):
    panel = rng.binomial(2, 0.3, (200, 1)) * (rng.random((200, 5)) < 0.9)
    z = np.array([2.5, 2.2, 0.3, 2.9, np.nan])
    chosen = {"all": range(5), "unscored": [4]}
    found, unscored = scans.of_scores(z, chosen, panel=panel, seed=1).sets
    assert (unscored.status, unscored.note) == ("untestable", "Site 4 has no score.")
    assert (found.status, found.sites_used, found.sites_dropped) == ("incomplete", 4, 1)
    alone = sets.test(z[:4], np.corrcoef(panel[:, :4].T), seed=1, draws=100_000)
    assert found.statistics["ghc"].value == pytest.approx(alone.statistics["ghc"].value)
    assert found.combined.interval.low < alone.combined.p_value < found.combined.interval.high
    with pytest.raises(InputError, match="independent"):
        scans.of_scores(z, chosen)


def test_stopping_early_holds_the_level(rng):
    panel = rng.binomial(1, 0.4, (300, 2000, 1)) + rng.binomial(1, 0.1, (300, 2000, 8))
    panel = panel.reshape(300, -1)
    noise = rng.normal(size=(300, 2000)).repeat(8, axis=1)
    z = (stats.zscore(panel) * noise).sum(axis=0) / np.sqrt(300)
    chosen = {str(k): np.arange(8 * k, 8 * k + 8) for k in range(2000)}
    z[:240] += 2.5
    rows = scans.of_scores(z, chosen, panel=panel, seed=1, smallest_p=1).sets
    assert_levels(rows[30:], signal=rows[:30], at_least=0.8, within=1.4)


@given(
    st.lists(st.integers(1, 300), min_size=1, max_size=20), st.integers(1, 40), st.integers(1, 40)
)
def test_windows_are_all_those_that_hold_a_site(positions, width, step):
    step = min(step, width)
    inside = {
        start: [k for k, at in enumerate(positions) if start <= at < start + width]
        for start in range(1, 301, step)
    }
    found = scans.in_windows(["1"] * len(positions), positions, width, step)
    assert [(w.start, sorted(w.sites)) for w in found] == [
        item for item in inside.items() if item[1]
    ]


def test_regions_and_names():
    chromosomes, positions = ["1", "1", "23", "1", "2"], [10, 20, 10, 21, 10]
    regions = [("a", "chr1", 10, 10), ("x", "chrX", 1, 99), ("a", "1", 21, 30), ("b", "9", 1, 9)]
    found = scans.in_regions(regions, chromosomes, positions)
    assert {each.id: list(each.sites) for each in found} == {"a": [0, 3], "x": [2], "b": []}
    (one,) = scans.named({"set": ["c", "a", "a", "z"]}, ["a", "b", "c"])
    assert (list(one.sites), one.absent) == ([0, 2], 1)


@pytest.mark.parametrize("chromosomes", [[None] * 3, ["1"] * 3, ["2", "$\\x$", "10"]])
def test_names_stay_text_in_the_picture(chromosomes):
    names = ["<script>alert(1)</script>", "$\\frac{$ --> \x00", "plain"]
    chosen = [
        scans.SiteSet(name, [k], 0, chromosome, 1, 2)
        for k, (name, chromosome) in enumerate(zip(names, chromosomes, strict=True))
    ]
    file = io.BytesIO()
    scans.plot(scans.of_scores([9, 8, 0.1], chosen, independent=True)).savefig(file, format="svg")
    assert not [e for e in ET.fromstring(file.getvalue()).iter() if "script" in e.tag]
