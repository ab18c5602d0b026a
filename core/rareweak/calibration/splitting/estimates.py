"""P-values from the weighted states that splitting leaves."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rareweak.arrays import Floats, Ints
from rareweak.calibration.null import Statistic, TestSpec
from rareweak.calibration.results import Interval, PValue
from rareweak.calibration.ties import tie_threshold
from rareweak.compiled.jit import kernel

ISLANDS = 8

_STUDENT_95 = 2.365  # with ISLANDS - 1 degrees of freedom
_VARIANCE_PER_E_FOLD = 2.6e-4  # relative: 3 / 8192 for each level, which is a factor of 4
_LARGEST_ERROR = 0.6  # relative; it is 1 when a single island has all the weight
_UNKNOWN_FACTOR = 4.0  # the error of a level, where the islands disagree
_TIE = 1e-6  # relative: the rounding of single precision
_TINY = 1e-300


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


@kernel
def _by_island(scores: Floats, weights: Floats, islands: Ints, score: float) -> Floats:
    """Each island's estimate of the probability of reaching `score`."""
    sums, threshold = np.zeros(ISLANDS), tie_threshold(score)
    for row in np.flatnonzero(scores >= threshold):
        sums[islands[row]] += weights[row] * ISLANDS
    return sums


@kernel
def _own_tails(scores: Floats, weights: Floats, order: Ints) -> Floats:
    """For each state, the probability of reaching its score."""
    tails, total, lowest = np.empty(len(order)), 0.0, len(order)
    for row in order[::-1]:
        while lowest and scores[order[lowest - 1]] >= tie_threshold(scores[row]):
            total, lowest = total + weights[order[lowest - 1]], lowest - 1
        tails[row] = total
    return tails


def _quantile_function(scores: Floats, weights: Floats) -> Callable[[ArrayLike], Floats]:
    """From a level to a score such that just the larger ones have at most that probability.

    Between two attainable scores it is interpolated, and so also suits a null that is much alike.
    """
    falling = np.argsort(-scores)
    ordered, tails = scores[falling], np.cumsum(weights[falling])
    ends = np.append(-np.diff(ordered) > _TIE * np.maximum(np.abs(ordered[1:]), 1), True)
    ordered, logs = ordered[ends], np.log(tails[ends] + _TINY)
    # A score whose probability is the level but for rounding must lie beyond.
    return lambda levels: np.interp(np.log(np.add(levels, _TINY)) + 1e-3, logs, ordered, np.inf)


class SplitTails:
    """The p-values of one test, from a sample."""

    def __init__(self, sample: WeightedSample, spec: TestSpec, floor: float) -> None:
        self._spec, self._floor = spec, floor
        table, self._weights, self._islands = sample
        tails = {(s.column, sign) for s in (*spec.reported, *spec.combined) for sign in s.signs}
        self._signed = {(column, sign): sign * table[:, column] for column, sign in tails}
        self._own: dict[Statistic, Floats] = {}
        self._best: dict[tuple[Statistic, ...], Floats] = {}

    def of_row(self, index: int, row: Floats) -> PValue | None:
        """One of the p-values of a row of the table. None if the islands disagree."""
        spec = self._spec
        if index < len(spec.reported):
            return self.of_value(spec.reported[index], row[spec.reported[index].column])
        members = (*spec.subsets, spec.combined)[index - len(spec.reported)]
        repeats = min((self._repeats(s, row[s.column]) for s in members), key=np.sum)
        smallest = float(repeats.mean())
        if smallest * len(members) >= self._floor:  # or else Bonferroni's bound is at the floor
            scores = self.best_scores(members)
            repeats = _by_island(scores, self._weights, self._islands, -math.log(smallest))
        return self._from_islands(repeats)

    def of_value(self, statistic: Statistic, value: float) -> PValue | None:
        """The same for one value of a reported statistic."""
        return self._from_islands(self._repeats(statistic, value))

    def critical_values(
        self, members: tuple[Statistic, ...], level: float
    ) -> dict[tuple[int, float], Floats]:
        """For each signed column, three values beyond which the smallest p-value of the `members`
        rejects: at `level`, and at the strict and the lenient end of its interval."""
        tails = {(s.column, sign): len(s.signs) for s in members for sign in s.signs}
        if len(members) == 1:
            return {key: self._critical(self._signed[key], level / n) for key, n in tails.items()}
        smallest = np.exp(-self._critical(self.best_scores(members), level))
        return {
            key: _quantile_function(self._signed[key], self._weights)(smallest / sides)
            for key, sides in tails.items()
        }

    def _critical(self, scores: Floats, level: float) -> Floats:
        quantile = _quantile_function(scores, self._weights)
        repeats = _by_island(scores, self._weights, self._islands, float(quantile(level)))
        found = self._from_islands(repeats)
        factor = found.interval.high / found.p_value if found else _UNKNOWN_FACTOR
        return quantile([level, level / factor, level * factor])

    def _repeats(self, statistic: Statistic, value: float) -> Floats:
        """Each island's p-value, from the smaller tail."""
        tails = (
            _by_island(
                self._signed[statistic.column, sign], self._weights, self._islands, sign * value
            )
            for sign in statistic.signs
        )
        return min(tails, key=np.sum) * len(statistic.signs)

    def best_scores(self, members: tuple[Statistic, ...]) -> Floats:
        """For each state, minus the log of the members' smallest p-value."""
        if members not in self._best:
            for member in set(members) - self._own.keys():
                signed = (self._signed[member.column, sign] for sign in member.signs)
                tails = [_own_tails(each, self._weights, each.argsort()) for each in signed]
                self._own[member] = np.minimum.reduce(tails) * len(tails)
            smallest = np.minimum.reduce([self._own[member] for member in members])
            self._best[members] = -np.log(smallest + _TINY)
        return self._best[members]

    def _from_islands(self, repeats: Floats) -> PValue | None:
        p, size = float(repeats.mean()), len(self._weights)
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
