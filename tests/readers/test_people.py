"""Who is who: keys, codings of labels, traits, covariates, and the account of those left out."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest
from bed_reader import to_bed

from rareweak import InputError, cohorts, io
from rareweak.data.cohort import Cohort, join_input
from rareweak.io import text
from rareweak_service.schemas.genomics import CohortTestRequest
from rareweak_service.schemas.parsing import parse
from rareweak_service.schemas.references import resolve
from tests.readers.files import saved, vcf_text

SAMPLE = "ID_1 ID_2 missing sex age centre ill\n0 0 0 D C D B\nf a 0 1 41 7 1\nf b 0 2 NA 8 0\n"
CLINICAL = """\
#Patient Identifier\tSample Identifier\tSurvival\tStage
#The patient\tThe sample\tOverall survival, at the last visit\tStage
#STRING\tSTRING\tSTRING\tSTRING
#1\t1\t1\t1
PATIENT_ID\tSAMPLE_ID\tOS_STATUS\tSTAGE
P1\tS1\t1:DECEASED\t1
P2\tS2\t0:LIVING\t2
P2\tS3\t[Not Available]\t2
"""


@pytest.fixture
def families(tmp_path, rng):
    """Ten families, in each of which the people are called 1 to 4."""
    people = {
        "fid": [f"F{k // 4}" for k in range(40)],
        "iid": [str(k % 4 + 1) for k in range(40)],
        "father": ["1" if k % 4 > 1 else "0" for k in range(40)],
        "sex": [k % 2 + 1 for k in range(40)],
        "chromosome": ["1"] * 3,
    }
    to_bed(tmp_path / "families.bed", rng.binomial(2, 0.4, (40, 3)).astype(float), people)
    return io.read_genotypes(tmp_path / "families.bed")


def pheno(people, header="FID IID ill\n"):
    return header + "".join(f"F{k // 4} {k % 4 + 1} {1 + (k % 3 == 0)}\n" for k in people)


def left_out(file):
    return {each.reason: each.count for each in file.left_out}


def test_a_fam_gives_its_pedigree(families):
    assert families.people.rows()[1:3] == [("F0", "2", None, None, 2), ("F0", "3", "1", None, 1)]


@pytest.mark.parametrize("header", ["FID IID ill\n", "#FID IID ill\n", ""])
def test_the_key_is_the_family_and_the_id(tmp_path, families, header):
    labels = io.read_labels(saved(tmp_path, pheno(range(47, 9, -1), header)))
    joined = join_input(families, "labels", labels)
    cohort = Cohort(families, [joined])
    assert joined.values[cohort.rows].tolist() == [k % 3 == 0 for k in range(10, 40)]
    assert cohort.rows.tolist() == list(range(10, 40))
    x, labels = cohort.inputs()
    assert (left_out(x), left_out(labels)) == (
        {"another family id in labels": 10},
        {"another family id in x": 8},
    )
    assert (labels.cases, labels.controls) == (10, 20)


@pytest.mark.tools
@pytest.mark.parametrize("program", ["plink1.9", "plink2"])
def test_plink_finds_the_same_cases_and_controls(tmp_path, families, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    (tmp_path / "ill.pheno").write_text(pheno(range(47, 9, -1), "") + "F0 1 0\nF0 2 -9\n")
    options = ["--bfile", "families", "--pheno", "ill.pheno", "--make-bed", "--out", "out"]
    subprocess.run([program, *options], cwd=tmp_path, check=True, capture_output=True)
    ours, theirs = (
        join_input(families, "labels", io.read_labels(tmp_path / name))
        for name in ("ill.pheno", "out.fam")
    )
    assert ours.is_matched.tolist() == theirs.is_matched.tolist() == [k >= 10 for k in range(40)]
    assert ours.values[10:].tolist() == theirs.values[10:].tolist()


def test_an_id_alone_must_not_be_in_several_families(tmp_path, families):
    with pytest.raises(InputError, match="x has the IID '1' in several families"):
        join_input(families, "labels", io.read_labels(saved(tmp_path, "IID,ill\n1,0\n2,1\n")))
    calls = vcf_text("12", [("1", 5, ".", "A", "C", "0/1", "0/0")])
    vcf = io.read_genotypes(saved(tmp_path, calls, "x.vcf"))
    agreeing = io.read_labels(saved(tmp_path, "F0 1 2\nF1 1 2\nF0 2 1\n"))
    with pytest.raises(InputError, match="labels has the IID '1' in several families"):
        join_input(vcf, "labels", agreeing)
    elsewhere = io.read_labels(saved(tmp_path, "F0 1 2\nF0 2 1\nF0 3 2\nF1 3 1\n"))
    joined = join_input(vcf, "labels", elsewhere)
    assert joined.values[joined.is_matched].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("family_id,sample_id,ill", {}),
        ("patient_id,sample_id,ill", {"column": "ill"}),
        ("site,subject,ill", {"column": "ill"}),
        ("batch_id,subject,ill", {"column": "ill", "id_column": "Subject"}),
        ("a,b,ill", {"column": "ill", "id_column": "b"}),
    ],
)
def test_the_column_of_ids(tmp_path, header, options):
    found = io.read_labels(saved(tmp_path, f"{header}\nu,7,1\nv,8,0\n"), **options)
    assert (found.ids.to_list(), found.values.to_list()) == (["7", "8"], [1, 0])
    assert found.origin.columns == {"id": [header.split(",")[1]], "value": ["ill"]}


@pytest.mark.parametrize("header", ["batch_id,subject,ill", "id,sample_id,ill"])
def test_two_candidates_for_the_ids_are_refused_but_can_be_uploaded(tmp_path, header):
    dataset = saved(tmp_path, f"{header}\nu,7,1\nv,8,0\n")
    assert dataset.contents().column_names == header.split(",")
    with pytest.raises(InputError, match="Name one as the id_column"):
        io.read_labels(dataset, column="ill")


@pytest.mark.parametrize("header", ["IID ill", "#IID ill", "FID IID ill"])
def test_stray_twos_are_refused_with_the_counts(tmp_path, header):
    family = "f " * header.startswith("FID")
    rows = "".join(f"{family}p{k} {value}\n" for k, value in enumerate("00000111122"))
    with pytest.raises(InputError, match=re.escape("'0' (5), '1' (4), '2' (2)")):
        io.read_labels(saved(tmp_path, f"{header}\n{rows}"))


@pytest.mark.parametrize(
    ("name", "top", "row"),
    [("a.fam", "", "f p{} 0 0 1 {}\n"), ("a.psam", "#IID SEX PHENO1\n", "p{} 1 {}\n")],
)
def test_zero_is_missing_where_plinks_format_says_so(tmp_path, name, top, row):
    content = top + "".join(row.format(*each) for each in enumerate("00012"))
    found = io.read_labels(saved(tmp_path, content, name))
    assert found.values.to_list() == [None, None, None, 0, 1]
    assert left_out(found.origin)["0, which PLINK reads as missing"] == 3


def test_a_third_value_needs_the_controls_named(tmp_path):
    dataset = saved(tmp_path, "id,test\na,Positive\nb,Negative\nc,Unknown\nd,NA\ne,Weak\n")
    with pytest.raises(InputError, match=r"control must name .* 'unknown' \(1\)"):
        io.read_labels(dataset, case="Positive")
    for control, expected in [("negative", None), ("Negative,Weak", 0), (["Weak", "Negative"], 0)]:
        found = io.read_labels(dataset, case="Positive", control=control)
        assert found.values.to_list() == [1, 0, None, None, expected]
    for options, cause in [
        ({"control": "Negative"}, "case is needed"),
        ({"case": "Weak", "control": "weak"}, "which is the case"),
        ({"case": "Weak", "control": "Negativ"}, "control is 'Negativ'"),
    ]:
        with pytest.raises(InputError, match=cause):
            io.read_labels(dataset, **options)


def test_phenotypes_without_a_header(tmp_path):
    found = io.read_labels(saved(tmp_path, "101 102 2\n103 104 1\n"))
    assert list(zip(found.families, found.ids, found.values, strict=True)) == [
        ("101", "102", 1),
        ("103", "104", 0),
    ]
    four = saved(tmp_path, "f a 1 2 1 1\nf b 2 1 1 2\n")
    with pytest.raises(InputError, match=r"PHENO1 to PHENO4.*end in \.fam"):
        io.read_labels(four)
    assert io.read_labels(four, column="PHENO2").values.to_list() == [1, 0]


def test_an_oxford_sample_file(tmp_path):
    dataset = saved(tmp_path, SAMPLE)
    labels = io.read_labels(dataset, column="ill")
    assert (labels.ids.to_list(), labels.values.to_list()) == (["a", "b"], [1, 0])
    assert (labels.families.to_list(), labels.origin.format) == (["f", "f"], "oxford_sample")
    found = io.read_covariates(dataset, columns=["age", "centre"]).values
    assert found.rows() == [(41, "7"), (None, "8")]
    assert io.read_covariates(dataset).values.columns == ["sex", "age", "centre", "ill"]
    assert io.read_labels(saved(tmp_path, "ID ill\n0 B\na 1\nb 0\n")).ids.to_list() == ["a", "b"]


def test_a_clinical_file_of_cbioportal(tmp_path):
    dataset = saved(tmp_path, CLINICAL)
    found = io.read_labels(dataset, column="OS_STATUS")
    assert (found.ids.to_list(), found.values.to_list()) == (["S1", "S2", "S3"], [1, 0, None])
    assert io.read_covariates(dataset, columns=["STAGE"]).values["STAGE"].to_list() == list("122")


@pytest.mark.parametrize(
    ("content", "last"),
    [
        ("id,y\na,1.5\nb,NA\nc,-9\n", -9),
        ("id;y\na;1,5\nb;\nc;-9\n", -9),
        ("FID IID y\nf a 1.5\nf b NA\nf c -9\n", None),
        ("f a 1.5\nf b NA\nf c -9.0\n", None),
    ],
)
def test_minus_nine_is_missing_only_for_plink(tmp_path, content, last):
    dataset = saved(tmp_path, content)
    assert io.read_trait(dataset).values.to_list() == [1.5, None, last]
    assert io.read_covariates(dataset).values.to_series().to_list() == [1.5, None, last]


@pytest.mark.parametrize("read", [io.read_trait, io.read_covariates])
@pytest.mark.parametrize("cell", [">89", "inf"])
def test_a_stray_word_among_numbers_is_named(tmp_path, read, cell):
    content = f"id,age\na,NA\nb,NA\nc,40\nd,{cell}\ne,51\n"
    with pytest.raises(InputError, match=f"line 5, column 2 has '{cell}'"):
        read(saved(tmp_path, content))


def test_names_are_no_covariate(tmp_path):
    rows = "".join(f"p{k},{k},someone {k}\n" for k in range(30))
    with pytest.raises(InputError, match="'called' has another text on every row"):
        io.read_covariates(saved(tmp_path, "id,age,called\n" + rows))


def test_everyone_is_tested_or_counted_once(tmp_path):
    x = "id,a,b\n" + "".join(f"p{k},{k % 3},0\n" for k in range(12))
    rows = [f"p{k},{k % 2},{'NA' if k == 3 else 'u'}\n" for k in (3, *range(3, 14))]
    people = saved(tmp_path, "".join(["id,ill,centre\np1,NA,u\np2,9,u\n", *rows]))
    found = cohorts.test(
        io.read_genotypes(saved(tmp_path, x, "x.csv")),
        io.read_labels(people, column="ill", case="1", control="0"),
        strata=io.read_strata(people, column="centre"),
    )
    x, labels, strata = map(left_out, found.inputs)
    assert x == {
        "not in labels": 1,
        "no value in labels": 2,
        "no value in strata": 1,
        "constant": 1,
    }
    assert labels == {
        "neither case nor control": 1,
        "missing value": 1,
        "repeated": 1,
        "not in x": 2,
        "no value in strata": 1,
    }
    assert strata == {"missing value": 2, "not in x": 2, "no value in labels": 2}
    assert (
        (found.inputs[1].cases, found.inputs[1].controls) == (found.cases, found.controls) == (4, 4)
    )


def test_a_trait_and_covariates_are_joined_by_the_same_key(tmp_path, families):
    content = "FID IID y age site\nF2 1 0.5 30 u\nF1 1 1.5 40 v\nF0 1 2.5 NA v\nF0 2 NA 50 v\n"
    dataset = saved(tmp_path, content)
    trait = join_input(families, "trait", io.read_trait(dataset, column="y"))
    others = join_input(
        families, "covariates", io.read_covariates(dataset, columns=["age", "site"])
    )
    rows = Cohort(families, [trait, others]).rows
    assert (rows.tolist(), trait.values[rows].tolist()) == ([4, 8], [1.5, 0.5])
    assert [each[rows].tolist() for each in others.columns.values()] == [[40, 30], ["v", "u"]]


def test_a_table_that_gives_labels_and_strata_is_parsed_once(tmp_path, monkeypatch):
    starts, whole_lines = [], text.whole_lines
    monkeypatch.setattr(text, "PIECE_BYTES", 64)
    monkeypatch.setattr(text, "whole_lines", lambda *a: starts.append(a[2:]) or whole_lines(*a))
    rows = "".join(f"p{k},{k % 2},9,c{k % 3}\n" for k in range(200))
    dataset = saved(tmp_path, "id,ill,other,centre\n" + rows)
    body = {
        "x": [[0]],
        "labels": {"dataset": "0" * 64, "column": "ill"},
        "strata": {"dataset": "0" * 64, "column": "Centre"},
    }
    request = resolve(parse(CohortTestRequest, json.dumps(body).encode()), lambda _id: dataset)
    assert np.array_equal(request.labels.values, np.arange(200) % 2)
    assert request.strata.values[-2:].to_list() == ["c0", "c1"]
    assert len(starts) == len(set(starts)) == 2  # the first piece, and the rest
