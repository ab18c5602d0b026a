"""Levels that draws cannot reach."""

import numpy as np
import pytest
from scipy import stats

from rareweak import InputError, ising, mixtures, power


@pytest.mark.parametrize("level", [2.5e-6, 1e-8])
def test_split_critical_values_give_the_exact_power(level):
    model, grid = ising.curie_weiss(0.5, n=300), {"signals": [70, 90], "strengths": [2]}
    exact = power.of_ising(model, **grid, level=level)
    split = power.of_ising(
        model, **grid, level=level, calibration="simulation", replicates=20_000, seed=1
    )
    assert any(0.2 < cell.power["combined"].value < 0.8 for cell in exact.cells)
    for known, found in zip(exact.cells, split.cells, strict=True):
        for name, truth in known.power.items():
            assert found.power[name].interval.low <= truth.value <= found.power[name].interval.high
            assert found.power[name].interval.high - found.power[name].interval.low < 0.2


def test_min_p_has_its_closed_form():
    n, level, r, beta = 1000, 1e-8, 2.5, 0.8
    (cell,) = power.of_mixture(mixtures.Normal(r=r), n, betas=[beta], level=level, seed=1).cells
    each = n**-beta * stats.norm.sf(stats.norm.isf(level / n) - np.sqrt(2 * r * np.log(n)))
    found = cell.power["min_p"].interval
    assert 0.2 < found.low < 1 - (1 - each) ** n < found.high < 0.9


def test_a_null_that_cannot_be_split_is_refused_at_once():
    with pytest.raises(InputError, match="at least 1e-05"):
        power.MixtureStudy(
            mixtures.Normal(r=1), 100, betas=[0.5], level=1e-7, calibration="simulation"
        )
