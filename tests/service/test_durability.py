"""An accepted job is never lost: real processes are killed in the middle of one."""

import signal

import pytest

from tests.service.jobs import QUICK, ended, reach, result, slow, state, submit
from tests.service.server import problem, running_service, running_worker, wait_for

pytestmark = pytest.mark.slow

CELLS = 7
JOB = slow(CELLS)


@pytest.fixture(scope="module")
def undisturbed(client):
    return result(client, submit(client, JOB)).content


def chunks(process, event):
    return [line["chunk"] for line in process.events(f"chunk {event}")]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_the_service_ends_and_starts_again(tmp_path, undisturbed, number):
    with running_service(ready="/healthz", data_dir=tmp_path) as client:
        path = submit(client, JOB)
        reach(client, path, 3)
        client.process.send_signal(number)
        client.process.wait()
        started, finished = chunks(client.process, "started"), chunks(client.process, "finished")
    assert 2 <= len(finished) < CELLS
    assert number == signal.SIGKILL or started == finished
    with running_service(ready="/healthz", data_dir=tmp_path) as client:
        assert result(client, path).content == undisturbed
        assert not set(chunks(client.process, "started")) & set(finished)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=["kill", "term"])
def test_a_worker_ends_for_good_while_another_lives(postgres, undisturbed, number):
    shared = {"database_url": postgres.new_database(), "threads": 1, "shutdown_seconds": 0}
    shared["worker_timeout_seconds"] = 3 if number == signal.SIGKILL else 3000
    with (
        running_service(ready="/healthz", worker=False, **shared) as client,
        running_worker(**shared) as doomed,
        running_worker(**shared) as survivor,
    ):
        path = submit(client, JOB)
        wait_for(lambda: len(chunks(doomed, "started")) > 1)
        doomed.send_signal(number)
        doomed.wait()
        assert result(client, path).content == undisturbed
        assert chunks(doomed, "finished")
        assert not set(chunks(doomed, "finished")) & set(chunks(survivor, "started"))


def test_postgresql_crashes_in_mid_job(postgres, undisturbed):
    with running_service(database_url=postgres.new_database()) as client:
        path = submit(client, JOB)
        reach(client, path, 2)
        postgres.crash()
        try:
            for asked in (path, "/readyz"):
                refused = client.get(asked)
                problem(refused, 503)
                assert refused.headers["retry-after"]
            assert client.get("/healthz").status_code == 200
            wait_for(lambda: len(client.process.events("database unavailable")) > 1)
        finally:
            postgres.start()
        assert result(client, path).content == undisturbed
        assert sorted(chunks(client.process, "started")) == list(range(CELLS))


def test_a_job_that_keeps_killing_its_worker_fails_and_frees_the_queue(tmp_path):
    with running_service(ready="/healthz", data_dir=tmp_path, worker=False) as client:
        path = submit(client, slow(1, replicates=10**6))
        for _ in range(10):
            with running_worker(data_dir=tmp_path) as worker:
                wait_for(lambda: chunks(worker, "started") or "error" in state(client, path))
                if "error" in state(client, path):
                    assert ended(client, submit(client, QUICK))["status"] == "succeeded"
                    break
                worker.kill()
        assert "memory" in state(client, path)["error"]["detail"]
