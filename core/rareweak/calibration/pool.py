"""Ranking observed statistics in a pool with the null's draws."""

import functools
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.null import Draws, TestSpec
from rareweak.calibration.ties import count_below, counts_below, own_counts_below, tie_threshold
from rareweak.compiled.jit import inline, kernel


class _RankedTails(NamedTuple):
    """The distinct tails of a test's statistics. A two-sided statistic has two."""

    columns: Ints
    signs: Floats
    reported: Ints
    """[statistic, 2]: its tails, which are the same one twice unless it is two-sided."""
    parts: Ints
    """The tails that make up `combined`."""
    factors: Ints
    """For each of those: 2 if its statistic is two-sided, so that its rank counts double."""


@functools.lru_cache(maxsize=256)
def _tails_of(spec: TestSpec) -> _RankedTails:
    """The tails of `spec`, as kernels read them."""
    every = ((s.column, sign) for s in (*spec.reported, *spec.combined) for sign in s.signs)
    place = {tail: index for index, tail in enumerate(dict.fromkeys(every))}
    ends = [[place[s.column, s.signs[end]] for end in (0, -1)] for s in spec.reported]
    parts = [(place[s.column, sign], len(s.signs)) for s in spec.combined for sign in s.signs]
    columns, signs = map(np.array, zip(*place, strict=True))
    return _RankedTails(columns, signs, np.array(ends), *map(np.array, zip(*parts, strict=True)))


class Pool:
    """Null draws, sorted so that a data set is ranked among them in logarithmic time."""

    def __init__(self, draws: Draws, spec: TestSpec) -> None:
        self.quality = draws.quality
        self.size = len(draws.values)
        self._tails = tails = _tails_of(spec)
        signed = np.ascontiguousarray(draws.values.T[tails.columns] * tails.signs[:, np.newaxis])
        self._ordered = np.sort(signed)
        below = (
            own_counts_below(self._ordered[t], signed[t].argsort()) for t in tails.parts.tolist()
        )
        ranks = self.size - np.array(list(below))  # of the draws among themselves, as [part, draw]
        best = (ranks * tails.factors[:, np.newaxis]).min(axis=0)
        order = np.argsort(best)
        self._ranked = signed, ranks, order, best[order]

    def hits(self, table: Floats) -> tuple[Ints, Bools]:
        """The draws that reach each data set, as [data set, reported statistic and `combined`],
        and whether it beat every draw in some tail.

        A two-sided statistic counts its smaller tail. For `combined`, they are the draws whose
        best rank is as good when both are in one pool.
        """
        return _hits(self._tails, self._ordered, *self._ranked, table)

    def hits_of(self, index: int, values: Floats) -> Ints:
        """The draws that reach each of `values` of one reported statistic."""
        below = (
            counts_below(self._ordered[tail], self._tails.signs[tail] * values)
            for tail in self._tails.reported[index].tolist()
        )
        return np.asarray(self.size - np.maximum(*below))


@kernel
def _hits(
    tails: _RankedTails,
    ordered: Floats,
    signed: Floats,
    ranks: Ints,
    order: Ints,
    best_ranks: Ints,
    table: Floats,
) -> tuple[Ints, Bools]:
    """`best_ranks` are sorted, and `order` says whose they are."""
    size, count = ordered.shape[1], len(tails.reported)
    hits = np.empty((len(table), count + 1), dtype=np.int64)
    beat_all = np.zeros(hits.shape, dtype=np.bool_)
    values, reaching = np.empty(len(ordered)), np.empty(len(ordered), dtype=np.int64)
    for row in range(len(table)):
        for tail in range(len(ordered)):
            values[tail] = tails.signs[tail] * table[row, tails.columns[tail]]
            reaching[tail] = size - count_below(ordered[tail], values[tail])
        for index in range(count):
            first, last = tails.reported[index, 0], tails.reported[index, 1]
            hits[row, index] = min(reaching[first], reaching[last])
            beat_all[row, index] = hits[row, index] == 0
        best = size + 1
        for part, tail in enumerate(tails.parts):
            best = min(best, (reaching[tail] + 1) * tails.factors[part])
            beat_all[row, count] |= reaching[tail] == 0
        # Joining the pool pushes a draw down a place in each tail where the data set reaches it.
        # That matters only for draws whose best rank is within two of the data set's.
        hits[row, count] = np.searchsorted(best_ranks, best - 1)
        for draw in order[hits[row, count] : np.searchsorted(best_ranks, best + 1)]:
            hits[row, count] += _pooled_rank(tails, signed, ranks, draw, values) <= best
    return hits, beat_all


@inline
def _pooled_rank(
    tails: _RankedTails, signed: Floats, ranks: Ints, draw: int, values: Floats
) -> int:
    best: int = signed.shape[1] + 1
    for part, tail in enumerate(tails.parts):
        pushed = values[tail] >= tie_threshold(signed[tail, draw])
        best = min(best, (ranks[part, draw] + pushed) * tails.factors[part])
    return best
