import json
import subprocess
import sys

import pytest

from tests.service.command import output, refusal, run, table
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
