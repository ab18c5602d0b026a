import io
from xml.etree import ElementTree

import pytest
from matplotlib import image

from tests.service.server import assert_refused, post, problem
from tests.support import reference

NORMAL = {"kind": "normal", "r": 0.3}


@pytest.mark.parametrize("case", reference("boundaries.json"))
def test_reference_answers(client, case):
    answer = post(client, "/v1/boundary", family=case["family"])
    assert (
        answer["beta_star"]
        == answer["lower"]
        == answer["upper"]
        == pytest.approx(case["beta_star"], abs=1e-6)
    )
    far = post(client, "/v1/boundary", family=case["family"], n=10**100)
    assert far["finite_n"]["beta"] == pytest.approx(case["beta_star"], abs=0.02)


@pytest.mark.parametrize(
    "table",
    [
        {"rate_function": {"t": [-0.5, 0, 0.5], "rate": [0, None, 0.5]}},
        {"cumulant": {"lambdas": [0, 4 / 3, 2], "values": [0, 0, None]}},
        {"quantile_exponent": {"s": [0, 2], "gamma": [0, 1.5]}},
    ],
)
def test_tables(client, table):
    assert post(client, "/v1/boundary", **table)["beta_star"] == pytest.approx(0.75)


def test_an_undetermined_boundary_is_an_explained_null(client):
    answer = client.post("/v1/boundary", json={"rate_function": {"t": [0], "rate": [0]}}).json()
    assert answer["beta_star"] is None
    assert "differ" in answer["note"]
    assert "finite_n" not in answer


def test_curve_and_inverse_agree(client):
    family = {"kind": "curie_weiss", "theta": 0.5}
    curve = post(client, "/v1/boundary/curve", family=family, r_min=0.5, r_max=2, points=4, n=1e6)
    assert curve["parameter"] == "mu"
    assert curve["points"][-1]["beta_star"] == pytest.approx(0.673886, abs=1e-6)
    point = curve["points"][1]
    for beta, answer in (("beta_star", "r"), ("finite_n_beta", "finite_n_r")):
        found = post(client, "/v1/boundary/inverse", family=family, beta=point[beta], n=1e6)
        assert found[answer] == pytest.approx(point["r"])


def test_pictures(client):
    body = {"family": NORMAL, "n": 1000, "points": 20}
    png = client.post("/v1/boundary/curve?format=png", json=body)
    assert png.headers["content-type"] == "image/png"
    pixels = image.imread(io.BytesIO(png.content))[..., :3] * 255
    for colour in ([0, 114, 178], [213, 94, 0]):  # the two curves
        assert (abs(pixels - colour).max(axis=2) < 1).sum() > 500
    svg = client.post("/v1/boundary/curve", json=body, headers={"Accept": "image/svg+xml"})
    assert ElementTree.fromstring(svg.content).tag.endswith("svg")
    assert "png" in problem(client.post("/v1/boundary/curve?format=gif", json=body), 422)["detail"]


def rate(t, values):
    return {"rate_function": {"t": t, "rate": values}}


PMFS = {"kind": "discrete", "null_pmf": [0.5, 0.5], "signal_pmf": [0, 1]}
CYCLE = {"kind": "cycle", "theta": 1, "n": 10}
BAD = [
    ("", {}, "", "exactly one"),
    ("", {"family": NORMAL} | rate([0], [0]), "/rate_function", "exactly one"),
    ("", {"family": {"kind": "normal"}}, "/family/r", "needed"),
    ("", {"family": {"kind": "normal", "r": 0}}, "/family/r", "positive"),
    ("", {"family": {"kind": "normal", "r": "log(n)"}}, "/family/r", "number"),
    (
        "",
        {"family": {"kind": "equicorrelated", "r": 1, "rho": -0.5, "dimension": 3}},
        "/family/rho",
        "between",
    ),
    ("", {"family": {"kind": "curie_weiss", "theta": -1, "mu": 1}}, "/family/theta", "-1"),
    ("", {"family": {"kind": "p_values"}}, "/family/kind", "no boundary"),
    ("", {"family": PMFS}, "/n", "needed"),
    ("", {"family": NORMAL, "n": 1e101}, "/n", "1e+100"),
    ("", {"family": NORMAL, "beta": 0.6}, "/n", "needed"),
    ("", rate([0], [0]) | {"n": 100}, "/n", "needs a family"),
    ("", rate([0, 2, 1], [0, 2, 1]), "/rate_function/t/2", "increasing"),
    ("", rate([-1, 0], [-0.5, 0]), "/rate_function/rate/0", "negative"),
    ("", rate([0, 1], [0, 0.5]), "/rate_function/rate/1", "below t"),
    ("", rate([0, 1], [0]), "/rate_function/rate", "t has 2"),
    ("", rate([0, 1], [0, float("nan")]), "/rate_function/rate/1", "nan"),
    ("", rate([0], [None]), "/rate_function/rate", "no finite"),
    ("", rate([], []), "/rate_function/t", "0 entries"),
    (
        "",
        {"cumulant": {"lambdas": [0, 1, 2], "values": [0, 0.5, 2]}},
        "/cumulant/values/1",
        "0 at 0 and at 1",
    ),
    ("", {"cumulant": {"lambdas": [0.5, 2], "values": [0.2, 1]}}, "/cumulant/values", "convex"),
    (
        "",
        {"quantile_exponent": {"s": [0, 1], "gamma": [0, 2]}},
        "/quantile_exponent/gamma/1",
        "above s",
    ),
    ("/curve", {"family": NORMAL, "r_min": 2}, "/r_max", "above r_min"),
    ("/curve", {"family": NORMAL, "points": 10**6}, "/points", "2000"),
    ("/curve", {"family": PMFS}, "/family/kind", "no strength"),
    ("/inverse", {"family": NORMAL, "beta": 1.5}, "/beta", "0 to 1"),
    ("/ising", {"model": CYCLE, "signals": 11, "strength": 1}, "/signals", "0 to 10"),
    ("/ising", {"model": CYCLE, "signals": 1, "strength": -1}, "/strength", "-1"),
]


@pytest.mark.parametrize(("path", "body", "pointer", "cause"), BAD)
def test_bad_input_is_named(client, path, body, pointer, cause):
    assert_refused(client, f"/v1/boundary{path}", body, pointer, cause)
