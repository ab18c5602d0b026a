"""Which records of a VCF or a .bim are sites, and what their calls count."""

import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rareweak import InputError, cohorts, io
from tests.readers.files import left_out, saved, vcf_text, write_genotypes
from tests.support import assert_level

NAN = np.nan


def calls(dataset, **options):
    return np.asarray(io.read_genotypes(dataset, **options)).T


def bgzf(*pieces):
    """A block for each piece. An empty one is the end-of-file block."""
    blocks = []
    for piece in pieces:
        body = zlib.compress(piece, wbits=-15)
        header = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0" + struct.pack("<H", len(body) + 25)
        blocks.append(header + body + struct.pack("<II", zlib.crc32(piece), len(piece)))
    return b"".join(blocks)


def test_x_with_unequal_sexes_keeps_its_level_and_its_power(tmp_path, rng):
    is_case = np.arange(400) < 200
    is_male = rng.random(400) < np.where(is_case, 0.8, 0.2)

    def p_values(count, in_cases):
        alleles = (rng.random((count, 2, 400)) < np.where(is_case, in_cases, 0.3)).astype(int)
        records = [
            ("X", 5, ".", "A", "C", *np.where(is_male, a, a + "/" + b))
            for a, b in alleles.astype(str)
        ]
        x = calls(saved(tmp_path, vcf_text(map(str, range(400)), records), f"{count}.vcf"))
        options = {"draws": 99, "smallest_p": 1}
        return [
            cohorts.test(site[:, np.newaxis], is_case, seed=seed, **options).combined.p_value
            for seed, site in enumerate(x)
        ]

    assert_level(p_values(4000, 0.3), signal=p_values(30, 0.5))


def test_swapping_the_alleles_of_haploid_calls_changes_nothing(tmp_path, rng):
    is_case = np.arange(200) < 100
    x = rng.random((6, 200)) < np.where(is_case, 0.25, 0.05)
    results = []
    for swapped in (0, 3):
        records = [
            (
                "MT",
                k + 1,
                f"m{k}",
                *("CA" if k < swapped else "AC"),
                *(row ^ (k < swapped)).astype(int).astype(str),
            )
            for k, row in enumerate(x)
        ]
        dataset = saved(tmp_path, vcf_text(map(str, range(200)), records), f"{swapped}.vcf")
        results.append(cohorts.test(io.read_genotypes(dataset), is_case, seed=1, smallest_p=1))
    assert results[0].combined.reject
    assert results[0].statistics == results[1].statistics


def test_failed_records_and_symbolic_alleles_are_left_out_and_counted(tmp_path):
    records = [
        ("1", 1, "block", "A", "<NON_REF>", "0/0", "0/0"),
        ("1", 2, "good", "A", "*,C,<*>", "1/2", "2/2"),
        ("1", 3, "bad", "A", "C", "0/1", "0/0"),
        ("1", 4, "none", "A", ".", "0/0", "0/0"),
        ("1", 5, "deletion", "A", "<DEL>", "0/0", "1/1"),
    ]
    dataset = saved(tmp_path, vcf_text("ab", records, filters={"bad": "LowQual", "good": "PASS"}))
    found = io.read_genotypes(dataset)
    assert list(found.column_ids) == ["good", "deletion"]
    assert calls(dataset).tolist() == [[1, 2], [0, 2]]
    assert left_out(found) == {"ALT is *, <NON_REF>, <*> or .": 4, "failed FILTER": 1}
    assert calls(dataset, keep_filtered=True).tolist() == [[1, 2], [1, 0], [0, 2]]


def test_a_file_whose_every_record_failed_is_described_but_not_read(tmp_path):
    text = vcf_text("a", [("1", 3, "bad", "A", "C", "0/1")], filters={"bad": "q10"})
    assert saved(tmp_path, text).contents().shape == [1, 0]
    with pytest.raises(InputError, match=r"no sites.*1 sites \(failed FILTER\)"):
        io.read_genotypes(saved(tmp_path, text))


def test_bgzip_that_ends_at_a_block_is_cut_short(tmp_path):
    records = [("1", at, ".", "A", "C", "0/1") for at in (1, 2)]
    *start, last = vcf_text("a", records).encode().splitlines(keepends=True)
    assert calls(saved(tmp_path, bgzf(b"".join(start), last, b""), "whole")).shape == (2, 1)
    with pytest.raises(InputError, match="cut short"):
        calls(saved(tmp_path, bgzf(b"".join(start)), "cut"))


def test_a_line_that_is_blank_or_ends_early_is_refused(tmp_path):
    text = vcf_text("ab", [("1", 5, "v", "A", "C", "0/1", "1/1")])
    line = text.splitlines()[-1]
    for size in range(len(line) - 3):
        with pytest.raises(InputError, match="variant 2 of the VCF"):
            calls(saved(tmp_path, text + line[:size] + "\n", f"cut{size}"))


def test_ds_is_read_on_request_or_where_there_is_no_gt(tmp_path):
    records = [
        ("1", 1, "a", "A", "C", "0/0:0.25", "0/1:.", "./.:1.5", "./.:."),
        ("X", 2, "b", "A", "C,T", "1:0.75,0.25", "2", "0/1:1,0", "2/2:0,1.9375"),
    ]
    both = saved(tmp_path, vcf_text("wxyz", records, "GT:DS"), "both")
    np.testing.assert_array_equal(calls(both), [[0, 1, NAN, NAN], [2, 0, 1, 0], [0, 2, 0, 2]])
    expected = [[0.25, 1, 1.5, NAN], [1.5, 0, 1, 0], [0.5, 2, 0, 1.9375]]
    np.testing.assert_array_equal(calls(both, dosages=True), expected)
    assert io.read_genotypes(both, dosages=True).take(np.arange(2)).dtype == np.float32

    only = saved(tmp_path, vcf_text("xyz", [("1", 1, "a", "A", "C", "0.5", "1.9375", ".")], "DS"))
    np.testing.assert_array_equal(calls(only), [[0.5, 1.9375, NAN]])
    np.testing.assert_array_equal(calls(only, dosages=False), [[NAN, 2, NAN]])
    assert io.read_genotypes(only).origin.columns == {"calls": ["DS"]}


@pytest.mark.parametrize(
    ("chromosome", "alt", "fields", "call", "cause"),
    [
        ("1", "C", "GT", "0/1", "no FORMAT DS"),
        ("1", "C", "DS", "2.5", "outside 0 to 2"),
        ("X", "C", "GT:DS", "1:2", "haploid"),
        ("chrX", "C", "DS", "1", "no GT to say"),
        ("1", "C,T", "DS", "1", "2 ALT alleles, but 1 values"),
    ],
)
def test_dosages_that_are_refused(tmp_path, chromosome, alt, fields, call, cause):
    text = vcf_text("a", [(chromosome, 1, ".", "A", alt, call)], fields)
    with pytest.raises(InputError, match=cause):
        calls(saved(tmp_path, text), dosages=True)


@pytest.mark.parametrize("people", [1, 32, 37])
def test_a_bed_skips_negative_positions_and_gives_its_packed_rows(tmp_path, rng, people):
    x = rng.choice([0, 1, 2, NAN], (people, 2500))
    bed, bim, _ = write_genotypes(tmp_path, x)
    bim.write_text(bim.read_text().replace("\t200\t", "\t-200\t"))
    found, kept = io.read_genotypes(bed), np.delete(x, 1, axis=1)
    assert left_out(found) == {"negative position": 1}
    assert list(found.column_ids[:2]) == ["rs0", "rs2"]
    np.testing.assert_array_equal(np.asarray(found), kept)

    def check(columns):
        words = found.values.packed(columns)
        assert (words.dtype, words.shape) == (np.uint64, (len(columns), -(-people // 32)))
        assert words.flags.c_contiguous
        places = np.arange(people, dtype=np.uint64)
        codes = words[:, places // 32] >> (2 * (places % 32)) & 3
        np.testing.assert_array_equal(np.array([2, NAN, 1, 0])[codes].T, kept[:, columns])

    choices = [np.arange(2499), np.array([7, 7, 8, 3, 2498]), np.arange(0)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(check, choices * 4))
