import csv
import json
import sqlite3
import xml.etree.ElementTree as ET
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rareweak import ising, power
from rareweak_service.encoding import encode
from rareweak_service.settings import Settings
from rareweak_service.storage import tables
from rareweak_service.storage.database import Database
from tests.service.jobs import QUICK, ended, reach, result, slow, state, submit
from tests.service.server import assert_refused, post, problem, running_service, wait_for

CYCLE = {"kind": "cycle", "theta": 0.5, "field": 0.1}


@pytest.fixture(
    scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.tools)]
)
def service(request):
    if request.param == "sqlite":
        yield request.getfixturevalue("client")
    else:
        url = request.getfixturevalue("postgres").new_database()
        with running_service(database_url=url) as client:
            yield client


def test_a_job_gives_the_librarys_bytes(service):
    path = submit(service, QUICK | {"calibration": "simulation"})
    job = ended(service, path)
    assert job["progress"] == {"done": 6, "total": 6}
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["format_version"] == 2
    expected = power.of_ising(
        ising.curie_weiss(0.5, n=100),
        signals=[10, 30],
        strengths=[0.5, 1, 2],
        calibration="simulation",
        seed=job["seed"],
    )
    assert result(service, path).content == encode(expected)


def test_formats(client):
    path = submit(client, QUICK)
    cells = result(client, path).json()["cells"]
    for name, delimiter in [("csv", ","), ("tsv", "\t")]:
        lines = result(client, path, format=name).text.splitlines()
        rows = list(csv.DictReader(lines, delimiter=delimiter))
        assert [(int(r["signals"]), float(r["power_centered_low"])) for r in rows] == [
            (cell["signals"], float(f"{cell['power']['centered']['interval']['low']:.6g}"))
            for cell in cells
        ]
    assert result(client, path, format="png").content.startswith(b"\x89PNG")
    drawing = client.get(f"{path}/result", headers={"Accept": "image/svg+xml"}).text
    assert ET.fromstring(drawing).tag.endswith("svg")
    assert "#e8262b" in drawing  # the boundary
    problem(client.get(f"{path}/result?format=xls"), 422)


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("ising/test", {"x": [1, 0, 1] * 10, "model": CYCLE}),
        ("ising/batch", {"x": [[1, 0, 1] * 10, [1] * 30], "model": CYCLE}),
        ("ising/describe", {"model": CYCLE | {"n": 30}}),
        ("ising/sample", {"model": CYCLE | {"n": 30}, "count": 3}),
        ("mixture/test", {"family": {"kind": "normal"}, "values": [0.2, 3.1, -1]}),
    ],
)
def test_a_request_as_a_job_gives_the_same_answer(client, route, body):
    path = submit(client, body | {"kind": route.replace("/", "_"), "seed": 3})
    assert result(client, path).json() == post(client, f"/v1/{route}", **body, seed=3)
    assert len(result(client, path, format="tsv").text.splitlines()) > 1
    assert "no picture" in problem(client.get(f"{path}/result?format=png"), 422)["detail"]


def test_an_oversized_request_points_to_a_job_that_works():
    body = {"x": [1, 0, 1] * 100, "model": CYCLE}
    with running_service(ready="/healthz", max_seconds=1e-4) as client:
        detail = problem(client.post("/v1/ising/test", json=body), 422)["detail"]
        assert '"kind": "ising_test"' in detail
        assert "/v1/jobs" in detail
        assert result(client, submit(client, body | {"kind": "ising_test"})).json()["n"] == 300


@pytest.mark.parametrize(
    ("job", "pointer", "cause"),
    [
        ({}, "/kind", "required"),
        ({"kind": "other"}, "/kind", "ising_power"),
        (QUICK | {"signals": [101]}, "/signals/0", "0 to 100"),
        (QUICK | {"replicate": 5}, "/replicate", "Unknown"),
        (QUICK | {"model": {"kind": "cycle", "n": 9}}, "/model/theta", "required"),
        (QUICK | {"sparsity_exponents": [0.5]}, "/sparsity_exponents", "only one"),
        (slow(2) | {"betas": [1.5]}, "/betas/0", "0 to 1"),
        (slow(2) | {"statistic": "mean"}, "/statistic", "berk_jones"),
        (
            {"kind": "sets_test", "z": [1] * 3, "correlation": [[1, 1, 1], [1, 1, 0], [1, 0, 1]]},
            "/correlation",
            "eigenvalue",
        ),
        ({"kind": "ising_test", "x": [1, 2, 1], "model": CYCLE, "draws": 10**7}, "/x/1", "is 2"),
    ],
)
def test_a_bad_job_is_refused_at_submission(client, job, pointer, cause):
    def ids():
        return [each["id"] for each in client.get("/v1/jobs").json()["jobs"]]

    before = ids()
    assert_refused(client, "/v1/jobs", job, pointer, cause)
    assert ids() == before


def test_one_idempotency_key_makes_one_job(service):
    headers = {"Idempotency-Key": "run 7"}
    with ThreadPoolExecutor(6) as pool:
        paths = set(pool.map(lambda _: submit(service, QUICK, headers=headers), range(6)))
    assert len(paths) == 1
    assert submit(service, QUICK) not in paths
    other = service.post("/v1/jobs", json=QUICK | {"seed": 1}, headers=headers)
    assert "another request" in problem(other, 422)["detail"]


def test_paging_survives_deletion(service):
    ids = [submit(service, QUICK).rpartition("/")[2] for _ in range(5)][::-1]
    first = service.get("/v1/jobs?limit=2").json()
    assert service.delete(f"/v1/jobs/{first['next']}").status_code == 204
    second = service.get("/v1/jobs", params={"limit": 3, "after": first["next"]}).json()
    assert [job["id"] for job in first["jobs"] + second["jobs"]] == ids
    assert "next" not in service.get("/v1/jobs?limit=1000").json()
    assert service.get("/v1/jobs?status=failed").json() == {"jobs": []}
    assert "limit" in problem(service.get("/v1/jobs?limit=0"), 422)["detail"]
    for missing in (first["next"], "a%00b"):
        problem(service.get(f"/v1/jobs/{missing}"), 404)


def test_events_follow_a_job_to_its_end(service):
    with service.stream("GET", submit(service, slow(5)) + "/events") as stream:
        assert stream.headers["content-type"].startswith("text/event-stream")
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line]
    done = [event["progress"]["done"] for event in events]
    assert done == sorted(done)
    assert len(set(done)) > 2
    assert events[0]["seconds_remaining"] > 0
    assert (events[-1]["status"], done[-1]) == ("succeeded", 5)


@pytest.mark.slow
def test_a_cancelled_job_stops_and_a_retry_goes_on_from_there(service):
    path = submit(service, slow(6))
    problem(service.get(f"{path}/result"), 409)
    problem(service.post(f"{path}/retry"), 409)
    reach(service, path, 1)
    cancelled = service.post(f"{path}/cancel").json()
    assert cancelled["status"] == "cancelled"
    ended(service, submit(service, slow(2)))
    assert state(service, path) == cancelled
    assert service.post(f"{path}/retry").json()["progress"] == cancelled["progress"]
    assert result(service, path).content == result(service, submit(service, slow(6))).content
    started = [e["chunk"] for e in service.process.events("chunk started") if e["job"] in path]
    assert sorted(set(started)) == list(range(6))
    assert len(started) <= 7
    problem(service.post(f"{path}/cancel"), 409)


@pytest.mark.slow
def test_a_small_job_passes_large_ones(service):
    large = [submit(service, slow(100)) for _ in range(5)]
    large += [submit(service, slow(3, replicates=10**6)) for _ in range(5)]
    assert ended(service, submit(service, QUICK))["status"] == "succeeded"
    for path in large:
        assert state(service, path)["progress"]["done"] < 20
        assert state(service, path)["status"] in ("queued", "running")
    for path in large:
        service.delete(path).raise_for_status()
        problem(service.get(path), 404)


def test_a_failed_job_says_why_and_can_be_retried(tmp_path):
    with running_service(ready="/healthz", data_dir=tmp_path, worker=False) as client:
        path = submit(client, QUICK)
    with running_service(ready="/healthz", data_dir=tmp_path, max_cells=5) as client:
        assert "the limit is 5" in ended(client, path)["error"]["detail"]
        assert "the limit is 5" in problem(client.get(f"{path}/result"), 409)["detail"]
    with running_service(ready="/healthz", data_dir=tmp_path) as client:
        assert "error" not in client.post(f"{path}/retry").json()
        assert len(result(client, path).json()["cells"]) == 6
        with closing(sqlite3.connect(tmp_path / "rareweak.sqlite", timeout=30)) as database:
            database.executescript("UPDATE jobs SET format_version = 3")
        assert "upgrade" in problem(client.get(f"{path}/result"), 409)["detail"]


def test_retention_deletes_ended_jobs_only(tmp_path):
    with running_service(ready="/healthz", data_dir=tmp_path, retention_days=1e-5) as client:
        running, quick = submit(client, slow(400)), submit(client, QUICK)
        wait_for(lambda: client.get(quick).status_code == 404)
        assert state(client, running)["status"] == "running"
        with closing(sqlite3.connect(tmp_path / "rareweak.sqlite")) as database:
            kept = database.execute("SELECT DISTINCT job FROM documents").fetchall()
        assert [f"/v1/jobs/{job}" for (job,) in kept] == [running]


@pytest.mark.parametrize("shared", [False, pytest.param(True, marks=pytest.mark.tools)])
def test_the_migrations_build_todays_schema(request, tmp_path, shared):
    url = request.getfixturevalue("postgres").new_database() if shared else None
    database = Database(Settings(data_dir=tmp_path / "100% odd?", database_url=url))
    database.migrate_when_up()
    with database.engine.connect() as connection:
        differences = compare_metadata(MigrationContext.configure(connection), tables.metadata)
    database.engine.dispose()
    # On SQLite, the tables of DBOS stand beside these.
    assert [d for d in differences if d[0] not in ("remove_table", "remove_index")] == []
