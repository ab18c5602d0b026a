"""From Python, files give the command's result."""

import gc
import json
import re
import subprocess
import sys

import numpy as np
import pytest

from rareweak import InputError, cohorts, data, io, ising, scans, sets
from rareweak.io import text
from rareweak_service.encoding import encode
from rareweak_service.problems import MalformedError
from rareweak_service.schemas.ising import IsingTestRequest
from rareweak_service.schemas.parsing import parse
from rareweak_service.schemas.references import DatasetRef, resolve
from tests.readers.files import saved, write_genotypes
from tests.service.command import output
from tests.support import ROOT, real_data

MAF = "Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\nTP53\tSplice_Site\tt1\n"


def command(*arguments):
    return json.loads(output(*arguments, "--seed", 1, "--format", "json"))


@pytest.fixture
def study(tmp_path, rng, monkeypatch):
    """PLINK's A1 is the major allele, and the labels are backwards and lack p0."""
    x = rng.binomial(2, 0.7, (60, 12))
    write_genotypes(tmp_path, x)
    rows = [f"p{k},{k % 2 + 1},{k // 30}\n" for k in range(59, 0, -1)]
    (tmp_path / "people.csv").write_text("".join(["id,status,centre\n", *rows]))
    (tmp_path / "genes.bed").write_text("chr1\t0\t500\tA\nchr1\t500\t1200\tB\n")
    monkeypatch.chdir(tmp_path)
    return x


def test_a_plink_cohort(study):
    labels = io.read_labels("people.csv", column="status")
    found = cohorts.test(io.read_genotypes("cohort"), labels, seed=1)
    options = ("--labels", "people.csv", "--label-column", "status")
    assert json.loads(encode(found)) == command("test", "--x", "cohort.bed", *options)
    by_hand = cohorts.test(2 - study[1:], np.arange(1, 60) % 2, seed=1)
    assert found.statistics["magnetization"].value == by_hand.statistics["magnetization"].value
    assert ({site.allele for site in found.top_sites}, found.joins[0].unmatched) == ({"A"}, ["p0"])


def test_the_scan_in_the_docs(study):
    (code,) = re.findall(r"```py\n(.*?)```", (ROOT / "docs/files.md").read_text(), re.DOTALL)
    exec(code, names := {})
    assert [row.sites_used for row in names["result"].sets] == [5, 7]
    assert json.loads(encode(names["result"])) == command(
        *("scan", "--x", "cohort", "--regions", "genes.bed"),
        *("--labels", "people.csv", "--label-column", "status"),
        *("--strata", "people.csv", "--strata-column", "centre"),
    )


def test_the_burden_of_lct():
    x, labels = real_data("lct_genotypes/LCT.bed"), real_data("lct_genotypes/lct_south.pheno")
    found = cohorts.test(io.read_genotypes(x), io.read_labels(labels), seed=1, smallest_p=1)
    assert abs(found.statistics["magnetization"].value) == pytest.approx(133.9, abs=0.05)
    assert json.loads(encode(found)) == command(
        "test", "--x", x, "--labels", labels, "--smallest-p", 1
    )


def test_a_vcfs_copy_lasts_as_long_as_its_genotypes(study):
    dataset = io.open_dataset("cohort.vcf")
    genotypes, copy = io.read_genotypes(dataset), dataset.scratch
    del dataset
    gc.collect()
    assert np.array_equal(genotypes, 2 - study)
    del genotypes
    gc.collect()
    assert not copy.exists()


def test_a_file_that_changes_is_read_again(tmp_path):
    for value in (1, 2):
        (tmp_path / "z.csv").write_text(f"id,z\na,{value}\nb,0\n")
        assert io.read_scores(tmp_path / "z.csv").values[0] == value


def test_labels_beside_the_sites_are_not_tested_as_one(tmp_path):
    rows = "".join(f"p{k},{k % 3},{k % 2},{k // 9}\n" for k in range(18))
    (path := tmp_path / "all.csv").write_text("id,a,Status,b\n" + rows)
    found = cohorts.test(io.read_genotypes(path), io.read_labels(path, column="status"))
    assert {site.site for site in found.top_sites} == {"a", "b"}


def test_scores_are_matched_by_id_and_cannot_lose_them_to_arithmetic():
    z = data.SiteScores([0.2, 9, 2.5], ["c", "d", "a"])
    ld = data.LabelledMatrix([[1, 0.8, 0.1], [0.8, 1, 0.3], [0.1, 0.3, 1]], "abc", "abc")
    found = sets.test(z, ld, seed=1)
    assert found.combined == sets.test([0.2, 2.5], [[1, 0.1], [0.1, 1]], seed=1).combined
    assert found.joins[0].unmatched == ["d", "b"]
    (row,) = scans.of_scores(z, data.GeneSets({"set": ["a", "c"]}), independent=True).sets
    assert row.leading_sites == ["a", "c"]
    with pytest.raises(TypeError):
        _ = -z


def test_a_model_keeps_the_ids_of_its_sites():
    q = np.array([[0, 0.8, 0.1], [0.8, 0, 0.3], [0.1, 0.3, 0]])
    field = data.LabelledVector([0.5, -1, 0], "bca")
    model = ising.from_matrix(data.LabelledMatrix(q, "abc", "abc"), field=field)
    turned = data.LabelledMatrix([[1, 0], [0, 0], [1, 1]], "cab", ["one", "two"])
    found = ising.batch(turned, model, seed=1)
    plain = ising.from_matrix(q, field=[0, 0.5, -1])
    assert found.rows == ising.batch([[0, 1, 1], [0, 1, 0]], plain, seed=1).rows
    assert found.row_names == ["one", "two"]
    pinned = ising.sample(model, signal=data.LabelledVector([99, -99, -99], "cab"))
    assert pinned.samples.tolist() == [[-1, -1, 1]]
    assert ising.fit(turned.transposed()).site_ids.to_list() == ["c", "a", "b"]
    with pytest.raises(InputError, match="lacks 1 of the sites"):
        ising.test(data.LabelledVector([1, 0, 1], "abz"), ising.cycle(0.2, n=3, field=field))


@pytest.mark.parametrize("content", ["id,a,b\nx,0,1\ny,1,1\n", MAF])
def test_describing_a_table_and_reading_it_parse_it_once(tmp_path, monkeypatch, content):
    reads, lines = [], text.whole_lines
    monkeypatch.setattr(text, "whole_lines", lambda *given: reads.append(given) or lines(*given))
    dataset = saved(tmp_path, content)
    assert dataset.contents().shape == list(io.read_matrix(dataset).shape)
    assert len(reads) == 1


def test_parsing_opens_nothing_and_resolving_names_the_field(tmp_path):
    model = {"kind": "dense", "q": {"dataset": "0" * 64}}
    request = parse(IsingTestRequest, json.dumps({"x": [1, 0], "model": model}).encode())
    assert isinstance(request.model.q, DatasetRef)
    resolved = resolve(request, lambda _id: saved(tmp_path, "id,a,b\na,0,1\nb,1,0\n"))
    assert resolved.model.q.column_ids.to_list() == ["a", "b"]
    with pytest.raises(MalformedError, match=r"model\.q: line 2") as caught:
        resolve(request, lambda _id: saved(tmp_path, "1,2\n3\n4,5\n", "ragged.txt"))
    assert caught.value.location == ("model", "q")


def test_polars_waits_for_a_file():
    script = "import sys, rareweak; rareweak.io, rareweak.scans; print('polars' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
