"""Genotype files as uploads and from the command."""

import hashlib
import json

import numpy as np
import polars as pl
import pytest
import pyzstd

from rareweak import cohorts
from tests.readers.files import vcf_text, write_bgen, write_pgen
from tests.service.command import output
from tests.service.server import post, problem, running_service, upload

X = np.random.default_rng(1).choice([0, 1, 2, np.nan], (40, 6), p=[0.6, 0.25, 0.1, 0.05])
PEOPLE, LABELS = [f"p{k}" for k in range(40)], [k % 2 for k in range(40)]


def expected(x):
    return cohorts.test(x, LABELS, counted="minor", seed=1).combined.p_value


def p_value(client, x, **options):
    answer = post(client, "/v1/cohort/test", x=x, labels=LABELS, seed=1, **options)
    return answer["combined"]["p_value"]


def write_compressed_pgen(folder, x):
    pgen, psam, pvar = write_pgen(folder, x)
    pvar.with_suffix(".pvar.zst").write_bytes(pyzstd.compress(pvar.read_bytes()))
    pvar.unlink()
    return [pgen, psam, pvar.with_suffix(".pvar.zst")]


@pytest.mark.parametrize("write", [write_pgen, write_compressed_pgen, write_bgen])
def test_companions_are_one_dataset_named_by_their_content(client, tmp_path, write):
    paths = write(tmp_path, X)
    x = upload(client, *reversed(paths))
    digests = "".join(hashlib.sha256(path.read_bytes()).hexdigest() for path in paths)
    assert x["dataset"] == hashlib.sha256(digests.encode()).hexdigest()
    stored = client.get(f"/v1/datasets/{x['dataset']}").json()
    assert (stored["format"], stored["shape"]) == (paths[0].suffix[1:], [40, 6])
    assert p_value(client, x) == expected(X)
    labels = ("--labels", paths[1], "--label-column", "status")
    for where in ((), ("--url", client.base_url)):
        text = output("test", "--x", paths[0], *labels, "--seed", 1, "--format", "json", *where)
        assert json.loads(text)["combined"]["p_value"] == expected(X)


def test_a_bgen_alone_needs_ids_of_its_own(client, tmp_path):
    named, unnamed = write_bgen(tmp_path, X, "named", PEOPLE)[0], write_bgen(tmp_path, X)[0]
    assert p_value(client, upload(client, named)) == expected(X)
    answer = client.post("/v1/datasets", content=unnamed.read_bytes())
    assert "needs its .sample" in problem(answer, 422)["detail"]


def test_the_commands_options_choose_the_calls(tmp_path):
    whole = np.nan_to_num(X).astype(int)
    records = [
        ("1", k + 1, f"rs{k}", "A", "G", *(f"{c // 2}/{min(c, 1)}:{abs(c - 0.05)}" for c in site))
        for k, site in enumerate(whole.T)
    ]
    (tmp_path / "a.vcf").write_text(vcf_text(PEOPLE, records, "GT:DS", {"rs0": "q10"}))
    _, psam, _ = write_pgen(tmp_path, np.abs(whole - 0.05))
    labels = ("--labels", psam, "--label-column", "status", "--seed", 1, "--format", "json")

    def answer(name, *options):
        return json.loads(output("test", "--x", tmp_path / name, *labels, *options))

    found = answer("a.vcf")
    assert found["combined"]["p_value"] == expected(whole[:, 1:])
    failed = {"what": "sites", "reason": "failed FILTER", "count": 1}
    assert found["inputs"][0]["left_out"] == [failed]
    assert answer("a.vcf", "--keep-filtered")["combined"]["p_value"] == expected(whole)
    assert answer("study", "--hard-calls")["combined"]["p_value"] == expected(whole)
    of_dosages = answer("a.vcf", "--dosages")
    assert of_dosages["inputs"][0]["columns"] == {"calls": ["DS"]}
    assert of_dosages["statistics"]["skat"]["value"] != found["statistics"]["skat"]["value"]


def test_a_maf_with_unknown_classes_is_stored_and_asks_for_classes(client, tmp_path):
    rows = [f"FLT3\t{'ITD' if k % 2 else 'Silent'}\tp{k:02}\n" for k in range(40)]
    header = "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\n"
    (tmp_path / "a.maf").write_text(header + "".join(rows))
    x = upload(client, tmp_path / "a.maf")
    answer = client.post("/v1/cohort/test", json={"x": x, "labels": LABELS})
    assert "'ITD' (20 rows)" in problem(answer, 422)["detail"]
    assert p_value(client, x | {"classes": ["ITD"]}) < 1e-6


def test_a_copy_that_counted_haploid_calls_once_is_replaced(tmp_path):
    """Version 0.1.0 kept a byte for each call in copies/ID, where 8 marked a haploid one."""
    x = np.nan_to_num(X).astype(int)
    x[::2] = 2 * (x[::2] > 0)
    cells = np.array([["0", "", "1"], ["0/0", "0/1", "1/1"]])[np.arange(40) % 2, x.T]
    records = [("X", k + 1, f"rs{k}", "A", "G", *site) for k, site in enumerate(cells)]
    (tmp_path / "a.vcf").write_text(vcf_text(PEOPLE, records))
    with running_service(data_dir=tmp_path / "data") as client:
        reference = upload(client, tmp_path / "a.vcf")
        copy = tmp_path / "data" / "copies" / reference["dataset"]
        copy.mkdir()
        old = x.copy()
        old[::2] = np.where(x[::2], 1 + 4 + 8, 8)
        (copy / "calls").write_bytes(old.T.astype(np.int8).tobytes())
        pl.DataFrame({"id": PEOPLE}).write_parquet(copy / "individuals")
        columns = ["chromosome", "position", "id", "other", "counted"]
        pl.DataFrame([r[:5] for r in records], columns, orient="row").write_parquet(copy / "sites")
        (copy / "done").touch()
        assert p_value(client, reference, adjust_for_sex=False) == expected(x)
        assert not (copy / "calls").exists()
