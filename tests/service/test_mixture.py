import dataclasses

import numpy as np
import pytest

from rareweak import mixtures
from tests.mixtures.cases import CASES
from tests.service.server import assert_refused, post, without_nones

NAN = float("nan")


def spec_of(family):
    fields = {name: np.asarray(value).tolist() for name, value in vars(family).items()}
    return without_nones({"kind": family.kind, **fields})


@pytest.mark.parametrize("name", CASES)
def test_every_family_answers_as_the_library_does(client, name):
    family = CASES[name][0]
    data = mixtures.sample(family, 50, beta=0.5, seed=1)
    body = {"family": spec_of(family), "values" if data.ndim == 1 else "rows": data.tolist()}
    answer = post(client, "/v1/mixture/test", **body, seed=2, draws=99)
    expected = mixtures.test(data, family, seed=2, draws=99)
    assert answer.keys() == without_nones(dataclasses.asdict(expected)).keys()
    assert answer["combined"]["p_value"] == pytest.approx(
        expected.combined.p_value, rel=1e-6, abs=0
    )
    assert answer["suprema"]["hc_star"]["observations"] == expected.suprema["hc_star"].observations


def test_logarithms_of_p_values(client):
    family = {"kind": "p_values"}
    plain = post(client, "/v1/mixture/test", family=family, values=[0.001, 1, 0.1], seed=1)
    logs = post(client, "/v1/mixture/test", family=family, neg_log10_p=[3, 0, 1], seed=1)
    assert logs["combined"]["p_value"] == pytest.approx(plain["combined"]["p_value"])
    deep = post(client, "/v1/mixture/test", family=family, neg_log10_p=[5000, 0], statistics=["hc"])
    assert list(deep["statistics"]) == ["hc"]
    assert deep["statistics"]["hc"]["log10_p"] == pytest.approx(np.log10(2) - 5000)


def request(kind, data, **parameters):
    return {
        "family": {"kind": kind, **parameters},
        "rows" if np.ndim(data[:1]) == 2 else "values": data,
    }


ROWS = [[0, 1], [0, 2]]
BAD = [
    (request("p_values", [0.01, 7.3]), "/values/1", "neg_log10_p"),
    (request("p_values", [0.01, NAN]), "/values/1", "nan"),
    (request("p_values", [0.01, None]), "/values/1", "number"),
    (request("normal", [0.01, "NA"]), "/values/1", "number"),
    (request("normal", [0.01, float("inf")]), "/values/1", "inf"),
    (request("normal", []), "/values", "1 to"),
    (request("normal", ROWS), "/rows", "takes values"),
    (request("normal", [1], r=0.2, mean=2), "/family/mean", "only one"),
    (request("normal", [1], r=-1), "/family/r", "-1"),
    (request("normal", [1], variance=2), "/family/variance", "Unknown"),
    (request("normal", [1]) | {"statistics": ["ks"]}, "/statistics/0", "berk_jones"),
    ({"family": {"kind": "normal"}}, "/values", "one observation"),
    ({"family": {"kind": "normal"}, "neg_log10_p": [1]}, "/neg_log10_p", "p_values family"),
    ({"family": {"kind": "p_values"}, "neg_log10_p": [-1]}, "/neg_log10_p/0", "negative"),
    (request("poisson", [1]), "/family/kind", "low_rank"),
    (request("heteroscedastic_normal", [1, 2], variance=2), "/family/r", "or mean"),
    (request("heteroscedastic_normal", [1], variance=2, r=0.1), "/family/r", "n is 1"),
    (request("heteroscedastic_normal", [1, 2], variance=0, r=0.1), "/family/variance", "positive"),
    (request("multivariate_normal", [1, 2], direction=[1, 0]), "/values", "takes rows"),
    (request("multivariate_normal", ROWS), "/family/direction", "needed"),
    (request("multivariate_normal", ROWS, direction=[0, 0]), "/family/direction", "zero"),
    (request("multivariate_normal", ROWS, direction=[1, 0, 0]), "/rows/0", "direction has 3"),
    (request("multivariate_normal", [[1, 2], [1]], direction=[1, 0]), "/rows/1", "1 entries"),
    (
        request("multivariate_normal", ROWS, direction=[1, 0], covariance=[[1, 2], [2, 1]]),
        "/family/covariance",
        "not positive definite",
    ),
    (
        request("multivariate_normal", ROWS, direction=[1, 0], covariance=[[1, 0.5], [0, 1]]),
        "/family/covariance/0/1",
        "not symmetric",
    ),
    (request("brownian_drift", ROWS, drift=[1, 2]), "/family/drift/0", "start at 0"),
    (request("brownian_drift", [[1, 2]], drift=[0, 2]), "/rows/0/0", "start at 0"),
    (request("symmetric_clusters", ROWS, r=0.2, u=[1, 0], v=[1, 1]), "/family/v", "orthogonal"),
    (request("low_rank", ROWS, basis=[[1, 1], [2, 2]]), "/family/basis", "independent"),
    (
        request("equicorrelated", [[1, 2, 3]] * 2, r=0.1, rho=-0.6),
        "/family/rho",
        "positive definite",
    ),
    (request("block_model", ROWS, r=0.5), "/rows/1/1", "0 or 1"),
    (request("curie_weiss", ROWS, theta=0.5), "/rows/1/1", "spins"),
    (request("exponential", [1, -1], parametrization="rate"), "/values/1", "negative"),
    (request("exponential", [1]), "/family/parametrization", "needed"),
    (request("discrete", [2], null_pmf=[0.5, 0.5], signal_pmf=[0, 1]), "/values/0", "0 to 1"),
    (
        request("discrete", [0], null_pmf=[0.5, 0.4], signal_pmf=[0, 1]),
        "/family/null_pmf",
        "sum to 1",
    ),
    (request("custom", [0], null_log_ratio=[]), "/family/null_log_ratio", "empty"),
]


@pytest.mark.parametrize(("body", "pointer", "cause"), BAD)
def test_bad_input_is_named(client, body, pointer, cause):
    assert_refused(client, "/v1/mixture/test", body, pointer, cause)
