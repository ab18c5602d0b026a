import mpmath
import numpy as np
import pytest
from scipy import special, stats

from rareweak import mixtures
from rareweak.mixtures.tails import chi_logit
from tests.mixtures.cases import CASES, CONTINUOUS, DISCRETE, N
from tests.statistics import naive
from tests.support import ROOT, peak_bytes, real_data


def log_ratio(name, x):
    _, null, signal = CASES[name]
    return signal.logpdf(x) - null.logpdf(x)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_null_scores_are_uniform_and_fall_as_the_likelihood_ratio_rises(rng, name):
    family, null, _ = CASES[name]
    x = null.rvs(size=N, random_state=rng)
    logits = family.score(x).logits
    assert stats.kstest(logits, "logistic").pvalue > 1e-3
    assert np.diff(logits[np.argsort(log_ratio(name, x))]).max() < 1e-6


@pytest.mark.parametrize("name", CONTINUOUS)
def test_far_tails_match_importance_sampling_from_the_signal(rng, name):
    """P(L >= l) is the mean under Q of 1 / L over that event."""
    family, _, signal = CASES[name]
    x = signal.rvs(size=N, random_state=rng)
    order = np.argsort(-log_ratio(name, x))
    log_l, log_u = log_ratio(name, x)[order], special.log_expit(family.score(x).logits[order])
    for rank in (N // 50, N // 2):
        weights = np.exp(log_l[rank] - log_l[:rank])
        error = np.sqrt((weights**2).sum()) / weights.sum()
        assert abs(np.log(weights.sum() / N) - log_l[rank] - log_u[rank]) < 4 * error


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_scores_have_the_stated_atoms(name):
    family, null, _ = CASES[name]
    log_l = log_ratio(name, null.outcomes)
    expected = (log_l >= log_l[:, None] - 1e-9) @ null.weights / null.weights.sum()
    x = null.outcomes[np.arange(N) % len(log_l)]
    np.testing.assert_allclose(special.expit(family.score(x).logits[: len(log_l)]), expected)


@pytest.mark.parametrize("signal", [False, True])
@pytest.mark.parametrize("name", CASES)
def test_samplers_draw_from_the_two_laws(rng, name, signal):
    family, *laws = CASES[name]
    ours, theirs = family.draw(rng, N, N, signal), laws[signal].rvs(size=N, random_state=rng)
    mix = rng.standard_normal(ours.shape[1:])
    for view in (lambda x: log_ratio(name, x).round(9), lambda x: np.dot(x, mix)):
        assert stats.ks_2samp(view(ours), view(theirs), method="asymp").pvalue > 1e-4


@pytest.mark.parametrize("name", CASES)
def test_planted_signal_is_found_by_the_one_sided_statistics(name):
    family = CASES[name][0]
    result = mixtures.test(mixtures.sample(family, N, beta=0.52, seed=1), family, seed=1)
    for found in (result.statistics["hc"], result.statistics["berk_jones"], result.combined):
        assert found.p_value < 0.005
    assert (
        mixtures.test(mixtures.sample(family, N, seed=1), family, seed=1).combined.p_value > 0.005
    )


def test_custom_finds_planted_signal(rng):
    values = rng.standard_normal(1000) + 3 * (np.arange(1000) < 30)
    result = mixtures.test(
        values, mixtures.Custom(null_log_ratio=rng.standard_normal(5000)), draws=999, seed=1
    )
    assert max(result.statistics[name].p_value for name in ("hc", "berk_jones")) == 1e-3


def test_the_natural_parameter_stands_for_r(rng):
    rows = np.column_stack([rng.integers(2, size=100), rng.standard_normal(100)])
    by_exponents = mixtures.SideInformation(r=0.5, rho=0.2).score(rows).logits
    natural = mixtures.SideInformation(probability=10 / 11, mean=np.sqrt(0.4 * np.log(100)))
    np.testing.assert_allclose(natural.score(rows).logits, by_exponents)


@pytest.mark.parametrize("name", ["acute", "obtuse", "clusters", "correlated", "anticorrelated"])
def test_interpolated_scores_equal_those_integrated_one_by_one(rng, name):
    family, null, _ = CASES[name]
    family = type(family)(**vars(family) | {"r": None, "mean": 2.5})
    x = (
        null.rvs(size=3000, random_state=rng)
        * np.append(np.ones(2990), np.geomspace(2, 1e5, 10))[:, None]
    )
    together = family.score(x).logits
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together[-40:], family.score(x[-40:]).logits, rtol=1e-7, atol=1e-7)


@pytest.mark.parametrize("x", [(0.3, -0.2), (6.0, 1.0), (-5.0, -7.0), (40.0, 38.0)])
def test_two_directions_against_high_precision_integration(x):
    """With u and v the axes, integrate over the first coordinate instead."""
    level = mpmath.exp(2 * x[0]) + mpmath.exp(2 * x[1])
    edge = mpmath.log(level) / 2

    def needed(y):
        return mpmath.log(level - mpmath.exp(2 * y)) / 2

    # By symmetry, take the first coordinate to be the smaller.
    middle = edge - mpmath.log(2) / 2
    points = [middle - gap for gap in (60, 40, 30, 20, 10, 5, 2, 1, 0)]
    peak = mpmath.ncdf(-edge)
    upper = (
        2 * peak * mpmath.quad(lambda y: mpmath.npdf(y) * mpmath.ncdf(-needed(y)) / peak, points)
    )
    upper += mpmath.ncdf(-middle) ** 2
    lower = mpmath.ncdf(middle) ** 2
    lower += (
        2
        * lower
        * mpmath.quad(
            lambda y: mpmath.npdf(y) * (mpmath.ncdf(needed(y)) - mpmath.ncdf(middle)) / lower,
            points,
        )
    )
    found = mixtures.TwoDirections(mean=2, u=[1, 0], v=[0, 1]).score([x]).logits[0]
    assert found == pytest.approx(float(mpmath.log(upper / lower)), abs=1e-7)


@pytest.mark.parametrize(("radius", "degrees"), [(60, 3), (1e3, 1), (0.5, 400), (2, 2)])
def test_chi_tails_do_not_underflow(radius, degrees):
    upper = mpmath.gammainc(degrees / 2, radius**2 / 2, mpmath.inf)
    expected = mpmath.log(upper / mpmath.gammainc(degrees / 2, 0, radius**2 / 2))
    assert chi_logit(np.array([float(radius)]), degrees)[0] == pytest.approx(
        float(expected), rel=1e-10
    )


def test_prostate_z_scores():
    z = np.loadtxt(real_data("prostate/zscores.tsv"), skiprows=1)
    result = mixtures.test(z, mixtures.Normal())
    assert result.statistics["min_p"].p_value == pytest.approx(1 - stats.norm.cdf(z.max()) ** 6033)
    assert result.combined.reject
    assert result.suprema["berk_jones"].observations[0] == z.argmax()
    documented = mixtures.test(2 * stats.norm.sf(np.abs(z)), mixtures.PValues())
    expected = naive.statistics(2 * stats.norm.sf(np.abs(z)))["berk_jones"]
    assert documented.statistics["berk_jones"].value == pytest.approx(expected)
    assert f"{documented.combined.p_value:.1e}" in (ROOT / "docs" / "mixtures.md").read_text()


@pytest.mark.long
def test_ten_million_p_values_take_less_than_a_gigabyte():
    script = """
result = mixtures.test(rng.random(10**7), mixtures.PValues(), statistics=["hc_star", "hc"])
assert result.statistics["hc_star"].method == "exact" and not result.statistics["hc"].at_floor
assert result.combined.interval.high <= 1.005 * result.combined.interval.low
"""
    assert peak_bytes(script) < 10**9
