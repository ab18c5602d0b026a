"""Every result is also a table."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from rareweak import boundaries, ising, mixtures, power, scans

CYCLE = ising.cycle(0.3, n=8)
SPINS = [[1, 1, 1, 0, 1, 1, 1, 1], [0, 1, 0, 0, 1, 0, 1, 0]]


def test_a_test_has_a_row_for_each_statistic():
    result = ising.test(SPINS[0], CYCLE, seed=1)
    frame = result.to_frame()
    assert frame["statistic"].to_list() == [*result.statistics, "combined"]
    assert frame["p_value"][-1] == result.combined.p_value
    assert frame["high"][0] == result.statistics["magnetization"].interval.high
    assert frame["value"].to_list() == [each.value for each in result.statistics.values()] + [None]
    assert frame.schema["at_floor"] == pl.Boolean


def test_a_batch_has_a_row_for_each_data_set():
    result = ising.batch(SPINS, CYCLE, seed=1)
    frame = result.to_frame()
    assert frame["q_value"].to_list() == [row.q_value for row in result.rows]
    assert frame["centered"].to_list() == [row.statistics["centered"].value for row in result.rows]


def test_a_scan_keeps_its_untestable_sets_and_their_names():
    sets = {"=empty": [], "full": [0, 1]}
    result = scans.of_scores([3.0, -1.0, 0.2], sets, independent=True, sites=list("abc"), seed=1)
    frame = result.to_frame()
    assert frame["id"].to_list() == ["=empty", "full"]
    assert frame["combined_p_value"].to_list() == [None, result.sets[1].combined.p_value]
    assert frame["leading_sites"].to_list() == [None, "a|b"]


def test_a_power_study_has_a_row_for_each_cell():
    model = ising.curie_weiss(0.5, n=50)
    result = power.of_ising(model, signals=[5, 20], strengths=[1], seed=1)
    expected = [(cell.signals, cell.power["combined"].value) for cell in result.cells]
    assert result.to_frame().select("signals", "power_combined").rows() == expected


def test_a_sample_has_a_row_for_each_draw():
    result = ising.sample(CYCLE, 3, seed=1)
    assert np.array_equal(result.to_frame().to_numpy(), result.samples)


@pytest.mark.parametrize(
    ("make", "column", "value"),
    [
        (lambda: boundaries.of_family(mixtures.Normal(r=0.1)), "beta_star", pytest.approx(0.6)),
        (lambda: boundaries.inverse(mixtures.Normal(), 0.6), "r", pytest.approx(0.1)),
        (lambda: boundaries.of_ising(CYCLE, signals=2, strength=1), "theorems", "4|5"),
        (lambda: ising.describe(CYCLE, critical_values=False), "threshold", 8**0.5),
        (lambda: mixtures.p_value("min_p", 0.5, 2), "p_value", pytest.approx(0.75)),
    ],
)
def test_any_other_result_is_one_row(make, column, value):
    assert make().to_frame()[column].to_list() == [value]


def test_polars_is_imported_only_for_a_frame():
    code = "import sys, rareweak; assert 'polars' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
