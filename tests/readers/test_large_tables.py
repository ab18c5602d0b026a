"""A table that is read in many pieces gives what it gives in one."""

import gzip

import numpy as np
import pytest
import pyzstd
from scipy import stats

from rareweak import InputError, io
from rareweak.io import text
from tests.readers.files import saved

Z = np.random.default_rng(1).normal(size=400).round(4)
ROWS = [f"1\t{k + 1}\trs{k}\tA\tG\tADD\t{z}\t." for k, z in enumerate(Z)]
TOP = "#CHROM\tPOS\tID\tREF\tALT\tTEST\tZ_STAT\tERRCODE"


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(text, "PIECE_BYTES", 300)


def glm(*inserted):
    """With more lines from line 302 on."""
    return "\n".join([TOP, *ROWS[:300], *inserted, *ROWS[300:], ""])


@pytest.mark.parametrize(
    "content",
    [
        glm(),
        glm().rstrip(),
        glm().replace("\n", "\r\n"),
        glm().replace("\n", "\r"),
        glm().replace("\n", "\t\n"),
        glm().replace("\t", " "),
        glm().replace("\t", " ").replace("rs300 ", "rs300   "),
        glm().replace("\t", ",").replace("rs300", '"rs300"'),
        glm("", "\t" * 7, "## a comment"),
        glm("\t" * 7),
        glm(*[""] * 700),
        gzip.compress(glm().encode()),
        pyzstd.compress(glm()[:999].encode()) + pyzstd.compress(glm()[999:].encode()),
    ],
    ids=range(13),
)
def test_every_row_is_read(tmp_path, content):
    dataset = saved(tmp_path, content)
    assert dataset.contents().shape[0] == 400
    found = io.read_scores(dataset)
    assert np.array_equal(found.values, Z)
    assert found.ids.to_list() == [f"rs{k}" for k in range(400)]
    assert found.variants["position"].to_list() == list(range(1, 401))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (glm(ROWS[0][:-2], ROWS[0] + "\t."), "line 302 has 7 cells"),
        (glm("", ROWS[0] + "\t."), "line 303 has 9 cells"),
        (glm("1 1 a A G  3 .").replace("\t", " "), "line 302 has 7 cells"),
        (glm("1\t1\ta\tA\tG\tADD\t1O\t."), "line 302, column 7 has '1O'"),
        (glm("1\t1\ta\tA\tG\tADD\t1O\t.").replace("\n", "\r\n"), "line 302, column 7"),
        (glm().replace("\n", "\t\n")[:-1] + "x\n", "line 401 has a cell beyond"),
        (glm().encode().replace(b"rs300", b"\xe9"), "UTF-8"),
        (pyzstd.compress(glm().encode())[:-9], "zstd file is damaged or cut short"),
    ],
    ids=range(8),
)
def test_a_late_fault_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        io.read_scores(saved(tmp_path, content))


def test_rows_of_other_tests_are_counted(tmp_path):
    content = glm(*["1\t1\ta\tA\tG\tAGE\t9\t."] * 50, "2\t7\t.\tC\tT\tADD\t3\t.")
    found = io.read_scores(saved(tmp_path, content))
    assert (len(found), found.ids[300], found.origin.format) == (401, "2:7:C:T", "plink2_glm")
    assert [(each.reason, each.count) for each in found.origin.left_out] == [
        ("TEST is not ADD", 50)
    ]


def test_a_matrix_and_a_column_of_it(tmp_path):
    p = stats.norm.sf(Z)
    rows = [f"{k},s{k},{z},{each}" for k, (z, each) in enumerate(zip(Z, p, strict=True))]
    dataset = saved(tmp_path, "\n".join([",id,z,p", *rows]))
    assert np.array_equal(io.read_matrix(dataset).values, np.column_stack([Z, p]))
    found = io.read_vector(dataset, column="p")
    assert (found.values.tolist(), found.ids[-1]) == (p.tolist(), "s399")


def test_the_limit_holds_over_all_pieces(tmp_path):
    with pytest.raises(InputError, match="limit of 5000 bytes"):
        io.read_scores(saved(tmp_path, gzip.compress(glm().encode()), limit=5000))
