"""Edge lists, coordinates, positions and covariates of sites, as users save them."""

import numpy as np
import pytest

from rareweak import InputError, io
from tests.support import real_data


@pytest.fixture
def saved(tmp_path):
    def save(text, name="file.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("text", "weights"),
    [
        ("A\tB\nB\tC\n", None),
        ("source,target\nA,B\nB,C\n", None),
        ("Gene1;Gene2\r\nA;B\r\nB;C\r\n", None),
        ("edge_id,to,from\n1,B,A\n2,C,B\n", None),
        ('"","from","to"\n"1","A","B"\n"2","B","C"\n', None),
        ("A B 0.5\nB C 2\n", [0.5, 2]),
        ("protein1 protein2 combined_score\nA B 500\nB C 900\n", [500, 900]),
        ("weight\tleft\tright\n1\tA\tB\n3\tB\tC\n", [1, 3]),
    ],
)
def test_edges(saved, text, weights):
    edges = io.read_edges(saved(text))
    assert edges.ends().to_list() == ["A", "B", "B", "C"]
    assert weights == (None if edges.weights is None else edges.weights.tolist())


@pytest.mark.parametrize("text", ["node1 node2\nnode2 node3\n", "node1 node2 1\nnode2 node3 1\n"])
def test_a_first_edge_that_looks_like_a_header_is_kept(saved, text):
    assert io.read_edges(saved(text)).sources.to_list() == ["node1", "node2"]


def test_loops_are_counted_and_columns_may_be_named(saved):
    edges = io.read_edges(saved("A pp B\nB pp B\n"), columns=["column 1", "column 3"])
    assert edges.ends().to_list() == ["A", "B"]
    assert [each.count for each in edges.origin.left_out] == [1]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (io.read_edges, "A pp B\nB pp C\n", "may be any two of"),
        (io.read_edges, "source,target\nA,B\nB,\n", "edge 2 lacks one of its ends"),
        (io.read_edges, "source,target,weight\nA,B,1\nB,C,NA\n", "edge 2 lacks its weight"),
        (io.read_coordinates, "id,u,v\na,1,2\nb,3,4\n", "may be any of 'u', 'v'"),
        (io.read_coordinates, "id,x,y\na,1,2\nb,NA,4\n", "site 2 lacks its x"),
        (io.read_positions, "chr1\t5\t6\nchr1\t8\t9\n", "Name the chromosome and the position"),
    ],
)
def test_refusals(saved, read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(text))


def test_space_ranger_spots_outside_the_tissue_are_left_out(saved):
    header = "barcode,in_tissue,array_row,array_col,pxl_row_in_fullres,pxl_col_in_fullres\n"
    spots = io.read_coordinates(
        saved(header + "AC-1,1,0,0,10,20\nGT-1,0,0,2,10,40\nTT-1,1,1,1,27,30\n")
    )
    assert (spots.row_ids.to_list(), spots.values.tolist()) == (
        ["AC-1", "TT-1"],
        [[20, 10], [30, 27]],
    )
    assert spots.origin.left_out[0].count == 1


def test_positions(saved):
    table = io.read_positions(saved("chrom\tpos\tcall\nchr1\t50\t1\nchr2\t7\t0\n"))
    bed = io.read_positions(saved("chr1\t49\t50\tcg1\nchr2\t6\t7\tcg2\n", "sites.bed"))
    assert table.values.tolist() == bed.values.tolist() == [50, 7]
    assert table.chromosomes.to_list() == bed.chromosomes.to_list() == ["chr1", "chr2"]
    assert (table.ids, bed.ids.to_list()) == (None, ["cg1", "cg2"])


def test_positions_of_genotypes():
    sites = io.read_positions(real_data("lct_genotypes/LCT.bed"))
    assert sites.values[sites.ids.index_of("rs4988235")] == 136608646


def test_covariates_of_sites(saved):
    found = io.read_site_covariates(saved("gene,length,kind\n7157,3,a\n472,NA,b\n"))
    assert (found.ids.to_list(), found.values.rows()) == (["7157", "472"], [(3, "a"), (None, "b")])
    assert io.read_site_covariates(saved("1.5 2\n3 4\n")).values.to_numpy().tolist() == [
        [1.5, 2],
        [3, 4],
    ]


def test_spins_as_words(saved):
    np.testing.assert_equal(
        io.read_spins(saved("id,s\na,y\nb,N\nc,\n"), up="Y").values, [1, 0, np.nan]
    )
    with pytest.raises(InputError, match="'Y' and one other"):
        io.read_spins(saved("id,s\na,Y\nb,N\nc,M\n"), up="Y")
