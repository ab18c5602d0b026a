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
    """[combination, part], for the subsets and then `combined`: 0 if the part is no member, 2 if
    its statistic is two-sided, so that its rank counts double, and otherwise 1."""


@functools.lru_cache(maxsize=256)
def _tails_of(spec: TestSpec) -> _RankedTails:
    """The tails of `spec`, as kernels read them."""
    every = ((s.column, sign) for s in (*spec.reported, *spec.combined) for sign in s.signs)
    place = {tail: index for index, tail in enumerate(dict.fromkeys(every))}
    ends = [[place[s.column, s.signs[end]] for end in (0, -1)] for s in spec.reported]
    parts = [(s, place[s.column, sign]) for s in spec.combined for sign in s.signs]
    factors = [
        [len(s.signs) * (s in members) for s, _ in parts]
        for members in (*spec.subsets, spec.combined)
    ]
    columns, signs = map(np.array, zip(*place, strict=True))
    return _RankedTails(
        columns, signs, np.array(ends), np.array([tail for _, tail in parts]), np.array(factors)
    )


class Pool:
    """Null draws, sorted so that a data set is ranked among them in logarithmic time."""

    def __init__(self, draws: Draws, spec: TestSpec) -> None:
        self.quality = draws.quality
        self.size = len(draws.values)
        self._tails = tails = _tails_of(spec)
        signed = np.ascontiguousarray(draws.values.T[tails.columns] * tails.signs[:, np.newaxis])
        self._ordered = np.sort(signed)
        self._ranked = signed, *_ranked(tails, self._ordered, signed[tails.parts].argsort())

    def hits(self, table: Floats) -> tuple[Ints, Bools]:
        """The draws that reach each data set, as [data set, p-value], and whether it beat every
        draw in some tail.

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
def _ranked(tails: _RankedTails, ordered: Floats, orders: Ints) -> tuple[Ints, Ints, Ints]:
    """The ranks of the draws among themselves, as [part, draw]. Then, for each combination, the
    draws in the order of their best ranks, and how many have a best rank below each number."""
    size, count = ordered.shape[1], len(tails.factors)
    ranks, best = np.empty_like(orders), np.full((count, size), 2 * size)
    for part, tail in enumerate(tails.parts):
        below = own_counts_below(ordered[tail], orders[part])
        for draw in range(size):
            ranks[part, draw] = size - below[draw]
        for member in np.flatnonzero(tails.factors[:, part]):
            factor, own = tails.factors[member, part], best[member]
            for draw in range(size):
                own[draw] = min(own[draw], ranks[part, draw] * factor)
    by_rank, better = np.empty_like(best), np.zeros((count, size + 4), dtype=np.int64)
    for combination in range(count):  # a counting sort; no data set's best rank exceeds size + 1
        starts, own = better[combination], np.minimum(best[combination], size + 2)
        for rank in own:
            starts[rank + 1] += 1
        for rank in range(1, len(starts)):
            starts[rank] += starts[rank - 1]
        places = starts.copy()
        for draw, rank in enumerate(own):
            by_rank[combination, places[rank]] = draw
            places[rank] += 1
    return ranks, by_rank, better


@kernel
def _hits(
    tails: _RankedTails,
    ordered: Floats,
    signed: Floats,
    ranks: Ints,
    by_rank: Ints,
    better: Ints,
    table: Floats,
) -> tuple[Ints, Bools]:
    size, count = ordered.shape[1], len(tails.reported)
    hits = np.empty((len(table), count + len(tails.factors)), dtype=np.int64)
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
        for combination, factors in enumerate(tails.factors):
            best, index = size + 1, count + combination
            for part, tail in enumerate(tails.parts):
                if factors[part]:
                    best = min(best, (reaching[tail] + 1) * factors[part])
                    beat_all[row, index] |= reaching[tail] == 0
            # Joining the pool pushes a draw down a place in each tail where the data set reaches
            # it. That matters only for draws whose best rank is within two of the data set's.
            hits[row, index] = first = better[combination, best - 1]
            for draw in by_rank[combination, first : better[combination, best + 1]]:
                hits[row, index] += (
                    _pooled_rank(tails, factors, signed, ranks, draw, values) <= best
                )
    return hits, beat_all


@inline
def _pooled_rank(
    tails: _RankedTails, factors: Ints, signed: Floats, ranks: Ints, draw: int, values: Floats
) -> int:
    best: int = signed.shape[1] + 1
    for part, tail in enumerate(tails.parts):
        if factors[part]:
            pushed = values[tail] >= tie_threshold(signed[tail, draw])
            best = min(best, (ranks[part, draw] + pushed) * factors[part])
    return best
