"""`locate`, `fit` and unknown models: one answer in Python, over HTTP, as jobs and as commands."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

from rareweak import io, ising
from rareweak_service.encoding import encode
from tests.service import command, jobs
from tests.service.server import assert_refused, post, upload
from tests.support import real_data

BOTH = ["theta", "field"]
N = 60
NAMES = [f"g{site}" for site in range(N)]
X = ising.sample(
    ising.cycle(0.4, n=N, field=-0.5), signal=3.0 * (np.arange(N) < 12), seed=1
).samples[0]
PAIRS = [(NAMES[site], NAMES[site + 1]) for site in range(N - 1)]
SETS = {"$\\bad{name$ <b>": NAMES[:12], "=1+1": [*NAMES[30:40], "absent"]}
OPTIONS = {"seed": 1, "draws": 499}


@pytest.fixture
def files(tmp_path):
    texts = {
        "x.csv": "gene,call\n"
        + "".join(f"{name},{x}\n" for name, x in zip(NAMES[:-1], X, strict=False)),
        "edges.tsv": "".join(f"{a}\t{b}\n" for a, b in PAIRS),
        "sets.gmt": "".join("\t".join([name, "na", *sites]) + "\n" for name, sites in SETS.items()),
        "z.csv": "gene,gc\n" + "".join(f"g{site},{site % 7}\n" for site in reversed(range(N))),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return [tmp_path / name for name in texts]


def test_files_give_one_answer_everywhere(client, files):
    x, edges, sets, z = files
    model = ising.graph(
        edges=io.read_edges(edges), unknown=BOTH, covariates=io.read_site_covariates(z)
    )
    ids = [upload(client, path) for path in files]
    sent = {
        "x": ids[0],
        "model": {"kind": "graph", "edges": ids[1], "unknown": BOTH, "covariates": ids[3]},
    }
    given = [
        "--x",
        x,
        "--edges",
        edges,
        "--covariates",
        z,
        "--unknown",
        "theta,field",
        "--format",
        "json",
    ]
    seeded = ["--seed", 1, "--draws", 499]
    for name, expected, fields, flags in (
        (
            "locate",
            ising.locate(io.read_spins(x), model, sets=io.read_sets(sets), **OPTIONS),
            {"sets": ids[2], **OPTIONS},
            ["--sets", sets, *seeded],
        ),
        ("test", ising.test(io.read_spins(x), model, **OPTIONS), OPTIONS, seeded),
        ("fit", ising.fit(io.read_spins(x), model), {}, []),
    ):
        answer = post(client, f"/v1/ising/{name}", **sent, **fields)
        job = jobs.submit(client, {"kind": f"ising_{name}", **sent, **fields})
        assert answer == json.loads(encode(expected)) == jobs.result(client, job).json()
        assert answer == json.loads(command.output(name, *given, *flags))
        assert [each["count"] for each in answer["inputs"][0]["left_out"]] == [1, 1]


def test_names_in_the_request_and_in_exports(client):
    edges = [{"source": a, "target": b, "weight": 2} for a, b in PAIRS]
    job = {
        "kind": "ising_locate",
        "x": [*X[:-1].tolist(), None],
        "sites": NAMES,
        "model": {"kind": "graph", "edges": edges, "theta": 0.4, "unknown": "field"},
        "sets": [{"id": name, "sites": sites} for name, sites in SETS.items()],
        **OPTIONS,
    }
    path = jobs.submit(client, job)
    best = jobs.result(client, path).json()["regions"][0]
    assert set(best["sites"]) == set(NAMES[:12])
    assert best["adjusted_p_value"] < 0.05
    assert jobs.result(client, path, format="tsv").text.splitlines()[2].startswith("'=1+1\t")
    ElementTree.fromstring(jobs.result(client, path, format="svg").text)


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ({"kind": "lattice", "shape": [6, 10], "periodic": False}, "map"),
        ({"kind": "spatial", "coordinates": [divmod(k, 6) for k in range(N)], "radius": 1}, "map"),
        (
            {"kind": "chain", "positions": list(range(N)), "chromosomes": [1] * 30 + ["X"] * 30},
            "track",
        ),
        ({"kind": "cycle"}, "track"),
        ({"kind": "regular", "degree": 3}, None),
    ],
)
def test_pictures(client, model, kind):
    body = {"x": X.tolist(), "model": model | {"unknown": BOTH}, "neighbourhoods": {"radii": [3]}}
    path = jobs.submit(client, {"kind": "ising_locate", **body, **OPTIONS})
    assert jobs.result(client, path).json().get("overview", {}).get("kind") == kind
    assert jobs.result(client, path, format="png").content.startswith(b"\x89PNG")


def test_fit_takes_one_row_with_or_without_its_brackets(client):
    model = {"kind": "cycle", "unknown": BOTH}
    flat, row = (
        post(client, "/v1/ising/fit", x=x, model=model) for x in (X.tolist(), [X.tolist()])
    )
    assert flat == row
    assert flat["estimates"]["theta"].keys() == {"value", "standard_error"}


@pytest.mark.parametrize(
    ("path", "body", "pointer", "cause"),
    [
        (
            "test",
            {"model": {"kind": "cycle", "unknown": BOTH}},
            "/model/unknown",
            "/v1/ising/locate",
        ),
        ("test", {"model": {"kind": "cycle"}}, "/model/theta", "required"),
        ("test", {"model": {"kind": "cycle", "theta": 1}, "sites": ["a"]}, "/sites", "1 names"),
        ("locate", {"model": {"kind": "cycle", "theta": 1}}, "/sets", "only one"),
        ("fit", {"model": {"kind": "cycle", "unknown": ["h"]}}, "/model/unknown/0", "theta"),
        ("fit", {}, "/x", "rows"),
    ],
)
def test_refusals(client, path, body, pointer, cause):
    assert_refused(client, f"/v1/ising/{path}", {"x": [1, 0, 1, 1], **body}, pointer, cause)


def test_the_endive_example():
    plants = real_data("endive/endive.tsv")
    given = [
        "--x",
        plants,
        "--column",
        "disease",
        "--up",
        "Y",
        "--coordinates",
        plants,
        "--radius",
        1,
    ]
    rows = {
        row["parameter"]: row for row in command.table("fit", *given, "--unknown", "theta,field")
    }
    assert float(rows["coupling"]["value"]) == pytest.approx(0.19956, abs=5e-6)
    assert float(rows["field"]["value"]) == pytest.approx(-0.39126, abs=5e-6)
    search = ["locate", *given, "--neighbourhoods", "1,2,3,4,6", "--seed", 1, "--draws", 999]
    conditional = command.table(*search, "--unknown", "theta,field")
    permuted = command.table(*search, "--theta", 0, "--unknown", "field")
    assert float(permuted[0]["adjusted_p_value"]) < 0.01
    assert float(conditional[0]["adjusted_p_value"]) > 0.1
