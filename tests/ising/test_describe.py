import numpy as np
import pytest

from rareweak import ising
from rareweak.ising.stand_in import stand_in
from tests.ising import naive

STAR = [(0, leaf) for leaf in range(1, 100)]


@pytest.mark.parametrize(
    ("model", "regime", "theorems", "exponent", "optimal"),
    [
        (ising.independent(n=100), "independent", [1, 4], 0.5, True),
        (ising.curie_weiss(0.5, n=100), "high_temperature", [1, 4], 0.5, True),
        (ising.curie_weiss(1, n=49), "critical", [3, 4], 0.25, True),
        (ising.curie_weiss(1.5, n=100), "low_temperature", [2, 4], 0.5, True),
        (ising.curie_weiss(-1, n=100), "no_phase_transition", [4], 0.5, False),
        (ising.cycle(30, n=100), "no_phase_transition", [4, 5], 0.5, True),
        (ising.regular(0.8, 20, n=100), "high_temperature", [4, 6], 0.5, True),
        (ising.regular(0.8, 3, n=100), "high_temperature", [4], 0.5, False),
        (ising.lattice(1.76, [10, 10]), "undetermined", [4], 0.5, False),
    ],
)
def test_theorems_and_thresholds(model, regime, theorems, exponent, optimal):
    found = ising.describe(model, critical_values=False)
    assert (found.regime, [theorem.number for theorem in found.theorems]) == (regime, theorems)
    assert (found.threshold.value, found.threshold.optimal) == (model.n**exponent, optimal)


@pytest.mark.parametrize(
    ("model", "reason"),
    [(ising.cycle(1, n=50, field=0.1), "field"), (ising.graph(1, STAR, n=100), "No theorem")],
)
def test_a_model_outside_the_theorems_is_said_to_be(model, reason):
    found = ising.describe(model, critical_values=False)
    assert (found.theorems, found.threshold) == ([], None)
    assert reason in found.note


@pytest.mark.parametrize("case", ["small", "large", "uniform", "one pair"])
def test_norms(rng, case):
    q = {
        "small": naive.random_couplings(rng, 7, 1),
        "large": naive.random_couplings(rng, 200, 1, width=20),
        "uniform": -0.1 * (1 - np.eye(30)),
        "one pair": np.pad([[0, 2.0], [2, 0]], (0, 98)),
    }[case]
    norms = ising.describe(q, critical_values=False).norms
    assert norms.row_sum == pytest.approx(np.linalg.norm(q, np.inf))
    assert norms.frobenius == pytest.approx(np.linalg.norm(q))
    assert norms.spectral == pytest.approx(np.linalg.norm(q, 2), rel=1e-3)
    assert norms.dobrushin == pytest.approx(np.tanh(np.abs(q)).sum(axis=1).max())


@pytest.mark.parametrize("alternative", ["greater", "less", "two_sided"])
@pytest.mark.parametrize(
    "model", [ising.curie_weiss(1.2, n=80), ising.lattice(1, [9, 9], field=0.1)]
)
def test_critical_values_are_where_the_test_begins_to_reject(model, alternative):
    options = {"alternative": alternative, "seed": 3, "level": 0.1}
    bounds = ising.describe(model, **options).critical_values
    rows = ising.batch(ising.sample(model, 500, seed=1).samples, model, **options).rows
    assert bounds.keys() == rows[0].statistics.keys()
    for name, critical in bounds.items():
        lower = -np.inf if critical.lower is None else critical.lower
        upper = np.inf if critical.upper is None else critical.upper
        rejected = [row.statistics[name].p_value <= 0.1 for row in rows]
        assert any(rejected)
        assert rejected == [not lower <= row.statistics[name].value <= upper for row in rows]


def test_no_critical_value_is_given_where_nothing_can_reject():
    assert ising.describe(ising.independent(n=3)).critical_values["magnetization"].upper is None


@pytest.mark.parametrize("periodic", [True, False])
def test_a_huge_lattice_is_described_by_a_smaller_one(periodic):
    """The variance of `magnetization` is the susceptibility, whose series in tanh is known."""
    found = ising.describe(ising.lattice(0.4, [520, 510], periodic=periodic), seed=1)
    susceptibility = np.polyval([740, 276, 100, 36, 12, 4, 1], np.tanh(0.1))
    assert "like lattice" in found.calibration.assumes
    assert found.n == 520 * 510
    upper = found.critical_values["magnetization"].upper / np.sqrt(susceptibility)
    assert upper == pytest.approx(1.645, abs=3 * 0.021)


def test_no_smaller_lattice_stands_in_if_correlations_are_long_or_there_is_a_field():
    assert stand_in(ising.lattice(1.7, [520, 510])) is None
    assert stand_in(ising.lattice(0.4, [520, 510], field=0.01)) is None
