"""Which of many data sets a test rejects, without the cost of a p-value for each."""

import bisect
import math
from collections.abc import Callable

import numpy as np

from rareweak.arrays import Bools, Floats
from rareweak.calibration.distribution import NullDistribution
from rareweak.calibration.null import LogTail, Statistic
from rareweak.calibration.p_values import NORMAL_95


class Rule:
    """Rejects where a one-sided p-value under `distribution` is at most `level`."""

    def __init__(self, distribution: NullDistribution, level: float) -> None:
        self._distribution, self._level = distribution, level
        spec, exact = distribution.spec, distribution.exact
        self.names = [*(statistic.name for statistic in spec.reported), "combined"]
        self._searches = {
            index: _CriticalValueSearch(tail, statistic, level)
            for index, statistic in enumerate(spec.reported)
            if (tail := exact.statistics.get(statistic))
        }
        self._combined: Callable[[Floats], Bools] | None = None
        if exact.part_level:
            each = exact.part_level(level)
            searches = [
                _CriticalValueSearch(exact.statistics[part], part, each) for part in spec.combined
            ]
            self._combined = lambda table: np.any([search(table) for search in searches], axis=0)
        elif whole := exact.combined:
            self._combined = lambda table: whole(table)[1] <= math.log(level)

    def __call__(self, table: Floats) -> Bools:
        """[data set, 3, statistic]: at the level, and at the two ends of the range in which the
        error of a simulated null leaves its true level."""
        rejected = np.empty((len(table), 3, len(self.names)), dtype=bool)
        if pool := self._distribution.pool:
            effective = pool.size * pool.quality.efficiency
            margin = NORMAL_95 * math.sqrt(self._level * (1 - self._level) / effective)
            levels = self._level + margin * np.array([[0], [-1], [1]])
            rejected[:] = (1 + pool.hits(table)[0][:, np.newaxis]) / (1 + pool.size) <= levels
        for index, search in self._searches.items():
            rejected[:, :, index] = search(table)[:, np.newaxis]
        if self._combined:
            rejected[:, :, -1] = self._combined(table)[:, np.newaxis]
        return rejected


class _CriticalValueSearch:
    """Learns where an exact p-value falls to a level, asking only about values that need it."""

    def __init__(self, tail: LogTail, statistic: Statistic, level: float) -> None:
        self._tail, self._column, self._log_level = tail, statistic.column, math.log(level)
        self._accepted, self._rejected = -math.inf, math.inf

    def __call__(self, table: Floats) -> Bools:
        values, accepted, rejected = table[:, self._column], self._accepted, self._rejected
        between = np.flatnonzero((values > accepted) & (values < rejected))
        rows = between[np.argsort(values[between])].tolist()
        first = bisect.bisect_left(
            rows, True, key=lambda row: self._tail(values[[row]])[1].item() <= self._log_level
        )
        # Threads may overwrite one another here, but only ever with bounds that are true.
        if first:
            self._accepted = values[rows[first - 1]]
        if first < len(rows):
            self._rejected = rejected = values[rows[first]]
        return values >= rejected
