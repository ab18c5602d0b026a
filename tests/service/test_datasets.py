import csv
import hashlib

import numpy as np
import pytest

from rareweak import InputError, cohorts, io
from rareweak_service.settings import ApiSettings
from rareweak_service.storage.database import Database
from rareweak_service.storage.datasets import DatasetStore
from rareweak_service.storage.tables import datasets
from tests.readers.files import vcf_text, write_genotypes
from tests.service.jobs import result, submit
from tests.service.server import (
    assert_refused,
    post,
    problem,
    running_service,
    running_worker,
    upload,
    upload_text,
)

X = np.random.default_rng(1).choice([0, 1, 2, np.nan], (40, 6), p=[0.5, 0.3, 0.15, 0.05])
LABELS = np.arange(40) % 3 == 0


def table(values, rows, columns):
    lines = [["id", *columns], *([row, *line] for row, line in zip(rows, values, strict=True))]
    return "".join(",".join(map(str, line)) + "\n" for line in lines)


def labels_text(case=1, control=0, header="id,status"):
    """Backwards, without p0 and with a stranger."""
    rows = [f"p{k},{case if LABELS[k] else control}" for k in range(39, 0, -1)]
    return "\n".join([header, *rows, f"stranger,{case}"])


@pytest.fixture(scope="module")
def genotypes(client, tmp_path_factory):
    folder = tmp_path_factory.mktemp("genotypes")
    ids, sites = [f"p{k}" for k in range(40)], [f"rs{k}" for k in range(6)]
    return {
        "plink": upload(client, *write_genotypes(folder, X)),
        "vcf": upload(client, folder / "cohort.vcf"),
        "rows": upload_text(client, table(X, ids, sites)),
        "columns": upload_text(client, table(X.T, sites, ids)),
    }


def test_a_dataset_is_named_by_its_content_until_it_is_deleted(client):
    text = b"snp,z\na,1.5\nb,-3\n"
    created = client.post("/v1/datasets", content=iter([text[:7], text[7:]]))
    path, stored = created.headers["location"], created.json()
    assert stored["id"] == hashlib.sha256(text).hexdigest()
    assert (stored["shape"], stored["row_names"], stored["column_names"]) == (
        [2, 1],
        ["a", "b"],
        ["z"],
    )
    assert client.post("/v1/datasets", files={"file": ("../../z.csv", text)}).json() == stored
    assert client.get(path).json() == stored
    assert stored["id"] in [
        each["id"] for each in client.get("/v1/datasets?limit=1000").json()["datasets"]
    ]
    request = {"family": {"kind": "normal"}, "seed": 1}
    by_id = request | {"values": {"dataset": stored["id"]}}
    found = post(client, "/v1/mixture/test", **by_id)
    columns = {"id": ["snp"], "value": ["z"]}
    assert found.pop("inputs") == [
        {"field": "values", "format": "table", "columns": columns, "left_out": []}
    ]
    assert found == post(client, "/v1/mixture/test", **request, values=[1.5, -3])
    assert client.delete(path).status_code == 204
    problem(client.get(path), 404)
    problem(client.post("/v1/mixture/test", json=by_id), 404)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"content": b""}, "empty"),
        ({"content": b"1,2\n3\n4,5\n"}, "line 2"),
        ({"files": [("file", ("a.csv", b"1")), ("file", ("b.csv", b"2"))]}, "one file"),
        (
            {
                "content": b"--x\r\nnonsense",
                "headers": {"Content-Type": "multipart/form-data; boundary=x"},
            },
            "form",
        ),
        ({"content": b"1", "headers": {"Content-Type": "multipart/form-data"}}, "form"),
    ],
)
def test_a_bad_upload_is_refused(client, options, cause):
    assert cause in problem(client.post("/v1/datasets", **options), 422)["detail"]


@pytest.mark.parametrize("form", ["plink", "vcf", "rows", "columns"])
def test_every_form_of_a_cohort_is_joined_by_id(client, genotypes, form):
    labels = upload_text(client, labels_text())
    found = post(
        client, "/v1/cohort/test", x=genotypes[form], labels=labels, counted="minor", seed=1
    )
    expected = cohorts.test(X[1:], LABELS[1:], counted="minor", seed=1)
    assert {name: s["p_value"] for name, s in found["statistics"].items()} == {
        name: s.p_value for name, s in expected.statistics.items()
    }
    assert found["top_sites"][0]["site"] == f"rs{expected.top_sites[0].site}"
    assert found["top_sites"][0].get("allele") == ("G" if form in ("plink", "vcf") else None)
    (join,) = found["joins"]
    assert (join["matched"], join["only_first"], join["unmatched"]) == (39, 1, ["p0", "stranger"])


@pytest.mark.parametrize(
    ("text", "details"),
    [
        (labels_text(2, 1), {}),
        (labels_text("1.000e+00", "0.000e+00"), {}),
        (labels_text("TRUE", "FALSE"), {}),
        (labels_text("Case", "control"), {}),
        (labels_text("1.0", "0.0", header=""), {}),
        (labels_text("M3", "M1") + "\np0,NA", {"case": "M3", "column": "Status"}),
        (labels_text(2, 1, "#IID,status") + "\np0,0\nother,-9", {}),
        (labels_text(2, 1, "#IID,status") + "\np0,0", {"case": "2.0"}),
        (labels_text(2, 1, "IID,status") + "\np0,0", {"case": "2", "control": "1"}),
        (labels_text("a", "b", "who,status") + "\np0,c", {"case": "a", "control": ["b"]}),
        (
            "".join(f"0 p{k} 0 0 1 {1 + int(LABELS[k])}\n" for k in range(1, 40)),
            {"column": "PHENO4"},
        ),
    ],
)
def test_codings_of_labels(client, genotypes, text, details):
    labels = upload_text(client, text) | details
    found = post(
        client, "/v1/cohort/test", x=genotypes["plink"], labels=labels, sites=["rs2", "rs9"]
    )
    assert (found["cases"], found["controls"], found["n"]) == (13, 26, 1)
    assert found["joins"][1]["unmatched"][0] == "rs9"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (labels_text("ill", "well"), "which value is the case"),
        (labels_text(2, 1) + "\np0,0", "'0' (1), '1' (26), '2' (14)"),
        (labels_text() + "\np3,0", "'p3' more than once"),
        (labels_text().replace("p", "P"), "none of the ids"),
        ("1\n0\n" * 20, "labels has no ids"),
        ("id,a,b\np1,0,1\np2,1,0\n", "'a', 'b'"),
    ],
)
def test_labels_that_cannot_be_used(client, genotypes, text, cause):
    body = {"x": genotypes["vcf"], "labels": upload_text(client, text)}
    assert_refused(client, "/v1/cohort/test", body, "/labels", cause)


def test_strata_are_joined_too(client, genotypes):
    strata = upload_text(
        client, "id,centre\n" + "".join(f"p{k},{'ab'[k % 2]}\n" for k in range(38, -1, -1))
    )
    request = {"labels": LABELS.tolist(), "seed": 1}
    found = post(client, "/v1/cohort/test", x=genotypes["rows"], strata=strata, **request)
    expected = cohorts.test(X[:39], LABELS[:39], strata=np.arange(39) % 2, seed=1)
    assert found["combined"]["p_value"] == expected.combined.p_value


def test_scores_and_models_are_joined_by_id(client):
    matrix = np.array([[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]])
    z, named = (
        upload_text(client, "c,0.2\nd,9\na,2.5\n"),
        upload_text(client, table(matrix[::-1], "cba", "abc")),
    )
    found = post(client, "/v1/sets/test", z=z, correlation=named, seed=1)
    assert found.pop("joins")[0]["unmatched"] == ["d", "b"]
    assert [(each["field"], *each["left_out"][0].values()) for each in found.pop("inputs")] == [
        ("z", "sites", "not in correlation", 1),
        ("correlation", "sites", "not in z", 1),
    ]
    assert found.pop("note") == "Left out 1 (not in correlation): d, with z = 9."
    assert found == post(
        client, "/v1/sets/test", z=[0.2, 2.5], correlation=[[1, 0.1], [0.1, 1]], seed=1
    )

    q = matrix - np.eye(3)
    model = {"kind": "dense", "q": upload_text(client, table(q, "abc", "abc"))}
    model["field"] = upload_text(client, "b,0.5\nc,-1\na,0\n")
    rows = upload_text(client, table([[1, 0], [0, 0], [1, 1]], "cab", ["one", "two"]))
    found = post(client, "/v1/ising/batch", x=rows, model=model, seed=1)
    assert found.pop("row_names") == ["one", "two"]
    assert [each["field"] for each in found.pop("inputs")] == ["x", "model.q", "model.field"]
    listed = {"kind": "dense", "q": q.tolist(), "field": [0, 0.5, -1]}
    assert found == post(client, "/v1/ising/batch", x=[[0, 1, 1], [0, 1, 0]], model=listed, seed=1)
    assert_refused(client, "/v1/ising/test", {"x": z, "model": model}, "/x", "lacks 1 of the sites")


def test_a_sparse_file_is_a_model_and_a_fit_is_refused_as_one(client):
    q = upload_text(client, "%%MatrixMarket matrix coordinate real symmetric\n3 3 1\n2 1 0.9\n")
    rows = post(client, "/v1/ising/sample", model={"kind": "dense", "q": q}, count=2000, seed=1)[
        "samples"
    ]
    model = post(client, "/v1/ising/fit", x=rows)["model"]
    assert (model["rows"], model["cols"]) == ([0], [1])
    assert model["values"] == pytest.approx([0.9], abs=0.15)
    assert_refused(client, "/v1/ising/test", {"x": rows[0], "model": model}, "/model", "reference")
    assert (
        post(client, "/v1/ising/test", x=rows[0], reference=rows)["combined"]["method"]
        == "held_out"
    )


def test_files_inside_a_model_or_a_family_are_inputs(client):
    pairs = upload_text(client, "i,j,q\n0,1,0.3\n1,2,0.4\n")
    model = {
        name: pairs | {"column": c} for name, c in [("rows", "i"), ("cols", "j"), ("values", "q")]
    }
    for path, body in [("test", {"x": [1, 0, 1]}), ("describe", {}), ("sample", {})]:
        found = post(client, f"/v1/ising/{path}", model=model | {"kind": "sparse"}, **body)
        assert [each["field"] for each in found["inputs"]] == [f"model.{name}" for name in model]
        assert found["n"] == 3
    graph = {"kind": "graph", "theta": 0.3, "edges": upload_text(client, "from,to\n0,1\n1,2\n")}
    found = post(client, "/v1/ising/test", model=graph, x=[1, 0, 1, 1])
    assert (found["n"], found["inputs"][0]["field"]) == (4, "model.edges")
    null = upload_text(client, "".join(f"{k / 9}\n" for k in range(1, 99)))
    family = {"kind": "custom", "null_log_ratio": null}
    found = post(client, "/v1/mixture/test", family=family, values=pairs | {"column": "q"})
    assert [each["field"] for each in found["inputs"]] == ["values", "family.null_log_ratio"]


@pytest.fixture
def stored(tmp_path):
    """Uploads a table. One that `is_old` is described as the first release did it."""
    settings = ApiSettings(data_dir=tmp_path)
    database = Database(settings)
    database.migrate_when_up()
    store = DatasetStore(database, settings)

    def add(content, is_old=False):
        (tmp_path / "upload").write_text(content)
        added = store.add("", {"": tmp_path / "upload"}, 2**20).id
        if is_old:
            described = b'{"format":"table","shape":[2,4],"row_names":["a","b"]}'
            with database.engine.begin() as connection:
                connection.execute(datasets.update().values(description=described))
        return store.open("", added)

    yield add
    database.engine.dispose()


def test_a_fam_that_was_stored_as_a_table_still_gives_labels(stored):
    fam = "f a 0 0 1 2\nf b a 0 2 1\n"
    with pytest.raises(InputError, match="PHENO4"):
        io.read_labels(stored(fam))
    assert io.read_labels(stored(fam, is_old=True)).values.to_list() == [1, 0]
    with pytest.raises(InputError, match="PHENO4"):  # nobody's father is also their mother
        io.read_labels(stored("f a 1 1 1 2\nf b 2 1 2 1\n", is_old=True))


def test_a_table_that_the_first_release_stored_serves_as_any_other(stored):
    sets = stored("pathway,probe,hit\nA,x,rs1\nA,y,rs2\n", is_old=True)
    assert io.read_sets(sets, column="hit").members == {"A": ["rs1", "rs2"]}
    annotations = stored("rs1 A lof\nrs2 A lof\n", is_old=True)
    assert io.read_sets(annotations).members == {"A": ["rs1", "rs2"]}
    weights = stored("rs1 0.5\nrs2 2\n", is_old=True)
    assert io.read_weights(weights).table.rows() == [("rs1", 0.5), ("rs2", 2)]


@pytest.mark.parametrize("header", ["", "#chrom\tstart\tend\tname\n"])
def test_regions_without_a_name_are_bed(stored, header):
    content = header + "1\t100\t200\tA\n"
    for is_old in (False, True):
        found = io.read_regions(stored(content, is_old=is_old))
        assert (found.spans, found.may_start_earlier) == ([("A", "1", 101, 200)], False)


def test_one_line_of_words_can_be_uploaded(stored):
    assert io.read_masks(stored("M1 LoF\n")).categories == {"M1": ["LoF"]}
    assert io.read_masks(stored("M1 LoF,missense\n")).categories == {"M1": ["LoF", "missense"]}
    assert io.read_site_list(stored("rs1\n")).ids.to_list() == ["rs1"]
    assert io.read_people_list(stored("smith ann\n")).ids.to_list() == ["ann"]
    assert io.read_sets(stored("A\trs1\n")).members == {"A": ["rs1"]}
    with pytest.raises(InputError, match="a header, but no rows"):
        stored("id,status\n")


def test_names_stay_text_in_tables(client):
    names = ["=1+1", "@SUM(A1)", "-2", "a\tb", 'c,"d"\n+e', "f\r=g", " =h"]
    job = {"kind": "scan", "z": [1.0], "independent": True, "sites": ["+site"]}
    path = submit(client, job | {"sets": [{"id": name, "sites": ["+site"]} for name in names]})
    assert [row["id"] for row in result(client, path).json()["sets"]] == names
    for wanted, delimiter in [("csv", ","), ("tsv", "\t")]:
        text = result(client, path, format=wanted).text
        rows = list(csv.DictReader(text.splitlines(True), delimiter=delimiter))
        assert [row["id"] for row in rows] == [
            "'=1+1",
            "'@SUM(A1)",
            "'-2",
            *names[3:5],
            "f =g",
            "' =h",
        ]
        assert {row["leading_sites"] for row in rows} == {"'+site"}


def test_workers_elsewhere_read_datasets_through_fsspec(postgres, tmp_path):
    """A chained URL is no local folder to fsspec, so the worker fetches its own copy."""
    shared = {
        "database_url": postgres.new_database(),
        "storage_url": f"simplecache::file://{tmp_path}/bucket",
    }
    with running_service(ready="/healthz", worker=False, **shared) as client:
        data = upload(client, *write_genotypes(tmp_path, X))
        job = {
            "kind": "scan",
            "x": data,
            "labels": LABELS.tolist(),
            "windows": {"width": 300, "step": 300},
        }
        path = submit(client, job)
        assert (
            "still needs it"
            in problem(client.delete(f"/v1/datasets/{data['dataset']}"), 409)["detail"]
        )
        with running_worker(data_dir=tmp_path / "elsewhere", **shared):
            assert [row["sites_used"] for row in result(client, path).json()["sets"]] == [3, 3]
        assert list((tmp_path / "elsewhere" / "copies").glob("*/bed"))
        client.delete(f"/v1/datasets/{data['dataset']}").raise_for_status()
        assert list((tmp_path / "bucket").iterdir()) == []


def test_labels_beside_the_sites_are_not_tested_as_one(client):
    data = upload_text(
        client, "id,a,status,b\n" + "".join(f"p{k},{k % 3},{k % 2},{k // 9}\n" for k in range(18))
    )
    found = post(client, "/v1/cohort/test", x=data, labels=data | {"column": "status"})
    assert {site["site"] for site in found["top_sites"]} == {"a", "b"}


def test_an_association_file_and_a_panel_with_awkward_variants(client):
    head = "#CHROM POS ID REF ALT LOG10_P\n"
    z = upload_text(client, head + "1 5 two A C 1\n1 7 . A G inf\n1 9 one A T 0.5\n")
    records = [("1", 5, "two", "A", "C,T"), ("1", 7, ".", "A", "G"), ("1", 9, "one", "A", "T")]
    panel = upload_text(
        client, vcf_text("abc", [(*record, "0/0", "0/1", "1/1") for record in records])
    )
    job = {"kind": "scan", "z": z, "panel": panel, "windows": {"width": 99}}
    (row,) = result(client, submit(client, job)).json()["sets"]
    assert (row["sites_used"], row["sites_dropped"], row["leading_sites"][0]) == (3, 0, "1:7:A:G")
    body = {"family": {"kind": "p_values"}, "values": z}
    assert_refused(client, "/v1/mixture/test", body, "/values", "name one as the column")
