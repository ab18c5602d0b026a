"""Splitting for discrete p-values: the counts at their levels, moved by redrawing some."""

from collections.abc import Callable

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.null import TestSpec
from rareweak.calibration.splitting import rare_events
from rareweak.calibration.splitting.markov_kernel import (
    ImportanceFunction,
    ImportanceSample,
    MarkovKernel,
    States,
)
from rareweak.compiled.lanes import LANES
from rareweak.statistics.precise import MIN_P

SOFT_MIN_P = ImportanceFunction(MIN_P, softness=0.7)
"""The tail of -log min_p has scale 1, however wide the jumps of a discrete site."""


def guides_for(spec: TestSpec) -> list[ImportanceFunction]:
    """One for each tail of the spec."""
    wanted = (*spec.reported, *spec.combined)
    return list(
        dict.fromkeys(ImportanceFunction(s.column, sign) for s in wanted for sign in s.signs)
    )


class MultinomialKernel(MarkovKernel):
    """Levels that a data set seldom has at all are left to `leap`."""

    def __init__(
        self, n: int, chances: Floats, table: Callable[[Ints], Floats], spec: TestSpec
    ) -> None:
        self.guides, self.seconds = guides_for(spec), LANES * (1e-6 + 2e-7 * len(chances))
        self._n, self._chances, self._table = n, chances, table
        self._rare = rare_events.rarest(n * chances)
        self._common = chances.copy()
        self._common[self._rare] = 0
        self._rest = self._common.sum()
        self._common /= self._rest

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return _in_blocks(rng.multinomial(self._n, self._chances, blocks * LANES))

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        kept = rng.binomial(_in_rows(states), 1 - size)
        return _in_blocks(kept + rng.multinomial(self._n - kept.sum(axis=1), self._common))

    def measure(self, states: States) -> Floats:
        return self._table(_in_rows(states))

    def is_plain(self, states: States) -> Bools:
        return np.asarray(~_in_rows(states)[:, self._rare].any(axis=1))

    def leap(self, states: States, rng: np.random.Generator) -> ImportanceSample | None:
        """Some observations, chosen at random, go to rare levels."""
        if not len(self._rare):
            return None
        counts, n, chances = _in_rows(states), self._n, self._chances[self._rare]
        patterns = rare_events.Patterns(n * chances, np.zeros_like(self._rare), n)
        added, log_proposal = patterns.draw(rng, len(counts))
        added[added.sum(axis=1) > n] = 0
        total = added.sum(axis=1)
        for taken in range(total.max()):
            rows = np.flatnonzero(total > taken)
            places = rng.integers(n - taken, size=(len(rows), 1))
            counts[rows, (counts[rows].cumsum(axis=1) <= places).sum(axis=1)] -= 1
        counts[:, self._rare] += added
        arrangements = _log_falling(n, total) - _log_falling(n, added).sum(axis=1)
        log_odds = special.xlogy(added, chances / self._rest).sum(axis=1)
        return ImportanceSample(
            self._table(counts), np.exp(arrangements + log_odds - log_proposal) * (total > 0)
        )


def _log_falling(n: int, counts: Ints) -> Floats:
    """log(n (n - 1) ... (n - count + 1))."""
    factors = np.log(n - np.arange(counts.max()))
    return np.append(0.0, np.cumsum(factors))[counts]


def _in_blocks(counts: Ints) -> States:
    blocks = counts.reshape(-1, LANES, counts.shape[1]).transpose(0, 2, 1)
    return np.ascontiguousarray(blocks, dtype=np.float32)


def _in_rows(states: States) -> Ints:
    return states.transpose(0, 2, 1).astype(np.int64, order="C").reshape(-1, states.shape[1])
