import itertools

import numpy as np
import pytest
from scipy import special, stats

from rareweak import InputError, power
from rareweak.power import traits
from rareweak.power.populations import IndependentSites, RealPeople
from tests.power.one_by_one import rejection_rates

QUICK = {"replicates": 48, "seed": 1}
GENE = [0.004] * 10


def test_labellings_follow_the_logistic_model_given_the_number_of_cases(rng):
    log_odds, hidden, cases = np.array([0, 1.5, 1.5, -2, 3]), 7, 4
    patterns = np.array(list(itertools.product([0, 1], repeat=5)))[:, ::-1]
    weights = np.exp(patterns @ log_odds) * special.comb(hidden, cases - patterns.sum(axis=1))
    words = np.array([traits.labellings(log_odds, 5 + hidden, cases, rng) for _ in range(300)])
    bits = words[..., np.newaxis] >> np.arange(64, dtype=np.uint64) & np.uint64(1)
    found = np.bincount((2 ** np.arange(5) @ bits.astype(int)).ravel(), minlength=32)
    assert not found[weights == 0].any()
    expected = weights[weights > 0] / weights.sum() * found.sum()
    assert stats.chisquare(found[weights > 0], expected).pvalue > 1e-3


@pytest.mark.parametrize("is_real", [False, True])
def test_a_cohort_has_the_odds_ratios_and_hardy_weinberg_controls(rng, is_real):
    frequencies, ratios, size = np.array([0.3, 0.02, 0.1]), np.array([2, 5, 0.5]), 100_000
    population = IndependentSites(frequencies)
    if is_real:
        population = RealPeople(2 - rng.binomial(2, frequencies, (400_000, 3)))
    calls = population.draw(size, size, np.log(ratios), rng).dense_copies()
    cases, controls = calls[:, :size].mean(axis=1) / 2, calls[:, size:].mean(axis=1) / 2
    assert controls == pytest.approx(frequencies, abs=0.004)
    assert special.logit(cases) - special.logit(controls) == pytest.approx(np.log(ratios), abs=0.06)
    assert (calls[0, size:] == 2).mean() == pytest.approx(0.09, abs=0.004)


@pytest.mark.parametrize("level", [0.05, 1e-8])
def test_the_burden_has_its_closed_form(level):
    n, f, sites, causal = 20_000, 0.01, 10, 6
    shift = stats.norm.isf(level / 2) - 0.2
    effect = shift / (causal * np.sqrt(2 * n * f * (1 - f) / sites))
    study = {"individuals": n, "causal": [causal], "effects": [effect], "level": level}
    result = power.of_cohort([f] * sites, **study, replicates=200, seed=1)
    expected = stats.ncx2.sf(stats.chi2.isf(level, 1), 1, shift**2)
    found = result.cells[0].power["burden"]
    assert found.value == pytest.approx(expected, abs=0.025)
    assert found.interval.low < expected < found.interval.high
    assert result.size["combined"].value == pytest.approx(level, abs=0.2 * level + 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("design", "strengths", "is_real"),
    [
        ({"cases": 300, "controls": 1700}, {"odds_ratios": [2.0]}, False),
        ({"cases": 1000, "controls": 1000, "protective": 0.5}, {"odds_ratios": [2.0]}, True),
        ({"individuals": 2000}, {"effects": [0.35]}, True),
    ],
)
def test_power_is_how_often_the_test_itself_rejects(rng, design, strengths, is_real):
    frequencies, count = np.geomspace(1e-3, 1e-2, 8), 200
    people = rng.binomial(2, frequencies, (3000, 8))
    people[:, 4] |= people[:, 3]  # LD
    design = design | ({"x": people} if is_real else {"frequencies": frequencies})
    (cell,) = power.of_cohort(**design, **strengths, causal=[4], level=0.05, seed=1).cells
    ((strength,),) = strengths.values()
    rates = rejection_rates(design, 4, strength, 0.05, count, draws=999, smallest_p=1)
    assert 0.3 < rates["combined"] < 0.9
    for name, rate in rates.items():
        assert cell.power[name].value == pytest.approx(rate, abs=3.5 * np.sqrt(0.25 / count))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ({}, lambda cell: abs(cell.cases - cell.controls) <= 1),
        ({"cases": 1, "controls": 4}, lambda cell: abs(4 * cell.cases - cell.controls) <= 3),
        ({"controls": 3000}, lambda cell: cell.controls == 3000),
    ],
)
def test_the_least_sample_size(given, kept):
    signal = {"causal": [5], "odds_ratios": [3], **QUICK}
    (cell,) = power.of_cohort(GENE, **given, **signal, target_power=0.8).cells
    assert kept(cell)
    assert (cell.solution.coordinate, cell.solution.reached) == ("individuals", True)
    assert cell.solution.interval.low <= cell.individuals <= cell.solution.interval.high
    sizes = {"cases": cell.cases, "controls": cell.controls}
    (again,) = power.of_cohort(GENE, **sizes, **signal | {"replicates": 400, "seed": 2}).cells
    assert again.power["combined"].value == pytest.approx(0.8, abs=0.1)


@pytest.mark.slow
def test_the_least_effect_and_its_place_on_the_plane():
    study = {"individuals": 1000, "causal": [4], "statistic": "burden", "target_power": 0.5}
    (cell,) = power.of_cohort([0.01] * 16, **study, **QUICK).cells
    site_variance = 2 * 1000 * 0.01 * 0.99
    assert cell.effect == pytest.approx(1.96 / np.sqrt(site_variance), rel=0.08)
    assert (cell.beta, cell.r) == pytest.approx(
        (0.5, cell.effect**2 * site_variance / np.log(16**2))
    )
    assert cell.beta_star == pytest.approx(1 - (1 - np.sqrt(cell.r)) ** 2)


def test_missing_calls_do_not_lower_a_frequency(rng):
    x = rng.binomial(2, [0.2, 0.9], (20_000, 2)).astype(float)
    x[rng.random(x.shape) < 0.6] = np.nan
    assert RealPeople(x).frequencies == pytest.approx([0.2, 0.1], abs=0.01)


def test_half_of_one_site_is_protective_half_of_the_time():
    study = {"cases": 500, "controls": 500, "causal": [1], "odds_ratios": [5], "level": 1e-3}
    harmful, half, protective = (
        power.of_cohort([0.01], **study, protective=share, replicates=400, seed=1)
        .cells[0]
        .power["min_p"]
        .value
        for share in (0, 0.5, 1)
    )
    assert harmful > protective + 0.7
    assert half == pytest.approx((harmful + protective) / 2, abs=0.17)


def test_a_hopeless_search_ends_at_a_hundred_controls_for_a_case():
    study = {"cases": 5, "causal": [1], "odds_ratios": [1.5], "target_power": 0.8, **QUICK}
    (cell,) = power.of_cohort([0.01], **study).cells
    assert (cell.controls, cell.solution.reached) == (500, False)


def test_cohorts_without_a_carrier_never_reject():
    study = {"cases": 5, "controls": 5, "causal": [1], "odds_ratios": [2], **QUICK}
    assert power.of_cohort([1e-9], **study).cells[0].power["combined"].value == 0


def test_threads_change_nothing(configure):
    found = []
    for threads in (1, 2):
        configure(threads=threads)
        study = {"individuals": 500, "causal": [1, 3], "effects": [1], "level": 1e-4}
        found.append(power.of_cohort(GENE, **study, **QUICK))
    assert found[0] == found[1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"frequencies": [0.1, 0.9]}, r"frequencies\[1\] is 0.9"),
        ({"frequencies": []}, "has 0 sites"),
        ({"x": np.eye(3)}, "exactly one of frequencies and x"),
        ({"x": np.zeros((9, 3)), "frequencies": None}, "no site that varies"),
        ({"causal": [11]}, "vary number 10"),
        ({"odds_ratios": [2, 1], "target_power": 0.8}, "odds_ratios has 1, which is no signal"),
        ({"causal": [0], "target_power": 0.8}, "causal has 0, which is no signal"),
        ({"causal": [1.5]}, "causal"),
        ({"effects": [1]}, "not both"),
        ({"controls": None}, "controls is needed"),
        ({"odds_ratios": None}, "or a target_power"),
        ({"odds_ratios": [0]}, "odds_ratios"),
        ({"level": 1e-9}, "level"),
        ({"frequencies": [0.5] * 100, "controls": 10**6}, "give 10 to 50000"),
    ],
)
def test_bad_input(changes, cause):
    study = {"frequencies": GENE, "cases": 50, "controls": 50, "causal": [2], "odds_ratios": [2]}
    with pytest.raises(InputError, match=cause):
        power.CohortPowerStudy(**study | changes)
