"""Which of many data sets a test rejects, without the cost of a p-value for each."""

import bisect
import dataclasses
import math
from collections.abc import Callable

import numpy as np

from rareweak import limits
from rareweak.arrays import Bools, Floats
from rareweak.calibration.distribution import exact_tails, shared_distribution
from rareweak.calibration.null import LogTail, Null, Statistic, TestSpec
from rareweak.calibration.options import DEFAULT_DRAWS, LEAST_SMALLEST_P, Options
from rareweak.calibration.p_values import NORMAL_95
from rareweak.calibration.seeds import SPLITTING, SeedSequence
from rareweak.calibration.splitting import multilevel
from rareweak.calibration.splitting.estimates import SplitTails
from rareweak.calibration.splitting.markov_kernel import MarkovKernel
from rareweak.errors import invalid

_TAIL_DRAWS = 100  # beyond the critical value
_SPLIT_BELOW = 1e-3


def kernel_for_level(null: Null, spec: TestSpec, options: Options) -> MarkovKernel | None:
    """The kernel to split with, if the level needs it. It refuses a level that nothing reaches."""
    if options.level >= _SPLIT_BELOW or exact_tails(null, spec, options).cover(spec):
        return None
    kernel, least = null.markov_kernel(spec), _TAIL_DRAWS / limits.current.draws
    if kernel is None and options.level < least:
        cause = "Its null is simulated and cannot be split, and so"
        raise invalid(("level",), f"is {options.level:g}. {cause} it must be at least {least:g}.")
    return kernel


class Rule:
    """Rejects where a one-sided p-value is at most `options.level`: by exact tails where the null
    has them, and otherwise by draws or, for a small level, by splitting."""

    def __init__(self, null: Null, spec: TestSpec, options: Options) -> None:
        kernel, level = kernel_for_level(null, spec, options), options.level
        draws = DEFAULT_DRAWS if kernel else max(DEFAULT_DRAWS, math.ceil(_TAIL_DRAWS / level) - 1)
        if exact_tails(null, spec, options).cover(spec):
            draws = DEFAULT_DRAWS  # none is made
        distribution = shared_distribution(null, spec, dataclasses.replace(options, draws=draws))
        seeds = SeedSequence(distribution.seed, SPLITTING)
        self._split = kernel and SplitRule(kernel, spec, level, seeds)
        self._distribution, self._level = distribution, level
        self.calibration = distribution.calibration(null.assumes)
        exact = distribution.exact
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
        if self._split:
            rejected[:] = self._split(table)
        elif pool := self._distribution.pool:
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


class SplitRule:
    """Rejects beyond critical values from one run of splitting, and so serves any `level`."""

    def __init__(
        self, kernel: MarkovKernel, spec: TestSpec, level: float, seeds: SeedSequence
    ) -> None:
        sample = multilevel.split(kernel, seeds, level / 2)
        tails, self.size = SplitTails(sample, spec, LEAST_SMALLEST_P), len(sample.weights)
        tests = [*((statistic,) for statistic in spec.reported), spec.combined]
        self._critical = [tails.critical_values(members, level) for members in tests]

    def __call__(self, table: Floats) -> Bools:
        """As for a `Rule`."""
        rejected = np.zeros((len(table), 3, len(self._critical)), dtype=bool)
        for index, critical in enumerate(self._critical):
            for (column, sign), values in critical.items():
                rejected[:, :, index] |= sign * table[:, column, np.newaxis] > values
        return rejected
