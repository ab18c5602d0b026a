"""A statistic that is defined in this file alone, and is calibrated like the built-in ones."""

import numpy as np
import pytest
from scipy import stats

from rareweak import InputError, cohorts, mixtures, scans, sets, statistics
from rareweak.statistics.registry import DEFINITIONS

WEIGHTS = np.array([3.0, 0.0, -1.0, 0.5])
LD = np.array([[1, 0.9, 0.1, 0], [0.9, 1, 0.2, 0.1], [0.1, 0.2, 1, -0.6], [0, 0.1, -0.6, 1]])


@pytest.fixture(autouse=True)
def toy_statistics():
    statistics.register("weighted", lambda sites: sites.z @ WEIGHTS, signed=True)
    statistics.register("log_sum", lambda sites: 2 * sites.neg_log_p.sum(axis=1))
    statistics.register("first", lambda sites: sites.z[:, 0], signed=True)
    yield
    del DEFINITIONS["weighted"], DEFINITIONS["log_sum"], DEFINITIONS["first"]


def assert_close(found, expected):
    """Within four standard errors, of which the interval spans about two on each side."""
    assert abs(np.log(found.p_value / expected)) < np.log(found.interval.high / found.interval.low)
    assert found.interval.high < 2 * found.interval.low


@pytest.mark.parametrize(("size", "method"), [(2.0, "simulation"), (6.0, "splitting")])
def test_a_weighted_sum_of_correlated_scores_has_its_normal_p_value(size, method):
    """Splitting estimates its own error, so one interval's width is random: 16 runs are judged.

    One log p-value has a standard deviation of up to 0.15, and their mean a quarter of that.
    """
    z, expected = size * LD @ WEIGHTS / np.sqrt(WEIGHTS @ LD @ WEIGHTS), 2 * stats.norm.sf(size)
    results = (sets.test(z, LD, statistics=["weighted"], seed=seed) for seed in range(16))
    found = [each.statistics["weighted"] for each in results]
    value = pytest.approx(z @ WEIGHTS)
    assert [(each.value, each.method) for each in found] == [(value, method)] * 16
    p, low, high = np.array([(f.p_value, f.interval.low, f.interval.high) for f in found]).T
    assert abs(np.log(p / expected).mean()) < 0.15
    assert np.count_nonzero((low < expected) & (expected < high)) >= 11
    assert np.median(high / low) < 3


def test_exact_and_simulated_p_values_mix_in_one_answer():
    z = np.array([2.0, -1.5, 1.8, 0.3])
    result = sets.test(z, independent=True, statistics=["min_p", "log_sum"], seed=1)
    assert result.statistics["min_p"].method == result.combined.method == "exact"
    assert_close(result.statistics["log_sum"], stats.combine_pvalues(2 * stats.norm.sf(abs(z)))[1])


def test_in_a_cohort_it_has_its_permutation_p_value():
    """The first site's score grows with its hypergeometric count."""
    x, labels = np.zeros((60, 4)), np.arange(60) < 30
    x[21:33, 0] = 1
    x[[0, 40], 1] = x[[1, 2, 41, 42], 2] = x[[3, 43], 3] = 1
    options = {"statistics": ["first"], "alternative": "greater", "seed": 1}
    expected = stats.hypergeom(60, 12, 30).sf(8)
    assert_close(cohorts.test(x, labels, **options).statistics["first"], expected)
    (row,) = scans.of_cohort(x, labels, {"gene": range(4)}, **options).sets
    assert row.statistics["first"].p_value == pytest.approx(expected, rel=0.6)


def test_names_are_checked():
    with pytest.raises(InputError, match="'hc', which is taken"):
        statistics.register("hc", np.sum)
    with pytest.raises(InputError, match=r"one of hc, ghc, berk_jones, min_p, cauchy,.* weighted"):
        sets.test([1], independent=True, statistics=["magnetization"])
    with pytest.raises(InputError, match=r"min_p, cauchy\.$"):
        mixtures.test([1], mixtures.Normal(), statistics=["log_sum"])
