"""LD from a panel, with and without a matrix."""

import numpy as np
import pytest
from scipy import stats

from rareweak import scans, sets
from rareweak.cohorts.calls import as_calls
from rareweak.compiled.blocks import to_rows
from rareweak.sets.analysis import CATALOGUE
from rareweak.sets.ld import MatrixLd
from rareweak.sets.null import NormalNull
from rareweak.sets.panel_ld import PanelLd, ld_of_panel
from rareweak.sets.panel_sites import PanelSites
from tests.statistics import naive
from tests.support import peak_bytes


def in_ld(rng, people, sites):
    """Each site copies most of the one before; some count their major allele."""
    is_fresh = rng.random((people, sites)) < 0.2
    source = np.maximum.accumulate(is_fresh * np.arange(sites), axis=1)
    x = np.take_along_axis(rng.binomial(2, 0.3, (people, sites)), source, axis=1)
    return np.where(np.arange(sites) % 3, x, 2 - x).astype(float)


@pytest.mark.parametrize(("people", "sites", "kind"), [(91, 20, MatrixLd), (71, 150, PanelLd)])
@pytest.mark.parametrize(("noise", "missing"), [(0, 0), (0, 0.02), (0.1, 0.02)])
def test_draws_and_steps_have_the_panels_correlations(rng, people, sites, kind, noise, missing):
    x = (in_ld(rng, people, sites) + noise * rng.normal(size=(people, sites))).clip(0, 2)
    x[rng.random(x.shape) < missing] = np.nan
    means = np.nanmean(x, axis=0)
    expected = np.corrcoef((np.where(np.isnan(x), means, x) * np.where(means > 1, -1, 1)).T)
    ld = ld_of_panel(PanelSites.of(as_calls(x)))
    null, weights = NormalNull(sites, ld, CATALOGUE.select(None)), rng.normal(size=sites)
    assert type(ld) is kind
    assert ld.variance(weights) == pytest.approx(weights @ expected @ weights, rel=1e-4)
    drawn = null.start(rng, 1200)
    first, second = (to_rows(each[1::2], float) for each in (drawn, null.move(drawn, 0.4, rng)))
    error = 5.5 * np.sqrt(2 / len(first))
    for one, other, share in ((first, first, 1), (second, second, 1), (first, second, 0.6)):
        assert np.abs(one.T @ other / len(one) - share * expected).max() < error


def test_a_large_set_has_the_statistics_and_the_p_values_of_its_matrix(rng):
    x = in_ld(rng, 60, 300)
    matrix, z = np.corrcoef(x.T), 1.15 * rng.normal(size=60) @ stats.zscore(x) / np.sqrt(60)
    (row,) = scans.of_scores(z, {"A": range(300)}, panel=x, seed=1).sets
    assert row.statistics["ghc"].value == pytest.approx(naive.ghc(z, matrix), rel=1e-5)
    for name, expected in sets.test(z, matrix, seed=1).statistics.items():
        found, p = row.statistics[name], expected.p_value
        assert abs(found.p_value - p) < 4 * np.sqrt(p * (1 - p) * (1 / found.draws + 1e-4))


@pytest.mark.parametrize("size", [1.6, 3.2])
def test_the_sum_of_squares_of_blocks_is_a_scaled_chi_square(size):
    matrix, z = np.kron(np.eye(6), np.ones((4, 4))), np.full(24, size)
    result = sets.test(z, matrix, seed=1)
    found, expected = result.statistics["sum_of_squares"], stats.chi2.sf(6 * size**2, 6)
    assert found.value == pytest.approx(24 * size**2)
    assert abs(np.log(found.p_value / expected)) < np.log(found.interval.high / found.interval.low)


def test_combined_sees_signal_that_only_the_sum_of_squares_sees():
    matrix = np.kron(np.eye(2), 0.01 + 0.99 * np.eye(20))
    z = 1.45 * stats.norm.isf((np.arange(40) + 0.5) / 80)
    result = sets.test(z, matrix, seed=1)
    p_values = {name: each.p_value for name, each in result.statistics.items()}
    assert result.combined.p_value < min(p_values[name] for name in ("hc", "berk_jones", "min_p"))


@pytest.mark.parametrize("size", [0.5, 3, 60])
def test_exact_sums(size):
    z, names = size * np.array([1, -1, 1, 1]), ["burden", "sum_of_squares"]
    burden, squares = sets.test(z, independent=True, statistics=names).statistics.values()
    assert burden.log10_p == pytest.approx((stats.norm.logsf(size) + np.log(2)) / np.log(10))
    assert squares.log10_p == pytest.approx((np.log1p(2 * size**2) - 2 * size**2) / np.log(10))


@pytest.mark.long
def test_20_000_scores_with_a_small_p_value_need_no_matrix():
    script = """
from rareweak import scans
x = rng.binomial(2, 0.3, (500, 2000)).astype(np.int8).repeat(10, axis=1)
x[rng.integers(500, size=20_000), np.arange(20_000)] = 0
z = rng.normal(size=2000).repeat(10)
z[:10] = 6.5
(row,) = scans.of_scores(z, {"A": np.arange(20_000)}, panel=x, seed=1).sets
assert (row.sites_used, row.method) == (20_000, "splitting"), row
"""
    assert peak_bytes(script) < 2e9
