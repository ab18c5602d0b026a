import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rareweak import ising
from rareweak.ising.exact.band import Band
from rareweak.ising.exact.cycle import cycle_law
from rareweak.ising.exact.transfer import band_law
from tests.ising import naive

ALTERNATIVES = ["greater", "less", "two_sided"]


def assert_all_p_values(model, q, field, alternative):
    rows = ising.batch(naive.states(len(q)), model, alternative=alternative).rows
    for name, expected in naive.p_values(q, field, alternative).items():
        found = [row.combined if name == "combined" else row.statistics[name] for row in rows]
        assert {result.method for result in found} == {"exact"}
        np.testing.assert_allclose([result.p_value for result in found], expected, rtol=1e-9)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(("n", "field_scale"), [(1, 1), (2, 1), (5, 0), (9, 0.5)])
def test_enumeration(rng, alternative, n, field_scale):
    q, field = naive.random_couplings(rng, n, 0.4), rng.normal(0, field_scale, n)
    assert_all_p_values(ising.from_matrix(q, field=field), q, field, alternative)


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize(("theta", "field"), [(0, 0), (0, -1), (-2, 0.3), (1, 0), (2.5, 0.1)])
def test_curie_weiss(alternative, theta, field):
    model = ising.curie_weiss(theta, n=9, field=field)
    assert_all_p_values(model, theta / 9 * (1 - np.eye(9)), np.full(9, field), alternative)


def assert_law_of_sum(law, q, field):
    ups = (naive.states(len(q)) > 0).sum(axis=1)
    expected = np.log(np.bincount(ups, naive.probabilities(q, field)))
    found = law.log_weights - np.logaddexp.reduce(law.log_weights)
    np.testing.assert_allclose(found, expected, rtol=1e-10, atol=1e-10)


@given(st.integers(3, 13), st.floats(-8, 8).filter(lambda theta: abs(theta) > 1e-3))
def test_run_counting(n, theta):
    ring = np.roll(np.eye(n + 1), 1, axis=0) * theta / 2
    assert_law_of_sum(cycle_law(ising.cycle(theta, n=n + 1)), ring + ring.T, np.zeros(n + 1))


@given(st.integers(0, 10**6), st.integers(3, 14), st.integers(0, 8), st.floats(0.01, 2))
def test_transfer_matrix(seed, n, width, scale):
    rng = np.random.default_rng(seed)
    q, field = naive.random_couplings(rng, n, scale, width), rng.normal(0, scale, n)
    model = ising.from_matrix(q, field=field)
    band = Band.find(model)
    assert_law_of_sum(band_law(model, band), q, field)
    np.testing.assert_allclose(band.marginals(), naive.marginals(q, field), rtol=1e-11)


def test_run_counting_and_the_transfer_matrix_agree_on_a_long_cycle():
    model = ising.cycle(0.8, n=2000)
    counted, transferred = cycle_law(model), band_law(model, Band.find(model))
    np.testing.assert_allclose(counted.log_weights, transferred.log_weights, atol=1e-8)


def test_a_band_is_found_after_its_sites_are_shuffled(rng):
    q, field = naive.random_couplings(rng, 200, 0.5, width=3), rng.normal(size=200)
    x, order = rng.integers(2, size=200), rng.permutation(200)
    plain = ising.test(x, ising.from_matrix(q, field=field), draws=1).statistics
    shuffled = ising.from_matrix(q[order][:, order], field=field[order])
    found = ising.test(x[order], shuffled, draws=1).statistics
    assert found["magnetization"].method == "exact"
    assert found["magnetization"].p_value == pytest.approx(plain["magnetization"].p_value)
    assert found["hc_star"].value == pytest.approx(plain["hc_star"].value)


def test_independent_sites_follow_the_poisson_binomial_law(rng):
    chances = rng.uniform(0.01, 0.6, 300)
    x = rng.random(300) < chances + 0.1
    result = ising.test(x, ising.independent(n=300, probability=chances), draws=1)
    expected = stats.poisson_binom(chances).pmf(np.arange(x.sum(), 301)).sum()
    for name in ("magnetization", "centered"):
        assert result.statistics[name].p_value == pytest.approx(expected, rel=1e-9, abs=0)


def test_tails_below_the_smallest_double_keep_their_logarithm(rng):
    chances = rng.uniform(0.01, 0.2, 2000)
    unequal = ising.test(np.ones(2000), ising.independent(n=2000, probability=chances), draws=9)
    assert unequal.statistics["magnetization"].log10_p == pytest.approx(np.log10(chances).sum())
    assert unequal.combined.log10_p == pytest.approx(np.log10(chances).sum() + np.log10(3))
    fair = ising.test(np.arange(5000) > 9, ising.independent(n=5000)).statistics["magnetization"]
    tail = sum(mpmath.binomial(5000, k) for k in range(11)) / mpmath.mpf(2) ** 5000
    assert fair.log10_p == pytest.approx(float(mpmath.log10(tail)), rel=1e-10)
    assert fair.p_value == 5e-324


def test_a_deficit_never_rejects_greater(rng):
    model = ising.lattice(0.5, [15, 15], field=rng.normal(0, 0.3, 225))
    x = ising.sample(model, signal=-1, seed=1).samples[0]
    greater = ising.test(x, model, seed=1)
    assert greater.statistics["hc_star"].at_floor
    assert greater.combined.p_value > 0.05
    assert ising.test(x, model, seed=1, alternative="less").combined.reject


@pytest.mark.parametrize("alternative", ALTERNATIVES)
@pytest.mark.parametrize("kind", ["curie_weiss", "enumeration", "cycle"])
def test_forced_simulation_agrees_with_the_exact_law(rng, kind, alternative):
    model = {
        "curie_weiss": ising.curie_weiss(-0.8, n=200, field=0.2),
        "enumeration": ising.from_matrix(naive.random_couplings(rng, 12, 0.3), field=0.2),
        "cycle": ising.cycle(1.2, n=100),
    }[kind]
    x = ising.sample(model, 20, seed=1).samples
    exact = ising.batch(x, model, alternative=alternative, seed=1).rows
    drawn = ising.batch(x, model, alternative=alternative, seed=1, calibration="simulation").rows
    sides = 2 if alternative == "two_sided" else 1
    for truth, row in zip(exact, drawn, strict=True):
        for name in ("magnetization", "centered"):
            p, found = truth.statistics[name].p_value / sides, row.statistics[name]
            assert (truth.statistics[name].method, found.method) == ("exact", "simulation")
            assert abs(found.p_value / sides - p) <= 4 * np.sqrt(p * (1 - p) / 9999) + 1e-4
