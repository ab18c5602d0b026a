import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from rareweak import power
from tests.service.command import output, refusal, run, run_page, table
from tests.service.jobs import QUICK, result, submit
from tests.support import ROOT

MODEL = json.dumps(QUICK["model"])
GRID = ("power", "--model", MODEL, "--signals", "10,30", "--strengths", "0.5,1,2", "--seed", 1)


def test_here_and_on_a_service_give_the_jobs_table(client, tmp_path):
    expected = result(client, submit(client, QUICK | {"seed": 1}), format="tsv").text
    for place in ([], ["--url", client.base_url]):
        finished = run(*GRID, *place, "--plot", tmp_path / "power.png")
        assert finished.stdout == expected
        assert "6/6" in finished.stderr
        assert (tmp_path / "power.png").read_bytes().startswith(b"\x89PNG")
        (tmp_path / "power.png").unlink()


def test_options_add_to_a_request_file(tmp_path):
    (tmp_path / "job.json").write_text(json.dumps(QUICK), encoding="utf-8-sig")
    output("power", tmp_path / "job.json", "--strengths", "0:1:5", "--out", tmp_path / "out.json")
    cells = json.loads((tmp_path / "out.json").read_text())["cells"]
    assert [cell["strength"] for cell in cells] == [0, 0.25, 0.5, 0.75, 1] * 2


def test_the_least_strength_of_a_family():
    (row,) = table("power", "--family", "normal", "--n", 300, "--betas", 0.5, "--target-power", 0.8)
    assert 0.8 <= float(row["power_combined"]) < 0.82


def test_a_target_that_is_out_of_reach_is_said_to_be():
    finished = run("power", "--model", MODEL, "--signals", "1,50", "--target-power", 0.8)
    assert "not reached in 1 of 2 rows" in finished.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--signals", "500"], "0 to 100"),
        (["--signals", "a"], "--signals"),
        (["--model", "{"], "JSON"),
        (["--out", "/no/such/folder/a.tsv"], "no folder"),
    ],
)
def test_bad_input_ends_with_its_cause(arguments, cause):
    assert cause in refusal(*GRID, *arguments)


def test_a_services_refusal_is_passed_on(client):
    assert "0 to 100" in refusal(*GRID, "--signals", 500, "--url", client.base_url)


def test_help_loads_no_numba():
    imports = run("power", "--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "typer" in imports
    assert "numba" not in imports
    assert "numpy" not in imports


def test_figure_1_is_one_command(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/figure_1.py", tmp_path / "1.png"], check=True)
    assert (tmp_path / "1.png").stat().st_size > 20_000


def test_a_cohort_from_real_genotypes_here_and_on_a_service(client, tmp_path):
    x = np.random.default_rng(1).binomial(2, [0.01, 0.02, 0, 0.99], (400, 4))
    np.save(tmp_path / "gene.npy", x)
    study = {"cases": 300, "controls": 900, "replicates": 48, "level": 1e-4, "seed": 1}
    expected = power.of_cohort(x=x, causal=[2], odds_ratios=[5], **study).cells[0]
    flags = [part for name, value in study.items() for part in (f"--{name}", value)]
    flags += ["--x", tmp_path / "gene.npy", "--causal", 2, "--odds-ratios", 5]
    for place in ([], ["--url", client.base_url]):
        output("power", *flags, *place, "--out", tmp_path / "out.json")
        found = json.loads((tmp_path / "out.json").read_text())
        assert found["cells"][0]["power"]["skat"]["value"] == expected.power["skat"].value > 0.2
        assert found["inputs"][0]["left_out"] == [
            {"what": "sites", "reason": "constant", "count": 1}
        ]


@pytest.mark.slow
def test_the_planned_study_finds_what_was_planned(tmp_path):
    run_page("planning.md", tmp_path)
    plan, genes = (
        pl.read_csv(tmp_path / name, separator="\t") for name in ("plan.tsv", "planned.tsv")
    )
    assert plan["cases"].item() == pytest.approx(
        len(pl.read_csv(tmp_path / "planned/people.tsv")) / 2, rel=0.1
    )
    found = genes.filter(pl.col("combined_p_value") <= 2.5e-6)["id"]
    assert 19 <= len(found) <= 29
    assert found.str.ends_with("0").all()
    assert "GENE10" in (tmp_path / "planned.html").read_text()
