"""Steps that the tests of jobs share."""

from tests.service.server import wait_for

QUICK = {
    "kind": "ising_power",
    "model": {"kind": "curie_weiss", "theta": 0.5, "n": 100},
    "signals": [10, 30],
    "strengths": [0.5, 1, 2],
}


def slow(cells, replicates=20_000):
    """Each cell is a chunk, of a few tenths of a second."""
    return {
        "kind": "mixture_power",
        "family": {"kind": "normal"},
        "n": 700,
        "betas": [0.6],
        "rs": [0.1 + cell / cells for cell in range(cells)],
        "replicates": replicates,
        "seed": 5,
    }


def submit(client, job, **options):
    """The job's path."""
    response = client.post("/v1/jobs", json=job, **options)
    assert response.status_code == 202, response.text
    assert response.headers["location"] == f"/v1/jobs/{response.json()['id']}"
    return response.headers["location"]


def state(client, path):
    return client.get(path).json()


def reach(client, path, done):
    wait_for(lambda: state(client, path)["progress"]["done"] >= done)


def ended(client, path):
    wait_for(lambda: state(client, path).get("status") in ("succeeded", "failed", "cancelled"))
    return state(client, path)


def result(client, path, **query):
    assert ended(client, path)["status"] == "succeeded", state(client, path)
    return client.get(f"{path}/result", params=query).raise_for_status()
