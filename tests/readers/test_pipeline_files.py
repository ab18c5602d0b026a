"""Files as other tools and pipelines write them."""

import shlex
import shutil
import subprocess

import numpy as np
import pytest

from rareweak import InputError, io
from rareweak.io import text
from tests.readers.files import saved, vcf_text, write_genotypes
from tests.support import require

TRAW = "CHR\tSNP\t(C)M\tPOS\tCOUNTED\tALT\tf_a\tf_b\n1\trs1\t0\t5\t1\t2\t0\t2\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s.ped", "f a 0 0 1 2 1 1 1 2\nf b 0 0 2 1 2 2 1 2\n", "PLINK's .ped"),
        ("s.tped", "1 rs1 0 5 1 1 1 2\n1 rs2 0 6 2 2 1 2\n", "PLINK's .tped"),
        ("upload", TRAW, "PLINK's .traw"),
        ("s.gen", "1 rs1 5 A G 1 0 0\n", "Oxford .gen"),
        ("s.haps", "1 rs1 5 A G 1 0\n", "Oxford .haps"),
        ("s.sav", b"sav\0\1\0\0\xf0", "SAV file"),
        ("s.vcf", vcf_text("a", [(1, 5, "v", "A", "G", "0/1")]).split("\n", 1)[1], "##fileformat"),
    ],
)
def test_genotypes_that_are_not_read_do_not_pass_as_a_table(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        io.read_genotypes(saved(tmp_path, content, name))


@pytest.mark.tools
@pytest.mark.parametrize(
    ("export", "suffix"), [("ped", "ped"), ("tped", "tped"), ("Av", "traw"), ("oxford", "gen")]
)
def test_the_advice_converts_the_file(tmp_path, export, suffix):
    require(shutil.which("plink2"), "plink2")
    write_genotypes(tmp_path, np.eye(3))

    def run(command):
        subprocess.run(shlex.split(command), cwd=tmp_path, check=True, capture_output=True)

    run(f"plink2 --bfile cohort --export {export} --out old")
    with pytest.raises(InputError) as refusal:
        io.read_genotypes(tmp_path / f"old.{suffix}")
    command = str(refusal.value).split("Run: ")[1].rstrip(".")
    names = {"PREFIX": "old", "FILE": f"old.{suffix}", "SAMPLE": "old.sample", "FAM": "cohort.fam"}
    run(" ".join(names.get(word, word) for word in command.split()))
    assert io.read_genotypes(tmp_path / "plink2.pgen").shape == (3, 3)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("epacts.ped", "#FAM_ID\tIND_ID\tFAT_ID\tMOT_ID\ty\nf\t7\t0\t0\t1\nf\t8\t0\t0\t0\n"),
        ("trios.txt", "FamID\tIndID\ty\nf\t7\t1\nf\t8\t0\n"),
        ("ukb.tab", "f.eid\ty\n7\t1\n8\t0\n"),
        ("pasted.txt", "FID IID\ty\nf 7\t1\nf 8\t0\n"),
        ("headed.txt", "FID IID y\nf\t7\t1\nf\t8\t0\n"),
        ("inches.tsv", 'IID\tnote\ty\n7\t5" by 3\t1\n8\t"a\tb"\t0\n'),
        ("inches.csv", 'IID,a,b,y\n7,5",6",1\n8,"x,y",say "no",0\n'),
    ],
)
def test_labels_as_pipelines_write_them(tmp_path, name, content):
    found = io.read_labels(saved(tmp_path, content, name), column="y")
    assert (found.ids.to_list(), found.values.to_list()) == (["7", "8"], [1, 0])


def test_a_family_is_never_the_id(tmp_path):
    found = io.read_labels(saved(tmp_path, "FamID who y\nf ann 1\ng ben 0\n"), column="y")
    assert found.ids.to_list() == ["ann", "ben"]


def test_a_line_break_in_a_cell_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        io.read_labels(saved(tmp_path, 'id,y,note\na,1,"x\nz"\nb,0,ok\nc,1,ok\n'), column="y")


def test_tabs_and_spaces_may_mix_in_a_fam_and_a_bim(tmp_path):
    write_genotypes(tmp_path, np.eye(3))
    (tmp_path / "cohort.fam").write_text("f a\t0 0 1\t2\nf b\t0 0 1\t1\nf c 0 0 1 1\n")
    (tmp_path / "cohort.bim").write_text("".join(f"1 rs{k};x\t0 {k}\tA G\n" for k in (1, 2, 3)))
    found = io.read_genotypes(tmp_path / "cohort.bed")
    assert (found.row_ids.to_list(), found.column_ids[0]) == (["a", "b", "c"], "rs1;x")
    assert io.read_labels(tmp_path / "cohort.bed").values.to_list() == [1, 0, 0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pasted.bed", "1 4 9 A\n1\t14\t19\tB\n"),
        ("t.interval_list", "@HD\tVN:1.6\n@SQ\tSN:1\tLN:99\n1\t5\t9\t+\tA\n1\t15\t19\t-\tB\n"),
        ("ucsc", "#h.t.name\th.t.chrom\th.t.txStart\th.t.txEnd\nA\t1\t4\t9\nB\t1\t14\t19\n"),
        ("g.tsv", "GeneName\tchr\tstart\tend\nA\t1\t5\t9\nB\t1\t15\t19\n"),
    ],
)
def test_regions_as_pipelines_write_them(tmp_path, name, content):
    found = io.read_regions(saved(tmp_path, content, name))
    assert (found.spans, found.may_start_earlier) == ([("A", "1", 5, 9), ("B", "1", 15, 19)], False)


def test_what_has_no_name_is_not_pooled_as_the_gene_na(tmp_path):
    regions = saved(tmp_path, "gene chr start end\nNA 1 5 9\nNA 2 5 9\nna 3 5 9\n")
    assert [span[0] for span in io.read_regions(regions).spans] == ["1:5-9", "2:5-9", "na"]
    sets = io.read_sets(saved(tmp_path, "SNP\tGENE\nrs1\tA\nrs2\tNA\nrs3\t.\nrs4\t-\n"))
    assert sets.members == {"A": ["rs1"]}
    assert {each.reason: each.count for each in sets.origin.left_out}["in no set"] == 3


@pytest.mark.parametrize(
    "content",
    [
        "A\trs1,rs2\nB\trs3\n",
        "A rs1,rs2\nB rs3\n",
        "gene\tsnps\nA\trs1,rs2\nB\trs3\n",
        'gene,snps\nA,"rs1, rs2"\nB,rs3\n',
        "MarkerID\tGene\nrs1\tA\nrs2\tA\nrs3\tB\n",
        "#Uploaded_variation\tLocation\tGene\nrs1\t1:5\tA\nrs2\t1:6\tA\nrs3\t1:7\tB\n",
    ],
)
def test_sets_as_pipelines_write_them(tmp_path, content):
    assert io.read_sets(saved(tmp_path, content)).members == {"A": ["rs1", "rs2"], "B": ["rs3"]}


@pytest.mark.parametrize(
    "content", ["CHR SNP BP Near\n1 rs1 5 A\n1 rs2 6 B\n", "SNP CHR Near\nrs1 1 A\nrs2 1 B\n"]
)
def test_a_chromosome_is_not_taken_for_the_set(tmp_path, content):
    with pytest.raises(InputError, match="which column has the sets"):
        io.read_sets(saved(tmp_path, content))


def test_a_region_needs_a_chromosome(tmp_path):
    with pytest.raises(InputError, match="region 2 has no chromosome"):
        io.read_regions(saved(tmp_path, "name,chr,start,end\nA,1,5,9\nTotal,,5,9\n"))


@pytest.mark.parametrize("chromosome", ["2", "chrX", "scaffold_17.1"])
@pytest.mark.parametrize("call", ["0/", "x/y"])
def test_a_damaged_first_record_of_a_chromosome_is_refused(tmp_path, chromosome, call):
    records = [(1, 5, "u", "A", "G", "0/1", "0/0"), (chromosome, 5, "v", "A", "G", "0/1", call)]
    with pytest.raises(InputError, match=r"variant 2 .* damaged"):
        io.read_genotypes(saved(tmp_path, vcf_text("ab", records), "cut.vcf"))


MAF_HEADER = "Hugo_Symbol\tCenter\tVariant_Classification\tTumor_Sample_Barcode\tMutation_Status\n"
TP53 = "TP53\tbroad\tMissense_Mutation\ta\tSomatic\n"
KRAS = "KRAS\tbroad\tMissense_Mutation\tb\tSomatic\n"


@pytest.mark.parametrize("piece_bytes", [64, text.PIECE_BYTES])
@pytest.mark.parametrize(
    "content",
    [
        "#version gdc-1.0.0\n#filedate 1\n#samples 2\n#spec a\n" + MAF_HEADER + TP53 + KRAS,
        MAF_HEADER + TP53 * 70 + MAF_HEADER + KRAS,
        "#version 2.4\n" + MAF_HEADER + TP53 * 70 + "#version 2.4\n" + MAF_HEADER + KRAS,
        MAF_HEADER + TP53.replace("\tSomatic", "") * 70 + KRAS.replace("\tSomatic", ""),
        MAF_HEADER.replace("\n", "\tx\ty\n") + TP53 + KRAS.replace("\n", "\tx\n"),
    ],
    ids=["comments", "joined", "joined with comments", "short rows", "rows of three lengths"],
)
def test_mafs_as_portals_give_them(tmp_path, monkeypatch, content, piece_bytes):
    monkeypatch.setattr(text, "PIECE_BYTES", piece_bytes)
    found = io.read_genotypes(saved(tmp_path, content, "data_mutations.txt"))
    assert (found.row_ids.to_list(), found.column_ids.to_list()) == (["a", "b"], ["KRAS", "TP53"])
    assert np.asarray(found).tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize("piece_bytes", [64, text.PIECE_BYTES])
@pytest.mark.parametrize("last", [KRAS[:15] + "\n", KRAS.removesuffix("\tSomatic\n")])
def test_a_maf_that_is_cut_short_is_refused(tmp_path, monkeypatch, last, piece_bytes):
    monkeypatch.setattr(text, "PIECE_BYTES", piece_bytes)
    with pytest.raises(InputError, match=r"line 72 has [34] cells"):
        io.read_genotypes(saved(tmp_path, MAF_HEADER + TP53 * 70 + last))


def test_decimal_commas_between_spaces(tmp_path):
    found = io.read_trait(saved(tmp_path, "who ldl\na 1,5\nb 0,25\nc 2,75\n"))
    assert (found.ids.to_list(), found.values.to_list()) == (["a", "b", "c"], [1.5, 0.25, 2.75])


@pytest.mark.parametrize(
    "content",
    ["sample_id\n7\n8\n", "id,y\n7,1\n8,0\n", "ID_1 ID_2 missing\n0 0 0\nf 7 0\nf 8 0\nf 8 0\n"],
)
def test_the_header_of_a_list_of_people_shows_its_ids(tmp_path, content):
    assert io.read_people_list(saved(tmp_path, content)).ids.to_list() == ["7", "8"]


def test_a_bim_is_a_list_of_sites(tmp_path):
    write_genotypes(tmp_path, np.eye(3))
    assert io.read_site_list(tmp_path / "cohort.bim").ids.to_list() == ["rs0", "rs1", "rs2"]
