"""Ranking observed statistics in a pool with the null's draws."""

from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.null import Design, Draws, Statistic, count_below, tie_threshold


class Hits(NamedTuple):
    """For each data set, the draws at least as extreme, and whether it beat every draw."""

    counts: Ints
    at_floor: Bools


class Pool:
    """Null draws, sorted so that a data set is ranked among them in logarithmic time."""

    def __init__(self, draws: Draws, design: Design) -> None:
        self.quality = draws.quality
        self.size = len(draws.values)
        self._sorted = {
            (statistic.column, sign): np.sort(sign * draws.values[:, statistic.column])
            for statistic in (*design.reported, *design.combined)
            for sign in statistic.signs
        }
        # One entry for each tail that `combined` looks at; a two-sided statistic has two, and its
        # ranks count double.
        self._sides = [(part.column, sign) for part in design.combined for sign in part.signs]
        self._factors = np.array([len(part.signs) for part in design.combined for _ in part.signs])
        ranks = self._side_hits(draws.values)
        best = self._best_rank(ranks)
        order = np.argsort(best)
        self._best, self._ranks = best[order], ranks[order]
        self._thresholds = tie_threshold(self._signed(draws.values[order]))

    def hits(self, statistic: Statistic, table: Floats) -> Hits:
        """Draws that reach each data set's value, in the smaller tail if there are two."""
        sides = [self._reaching(statistic.column, sign, table) for sign in statistic.signs]
        counts = np.minimum.reduce(sides)
        return Hits(counts, counts == 0)

    def combined_hits(self, table: Floats) -> Hits:
        """Draws whose smallest rank is at most the data set's, with both ranked in one pool."""
        side_hits = self._side_hits(table)
        best = self._best_rank(side_hits + 1)
        # Joining the pool pushes a draw down by one place in each tail where the data set reaches
        # it. That can only change the comparison for draws whose best rank is within two of ours.
        starts = self._best.searchsorted(best - 1)
        stops = self._best.searchsorted(best, side="right")
        counts = starts.copy()
        for row, signed in enumerate(self._signed(table)):
            near = slice(starts[row], stops[row])
            pushed = self._ranks[near] + (signed >= self._thresholds[near])
            counts[row] += np.count_nonzero(self._best_rank(pushed) <= best[row])
        return Hits(counts, (side_hits == 0).any(axis=1))

    def _reaching(self, column: int, sign: float, table: Floats) -> Ints:
        return self.size - count_below(self._sorted[column, sign], sign * table[:, column])

    def _side_hits(self, table: Floats) -> Ints:
        return np.array([self._reaching(column, sign, table) for column, sign in self._sides]).T

    def _signed(self, table: Floats) -> Floats:
        return np.array([sign * table[:, column] for column, sign in self._sides]).T

    def _best_rank(self, ranks: Ints) -> Ints:
        best: Ints = np.minimum((ranks * self._factors).min(axis=1), self.size + 1)
        return best
