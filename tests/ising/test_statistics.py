import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from rareweak import ising
from rareweak.ising.statistics import Statistics
from tests.ising import naive

NAMES = ("magnetization", "centered", "hc_star")


def assert_statistics(x, model, expected):
    rows = ising.batch(x, model, draws=1, seed=0).rows
    for name in NAMES:
        values = [row.statistics[name].value for row in rows]
        np.testing.assert_allclose(values, expected[name], rtol=1e-9, atol=1e-11)


@given(st.integers(0, 10**6), st.integers(1, 13), st.floats(0, 1))
def test_a_narrow_band_orders_its_sites_by_their_exact_marginals(seed, n, scale):
    rng = np.random.default_rng(seed)
    q, field = naive.random_couplings(rng, n, scale), rng.normal(size=n)
    x = rng.choice([-1, 1], (5, n))
    expected = naive.statistics(x, q, field, naive.marginals(q, field))
    assert_statistics(x, ising.from_matrix(q, field=field), expected)


@pytest.mark.parametrize("n", [63, 130, 401])  # the last is large enough for dense panels
def test_other_models_order_their_sites_by_mean_field(rng, n):
    q, field = naive.random_couplings(rng, n, 0.4 / np.sqrt(n)), rng.normal(size=n)
    x = rng.choice([-1, 1], (70, n))
    expected = naive.statistics(x, q, field, naive.mean_field(q, field))
    assert_statistics(x, ising.from_matrix(q, field=field), expected)


@pytest.mark.parametrize("theta", [-1.5, 0.7])
@pytest.mark.parametrize("levels", [[0.0], [0.3], [-0.5, 0.1, 0.9]])
def test_curie_weiss_never_splits_sites_that_tie(rng, theta, levels):
    q, field = theta / 50 * (1 - np.eye(50)), rng.choice(levels, 50)
    x = rng.choice([-1, 1], (9, 50))
    expected = naive.statistics(x, q, field, field)
    assert_statistics(x, ising.curie_weiss(theta, n=50, field=field), expected)


def test_many_sites_take_a_second_pass_that_recomputes(rng):
    n = 40_001
    q = sparse.diags_array([rng.normal(0, 0.3, n - 7)], offsets=[7])
    field, x = rng.normal(size=n), rng.choice([-1, 1], (3, n))
    groups = rng.integers(9, size=n) / 10
    table = Statistics.of(ising.from_matrix(q + q.T, field=field), groups).of_rows(x > 0)
    expected = naive.statistics(x, q + q.T, field, groups)
    np.testing.assert_allclose(table[:, :5].T, list(expected.values()), rtol=1e-9)


def test_hc_star_is_kotekals_for_independent_sites_with_one_probability():
    result = ising.test([1] * 30 + [0] * 70, ising.independent(n=100, probability=0.2))
    assert result.statistics["hc_star"].value == pytest.approx((30 - 20) / np.sqrt(100 * 0.2 * 0.8))


@pytest.mark.parametrize("n", [2, 40])
def test_a_fixed_site_adds_nothing_if_it_agrees_and_is_decisive_if_not(n):
    field = np.array([800, *np.ones(n - 1)])
    model = ising.independent(n=n, field=field)
    agrees = ising.test(np.ones(n), model, seed=1).statistics["hc_star"]
    assert agrees.value == pytest.approx(np.sqrt(n - 1) * np.exp(-1))
    disagrees = ising.test(field < 800, model, seed=1).statistics["hc_star"]
    assert disagrees.value == pytest.approx(2e6)
    assert 0 < disagrees.p_value <= 1e-4
    assert (ising.sample(model, 500, seed=1).samples[:, 0] == 1).all()


def test_hc_star_finds_signal_at_unlikely_sites_that_the_sums_miss(rng):
    field = np.where(np.arange(400) < 20, -2.5, rng.uniform(-0.5, 0.5, 400))
    model = ising.lattice(0.8, [20, 20], field=field)
    x = ising.sample(model, 300, signal=1.7 * (field < -2), seed=1).samples
    rows = ising.batch(x, model, seed=2).rows
    power = {
        name: np.mean([row.statistics[name].p_value <= 0.05 for row in rows]) for name in NAMES
    }
    assert power["hc_star"] > 0.8
    assert max(power["magnetization"], power["centered"]) < 0.3


@pytest.mark.parametrize("side", [40, 190])  # the second is too large to keep its probabilities
def test_draws_in_single_precision_agree_with_the_formulas(rng, side):
    n, q = side**2, ising.lattice(1.0, [side, side]).couplings
    field, x = rng.normal(-0.3, 0.3, n), rng.choice([-1, 1], (3, n), p=[0.7, 0.3])
    groups = rng.integers(50, size=n) / 100
    observed = Statistics.of(ising.from_matrix(q, field=field), groups).observed(x > 0)
    expected = list(naive.statistics(x, q, field, groups).values())
    np.testing.assert_allclose(observed.precise[:, :5].T, expected, rtol=1e-9)
    np.testing.assert_allclose(observed.table[:, :5].T, expected, rtol=1e-5, atol=1e-5)
