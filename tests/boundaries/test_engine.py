import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rareweak import InputError, boundaries, mixtures
from tests.boundaries.families import FAMILIES, R


def normal_boundary(r):
    return 0.5 + r if r <= 0.25 else 1 - max(1 - math.sqrt(r), 0) ** 2


@pytest.mark.parametrize("kind", FAMILIES)
@given(data=st.data())
def test_each_closed_form_is_the_engines_answer_on_its_rate_function(kind, data):
    family = data.draw(FAMILIES[kind])
    closed, found = (
        boundaries.of_family(family),
        boundaries.from_rate_function(family.rate_function()),
    )
    assert found.beta_star == pytest.approx(closed.beta_star, abs=1e-7)
    assert found.hc_lower == pytest.approx(closed.hc_lower, abs=1e-7)
    assert found.hc_optimal or not closed.hc_optimal


@pytest.mark.parametrize(
    "family",
    [
        mixtures.BlockModel(r=0.3),
        mixtures.SideInformation(r=0.2, rho=0.1),
        mixtures.CurieWeiss(theta=1.5, mu=1),
    ],
)
def test_theorem_3_1_is_not_claimed_without_convexity(family):
    assert not boundaries.of_family(family).hc_optimal
    assert not boundaries.from_rate_function(family.rate_function()).hc_optimal


@given(R)
def test_the_engine_says_when_the_tail_condition_fails(r):
    family = mixtures.Exponential(r=r, parametrization="scale")
    table = boundaries.from_rate_table([-r, 5], [0, 5 + r])
    for found in (boundaries.from_rate_function(family.rate_function()), table):
        assert found.beta_star is None
        assert "tail condition" in found.note
        assert found.lower <= boundaries.of_family(family).beta_star == 1 == found.upper
    assert (
        boundaries.from_cumulant_table([0, 0.999, 1.001], [0, -0.999 * r, None]).beta_star is None
    )


@given(R)
def test_three_descriptions_of_the_normal_mixture_agree(r):
    t, lambdas, s = np.linspace(-2, 4, 10_000), np.linspace(-1, 3, 4000), np.linspace(0, 4, 10_000)
    functions = {
        boundaries.from_rate_table: (t, lambda t: (t + r) ** 2 / (4 * r)),
        boundaries.from_cumulant_table: (lambdas, lambda x: r * (x**2 - x)),
        boundaries.from_quantile_table: (s, lambda s: 2 * np.sqrt(r * s) - r),
    }
    for solve, (grid, function) in functions.items():
        found = solve(grid, function(grid))
        assert (found.beta_star, found.hc_optimal) == (
            pytest.approx(normal_boundary(r), abs=1e-5),
            True,
        )


@pytest.mark.parametrize("r", [0.1, 0.6, 30])
def test_python_functions(r):
    for found in (
        boundaries.from_rate_function(lambda t: (t + r) ** 2 / (4 * r)),
        boundaries.from_cumulant_function(lambda x: r * (x**2 - x)),
        boundaries.from_quantile_function(lambda s: 2 * math.sqrt(r * s) - r),
    ):
        assert found.beta_star == pytest.approx(normal_boundary(r), abs=1e-7)


def test_functions_that_become_infinite():
    steep = boundaries.from_cumulant_function(lambda x: 0 if x < 4 / 3 else math.inf)
    assert steep.beta_star == pytest.approx(0.75, abs=1e-9)
    points = boundaries.from_rate_function(
        lambda t: {-0.3: 0, 0.3: 0.3}.get(t, math.inf), [-0.3, 0.3]
    )
    assert points.beta_star == pytest.approx(0.65)


def test_a_coarse_table_is_not_mistaken_for_a_heavy_tail():
    t = np.arange(-1, 3, 0.25).round(2)
    found = boundaries.from_rate_table(t, ((t + 0.13) ** 2 / 0.52).round(4))
    assert found.beta_star == pytest.approx(0.5 + 0.5 - 0.7633 / 2)  # g peaks at the entry t = 0.5


@pytest.mark.parametrize(
    ("t", "rate", "expected"),
    [
        ([-0.3, 0, 0.3], [0, None, 0.3], (0.65, 0.65, 0.65)),
        ([0], [0], (None, 0, 0.5)),
        ([0, 0.1, 0.2], [0, None, 0.8], (None, 0.3, 0.5)),
        ([0, 1], [0, 3], (0.5, 0.5, 0.5)),
        ([0, 3], [0, 4], (0.75, 0.75, 0.75)),  # the peak lies between the entries, where I = 1
    ],
)
def test_small_tables(t, rate, expected):
    found = boundaries.from_rate_table(t, rate)
    assert (found.beta_star, found.lower, found.upper) == pytest.approx(expected)


@given(st.integers(0, 10**6))
def test_random_tables_against_the_definitions_on_a_fine_grid(seed):
    rng = np.random.default_rng(seed)
    t = np.arange(-2, 10) / 4
    rate = np.maximum(t, 0) + rng.exponential(0.5, 12)
    touch = rng.integers(2, 12)
    rate[touch] = t[touch]
    found, fine = boundaries.from_rate_table(t, rate), np.linspace(0, 2.25, 90_001)
    values = np.interp(fine, t, rate)

    def onward(function, array):
        return function.accumulate(array[::-1])[::-1]

    assert found.beta_star == pytest.approx(
        0.5 + (fine - values + np.minimum(values, 1) / 2).max(), abs=3e-4
    )
    equation_17 = onward(np.maximum, fine - values) + np.minimum(onward(np.minimum, values), 1) / 2
    assert found.hc_lower == pytest.approx(0.5 + equation_17.max(), abs=3e-4)


def test_an_isolated_gamma_does_not_count():
    assert boundaries.from_quantile_table(
        [0, 0.5, 0.7, 1], [0, 0.3, None, 1]
    ).beta_star == pytest.approx(0.55)
    assert boundaries.from_quantile_table([0, 1], [-0.1, -0.1]).beta_star is None


def test_an_error_in_a_function_names_its_argument():
    with pytest.raises(InputError, match=r"rate\(1\.0\d*\) is 1; no likelihood ratio"):
        boundaries.from_rate_function(lambda t: 1)
