"""Generated requests, and requests past the limits."""

import gzip
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.jobs import QUICK
from tests.service.server import problem, running_service, upload_text

pytestmark = pytest.mark.slow

CHECKS = (
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
)
MEMORY_CAP = 3 * 2**30


@pytest.mark.parametrize("examples", [12, pytest.param(300, marks=pytest.mark.long)])
def test_schemathesis_finds_no_crash_and_no_answer_outside_the_schema(tmp_path, examples):
    limits = {
        "max_seconds": 0.5,
        "max_sites": 300,
        "max_observations": 1000,
        "max_queued_jobs": 10**6,
    }
    with running_service(worker=False, **limits) as client:
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            f"{client.base_url}/openapi.json",
        ]
        command += ["--checks", ",".join(CHECKS), "--max-examples", str(examples), "--seed", "1"]
        command += ["--phases", "examples,fuzzing", "--suppress-health-check", "all"]
        command += ["--exclude-operation-id", "job_events"]  # with no worker, a stream never ends
        run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert run.returncode == 0, run.stdout[-6000:]
        assert not client.process.events("request crashed")


def peak_bytes(process):
    return 1024 * int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0])


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
def test_requests_past_a_limit_are_refused_before_anything_is_allocated():
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    def model(kind, **fields):
        return {"model": {"kind": kind, "theta": 1, "n": 10**7, **fields}}

    limits = {"max_body_bytes": 2**24, "max_unpacked_bytes": 2**24, "threads": 2}
    with running_service(options={"preexec_fn": cap}, **limits) as client:
        empty = "%%MatrixMarket matrix coordinate real general\n1000000 1000000 0\n"
        huge, scores = (
            upload_text(client, empty),
            upload_text(client, "CHROM POS ID P\n1 999999999 a 1\n"),
        )
        axis = [step / 1000 for step in range(1000)]
        scan = {"kind": "scan", "z": scores, "independent": True}
        before = peak_bytes(client.process)
        for route, body in [
            ("ising/describe", model("cycle", n=10**9)),
            ("ising/describe", model("regular", degree=1000)),
            ("ising/describe", model("erdos_renyi", edge_probability=0.5)),
            ("ising/describe", {"model": {"kind": "lattice", "theta": 1, "shape": [10**4] * 2}}),
            ("ising/describe", model("cycle", n=9) | {"draws": 10**9}),
            ("ising/sample", model("cycle", n=1000) | {"count": 10**7}),
            ("boundary/curve", {"family": {"kind": "normal"}, "points": 10**9}),
            ("sets/test", {"z": [1], "correlation": huge}),
            ("cohort/test", {"x": huge, "labels": [0, 1] * 500_000}),
            (
                "jobs",
                {
                    "kind": "mixture_power",
                    "family": {"kind": "normal"},
                    "n": 9,
                    "betas": axis,
                    "rs": axis,
                },
            ),
            ("jobs", QUICK | {"replicates": 10**9}),
            ("jobs", scan | {"windows": {"width": 10**9, "step": 1}}),
        ]:
            problem(client.post(f"/v1/{route}", json=body), 422)
        bomb = gzip.compress(b"1\n" * 2**23) * 500
        assert "limit" in problem(client.post("/v1/datasets", content=bomb), 422)["detail"]
        assert peak_bytes(client.process) - before < 150 * 2**20
