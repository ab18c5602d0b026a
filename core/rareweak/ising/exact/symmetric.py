"""Curie-Weiss or independent sites with one field: everything is a function of sum(x)."""

import math
from collections.abc import Iterator

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints, Singles, Words
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, convert, load, view, where
from rareweak.compiled.streams import Stream, lane_stream, random_bits
from rareweak.ising.models.model import Model
from rareweak.ising.sampler import Traits
from rareweak.ising.statistics import VARIANCE_FLOOR


class Symmetric:
    """The law of the number of +1 spins, and draws that scatter that many at random."""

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
        up_surprise, down_surprise = special.expit(-at_up), special.expit(at_down)
        residuals = 2 * (ups * up_surprise - downs * down_surprise)
        variances = 4 * ups * up_surprise * special.expit(at_up)
        variances += 4 * downs * down_surprise * special.expit(-at_down)
        z = residuals / np.sqrt(np.maximum(variances, VARIANCE_FLOOR))
        columns = [sums / math.sqrt(n), residuals / math.sqrt(n), np.abs(z), z, -z]

        self._law = DiscreteLaw(np.column_stack(columns), log_weights)
        self.traits = Traits("counts", seconds=3e-8 * n)
        self._cumulative = cumulative_probabilities(log_weights)

    def law(self) -> DiscreteLaw:
        """The joint law of all the statistics."""
        return self._law

    def statistics(self, rows: Bools) -> Floats:
        """The table for [row, site], read from the law itself."""
        table: Floats = self._law.values[rows.sum(axis=1)]
        return table

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream, words = lane_stream(rng), np.empty(len(self._cumulative) - 1, dtype=np.uint64)
        for _ in range(count):
            _scatter(choose(self._cumulative, rng).astype(np.float32), words, stream)
            yield words


def cumulative_probabilities(log_weights: Floats) -> Floats:
    """The table from which `choose` draws."""
    sums = np.cumsum(np.exp(log_weights - log_weights.max()))
    cumulative: Floats = sums / sums[-1]
    return cumulative


def choose(cumulative: Floats, rng: np.random.Generator) -> Ints:
    """An outcome for each lane."""
    return cumulative.searchsorted(rng.random(LANES), side="right")


@kernel
def _scatter(ups: Singles, words: Words, stream: Stream) -> None:
    """Each site is +1 with probability (those still to place) / (sites left)."""
    to_place = load(ups, 0, LANES)
    for site in range(len(words)):
        uniform = convert(view(random_bits(stream) >> 8, np.int32), np.float32) * 2.0**-24
        words[site] = to_place > uniform * (len(words) - site)
        to_place = where(words[site], to_place - 1, to_place)
