import json

import pytest

from tests.service.server import assert_refused, problem, running_service, send

NAN = float("nan")
FAIR = {"kind": "independent"}


def dense(*rows):
    return {"x": [1] * len(rows), "model": {"kind": "dense", "q": rows}}


def sparse(rows, cols, values):
    return {
        "x": [1, 1, 0],
        "model": {"kind": "sparse", "rows": rows, "cols": cols, "values": values},
    }


def named(kind, **fields):
    return {"x": [1, 0, 1], "model": {"kind": kind, **fields}}


BAD_TESTS = [
    (dense([0, 0.5], [0, 0]), "/model/q/0/1", "not symmetric"),
    (dense([1, 0.5], [0.5, 1]), "/model/q/0/0", "correlation matrix is not a coupling matrix"),
    (dense([0, NAN], [NAN, 0]), "/model/q/0/1", "nan"),
    (dense([0, 1], [None, 0]), "/model/q/1/0", "number"),
    (dense([0, "NA"], [1, 0]), "/model/q/0/1", "number"),
    (dense([0, 1], [1]), "/model/q/1", "1 entries"),
    (dense([0, 1e300], [1e300, 0]), "/model/q/0/1", "10000"),
    (sparse([0, 1], [1, 0], [0.5, 0.4]), "/model/values/1", "same pair"),
    (sparse([0, 1], [1, 3], [0.5, 0.4]), "/model/cols/1", "from 0 to 2"),
    (sparse([0.5], [1], [0.5]), "/model/rows/0", "whole"),
    (sparse([1], [1], [0.5]), "/model/values/0", "hollow"),
    (sparse([0], [1, 2], [0.5]), "/model/cols", "2 entries"),
    (sparse([0], [1], [NAN]), "/model/values/0", "nan"),
    ({"x": [1, 0, -1], "model": FAIR}, "/x/2", "x[1] is 0"),
    ({"x": [1, 2, 0], "model": FAIR}, "/x/1", "is 2"),
    ({"x": [1, 0.5], "model": FAIR}, "/x/1", "0/1"),
    ({"x": [1, "NA"], "model": FAIR}, "/x/1", "0/1"),
    ({"x": [1, "1"], "model": FAIR}, "/x/1", "0/1"),
    ({"x": [None, NAN], "model": FAIR}, "/x", "no call at any site"),
    ({"x": [1, 10**400], "model": FAIR}, "/x/1", "0/1"),
    ({"x": [], "model": FAIR}, "/x", "empty"),
    ({"x": [1]}, "/model", "required"),
    ({"x": [1], "model": {}}, "/model/kind", "required"),
    ({"x": [1], "model": FAIR, "draw": 5}, "/draw", "Unknown"),
    ({"x": [1], "model": FAIR, "seed": 2**31}, "/seed", "2147483647"),
    ({"x": [1], "model": FAIR, "draws": True}, "/draws", "integer"),
    ({"x": [1], "model": FAIR, "level": NAN}, "/level", "than"),
    ({"x": [1], "model": FAIR, "alternative": "both"}, "/alternative", "two_sided"),
    (named("potts"), "/model/kind", "curie_weiss"),
    (named("cycle"), "/model/theta", "required"),
    (named("cycle", theta=NAN), "/model/theta", "nan"),
    (named("cycle", theta=1, n=4), "/x", "4 sites"),
    (named("cycle", theta=1, convention="spin"), "/model/convention", "Unknown"),
    (named("cycle", theta=1, field=[1, 2]), "/model/field", "3 sites"),
    (named("cycle", theta=1, field=[1, "NA", 2]), "/model/field/1", "number"),
    (named("independent", probability=[0.5, 1, 0.5]), "/model/probability/1", "between"),
    (named("independent", probability=0.5, field=0), "/model/probability", "only one"),
    (named("lattice", theta=1, shape=[2, 2], n=3), "/model/n", "4 sites"),
    (named("lattice", theta=1, shape=[10**6] * 3), "/model/shape", "at most"),
    (named("regular", theta=1, degree=1), "/model/degree", "even"),
    (named("graph", theta=1, edges=[]), "/model/edges", "one or more"),
    (named("graph", theta=1, edges=[{"source": 1, "target": 1}]), "/model/edges/0", "itself"),
    (
        named("graph", theta=1, edges=[{"source": 1, "target": 3}]),
        "/model/edges/0/target",
        "0 to 2",
    ),
    (
        named("graph", theta=1, edges=[{"source": 0, "target": 1, "colour": 2}]),
        "/model/edges/0/colour",
        "Unknown",
    ),
]
BAD = [
    *(("test", *case) for case in BAD_TESTS),
    ("batch", {"x": [[1, 0], [1]], "model": FAIR}, "/x/1", "1 entries"),
    ("batch", {"x": [[1, 0], [1, -1]], "model": FAIR}, "/x/1/1", "x[0][1] is 0"),
    ("batch", {"x": [], "model": FAIR}, "/x", "empty"),
    ("describe", {"model": FAIR}, "/model/n", "needed"),
    ("sample", {"model": FAIR | {"n": 3}, "signal": [1, 2]}, "/signal", "3 sites"),
]


@pytest.mark.parametrize(("endpoint", "body", "pointer", "cause"), BAD)
def test_bad_input_is_named(client, endpoint, body, pointer, cause):
    assert_refused(client, f"/v1/ising/{endpoint}", body, pointer, cause)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff\xfe", b"[" * 10_000])
def test_a_body_that_is_not_a_json_object(client, content):
    assert problem(send(client, "/v1/ising/test", content), 422)["detail"].startswith("body: ")


def test_errors_are_capped_and_echo_no_data(client):
    body = {"x": ["private"] * 10_000, "model": {"kind": "private"}}
    response = send(
        client, "/v1/ising/test", json.dumps(body | {f"{k}" * 500: "private" for k in range(500)})
    )
    assert len(problem(response, 422)["errors"]) <= 20
    assert "private" not in response.text
    assert len(response.text) < 5000


def test_other_errors_are_problems_too(client):
    problem(client.get("/v1/nothing"), 404)
    wrong_method = client.get("/v1/ising/test")
    problem(wrong_method, 405)
    assert wrong_method.headers["allow"] == "POST"
    assert "Content-Type" in problem(client.post("/v1/ising/test", data={"x": 1}), 415)["detail"]


def test_limits():
    with running_service(ready="/healthz", max_body_bytes=1000, max_seconds=0.5) as client:
        assert client.get("/v1/info").json()["limits"]["body_bytes"] == 1000
        problem(send(client, "/v1/ising/test", b" " * 1001), 413)
        problem(send(client, "/v1/ising/test", iter([b" " * 600] * 2)), 413)
        model = {"kind": "cycle", "theta": 1, "n": 1000}
        for endpoint, size in [("describe", {"draws": 10**7}), ("sample", {"count": 10**6})]:
            answer = problem(
                send(client, f"/v1/ising/{endpoint}", json.dumps({"model": model, **size})), 422
            )
            assert answer["type"] == "urn:rareweak:problem:too-much-work"
