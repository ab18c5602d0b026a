import gzip
from io import BytesIO

import numpy as np
import pytest
import pyzstd
from scipy import io as scipy_io
from scipy import sparse, stats

from rareweak import InputError, io
from tests.readers.files import opened, saved, vcf_text, write_genotypes
from tests.support import real_data

MATRIX = np.array([[0, 1.5, 0], [1.5, 0, -2], [0, -2, 0]])
PLINK_2 = """\
#CHROM	POS	ID	REF	ALT	A1	TEST	OBS_CT	BETA	SE	T_STAT	P
1	10	a	A	G	G	ADD	9	-1	1	-2.3	0.05
1	10	a	A	G	G	AGE	9	1	1	9	1e-9
1	20	b	A	G	G	ADD	9	NA	NA	NA	NA
X	30	c	A	G	G	ADD	9	1	1	99	2.5E-400
"""


def written(save, *arguments, **options):
    file = BytesIO()
    save(file, *arguments, **options)
    return file.getvalue()


def whole(dataset, **options):
    return np.asarray(io.read_matrix(dataset, **options))


@pytest.mark.parametrize(
    "content",
    [
        written(np.save, MATRIX),
        written(np.save, np.asfortranarray(MATRIX.astype(">f4"))),
        written(np.savez_compressed, q=MATRIX),
        written(sparse.save_npz, sparse.csr_array(MATRIX)),
        written(scipy_io.mmwrite, MATRIX),
        gzip.compress(written(scipy_io.mmwrite, sparse.coo_array(MATRIX), symmetry="symmetric")),
    ],
    ids=["npy", "big-endian", "npz", "sparse npz", "dense mtx", "sparse mtx.gz"],
)
def test_arrays_need_no_name_and_are_refused_when_cut(tmp_path, content):
    assert np.array_equal(whole(saved(tmp_path, content, "whole")), MATRIX)
    with pytest.raises(InputError, match="cut short"):
        io.read_genotypes(saved(tmp_path, content[:-9], "cut"))


def test_one_of_several_arrays_must_be_named(tmp_path):
    dataset = saved(tmp_path, written(np.savez, q=MATRIX, z=[1, 2]))
    assert dataset.contents().arrays == ["q", "z"]
    assert list(io.read_vector(dataset, array="z").values) == [1, 2]
    with pytest.raises(InputError, match="'q', 'z'"):
        io.read_genotypes(dataset)


@pytest.mark.parametrize(
    "content",
    [
        written(np.save, np.array([{}], dtype=object)),
        written(np.save, np.array(["a"])),
        written(np.savez, format="csr", shape=[2, 2], data=[1.0], indices=[9], indptr=[0, 1, 1]),
        b"%%MatrixMarket matrix array real general\n1000000 1000000\n1\n",
        b"%%MatrixMarket matrix coordinate real general\n99999999999 9 1\n1 1 1\n",
    ],
    ids=["pickle", "text", "bad index", "huge dense", "huge sparse"],
)
def test_arrays_that_are_refused(tmp_path, content):
    with pytest.raises(InputError):
        io.read_genotypes(saved(tmp_path, content))


def test_plink_and_vcf_count_the_allele_that_they_say(tmp_path, rng):
    x = rng.choice([0, 1, 2, np.nan], (7, 5))
    files = write_genotypes(tmp_path, x)
    for dataset, allele, expected in [
        (opened(*files), "G", x),
        (opened(tmp_path / "cohort.vcf"), "A", 2 - x),
    ]:
        np.testing.assert_array_equal(whole(dataset), expected)
        assert (
            io.read_genotypes(dataset).variants.row(1, named=True).items()
            >= {"counted": allele, "position": 200}.items()
        )
        assert dataset.contents().row_names[6] == "p6"
    with pytest.raises(InputError, match=r"\.bim and \.fam"):
        opened(files[0])


def test_plinks_files_must_agree(tmp_path):
    files = write_genotypes(tmp_path, np.zeros((4, 3)))
    files[1].write_text("".join(files[1].read_text().splitlines(True)[:2]))
    with pytest.raises(InputError, match="2 variants of the"):
        io.read_genotypes(opened(*files))


def test_vcf_calls(tmp_path):
    records = [
        ("1", 5, ".", "A", "C,T", "1|2", "2/2", "./1", "1"),
        ("1", 9, "b", "A", "C", *["0|1", "1|0", "1/1", ".|."]),
    ]
    dataset = saved(
        tmp_path, gzip.compress(vcf_text("wxyz", records).replace("\n", "\r\n").encode())
    )
    np.testing.assert_array_equal(
        whole(dataset).T, [[1, 0, np.nan, 2], [1, 2, np.nan, 0], [1, 1, 2, np.nan]]
    )
    assert list(io.read_genotypes(dataset).column_ids) == ["1:5:A:C", "1:5:A:T", "b"]
    haplotypes = io.read_genotypes(dataset, haplotypes=True)
    assert haplotypes.take(np.array([2])).ravel().tolist() == [0, 1, 1, 0, 1, 1, None, None]
    assert list(haplotypes.row_ids[:3]) == ["w_1", "w_2", "x_1"]
    with pytest.raises(InputError, match="unphased"):
        whole(dataset, haplotypes=True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (vcf_text("ab", [("1", 5, ".", "A", "C", "0/1")]), "variant 1"),
        (vcf_text("ab", [("1", 5, ".", "A", "C", "0/1", "0/3")]), "unknown allele"),
        (vcf_text("aa", [("1", 5, ".", "A", "C", "0/1", "0/0")]), "twice"),
        (vcf_text("ab", []), "no variants"),
        ("\ufeff" + vcf_text("ab", []), "byte-order mark"),
    ],
)
def test_a_faulty_vcf(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        io.read_genotypes(saved(tmp_path, content))


def test_plink_2s_scores_come_from_the_additive_tests_p_values(tmp_path):
    found = io.read_scores(saved(tmp_path, PLINK_2))
    assert (list(found.ids), found.variants.row(2)) == (["a", "b", "c"], ("X", 30, "G", "A"))
    assert found.values[:2] == pytest.approx([-1.959964, np.nan], nan_ok=True)
    assert stats.norm.logsf(found.values[2]) / np.log(10) == pytest.approx(np.log10(1.25) - 400)


def test_real_association_outputs():
    glm = opened(real_data("association_outputs/lct.south.glm.logistic.hybrid"))
    assert io.read_scores(glm).values[0] == pytest.approx(5.71523, abs=5e-6)  # as it is rounded
    regenie = opened(real_data("association_outputs/test_bin_out_firth_Y1.regenie"))
    z, chi_square, beta = (
        io.read_vector(regenie, column=name).values for name in (None, "CHISQ", "BETA")
    )
    assert z == pytest.approx(np.copysign(np.sqrt(chi_square), beta), abs=1e-4)


def test_a_real_maf_gives_the_published_matrix():
    maf, table = (
        opened(real_data(f"laml/{n}")) for n in ("tcga_laml.maf.gz", "laml_binary.tsv.gz")
    )
    assert list(io.read_genotypes(maf).column_ids) == list(io.read_genotypes(table).column_ids)
    assert np.array_equal(whole(maf), whole(table))


def test_zstd_is_read_in_every_text_format(tmp_path):
    def packed(content, name, **options):
        return saved(tmp_path, pyzstd.compress(content.encode()), f"{name}.zst", **options)

    calls = vcf_text("ab", [("1", 5, ".", "A", "C", "0/1", "1/1")])
    assert whole(packed(calls, "x.vcf")).tolist() == [[1], [2]]
    with pytest.raises(InputError, match="limit of 99 bytes"):
        whole(packed(calls, "large.vcf", limit=99))
    assert np.array_equal(whole(packed(written(scipy_io.mmwrite, MATRIX).decode(), "q")), MATRIX)
    assert io.read_regions(packed("1\t0\t9\tA\n", "a.bed")).spans == [("A", "1", 1, 9)]
    assert io.read_sets(packed("A\tfirst\tg1\n", "a.gmt")).members == {"A": ["g1"]}
    assert io.read_labels(packed("f a 0 0 1 2\nf b 0 0 1 1\n", "a.fam")).values.to_list() == [1, 0]
