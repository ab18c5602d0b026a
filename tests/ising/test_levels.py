"""Rejection rates, on data from samplers that owe nothing to rareweak."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
from scipy import linalg

from rareweak import ising
from tests.ising import hard_models, naive
from tests.support import assert_levels


def blocks_of(size, scale):
    """Independent frustrated blocks, each small enough to enumerate."""

    def build(rng, count):
        couplings = [naive.random_couplings(rng, size, scale) for _ in range(4)]
        fields = rng.normal(0, 0.5, (4, size))
        numbers = [
            rng.choice(2**size, count, p=naive.probabilities(q, field))
            for q, field in zip(couplings, fields, strict=True)
        ]
        model = ising.from_matrix(linalg.block_diag(*couplings), field=fields.ravel())
        return model, np.hstack([naive.states(size)[chosen] for chosen in numbers])

    return build


def curie_weiss(theta, fields):
    def build(rng, count):
        model = ising.curie_weiss(theta, n=400, field=np.repeat(fields, 200))
        return model, naive.two_group_draws(rng, (200, 200), theta / 400, fields, count)

    return build


class Case(NamedTuple):
    sampler: str
    build: Callable
    at_least: float
    """The share of the level that the tests must use: less than all where they are discrete."""
    pushed: float
    """The share of sites that a signal sets."""
    power: float = 0.5
    rows: int = 4000
    draws: int = 29_999
    within: float = 1.3


# Under exchangeable draws each row has a null of its own, which costs more. A signal does not
# always carry a model with two phases into the other, so there the power is lower.
CASES = {
    "exact law": Case("none", curie_weiss(1.0, (0, 0)), 0.8, 0.7),
    "auxiliary": Case("auxiliary", curie_weiss(1.5, (0.2, -0.2)), 0.7, 0.8, power=0.3),
    "band": Case("band", blocks_of(9, 0.3), 0.4, 0.5),
    "certified": Case("gibbs", blocks_of(15, 0.08), 0.5, 0.5),
    "antiferromagnet": Case("gibbs", curie_weiss(-3, (0.4, 0)), 0.5, 0.1, rows=3200, draws=127),
    "glass": Case("gibbs", blocks_of(15, 1.0), 0.0, 0.2, rows=1200, draws=127, within=1.5),
    "critical lattice": Case(
        "gibbs_cluster", hard_models.critical_lattice, 0.9, 0.9, 0.3, 3000, 9999, 1.4
    ),
    "six blocks": Case("gibbs_cluster", hard_models.six_blocks, 0.1, 0.2),
    "two clades": Case("gibbs", hard_models.two_clades, 0.5, 0.05, rows=800, draws=127, within=1.6),
}
EXCHANGEABLE = {"antiferromagnet", "glass", "two clades"}


def check_level_and_power(rng, name, alternative, effort):
    case = CASES[name]
    model, x = case.build(rng, case.rows * effort)
    options = {"alternative": alternative, "seed": 1, "draws": (case.draws + 1) * effort - 1}
    null = ising.batch(x, model, **options)
    assert null.calibration.sampler == case.sampler
    assert (null.rows[0].combined.method == "exchangeable") == (name in EXCHANGEABLE)
    if (name, alternative) == ("six blocks", "greater"):
        # All +1 has probability 0.3, so nothing upwards can be significant.
        case, options["alternative"] = case._replace(at_least=0), "less"
    spin = 1 if options["alternative"] == "greater" else -1
    pushed = np.where(rng.random((60, model.n)) < case.pushed, spin, x[:60])
    assert_levels(
        null.rows,
        signal=ising.batch(pushed, model, smallest_p=1, **options).rows,
        power=case.power,
        at_least=case.at_least,
        draws=np.inf if name in EXCHANGEABLE else null.calibration.effective_draws or np.inf,
        within=1 + (case.within - 1) / np.sqrt(effort),
    )


@pytest.mark.parametrize("name", CASES)
def test_level_and_power(rng, name):
    check_level_and_power(rng, name, "greater", effort=1)


@pytest.mark.long
@pytest.mark.parametrize("alternative", ["greater", "less", "two_sided"])
@pytest.mark.parametrize("name", CASES)
def test_level_and_power_closely(rng, name, alternative):
    check_level_and_power(rng, name, alternative, effort=5)


def test_exchangeable_draws_warn_through_r_hat_and_keep_their_power(rng):
    model, x = hard_models.two_clades(rng, 1)
    x[0, rng.choice(np.flatnonzero(x[0] < 0), 12, replace=False)] = 1
    result = ising.test(x[0], model, seed=1, draws=499)
    assert not result.calibration.certified
    assert result.calibration.r_hat > 1.2
    assert result.combined.p_value <= 0.01


def test_exchangeable_draws_that_mix_give_the_exact_p_value(rng):
    sizes, fields = (200, 200), (0.4, 0)
    model, x = curie_weiss(-3, fields)(rng, 5)
    law = naive.two_group_law(sizes, -3 / 400, fields)
    for row in x:
        result = ising.test(row, model, seed=1)
        p = law[np.add.outer(np.arange(201), np.arange(201)) >= (row > 0).sum()].sum()
        assert result.calibration.r_hat < 1.05
        # The hub leaves a trace of the data: a correlation of up to 0.1.
        assert result.statistics["magnetization"].p_value == pytest.approx(p, abs=0.05)


@pytest.mark.slow
def test_splitting_on_a_large_graph_gives_the_exact_tail():
    """Past 1000 sites, splitting moves by sweeps of some of them."""
    model = ising.chain(0.8, np.arange(1100), field=-0.1)
    x = ising.sample(model, signal=0.12, seed=1).samples[0]
    exact, split = (
        ising.test(x, model, seed=1, calibration=how).statistics["magnetization"]
        for how in ("auto", "simulation")
    )
    assert (exact.method, split.method) == ("exact", "splitting")
    assert 1e-12 < exact.p_value < 1e-6
    assert 0.6 < split.p_value / exact.p_value < 1.6
