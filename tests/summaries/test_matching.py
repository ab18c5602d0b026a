"""Scores find their variants in a panel, and what they do not find is not lost in silence."""

import numpy as np
import pytest
from scipy import stats

from rareweak import InputError, data, io, scans, sets
from tests.readers.files import saved
from tests.summaries.files import (
    CALLS,
    FORMATS,
    IDS,
    POSITIONS,
    Z,
    left_out,
    p_values,
    panel_text,
    plain,
    scan,
    scores,
    text,
)

FULL = "SNP CHR BP A1 A2 Z"
VARIANTS = [(at, name, "A", "G") for at, name in zip(POSITIONS, IDS, strict=True)]
STUDY = text(FULL, "{id} 1 {at} G A {z}")


def two_sided(z):
    return 2 * stats.norm.sf(z)


def burdens(result):
    return [row.statistics["burden"].p_value for row in result.sets]


@pytest.mark.parametrize(
    ("header", "row", "by"),
    [
        (FULL, "{id} chr1 {at} g a {z}", "id"),
        (FULL, "other{id} 1 {at} G A {z}", "variant"),
        (FULL, "{id} 1 {at} C T {z}", "id"),
        ("CHR BP A1 A2 Z", "1 {at} C T {z}", "variant"),
        ("SNP A1 A2 Z", "1:{at} G A {z}", "variant"),
        ("SNP A1 Z", "{id} G {z}", "id"),
    ],
)
def test_every_way_of_naming_a_variant_gives_one_result(tmp_path, header, row, by):
    lines, flipped = (text(header, row, z).splitlines() for z in (Z, -Z))
    swap = str.maketrans("GACTga", "AGTCag")
    lines[2::2] = [line.translate(swap) for line in flipped[2::2]]
    found, expected = (
        scan(tmp_path, content, statistics=["burden"]) for content in ("\n".join(lines), STUDY)
    )
    assert (found.joins[0].by, found.joins[0].matched) == (by, 9)
    assert (p_values(found), burdens(found)) == (p_values(expected), burdens(expected))
    assert [each.status for each in found.sets] == ["ok"] * 3


def test_scores_without_ids_take_those_of_the_panel(tmp_path):
    named = data.GeneSets({"A": ["rs1", "1:200:A:G", "rs3"]})
    (row,) = scan(tmp_path, text("CHR BP P", "1 {at} {p}"), sets=named).sets
    assert (row.sites_used, row.leading_sites) == (3, ["rs1", "rs3", "rs2"])


def test_the_burden_has_its_closed_form(tmp_path):
    frequencies = CALLS[:3].mean(axis=1) / 2
    weights = stats.beta.pdf(frequencies, 1, 25) * CALLS[:3].std(axis=1)
    expected = (weights @ Z[:3]) ** 2 / (weights @ np.corrcoef(CALLS[:3]) @ weights)
    counts_a = panel_text([(at, name, "G", "A") for at, name, *_ in VARIANTS], 2 - CALLS)
    for panel in (None, counts_a):
        found = scan(tmp_path, STUDY, panel, statistics=["burden"]).sets[0].statistics["burden"]
        assert (found.value, found.method) == (pytest.approx(expected), "exact")
        assert found.p_value == pytest.approx(stats.chi2.sf(expected, 1))


def test_a_palindromic_site_has_no_direction_once_strands_differ(tmp_path):
    panel = panel_text([VARIANTS[0], (200, "rs2", "A", "T"), *VARIANTS[2:]])

    def burden(first, second):
        content = f"SNP A1 A2 Z\nrs1 {first} 2\nrs2 T A {second}\n"
        row = scan(tmp_path, content, panel, statistics=["burden"]).sets[0]
        return row.statistics["burden"].value

    assert burden("G A", 2) > 4 > burden("G A", -2)
    assert burden("C T", 2) == burden("C T", -2) == pytest.approx(4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(plain(), "needs the effect allele"), (text("SNP A1 P", "{id} G {p}"), "without a direction")],
    ids=range(2),
)
def test_no_burden_without_alignment(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        scan(tmp_path, content, statistics=["burden"])


def test_alleles_tell_apart_the_rows_of_one_id(tmp_path):
    content = f"{FULL}\nrs1 1 100 G A 0.3\nrs1 1 100 T A 10.7\nrs2 1 200 AT A 1\nrs2 1 200 A AT 2\n"
    variants = [(100, "rs1", "A", "G"), (100, "rs1", "A", "T"), (200, "rs2", "AT", "A")]
    row = scan(tmp_path, content, panel_text([*variants, (200, "rs2", "A", "AT")])).sets[0]
    assert (row.status, row.sites_used) == ("ok", 4)
    assert row.statistics["min_p"].value == pytest.approx(two_sided(10.7))
    row = scan(tmp_path, content, panel_text([variants[0], variants[2]])).sets[0]
    assert (row.sites_used, row.sites_without_ld) == (4, 2)
    assert row.combined.p_value == pytest.approx(4 * two_sided(10.7))


def test_a_repeated_id_costs_only_itself(tmp_path):
    expected = p_values(scan(tmp_path, plain()))
    copied = scan(tmp_path, plain() + "rs5\t-0.3\n")
    assert (p_values(copied), left_out(copied)) == (expected, {"repeats an earlier row": 1})
    differing = scan(tmp_path, plain() + "rs5\t7\n")
    assert p_values(differing) == [expected[0], pytest.approx(4 * two_sided(7)), expected[2]]
    z = data.SiteScores([1, 2, 7, 0], ["a", "b", "c", "c"])
    found = sets.test(z, data.LabelledMatrix(np.eye(3), [*"abc"], [*"abc"]))
    assert (found.n, found.combined.p_value) == (4, pytest.approx(4 * two_sided(7)))


@pytest.mark.parametrize("name", ["rs1", "unknown"], ids=["by id", "by position"])
def test_alleles_that_contradict_the_panel_are_left_out(tmp_path, name):
    found = scan(tmp_path, STUDY.replace("rs1 1 100 G A", f"{name} 1 100 C A"))
    row = found.sets[0]
    assert (row.status, row.sites_used, row.sites_dropped) == ("incomplete", 2, 1)
    assert f"{name}, with z = 6.1" in row.note
    assert left_out(found) == {"alleles contradict the panel's": 1}


def test_builds_that_differ(tmp_path):
    moved = text(*FORMATS["regenie"], positions=np.add(POSITIONS, 1000))
    with pytest.raises(InputError, match=r"builds differ.*--positions"):
        scan(tmp_path, moved)
    assert (
        scan(tmp_path, moved, positions="panel").sets
        == scan(tmp_path, text(*FORMATS["regenie"])).sets
    )
    by_z = scan(tmp_path, moved, positions="z").sets
    assert (by_z[0].status, by_z[1].leading_sites[0]) == ("untestable", "rs1")
    assert scan(tmp_path, moved, sets=data.GeneSets({"A": IDS[:3]})).sets[0].status == "ok"
    lacking = scan(tmp_path, moved, panel_text(VARIANTS[1:], CALLS[1:]), positions="panel")
    assert (lacking.sets[1].sites_used, left_out(lacking)) == (3, {"no position": 1})
    assert "rs1, with z = 6.1" in lacking.note


def test_nothing_in_common(tmp_path):
    with pytest.raises(InputError, match="none of the ids or positions of z: it has 'rs1'"):
        scan(tmp_path, text(FULL, "x{id} 2 {at} G A {z}"))
    with pytest.raises(InputError, match="other alleles than z at every variant"):
        scan(tmp_path, text(FULL, "{id} 1 {at} C A {z}"))


@pytest.mark.parametrize(
    "panel",
    [panel_text(VARIANTS[1:], CALLS[1:]), panel_text(calls=CALLS * (np.arange(9) > 0)[:, None])],
    ids=["absent", "constant"],
)
def test_a_score_without_ld_still_counts(tmp_path, panel):
    row = scan(tmp_path, STUDY, panel).sets[0]
    assert (row.status, row.method, row.leading_sites[0]) == ("incomplete", "bonferroni", "rs1")
    assert (row.sites_used, row.sites_without_ld) == (3, 1)
    assert row.combined.p_value == pytest.approx(3 * two_sided(6.1))
    assert "rs1, with z = 6.1" in row.note
    weak = STUDY.replace("6.1", "0.1").replace("0.4", "3")
    with_it, without = (
        scan(tmp_path, content, panel).sets[0].combined
        for content in (weak, weak.replace("rs1 1 100 G A 0.1\n", ""))
    )
    assert with_it.p_value == pytest.approx(1.5 * without.p_value)


def test_an_infinite_score_puts_its_gene_at_the_floor(tmp_path):
    row = scan(tmp_path, plain().replace("6.1", "Inf"), smallest_p=1e-6).sets[0]
    assert (row.status, row.combined.p_value, row.combined.at_floor) == ("ok", 1e-6, True)
    (row,) = scans.of_scores([np.inf, 0], {"A": [0, 1]}, independent=True).sets
    assert row.combined.at_floor


def test_a_matrix_of_squares_or_a_list_of_pairs(tmp_path):
    def tested(matrix, name):
        content = "".join("\t".join(map(str, row)) + "\n" for row in matrix)
        ld = io.read_matrix(saved(tmp_path, content, name))
        return sets.test(scores(tmp_path, plain(Z[1:7])), ld, seed=1)

    r = np.corrcoef(CALLS[:6] * np.array([[1], [-1]] * 3))
    assert tested(r, "chr2.ld").note is None
    assert "may hold r squared" in tested(r**2, "chr2_gene.ld").note
    with pytest.raises(InputError, match=r"holds r squared, as 'gene_r2\.ld' says"):
        tested(r**2, "gene_r2.ld")
    with pytest.raises(InputError, match="--r square"):
        io.read_matrix(saved(tmp_path, "CHR_A BP_A SNP_A CHR_B BP_B SNP_B R\n1 1 a 1 2 b 0.2\n"))
