"""Curie-Weiss or independent sites with one field: everything is a function of sum(x)."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints, Singles, Words
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load
from rareweak.compiled.streams import Stream, lane_stream, set_random_bits
from rareweak.ising.models.model import Model
from rareweak.ising.sampler import SamplerProperties
from rareweak.ising.statistics import VARIANCE_FLOOR


class Symmetric:
    """The exact distribution of the number of +1 spins. A draw places that many at random."""

    def __init__(self, model: Model) -> None:
        n, field = model.n, float(model.field[0])
        ups = np.arange(n + 1.0)
        downs, sums = n - ups, 2 * ups - n
        # Both energies are measured from their largest value, so a huge one costs no digits.
        coupling = -2 * ups * downs if model.uniform > 0 else sums**2 / 2
        energy = model.uniform * coupling + (field * sums - abs(field) * n)
        log_weights = energy - special.gammaln(ups + 1) - special.gammaln(downs + 1)

        # Twice the local field at a +1 site and at a -1 site.
        at_up, at_down = (2 * (model.uniform * (sums - spin) + field) for spin in (1, -1))
        up_to_down, down_to_up = special.expit(-at_up), special.expit(at_down)
        residuals = 2 * (ups * up_to_down - downs * down_to_up)
        variances = 4 * ups * up_to_down * special.expit(at_up)
        variances += 4 * downs * down_to_up * special.expit(-at_down)
        z = residuals / np.sqrt(np.maximum(variances, VARIANCE_FLOOR))
        columns = [sums / math.sqrt(n), residuals / math.sqrt(n), np.abs(z), z, -z]

        self._law = DiscreteLaw(np.column_stack(columns), log_weights)
        self.properties = SamplerProperties("counts", seconds=3e-8 * n)
        self._cumulative = cumulative_probabilities(log_weights)

    def law(self) -> DiscreteLaw:
        """The joint law of all the statistics."""
        return self._law

    def statistics(self, rows: Bools) -> Floats:
        """The statistics of each row of spins, looked up by its number of +1 spins."""
        table: Floats = self._law.values[rows.sum(axis=1)]
        return table

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream, n = lane_stream(rng), len(self._cumulative) - 1
        for _ in range(count):
            yield with_ups(choose(self._cumulative, rng).astype(np.float32), n, stream)

    def draw_table(self, rng: np.random.Generator, count: int) -> Floats:
        """The statistics of `count` draws, for which their sums are enough."""
        table: Floats = self._law.values[choose(self._cumulative, rng, count)]
        return table

    def probabilities(self, signals: int, strength: float) -> Floats:
        """The pmf of the number of +1 spins, when `strength` is added to `signals` sites' field."""
        logs = _log_likelihood_ratios(len(self._cumulative) - 1, signals, math.exp(2 * strength))
        logs += self._law.log_weights
        weights: Floats = np.exp(logs - logs.max())
        weights /= weights.sum()
        return weights


def cumulative_probabilities(log_weights: Floats) -> Floats:
    """The table from which `choose` draws."""
    sums = np.cumsum(np.exp(log_weights - log_weights.max()))
    cumulative: Floats = sums / sums[-1]
    return cumulative


def choose(cumulative: Floats, rng: np.random.Generator, count: int = LANES) -> Ints:
    """Draw outcomes by inverting their cumulative probabilities; by default, one for each lane."""
    return cumulative.searchsorted(rng.random(count), side="right")


@kernel
def with_ups(ups: Singles, n: int, stream: Stream) -> Words:
    """64 vectors, with the given numbers of +1 spins at random sites."""
    words = np.empty(n, dtype=np.uint64)
    set_random_bits(load(ups, 0, LANES), words, len(words), stream)
    return words


@kernel
def _log_likelihood_ratios(n: int, signals: int, odds: float) -> Floats:
    """The log likelihood ratio of signal to null for each number k of +1 spins, less a constant.

    That is log(p[k] / C(n, k)), for the coefficients p of (1 + odds t)^signals (1 + t)^(n -
    signals). They obey (k + 1) p[k + 1] = c(k) p[k] + odds (n - k + 1) p[k - 1]. The recurrence is
    run forward while c(k) is positive, and backward beyond, so that it never subtracts.
    """
    gains, ratio, k = np.zeros(n + 1), np.inf, 0
    for k in range(n + 1):
        coefficient = odds * (signals - k) + (n - signals - k)
        if coefficient <= 0:
            break
        ratio = (coefficient + odds * (n - k + 1) / ratio) / (k + 1)
        gains[k + 1] = math.log(ratio * (k + 1) / (n - k))
    ratio = 0.0
    for j in range(n, k, -1):
        ratio = odds * (n - j + 1) / ((j + 1) * ratio - odds * (signals - j) - (n - signals - j))
        gains[j] = math.log(ratio * j / (n - j + 1))
    return np.cumsum(gains)
