import numpy as np
import polars as pl
import pytest

from rareweak import data, scans


def found(regions, sites, position=100):
    """For each region's chromosome, the chromosomes of the sites in it."""
    spans = [(name, name, position, position) for name in regions]
    sets = scans.in_regions(spans, sites, [position] * len(sites))
    return [[sites[column] for column in each.sites] for each in sets]


@pytest.mark.parametrize(
    ("regions", "sites", "expected"),
    [
        (["chrX", "chrY", "chrM"], ["23", "24", "25", "26"], [["23", "25"], ["24"], ["26"]]),
        (["23"], ["chrx", "XY", "PAR1", "par2", "Y"], [["chrx", "XY", "PAR1", "par2"]]),
        (["PAR1"], ["X"], [["X"]]),
        (["1.0", "23.0", "chr02"], ["1", "10", "X", "2"], [["1"], ["X"], ["2"]]),
        (["23", "X"], ["23", "X", "25"], [["23"], ["X"]]),
        (["23"], ["23", "X"], [["23"]]),
        (["X", "23"], ["23"], [[], ["23"]]),
        (["X", "MT", "29"], ["23", "26"], [[], [], []]),
        (["X", "25"], ["23", "25", "29"], [[], ["25"]]),
        (["23"], ["23", "25", "Z"], [["23"]]),
    ],
)
def test_numbers_stand_for_x_only_where_both_files_may_be_human(regions, sites, expected):
    assert found(regions, sites) == expected


def test_a_25_that_cannot_be_pseudo_autosomal_is_an_autosome():
    assert found(["23"], ["23", "25"], 20_000_000) == [["23"]]
    assert found(["23"], ["23", "25"], 155_000_000) == [["23", "25"]]


def test_windows_keep_23_and_x_apart():
    assert [w.id for w in scans.in_windows(["23", "X"], [5, 5], 10, 10)] == ["23:1-10", "X:1-10"]
    assert [w.id for w in scans.in_windows(["23", "25"], [5, 5], 10, 10)] == ["X:1-10"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["1", "23", "24", "25", "26"], ["23", "24"]),
        (["chrX", "PAR1", "PAR2", "XY", "chrY", "chrM"], ["chrX", "chrY"]),
        (["23", "24", "X"], ["X"]),
    ],
)
def test_sites_on_x_or_y_leave_out_the_pseudo_autosomal_ones(names, expected):
    variants = pl.DataFrame({"chromosome": names, "position": 100})
    genotypes = data.Genotypes(np.zeros((2, len(names))), variants=variants)
    assert np.array(names)[genotypes.on_x_or_y()].tolist() == expected
