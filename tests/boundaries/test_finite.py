import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from rareweak import boundaries, ising, mixtures
from rareweak.boundaries.finite import Hellinger
from rareweak.mixtures import log_ratio
from tests.boundaries.families import FAMILIES
from tests.mixtures.cases import CASES, N


@pytest.mark.parametrize("name", CASES)
def test_the_distance_matches_monte_carlo_on_the_two_densities(rng, name):
    family, null, signal = CASES[name]
    samples = [law.rvs(size=40_000, random_state=rng) for law in (null, signal)]
    log_ratios = [signal.logpdf(x) - null.logpdf(x) for x in samples]
    ratios = np.exp(np.clip(log_ratios, -300, 300))
    for beta in (0.1, 0.5):
        terms = ((np.sqrt(1 + N**-beta * (ratios - 1)) - 1) ** 2 / (1 + ratios)).sum(axis=0)
        assert abs(Hellinger(family, N).squared(beta) - terms.mean()) < 4 * terms.std() / 200


@pytest.mark.parametrize("n", [100, 1e6, 1e100])
@pytest.mark.parametrize(("r", "variance"), [(0.05, 1), (0.6, 1), (0.3, 0.2), (0.1, 4)])
def test_normal_boundaries_against_high_precision_integration(n, r, variance):
    beta = boundaries.of_family(
        mixtures.HeteroscedasticNormal(r=r, variance=variance), n=n
    ).finite_n.beta
    mean, eps = np.sqrt(2 * r * np.log(n)), mpmath.mpf(n) ** -beta

    def integrand(x):
        null = mpmath.npdf(x)
        change = eps * (mpmath.npdf(x, mean, np.sqrt(variance)) - null)
        return n * change**2 / (mpmath.sqrt(null + change) + mpmath.sqrt(null)) ** 2

    assert float(
        mpmath.quad(integrand, np.arange(-50, 70, 0.5), method="gauss-legendre")
    ) == pytest.approx(1, rel=1e-6)


@pytest.mark.parametrize("n", [100, 1e9, 1e100])
@pytest.mark.parametrize("r", [1e-6, 0.02, 0.4, 3])
def test_sums_of_two_terms_give_the_one_term_answer_where_they_must(n, r):
    halves = [
        log_ratio.normal_law(np.sqrt(share * 2 * r * np.log(n)), 1, n) for share in (0.3, 0.7)
    ]

    class Split(mixtures.Normal):
        def log_ratio_law(self, n):
            return log_ratio.independent_sum(*halves, n)

    for beta in (0, 0.5, 0.9):
        expected = Hellinger(mixtures.Normal(r=r), n).squared(beta)
        assert Hellinger(Split(), n).squared(beta) == pytest.approx(expected, rel=2e-4, abs=0)


@pytest.mark.parametrize("kind", FAMILIES)
@settings(max_examples=15)
@given(data=st.data())
def test_the_finite_boundary_approaches_beta_star(kind, data):
    family = data.draw(FAMILIES[kind])
    for n in (1e25, 1e100):
        found = boundaries.of_family(family, n=n)
        # What is left is a factor of a few powers of log n in eps.
        assert abs(found.finite_n.beta - found.beta_star) < 1.5 * np.log(np.log(n)) / np.log(n)


def test_one_long_waiting_time_stands_out():
    family = mixtures.Exponential(r=0.4, parametrization="scale")
    assert boundaries.of_family(family, n=1e100).finite_n.beta == pytest.approx(1, abs=1e-9)


@pytest.mark.parametrize("beta", [0.1, 0.4, 0.55, 0.8])
def test_the_error_bounds_hold_the_best_tests_error(beta):
    n, counts = 2000, np.arange(2001)
    found = boundaries.of_family(
        mixtures.Discrete(null_pmf=[0.9, 0.1], signal_pmf=[0.2, 0.8]), n=n, beta=beta
    )

    def best_error(beta):
        return np.minimum(
            stats.binom.pmf(counts, n, 0.1), stats.binom.pmf(counts, n, 0.1 + 0.7 * n**-beta)
        ).sum()

    finite = found.finite_n
    assert found.beta_star is None
    assert finite.error.low <= best_error(beta) <= finite.error.high
    assert best_error(finite.detectable_beta) <= 0.05
    assert best_error(finite.undetectable_beta) >= 0.95
    mixed = np.array([0.9, 0.1]) + np.array([-0.7, 0.7]) * n**-finite.beta
    assert n * ((np.sqrt(mixed) - np.sqrt([0.9, 0.1])) ** 2).sum() == pytest.approx(1)


def test_a_signal_that_the_null_forbids():
    family = mixtures.Discrete(null_pmf=[1, 0, 0], signal_pmf=[0.5, 0.5, 0])
    assert boundaries.of_family(family, n=1e50).finite_n.signals == pytest.approx(2)


def test_a_signal_too_weak_for_the_study_has_no_boundary():
    found = boundaries.of_family(mixtures.Normal(mean=0.01), n=100).finite_n
    assert (found.beta, found.detectable_beta) == (None, None)


def test_natural_parameters_stand_for_exponents_at_n():
    natural = mixtures.SideInformation(
        probability=special.expit(0.2 * np.log(1e4)), mean=np.sqrt(0.2 * np.log(1e4))
    )
    assert boundaries.of_family(natural, n=1e4).beta_star == pytest.approx(0.7)


@pytest.mark.parametrize("kind", FAMILIES)
@settings(max_examples=6)
@given(data=st.data(), beta=st.floats(0.3, 0.95))
def test_the_inverse_is_the_least_strength_on_the_boundary(kind, data, beta):
    family = data.draw(FAMILIES[kind])
    found = boundaries.inverse(family, beta, n=1e5)

    def at(r):
        return boundaries.of_family(family.with_strength(r), n=1e5)

    for least, read in (
        (found.r, lambda b: b.beta_star),
        (found.finite_n_r, lambda b: b.finite_n.beta or 0),
    ):
        if least is None:
            assert read(at(family.strongest)) < beta
        elif least == 0:
            assert read(at(1e-12)) >= beta
        else:
            assert read(at(least * 0.999)) < beta <= read(at(least * 1.001)) + 1e-9


def test_the_inverse_at_the_ends():
    assert [
        boundaries.inverse(mixtures.Normal(), beta).r for beta in (0.5, 0.6, 0.91, 1)
    ] == pytest.approx([0, 0.1, 0.49, 1])
    assert boundaries.inverse(mixtures.LowRank(), 1).r is None


@pytest.mark.parametrize(
    ("model", "signals", "expected"),
    [
        (ising.curie_weiss(0.5, n=10_000), 500, ("above", "detectable", 1)),
        (ising.curie_weiss(1.5, n=10_000), 50, ("below", "undetectable", 2)),
        (ising.curie_weiss(1, n=10_000), 50, ("above", "undetermined", 3)),  # power 0.75
        (ising.curie_weiss(1, n=10_000), 100, ("above", "detectable", 3)),
        (ising.cycle(2, n=10_000), 500, ("above", "detectable", 4)),
        (ising.cycle(2, n=10_000), 20, ("below", "undetectable", 5)),
        (ising.regular(0.5, 20, n=100), 5, ("below", "undetectable", 6)),
        (ising.lattice(1.76, [10, 10]), 5, ("below", "undetermined", None)),
        (ising.cycle(2, n=100, field=0.1), 5, ("unknown", "undetermined", None)),
        (ising.cycle(2, n=100, field=0.1), 50, ("unknown", "detectable", None)),
    ],
)
def test_ising_signals(model, signals, expected):
    found = boundaries.of_ising(model, signals=signals, strength=1)
    assert (found.side, found.verdict, found.theorem) == expected
    assert found.signal == signals * np.tanh(1)
    assert found.threshold == ising.describe(model, critical_values=False).threshold


@pytest.mark.parametrize(
    ("signals", "verdict"),
    [(20, "undetectable"), (110, "undetermined"), (190, "undetermined"), (400, "detectable")],
)
def test_near_the_threshold_the_verdict_goes_by_the_power(signals, verdict):
    found = boundaries.of_ising(ising.independent(n=10_000), signals=signals, strength=1)
    assert found.verdict == verdict
    assert found.power.value == pytest.approx(stats.norm.sf(1.645 - found.ratio), abs=0.01)


@pytest.mark.parametrize(
    ("signals", "verdict"), [(100, "undetectable"), (2000, "undetermined"), (9000, "detectable")]
)
def test_without_the_power_a_verdict_needs_a_wide_margin(signals, verdict):
    found = boundaries.of_ising(ising.cycle(0.2, n=250_000), signals=signals, strength=1)
    assert (found.verdict, found.power) == (verdict, None)
