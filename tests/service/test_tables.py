"""The columns of tables, and their digits."""

import csv

import numpy as np
import pytest

from rareweak import data, io, ising, scans
from rareweak.frames import six_digits
from rareweak_service import exports
from rareweak_service.encoding import encode
from tests.pictures import cohort_grid, ising_grid, scan_of
from tests.support import reference


def exported(kind, result):
    text = exports.render(kind, encode(result), "tsv").decode()
    rows = list(csv.DictReader(text.splitlines(), delimiter="\t"))
    assert list(rows[0]) == result.to_frame().columns
    return rows


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0.5116279069767442, "0.511628"),
        (-1.23456789e-200, "-1.23457e-200"),
        (5e-324, "5e-324"),
        (0.99999999, "1.0"),
        (123456789.0, "123456789.0"),
        (1.23456789e300, "1.23457e+300"),
    ],
)
def test_six_digits(number, text):
    assert six_digits(number) == text


def test_positions_and_ids_keep_their_digits():
    (row,) = exported("scan", scan_of([-1 / 3], ids=["0.123456789"]))
    assert (row["id"], row["start"]) == ("0.123456789", "123456789")
    assert (row["combined_p_value"], row["combined_log10_p"]) == ("0.464159", "-0.333333")


def test_a_scans_columns_are_in_the_same_places_whatever_its_sets(tmp_path):
    (tmp_path / "z.tsv").write_text("SNP\tCHR\tBP\tZ\na\t1\t10\t1.5\nb\t1\t20\t-2\n")
    z = io.read_scores(tmp_path / "z.tsv")
    given = [{"A": [0, 1]}, {"none": [], "A": [0]}, data.Regions([("A", "1", 1, 30)])]
    results = [scans.of_scores(z, sets, independent=True, seed=1) for sets in given]
    tables = [exported("scan", result) for result in results]
    assert list(tables[0][0]) == list(tables[1][0]) == list(tables[2][0])
    assert [table[0]["start"] for table in tables] == ["NA", "NA", "1"]
    assert results[0].to_frame().schema == results[2].to_frame().schema
    (row,) = exported("scan", scans.of_scores(z, {"none": []}, independent=True))
    assert list(row)[:20] == list(tables[0][0])[:20]


def test_a_cohorts_columns_start_as_released_and_do_not_follow_its_findings():
    stored = reference("stored_format_1.json")["finished"][0]
    x, labels = np.array(stored["request"]["x"]), stored["request"]["labels"]
    released = stored["tsv"].partition("\n")[0].split("\t")
    first, second = (
        exported("scan", scans.of_cohort(x, labels, sets, seed=1))[0]
        for sets in ({"A": [0, 1]}, {"none": [], "B": [2]})
    )
    assert list(first) == list(second)
    assert list(first)[: len(released) + 3] == [
        *released[:2],
        "chromosome",
        "start",
        "end",
        *released[2:],
    ]
    assert first["leading_p_values"].startswith("0.371429|")


def test_a_power_table_starts_with_what_identifies_a_row():
    (row,) = exported("ising_power", ising_grid(signals=[0], strengths=[0.5]))
    assert list(row.items())[:3] == [
        ("signals", "0"),
        ("strength", "0.5"),
        ("sparsity_exponent", "NA"),
    ]
    assert list(row)[3:5] == ["strength_exponent", "power_magnetization"]
    columns = cohort_grid().to_frame().columns
    assert columns[:4] == ["causal", "odds_ratio", "individuals", "power_burden"]


def test_the_columns_of_a_search_do_not_depend_on_places():
    x, options = [0] * 10 + [1] * 5, {"segments": {"max": 5}, "draws": 99, "seed": 1}
    models = ising.cycle(0.2, n=15), ising.chain(0.2, positions=range(15), chromosomes=["1"] * 15)
    unplaced, placed = (exported("ising_locate", ising.locate(x, m, **options))[0] for m in models)
    assert list(unplaced) == list(placed)
    assert (unplaced["chromosome"], placed["chromosome"]) == ("NA", "1")
