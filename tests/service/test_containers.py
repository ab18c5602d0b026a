"""The commands and environment of the container files, run as local processes."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.service.jobs import result, submit
from tests.service.server import RAREWEAK, Process, connected, free_port, problem
from tests.support import ROOT, require

SECRETS = {"POSTGRES_PASSWORD": "p@ss/w:rd", "RAREWEAK_API_KEYS": "one,two"}
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def compose(secrets):
    require(shutil.which("docker-compose"), "docker-compose")
    return subprocess.run(
        ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"],
        cwd=ROOT,
        env={"PATH": os.environ["PATH"], **secrets},
        capture_output=True,
        text=True,
        check=False,
    )


def instruction(name):
    return json.loads(re.search(rf"^{name} .*?(\[.*\])$", DOCKERFILE, re.MULTILINE)[1])


@pytest.mark.tools
@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    run = compose({name: value for name, value in SECRETS.items() if name != missing})
    assert run.returncode
    assert missing in run.stderr


def test_the_deployment_runs_a_job_and_writes_only_to_its_volume(postgres, tmp_path):
    services = json.loads(compose(SECRETS).stdout)["services"]
    assert "ports" not in services["postgres"]
    assert instruction("ENTRYPOINT") == ["rareweak"]
    postgres.run("createuser", "rareweak")
    postgres.run("createdb", "--owner=rareweak", "rareweak")
    home, port = tmp_path / "home", free_port()
    home.mkdir()

    def started(name):
        assert services[name]["read_only"]
        image = dict(re.findall(r"^ENV (?!PATH)(\w+)=(.*)$", DOCKERFILE, re.MULTILINE))
        environment = {
            variable: value.replace("/data", f"{tmp_path}/data").replace(
                "@postgres/", f"@127.0.0.1:{postgres.port}/"
            )
            for variable, value in (image | services[name]["environment"]).items()
        }
        local = {"HOME": str(home), "RAREWEAK_PORT": str(port)}
        return [RAREWEAK, *services[name]["command"]], environment | local

    command, environment = started("api")
    with (
        Process(*started("worker"), cwd=home) as worker,
        connected(command, port, environment, "/healthz", cwd=home) as client,
    ):
        assert health_check(port) == 1  # its kernels are still being compiled
        problem(client.get("/v1/jobs"), 401)
        client.headers["Authorization"] = "Bearer two"
        job = {"kind": "mixture_test", "family": {"kind": "normal"}, "values": [1.0]}
        assert result(client, submit(client, job | {"calibration": "simulation"})).json()["n"] == 1
        client.post(
            "/v1/boundary/curve?format=png", json={"family": job["family"]}
        ).raise_for_status()
        assert worker.events("job succeeded")
        assert not client.process.events("worker started")
        client.process.kill()
    assert list(home.iterdir()) == []
    assert list((tmp_path / "data" / "kernels").rglob("*.nbc"))


def health_check(port):
    command = [sys.executable, *instruction("HEALTHCHECK")[1:]]
    return subprocess.run(command, env={"RAREWEAK_PORT": str(port)}, check=False).returncode


def test_the_health_check_passes_when_ready(client):
    assert health_check(client.base_url.port) == 0
