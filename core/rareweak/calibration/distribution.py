"""A null distribution made ready for look-ups: exact tails, and draws for the rest."""

import math
from dataclasses import dataclass

from rareweak import cache, resources
from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.null import (
    Draws,
    ExactTails,
    LogTail,
    Null,
    Observed,
    SamplerInfo,
    Statistic,
    TestSpec,
)
from rareweak.calibration.options import Options
from rareweak.calibration.pool import Pool
from rareweak.calibration.results import Calibration, PValue
from rareweak.calibration.seeds import SeedSequence, seed_or_fresh

_NO_DRAWS = SamplerInfo("exact", "none", certified=True)


@dataclass(frozen=True)
class NullDistribution:
    """What observed statistics are compared with. `pool` is None if `exact` covers the test."""

    spec: TestSpec
    exact: ExactTails
    pool: Pool | None
    seed: int

    @property
    def size(self) -> int:
        """The number of draws."""
        return self.pool.size if self.pool else 0

    @property
    def calculated(self) -> list[LogTail | None]:
        """The exact tail, if there is one: of each p-value of a data set."""
        reported = map(self.exact.statistics.get, self.spec.reported)
        return [*reported, *(None for _ in self.spec.subsets), self.exact.combined]

    def estimates(self, observed: Observed) -> list[list[PValue]]:
        """For each data set, the p-values of the reported statistics and then of `combined`."""
        counted, table = self._counted(observed.table) if self.pool else [], observed.best_values
        arguments = [table[:, statistic.column] for statistic in self.spec.reported]
        arguments += [table] * (1 + len(self.spec.subsets))
        columns = [
            _calculated(tail, arguments[index]) if tail else counted[index]
            for index, tail in enumerate(self.calculated)
        ]
        if not self.exact.combined:
            columns[-1] = [
                self._past_floor(estimate, table[row]) if estimate.at_floor else estimate
                for row, estimate in enumerate(columns[-1])
            ]
        return list(map(list, zip(*columns, strict=True)))

    def tail(self, statistic: Statistic, values: Floats) -> list[PValue]:
        """The p-values that one of the reported statistics would have at `values`."""
        if exact := self.exact.statistics.get(statistic):
            return _calculated(exact, values)
        assert self.pool
        sides, quality = len(statistic.signs), self.pool.quality
        return [
            p_values.counted(hits, self.size, sides, not hits, quality)
            for hits in self.pool.hits_of(self.spec.reported.index(statistic), values).tolist()
        ]

    def _counted(self, table: Floats) -> list[list[PValue]]:
        assert self.pool
        size, quality = self.pool.size, self.pool.quality
        hits, floors = (array.T.tolist() for array in self.pool.hits(table))
        return [
            [
                p_values.counted(count, size, sides, at_floor, quality)
                for count, at_floor in zip(hits[index], floors[index], strict=True)
            ]
            for index, sides in enumerate(self.spec.sides)
        ]

    def _past_floor(self, estimate: PValue, values: Floats) -> PValue:
        """Where the draws run out, Bonferroni's bound from an exact tail may say more."""
        logs = [
            tail(values[[part.column]])[1].item()
            for part in self.spec.combined
            if (tail := self.exact.statistics.get(part))
        ]
        log_bound = min(logs, default=0.0) + math.log(len(self.spec.combined))
        tighter = log_bound < math.log(estimate.p_value)
        return p_values.exact(-math.inf, log_bound) if tighter else estimate

    def calibration(self, assumes: str) -> Calibration:
        """The description of this null that goes into an answer."""
        return calibration_of(self.size, self.pool.quality if self.pool else _NO_DRAWS, assumes)


def _calculated(tail: LogTail, values: Floats) -> list[PValue]:
    lows, highs = tail(values)
    return list(map(p_values.exact, lows.tolist(), highs.tolist()))


def calibration_of(draws: int, quality: SamplerInfo, assumes: str) -> Calibration:
    """Describe `draws` draws of the given quality."""
    effective = math.ceil(draws * quality.efficiency)
    return Calibration(draws, quality.sampler, quality.certified, quality.r_hat, effective, assumes)


def exact_tails(null: Null, spec: TestSpec, options: Options) -> ExactTails:
    """Those that the options allow, from the cache if the null has a key."""
    if options.calibration != "auto":
        return ExactTails()
    if null.key is None:
        return null.exact_tails(spec)
    return cache.remember(("exact", null.key, spec), lambda: null.exact_tails(spec))


def shared_distribution(null: Null, spec: TestSpec, options: Options) -> NullDistribution:
    """The distribution of a null that does not depend on the data, from the cache if it is there.

    Calls without a seed share one set of draws, and each reports the seed that made them.
    """
    exact = exact_tails(null, spec, options)
    if exact.cover(spec):
        return NullDistribution(spec, exact, None, seed_or_fresh(options.seed))

    def rank() -> tuple[int, Pool]:
        seed, draws = shared_draws(null, options)
        return seed, Pool(draws, spec)

    seed, pool = cache.remember(("pool", null.key, options.draws, options.seed, spec), rank)
    return NullDistribution(spec, exact, pool, seed)


def shared_draws(null: Null, options: Options) -> tuple[int, Draws]:
    """The draws of a null that does not depend on the data, and the seed that made them."""

    def simulate() -> tuple[int, Draws]:
        resources.require_time(options.draws * null.seconds_per_draw, "draws")
        seed = seed_or_fresh(options.seed)
        return seed, next(null.draws([options.draws], SeedSequence(seed), None))

    return cache.remember(("draws", null.key, options.draws, options.seed), simulate)
