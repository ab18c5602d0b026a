"""PGEN and BGEN, and what takes their dosages."""

import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest
from bgen import BgenWriter
from pgenlib import PgenWriter

from rareweak import InputError, cohorts, data, io, scans
from rareweak.io.registry import identify
from tests.readers.files import left_out, opened, vcf_text, write_bgen, write_pgen
from tests.support import require

NAN = np.nan
EACH_FORMAT = pytest.mark.parametrize("write", [write_pgen, write_bgen])


@pytest.fixture
def dosages(rng):
    values = rng.integers(0, 33, (30, 8)) / 16
    return np.where(rng.random(values.shape) < 0.1, NAN, values)


@EACH_FORMAT
def test_dosages_people_and_labels(tmp_path, dosages, write):
    main, people = write(tmp_path, dosages)[:2]
    found = io.read_genotypes(tmp_path / "study")
    taken = found.take(np.array([5, 0, 5]))
    assert taken.dtype == np.float32
    np.testing.assert_array_equal(taken.filled(NAN), dosages[:, [5, 0, 5]])
    assert found.variants.select("position", "counted", "other").row(1) == (200, "G", "A")
    assert found.people.row(1, named=True) == {"family": "f", "id": "p1", "sex": 2}
    for path in (main, people):
        labels = io.read_labels(path, column="status")
        assert (list(labels.ids[:2]), list(labels.values[:2])) == (["p0", "p1"], [0, 1])
    hard = np.where(np.abs(dosages - np.rint(dosages)) <= 0.1, np.rint(dosages), NAN)
    np.testing.assert_array_equal(io.read_matrix(main, dosages=False).values, hard)


@EACH_FORMAT
def test_a_cohort_test_takes_whole_calls_and_fractions(tmp_path, dosages, write):
    labels, whole = np.arange(30) % 2, np.rint(dosages)
    found = io.read_genotypes(write(tmp_path, whole, "whole")[0])
    expected = cohorts.test(whole, labels, counted="minor", seed=1)
    assert cohorts.test(found, labels, seed=1).statistics == expected.statistics
    found = io.read_genotypes(write(tmp_path, dosages)[0])
    fractional = cohorts.test(dosages, labels, counted="minor", seed=1)
    assert cohorts.test(found, labels, seed=1).statistics == fractional.statistics
    assert fractional.statistics != expected.statistics


@EACH_FORMAT
def test_a_panel_of_dosages_gives_their_correlation(tmp_path, rng, write):
    first = rng.integers(0, 17, 200) / 16
    values = np.column_stack([first, first + 0.5, first + 1, np.full(200, 0.3125)])
    values[0] = NAN
    z = data.SiteScores([3.0, 3.0, 3.0, 9.0], ["rs0", "rs1", "rs2", "rs3"])
    panel = io.read_genotypes(write(tmp_path, values)[0])
    (row,) = scans.of_scores(z, {"A": [0, 1, 2, 3]}, panel=panel, seed=1).sets
    assert row.sites_without_ld == 1
    assert row.statistics["min_p"].p_value == pytest.approx(0.0027, rel=0.25)  # as for one z of 3


@EACH_FORMAT
def test_threads_and_many_files_share_few_open_readers(tmp_path, dosages, write):
    path, before = write(tmp_path, dosages)[0], len(os.listdir("/dev/fd"))  # noqa: PTH208
    files = [io.read_genotypes(path) for _ in range(100)]
    with ThreadPoolExecutor(4) as threads:
        for taken in threads.map(np.asarray, files + files[:1] * 50):
            np.testing.assert_array_equal(taken, dosages)
    assert len(os.listdir("/dev/fd")) < before + 50  # noqa: PTH208


@EACH_FORMAT
def test_a_cut_file_and_a_wrong_list_of_people_are_refused(tmp_path, dosages, write):
    main, people = write(tmp_path, dosages)[:2]
    content = main.read_bytes()
    for size in (len(content) - 3, len(content) // 2, 21):
        main.write_bytes(content[:size])
        with pytest.raises(InputError, match="cut short"):
            io.read_genotypes(main)
    main.write_bytes(content)
    people.write_text("".join(people.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(InputError, match=rf"\{people.suffix} (file )?has 29"):
        io.read_genotypes(main)


def test_a_missing_companion_is_named(tmp_path, dosages):
    pgen, psam, _ = write_pgen(tmp_path, dosages)
    with pytest.raises(InputError, match=r"a \.pgen file .* lacks the \.pvar\."):
        identify({"a.pgen": pgen, "a.psam": psam})
    with pytest.raises(InputError, match=r"a \.pgen file needs its \.pvar and \.psam"):
        identify({"": pgen})
    psam.unlink()
    with pytest.raises(InputError, match=r"no study\.psam beside it"):
        io.read_genotypes(pgen)
    bgen, sample = write_bgen(tmp_path, dosages)
    sample.unlink()
    with pytest.raises(InputError, match=r"needs its \.sample"):
        io.read_genotypes(bgen)


def test_a_bgens_own_ids_serve_and_must_not_contradict_the_sample_file(tmp_path, dosages):
    ids = [f"p{k}" for k in range(30)][::-1]
    bgen, sample = write_bgen(tmp_path, dosages, ids=ids)
    with pytest.raises(InputError, match="another order"):
        io.read_genotypes(bgen)
    sample.unlink()
    (tmp_path / "study.bgen.bgi").write_text("stale")
    assert list(io.read_genotypes(bgen).row_ids) == ids


@pytest.mark.parametrize(
    ("phased", "shares"),
    [
        (False, [[0, 0.5, 0, 0, 0.5, 0], [0.25, 0, 0.75, NAN, NAN, NAN], [NAN] * 6]),
        (True, [[0, 1, 0, 0.5, 0, 0.5], [0.25, 0, 0.75, NAN, NAN, NAN], [NAN] * 6]),
    ],
)
def test_a_bgen_with_three_alleles_and_a_haploid_call(tmp_path, phased, shares):
    with BgenWriter(tmp_path / "a.bgen", 3, list("xyz")) as writer:
        ploidy = np.array([2, 1, 2], dtype=np.uint8)
        writer.add_variant("v", ".", "X", 9, list("ACT"), np.array(shares), ploidy, phased, 16)
    found = io.read_genotypes(tmp_path / "a.bgen")
    assert list(found.column_ids) == ["v", "v"]
    np.testing.assert_array_equal(np.asarray(found).T, [[1, 0, NAN], [0.5, 1.5, NAN]])


@pytest.mark.parametrize(
    ("pvar", "psam"),
    [
        ("1 a 0 5 G A\n1 b 0 -7 G A\n1 c 0 9 G A\n", "f x 0 0 1 2\nf y x 0 2 1\n"),
        (
            "\ufeff#CHROM POS ID REF ALT QUAL FILTER INFO\r\n1 5 a A G . PASS x y\r\n"
            "1 7 b A G . q10 .\r\n\r\n1 9 c A G . . .",
            "# note\r\n#IID\tPAT\r\nx\t0\r\ny\tx\r\n",
        ),
    ],
)
def test_the_forms_of_a_pvar_and_a_psam(tmp_path, pvar, psam):
    paths = write_pgen(tmp_path, np.array([[0, 1, 2], [1, 1, 0]]))
    paths[1].write_bytes(psam.encode())
    paths[2].write_bytes(pvar.encode())
    found = io.read_genotypes(paths[0])
    assert found.take(np.arange(2)).dtype == np.int8
    assert (list(found.column_ids), np.asarray(found).tolist()) == (["a", "c"], [[0, 2], [1, 0]])
    assert found.people.select("id", "father").rows() == [("x", None), ("y", "x")]
    assert sum(left_out(found).values()) == 1


def test_a_pvar_may_be_larger_than_the_limit_on_memory(tmp_path):
    pgen, psam, pvar = write_pgen(tmp_path, np.ones((2, 3000)))
    _, header, *rows = pvar.read_text().splitlines()
    lines = [f"{header}\tINFO", *(f"{row}\t{'x' * 4000}" for row in rows)]
    pvar.write_text("\n".join(lines))
    found = io.read_genotypes(opened(pgen, psam, pvar, limit=2**23))
    assert list(found.column_ids) == [f"rs{k}" for k in range(3000)]
    pvar.write_text("\n".join([*lines[:-1], "1 far rs0 A G"]))
    with pytest.raises(InputError, match=r"\.pvar file, line 3001"):
        io.read_genotypes(pgen)


def test_dosages_late_in_a_pgen_and_beside_a_variant_with_three_alleles(tmp_path):
    pgen, _, pvar = write_pgen(tmp_path, np.zeros((2, 70_000)))
    options = {"allele_ct_limit": 3, "dosage_present": True}
    with PgenWriter(bytes(pgen), 2, 70_000, **options) as writer:
        writer.append_alleles(np.array([1, 2, 2, 2], dtype=np.int32), allele_ct=3)
        writer.append_biallelic_batch(np.zeros((69_998, 2), dtype=np.int8))
        writer.append_dosages(np.array([0.25, 2]))
    pvar.write_text(pvar.read_text().replace("A\tG", "A\tG,T", 1))
    taken = io.read_genotypes(pgen).take(np.array([0, 1, 70_000]))
    assert taken.tolist() == [[1, 1, 0.25], [0, 2, 2]]


def plink2(folder, arguments):
    require(shutil.which("plink2"), "plink2")
    command = ["plink2", "--memory", "1000", "--threads", "1", *arguments.split()]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


def exported(folder, source):
    """Copies of ALT, from PLINK's own count of REF."""
    plink2(folder, f"{source} --export A --out counts")
    raw = pl.read_csv(folder / "counts.raw", separator="\t", null_values="NA", infer_schema=False)
    return 2 - raw[:, 6:].cast(pl.Float64).to_numpy()


@pytest.mark.tools
@pytest.mark.parametrize("field", ["", "dosage=DS"])
def test_every_format_agrees_with_plink2(tmp_path, rng, field):
    people, records = [f"p{k}" for k in range(50)], []
    for at, chromosome in enumerate(["1"] * 20 + ["X"] * 10 + ["MT"] * 5):
        cells = []
        for k in range(50):
            ploidy = 1 if chromosome == "MT" or (chromosome == "X" and k % 2) else 2
            shares = rng.beta(0.2, 0.3, ploidy)
            call = "/".join(str(round(share)) for share in shares)
            cells.append(rng.choice([f"{call}:{shares.sum():.3f}", call, "."], p=[0.8, 0.1, 0.1]))
        records.append((chromosome, 10**7 + at, f"v{at}", "A", "G", *cells))
    (tmp_path / "a.vcf").write_text(vcf_text(people, records, "GT:DS"))
    sexes = "".join(f"0\t{name}\t{2 - k % 2}\n" for k, name in enumerate(people))
    (tmp_path / "sexes.psam").write_text("#FID\tIID\tSEX\n" + sexes)
    plink2(tmp_path, f"--vcf a.vcf {field} --psam sexes.psam --make-pgen vzs --out p")
    plink2(tmp_path, "--pfile p vzs --make-bed --out hard")
    for name, form in (("b1", "bgen-1.1"), ("b2", "bgen-1.2"), ("b3", "bgen-1.3")):
        plink2(tmp_path, f"--pfile p vzs --export {form} ref-first --out {name}")
    expected = exported(tmp_path, "--pfile p vzs")
    assert np.any(expected % 1 > 0) == bool(field)
    for name in ("a.vcf", "p.pgen", "b1.bgen", "b2.bgen", "b3.bgen"):
        found = io.read_genotypes(tmp_path / name, dosages=True if field else None)
        assert list(found.row_ids) == people
        np.testing.assert_allclose(np.asarray(found), expected, atol=2e-4)  # 4 decimal places
    for name in ("p.pgen", "hard.bed"):
        found = io.read_genotypes(tmp_path / name, dosages=False)
        np.testing.assert_array_equal(np.asarray(found), exported(tmp_path, "--bfile hard"))


@pytest.mark.tools
def test_each_alt_of_a_pgen_is_a_site(tmp_path, rng):
    records = [("1", 1, "w", "A", "C", *["0/1"] * 41)] + [
        ("1", k + 2, f"v{k}", "A", "C,*,T", *(f"{a}|{b}" for a, b in site), "./.")
        for k, site in enumerate(rng.integers(0, 4, (5, 40, 2)))
    ]
    (tmp_path / "a.vcf").write_text(vcf_text(map("p{}".format, range(41)), records))
    plink2(tmp_path, "--vcf a.vcf --make-pgen --out p")
    pgen, vcf = (io.read_genotypes(tmp_path / name) for name in ("p.pgen", "a.vcf"))
    assert pgen.variants.equals(vcf.variants)
    assert pgen.take(np.arange(1)).dtype == np.int8
    np.testing.assert_array_equal(np.asarray(pgen), np.asarray(vcf))
    (tmp_path / "alleles").write_text("".join(f"v{k} T\n" for k in range(5)))
    of_t = 2 - exported(tmp_path, "--pfile p --export-allele alleles")
    np.testing.assert_array_equal(np.asarray(pgen)[:, 2::2], of_t[:, 1:])
