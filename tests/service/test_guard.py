"""Keys, the Host check, limits, the log and the metrics."""

import gzip
import json
import re

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.command import run
from tests.service.jobs import QUICK, ended, slow, submit
from tests.service.server import (
    answer_on,
    problem,
    request_in_hand,
    running_service,
    send,
    upload_text,
    wait_for,
)
from tests.support import ROOT

ROUTES = [
    (method.upper(), path)
    for path, item in json.loads((ROOT / "openapi/openapi.json").read_text())["paths"].items()
    for method in item
]
ANN, BEN = ({"Authorization": f"Bearer {key}"} for key in ("secret-a", "secret-b"))
SMALL = {"x": [1, 0, 1], "model": {"kind": "independent"}, "seed": 1}
LONG = {"x": [1, 0] * 5000, "model": {"kind": "cycle", "theta": 1, "field": 0.1}, "draws": 10**7}


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locked")
    with running_service(api_keys="secret-a, secret-b", data_dir=folder) as client:
        client.folder = folder
        yield client


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_every_route_but_the_probes_needs_a_key(locked, method, path):
    for header in ("", "Bearer", "Bearer secret-", "Basic secret-a", "Bearer secret-a, secret-b"):
        response = locked.request(method, path, headers={"Authorization": header})
        if path in ("/healthz", "/readyz"):
            assert response.status_code == 200
        else:
            problem(response, 401)
            assert response.headers["www-authenticate"] == "Bearer"
    assert locked.request(method, path, headers=ANN).status_code != 401


def test_no_key_reaches_anothers_things(locked):
    key = {"Idempotency-Key": "same"}
    own = {"jobs": submit(locked, QUICK, headers=ANN | key)}
    data = upload_text(locked, "1\n0\n1\n", headers=ANN)
    own["datasets"] = f"/v1/datasets/{data['dataset']}"
    for path, body in [("ising/test", {}), ("jobs", {"kind": "ising_test"})]:
        problem(locked.post(f"/v1/{path}", json=SMALL | body | {"x": data}, headers=BEN), 404)
    for method, path in ROUTES:
        if "{id}" in path:
            asked = re.sub(r".*\{id\}", own[path.split("/")[2]], path)
            problem(locked.request(method, asked, headers=BEN), 404)
    for resource, path in own.items():
        assert locked.get(f"/v1/{resource}", headers=BEN).json()[resource] == []
        assert locked.get(path, headers=ANN).status_code == 200
    assert submit(locked, QUICK, headers=BEN | key) != own["jobs"]
    assert upload_text(locked, "1\n0\n1\n", headers=BEN) == data
    locked.delete(own["datasets"], headers=BEN).raise_for_status()
    locked.post("/v1/ising/test", json=SMALL | {"x": data}, headers=ANN).raise_for_status()


def test_neither_log_nor_disk_holds_a_key_and_the_log_no_data(locked):
    submit(locked, QUICK, headers=ANN)
    traced = ANN | {"X-Request-ID": "trace-17"}
    answer = locked.post("/v1/ising/test?private", json={"private": 1}, headers=traced)
    assert answer.headers["x-request-id"] == "trace-17"
    assert locked.get("/private", headers={"X-Request-ID": "a b"}).headers["x-request-id"].isalnum()
    (line,) = [e for e in locked.process.events("request") if e["request_id"] == "trace-17"]
    assert (line["route"], line["status"]) == ("/v1/ising/test", 422)
    assert not re.search("secret|private", locked.process.log())
    assert not any(b"secret" in f.read_bytes() for f in locked.folder.rglob("*") if f.is_file())


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "example.org"])
def test_without_keys_it_refuses_to_listen_beyond_loopback(host):
    refused = run("serve", "--host", host)
    assert refused.returncode == 2
    assert "RAREWEAK_API_KEYS" in refused.stderr


def test_without_keys_other_sites_are_refused(client):
    for host in ("localhost:1", "[::1]:80", "127.0.0.1"):
        assert client.get("/v1/info", headers={"Host": host}).status_code == 200
    for host in ("example.org", "localhost.example.org", "[", ""):
        problem(client.get("/v1/info", headers={"Host": host}), 400)
    for origin in ("https://example.org", "null"):
        problem(client.post("/v1/jobs/a/cancel", headers={"Origin": origin}), 403)


def test_gzip_bodies_are_read_and_limited_after_decompression(client):
    def zipped(content):
        headers = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
        return client.post("/v1/ising/test", content=content, headers=headers)

    text = json.dumps(SMALL).encode()
    parts = gzip.compress(text[:9]) + gzip.compress(text[9:] + b" " * 2**21)
    assert zipped(parts).content == send(client, "/v1/ising/test", text).content
    assert "cut short" in problem(zipped(parts[:-9]), 422)["detail"]
    assert "not gzip" in problem(zipped(text), 422)["detail"]
    problem(zipped(gzip.compress(b" " * 2**24) * 1000), 413)


def test_limits_on_jobs():
    limits = {"max_queued_jobs": 2, "max_stored_bytes": 2000, "max_cells": 6}
    with running_service(ready="/healthz", worker=False, **limits) as client:
        shown = client.get("/v1/info").json()["limits"]
        assert {name: shown[name.removeprefix("max_")] for name in limits} == limits
        assert "limit is 6" in problem(client.post("/v1/jobs", json=slow(7)), 422)["detail"]
        values = [k**0.5 / 99 for k in range(900)]
        large = {"kind": "mixture_test", "family": {"kind": "normal"}, "values": values}
        assert "Delete some" in problem(client.post("/v1/jobs", json=large), 413)["detail"]
        first, _ = submit(client, QUICK), submit(client, QUICK)
        refused = client.post("/v1/jobs", json=QUICK)
        problem(refused, 429)
        assert refused.headers["retry-after"]
        client.post(f"{first}/cancel")
        submit(client, QUICK)


def test_overload_is_refused_and_a_client_that_leaves_frees_its_place():
    """The long request would run for hours."""
    with running_service(max_requests=1, max_seconds=10**6) as client:
        with request_in_hand(client, "/v1/ising/test", LONG):
            refused = client.post("/v1/ising/test", json=SMALL)
            problem(refused, 503)
            assert refused.headers["retry-after"]
        wait_for(lambda: client.post("/v1/ising/test", json=SMALL).status_code == 200)
        assert 499 in [line["status"] for line in client.process.events("request")]


def test_shutdown_answers_the_requests_in_hand_and_ends_streams():
    body = LONG | {"draws": 100_000, "smallest_p": 1}
    with running_service(shutdown_seconds=250) as client:
        with (
            client.stream("GET", submit(client, slow(400)) + "/events") as events,
            request_in_hand(client, "/v1/ising/test", body) as connection,
        ):
            client.process.terminate()
            assert b"succeeded" not in events.read()
            assert answer_on(connection).json()["calibration"]["draws"] == 100_000
        client.process.wait()
        assert client.process.events("worker stopped")
        assert '"error"' not in client.process.log()


def test_a_request_that_outlasts_the_shutdown_is_told_to_retry():
    with (
        running_service(shutdown_seconds=1, max_seconds=10**6) as client,
        request_in_hand(client, "/v1/ising/test", LONG) as connection,
    ):
        client.process.terminate()
        problem(answer_on(connection), 503)
        client.process.wait(60)


def counted(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


@pytest.mark.parametrize("processes", [1, 2])
def test_metrics_count_over_all_processes(processes):
    with running_service(processes=processes, options={"fresh": processes > 1}) as client:
        client.headers["Connection"] = "close"
        paths = [submit(client, QUICK) for _ in range(8)]
        assert {ended(client, path)["status"] for path in paths} == {"succeeded"}
        assert counted(client, "rareweak_jobs", status="succeeded") == 8
        assert (
            counted(client, "rareweak_request_seconds_count", route="/v1/jobs", status="202") == 8
        )
        assert len(client.process.events("worker started")) == 1
