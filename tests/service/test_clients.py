"""The examples in other languages, and the pages in a browser, against a live service."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.server import running_service
from tests.support import ROOT, require

pytestmark = pytest.mark.tools

CLIENTS = ROOT / "examples" / "clients"
COMMANDS = {
    "curl": ["bash", CLIENTS / "client.sh"],
    sys.executable: [sys.executable, CLIENTS / "client.py"],
    "Rscript": ["Rscript", CLIENTS / "client.R"],
    "npm": ["npm", "start", "--prefix", CLIENTS / "typescript"],
}


@pytest.fixture(scope="module")
def environment():
    with running_service(api_keys="key") as client:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        given = {"RAREWEAK_URL": str(client.base_url), "RAREWEAK_API_KEY": "key", "PATH": path}
        yield os.environ | given | {"no_proxy": "127.0.0.1", "npm_config_update_notifier": "false"}


@pytest.mark.parametrize("tool", COMMANDS, ids=["curl", "python", "r", "typescript"])
def test_a_client_gets_the_exact_p_value(environment, tool):
    require(shutil.which(tool), tool)
    require(tool != "npm" or (CLIENTS / "typescript/node_modules").exists(), "`make tools`")
    run = subprocess.run(
        COMMANDS[tool], env=environment, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stdout + run.stderr
    found = float(re.search(r"^min_p (\S+)", run.stdout, re.MULTILINE)[1])
    assert found == pytest.approx(1 - (1 - 3e-5) ** 3)


def test_snakemake_goes_from_plink_files_to_the_hits(environment, tmp_path):
    require(shutil.which("snakemake"), "snakemake")
    subprocess.run([sys.executable, ROOT / "examples/simulate_cohort.py", tmp_path], check=True)
    config = ["genotypes=study", "people=people.tsv", "genes=genes.bed"]
    config.append(f"url={environment['RAREWEAK_URL']}")
    command = ["snakemake", "-s", ROOT / "examples/snakemake/Snakefile", "-c2", "--config", *config]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    hits = (tmp_path / "results/hits.tsv").read_text().splitlines()
    assert [line.split("\t")[0] for line in hits] == ["id", "GENE40", "GENE130"]


def test_the_docs_page_works_with_no_other_host(environment, tmp_path):
    require(shutil.which("chromium"), "chromium")
    flags = "--headless --no-sandbox --disable-gpu --no-proxy-server --virtual-time-budget=20000"
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    url = f"{environment['RAREWEAK_URL']}/docs"
    command = [
        "chromium",
        *flags.split(),
        offline,
        f"--user-data-dir={tmp_path}",
        "--dump-dom",
        url,
    ]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert 'data-path="/v1/cohort/test"' in page
    assert "Authorize" in page
    assert not re.search(r'(src|href)="(https?:)?//(?!127\.0\.0\.1)', page)
