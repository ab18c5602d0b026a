import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rareweak_service.openapi import render
from tests.service.jobs import QUICK, ended, result, submit
from tests.service.server import RAREWEAK
from tests.support import ROOT

OPENAPI = json.loads(render())
POSTS = {
    path: item["post"]
    for path, item in OPENAPI["paths"].items()
    if "post" in item and not path.startswith(("/v1/jobs", "/v1/datasets"))
}


def test_the_committed_description_is_current():
    assert (ROOT / "openapi" / "openapi.json").read_text() == render(), "run `make openapi`"


@pytest.mark.parametrize("path", POSTS)
def test_each_example_gets_an_answer_with_the_declared_fields(client, path):
    def schema(message):
        name = message["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
        return OPENAPI["components"]["schemas"][name]

    declared = schema(POSTS[path]["responses"]["200"])
    for example in schema(POSTS[path]["requestBody"])["examples"]:
        answer = client.post(path, json=example).raise_for_status().json()
        assert set(declared["required"]) <= set(answer) <= set(declared["properties"])


def test_health_checks_are_answered_during_computation(client):
    """A computation on the event loop would let at most one check through for each request."""
    model = {"kind": "lattice", "theta": 1.2, "shape": [100, 100]}
    with ThreadPoolExecutor(3) as pool:
        tests = [
            pool.submit(
                client.post,
                "/v1/ising/test",
                json={"x": [1] * 10_000, "model": model, "seed": seed, "smallest_p": 1},
            )
            for seed in range(3)
        ]
        checks = 0
        while not any(test.done() for test in tests):
            checks += client.get("/healthz").json() == {"status": "ok"}
    assert [test.result().status_code for test in tests] == [200] * 3
    assert checks > 50


def test_a_bad_setting_is_named():
    run = subprocess.run(
        [RAREWEAK, "serve", "--port", "99999"], capture_output=True, text=True, check=False
    )
    assert run.returncode == 2
    assert "port" in run.stderr


def test_warming_up_compiles_every_kernel():
    script = """
import gc, numba
from rareweak.warm_up import warm_up_steps
for step in warm_up_steps():
    step()
kernels = [k for k in gc.get_objects() if isinstance(k, numba.core.registry.CPUDispatcher)]
assert sum(bool(k.targetoptions.get("nogil")) for k in kernels) > 20
print(*(k.__name__ for k in kernels if k.targetoptions.get("nogil") and not k.signatures))
"""
    unused = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    only_called_by_kernels = """padded panel_space _places _without_zeros _widths site_law
        _stratum_law _binomial convolved trimmed _add_poisson _advance_close_checks
        _advance_distant_checks _neg_log_p workspace _by_label _observations empty_sums
        two_sided_tail _count_tail count_law sum_law _on_grid _sum_of_two _tails steps interpolation
        joined _exact_cumulants _fitted_cumulants own_counts_below _in_whole_blocks"""
    assert set(unused) <= set(only_called_by_kernels.split())


def test_the_example_of_each_kind_of_job_runs(client):
    body = OPENAPI["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]
    for kind in body["schema"]["oneOf"]:
        (example,) = OPENAPI["components"]["schemas"][kind["$ref"].rpartition("/")[2]]["examples"]
        assert result(client, submit(client, example), format="csv").text.count("\n") > 1


def test_every_other_route_runs_on_what_the_examples_make(client):
    upload = OPENAPI["paths"]["/v1/datasets"]["post"]["requestBody"]["content"]
    dataset = client.post("/v1/datasets", content=upload["application/octet-stream"]["example"])
    made = {"datasets": dataset.headers["location"], "jobs": submit(client, QUICK)}
    ended(client, made["jobs"])
    routes = [
        (method, path, item[method]) for path, item in OPENAPI["paths"].items() for method in item
    ]
    for method, path, operation in sorted(routes, key=lambda route: route[0] == "delete"):
        assert operation["description"]
        if "requestBody" not in operation:
            asked = re.sub(r"/v1/(\w+)/\{id\}", lambda found: made[found[1]], path)
            status = client.request(method, asked).status_code
            assert status == 409 if method == "post" else status in (200, 204)
