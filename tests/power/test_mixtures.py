import numpy as np
import pytest
from scipy import stats

from rareweak import InputError, mixtures, power
from tests.mixtures.cases import CASES


def assert_near(found, expected, error=0.0):
    """Within about four standard errors. An interval cannot buy that by being wide."""
    width = min(found.interval.high - found.interval.low, 0.05)
    assert abs(found.value - expected) < np.hypot(width, 4 * error)


@pytest.mark.parametrize("calibration", ["auto", "simulation"])
def test_min_p_has_its_closed_form_and_every_test_its_level(calibration):
    n, beta, r = 500, 0.6, 0.5
    result = power.of_mixture(
        mixtures.Normal(),
        n,
        betas=[beta],
        rs=[r],
        replicates=20_000,
        seed=1,
        calibration=calibration,
    )
    u = 1 - 0.95 ** (1 / n)
    signal = stats.norm.sf(stats.norm.isf(u) - np.sqrt(2 * r * np.log(n)))
    assert_near(result.cells[0].power["min_p"], 1 - (1 - u - n**-beta * (signal - u)) ** n)
    for size in result.size.values():
        assert_near(size, 0.05)


@pytest.mark.parametrize(
    "family",
    [mixtures.Normal(r=0.25), mixtures.BlockModel(r=0.4), mixtures.CurieWeiss(theta=0.5, mu=2)],
)
def test_power_is_how_often_the_test_itself_rejects(family):
    results = [
        mixtures.test(mixtures.sample(family, 80, beta=0.5, seed=seed), family, seed=1)
        for seed in range(600)
    ]
    (cell,) = power.of_mixture(family, 80, betas=[0.5], replicates=5000, seed=1).cells
    for name, found in cell.power.items():
        rate = np.mean(
            [
                (r.combined if name == "combined" else r.statistics[name]).p_value <= 0.05
                for r in results
            ]
        )
        assert_near(found, rate, np.sqrt(found.value * (1 - found.value) / 600))


@pytest.mark.parametrize("name", CASES)
def test_every_family_that_can_be_sampled(name):
    result = power.of_mixture(CASES[name][0], 200, betas=[0.05], replicates=100, seed=1)
    assert result.cells[0].power["combined"].value > 0.9
    assert result.size["combined"].value < 0.15


def test_a_null_that_changes_with_r_has_a_size_in_each_cell():
    first, second = power.of_mixture(
        mixtures.BlockModel(), 300, betas=[0.5], rs=[0.2, 0.7], seed=1
    ).cells
    assert first.size is None
    assert 0 < second.size["combined"].interval.low < 0.05


def test_searches_along_each_axis_agree():
    options = {"target_power": 0.8, "statistic": "min_p", "replicates": 2000, "seed": 5}
    (by_r,) = power.of_mixture(mixtures.Normal(), 300, betas=[0.6], **options).cells
    (by_beta,) = power.of_mixture(mixtures.Normal(r=by_r.r), 300, **options).cells
    assert by_r.solution.interval.low < by_r.r < by_r.solution.interval.high
    assert by_beta.beta == pytest.approx(0.6, abs=0.02)


@pytest.mark.parametrize(
    ("family", "options", "cause"),
    [
        (mixtures.PValues(), {"betas": [0.5]}, "cannot be sampled"),
        (mixtures.Normal(), {"betas": [0.5]}, "rs is needed"),
        (mixtures.LowRank(), {"betas": [0.5], "rs": [1]}, "basis"),
        (mixtures.Normal(), {"betas": [1.5], "rs": [1]}, "0 to 1"),
        (
            mixtures.Discrete(null_pmf=[1, 0], signal_pmf=[0, 1]),
            {"betas": [1], "rs": [1]},
            "no strength",
        ),
    ],
)
def test_bad_input_is_named(family, options, cause):
    with pytest.raises(InputError, match=cause):
        power.MixtureStudy(family, 100, **options)
