"""P-values from the weighted states that splitting leaves."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.calibration.null import Statistic, TestSpec
from rareweak.calibration.results import Interval, PValue
from rareweak.calibration.ties import counts_below, own_counts_below

ISLANDS = 8

_STUDENT_95 = 2.365  # with ISLANDS - 1 degrees of freedom
_VARIANCE_PER_E_FOLD = 2.6e-4  # relative: 3 / 8192 for each level, which is a factor of 4
_LARGEST_ERROR = 0.6  # relative; it is 1 when a single island has all the weight


class WeightedSample(NamedTuple):
    """Rows of the table, with the probability that each stands for, and its island."""

    table: Floats
    weights: Floats
    islands: Ints

    def held_to(self, column: int, value: float, bounds: Interval) -> "WeightedSample | None":
        """Reweighted so that the probability of a column reaching `value` is within `bounds`.

        This is post-stratification. It also corrects every other statistic, as far as the same
        states decide it. None if no state reaches the value.
        """
        reaching = self.table[:, column] >= value - 1e-9
        by_island = np.bincount(self.islands[reaching], self.weights[reaching], ISLANDS)
        if not (live := np.count_nonzero(by_island)):
            return None
        held = np.clip(by_island * live, bounds.low, bounds.high) / live
        factors = held / np.maximum(by_island, 1e-300)
        return self._replace(weights=self.weights * np.where(reaching, factors[self.islands], 1))


class _Tail:
    """The probability of a score at least as large, in all and by island."""

    def __init__(self, scores: Floats, sample: WeightedSample) -> None:
        order = np.argsort(scores)
        self._scores, self._weights = scores[order], sample.weights[order]
        self._islands = sample.islands[order]
        self._above = np.append(np.cumsum(self._weights[::-1])[::-1], 0.0)
        self._order = order

    def of(self, scores: Floats) -> Floats:
        return self._above[counts_below(self._scores, scores)]

    def of_own(self) -> Floats:
        """`of` each state of the sample."""
        return self._above[own_counts_below(self._scores, self._order)]

    def by_island(self, score: float) -> Floats:
        (first,) = counts_below(self._scores, np.array([score]))
        sums = np.bincount(self._islands[first:], self._weights[first:], ISLANDS)
        return np.asarray(sums * ISLANDS, dtype=np.float64)


class SplitTails:
    """A sample's tails, for the p-values of one test that are `wanted`, by their indices."""

    def __init__(
        self, sample: WeightedSample, spec: TestSpec, floor: float, wanted: Collection[int]
    ) -> None:
        self._spec, self._floor, self._size = spec, floor, len(sample.weights)
        statistics = [s for index, s in enumerate(spec.reported) if index in wanted]
        self._combinations = dict(enumerate((*spec.subsets, spec.combined), len(spec.reported)))
        combinations = {i: parts for i, parts in self._combinations.items() if i in wanted}
        members = [part for parts in combinations.values() for part in parts]
        self._tails = {
            (column, sign): _Tail(sign * sample.table[:, column], sample)
            for column, sign in {(s.column, sign) for s in statistics + members for sign in s.signs}
        }
        own = {
            s: np.minimum.reduce([self._tails[s.column, sign].of_own() for sign in s.signs])
            * len(s.signs)
            for s in set(members)
        }
        self._combined = {
            index: _Tail(-np.log(np.minimum.reduce([own[part] for part in parts]) + 1e-300), sample)
            for index, parts in combinations.items()
        }

    def of_row(self, index: int, row: Floats) -> PValue | None:
        """One of the p-values of a row of the table. None if the islands disagree."""
        if index < len(self._spec.reported):
            statistic = self._spec.reported[index]
            return self.of_value(statistic, row[statistic.column])
        smallest = min(self._smaller_tail(s, row[s.column])[0] for s in self._combinations[index])
        score = -math.log(smallest) if smallest else 1e300
        return self._from_islands(self._combined[index], score, 1)

    def of_value(self, statistic: Statistic, value: float) -> PValue | None:
        """The same for one value of a reported statistic."""
        return self._from_islands(*self._smaller_tail(statistic, value)[1:], len(statistic.signs))

    def _smaller_tail(self, statistic: Statistic, value: float) -> tuple[float, _Tail, float]:
        """Its p-value, with the tail that gives it and the score in that tail."""
        sides = [(self._tails[statistic.column, s], s * value) for s in statistic.signs]
        found = (
            (tail.of(np.array([score])).item() * len(sides), tail, score) for tail, score in sides
        )
        return min(found, key=lambda side: side[0])

    def _from_islands(self, tail: _Tail, score: float, sides: int) -> PValue | None:
        repeats, size = tail.by_island(score) * sides, self._size
        p = float(repeats.mean())
        if p < self._floor:
            bound = Interval(0.0, self._floor)
            return PValue(self._floor, math.log10(self._floor), "splitting", bound, True, size)
        error = float(repeats.std(ddof=1)) / math.sqrt(ISLANDS) / p
        if error > _LARGEST_ERROR:
            return None
        # The spread of a few skewed repeats is least just when their mean is too low, and misses
        # what they share through the thresholds. So the error of a perfect run is added.
        error = math.sqrt(error**2 + _VARIANCE_PER_E_FOLD * max(-math.log(p), 0))
        factor, p = math.exp(_STUDENT_95 * error), min(p, 1.0)
        interval = Interval(p / factor, min(p * factor, 1.0))
        return PValue(p, math.log10(p), "splitting", interval, False, size)
