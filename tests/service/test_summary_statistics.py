"""Summary statistics give one answer in Python, from the command, over HTTP and as a job."""

import json

import numpy as np
import pytest

from rareweak.io.score_columns import ScoreColumns
from rareweak_service.encoding import encode
from rareweak_service.schemas.scores import ScoresRef
from tests.service.command import output, refusal, run, table
from tests.service.server import assert_refused, post, upload_text
from tests.summaries import files

ODD = files.text(
    "name c at e o f q b", "{id} 1 {at} G A 0.3 {p} {beta}", positions=np.add(files.POSITIONS, 7)
)
NAMED = {
    "id_column": "name",
    "chromosome_column": "c",
    "position_column": "at",
    "effect_allele_column": "e",
    "other_allele_column": "o",
    "frequency_column": "f",
    "p_column": "q",
    "sample_size": 9000,
    "case_count": 2000,
}


@pytest.fixture
def scan(tmp_path):
    (tmp_path / "panel.vcf").write_text(files.panel_text())
    (tmp_path / "genes.bed").write_text(files.GENES_BED)
    given = ["--panel", tmp_path / "panel.vcf", "--regions", tmp_path / "genes.bed", "--seed", 1]

    def arguments(content):
        (tmp_path / "z.txt").write_text(content)
        return ["scan", "--z", tmp_path / "z.txt", *given]

    return arguments


def test_every_option_reaches_the_library(client, tmp_path, scan):
    assert set(ScoreColumns.__annotations__) <= set(ScoresRef.model_fields)
    command = [*scan(ODD), *(f"--{k.replace('_', '-')}={v}" for k, v in NAMED.items())]
    assert "--positions" in refusal(*command)
    command += ["--positions", "panel", "--statistics", "ghc,burden", "--smallest-p", 1]
    here, there = (
        output(*command, "--format", "json", *to) for to in ([], ["--url", client.base_url])
    )
    z = files.scores(tmp_path, ODD, **NAMED)
    expected = files.scan(tmp_path, z, positions="panel", statistics=["ghc", "burden"])
    assert here == there
    assert json.loads(here)["sets"] == json.loads(encode(expected))["sets"]
    assert list(expected.sets[0].statistics) == ["ghc", "burden"]
    assert "statistics must be one of" in refusal(*command, "--statistics", "skat")


def test_a_file_of_p_values_finds_its_gene_and_new_columns_come_last(scan):
    first, *others = table(*scan(files.text("SNP\tP", "{id}\t{p}")))
    assert (
        1e-9 < float(first["combined_p_value"]) < 1.3e-8
    )  # from min_p's own, to 4 times its bound
    assert min(float(row["combined_p_value"]) for row in others) > 0.3
    assert list(first).index("sum_of_squares") > list(first).index("cauchy_draws")


def test_a_gwas_vcf_over_http(client):
    z = upload_text(client, files.text(*files.FORMATS["gwas_vcf"]))
    found = post(client, "/v1/sets/test", z=z, independent=True, statistics=["sum_of_squares"])
    assert found["statistics"]["sum_of_squares"]["value"] == pytest.approx(files.Z @ files.Z)
    assert found["inputs"][0]["format"] == "gwas_vcf"
    z = upload_text(client, files.text(*files.FORMATS["saige"])) | {"column": "Tstat"}
    assert_refused(client, "/v1/sets/test", {"z": z, "independent": True}, "/z", "no z-score")


def test_the_command_says_what_a_test_lost(tmp_path):
    (tmp_path / "z.txt").write_text("SNP FRQ P\na 0.001 1e-9\nb 0.2 0.5\n")
    said = run("test", "--z", tmp_path / "z.txt", "--independent").stderr
    assert "Left out 1 of its sites: too few alleles" in said
    assert "a, with z = 6.11. The cohort test" in said
