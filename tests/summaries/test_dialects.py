"""Forms that the files of programs and consortia take, beyond the plainest of each."""

import numpy as np
import pytest

from rareweak.errors import InputError
from rareweak.sets import rarity
from tests.summaries import files
from tests.summaries.files import FORMATS, Z, left_out, p_values, scan, scores, text

SSF = "chromosome base_pair_location effect_allele other_allele beta odds_ratio standard_error"


def burdens(folder, content):
    found = scan(folder, content, statistics=["burden"])
    return [row.statistics["burden"].value for row in found.sets]


def test_the_missing_value_of_gwas_ssf(tmp_path):
    rows = "1 100 G A 0.1 #NA 0.05 #NA\n1 200 G A 0.1 #NA #NA #NA\n1 300 G A -0.1 #NA 0.1 rs3\n"
    found = scores(tmp_path, f"{SSF} rsid\n{rows}")
    assert found.ids.to_list() == ["1:100:A:G", "1:200:A:G", "rs3"]
    np.testing.assert_allclose(found.values, [2, np.nan, -1])


@pytest.mark.parametrize(("header", "cell"), [("", ""), (" p_value", " {p}")])
def test_odds_ratios_beside_an_empty_column_of_effects(tmp_path, header, cell):
    found = scores(tmp_path, text(SSF + header, "1 {at} G A NA {odds} 0.02" + cell))
    np.testing.assert_allclose(found.values, Z)


def test_effects_beside_an_empty_column_of_odds_ratios_are_no_log_odds(tmp_path):
    """As log odds, these errors would mean about 20 cases, for which 5% is too low."""
    found = scores(tmp_path, text(f"{SSF} eaf n", "1 {at} G A {beta} NA 0.7 0.05 5000"))
    assert not rarity.assess(found).is_too_rare.any()


def test_an_empty_column_of_effects_gives_no_burden(tmp_path):
    with pytest.raises(InputError, match="without a direction"):
        burdens(tmp_path, text(f"{SSF} p_value", "1 {at} G A NA NA NA {p}"))


def test_a_score_without_a_direction_has_no_weight_in_a_burden(tmp_path):
    header, *rows = text("SNP A1 A2 P BETA", "{id} G A {p} {beta}").splitlines()
    unsigned = rows[2].rsplit(" ", 1)[0] + " NA"
    found = burdens(tmp_path, "\n".join([header, *rows[:2], unsigned, *rows[3:]]))
    assert found == pytest.approx(burdens(tmp_path, "\n".join([header, *rows[:2], *rows[3:]])))


def test_saige_pools_are_left_out_and_counted(tmp_path):
    header, row = FORMATS["saige"]
    pool = text(header, row.replace("chr1\t{at}\t{id}\tA\tG", "UR\tUR\tA:lof:0.01:UR\tUR\tUR"), [7])
    found = scan(tmp_path, text(header, row) + pool.split("\n", 1)[1])
    assert left_out(found) == {"pool ultra-rare variants": 1}
    assert p_values(found) == p_values(scan(tmp_path, text(header, row)))
    with pytest.raises(InputError, match="none of its rows is of a single variant"):
        scores(tmp_path, pool)


def test_saige_may_write_natural_logs_as_its_p_values(tmp_path):
    header = "SNPID Allele1 Allele2 BETA Tstat p.value"
    found = scores(tmp_path, f"{header}\nrs1 A C -1 -9 {np.log(0.05)}\nrs2 A C 1 0.1 0\n")
    np.testing.assert_allclose(found.values, [-1.959964, 0], atol=1e-6)
    with pytest.raises(InputError, match="a p-value is from 0 to 1"):
        scores(tmp_path, f"{header}\nrs1 A C -1 -9 -3\nrs2 A C 1 0.1 0.5\n")


def test_saige_tstat_is_no_z_in_a_file_without_alleles(tmp_path):
    with pytest.raises(InputError, match="'Tstat' is no z-score"):
        scores(tmp_path, "markerID Tstat p.value varTstar\nrs1 -20 0.5 900\n", column="Tstat")


def test_a_header_that_lacks_a_cell_does_not_shift_the_columns(tmp_path):
    with pytest.raises(InputError, match="header has 4 cells and its rows have 5"):
        scores(tmp_path, text("CHR SNP POS P", "1 {id} {at} 0.99 {p}"))


@pytest.mark.parametrize(
    ("header", "cells", "frequency", "sizes"),
    [
        ("FRQ_A_1000 FRQ_U_3000", "0.5 0.1", 0.2, (4000, 1000)),
        ("FRQ_A_1000 FRQ_U_3000 Nca Nco", "0.5 0.1 500 500", 0.3, (1000, 500)),
        ("FCAS FCON NCAS NCON", "0.5 0.1 1000 3000", 0.2, (4000, 1000)),
        ("Freq_Tested_Allele_in_HRS N N_case", "0.2 40 10", 0.2, (40, 10)),
        ("EFFECT_ALLELE_FREQ N N_case", "0.2 40 10", 0.2, (40, 10)),
    ],
)
def test_the_frequencies_and_sizes_of_consortia(tmp_path, header, cells, frequency, sizes):
    found = scores(tmp_path, text(f"SNP P {header}", "{id} {p} " + cells))
    np.testing.assert_allclose(found.frequencies(), frequency, rtol=1e-6)
    assert found.study.select("n", "cases").row(0) == sizes


def test_a_pgc_file_shows_a_panel_of_another_ancestry(tmp_path):
    found = scan(tmp_path, text("SNP P FRQ_A_9000 FRQ_U_9000", "{id} {p} 0.03 0.03"))
    assert {row.combined.method for row in found.sets} == {"bonferroni"}


def test_a_pgc_file_is_not_taken_for_plinks(tmp_path):
    found = scores(tmp_path, text("#CHROM POS ID A1 A2 BETA PVAL", "1 {at} {id} G A {beta} {p}"))
    assert (found.origin.format, found.counts_minor) == ("table", False)


def test_an_allele_that_only_cases_have_counts_once_the_sizes_are_given(tmp_path):
    content = "CHR SNP BP A1 F_A F_U A2 P OR\n1 rs1 100 G 0.1 0 A 1e-20 NA\n"
    found = scores(tmp_path, content, sample_size=1000, case_count=500)
    assert found.frequencies() == pytest.approx([0.05])
    assert not rarity.assess(found).is_too_rare.any()


def test_an_odds_ratio_of_zero_does_not_vouch_for_a_rare_site(tmp_path):
    """PLINK 1.9 writes it for an allele that no case has, however rare."""
    header, *rows = text("SNP P OR", "{id} {p} {odds}").splitlines()
    found = scores(tmp_path, "\n".join([header, "rs1 0.5 0", *rows[1:]]), sample_size=50_000)
    assert found.values[0] == pytest.approx(-0.6744898)
    least = rarity.assess(found).least_variance
    assert least[0] >= 10 / 50_000
    assert not least[1:].any()


def test_the_n_of_plinks_meta_analysis_counts_studies(tmp_path):
    content = text("CHR BP SNP N P P(R) BETA BETA(R) Q I", "1 {at} {id} 2 {p} 0.5 {beta} 0 1 0")
    assert p_values(scan(tmp_path, content)) == p_values(scan(tmp_path, files.plain()))


def test_the_totals_of_a_gwas_vcf_may_have_a_decimal_point(tmp_path):
    header, row = FORMATS["gwas_vcf"]
    about = "##SAMPLE=<ID=height,TotalControls=900.0,TotalCases=100.0,StudyType=CaseControl>\n"
    found = scores(tmp_path, text(header.replace("#CHROM", about + "#CHROM"), row))
    assert found.study.select("n", "cases").row(0) == (1000, 100)


def test_an_empty_column_of_tests_is_named(tmp_path):
    with pytest.raises(InputError, match="its column TEST is empty"):
        scores(tmp_path, text("SNP,TEST,P", "{id},,{p}"))


def test_a_note_counts_the_sites_without_a_score(tmp_path):
    found = scan(tmp_path, files.plain(np.array([1, np.nan, np.nan, *Z[3:]])))
    assert found.sets[0].note == "Site rs2 has no score (2 sites have none)."
