"""The calibrator, on nulls that have nothing to do with spins."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from rareweak.calibration import p_values
from rareweak.calibration.calibrator import calibrate
from rareweak.calibration.diagnostics import Mixing
from rareweak.calibration.null import (
    Candidates,
    Draws,
    ExactTails,
    Observed,
    SamplerInfo,
    Statistic,
    TestSpec,
)
from rareweak.calibration.options import Options
from rareweak.calibration.pool import Pool
from tests.support import assert_level, assert_levels

QUALITY = SamplerInfo("simulation", "normal", certified=True)
PARTS = tuple(Statistic(name, column) for column, name in enumerate("abc"))
SPEC = TestSpec(PARTS, PARTS)


@dataclass
class Normals:
    """Three independent standard normal statistics; the data are the statistics."""

    depends_on_data: bool = False
    exact: ExactTails = field(default_factory=ExactTails)
    key: object = field(default_factory=object)
    assumes = ""
    seconds_per_draw = 0.0

    def exact_tails(self, spec):
        return self.exact

    def markov_kernel(self, spec):
        return None

    def draws(self, counts, source, given):
        rng = source.generator()
        return (Draws(rng.standard_normal((count, 3)), QUALITY) for count in counts)


def normal_tail(values):
    return [stats.norm.logsf(values)] * 2


def calibrated(null, rows, options, **how):
    table = np.asarray(rows, dtype=float)
    return calibrate(null, SPEC, Observed(table, data=table), options, **how).batch(3).rows


def naive_combined_hits(draws, observed, parts):
    pooled = np.vstack([observed, draws])
    ranks = []
    for part in parts:
        values = pooled[:, part.column]
        upper, lower = (values >= values[:, None]).sum(1), (values <= values[:, None]).sum(1)
        both = np.minimum(2 * np.minimum(upper, lower), len(pooled))
        ranks.append({"greater": upper, "less": lower, "two_sided": both}[part.tail])
    best = np.min(ranks, axis=0)
    return (best[1:] <= best[0]).sum()


@given(
    st.integers(0, 10**6),
    st.integers(1, 60),
    st.integers(2, 100),
    st.lists(st.sampled_from(["greater", "less", "two_sided"]), min_size=3, max_size=3),
)
def test_combined_ranks_the_observation_in_one_pool_with_the_draws(seed, count, levels, tails):
    table = np.random.default_rng(seed).integers(levels, size=(count + 20, 3)).astype(float)
    parts = tuple(part._replace(tail=tail) for part, tail in zip(PARTS, tails, strict=True))
    pool = Pool(Draws(table[:count], QUALITY), TestSpec(parts, parts))
    expected = [naive_combined_hits(table[:count], row, parts) for row in table[count:]]
    assert pool.hits(table[count:])[0][:, -1].tolist() == expected


def test_a_value_equal_to_a_draw_up_to_rounding_is_a_tie():
    pool = Pool(Draws(np.array([[0.3] * 3, [0.0] * 3]), QUALITY), SPEC)
    observed = np.array([[0.1 + 0.2] * 3, [0.3 + 1e-8] * 3])
    assert pool.hits(observed)[0][:, 0].tolist() == [1, 0]


def test_combined_holds_its_level_with_few_draws(rng):
    results = [
        calibrated(Normals(), rng.normal(mean, 1, (1, 3)), Options(seed, 59))[0]
        for seed, mean in enumerate([2.5] * 50 + [0] * 3200)
    ]
    combined = [result.combined.p_value for result in results]
    assert_level(combined[50:], signal=combined[:50], at_least=0.5)
    single = [result.statistics["a"].p_value for result in results]
    assert_level(single[50:], signal=single[:50], at_least=1)


def test_stopping_early_holds_the_level_and_spares_most_draws(rng):
    data = np.vstack([rng.normal(2.5, 1, (50, 3)), rng.standard_normal((3200, 3)), [9, 0, 0]])
    result = calibrated(Normals(depends_on_data=True), data, Options(1, 2000))
    planted, (*rows, strong) = result[:50], result[50:]
    assert_levels(rows, signal=planted, at_least=1)
    assert np.mean([row.combined.draws for row in rows]) < 500
    assert strong.statistics["a"].p_value == 1 / 2001
    assert strong.statistics["a"].at_floor


@pytest.mark.parametrize("stop_early", [False, True])
@pytest.mark.parametrize("kind", [{}, {"key": None}, {"depends_on_data": True}], ids=str)
def test_every_kind_of_null_keeps_its_exact_tails(kind, stop_early):
    null = Normals(exact=ExactTails({PARTS[0]: normal_tail}), **kind)
    far, near = calibrated(null, [[7, 0, 0], [0, 7, 0]], Options(1), stop_early=stop_early)
    assert far.statistics["a"].p_value == pytest.approx(stats.norm.sf(7), rel=1e-9, abs=0)
    assert far.combined.p_value == pytest.approx(3 * stats.norm.sf(7), rel=1e-9, abs=0)
    assert 1e-4 <= near.combined.p_value <= 3e-4
    assert far.combined.at_floor
    assert near.combined.at_floor


@pytest.mark.parametrize("exact", [{}, {PARTS[2]: normal_tail}], ids=["drawn", "exact"])
def test_an_adjusted_p_value_is_that_of_the_maximum_at_the_candidates_value(exact):
    values, spec = np.array([2.5, 1.0, -0.5]), TestSpec(PARTS[:1], PARTS)
    observed = Observed(np.array([[0, 0, 2.5]]), candidates=(Candidates(PARTS[2], values),))
    found = calibrate(Normals(key=None, exact=ExactTails(exact)), spec, observed, Options(1))
    expected = stats.norm.sf(values)
    errors = 1e-12 if exact else 4 * np.sqrt(expected * (1 - expected) / 9999)
    assert (np.abs([p.p_value for p in found.adjusted[0]] - expected) < errors).all()
    assert list(found.result(3).statistics) == ["a"]


def test_a_subset_has_the_combined_p_value_of_its_members_alone(rng):
    table, draws = rng.integers(9, size=(2, 40, 3)).astype(float)
    subsets = (PARTS[:2], PARTS[2:])
    hits = Pool(Draws(draws, QUALITY), TestSpec(PARTS, PARTS, subsets)).hits(table)[0]
    for index, parts in enumerate((*subsets, PARTS), len(PARTS)):
        assert hits[:, index].tolist() == [naive_combined_hits(draws, row, parts) for row in table]


def test_a_plan_gives_its_cost_without_drawing():
    null, observed = Normals(key=None), Observed(np.zeros((1, 3)))
    null.seconds_per_draw, null.draws = 1e-3, None
    assert calibrate.plan(null, SPEC, observed, Options(draws=5000)).seconds == pytest.approx(5)


@pytest.mark.parametrize("hits", [0, 4, 500, 1000])
@pytest.mark.parametrize("efficiency", [1, 0.5])
def test_intervals_are_clopper_pearson_on_the_effective_draws(hits, efficiency):
    quality = SamplerInfo("simulation", "gibbs", True, efficiency=efficiency)
    interval = p_values.counted(hits, 1000, 1, hits == 0, quality).interval
    expected = stats.binomtest(int(hits * efficiency), int(1000 * efficiency)).proportion_ci()
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


def test_a_p_value_too_small_for_a_double_keeps_its_logarithm():
    tiny = p_values.exact(-1000 * np.log(10), -1000 * np.log(10))
    assert (tiny.p_value, tiny.log10_p, tiny.at_floor) == (5e-324, pytest.approx(-1000), True)


@pytest.mark.parametrize(
    ("values", "expected"),
    [([], []), ([0.3], [0.3]), ([0.04, 0.01, 0.9, 0.03], [0.16 / 3, 0.04, 0.9, 0.16 / 3])],
)
def test_q_values(values, expected):
    assert p_values.q_values(values) == pytest.approx(expected)


def test_diagnostics_recover_an_autoregression(rng):
    series = signal.lfilter([1], [1, -0.5], rng.standard_normal((420, 256, 1)), axis=0)[20:]
    mixing = Mixing(series)
    rank_correlations = 6 / np.pi * np.arcsin(0.5 ** np.arange(1, 30) / 2)
    assert mixing.correlation() == pytest.approx(rank_correlations[0], abs=0.01)
    assert mixing.efficiency() == pytest.approx(1 / (1 + 2 * rank_correlations.sum()), rel=0.05)
    assert mixing.r_hat() < 1.01


def test_diagnostics_see_stuck_chains_through_random_sign_changes(rng):
    sizes = np.repeat([1.0, 2.0], 32)[:, None] + rng.normal(0, 0.05, (50, 64, 1))
    mixing = Mixing(sizes * rng.choice([-1, 1], sizes.shape))
    assert mixing.r_hat() > 1.5
    assert mixing.efficiency() < 0.05
    assert mixing.local_correlation() < 0.05
