"""Ranking observed statistics in a pool with the null's draws."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.calibration.null import Design, Draws, Statistic
from rareweak.calibration.ties import count_below, tie_threshold
from rareweak.compiled.jit import kernel


class _Tails(NamedTuple):
    """One entry for each tail of some statistics: a two-sided statistic has two."""

    columns: Ints
    signs: Floats
    factors: Ints
    """2 for the tails of a two-sided statistic, whose ranks count double."""
    ordered: Floats
    """sign x value of the draws, sorted, as [tail, draw]."""

    @classmethod
    def of(cls, statistics: Sequence[Statistic], draws: Floats) -> "_Tails":
        tails = [(s.column, sign, len(s.signs)) for s in statistics for sign in s.signs]
        columns, signs, factors = (np.array(values) for values in zip(*tails, strict=True))
        ordered = np.array([np.sort(sign * draws[:, column]) for column, sign, _ in tails])
        return cls(columns, signs, factors, ordered)


class Pool:
    """Null draws, sorted so that a data set is ranked among them in logarithmic time."""

    def __init__(self, draws: Draws, design: Design) -> None:
        self.quality = draws.quality
        self.size = len(draws.values)
        self._reported = {s: _Tails.of([s], draws.values) for s in design.reported}
        self._combined = _Tails.of(design.combined, draws.values)
        ranks = _reaching(*self._combined, draws.values)
        best = np.minimum((ranks * self._combined.factors).min(axis=1), self.size + 1)
        order = np.argsort(best)
        self._by_best_rank = best[order], ranks[order], draws.values[order]

    def hits(self, statistic: Statistic, table: Floats) -> list[int]:
        """For each data set, the draws that reach its value; in the smaller tail, if it has two."""
        return [min(tails) for tails in _reaching(*self._reported[statistic], table).tolist()]

    def combined_hits(self, table: Floats) -> list[tuple[int, bool]]:
        """For each data set, the draws whose best rank is as good when both are in one pool, and
        whether it beat every draw in some tail."""
        reaching = _reaching(*self._combined, table)
        hits = _combined_hits(*self._combined[:3], *self._by_best_rank, table, reaching)
        return [(h, 0 in tails) for h, tails in zip(hits.tolist(), reaching.tolist(), strict=True)]


@kernel
def _reaching(columns: Ints, signs: Floats, _factors: Ints, ordered: Floats, table: Floats) -> Ints:
    """The draws that reach each data set, as [data set, tail]."""
    counts = np.empty((len(table), len(columns)), dtype=np.int64)
    for tail in range(len(columns)):
        draws = ordered[tail]
        for row in range(len(table)):
            value = signs[tail] * table[row, columns[tail]]
            counts[row, tail] = len(draws) - count_below(draws, value)
    return counts


@kernel
def _combined_hits(
    columns: Ints,
    signs: Floats,
    factors: Ints,
    best_ranks: Ints,
    ranks: Ints,
    draws: Floats,
    table: Floats,
    reaching: Ints,
) -> Ints:
    """`draws`, and their `ranks` among themselves, are in the order of their `best_ranks`."""
    hits, last = np.empty(len(table), dtype=np.int64), len(draws) + 1
    for row in range(len(table)):
        best = min(((reaching[row] + 1) * factors).min(), last)
        # Joining the pool pushes a draw down a place in each tail where the data set reaches it.
        # That matters only for draws whose best rank is within two of the data set's.
        hits[row] = np.searchsorted(best_ranks, best - 1)
        for draw in range(hits[row], np.searchsorted(best_ranks, best + 1)):
            pooled = last
            for tail, column in enumerate(columns):
                threshold = tie_threshold(signs[tail] * draws[draw, column])
                pushed = signs[tail] * table[row, column] >= threshold
                pooled = min(pooled, (ranks[draw, tail] + pushed) * factors[tail])
            hits[row] += pooled <= best
    return hits
