"""The diagnostics of chains, against ArviZ.

They take plain ranks and whole chains, where ArviZ by default takes normal scores and half chains.
"""

import numpy as np
import pytest
from arviz_stats.base import array_stats as arviz
from scipy import signal, stats

from rareweak.calibration.diagnostics import Mixing

RECORDS, CHAINS = 400, 64
ODD = np.arange(CHAINS) % 2


def autoregression(rng, phi):
    noise = rng.standard_normal((200 + RECORDS, CHAINS))
    return signal.lfilter([1], [1, -phi], noise, axis=0)[200:]


def signs(rng):
    return rng.choice([-1, 1], (RECORDS, CHAINS))


CASES = {
    "independent": lambda rng: autoregression(rng, 0),
    "AR(1), 0.5": lambda rng: autoregression(rng, 0.5),
    "AR(1), 0.8": lambda rng: autoregression(rng, 0.8),
    "AR(1), -0.5": lambda rng: autoregression(rng, -0.5),
    "stuck close together": lambda rng: autoregression(rng, 0) + ODD,
    "stuck far apart": lambda rng: autoregression(rng, 0) + 20 * ODD,
    "flipping AR(1)": lambda rng: signs(rng) * autoregression(rng, 0.8),
    "flipping and stuck": lambda rng: signs(rng) * (10 + 10 * ODD + autoregression(rng, 0)),
}


def diagnosed(series):
    """With the ranks and the folded ranks, as ArviZ takes them: [chain, record]."""
    ranks = stats.rankdata(series).reshape(series.shape).T
    return Mixing(series[..., np.newaxis]), (ranks, np.abs(ranks - ranks.mean()))


@pytest.mark.parametrize("name", CASES)
def test_r_hat(rng, name):
    series = CASES[name](rng)
    mixing, scores = diagnosed(series)
    expected = max(arviz.rhat(each, method="identity") for each in scores)
    # ArviZ divides the variance between chains by one fewer than their number.
    assert mixing.r_hat() == pytest.approx(expected, abs=(expected - 1) / 32 + 1 / RECORDS)
    assert (mixing.r_hat() > 1.05) == (arviz.rhat(series.T) > 1.05) == ("stuck" in name)


@pytest.mark.parametrize("name", CASES)
def test_effective_draws(rng, name):
    mixing, scores = diagnosed(CASES[name](rng))
    expected = min(arviz.ess(each, method="mean") for each in scores) / (RECORDS * CHAINS)
    assert mixing.efficiency() == pytest.approx(expected, rel=0.1)


def test_chains_that_drift_together_have_few_effective_draws(rng):
    """Their means agree, so an R-hat of whole chains cannot see it."""
    series = autoregression(rng, 0) + np.linspace(0, 3, RECORDS)[:, np.newaxis]
    mixing, _ = diagnosed(series)
    assert arviz.rhat(series.T) > 1.05
    assert max(mixing.efficiency(), arviz.ess(series.T) / series.size) < 0.02
