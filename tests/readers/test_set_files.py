"""Files of sets, regions, annotations, masks, weights and ids."""

import gzip
import shutil
import subprocess

import numpy as np
import pytest

from rareweak import InputError, data, io
from rareweak.io import text
from rareweak.io.registry import format_named
from tests.readers.files import saved, write_genotypes
from tests.support import require

MEMBERS = {"A": ["rs1", "rs2", "rs3"], "B": ["rs4", "rs5"], "C": ["rs6"]}
SET_FILES = {
    "set_lines": "A\trs1\trs2\trs3\nB\trs4\trs5\nC\trs6\n",
    "regenie_set_list": "A 1 100 rs1,rs2,rs3\nB 1 400 rs4,rs5\nC X 600 rs6\n",
    "regenie_annotations": "".join(f"{v} {k} lof\n" for k, vs in MEMBERS.items() for v in vs),
    "saige_groups": "A var rs1 rs2 rs3\nA anno x y x\nB var rs4 rs5\nB anno x x\nC var rs6\n",
    "magma_annot": "# window_up = 0\nA\t1:5:9\trs1\trs2\trs3\nB\t1:9:20\trs4\trs5\nC\tX:1:2\trs6\n",
}
GENE_LOC = "79501\t1\t69091\t70008\t+\tOR4F5\n2\t12\t9220304\t9268825\t-\tA2M\n"
GTF = (
    "#!genome-build GRCh38\n"
    '1\th\tgene\t100\t900\t.\t+\t.\tgene_id "G1"; gene_name "LCT"; gene_source "h";\n'
    '1\tpseudogene\texon\t100\t200\t.\t+\t.\tgene_id "G1"; transcript_id "T"; gene_name "LCT";\n'
    '1\th\tgene\t1000\t1100\t.\t-\t.\tgene_id "G2"; gene_name "U6";\n'
    '2\th\tgene\t50\t70\t.\t-\t.\tgene_id "G3"; havana_gene_name "no"; gene_name "U6";\n'
    '2\th\tgene\t80\t90\t.\t-\t.\tgene_id "G4";'
)
GFF3 = (
    "##gff-version 3\n1\t.\tchromosome\t1\t5000\t.\t.\t.\tID=chromosome:1\n"
    "1\th\tgene\t100\t900\t.\t+\t.\tID=gene:G1;Name=LCT;gene_id=G1\n"
    "1\th\tmRNA\t100\t900\t.\t+\t.\tID=T;Parent=gene:G1;Name=LCT-1\n###\n"
    "1\th\tncRNA_gene\t1000\t1100\t.\t-\t.\tID=G2;Name=U6\n"
    "2\th\tpseudogene\t50\t70\t.\t-\t.\tName=U6;ID=G3\n2\th\tgene\t80\t90\t.\t-\t.\tID=G4\n"
    "##FASTA\n>1\nACGT\n"
)
GENES = [
    ("LCT", "1", 100, 900),
    ("U6:G2", "1", 1000, 1100),
    ("U6:G3", "2", 50, 70),
    ("G4", "2", 80, 90),
]


def stored(folder, content, format_name):
    """As a service keeps a file: with a format, and without its name."""
    (folder / "file").write_text(content)
    return io.Dataset(format_named(format_name), {"file": folder / "file"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("sets.gmt", "A\tfirst, of two\tg1\tg2\t\r\n\r\nB\t\tg3\r\n"),
        ("unnamed", "A\tna\tg1\tg2\nB\tna\tg3\n"),
        ("sets.tsv", "A\tg1\nA\tg2\nB\tg3\n"),
        ("sets.csv", "My sets\nPATHWAY;GENE;role\nA;g1;x\nB;g3;y\nA;g2;x\n"),
        ("sets.csv", "gene,set\ng1,A\ng2,A\ng3,B\n"),
        ("sets.csv", "snp,gene\ng1,A\ng2,A\ng3,B\n"),
        ("sets.csv", ",set,snp\n0,A,g1\n1,A,g2\n2,B,g3\n"),
        ("sets.txt", "Gene_Name\tVariantID\nA\tg1\nA\tg2\nB\tg3\n"),
    ],
)
def test_gene_sets(tmp_path, name, content):
    assert io.read_sets(saved(tmp_path, content, name)).members == {"A": ["g1", "g2"], "B": ["g3"]}


@pytest.mark.parametrize(
    "top", ["", "track name=genes\n#chrom\tstart\n", "chrom\tstart\tend\tname\n"]
)
def test_bed_regions_count_from_zero(tmp_path, top):
    found = io.read_regions(
        saved(tmp_path, top + "chr1\t0\t10\tA\nX\t1e+05\t100001\t.\n", "genes.bed")
    ).spans
    assert found == [("A", "chr1", 1, 10), ("X:100001-100001", "X", 100001, 100001)]


@pytest.mark.parametrize(
    "content", [",chrom,start,end,name\n0,2,4,9,A\n", "name strand chr start end\nA + 2 4 9\n"]
)
def test_a_header_says_which_columns_make_a_region(tmp_path, content):
    assert io.read_regions(saved(tmp_path, content, "genes.bed")).spans == [("A", "2", 5, 9)]


def test_sets_that_differ_only_in_case_are_refused(tmp_path):
    with pytest.raises(InputError, match="'Wnt', 'WNT'"):
        io.read_sets(saved(tmp_path, "Wnt\tg1\nWNT\tg2\n"))


@pytest.mark.parametrize("name", ["upload", "sets.txt"])
@pytest.mark.parametrize("format_name", SET_FILES)
def test_the_tools_files_of_sets_need_no_name(tmp_path, format_name, name):
    for content in (
        SET_FILES[format_name],
        "\ufeff" + SET_FILES[format_name].replace("\n", "\r\n"),
    ):
        dataset = saved(tmp_path, content, name)
        assert (dataset.contents().format, dataset.contents().shape) == (format_name, [3])
        assert io.read_sets(dataset).members == MEMBERS


@pytest.mark.parametrize("stored_as", ["table", "gmt"])
@pytest.mark.parametrize("format_name", SET_FILES)
def test_sets_stored_under_an_older_format_are_read_rightly(tmp_path, format_name, stored_as):
    found = io.read_sets(stored(tmp_path, SET_FILES[format_name], stored_as))
    assert (found.members, found.origin.format) == (MEMBERS, format_name)


def test_a_set_list_longer_than_the_start_that_is_looked_at(tmp_path):
    members = [f"1:{k}:A:G" for k in range(1, 9000)]
    assert io.read_sets(saved(tmp_path, f"A 1 1 {','.join(members)}\n")).members == {"A": members}


@pytest.mark.parametrize(
    ("content", "members"),
    [
        ("SET\trs1\nB\trs2\n", {"SET": ["rs1"], "B": ["rs2"]}),
        ("group\tx\ngroup\ty\n", {"group": ["x", "y"]}),
        ("A\tTP53\nB\t7157\n", {"A": ["TP53"], "B": ["7157"]}),
        ("A\ta\tb\tc\td\nB\te\tf\tg\nC\th\ti\n", {"A": [*"abcd"], "B": [*"efg"], "C": [*"hi"]}),
        ("A\tThe first\tb\tc\td\nB\te\tf\tg\nC\th\ti\n", {"A": [*"bcd"], "B": [*"fg"], "C": ["i"]}),
        ("chr pos gene snp\n1 5 A rs1\n1 7 A rs2\n", {"A": ["rs1", "rs2"]}),
    ],
)
def test_a_first_member_is_no_header_or_description(tmp_path, content, members):
    assert io.read_sets(saved(tmp_path, content)).members == members


def test_a_wide_table_without_a_header_needs_its_format(tmp_path):
    dataset = saved(tmp_path, "a\tA\tx\nb\tA\ty\n")
    with pytest.raises(InputError, match="`format`: set_lines"):
        io.read_sets(dataset)
    assert io.read_sets(dataset, format="regenie_annotations").members == {"A": ["a", "b"]}
    assert io.read_sets(dataset, format="set_lines").members == {"a": ["A", "x"], "b": ["A", "y"]}
    assert io.read_sets(dataset, format="gmt").members == {"a": ["x"], "b": ["y"]}
    assert io.read_sets(dataset, format="table").members == {"a": ["A"], "b": ["A"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("g.tsv", "NAME\tCHR\tSTART\tEND\nA\t2\t5\t9\n"),
        ("g.tsv", "chrom\tchromStart\tchromEnd\tname\n2\t4\t9\tA\n"),
        ("g.txt", "#bin\tname\tchrom\tstrand\ttxStart\ttxEnd\tname2\n585\tA\t2\t+\t4\t9\tB\n"),
        (
            "g.csv",
            "Gene stable ID,Gene start (bp),Gene end (bp),Chromosome/scaffold name\nA,5,9,2\n",
        ),
        ("g.tsv", "hgnc_symbol chromosome_name start_position end_position\nA 2 5 9\n"),
        ("g.txt", "track name=genes\n2 4 9 A\n"),
        ("g.bed", "My genes\n2\t4\t9\tA\tgene\n"),
        ("g.gene.loc", "A 2 5 9\n"),
        ("upload", "A 2 5 9 +\n"),
    ],
)
def test_only_bed_and_ucsc_count_from_zero(tmp_path, name, content):
    found = io.read_regions(saved(tmp_path, content, name))
    assert (found.spans, found.may_start_earlier) == ([("A", "2", 5, 9)], False)


def test_the_user_may_say_where_a_file_counts_from(tmp_path):
    table = saved(tmp_path, "chr start end name\n2 4 9 A\n")
    assert io.read_regions(table, counted_from=0).spans == [("A", "2", 5, 9)]
    mart = saved(tmp_path, "chr start_position end_position name\n2 4 9 A\n", "g.bed")
    assert mart.contents().shape == [1]
    with pytest.raises(InputError, match="counted_from"):
        io.read_regions(mart)
    assert io.read_regions(mart, counted_from=1).spans == [("A", "2", 4, 9)]


def test_a_first_region_is_no_header(tmp_path):
    content = "1\t50\t150\tA\tgene\n1\t150\t250\tB\tpromoter\n"
    assert len(io.read_regions(saved(tmp_path, content, "r.bed")).spans) == 2
    with pytest.raises(InputError, match="line 1, column 2"):
        io.read_regions(saved(tmp_path, content.replace("50", "5O", 1), "r.bed"))


def test_a_gene_number_is_no_chromosome(tmp_path):
    genes = [("79501", "1", 69091, 70008), ("2", "12", 9220304, 9268825)]
    assert io.read_regions(stored(tmp_path, GENE_LOC, "table")).spans == genes
    by_symbol = io.read_regions(saved(tmp_path, GENE_LOC, "NCBI38.gene.loc"), column="symbol")
    assert [span[0] for span in by_symbol.spans] == ["OR4F5", "A2M"]
    for dataset in (saved(tmp_path, "79501 1 69091 70008\n"), saved(tmp_path, GENE_LOC, "g.bed")):
        with pytest.raises(InputError, match="bed or magma_gene_loc"):
            io.read_regions(dataset)
        assert io.read_regions(dataset, format="magma_gene_loc").spans[0] == genes[0]
        assert io.read_regions(dataset, format="bed").spans[0] == ("70008", "79501", 2, 69091)


@pytest.mark.parametrize("separator", ["\t", " "])
def test_bed12_is_its_blocks(tmp_path, separator):
    line = "chr22 1000 5000 A 960 + 1000 5000 255,0,0 2 567,488, 0,3512\n".replace(" ", separator)
    spans = io.read_regions(saved(tmp_path, line, "a.bed")).spans
    assert spans == [("A", "chr22", 1001, 1567), ("A", "chr22", 4513, 5000)]
    for wrong in (line.replace("3512", "3513"), line.replace("488,", "")):
        with pytest.raises(InputError, match="blocks of region 1"):
            io.read_regions(saved(tmp_path, wrong, "a.bed"))


@pytest.mark.parametrize("content", [GTF, GFF3, GTF.replace("\n", "\r")])
@pytest.mark.parametrize("piece", [37, 2**20])
def test_genes_of_gtf_and_gff3_that_share_a_name_stay_apart(tmp_path, monkeypatch, content, piece):
    monkeypatch.setattr(text, "PIECE_BYTES", piece)
    dataset = saved(tmp_path, gzip.compress(content.encode()), "upload")
    assert io.read_regions(dataset).spans == GENES
    assert io.read_regions(dataset, flank=60).spans[2] == ("U6:G3", "2", 1, 130)


def test_other_ways_to_name_the_genes_of_a_gtf(tmp_path):
    by_id = io.read_regions(saved(tmp_path, GTF), column="gene_id")
    assert [span[0] for span in by_id.spans] == ["G1", "G2", "G3", "G4"]
    both = "".join(f'{on}\th\tgene\t5\t9\t.\t+\t.\tgene_id "SHOX";\n' for on in "XY")
    assert [span[0] for span in io.read_regions(saved(tmp_path, both)).spans] == [
        "SHOX:X",
        "SHOX:Y",
    ]


def test_a_gtf_without_genes_gives_the_extent_of_each_transcript(tmp_path):
    row = 'chr1\tr\texon\t{}\t{}\t.\t+\t.\tgene_id "A"; transcript_id "{}";\n'
    content = row.format(5, 9, "a") + row.format(20, 30, "a") + row.format(900, 950, "b")
    spans = io.read_regions(saved(tmp_path, content)).spans
    assert spans == [("A", "chr1", 5, 30), ("A", "chr1", 900, 950)]


def test_a_gene_that_was_added_to_a_gtf_without_a_row_of_its_own_is_kept(tmp_path):
    added = '\n9\tr\texon\t5\t60\t.\t+\t.\tgene_id "GFP"; transcript_id "t";\n'
    assert io.read_regions(saved(tmp_path, GTF + added)).spans == [*GENES, ("GFP", "9", 5, 60)]


def test_genes_of_biomart_that_share_a_name_stay_apart(tmp_path):
    header = "Gene stable ID\tChromosome/scaffold name\tGene start (bp)\tGene end (bp)\tGene name\n"
    rows = "G1\t1\t100\t900\tLCT\nG2\t1\t1000\t1100\tU6\nG3\t2\t50\t70\tU6\nG4\t2\t80\t90\t\n"
    assert io.read_regions(saved(tmp_path, header + rows)).spans == GENES


@pytest.mark.parametrize(
    ("read", "name", "content", "cause"),
    [
        (io.read_sets, "g.bed", "1\t5\t9\tA\n2\t5\t9\tB\n", "Give it as `regions`"),
        (io.read_sets, "g.csv", "name,chr,start,end\nA,1,5,9\n", "Give it as `regions`"),
        (io.read_sets, "g", GENE_LOC, "Give it as `regions`"),
        (io.read_sets, "g", GTF, "Give it as `regions`"),
        (io.read_regions, "s.tsv", "A\trs1\nB\trs2\n", "as `sets`"),
        (io.read_regions, "s", SET_FILES["regenie_set_list"], "as `sets`"),
        (io.read_regions, "g.tsv", "a\tb\tc\td\n7\t1\t5\t9\n", "does not name the columns"),
        (io.read_regions, "g", GENE_LOC + "9\t8\t50\t40\t+\tN\n", "region 3 ends before"),
        (io.read_regions, "g.gtf", GTF.replace("\t900", "\t9"), "a start and then an end"),
        (io.read_regions, "g.gz", gzip.compress(GTF.encode() * 999)[:-9], "cut short"),
        (io.read_sets, "s.setlist", "A 1 5 a,b\nB 1 c\n", "line 2 is not a set"),
        (io.read_sets, "s.setlist", "A 1 5 a,b\nA 1 5 c\n", "line 2 names the set 'A'"),
        (io.read_sets, "s", "A var a b\nA anno x\n", "line 2 is not one entry for each"),
        (io.read_annotations, "s", SET_FILES["saige_groups"], "'C' has no anno line"),
        (io.read_annotations, "s", "a A x\na A y\n", "more than one category in the set 'A'"),
        (io.read_annotations, "s", "a A x\nb A d y\n", "line 2 is not 3 words"),
        (io.read_annotations, "s", "gene snp class\nA a x\n", "in that order"),
        (io.read_masks, "m", "M1 lof\nM1 missense\n", "line 2 names the mask"),
        (io.read_masks, "m", "a A lof\n", "line 1 is not a mask"),
        (io.read_weights, "w", "a 1\nb -1\n", "weight of 'b'"),
        (io.read_weights, "w", "A var a b\nA anno x y\nA weight 1 NA\n", "weight of 'b'"),
        (io.read_people_list, "k", "a\nf b\n", "line 2 is not IID"),
    ],
)
def test_a_fault_in_a_file_of_sets_is_named(tmp_path, read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, content, name))


@pytest.mark.parametrize(
    "content",
    [
        "a A lof\nb A missense\na B missense\n",
        "a\tA\tkinase\tlof\nb\tA\ttail\tmissense\na\tB\thead\tmissense\n",
        "a A lof 0.5 1\nb A missense 2 1\na B missense 3 1\n",
        "SNP,gene,class\na,A,lof\nb,A,missense\na,B,missense\na,B,missense\n",
        "A var a b\nB var a\nA anno lof missense\nB anno missense\n",
    ],
)
def test_annotations(tmp_path, content):
    rows = io.read_annotations(saved(tmp_path, content)).table.rows()
    assert rows == [("A", "a", "lof"), ("A", "b", "missense"), ("B", "a", "missense")]


@pytest.mark.parametrize("content", ["M1 lof\nM2 lof,5utr\n", "M1\tlof\r\nM2\tlof, 5utr\r\n"])
def test_masks(tmp_path, content):
    dataset = saved(tmp_path, content, "upload")
    assert dataset.contents().shape[0] == 2
    assert io.read_masks(dataset).categories == {"M1": ["lof"], "M2": ["lof", "5utr"]}


def test_masks_as_saige_spells_them(tmp_path):
    masks = {"lof": ["lof"], "missense;lof": ["missense", "lof"]}
    assert io.read_masks(saved(tmp_path, "lof,missense;lof\n")).categories == masks
    with pytest.raises(InputError, match="none empty"):
        data.Masks.parse("lof,")


def test_weights(tmp_path):
    plain = saved(tmp_path, "snp,cadd,weight\na,9,0.5\nb,8,2\n")
    assert io.read_weights(plain).table.rows() == [("a", 0.5), ("b", 2)]
    assert io.read_weights(plain, column="cadd").table.rows() == [("a", 9), ("b", 8)]
    by_set = [("A", "rs1", 0.5), ("B", "rs1", 2)]
    saige = "A var rs1\nA anno x\nA weight 0.5\nB var rs1\nB anno x\nB weight 2\n"
    assert io.read_weights(saved(tmp_path, saige)).table.rows() == by_set
    regenie = saved(tmp_path, "rs1 A x 7 0.5\nrs1 B x 7 2\n")
    assert io.read_weights(regenie, column="5").table.rows() == by_set
    with pytest.raises(InputError, match="4, 5"):
        io.read_weights(regenie)


@pytest.mark.parametrize(
    ("content", "families"),
    [
        ("1\n2\n", None),
        ("#IID\tSEX\n1\t2\n2\t1\n", None),
        (" FID \t IID \nf\t1\ng\t2\n", ["f", "g"]),
        ('"note";"IID"\n;1\nx;2\n', None),
        ("f 1\ng 2\ng 2\n", ["f", "g"]),
        ("#FID\tIID\nf\t1\ng\t2\n", ["f", "g"]),
        ("f 1 0 0 1 -9\ng 2 0 0 2 -9\n", ["f", "g"]),
    ],
)
def test_a_list_of_people(tmp_path, content, families):
    found = io.read_people_list(saved(tmp_path, content))
    assert found.ids.to_list() == ["1", "2"]
    assert (None if found.families is None else found.families.to_list()) == families


def test_a_list_of_sites_has_no_header(tmp_path):
    assert io.read_site_list(saved(tmp_path, "snp 7\nrs1\n7\n")).ids.to_list() == [
        "snp",
        "7",
        "rs1",
    ]


@pytest.mark.tools
def test_the_lists_that_plink_writes(tmp_path):
    require(shutil.which("plink2"), "plink2")
    write_genotypes(tmp_path, np.eye(3))
    command = [
        "plink2",
        "--bfile",
        "cohort",
        "--write-snplist",
        "--write-samples",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert io.read_site_list(tmp_path / "plink2.snplist").ids.to_list() == ["rs0", "rs1", "rs2"]
    for name in ("plink2.id", "cohort.fam"):
        assert io.read_people_list(tmp_path / name).ids.to_list() == ["p0", "p1", "p2"]
