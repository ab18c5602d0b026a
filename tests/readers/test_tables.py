import bz2
import gzip
import zipfile

import numpy as np
import polars as pl
import pytest
import pyzstd
from hypothesis import given
from hypothesis import strategies as st

from rareweak import InputError, io, mixtures
from tests.readers.files import saved

CLEAN = "id,rs1,rs2\nann,0.5,1\nben,NA,-2e3\ncy,2,0\n"
VALUES = [[0.5, 1], [np.nan, -2000], [2, 0]]

AS_SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "aligned with spaces": CLEAN.replace(",", "   ").replace("\nb", "\n  b"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\nb", "\n\n,,\nb") + " \n,,\n",
    "title": "Calls of 2026\n\n" + CLEAN,
    "title with a comma": "Calls, final\n" + CLEAN,
    "title from a spreadsheet": "Calls of 2026,,\n" + CLEAN,
    "comments": "## made by hand, on Monday\n# a, b, c\n" + CLEAN,
    "upper-case header": CLEAN.replace("id", "ID"),
    "empty corner": CLEAN.removeprefix("id"),
    "R's write.table": '"rs1" "rs2"\n"ann" 0.5 1\n"ben" NA -2e3\n"cy" 2 0\n',
    "R's write.csv": '"","rs1","rs2"\n"ann",0.5,1\n"ben",NA,-2e3\n"cy",2,0\n',
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "no last line end": CLEAN.rstrip(),
    "empty for missing": CLEAN.replace("NA", ""),
    "PLINK's ids": "#FID IID rs1 rs2\nf ann 0.5 1\nf ben nan -2e3\ng cy 2 0\n",
    "pandas' index": ",id,rs1,rs2\n4,ann,0.5,1\n0,ben,,-2e3\n7,cy,2,0\n",
    "R's row numbers": '"","eid","rs1","rs2"\n"1","ann",0.5,1\n"2","ben",NA,-2e3\n"3","cy",2,0\n',
    "PLINK's .raw": "FID IID PAT MAT SEX PHENOTYPE rs1 rs2\n"
    "f ann 0 0 1 2 0.5 1\nf ben 0 0 2 1 NA -2e3\ng cy 0 0 1 1 2 0\n",
    "a typeset minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "a header that ends in empty cells": CLEAN.replace(",", "\t").replace("rs2", "rs2\t\t"),
    "rows that end in an empty cell": CLEAN.replace(",", "\t")
    .replace("\n", "\t\n")
    .replace("2\t\n", "2\n", 1),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "zstd": pyzstd.compress(CLEAN.encode()),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("way", AS_SAVED)
def test_a_table_as_people_save_it(tmp_path, way):
    found = io.read_genotypes(saved(tmp_path, AS_SAVED[way]))
    np.testing.assert_array_equal(found.values, VALUES)
    assert (list(found.row_ids), list(found.column_ids)) == (["ann", "ben", "cy"], ["rs1", "rs2"])
    np.testing.assert_array_equal(
        io.read_vector(saved(tmp_path, AS_SAVED[way]), column="RS2").values, [1, -2000, 0]
    )


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("1.5\n-2\n0\n", None),
        ("z\n1.5\n-2\n0\n", None),
        ("My scores\nz\n1.5\n-2\n0\n", None),
        ("1.5,-2,0\n", None),
        ("a,b,c\n1.5,-2,0\n", "abc"),
        ("a\t1.5\nb\t-2\nc\t0\n", "abc"),
        ("z\na\t1.5\nb\t-2\nc\t0\n", "abc"),
        ("Title\nSNP;Z\na;1,5\nb;-2\nc;0\n", "abc"),
        ("id,z\n7,1.5\n8,-2\n9,0\n", "789"),
        ("eid,z\n7,1.5\n8,-2\n9,0\n", "789"),
        (",0\n0,1.5\n1,-2\n2,0\n", None),
        ("z,MarkerName\n1.5,a\n-2,b\n0,c\n", "abc"),
        ("SNP TEST STAT\na ADD 1.5\na AGE 9\nb ADD -2\nc ADD 0\n", "abc"),
    ],
)
def test_vectors(tmp_path, content, ids):
    found = io.read_vector(saved(tmp_path, content), column="stat" if "STAT" in content else None)
    assert list(found.values) == [1.5, -2, 0]
    assert (None if found.ids is None else "".join(found.ids)) == ids


@given(
    st.integers(2, 60), st.integers(2, 5), st.sampled_from(",;\t "), st.booleans(), st.booleans()
)
def test_any_matrix_comes_back(tmp_path_factory, height, width, separator, header, ids):
    values = np.random.default_rng(height).normal(size=(height, width))
    rows = [[f"r{k}"] * ids + list(map(repr, row)) for k, row in enumerate(values.tolist())]
    top = [["id"] * ids + [f"c{k}" for k in range(width)]] * header
    text = "\n".join(separator.join(row) for row in top + rows)
    found = io.read_genotypes(saved(tmp_path_factory.mktemp("table"), text))
    assert np.array_equal(found.values, values)
    assert (found.row_ids is not None, found.column_ids is not None) == (ids, header)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode("utf-16-le"), "UTF-8"),
        (CLEAN.replace("ann", "anné").encode("latin-1"), "UTF-8"),
        (CLEAN[:-3], "line 4 has 2 cells"),
        (CLEAN.replace("ann,0.5,1", "ann,0.5"), "line 2 has 2 cells"),
        ("1,2,3\n4,5\n6,7,8\n", "line 2 has 2 cells"),
        ("4,5\n1,2,3\n6,7,8\n", "line 1 has 2 cells"),
        (CLEAN.replace("-2e3", "1O"), "line 3, column 3 has '1O'"),
        ("1,2\nl,3\n4,5\n", "line 2, column 1"),
        ("id\tz\na\t1,234\nb\t2\n", "'1,234'"),
        ("id\tz\na\t1,5\nb\t2.5\n", "'1,5', whose comma"),
        (CLEAN.encode("utf-16"), "UTF-16 text.*iconv"),
        (bz2.compress(CLEAN.encode()), "bzip2.*bunzip2"),
        (gzip.compress(b"X\n\0\0\0\3\0\4\3\1", mtime=0), "RDS.*readRDS"),
        (b"\x89HDF\r\n\x1a\n\0\0", "HDF5"),
        ("id,rs1\n", "no rows"),
        ("0,1\n0.5,1\n0.3,1\n", "pandas"),
        ("5.5x\n0.1\n0.2\n", "line 1, column 1"),
        ("1,2,x\n1,2,3\n4,5,6\n", "line 1, column 3"),
        (CLEAN + "Total,2.5,-1999\n", "Total"),
        ("\n\n", "empty"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 a workbook", "damaged"),
    ],
)
def test_a_fault_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        io.read_genotypes(saved(tmp_path, content))


@pytest.mark.parametrize("content", ["z\n1,5\n2,25\n", "pos,stat2\n1010,0.3\n"])
def test_a_vector_is_not_guessed_from_two_columns(tmp_path, content):
    with pytest.raises(InputError, match="2 columns"):
        io.read_scores(saved(tmp_path, content))


@pytest.mark.parametrize("content", ["rs1\t\nrs2\t0.1\nrs3\t2\n", 'z\n""\n0.1\n2\n'])
def test_a_missing_first_value_stays(tmp_path, content):
    np.testing.assert_array_equal(io.read_scores(saved(tmp_path, content)).values, [np.nan, 0.1, 2])


@pytest.mark.parametrize(
    "content", ["0,1,2,3\n1,0,0,1\n0,2,0,0\n", ",0,1,2,3\n0,1,0,0,1\n1,0,2,0,0\n"]
)
def test_pandas_numbers_are_neither_data_nor_ids(tmp_path, content):
    found = io.read_genotypes(saved(tmp_path, content))
    assert (found.values.tolist(), found.row_ids, found.column_ids) == (
        [[1, 0, 0, 1], [0, 2, 0, 0]],
        None,
        None,
    )


def test_the_limit_holds_after_decompression(tmp_path):
    with pytest.raises(InputError, match="limit of 1000 bytes"):
        io.read_genotypes(saved(tmp_path, gzip.compress(b"1\n" * 501), limit=1000))


def test_workbooks_and_data_frames_are_refused_by_name(tmp_path):
    with zipfile.ZipFile(tmp_path / "book", "w") as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/workbook.xml", "<workbook/>")
    frame = pl.DataFrame({"z": [1.0]})
    frame.write_parquet(tmp_path / "parquet")
    frame.write_ipc(tmp_path / "arrow")
    for name, cause in [("book", "Excel.*CSV"), ("parquet", "read_parquet"), ("arrow", "read_ipc")]:
        with pytest.raises(InputError, match=cause):
            io.read_scores(tmp_path / name)


def test_a_first_p_value_of_zero_is_data(tmp_path):
    found = io.read_vector(saved(tmp_path, "0\n0.3\n0.5\n"))
    assert found.values.tolist() == [0, 0.3, 0.5]
    assert mixtures.test(found, mixtures.PValues()).combined.reject


def test_a_missing_p_value_is_named(tmp_path):
    found = io.read_vector(saved(tmp_path, "SNP\tP\nrs1\t0.1\nrs2\tNA\n"))
    with pytest.raises(InputError, match="'rs2' has no value") as caught:
        mixtures.test(found, mixtures.PValues())
    assert "log" not in str(caught.value)


@pytest.mark.parametrize(
    ("header", "is_log"), [("P", False), ("p.value", False), ("LOG10P", True), ("-log10(p)", True)]
)
def test_a_header_says_whether_p_values_are_logarithms(tmp_path, header, is_log):
    column, family = io.read_vector(saved(tmp_path, f"{header}\n0.5\n0.25\n")), mixtures.PValues()
    ways = [{"data": column}, {"data": None, "neg_log10_p": column}]
    found = mixtures.test(family=family, **ways[is_log]).statistics["min_p"].value
    assert found == pytest.approx(10**-0.5 if is_log else 0.25)
    with pytest.raises(InputError, match="is a column headed"):
        mixtures.test(family=family, **ways[not is_log])
