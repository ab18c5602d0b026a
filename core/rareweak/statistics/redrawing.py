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
from rareweak.compiled.blocks import to_blocks, to_rows
from rareweak.compiled.lanes import LANES
from rareweak.statistics.precise import MIN_P

SOFT_MIN_P = ImportanceFunction(MIN_P, softness=0.7)
"""The tail of -log min_p has scale 1, however wide the jumps of a discrete site."""


def importance_functions_of(spec: TestSpec) -> list[ImportanceFunction]:
    """One for each tail of the test's statistics."""
    wanted = (*spec.reported, *spec.combined)
    return list(
        dict.fromkeys(ImportanceFunction(s.column, sign) for s in wanted for sign in s.signs)
    )


class MultinomialKernel(MarkovKernel):
    """Levels that a data set seldom has at all are left to `importance_sample`."""

    def __init__(
        self, n: int, probabilities: Floats, table: Callable[[Ints], Floats], spec: TestSpec
    ) -> None:
        self.importance_functions, self.seconds = (
            importance_functions_of(spec),
            LANES * (1e-6 + 2e-7 * len(probabilities)),
        )
        self._n, self._probabilities, self._table = n, probabilities, table
        self._rare = rare_events.rarest(n * probabilities)
        self._common = probabilities.copy()
        self._common[self._rare] = 0
        self._rest = self._common.sum()
        self._common /= self._rest

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return to_blocks(rng.multinomial(self._n, self._probabilities, blocks * LANES))

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        kept = rng.binomial(to_rows(states, np.int64), 1 - size)
        return to_blocks(kept + rng.multinomial(self._n - kept.sum(axis=1), self._common))

    def measure(self, states: States) -> Floats:
        return self._table(to_rows(states, np.int64))

    def lacks_rare_events(self, states: States) -> Bools:
        return np.asarray(~to_rows(states, np.int64)[:, self._rare].any(axis=1))

    def importance_sample(
        self, states: States, rng: np.random.Generator
    ) -> ImportanceSample | None:
        """Some observations, chosen at random, go to rare levels."""
        if not len(self._rare):
            return None
        counts, n, probabilities = (
            to_rows(states, np.int64),
            self._n,
            self._probabilities[self._rare],
        )
        proposal = rare_events.TiltedMixture(n * probabilities, np.zeros_like(self._rare), n)
        added, log_proposal = proposal.draw(rng, len(counts))
        added[added.sum(axis=1) > n] = 0
        total = added.sum(axis=1)
        for taken in range(total.max()):
            rows = np.flatnonzero(total > taken)
            places = rng.integers(n - taken, size=(len(rows), 1))
            counts[rows, (counts[rows].cumsum(axis=1) <= places).sum(axis=1)] -= 1
        counts[:, self._rare] += added
        arrangements = _log_falling(n, total) - _log_falling(n, added).sum(axis=1)
        log_odds = special.xlogy(added, probabilities / self._rest).sum(axis=1)
        return ImportanceSample(
            self._table(counts), np.exp(arrangements + log_odds - log_proposal) * (total > 0)
        )


def _log_falling(n: int, counts: Ints) -> Floats:
    """log(n (n - 1) ... (n - count + 1))."""
    factors = np.log(n - np.arange(counts.max()))
    return np.append(0.0, np.cumsum(factors))[counts]
