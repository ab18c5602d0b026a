import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rareweak import ising, mixtures
from rareweak.calibration.null import TestSpec
from rareweak.statistics.nulls import MultinomialNull
from rareweak.statistics.precise import STATISTICS
from tests.ising import hard_models
from tests.statistics import naive
from tests.support import assert_level, every_p


def falling(null):
    """A family whose symbols are in falling order of L."""
    signal = null * np.arange(len(null), 0, -1)
    return mixtures.Discrete(null_pmf=null, signal_pmf=signal / signal.sum())


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(1, 60))
def test_statistics_follow_their_formulas(seed, levels, n):
    rng = np.random.default_rng(seed)
    null, symbols = rng.dirichlet(np.ones(levels)), rng.integers(levels, size=n)
    found = mixtures.test(
        symbols, falling(null), draws=1, calibration="simulation", smallest_p=1
    ).statistics
    for name, expected in naive.statistics(np.cumsum(null)[symbols], np.cumsum(null)).items():
        if np.isfinite(expected):
            assert found[name].value == pytest.approx(expected, rel=1e-8)


def test_p_values_are_sums_over_the_multinomial_law():
    null, n = np.array([0.05, 0.2, 0.35, 0.4]), 7
    outcomes = [np.array(o) for o in itertools.combinations_with_replacement(range(4), n)]
    weights = stats.multinomial(n, null).pmf([np.bincount(o, minlength=4) for o in outcomes])
    tables = [naive.statistics(np.cumsum(null)[o], np.cumsum(null)) for o in outcomes]
    results = [mixtures.test(o, falling(null)) for o in outcomes]
    expected = {}
    for name in STATISTICS:
        values = np.array([table[name] for table in tables]) * (-1 if name == "min_p" else 1)
        expected[name] = (values >= values[:, None] - 1e-9) @ weights
        np.testing.assert_allclose([r.statistics[name].p_value for r in results], expected[name])
    smallest = np.min([expected[name] for name in ("hc", "berk_jones", "min_p")], axis=0)
    combined = (smallest <= smallest[:, None] * (1 + 1e-9)) @ weights
    np.testing.assert_allclose([result.combined.p_value for result in results], combined)


@given(st.integers(0, 10**6), st.integers(2, 4), st.integers(1, 70), st.floats(0.5, 12))
def test_hc_star_by_crossing_equals_hc_star_by_listing(seed, levels, n, spread):
    rng, hc_star = np.random.default_rng(seed), STATISTICS["hc_star"]
    null = MultinomialNull(n, rng.normal(0, spread, levels))
    table = null.table(rng.multinomial(n, rng.dirichlet(np.ones(levels)), 5))
    crossed = null.exact_tails(TestSpec((hc_star,), (hc_star,))).statistics[hc_star](
        table[:, hc_star.column]
    )
    listed = null.exact_tails(TestSpec((hc_star,), (STATISTICS["hc"],))).statistics[hc_star](
        table[:, hc_star.column]
    )[0]
    assert (crossed[0] <= listed + 1e-8).all()
    assert (crossed[1] >= listed - 1e-8).all()
    np.testing.assert_allclose(crossed[1][listed > -600], listed[listed > -600], atol=1e-8)


@pytest.mark.parametrize("n", [300, 10**6])
def test_exact_and_simulated_p_values_agree_on_a_large_alphabet(rng, n):
    family = falling(rng.dirichlet(np.ones(40)))
    symbols = mixtures.sample(family, n, seed=1)
    exact = mixtures.test(symbols, family, seed=1).statistics
    drawn = mixtures.test(symbols, family, seed=1, calibration="simulation").statistics
    for name in ("hc_star", "min_p"):
        p = exact[name].p_value
        assert (exact[name].method, drawn[name].method) == ("exact", "simulation")
        assert abs(drawn[name].p_value - p) <= 4 * np.sqrt(p * (1 - p) / 9999) + 1e-4


def test_symbols_with_equal_ratios_are_one_level():
    split = mixtures.Discrete(null_pmf=[0.1, 0.7, 0.2, 0], signal_pmf=[0.3, 0.1, 0.6, 0])
    merged = mixtures.Discrete(null_pmf=[0.3, 0.7], signal_pmf=[0.9, 0.1])
    found = mixtures.test([0, 2, 2, 1, 0], split).statistics["hc"]
    assert found.p_value == pytest.approx(
        mixtures.test([0, 0, 0, 1, 0], merged).statistics["hc"].p_value
    )
    assert found.p_value == pytest.approx(stats.binom.sf(3, 5, 0.3))


def test_a_symbol_that_the_null_forbids_is_decisive():
    family = mixtures.Discrete(null_pmf=[0.5, 0.5, 0], signal_pmf=[0.2, 0.4, 0.4])
    assert mixtures.test([0, 1, 2], family).combined.p_value < 1e-300
    assert mixtures.test([0, 1, 0], family).combined.p_value > 0.5


@pytest.mark.parametrize("rounded", [False, True])
def test_a_small_null_sample_keeps_the_level(rng, rounded):
    def tested(count, shift):
        pools = rng.standard_normal((count, 330)) + shift * (np.arange(330) >= 30)
        return [
            mixtures.test(pool[30:], mixtures.Custom(null_log_ratio=pool[:30]), seed=seed, draws=99)
            for seed, pool in enumerate(pools.round() if rounded else pools)
        ]

    null, signal = ([every_p(r) for r in found] for found in (tested(1600, 0), tested(50, 1.2)))
    assert null[0]["combined"].method == "permutation"
    for name in null[0].keys() - {"min_p"}:
        p_values, planted = ([each[name].p_value for each in found] for found in (null, signal))
        assert_level(p_values, signal=planted, at_least=0.5 * (name == "combined"), within=1.45)
    # The largest of 330 values is among the 300 tested nine times in ten, so it proves nothing.
    assert min(each["min_p"].p_value for each in null + signal) > 0.2


def test_across_rows_is_the_curie_weiss_mixture():
    family = mixtures.CurieWeiss(theta=0.5, mu=2, sites=30)
    rows = mixtures.sample(family, 500, beta=0.5, seed=1)
    found = ising.batch(rows, ising.curie_weiss(0.5, n=30)).across_rows.hc_star
    expected = mixtures.test(rows, family).statistics["hc_star"]
    assert (found.value, found.p_value) == pytest.approx(
        (expected.value, expected.p_value), abs=0, rel=1e-9
    )
    assert found.method == "exact"
    assert found.p_value < 1e-3


@pytest.mark.parametrize(
    ("model", "method"),
    [(ising.cycle(0.5, n=14, field=0.2), "exact"), (ising.lattice(0.6, [8, 8]), "permutation")],
)
def test_across_rows_keeps_its_level_with_more_rows_than_draws(model, method):
    def p_values(count, signal):
        rows = ising.sample(model, count * 120, signal=signal, seed=1).samples
        found = [
            ising.batch(x, model, seed=seed, draws=99, smallest_p=1).across_rows.hc_star
            for seed, x in enumerate(rows.reshape(count, 120, -1))
        ]
        assert {result.method for result in found} == {method}
        return [result.p_value for result in found]

    assert_level(p_values(800, 0), signal=p_values(30, 0.12), at_least=0.5, within=1.6)


def test_across_rows_is_left_out_under_exchangeable_draws(rng):
    model, x = hard_models.two_clades(rng, 2, n=200)
    found = ising.batch(x, model, draws=9).across_rows
    assert found.hc_star is None
    assert "start from each row" in found.omitted
