"""Which sites a set, a region or a mask takes, and the count of those that it does not."""

import numpy as np
import polars as pl
import pytest

from rareweak import InputError, data, io, scans
from tests.readers.files import saved, vcf_text

CALLS = ("0/0", "0/1", "1/1", "0/1", "0/0", "0/0")
LABELS = [1, 1, 1, 0, 0, 0]
RECORDS = [
    ("chr1", 100, "rs1", "A", "G"),
    ("chr1", 200, "rs2", "C", "T"),
    ("chr1", 200, "rs3", "C", "CA"),
    ("chrX", 300, "rs4", "G", "A"),
]


def cohort(folder, failed=()):
    lines = vcf_text("abcdef", [(*record, *CALLS) for record in RECORDS]).splitlines(True)
    marked = (
        line.replace(".\t.\t.", ".\tLowQual\t.")
        if any(f"\t{v}\t" in line for v in failed)
        else line
        for line in lines
    )
    return io.read_genotypes(saved(folder, "".join(marked), "cohort.vcf"))


def counts(result):
    return {row.id: (row.sites_used, row.sites_dropped) for row in result.sets}


def left_out(inputs, field):
    (record,) = [each for each in inputs if each.field == field]
    return {(each.what, each.reason): each.count for each in record.left_out}


@pytest.mark.parametrize(
    ("member", "columns"),
    [
        *((name, [0]) for name in ("1:100:A:G", "chr1:100_A/G", "1_100_a_g", "1-100-A-G")),
        ("1:100:G:A", [0]),
        ("1:200:C:CA", [2]),
        ("23:300:G:A", [3]),
        *((name, []) for name in ("1:200:CA:C", "1:100:A:T", "1:101:A:G", "2:100:A:G")),
    ],
)
def test_a_member_matches_by_position_and_alleles(tmp_path, member, columns):
    x = cohort(tmp_path)
    (found,) = scans.named({"A": [member]}, x.column_ids, x.variants)
    assert (found.sites.tolist(), found.absent) == (columns, 1 - len(columns))


def test_two_spellings_are_one_site():
    (found,) = scans.named({"A": ["1:5_A/G", "1:5:A:G", "chr1:5:A:G"]}, ["rs1", "chr1:5:A:G"])
    assert (found.sites.tolist(), found.absent) == ([1], 0)


def test_what_matches_nothing_is_counted(tmp_path):
    x = cohort(tmp_path)
    sets = io.read_sets(saved(tmp_path, "A 1 100 rs1,1:200:C:T,rs8\nB 2 5 rs9,rs10\n"))
    result = scans.of_cohort(x, LABELS, sets)
    assert counts(result) == {"A": (2, 1), "B": (0, 2)}
    assert (result.sets[0].chromosome, result.sets[0].start) == ("1", 100)
    assert left_out(result.inputs, "sets") == {
        ("members", "not in the data"): 3,
        ("sets", "hold no site of the data"): 1,
    }
    regions = io.read_regions(saved(tmp_path, "1 0 150 A\n2 0 150 B\n", "genes.bed"))
    inputs = scans.of_cohort(x, LABELS, regions).inputs
    assert left_out(inputs, "regions") == {("regions", "hold no site of the data"): 1}


def test_a_site_that_failed_its_filter_is_dropped_from_its_region(tmp_path):
    x = cohort(tmp_path, failed=["rs2", "rs4"])
    regions = data.Regions([("A", "1", 1, 250), ("A", "1", 150, 250), ("B", "X", 1, 500)])
    assert counts(scans.of_cohort(x, LABELS, regions)) == {"A": (2, 1), "B": (0, 1)}
    windows = counts(scans.of_cohort(x, LABELS, data.SlidingWindows(500, 500)))
    assert windows == {"1:1-500": (2, 1), "X:1-500": (0, 1)}
    assert counts(scans.of_cohort(x, LABELS, data.GeneSets({"A": ["rs1", "rs2"]}))) == {"A": (1, 1)}
    z = data.SiteScores([1.0, 2.0, 3.0], ["rs1", "rs2", "rs3"])
    row = scans.of_scores(z, regions, panel=x).sets[0]
    assert (row.sites_used, row.sites_without_ld) == (3, 1)


def test_a_score_that_the_panel_lacks_is_placed_by_its_id(tmp_path):
    z = data.SiteScores([1.0, 2.0, 3.0], ["rs1", "1:150:A:C", "rs99"])
    result = scans.of_scores(z, data.Regions([("A", "1", 1, 160)]), panel=cohort(tmp_path))
    assert (counts(result), result.sets[0].sites_without_ld) == ({"A": (2, 0)}, 1)
    assert result.note == "Left out 1 (no position): rs99, with z = 3."


def test_a_table_that_may_count_from_one_is_refused_where_that_matters(tmp_path):
    x = cohort(tmp_path)
    harmless = io.read_regions(saved(tmp_path, "1 99 200 A\n"))
    assert counts(scans.of_cohort(x, LABELS, harmless)) == {"A": (3, 0)}
    dataset = saved(tmp_path, "1 100 200 A\n")
    with pytest.raises(InputError, match="counted_from"):
        scans.of_cohort(x, LABELS, io.read_regions(dataset))
    for first, used in ((0, 2), (1, 3)):
        regions = io.read_regions(dataset, counted_from=first)
        assert counts(scans.of_cohort(x, LABELS, regions)) == {"A": (used, 0)}


def test_a_description_that_names_a_site_is_refused(tmp_path):
    z, dataset = data.SiteScores([1.0, 2.0], ["a", "b"]), saved(tmp_path, "A\ta\tb\n", "sets.gmt")
    with pytest.raises(InputError, match="has the site 'a' where GMT has the description"):
        scans.of_scores(z, io.read_sets(dataset), independent=True)
    for name, used in (("gmt", 1), ("set_lines", 2)):
        sets = io.read_sets(dataset, format=name)
        assert counts(scans.of_scores(z, sets, independent=True)) == {"A": (used, 0)}


def test_masks_against_a_plain_loop(rng):
    sites, kinds = [f"v{k}" for k in range(60)], ["lof", "missense", "synonymous"]
    sets = [scans.SiteSet(f"G{k}", rng.choice(60, k, replace=False)) for k in range(30)]
    known = {
        (f"G{k}", f"v{site}"): str(rng.choice(kinds))
        for k in range(5, 35)
        for site in rng.choice(70, 40, replace=False)
    }
    rows = [(*key, kind) for key, kind in known.items()]
    annotations = data.Annotations(pl.DataFrame(rows, ["set", "site", "category"], orient="row"))
    masks = data.Masks.parse("lof,lof;missense,synonymous;NULL")
    found = scans.in_masks(sets, annotations, masks, sites)
    for index, each in enumerate(sets):
        kind = {k: known.get((each.id, sites[k]), "NULL") for k in np.sort(each.sites)}
        assert found.unannotated[index] == list(kind.values()).count("NULL")
        for name, taken in masks.categories.items():
            assert found.columns[name][index].tolist() == [k for k in kind if kind[k] in taken]
            absent = [k for k in range(60, 70) if known.get((each.id, f"v{k}")) in taken]
            assert found.absent[name][index] == len(absent)


def test_masks_account_for_all_that_they_leave_out(tmp_path):
    x, sets = cohort(tmp_path), [scans.SiteSet("A", [0, 1, 2])]
    rows = "rs1 A lof\n1:100:A:G A lof\nrs2 A intron\nrs4 A lof\nrs9 A lof\nrs1 B lof\n"
    annotations = io.read_annotations(saved(tmp_path, rows))
    masks = io.read_masks(saved(tmp_path, "M lof,splice\n", "m.masks"))
    found = scans.in_masks(sets, annotations, masks, x.column_ids, x.variants)
    assert (found.columns["M"][0].tolist(), found.unknown_categories) == ([0], ["splice"])
    assert left_out(found.inputs, "masks") == {("categories", "in no annotation: 'splice'"): 1}
    assert left_out(found.inputs, "annotations") == {
        ("annotations", "of no set in the scan"): 1,
        ("annotations", "not in the data"): 1,
        ("annotations", "not members of their set"): 1,
        ("members", "without an annotation"): 1,
        ("members", "in no mask"): 1,
    }
    for spelling, cause in (("splice", "'splice' in"), ("intron;LoF", "'LoF' in")):
        with pytest.raises(InputError, match=cause):
            scans.in_masks(sets, annotations, data.Masks.parse(spelling), x.column_ids)
    with pytest.raises(InputError, match="match no site of any set"):
        scans.in_masks([scans.SiteSet("Z", [0])], annotations, masks, x.column_ids)


def test_a_mask_whose_categories_no_annotation_has_is_untestable_beside_another(tmp_path):
    annotations = io.read_annotations(saved(tmp_path, "rs1 A missense\nrs2 A missense\n"))
    masks = io.read_masks(saved(tmp_path, "M1 lof\nM2 lof,missense\n", "m.masks"))
    found = scans.of_cohort(
        cohort(tmp_path), LABELS, {"A": [0, 1]}, annotations=annotations, masks=masks, seed=1
    )
    statuses = {row.mask: row.status for row in found.sets}
    assert statuses == {"M1": "untestable", "M2": "ok", "combined": "ok"}
    assert left_out(found.inputs, "masks") == {("categories", "in no annotation: 'lof'"): 1}
