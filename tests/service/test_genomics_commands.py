import csv
import json

import numpy as np
import pytest

from tests.readers.files import write_genotypes
from tests.service.command import output, refusal, run, run_page, table
from tests.service.server import post
from tests.support import real_data


def test_plink_and_vcf_forms_of_lct_agree_and_lactase_persistence_leads():
    labels = (
        "--labels",
        real_data("lct_genotypes/lct_south.pheno"),
        "--seed",
        1,
        "--format",
        "json",
    )
    plink, vcf = (
        json.loads(output("test", "--x", real_data(f"lct_genotypes/LCT.{suffix}"), *labels))
        for suffix in ("bed", "vcf.gz")
    )
    assert [each.pop("inputs")[0]["format"] for each in (plink, vcf)] == ["plink", "vcf"]
    assert plink == vcf
    assert plink["top_sites"][0]["site"] == "rs4988235"
    assert plink["combined"]["p_value"] == 1e-12


def test_a_scan_of_real_summary_statistics_with_a_panel(tmp_path):
    (tmp_path / "genes.bed").write_text("chr2\t136545409\t136594750\tLCT\nchr3\t1\t9\tother\n")
    z = real_data("association_outputs/lct.south.glm.logistic.hybrid")
    panel = real_data("lct_genotypes/LCT.bed")
    lct, other = table("scan", "--z", z, "--panel", panel, "--regions", tmp_path / "genes.bed")
    assert (lct["status"], lct["combined_at_floor"], other["status"]) == (
        "ok",
        "true",
        "untestable",
    )


def test_a_scan_is_the_same_here_on_one_thread_and_on_a_service(client, tmp_path, rng):
    write_genotypes(tmp_path, rng.binomial(2, 0.3, (60, 12)))
    (tmp_path / "labels.csv").write_text("".join(f"p{k},{k % 2}\n" for k in range(59)))
    (tmp_path / "sets.gmt").write_text("A\t\trs1\trs2\trs99\nB\t\trs5\n")
    scan = ["scan", "--x", tmp_path / "cohort", "--labels", tmp_path / "labels.csv", "--seed", 2]
    scan += ["--sets", tmp_path / "sets.gmt"]
    here = run(*scan, "--threads", 1)
    assert "59 matched; 1 only in x" in here.stderr
    assert "Left out 1 of its individuals: not in labels." in here.stderr
    assert "(id 'column 1'; value 'column 2'): 29 cases and 30 controls." in here.stderr
    assert "2/2" in here.stderr
    assert here.stdout.splitlines()[1].startswith("A\tok\tNA\tNA\tNA\t2\t1\t")
    assert output(*scan, "--url", client.base_url) == output(*scan) == here.stdout


def test_spins_are_one_test_or_a_batch_by_their_shape(client, tmp_path):
    (tmp_path / "one.txt").write_text("1\n0\n1\n1\n")
    np.save(tmp_path / "rows.npy", np.eye(4)[:3])
    model = {"kind": "cycle", "theta": 0.4}
    options = ("--model", json.dumps(model), "--seed", 1)
    found = json.loads(output("test", "--x", tmp_path / "one.txt", *options, "--format", "json"))
    assert found.pop("inputs")[0]["columns"] == {"value": ["column 1"]}
    assert found == post(client, "/v1/ising/test", x=[1, 0, 1, 1], model=model, seed=1)
    assert len(table("test", "--x", tmp_path / "rows.npy", *options)) == 3


def test_boundaries(client):
    (row,) = table("boundary", "--family", "normal", "--r", 0.1)
    assert float(row["beta_star"]) == pytest.approx(0.6)
    (row,) = table("boundary", "--family", "normal", "--beta", 0.7, "--url", client.base_url)
    assert float(row["r"]) == pytest.approx(0.2)


def test_bad_files_end_with_their_cause(tmp_path):
    (tmp_path / "z.csv").write_text("id,z\na,1\nb,NA\n")
    assert "z[1] is nan" in refusal("test", "--z", tmp_path / "z.csv", "--independent")
    assert "absent.csv is not a file" in refusal("test", "--z", tmp_path / "absent.csv")
    assert "need positions" in refusal(
        "scan", "--z", tmp_path / "z.csv", "--independent", "--window", 9
    )


def test_the_tutorial(tmp_path):
    run_page("tutorial.md", tmp_path)
    with (tmp_path / "genes.tsv").open() as file:
        genes = [row for row in csv.DictReader(file, delimiter="\t") if row["mask"] == "combined"]
    found = {(row["id"], row["trait"]) for row in genes if float(row["bonferroni"]) <= 0.05}
    assert found == {("GENE40", "disease"), ("GENE130", "disease"), ("GENE170", "ldl")}
    assert (tmp_path / "genes.png").exists()
