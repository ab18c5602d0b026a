import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from rareweak import InputError, sets
from rareweak.calibration.calibrator import calibrate
from rareweak.calibration.null import Observed
from rareweak.calibration.options import Options
from rareweak.sets import correlation, ghc
from rareweak.sets.analysis import CATALOGUE, ld_of_matrix
from rareweak.sets.null import NormalNull, ScoreStatistics
from tests.statistics import naive
from tests.support import assert_levels, every_p, real_data, reference

SELECTION = CATALOGUE.select(None)
SPEC = SELECTION.spec
BLOCKS = linalg.block_diag(*[0.9 + 0.1 * np.eye(4)] * 3)


@pytest.mark.parametrize("case", reference("correlated_scores.json"), ids=lambda c: c["name"])
def test_reference_answers(case):
    found = sets.test(case["z"], case["correlation"], seed=1, draws=200_000).statistics
    for name, expected in case["expected"].items():
        p = expected["hits"] / expected["draws"]
        assert found[name].value == pytest.approx(expected["value"], rel=1e-6)
        assert abs(found[name].p_value - p) < 4 * np.sqrt(2 * p * (1 - p) / 200_000)


@given(st.integers(1, 150), st.floats(0.3, 3), st.integers(0, 2**32))
def test_the_arithmetic_of_the_draws_follows_the_formulas(n, scale, seed):
    z = np.clip(np.random.default_rng(seed).normal(0, scale, n), -9, 9)
    z[np.abs(z) < 0.01] = 0.01
    matrix = linalg.toeplitz(0.8 ** np.arange(n))
    measures = ScoreStatistics(SELECTION, ghc.count_pairs(matrix), np.zeros(n))
    row, precise = measures.of_rows(z[np.newaxis])[0], measures.precisely(z)[0]
    expected = naive.statistics(2 * stats.norm.sf(np.abs(z))) | {
        "ghc": naive.ghc(z, matrix),
        "sum_of_squares": z @ z,
    }
    for statistic in SPEC.reported:
        value = statistic.value(precise[statistic.column])
        tolerance = 1e-5 if statistic.name == "ghc" else 1e-8  # whose covariances are interpolated
        assert value == pytest.approx(expected[statistic.name], rel=tolerance, abs=1e-12)
        error = 0.02 if statistic.name == "ghc" else 1e-3  # whose variance is a shorter series
        assert row[statistic.column] == pytest.approx(
            precise[statistic.column], rel=1e-5, abs=error
        )


@pytest.mark.parametrize("largest", [0.5, 3, 8])
def test_ghc_under_correlations_of_every_size_and_sign(rng, largest):
    matrix = np.corrcoef(rng.normal(size=(12, 4)))
    z = rng.uniform(-largest, largest, 12)
    found = sets.test(z, matrix, draws=1, smallest_p=1).statistics
    assert found["ghc"].value == pytest.approx(naive.ghc(z, matrix), rel=1e-5)


@pytest.mark.parametrize("individuals", [30, 8], ids=["full rank", "singular"])
def test_draws_are_normal_with_the_given_correlations_in_the_given_order(rng, individuals):
    matrix = np.corrcoef(rng.normal(size=(12, individuals)))
    rows = (
        NormalNull(12, ld_of_matrix(matrix), SELECTION)
        .start(rng, 2000)
        .transpose(0, 2, 1)
        .reshape(-1, 12)
    )
    assert np.abs(np.cov(rows.T) - matrix).max() < 5 * np.sqrt(2 / len(rows))
    assert min(stats.kstest(column, "norm").pvalue for column in rows.T) > 1e-4


def test_copies_of_one_score_count_as_one():
    for found in every_p(sets.test([3] * 5, np.ones((5, 5)))).values():
        assert found.p_value == pytest.approx(2 * stats.norm.sf(3), rel=1e-9)


def test_a_flipped_allele_changes_nothing():
    matrix = linalg.block_diag([[1, 0.99], [0.99, 1]], 1)
    assert sets.test([4, -4, 0.3], matrix, seed=1) == sets.test([4, 4, 0.3], matrix, seed=1)


def test_independent_scores_are_exact_however_they_are_given():
    z = [0.2, -7.5, 1.1, 0]
    found = sets.test(z, independent=True, seed=1)
    assert found == sets.test(z, np.eye(4), seed=1)
    assert found.statistics["min_p"].p_value == pytest.approx(
        8 * stats.norm.sf(7.5), rel=1e-9, abs=0
    )
    assert found.statistics["ghc"].value == pytest.approx(found.statistics["hc"].value)


@pytest.mark.parametrize("z", [[0, 0, 0], [1e6, -1e6, 40]])
@pytest.mark.parametrize("matrix", [np.eye(3), np.ones((3, 3)), BLOCKS[:3, :3]])
def test_extreme_scores_give_finite_answers(z, matrix):
    result = sets.test(z, matrix, seed=1)
    assert np.isfinite([[s.value, s.log10_p] for s in result.statistics.values()]).all()
    assert result.combined.p_value <= 1e-12 if any(z) else result.combined.p_value > 0.99


def test_a_rounded_singular_matrix_is_repaired(rng):
    exact = np.corrcoef(rng.normal(size=(40, 10)))
    factor = correlation.factor(exact.round(2)).matrix
    assert np.linalg.eigvalsh(exact.round(2))[0] < -0.01
    assert np.abs(factor @ factor.T - exact).max() < 0.02


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"correlation": [[1, 0.9, 0.9], [0.9, 1, -0.9], [0.9, -0.9, 1]]}, "not a correlation"),
        ({"correlation": 4 * np.eye(3)}, r"correlation\[0\]\[0\] is 4; the diagonal"),
        ({"correlation": np.triu(BLOCKS[:3, :3])}, r"\[0\]\[1\] is 0.9; its mirror"),
        ({"correlation": np.where(np.eye(3), 1, np.nan)}, r"\[0\]\[1\] is nan"),
        ({"correlation": np.eye(2)}, "3 scores"),
        ({"null_scores": np.zeros((5, 2))}, "3 scores"),
        ({"z": [1, np.nan], "independent": True}, r"z\[1\] is nan"),
        ({"correlation": np.eye(3), "independent": True}, "exactly one"),
        ({}, "exactly one"),
    ],
)
def test_bad_input(arguments, cause):
    with pytest.raises(InputError, match=cause):
        sets.test(**{"z": [1, 2, 3]} | arguments)


def test_null_scores_hold_the_level_whatever_their_law(rng):
    def tested(shift):
        rows = rng.standard_t(3, (100, 12)) @ BLOCKS
        return sets.test(rows[0] + shift, null_scores=rows[1:])

    signal = [tested(np.repeat([16, 0], [4, 8])) for _ in range(30)]
    assert_levels([tested(0) for _ in range(3200)], signal=signal, at_least=0.6)


def test_the_level_under_real_singular_ld(rng):
    matrix = np.loadtxt(real_data("gwas_region/rss_R.tsv.gz"))
    values, vectors = np.linalg.eigh(matrix)
    rows = rng.normal(size=(3200, 500)) @ (vectors * np.sqrt(values.clip(0))).T
    null = NormalNull(500, ld_of_matrix(correlation.checked(matrix, 500)), SELECTION)

    def tested(seed, values):
        options = Options(seed, 999, smallest_p=1)
        return calibrate(null, SPEC, Observed(values[np.newaxis]), options, stop_early=True).result(
            500
        )

    shifted = rows[:30] + 4.5 * matrix[250]
    results, signal = (
        [tested(*row) for row in enumerate(null.statistics.of_rows(z))] for z in (rows, shifted)
    )
    assert_levels(results, signal=signal, at_least=0.7)
    assert sets.test(rows[0], matrix, seed=1).n == 500
