"""The null of redrawn residuals, against enumeration, closed forms and whole regressions."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

from rareweak import InputError, cohorts
from rareweak.cohorts import convolution
from rareweak.cohorts.calls import as_calls
from rareweak.cohorts.carriers import Carriers
from tests.cohorts.studies import analysed, fitted
from tests.support import every_p


def assert_within_error(found, expected):
    """Four standard errors, of which the interval spans about two on each side."""
    width = max(np.log(found.interval.high / found.interval.low), 1e-4)
    assert abs(np.log(found.p_value / expected)) < width < 1.2


@given(st.integers(0, 2**32), st.integers(1, 200))
def test_packed_and_plain_calls_give_the_same_carriers(seed, people):
    rng = np.random.default_rng(seed)
    calls = np.array([rng.choice(4, people, p=rng.dirichlet([0.3] * 4)) for _ in range(6)], np.int8)
    codes = rng.integers(4, size=(6, -(-people // 32) * 32))  # the padding is arbitrary
    codes[:, :people] = np.array([3, 2, 0, 1])[calls]
    words = (codes.reshape(6, -1, 32).astype(np.uint64) << np.arange(0, 64, 2, np.uint64)).sum(2)
    packed, plain = Carriers.of_packed(words, people), Carriers.of_calls(calls)
    assert all(map(np.array_equal, packed, plain))
    expected = np.where(calls == 3, 3, np.abs(calls - plain.usual[:, np.newaxis]))
    assert np.array_equal(plain.dense_copies(), expected)


def _deviations(x, log_odds):
    weights = special.expit(log_odds) * special.expit(-log_odds)
    return np.sqrt(weights @ (x - weights @ x / weights.sum()) ** 2)


def test_p_values_are_those_of_every_labelling_of_the_carriers(rng):
    n, offset = 3000, rng.normal(-1, 1, 3000)
    labels, x = rng.random(n) < special.expit(offset), np.zeros((n, 4))
    labels[:12] = [1, 1, 1, 0, 1, 1, 0, 1, 0, 0, 1, 0]
    x[:5, 0], x[3:8, 1], x[8:12, 2], x[0, 3], x[4, 1] = 1, 1, 1, 1, 2
    shift = optimize.brentq(lambda a: special.expit(a + offset).sum() - labels.sum(), -5, 5)
    mu = special.expit(shift + offset[:12])
    every = np.array([labels[:12], *itertools.product([0, 1], repeat=12)])
    probabilities = np.where(every, mu, 1 - mu).prod(axis=1)[1:]
    scores = (every - mu) @ x[:12]

    def tail(values, at):
        return np.array([probabilities[values[1:] >= each - 1e-9].sum() for each in at])

    own = np.column_stack([tail(np.abs(s), np.abs(s)) for s in scores.T])
    weighted = scores * stats.beta.pdf(x.mean(axis=0) / 2, 1, 25)
    deviations = stats.beta.pdf(x.mean(axis=0) / 2, 1, 25) * _deviations(x, shift + offset)
    values = {
        "truncated_product": np.log(0.05 / own).clip(0) @ deviations / np.linalg.norm(deviations),
        "burden": weighted.sum(axis=1) ** 2,
        "skat": (weighted**2).sum(axis=1),
        "sum_of_squares": -2 * np.log(own).sum(axis=1),
        "min_p": -own.min(axis=1),
    }
    result = cohorts.test(x, labels, offset=offset, statistics=list(values), seed=1, draws=100_000)
    for site in result.top_sites:
        assert site.p_value == pytest.approx(own[0, site.site], rel=1e-5)
    for name, column in values.items():
        assert result.statistics[name].value == pytest.approx(abs(column[0]), rel=1e-5)
        assert_within_error(result.statistics[name], tail(column, column[:1])[0])


@pytest.mark.parametrize("has_covariates", [False, True])
def test_sixty_singletons_in_cases_are_found(rng, has_covariates):
    labels, x = np.arange(2000) < 1000, np.eye(2000, 60)
    covariates = rng.normal(size=(2000, 2)) if has_covariates else None
    assert cohorts.test(x, labels, covariates=covariates, seed=1).combined.p_value <= 1e-11


@pytest.mark.parametrize("offset", [None, np.zeros(2000)], ids=["permuted", "redrawn"])
def test_five_carriers_among_twenty_cases_are_right_for_every_seed(offset):
    labels, x = np.arange(2000) < 20, (np.arange(2000) < 5)[:, np.newaxis]
    exact = stats.hypergeom(2000, 20, 5).pmf(5) if offset is None else 0.01**5
    for seed in range(8):
        found = every_p(cohorts.test(x, labels, offset=offset, seed=seed))
        for name in ("combined", "min_p", "burden", "berk_jones"):
            assert found[name].p_value == pytest.approx(exact, rel=0.1, abs=0)


def test_a_lone_carrier_of_the_largest_value_has_the_p_value_of_its_rank(rng):
    trait = rng.lognormal(size=500)
    x = (trait == trait.max())[:, np.newaxis]
    assert_within_error(cohorts.test(x, trait=trait, seed=1, draws=99_999).combined, 1 / 500)


@pytest.mark.parametrize("law", ["lognormal", "poisson"])
def test_splitting_agrees_with_plain_draws_of_a_skewed_trait(rng, law):
    """One moves latent normals through convolved laws, and the other resamples each carrier."""
    x = rng.binomial(1, np.geomspace(5e-4, 1e-2, 8), (3000, 8))
    trait = getattr(rng, law)(size=3000) + 0.55 * x.sum(axis=1) / (1 if law == "lognormal" else 1.6)
    given = {"trait": trait, "covariates": rng.normal(size=(3000, 2)), "seed": 1}
    plain = cohorts.test(x, **given, draws=400_000, smallest_p=1).statistics["burden"]
    split = cohorts.test(x, **given, draws=9).statistics["burden"]
    assert (split.method, plain.at_floor) == ("splitting", False)
    assert plain.p_value < 0.02
    assert plain.interval.low / 1.3 < split.p_value < plain.interval.high * 1.3


@pytest.mark.parametrize("kind", ["hard", "imputed", "missing"])
def test_common_sites_in_ld_have_normal_p_values(rng, kind):
    n, covariates = 4000, rng.normal(size=(4000, 2))
    latent = rng.normal(size=(n, 1)) + rng.normal(size=(n, 6)) + covariates[:, :1]
    x = 2 * special.expit(latent) if kind == "imputed" else 1.0 * (latent > 0) + (latent > 1.5)
    trait = covariates[:, 0] + rng.normal(size=n)
    design = np.column_stack([np.ones(n), covariates])
    if kind == "missing":
        x[rng.random(x.shape) < 0.2] = np.nan
    imputed = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    burden = np.where(imputed.mean(axis=0) > 1, -imputed, imputed).sum(axis=1)
    left = burden - design @ np.linalg.lstsq(design, burden)[0]
    trait += (3 - trait @ left / np.linalg.norm(left)) * left / np.linalg.norm(left)
    found = cohorts.test(
        x, trait=trait, covariates=covariates, weights=np.ones(6), draws=99_999, seed=1
    )
    z = np.sqrt(found.statistics["burden"].value) / np.linalg.norm(left)
    assert z == pytest.approx(3, rel=0.03)
    assert found.statistics["burden"].p_value == pytest.approx(2 * stats.norm.sf(z), rel=0.35)
    for site in found.top_sites:
        assert site.p_value == pytest.approx(2 * stats.norm.sf(abs(site.z)), rel=0.35)


def test_a_count_law_is_that_of_scipy(rng):
    probabilities = rng.random(40) ** 3
    first, pmf = convolution.count_law(probabilities, np.ones(40, dtype=np.int64), 1e-300)
    expected = stats.poisson_binom(probabilities).pmf(first + np.arange(len(pmf)))
    np.testing.assert_allclose(pmf, expected, rtol=1e-9)


@pytest.mark.parametrize("people", [5, 300])
def test_a_sum_law_keeps_its_far_tail(people):
    atoms = np.linspace(0, 60, 1201)
    masses = np.diff(stats.expon.cdf(np.append(atoms - 0.025, np.inf)))
    masses[atoms > 30] = stats.expon.pdf(atoms[atoms > 30]) * 0.05
    pools, scales = np.zeros(people, dtype=np.int64), np.ones(people)
    values, pmf = convolution.sum_law(atoms[None] - 1, masses[None], pools, scales, people)
    for p in (1e-3, 1e-7, 1e-12):
        x = stats.gamma(people).isf(p) - people
        found = np.exp(np.interp(x, values, np.log(pmf[::-1].cumsum()[::-1] - pmf / 2)))
        assert found == pytest.approx(p, rel=0.3, abs=0)


def burden_of(x):
    return x @ (1 - x.mean(axis=0) / 2) ** 24 / (1 - x.mean(axis=0).min() / 2) ** 24


def test_the_effect_is_that_of_least_squares(rng):
    x, covariates = rng.binomial(2, [0.002, 0.01, 0.03], (800, 3)), rng.normal(size=(800, 2))
    trait = 50 + 7 * (covariates[:, 0] + 0.5 * x.sum(axis=1) + rng.normal(size=800))
    found = analysed(as_calls(x), fitted(trait, covariates), 1, smallest_p=1).widest
    design = np.column_stack([burden_of(x), np.ones(800), covariates])
    coefficients, (squares,), *_ = np.linalg.lstsq(design, trait)
    error = np.sqrt(squares / 796 * np.linalg.inv(design.T @ design)[0, 0])
    interval = found.effect.interval
    assert found.effect.value == pytest.approx(coefficients[0])
    assert (interval.low, interval.high) == pytest.approx(
        stats.t(796, coefficients[0], error).interval(0.95)
    )
    assert found.carriers == np.count_nonzero(x.any(axis=1))


@pytest.mark.parametrize("effect", [-1, 0, 1.5, 9])
@pytest.mark.parametrize("columns", [0, 3])
def test_the_odds_ratio_is_near_that_of_firths_regression_on_everyone(rng, effect, columns):
    covariates = rng.normal(size=(3000, columns))
    ancestry = covariates[:, :1].sum(axis=1, keepdims=True)
    x = rng.binomial(2, np.array([0.001, 0.002, 0.006]) * np.exp(ancestry / 2))
    labels = rng.random(3000) < special.expit(-2 + 0.6 * ancestry[:, 0] + effect * x.sum(axis=1))
    design = np.column_stack([burden_of(x), np.ones(3000), covariates])

    def information(beta):
        return design.T * stats.logistic.pdf(design @ beta) @ design

    def loss(beta):
        penalty = np.linalg.slogdet(information(beta))[1] / 2
        return np.logaddexp(0, design @ beta).sum() - labels @ design @ beta - penalty

    beta = optimize.minimize(loss, np.zeros(2 + columns)).x
    error = np.sqrt(np.linalg.inv(information(beta))[0, 0])
    trait = fitted(labels, covariates if columns else None)
    found = analysed(as_calls(x), trait, 1, smallest_p=1).widest
    assert np.log(found.odds_ratio.value) == pytest.approx(beta[0], abs=0.15 * error)
    assert np.log(found.odds_ratio.interval.high / found.odds_ratio.value) == pytest.approx(
        1.96 * error, rel=0.05
    )
    carriers = x.any(axis=1)
    assert (found.case_carriers, found.control_carriers) == (
        (carriers & labels).sum(),
        (carriers & ~labels).sum(),
    )


@pytest.mark.parametrize("columns", [0, 2])
def test_each_mask_has_the_answer_of_its_own_sites_and_the_gene_pays_for_the_choice(rng, columns):
    calls = rng.binomial(1, 0.01, (30, 2000)).astype(np.int8)
    labels = rng.random(2000) < 0.2 + 0.12 * calls[:10].sum(axis=0)
    trait = fitted(labels, rng.normal(size=(2000, columns)) if columns else None)
    masks = {"a": np.arange(10), "same": np.arange(10), "b": np.arange(10, 30), "no": np.arange(0)}
    found = analysed(calls, trait, 1, masks, draws=99_999)
    assert found.masks["no"] is None
    for name in ("a", "same", "b"):
        alone = analysed(calls[masks[name]], trait, 2, draws=99_999).widest
        assert found.masks[name].odds_ratio.value == pytest.approx(alone.odds_ratio.value)
        for statistic, each in alone.statistics.items():
            assert found.masks[name].statistics[statistic].value == pytest.approx(each.value)
        assert 0.5 < found.masks[name].combined.p_value / alone.combined.p_value < 2
    assert (
        1.3 < found.combined.p_value / found.masks["a"].combined.p_value < 3
    )  # two distinct masks


def test_a_batch_without_cases_drops_out(rng):
    batch, x = np.arange(1500) >= 1200, rng.binomial(1, 0.01, (1500, 10))
    labels = (rng.random(1500) < 0.1) & ~batch
    whole = cohorts.test(x, labels, covariates=batch[:, np.newaxis], weights=np.ones(10), seed=1)
    part = cohorts.test(
        x[~batch], labels[~batch], offset=np.zeros(1200), weights=np.ones(10), seed=1
    )
    assert whole.statistics["skat"].value == pytest.approx(part.statistics["skat"].value, rel=1e-4)
    assert whole.combined.p_value == pytest.approx(part.combined.p_value, abs=0.04)


def test_near_separation_gets_firths_penalty(rng):
    covariate = np.append(rng.normal(size=900) ** 2 + 0.1, np.zeros(100))
    labels = np.arange(1000) >= 950
    model = fitted(labels, covariate[:, np.newaxis]).model
    assert model.is_firth
    leverages = model.weights * (model.basis**2).sum(axis=1)
    adjusted = model.residuals + leverages * (0.5 - special.expit(model.log_odds))
    assert abs(adjusted.sum()) < 1e-3


@pytest.mark.parametrize(
    ("values", "covariates", "cause"),
    [
        (np.ones(40), None, "is 1 for everyone"),
        (np.arange(40.0), np.arange(40.0)[:, None] * 2, "wholly explained"),
        (np.arange(40) < 9, np.arange(40.0)[:, None], "'c0', which separates"),
        (np.arange(40) < 0, None, "no cases are left"),
        (np.arange(40.0) ** 2, np.eye(40), "Is one of them an id"),
    ],
)
def test_a_trait_that_cannot_be_tested(values, covariates, cause):
    with pytest.raises(InputError, match=cause):
        fitted(values, covariates)


def test_collinear_covariates_are_dropped_and_change_nothing(rng):
    a, b, trait = rng.normal(size=(3, 300))
    many = fitted(trait, np.column_stack([a, np.full(300, 0.1), b, 1e6 + a - 2 * b])).model
    assert many.collinear == ["c1", "c3"]
    np.testing.assert_allclose(
        many.residuals, fitted(trait, np.column_stack([a, b])).model.residuals
    )


@given(st.integers(0, 2**32), st.integers(8, 300), st.booleans(), st.booleans())
def test_any_small_study_gets_finite_answers_or_a_clear_error(seed, n, is_binary, is_imputed):
    rng = np.random.default_rng(seed)
    x = rng.binomial(2, rng.random(5) ** rng.choice([0.2, 1, 5]), (n, 5)).astype(float)
    x = np.clip(x + is_imputed * rng.normal(0, 0.1, x.shape), 0, 2)
    x[rng.random(x.shape) < rng.random(5) ** 4] = np.nan
    values = rng.random(n) < 0.3 if is_binary else rng.poisson(1, n) * 1e-4
    covariates = np.column_stack([rng.normal(size=n), rng.random(n) < 0.1])
    try:
        found = analysed(as_calls(x), fitted(values, covariates), 1, draws=199, smallest_p=1e-4)
    except InputError as error:
        assert error.location
        return
    numbers = [[s.value, s.log10_p] for s in found.widest.statistics.values()]
    assert np.isfinite(numbers).all()
    assert found.combined.p_value >= 1e-4
