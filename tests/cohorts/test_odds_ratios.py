"""Odds ratios where the burden follows the strata or a covariate."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special, stats

from rareweak import cohorts


def log_ratio_and_error(x, labels, **options):
    found = cohorts.test(x[:, np.newaxis], labels, seed=1, smallest_p=0.01, **options).odds_ratio
    return np.log(found.value), np.log(found.interval.high / found.value) / 1.96


@pytest.mark.parametrize("role", ["strata", "covariates"])
@pytest.mark.parametrize("frequencies", [(0.05, 0.7, 0.3), (0.001, 0.001, 0.2)])
def test_an_allele_that_follows_the_population_has_its_whole_odds_ratio(rng, role, frequencies):
    population = rng.integers(0, 3, 3000)
    x = rng.binomial(2, np.array(frequencies)[population])
    labels = rng.random(3000) < special.expit(-1 + 0.9 * x - (population == 1))
    design = np.column_stack([x, np.eye(3)[population]])
    beta = optimize.minimize(
        lambda beta: np.logaddexp(0, design @ beta).sum() - labels @ design @ beta, np.zeros(4)
    ).x
    error = np.sqrt(np.linalg.inv(design.T * stats.logistic.pdf(design @ beta) @ design)[0, 0])
    given = population if role == "strata" else design[:, 2:]
    found, found_error = log_ratio_and_error(x, labels, **{role: given})
    assert found == pytest.approx(beta[0], abs=0.15 * error)
    assert found_error == pytest.approx(error, rel=0.05)


@pytest.mark.parametrize(("cases", "controls"), [(30, 10), (6, 0), (1, 0), (0, 4)])
def test_matched_pairs_give_the_ratio_of_discordant_pairs_with_a_half_added(cases, controls):
    pairs = [(1, 0)] * cases + [(0, 1)] * controls + [(1, 1)] * 5 + [(0, 0)] * 100
    rows = np.arange(2 * len(pairs))
    found, _ = log_ratio_and_error(np.ravel(pairs), rows % 2 == 0, strata=rows // 2)
    assert found == pytest.approx(np.log((cases + 0.5) / (controls + 0.5)), abs=0.01)


def test_small_strata_give_the_conditional_likelihoods_estimate(rng):
    x = rng.binomial(2, rng.uniform(0, 0.6, (25, 1)), (25, 7))
    labels = rng.random(x.shape) < special.expit(x - 1 + rng.normal(size=(25, 1)))
    sums = [
        np.array([sum(each) for each in itertools.combinations(row, count)])
        for row, count in zip(x, labels.sum(axis=1), strict=True)
    ]

    def information(beta):
        shares = [special.softmax(beta * each) for each in sums]
        return sum(p @ each**2 - (p @ each) ** 2 for p, each in zip(shares, sums, strict=True))

    def loss(beta):
        totals = sum(special.logsumexp(beta * each) for each in sums)
        return totals - beta * x[labels].sum() - np.log(information(beta)) / 2

    beta = optimize.minimize_scalar(loss, bounds=(-3, 3)).x
    found = log_ratio_and_error(x.ravel(), labels.ravel(), strata=np.arange(175) // 7)
    assert found == pytest.approx((beta, information(beta) ** -0.5), abs=0.002)


@pytest.mark.parametrize("carriers", [1, 5])
def test_carriers_who_are_all_cases_in_a_large_stratum_have_a_finite_ratio(carriers):
    rows = np.arange(2000)
    labels, x = rows % 1000 < 20, (rows < carriers).astype(int)
    found, _ = log_ratio_and_error(x, labels, strata=rows // 1000)
    assert found == pytest.approx(np.log((carriers + 0.5) / 0.5 * 980 / (20 - carriers)), abs=0.1)


@pytest.mark.parametrize("role", [None, "strata", "covariates"])
@pytest.mark.parametrize("is_rare", [True, False])
def test_no_odds_ratio_points_against_every_carrier(role, is_rare):
    rows = np.arange(4000)
    labels, options = (rows < 10) == is_rare, {role: rows % 2} if role else {}
    few, many = (
        cohorts.test((rows >= 4000 - count)[:, np.newaxis], labels, seed=1, **options).odds_ratio
        for count in (3, 1000)
    )
    assert few is None
    assert (many.value < 1) == is_rare
