"""Null rejection rates, on data from samplers that owe nothing to rareweak."""

import numpy as np
import pytest
from scipy import linalg

from rareweak import ising
from tests.ising import hard_models, naive
from tests.support import assert_level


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


# The sampler, the model, the rows, and the least share of the level that the tests must use: less
# than all of it where a statistic is discrete.
CASES = {
    "exact law": ("none", curie_weiss(1.0, (0, 0)), 4000, 0.8),
    "auxiliary": ("auxiliary", curie_weiss(1.5, (0.2, -0.2)), 4000, 0.7),
    "band": ("band", blocks_of(9, 0.3), 4000, 0.4),
    "certified": ("gibbs", blocks_of(15, 0.08), 4000, 0.5),
    "antiferromagnet": ("gibbs", curie_weiss(-3, (0.4, 0)), 500, 0.5),
    "glass": ("gibbs", blocks_of(15, 1.0), 500, 0.0),
    "critical lattice": ("gibbs_cluster", hard_models.critical_lattice, 3000, 0.9),
    "six blocks": ("gibbs_cluster", hard_models.six_blocks, 4000, 0.1),
    "two clades": ("gibbs", hard_models.two_clades, 400, 0.5),
}
EXCHANGEABLE = {"antiferromagnet", "glass", "two clades"}


def check_level(rng, case, alternative, effort):
    sampler, build, rows, at_least = CASES[case]
    if (case, alternative) == ("six blocks", "greater"):
        at_least = 0  # all +1 has probability 0.3, and no magnetization has a smaller p-value
    model, x = build(rng, rows * effort)
    draws = 128 * effort - 1 if case in EXCHANGEABLE else 9999 * effort
    result = ising.batch(x, model, alternative=alternative, seed=1, draws=draws)
    assert result.calibration.sampler == sampler
    assert (result.rows[0].combined.method == "exchangeable") == (case in EXCHANGEABLE)
    shared = np.inf if case in EXCHANGEABLE else result.calibration.effective_draws or np.inf
    for name in result.rows[0].statistics:
        p_values = [row.statistics[name].p_value for row in result.rows]
        assert_level(p_values, at_least=at_least, draws=shared)
    assert_level([row.combined.p_value for row in result.rows], at_least=at_least, draws=shared)


@pytest.mark.parametrize("case", CASES)
def test_level(rng, case):
    check_level(rng, case, "greater", effort=1)


@pytest.mark.long
@pytest.mark.parametrize("alternative", ["greater", "less", "two_sided"])
@pytest.mark.parametrize("case", CASES)
def test_level_closely(rng, case, alternative):
    check_level(rng, case, alternative, effort=5)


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
