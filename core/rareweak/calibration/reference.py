"""A null distribution made ready for look-ups: exact tails, and draws for the rest."""

import math
from dataclasses import dataclass

import numpy as np

from rareweak import cache, resources
from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.null import Design, Draws, ExactTails, LogTail, Null, Quality, Statistic
from rareweak.calibration.options import Options
from rareweak.calibration.pool import Pool
from rareweak.calibration.results import Calibration, PValue
from rareweak.calibration.seeds import Source, seed_or_fresh

_NO_DRAWS = Quality("exact", "none", certified=True)


@dataclass(frozen=True)
class Reference:
    """What observed statistics are compared with. `pool` is None if `exact` covers the design."""

    design: Design
    exact: ExactTails
    pool: Pool | None
    seed: int

    def p_values(self, statistic: Statistic, table: Floats) -> list[PValue]:
        """The p-value of one statistic, for each data set."""
        if tail := self.exact.statistics.get(statistic):
            return _calculated(tail, table)
        assert self.pool
        return [
            p_values.counted(
                hits, self.pool.size, len(statistic.signs), hits == 0, self.pool.quality
            )
            for hits in self.pool.hits(statistic, table)
        ]

    def combined(self, table: Floats) -> list[PValue]:
        """The p-value of the smallest p-value, for each data set."""
        if self.exact.combined:
            return _calculated(self.exact.combined, table)
        assert self.pool
        estimates = [
            p_values.counted(hits, self.pool.size, 1, at_floor, self.pool.quality)
            for hits, at_floor in self.pool.combined_hits(table)
        ]
        return [
            self._past_floor(estimate, values) if estimate.at_floor else estimate
            for estimate, values in zip(estimates, table, strict=True)
        ]

    def _past_floor(self, estimate: PValue, values: Floats) -> PValue:
        """Where the draws run out, Bonferroni's bound from an exact tail may say more."""
        tails = (self.exact.statistics.get(part) for part in self.design.combined)
        smallest = min((tail(values[np.newaxis])[1].item() for tail in tails if tail), default=0.0)
        log_bound = smallest + math.log(len(self.design.combined))
        tighter = log_bound < math.log(estimate.p_value)
        return p_values.exact(-math.inf, log_bound) if tighter else estimate

    def calibration(self, assumes: str) -> Calibration:
        """The account of this null that goes into an answer."""
        if self.pool is None:
            return account(0, _NO_DRAWS, assumes)
        return account(self.pool.size, self.pool.quality, assumes)


def _calculated(tail: LogTail, table: Floats) -> list[PValue]:
    lows, highs = tail(table)
    return list(map(p_values.exact, lows.tolist(), highs.tolist()))


def account(draws: int, quality: Quality, assumes: str) -> Calibration:
    """Describe `draws` draws of the given quality."""
    effective = math.ceil(draws * quality.efficiency)
    return Calibration(draws, quality.sampler, quality.certified, quality.r_hat, effective, assumes)


def shared_reference(null: Null, design: Design, options: Options) -> Reference:
    """The reference of a null that does not depend on the data, from the cache if it is there.

    Calls without a seed share one set of draws, and each reports the seed that made them.
    """
    exact = ExactTails()
    if options.calibration == "auto":
        exact = cache.remember(("exact", null.key, design), lambda: null.exact_tails(design))
    if exact.cover(design):
        return Reference(design, exact, None, seed_or_fresh(options.seed))

    def rank() -> tuple[int, Pool]:
        seed, draws = shared_draws(null, options)
        return seed, Pool(draws, design)

    seed, pool = cache.remember(("pool", null.key, options.draws, options.seed, design), rank)
    return Reference(design, exact, pool, seed)


def shared_draws(null: Null, options: Options) -> tuple[int, Draws]:
    """The draws of a null that does not depend on the data, and the seed that made them."""

    def simulate() -> tuple[int, Draws]:
        resources.require_time(options.draws * null.seconds_per_draw, "draws")
        seed = seed_or_fresh(options.seed)
        return seed, next(null.draws([options.draws], Source(seed), None))

    return cache.remember(("draws", null.key, options.draws, options.seed), simulate)
