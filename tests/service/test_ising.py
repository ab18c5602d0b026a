import csv
import dataclasses
import json

import numpy as np
import pytest

from rareweak import ising
from tests.service.server import post, without_nones
from tests.support import real_data, reference


@pytest.mark.parametrize("case", reference("ising_tests.json"))
def test_reference_answers(client, case):
    answer = post(client, "/v1/ising/test", x=case["x"], model=case["model"], seed=1)
    simulated = case["model"]["kind"] == "dense" and answer["n"] > 20
    for name, expected in case["expected"].items():
        found, p = answer["statistics"][name], expected["p_value"]
        assert found["value"] == pytest.approx(expected["value"], rel=1e-9)
        drawn = "splitting" if p < 1e-5 else "simulation"
        assert found["method"] == (drawn if simulated else "exact")
        if not simulated:
            assert found["p_value"] == pytest.approx(p, rel=1e-6, abs=0)
        elif p < 1e-5:
            assert 0.5 < found["p_value"] / p < 2
        else:
            error = np.sqrt(p * (1 - p) / answer["calibration"]["effective_draws"])
            assert abs(found["p_value"] - p) < 3.5 * error


def test_real_haplotypes(client):
    answer = post(
        client,
        "/v1/ising/batch",
        **json.loads(real_data("lct_ising/batch_request.json").read_text()),
    )
    with real_data("lct_ising/expected.tsv").open() as file:
        expected = list(csv.DictReader(file, delimiter="\t"))
    for row, truth in zip(answer["rows"], expected, strict=True):
        magnetization, centered = row["statistics"]["magnetization"], row["statistics"]["centered"]
        found = [magnetization["value"], centered["value"], magnetization["p_value"]]
        wanted = [float(truth[name]) for name in ("magnetization", "centered", "magnetization_p")]
        np.testing.assert_allclose(found, wanted, rtol=1e-5)


N = 24
FIELD = np.linspace(-1, 1, N).tolist()
PAIRS = {"rows": [0, 5, 23], "cols": [1, 2, 4], "values": [0.5, -0.2, 1]}
Q = (np.eye(N, k=2) + np.eye(N, k=-2)) * 0.3
KINDS = [
    ({"kind": "independent"}, ising.independent(n=N)),
    ({"kind": "independent", "probability": 0.2}, ising.independent(n=N, probability=0.2)),
    ({"kind": "independent", "probability": [0.2]}, ising.independent(n=N, probability=0.2)),
    ({"kind": "curie_weiss", "theta": 1, "field": [0.1]}, ising.curie_weiss(1, n=N, field=0.1)),
    ({"kind": "cycle", "theta": 1, "field": FIELD}, ising.cycle(1, n=N, field=FIELD)),
    (
        {"kind": "graph", "theta": 0.1, "edges": [{"source": 3, "target": 9}]},
        ising.graph(0.1, [(3, 9)], n=N),
    ),
    ({"kind": "lattice", "theta": 1, "shape": [4, 6]}, ising.lattice(1, [4, 6])),
    (
        {"kind": "regular", "theta": 0.5, "degree": 9, "graph_seed": 4},
        ising.regular(0.5, 9, n=N, graph_seed=4),
    ),
    (
        {"kind": "erdos_renyi", "theta": 0.5, "edge_probability": 0.3, "graph_seed": 4},
        ising.erdos_renyi(0.5, 0.3, n=N, graph_seed=4),
    ),
    ({"kind": "dense", "q": Q.tolist(), "field": FIELD}, ising.from_matrix(Q, field=FIELD)),
    (
        {"kind": "sparse", **PAIRS, "convention": "zero_one"},
        ising.from_pairs(**PAIRS, n=N, convention="zero_one"),
    ),
]


@pytest.mark.parametrize(("spec", "model"), KINDS)
def test_every_kind_answers_as_the_library_does(client, spec, model):
    options = {"seed": 3, "draws": 999, "alternative": "two_sided", "level": 0.3}
    samples = post(client, "/v1/ising/sample", model=spec, count=3, seed=2, signal=FIELD)["samples"]
    assert samples == ising.sample(model, 3, seed=2, signal=FIELD).samples.tolist()
    tested = post(client, "/v1/ising/test", x=samples[0], model=spec, **options)
    assert tested == without_nones(dataclasses.asdict(ising.test(samples[0], model, **options)))
    batched = post(client, "/v1/ising/batch", x=samples, model=spec, **options)
    assert batched == dataclasses.asdict(
        ising.batch(samples, model, **options), dict_factory=without_nones
    )
    described = post(client, "/v1/ising/describe", model=spec | {"n": N}, **options)[
        "critical_values"
    ]
    expected = ising.describe(model, **options).critical_values
    assert described["centered"]["upper"] == expected["centered"].upper


def test_the_three_codings_are_one_vector(client):
    ups = [True, False, True, True]
    codings = (ups, [int(up) for up in ups], [1.0 if up else -1.0 for up in ups])
    answers = [
        post(client, "/v1/ising/test", x=x, model={"kind": "cycle", "theta": 1}, seed=1)
        for x in codings
    ]
    assert answers[0] == answers[1] == answers[2]


@pytest.mark.parametrize(("spin", "p_value"), [(1, 2**-30), (0, 1)])
def test_a_constant_vector_is_a_valid_test(client, spin, p_value):
    answer = post(client, "/v1/ising/test", x=[spin] * 30, model={"kind": "independent"})
    assert answer["statistics"]["magnetization"]["p_value"] == pytest.approx(
        p_value, rel=1e-9, abs=0
    )


@pytest.mark.parametrize("x", [[1, 1], [0, 1]])
def test_a_huge_field_overflows_nothing(client, x):
    answer = post(client, "/v1/ising/test", x=x, model={"kind": "independent", "field": [800, 1]})
    up = 1 / (1 + np.exp(-2))
    assert answer["statistics"]["magnetization"]["p_value"] == pytest.approx(up if x[0] else 1)


def test_integers_may_be_written_as_r_writes_them(client):
    answer = post(
        client, "/v1/ising/sample", model={"kind": "independent", "n": 1e1}, count=2.0, seed=1e5
    )
    assert (answer["seed"], np.shape(answer["samples"])) == (100_000, (2, 10))
