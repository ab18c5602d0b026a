"""Studies with covariates, traits and masks: the same from the command, a service and Python."""

import json
import sqlite3
from contextlib import closing

import polars as pl
import pytest

from rareweak import cohorts, io, scans
from rareweak_service.encoding import encode
from rareweak_service.storage import documents
from tests.readers.files import write_genotypes
from tests.service.command import output, refusal, run
from tests.service.jobs import result, state, submit
from tests.service.server import assert_refused, post, running_service, upload
from tests.support import ROOT

N = 120
STORED = ROOT / "tests" / "reference" / "stored_format_1.json"


@pytest.fixture
def study(tmp_path, rng, monkeypatch):
    write_genotypes(tmp_path, rng.binomial(2, 0.15, (N, 8)))
    people = {"IID": [f"p{k}" for k in range(N)], "centre": ["a", "b", "c"] * (N // 3)}
    people |= {name: rng.integers(2, size=N) for name in ("ill", "deaf", "ill,deaf")}
    people |= {name: rng.normal(size=N) for name in ("age", "ldl", "hdl")}
    frame = pl.DataFrame(people).with_columns(months=12 * pl.col("age"))
    frame.reverse().write_csv(tmp_path / "people.tsv", separator="\t")
    ids = " ".join(f"0_p{k}" for k in range(N))
    files = {
        "sets.txt": "A 1 100 rs0,rs1,rs2,rs3\nB 1 500 rs4,rs5,rs6,rs7\n",
        "anno.txt": "".join(f"rs{k} {'AB'[k // 4]} {['lof', 'mis'][k % 2]}\n" for k in range(8)),
        "masks.txt": "lof lof\nlof;mis lof,mis\n",
        "keep.txt": "".join(f"p{k}\n" for k in range(5, N)),
        "extract.txt": "rs0 rs1 rs2 rs4 rs5 rs6 rs7\n",
        "weights.txt": "".join(f"rs{k} {k + 1}\n" for k in range(8)),
        "fit_pred.list": "".join(f"{name} {tmp_path}/{name}.loco\n" for name in ("ldl", "ill")),
    }
    for name in ("ill", "ldl"):
        files[f"{name}.loco"] = f"FID_IID {ids}\n1 {' '.join(map(str, rng.normal(size=N)))}\n"
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    return tmp_path


def files(study, **options):
    return [each for name, file in options.items() for each in (f"--{name}", study / file)]


def test_a_whole_study_gives_one_answer_everywhere(client, study):
    people = study / "people.tsv"
    expected = scans.of_cohort(
        io.read_genotypes(study / "cohort.bed"),
        io.read_labels(people, column="ill"),
        io.read_sets(study / "sets.txt"),
        trait=io.read_trait(people, column="ldl"),
        covariates=io.read_covariates(people, columns=["age", "centre", "months"]),
        offset=io.read_offsets(study / "fit_pred.list"),
        keep=io.read_people_list(study / "keep.txt"),
        extract=io.read_site_list(study / "extract.txt"),
        weights=io.read_weights(study / "weights.txt"),
        annotations=io.read_annotations(study / "anno.txt"),
        masks=io.read_masks(study / "masks.txt"),
        max_frequency=[0.3, 0.5],
        condition_on=["rs7"],
        seed=1,
    )
    assert [row.status for row in expected.sets] == ["ok"] * 20
    command = [
        "scan",
        *files(study, x="cohort.bed", sets="sets.txt", keep="keep.txt", extract="extract.txt"),
        *files(study, weights="weights.txt", annotations="anno.txt", labels=people, trait=people),
        *["--covariates", people, "--covariate-columns", "age,centre,months", "--seed", 1],
        *["--label-column", "ill", "--trait-column", "ldl", "--max-frequency", "0.3,0.5"],
        *["--condition-on", "rs7", "--format", "json"],
    ]
    listed = files(study, masks="masks.txt", offset="fit_pred.list")
    here = run(*command, *listed)
    assert here.stdout.encode() == encode(expected) + b"\n", here.stderr
    assert "Dropped as collinear: 'months'" in here.stderr
    assert output(*command, *listed, "--url", client.base_url) == here.stdout
    spelled = ["--masks", "lof,lof;mis", "--offset", f"{study}/ill.loco,{study}/ldl.loco"]
    assert json.loads(output(*command, *spelled))["sets"] == json.loads(here.stdout)["sets"]


def test_columns_are_listed_by_columns_or_by_commas_that_no_header_has(client, study):
    x = upload(client, *(study / f"cohort.{suffix}" for suffix in ("bed", "bim", "fam")))
    people = upload(client, study / "people.tsv")

    def traits(**fields):
        job = {"kind": "scan", "x": x, "windows": {"width": 1000}} | fields
        return [each.get("name") for each in result(client, submit(client, job)).json()["traits"]]

    assert traits(labels=people | {"column": "ill,deaf"}) == [None]
    assert traits(labels=people | {"column": "deaf,ill"}) == ["deaf", "ill"]
    assert traits(trait=people | {"columns": ["ldl", "hdl"]}) == ["ldl", "hdl"]
    body = {"x": x, "trait": people | {"columns": ["ldl", "hdl"]}}
    assert_refused(client, "/v1/cohort/test", body, "/trait", "a scan several")


def test_lists_in_a_request(client, rng):
    x, trait = rng.uniform(0, 2, (40, 3)).tolist(), [None, *rng.normal(size=39)]
    fields = {
        "trait": trait,
        "covariates": [[k**0.5, "ab"[k % 2]] for k in range(39)] + [[None, "a"]],
        "offset": rng.normal(size=40).tolist(),
        "weights": [1, 2, 3],
        "annotations": ["lof", None, "mis"],
        "max_frequency": 0.5,
        "keep": list(range(30)),
        "seed": 1,
    }
    masks = [{"id": "M", "categories": ["lof", "mis"]}]
    answer = post(client, "/v1/cohort/test", x=x, masks=masks, **fields)
    assert answer == json.loads(encode(cohorts.test(x, masks={"M": ["lof", "mis"]}, **fields)))
    assert (answer["n"], answer["trait"]["individuals"], answer["best_mask"]) == (2, 29, "M:0.5")


def test_the_command_refuses_what_does_not_fit(study):
    scan = ["scan", *files(study, x="cohort.bed", sets="sets.txt", trait="people.tsv")]
    two = [*scan, "--trait-column", "ldl,hdl", "--offset"]
    assert "and not 'hdl'" in refusal(*two, study / "fit_pred.list")
    assert "one for each" in refusal(*two, study / "ldl.loco")
    assert "3 files for 2" in refusal(*two, "a,b,c")
    assert "for 'tall'" in refusal(*scan, "--trait-column", "ldl,tall")


def test_the_command_says_when_the_inflation_is_high(tmp_path, rng):
    sets = [{"id": str(k), "sites": [k]} for k in range(100)]
    for spread, is_high in ((2, True), (1, False)):
        request = {"z": (spread * rng.normal(size=100)).tolist(), "sets": sets, "independent": True}
        (tmp_path / "scan.json").write_text(json.dumps(request))
        assert ("The inflation is high" in run("scan", tmp_path / "scan.json").stderr) == is_high


def six(number):
    return float(f"{number:.6g}")


def test_what_format_1_stored_opens_whole_and_a_half_done_scan_starts_again(tmp_path):
    stored = json.loads(STORED.read_text())
    with running_service(ready="/healthz", data_dir=tmp_path, worker=False) as client:
        finished = [submit(client, each["request"]) for each in stored["finished"]]
        half_done = submit(client, stored["finished"][0]["request"])
    with closing(sqlite3.connect(tmp_path / "rareweak.sqlite")) as database, database:

        def store(path, role, content, changes):
            job = path.rpartition("/")[2]
            database.execute(f"UPDATE jobs SET format_version = 1, {changes} WHERE id = ?", [job])
            insert = "INSERT INTO documents (job, role, number, content) VALUES (?, ?, 0, ?)"
            database.execute(insert, [job, role, documents.compress(encode(content))])

        for path, each in zip(finished, stored["finished"], strict=True):
            store(path, "result", each["result"], "status = 'succeeded', done = total")
        store(half_done, "chunk", stored["chunk"], "done = 1, parts_per_chunk = 1")
    with running_service(data_dir=tmp_path) as client:
        for path, each in zip(finished, stored["finished"], strict=True):
            assert result(client, path).json() == each["result"]
            released = pl.read_csv(each["tsv"].encode(), separator="\t", null_values="NA")
            for name, separator in (("tsv", "\t"), ("csv", ",")):
                text = result(client, path, format=name).content
                table = pl.read_csv(text, separator=separator, null_values="NA")
                table = table.drop("chromosome", "start", "end", strict=False)
                assert table.equals(released.with_columns(pl.col(pl.Float64).map_elements(six)))
        assert result(client, finished[0], format="png").content.startswith(b"\x89PNG")
        assert b"<svg" in result(client, finished[0], format="svg").content
        report = result(client, finished[0], format="html").text
        assert "rareweak 0.1.0 · seed 1" in report
        assert "None of its sites are in the data." in report
        fresh = result(client, submit(client, stored["finished"][0]["request"]))
        assert result(client, half_done).content == fresh.content
        assert all("burden" in row["statistics"] for row in fresh.json()["sets"][:2])
        job = state(client, half_done)
        assert (job["format_version"], job["progress"]) == (2, {"done": 3, "total": 3})
