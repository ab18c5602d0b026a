"""z comes from what a file holds, and never from a column that is something else."""

import gzip
import shutil
import subprocess

import numpy as np
import pytest
from scipy import stats

from rareweak import InputError, io, scans
from tests.readers.files import left_out, saved, write_genotypes
from tests.summaries import files
from tests.summaries.files import FORMATS, IDS, Z, scores, text
from tests.support import require

REGENIE = FORMATS["regenie"]


@pytest.mark.parametrize("name", FORMATS)
def test_each_programs_output_gives_the_plain_scores(tmp_path, name):
    found = scores(tmp_path, gzip.compress(text(*FORMATS[name]).encode()))
    assert (found.origin.format, found.ids.to_list()) == (name, IDS)
    assert found.values == pytest.approx(Z, abs=1e-9)
    assert {each.upper() for each in found.variants["counted"]} == {"G"}
    assert {each.upper() for each in found.variants["other"]} == {"A"}
    expected = files.p_values(files.scan(tmp_path, files.plain()))
    assert files.p_values(files.scan(tmp_path, found)) == expected


@pytest.mark.parametrize(
    ("header", "row", "options", "expected"),
    [
        ("SNP\tP", "{id}\t{p}", {}, abs(Z)),
        ("rsid,p-value,beta", "{id},{p},{beta}", {}, Z),
        ("marker Effect StdErr", "{id} {beta} 0.02", {}, Z),
        ("chr pos OR SE", "1 {at} {odds} 0.02", {}, Z),
        ("ID\tneg_log_10_p_value\todds_ratio", "{id}\t{log}\t{odds}", {}, Z),
        ("SNP STAT P", "{id} {score} {p}", {}, Z),
        ("SNP Z P", "{id} {z} 0.5", {"column": "Z"}, Z),
        ("SNP Z mine", "{id} 1 {p}", {"p_column": "mine"}, abs(Z)),
        ("name b1 s1", "{id} {beta} 0.02", {"effect_column": "b1", "se_column": "s1"}, Z),
        ("", "{id} {p}", {"p_column": "column 2"}, abs(Z)),
        ("snp mine", "{id} {z}", {}, Z),
    ],
)
def test_any_table(tmp_path, header, row, options, expected):
    found = scores(tmp_path, text(header, row), **options)
    assert found.values == pytest.approx(expected, abs=1e-9)
    assert found.is_signed == (expected is Z)
    assert found.ids[0] == ("rs1" if "{id}" in row else "1:100")


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        *(
            (text(*FORMATS[name]), {"column": column}, f"'{column}' is no z-score")
            for name, column in [
                ("fastgwa", "BETA"),
                ("fastgwa", "T"),
                ("saige", "Tstat"),
                ("plink_assoc", "CHISQ"),
                ("plink_assoc", "P"),
                ("regenie", "LOG10P"),
            ]
        ),
        (text("SNP BETA", "{id} {beta}"), {}, "'BETA' is no z-score"),
        (text("SNP CHR BP BETA", "{id} 1 {at} {beta}"), {}, "no known column of p-values"),
        (text("SNP mine", "{id} {p}"), {}, "'mine' lies wholly from 0 to 1"),
        (text("SNP mine N", "{id} {p} 9"), {"column": "mine"}, "'mine' lies wholly from 0 to 1"),
        (text("", "{id} {p}"), {}, "'column 2' lies wholly from 0 to 1"),
        (text("SNP P", "{id} {log}"), {}, "line 2 has '8.97.*neg_log10_p_column"),
        (text("SNP LOG10P", "{id} -{log}"), {}, "line 2 .* above 1"),
        (text("SNP P P", "{id} {p} {p}"), {}, "2 columns named 'P'"),
        (text("SNP P FRQ", "{id} {p} 30"), {}, "line 2 has '30' as FRQ"),
        (text("SNP P at", "{id} {p} {at}"), {"position_column": "at"}, "chromosome_column"),
        (files.plain(), {"test": "ADD"}, "no column TEST"),
        (files.plain(), {"z_column": "Z"}, "z_column must be one of p_column"),
        (files.plain(), {"sample_size": 9, "case_count": 9}, "case_count is 9"),
        (text(*REGENIE), {"test": "DOM"}, "none of its rows has the TEST 'DOM'"),
    ],
    ids=lambda each: each if isinstance(each, str) and "\n" not in each else "",
)
def test_refusals(tmp_path, content, options, cause):
    with pytest.raises(InputError, match=cause):
        scores(tmp_path, content, **options)


def test_small_scores_are_read_if_they_are_headed_z_but_an_array_of_p_values_is_not(tmp_path):
    assert scores(tmp_path, "SNP Z\na 0.2\nb 0.9\n").values.tolist() == [0.2, 0.9]
    np.save(tmp_path / "p.npy", np.linspace(0.01, 1, 20))
    with pytest.raises(InputError, match="wholly from 0 to 1"):
        io.read_scores(tmp_path / "p.npy")


def test_extreme_and_missing_values(tmp_path):
    content = "SNP BETA SE P\na -5 0.1 0\nb 1 0.1 NA\nc -1 0 0\nd 1 1 1\ne 1 1 2e-400\n"
    a, b, c, d, e = scores(tmp_path, content).values
    assert (a, np.isnan(b), d) == (-50, True, 0)
    assert stats.norm.logsf([-c, e]) / np.log(10) == pytest.approx([-324.30103, -400])
    assert np.isnan(scores(tmp_path, "SNP BETA SE\na 1 0\n").values).all()
    assert scores(tmp_path, "SNP\tZ\na\t6,1\nb\t-Inf\n").values.tolist() == [6.1, -1e6]


def test_a_missing_id_or_position_costs_nothing_else(tmp_path):
    content = "chr pos rsid ea nea p\n1 5 NA G A 0.1\nNA NA rs2 G A 0.2\n1 9 . T C 0.3\n"
    found = scores(tmp_path, content)
    assert found.ids.to_list() == ["1:5:A:G", "rs2", "1:9:C:T"]
    assert found.variants["position"].to_list() == [5, None, 9]


def test_the_rows_of_one_test_are_read(tmp_path):
    def of_tests(*tests, **options):
        rows = "\n".join(REGENIE[1].replace("ADD", test) for test in tests)
        return scores(tmp_path, text(REGENIE[0], rows), **options)

    assert of_tests("REC").values == pytest.approx(Z)
    assert left_out(of_tests("AGE", "DOM", "SEX")) == {"TEST is not DOM": 18}
    assert left_out(of_tests("DOM", "REC", test="rec")) == {"TEST is not REC": 9}
    with pytest.raises(InputError, match="`test` as one of 'DOM', 'REC'"):
        of_tests("DOM", "REC")


def test_files_that_were_joined_with_their_headers(tmp_path):
    found = scores(tmp_path, text(*REGENIE) * 2)
    assert (len(found), left_out(found)) == (18, {"repeat the header": 1})


def test_a_gwas_vcf_with_several_traits_alleles_and_formats(tmp_path):
    top = FORMATS["gwas_vcf"][0].replace(
        "#CHROM", "##SAMPLE=<ID=t2d,TotalControls=900,TotalCases=100,StudyType=CaseControl>\n#CHROM"
    )
    content = (
        f"{top}\tt2d\n"
        "1\t5\trs1\tA\tG,T\t.\tPASS\t.\tES:SE:LP:AF\t.\t1,-1:1,1:2,3:0.3,0.2\n"
        "1\t6\trs2\tA\tG\t.\tLowQual\t.\tES:SE:LP\t.\t1:1:9\n"
        "1\t7\t.\tC\tT\t.\t.\t.\tLP:ES\t.\t1:-2\n"
    )
    found = scores(tmp_path, content, column="t2d")
    assert found.values == pytest.approx(stats.norm.isf([0.005, 0.0005, 0.05]) * [1, -1, -1])
    assert found.ids.to_list() == ["rs1", "rs1", "1:7:C:T"]
    assert found.variants["counted"].to_list() == ["G", "T", "T"]
    assert found.study.select("n", "cases").row(0) == (1000, 100)
    assert left_out(found) == {"failed FILTER": 1}
    assert len(scores(tmp_path, content, column="t2d", keep_filtered=True)) == 4
    assert saved(tmp_path, content).contents().column_names == ["height", "t2d"]
    with pytest.raises(InputError, match="2 columns of data"):
        scores(tmp_path, content)


def test_a_table_with_positions_needs_no_panel_for_regions(tmp_path):
    z = scores(tmp_path, text("SNP CHR BP Z", "{id} 1 {at} {z}"), column="Z")
    rows = scans.of_scores(z, files.GENES, independent=True).sets
    assert [row.sites_used for row in rows] == [3, 3, 3]
    assert rows[0].statistics["min_p"].p_value == pytest.approx(6 * stats.norm.sf(6.1))


@pytest.mark.tools
@pytest.mark.parametrize(
    ("command", "suffix"),
    [
        ("plink1.9 --allow-no-sex --assoc", "assoc"),
        ("plink1.9 --allow-no-sex --logistic", "assoc.logistic"),
        ("plink1.9 --allow-no-sex --logistic beta dominant --ci 0.95", "assoc.logistic"),
        ("plink2 --glm allow-no-covars log10 cols=+a1freq", "PHENO1.glm.logistic.hybrid"),
        ("plink2 --glm allow-no-covars omit-ref dominant", "PHENO1.glm.logistic.hybrid"),
    ],
)
def test_what_plink_really_writes(tmp_path, rng, command, suffix):
    require(shutil.which(command.split()[0]), command.split()[0])
    labels = np.arange(2000) % 2
    x = rng.binomial(2, np.add([0.2, 0.8, 0.3, 0.4], np.outer(labels, [0.05, 0.05, -0.05, 0])))
    bed, *_ = write_genotypes(tmp_path, x)
    (tmp_path / "y.txt").write_text("".join(f"0 p{k} {y + 1}\n" for k, y in enumerate(labels)))
    arguments = [*command.split(), "--bfile", "cohort", "--pheno", "y.txt", "--out", "out"]
    subprocess.run(arguments, cwd=tmp_path, check=True, capture_output=True)
    z = io.read_scores(tmp_path / f"out.{suffix}")
    is_g = (z.variants["counted"] == "G").to_numpy()
    coded = np.where(is_g, x, 2 - x).clip(max=1 if "dominant" in command else 2)
    expected = np.corrcoef(labels, coded.T)[0, 1:] * np.sqrt(2000)
    assert z.values == pytest.approx(expected, rel=0.05, abs=0.01)
    (row,) = scans.of_scores(z, files.GENES, panel=io.read_genotypes(bed), smallest_p=1).sets[:1]
    assert (row.status, row.sites_used) == ("ok", 4)
