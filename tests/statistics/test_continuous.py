import itertools

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from rareweak import mixtures
from rareweak.calibration.seeds import SeedSequence
from rareweak.statistics import boundaries
from rareweak.statistics.crossing import log_crossing
from rareweak.statistics.nulls import UniformNull
from rareweak.statistics.precise import STATISTICS
from tests.statistics import naive
from tests.support import assert_levels, reference

ALL = list(STATISTICS)


def of_p_values(p, **options):
    return mixtures.test(p, mixtures.PValues(), **options)


@given(st.integers(0, 10**6), st.integers(1, 200), st.floats(0.2, 8))
def test_statistics_follow_their_formulas(seed, n, power):
    u = np.random.default_rng(seed).random(n) ** power
    found = of_p_values(u, statistics=ALL).statistics
    for name, expected in naive.statistics(u).items():
        assert found[name].value == pytest.approx(
            expected, rel=1e-9, abs=0 if name == "min_p" else 1e-12
        )


@pytest.mark.parametrize("case", reference("hc_null.json"))
def test_reference_answers(case):
    found = mixtures.p_value(case["statistic"], case["value"], case["n"])
    assert found.p_value == pytest.approx(case["p_value"], rel=1e-8, abs=0)
    assert not found.at_floor


@pytest.mark.parametrize("n", [1, 2, 7, 70])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *itertools.product(["hc", "hc_star"], [0.5, 3, 1e4, 1e20, 1e50, 1e130]),
        *itertools.product(["berk_jones"], [0.01, 2, 25, 230, 600]),
    ],
)
def test_relative_accuracy_far_into_the_tail(name, value, n):
    with mpmath.workdps(400):
        expected = float(naive.tail(name, value, n))
    assert mixtures.p_value(name, value, n).p_value == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(("name", "value"), [("hc_star", 1e200), ("berk_jones", 900)])
def test_beyond_doubles_the_logarithm_is_right_or_closely_bounded(name, value):
    with mpmath.workdps(600):
        expected = float(mpmath.log10(naive.tail(name, value, 12)))
    found = mixtures.p_value(name, value, 12)
    assert (found.p_value, found.at_floor) == (5e-324, True)
    assert -1e-9 < found.log10_p - expected < 1e-6


def plain_recursion(logits, limits, n):
    """The sum of first crossings with nothing dropped and no blocks, by binomial steps."""
    mass, now, crossed, counts = np.eye(1, n + 1)[0], 0.0, 0.0, np.arange(n + 1)
    for t, limit in zip(special.expit(logits), limits, strict=True):
        kernel = np.trim_zeros(stats.poisson.pmf(counts[:400], n * (t - now)), "b")
        mass, now = np.convolve(mass, kernel)[: n + 1], t
        fails = counts >= limit if limit > 0 else counts <= -limit
        crossed += mass[fails] @ stats.poisson.pmf(n - counts[fails], n * (1 - t))
        mass[fails] = 0
    return crossed / stats.poisson.pmf(n, n)


@pytest.mark.parametrize("value", [3, 60, 230])
def test_blocks_and_truncation_change_nothing_where_every_rank_matters(value):
    expected = plain_recursion(*boundaries.one_sided(3000, berk_jones=value), 3000)
    found = mixtures.p_value("berk_jones", value, 3000).p_value
    assert found == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize("gap", [1, 3, 9])
def test_a_straight_boundary_gives_smirnovs_law_at_large_n(gap):
    n = 200_000
    ranks = np.arange(1, n + 1, dtype=np.int32)
    times = ranks / n - gap / np.sqrt(n)
    boundary = boundaries.CrossingBoundary(special.logit(times[times > 0]), ranks[times > 0])
    expected = special.smirnov(n, gap / np.sqrt(n))
    assert np.exp(log_crossing(boundary, n)[1]) == pytest.approx(expected, rel=1e-8, abs=0)


@pytest.mark.parametrize(
    "u", [[0.02, 0.03, 0.2, 0.5, 0.9], [1e-9, 0.3, 0.6], [0.3, 0.5, 0.6, 0.95]]
)
def test_combined_is_the_union_of_three_boundaries_of_equal_size(u):
    result, n = of_p_values(u), len(u)
    smallest = min(result.statistics[name].p_value for name in ("hc", "berk_jones", "min_p"))

    def boundary(name):
        def miss(log_value):
            return float(mpmath.log(naive.tail(name, np.exp(log_value), n) / smallest))

        low, high = {"hc": (-5, 15), "berk_jones": (-12, 4), "min_p": (-30, -1e-3)}[name]
        return naive.boundary(name, np.exp(optimize.brentq(miss, low, high, xtol=1e-11)), n)

    with mpmath.workdps(50):
        lower = np.max([boundary(name) for name in ("hc", "berk_jones", "min_p")], axis=0)
        expected = float(naive.crossing(lower, [1] * n))
    assert result.combined.p_value == pytest.approx(expected, rel=1e-7, abs=0)
    assert (result.combined.method, result.combined.at_floor) == ("exact", False)


@pytest.mark.parametrize("mean", [1e-3, 0.3, 4, 1e3, 1e9])
def test_cauchy_tail_for_one_and_two_p_values(mean):
    def one(x):
        return np.arctan(1 / x) / np.pi

    # Either the other term is 0, or both pass half the sum, or one of them does not.
    x = 2 * mean
    points = [p for p in (1, 1e2, 1e4, 1e6, 1e8) if p < x / 2]
    uneven = integrate.quad(
        lambda y: one(x - y) / (np.pi * (1 + y**2)),
        0,
        x / 2,
        points=points or None,
        epsabs=0,
        epsrel=1e-11,
    )[0]
    two = one(x) + one(x / 2) ** 2 + 2 * uneven
    assert mixtures.p_value("cauchy", mean, 1).p_value == pytest.approx(one(mean), rel=1e-9, abs=0)
    assert mixtures.p_value("cauchy", mean, 2).p_value == pytest.approx(two, rel=1e-9, abs=0)


@pytest.mark.parametrize("n", [30, 10**4, 10**7])
def test_cauchy_tail_falls_smoothly_from_one(n):
    p = [mixtures.p_value("cauchy", mean, n).p_value for mean in np.linspace(0, 12, 300)]
    assert p[0] == 1
    assert -0.04 < np.diff(p).min() <= np.diff(p).max() < 1e-9


@pytest.mark.parametrize(("n", "draws"), [(1, 10**5), (6, 10**5), (501, 10**5), (60_000, 4000)])
def test_simulated_nulls_match_the_exact_ones(n, draws):
    table = next(UniformNull(n).draws([draws], SeedSequence(1), None)).values
    for name, statistic in STATISTICS.items():
        for level in (0.4, 0.05, 0.005):
            value = statistic.value(np.quantile(table[:, statistic.column], 1 - level))
            error = np.sqrt(level * (1 - level) / draws)
            assert abs(mixtures.p_value(name, value, n).p_value - level) < 4 * error


def test_level_and_power(rng):
    def tested(count, exponent):
        return [of_p_values(u**exponent, statistics=ALL) for u in rng.random((count, 60))]

    assert_levels(tested(3200, 1), signal=tested(50, 2), at_least=1)


def test_a_one_does_not_erase_a_signal():
    result = of_p_values([1e-8, 1])
    assert list(result.statistics) == ["hc", "berk_jones", "min_p", "cauchy"]
    for found in (*result.statistics.values(), result.combined):
        assert found.p_value == pytest.approx(2e-8, rel=1e-6)


def test_only_ones_show_nothing():
    result = of_p_values([1, 1, 1])
    assert {found.p_value for found in (*result.statistics.values(), result.combined)} == {1}
    assert result.suprema == {}


@pytest.mark.parametrize("p", [[0, 0.5], [1e-300] * 3, [0], [0, 1]])
def test_the_smallest_p_values_give_finite_statistics(p):
    result = of_p_values(p, statistics=ALL)
    for found in result.statistics.values():
        assert 0 < found.value < np.inf
        assert 0 < found.p_value < 1e-299
    assert 0 < result.combined.p_value < 1e-298


@pytest.mark.parametrize("z", [40, 100, -40])
def test_extreme_z_scores_keep_their_logarithms(z):
    found = mixtures.test([z, *np.linspace(-2, 2, 99)], mixtures.Normal()).statistics
    one_in_100 = stats.norm.logsf(abs(z)) / np.log(10) + 2
    assert found["hc_star"].log10_p == pytest.approx(one_in_100 + np.log10(2), rel=1e-10)
    for name in ("hc", "min_p", "cauchy") if z > 0 else ():
        assert found[name].log10_p == pytest.approx(one_in_100, rel=1e-10)


def test_suprema_name_the_observations_beyond_them(rng):
    u = rng.random(5000)
    planted = rng.choice(5000, 40, replace=False)
    u[planted] = np.linspace(9e-5, 1e-4, 40)
    for found in of_p_values(u).suprema.values():
        assert found.u == pytest.approx(1e-4)
        assert found.observations == np.argsort(u)[: found.count].tolist()
        assert (found.count, found.expected) == ((u <= 1e-4).sum(), pytest.approx(0.5))
    deficit = of_p_values(1 - u, statistics=["hc_star"]).suprema["hc_star"]
    assert (deficit.direction, deficit.observations) == ("deficit", found.observations)
    broad = of_p_values(u := rng.random(5000) / 2).suprema["hc"]
    assert broad.count > 4000
    assert broad.observations == np.argsort(u)[:1000].tolist()
