import csv
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from rareweak import InputError, MixingError, ising, power
from rareweak.ising.exact.symmetric import Symmetric
from tests.ising import hard_models
from tests.support import ROOT

EXPONENTS = np.arange(1, 16) / 20


def reference_grid(theta):
    with (ROOT / "tests/reference/curie_weiss_power.csv").open() as file:
        return [row for row in csv.DictReader(file) if float(row["theta"]) == theta]


def figure_1(theta, **options):
    model = ising.curie_weiss(theta, n=1000)
    return power.of_ising(
        model, sparsity_exponents=EXPONENTS, strength_exponents=EXPONENTS, **options
    )


@pytest.mark.parametrize("theta", [0.5, 1, 1.5])
def test_exact_power_is_the_reference(theta):
    result = figure_1(theta)
    assert result.method == "exact"
    for cell, row in zip(result.cells, reference_grid(theta), strict=True):
        assert (cell.signals, cell.strength) == (
            int(row["signals"]),
            pytest.approx(float(row["strength"]), abs=1e-7),
        )
        for name in ("magnetization", "centered"):
            assert cell.power[name].value == pytest.approx(float(row[name]), abs=1e-5)
    assert all(0.035 < size.value <= 0.05 for size in result.size.values())


@pytest.mark.parametrize("theta", [0.5, 1, 1.5])
def test_simulated_intervals_cover_the_reference(theta):
    covered = [
        cell.power[name].interval.low <= float(row[name]) <= cell.power[name].interval.high
        for seed in range(8)
        for cell, row in zip(
            figure_1(theta, calibration="simulation", replicates=2000, seed=seed).cells,
            reference_grid(theta),
            strict=True,
        )
        for name in ("magnetization", "centered")
        if 0.02 < float(row[name]) < 0.98
    ]
    assert 0.92 < np.mean(covered) < 1


@given(st.integers(1, 60), st.floats(0, 1), st.floats(0, 20), st.floats(-3, 3), st.floats(-2, 2))
def test_the_law_of_the_sum_is_a_convolution(n, share, strength, theta, field):
    signals = round(share * n)
    a, b = np.ogrid[: signals + 1, : n - signals + 1]
    total = 2 * (a + b) - n
    logs = np.log(special.comb(signals, a) * special.comb(n - signals, b))
    weights = special.softmax(logs + theta * total**2 / (2 * n) + field * total + 2 * strength * a)
    found = Symmetric(ising.curie_weiss(theta, n=n, field=field)).probabilities(signals, strength)
    np.testing.assert_allclose(
        found, np.bincount((a + b).ravel(), weights.ravel()), rtol=1e-9, atol=1e-280
    )


def enumerated_power(model, places, strength):
    """Test every state, and weigh the verdicts by the alternative, averaged over `places`."""
    states = np.array(list(itertools.product([-1, 1], repeat=model.n)))
    rows = ising.batch(states, model).rows
    rejected = np.array(
        [[s.p_value <= 0.05 for s in (*r.statistics.values(), r.combined)] for r in rows]
    )
    energy = np.einsum("si,si->s", states, states @ model.couplings) / 2 + states @ model.field
    laws = [
        special.softmax(energy + strength * states[:, list(sites)].sum(axis=1)) for sites in places
    ]
    return np.mean(laws, axis=0) @ rejected


@pytest.mark.parametrize("theta", [0.6, 9], ids=["own_chains", "groups"])
@pytest.mark.parametrize("positions", [None, [0, 1, 7]])
def test_power_against_enumeration(theta, positions):
    model = ising.cycle(theta, n=10, field=np.linspace(-1, 0.2, 10))
    places = [positions] if positions else itertools.combinations(range(10), 3)
    result = power.of_ising(
        model, signals=[3], strengths=[1.1], positions=positions, replicates=20_000, seed=3
    )
    for found, expected in zip(
        result.cells[0].power.values(), enumerated_power(model, places, 1.1), strict=True
    ):
        width = found.interval.high - found.interval.low
        assert abs(found.value - expected) < width  # about four standard errors
        assert width < (0.02 if positions or theta < 1 else 0.4)


@pytest.mark.parametrize(
    "model",
    [
        ising.regular(0.6, 6, n=200),
        ising.lattice(1.76, [12, 16]),
        ising.curie_weiss(1.5, n=200, field=np.linspace(-0.2, 0.2, 200)),
        ising.cycle(4, n=200, field=-0.1),
    ],
    ids=["sweeps", "critical", "auxiliary", "band"],
)
def test_power_is_how_often_the_test_itself_rejects_and_size_is_the_level(model, rng):
    sites = rng.permutation(model.n)[:60]
    result = power.of_ising(model, positions=sites, strengths=[0.4], replicates=3000, seed=1)
    rows = ising.sample(model, 3000, signal=0.4 * np.isin(range(model.n), sites), seed=2).samples
    rate = np.mean([row.combined.reject for row in ising.batch(rows, model, seed=1).rows])
    found = result.cells[0].power["combined"].value
    assert rate > 0.07
    assert abs(found - rate) < 4 * np.sqrt(2 * rate * (1 - rate) / 3000)
    for size in result.size.values():
        assert size.value < 0.05 + (size.interval.high - size.interval.low) < 0.08
    assert result.size["combined"].value > 0.025


@pytest.mark.long
def test_a_model_that_cannot_be_sampled_is_refused(rng):
    model, _ = hard_models.two_clades(rng, 1, n=400)
    with pytest.raises(MixingError):
        power.IsingStudy(model, signals=[5], strengths=[1])


def test_the_least_strength_is_the_binomial_one():
    (cell,) = power.of_ising(
        ising.independent(n=100), signals=[100], target_power=0.8, statistic="magnetization"
    ).cells
    critical = stats.binom.isf(0.05, 100, 0.5)
    assert stats.binom.sf(critical, 100, special.expit(2 * cell.strength)) == pytest.approx(
        0.8, abs=1e-3
    )
    assert cell.solution.reached


def test_the_least_number_of_signals():
    model = ising.curie_weiss(0.5, n=1000)
    found, hopeless = power.of_ising(model, strengths=[0.5, 0.001], target_power=0.9).cells
    fewer, enough = power.of_ising(
        model, strengths=[0.5], signals=[found.signals - 1, found.signals]
    ).cells
    assert fewer.power["combined"].value < 0.9 <= enough.power["combined"].value
    assert (hopeless.signals, hopeless.solution.reached) == (1000, False)


def test_a_simulated_search_brackets_the_exact_answer():
    options = {"model": ising.curie_weiss(1, n=500), "signals": [40], "target_power": 0.8}
    (exact,) = power.of_ising(**options).cells
    (found,) = power.of_ising(**options, calibration="simulation", seed=2).cells
    assert found.solution.interval.low < exact.strength < found.solution.interval.high
    assert found.solution.interval.high < 1.5 * found.solution.interval.low


def test_threads_do_not_change_the_result(configure):
    results = []
    for threads in (1, 2):
        configure(threads=threads, cache_bytes=2**28)
        results.append(
            power.of_ising(ising.lattice(1, [8, 9]), signals=[5, 9], strengths=[0.7], seed=4)
        )
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"signals": [3]}, "values of strength"),
        ({"signals": [31], "strengths": [1]}, r"signals\[0\] is 31"),
        ({"signals": [2.5], "strengths": [1]}, "whole numbers"),
        ({"signals": [3], "strengths": []}, "empty"),
        ({"signals": [3], "strengths": [float("nan")]}, "nan"),
        ({"signals": [3], "sparsity_exponents": [0.3], "strengths": [1]}, "only one"),
        ({"signals": [3], "strengths": [1], "target_power": 0.8}, "finds the other"),
        ({"signals": [3], "strengths": [1], "positions": [1, 2]}, "0 to 2"),
        ({"strengths": [1], "positions": [1, 1]}, "each once"),
        ({"signals": [3], "target_power": 0.8, "statistic": "hc"}, "hc_star"),
        ({"signals": [3] * 400, "strengths": [1] * 400}, "160000 cells"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        power.IsingStudy(ising.cycle(1, n=30), **options)
