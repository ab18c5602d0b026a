"""The one way from observed statistics and a null distribution to p-values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.distribution import NullDistribution, exact_tails, shared_distribution
from rareweak.calibration.null import Draws, ExactTails, Null, Observed, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.pool import Pool
from rareweak.calibration.results import (
    BatchResult,
    Calibration,
    Combined,
    Inference,
    PValue,
    Result,
    Row,
    StatisticResult,
)
from rareweak.calibration.seeds import SeedSequence, seed_or_fresh
from rareweak.calibration.splitting.refinement import refine
from rareweak.plans import Task, planned
from rareweak.version import __version__

_FIRST_STAGE = 128
_ENOUGH_HITS = 32
_TYPICAL_STOP = 1024  # draws, for a data set without signal


class CalibratedRows(NamedTuple):
    """The p-values of each data set, and where they came from."""

    inferences: list[Inference]
    subsets: list[Combined]
    """Of the first data set, for each of the test's subsets."""
    adjusted: list[list[PValue]]
    """Family-wise, for each of the `candidates` that were observed."""
    seed: int
    calibration: Calibration

    def result(self, n: int) -> Result:
        """The answer for the only data set, which has `n` sites."""
        (only,) = self.inferences
        return Result(n, self.seed, __version__, only.statistics, only.combined, self.calibration)

    def batch(self, n: int) -> BatchResult:
        """The answer for all the data sets, with the false discovery rate among them."""
        q_values = p_values.q_values([each.combined.p_value for each in self.inferences])
        rows = [
            Row(each.statistics, each.combined, q_value)
            for each, q_value in zip(self.inferences, q_values, strict=True)
        ]
        return BatchResult(n, self.seed, __version__, rows, self.calibration)


@planned
def calibrate(
    null: Null, spec: TestSpec, observed: Observed, options: Options, *, stop_early: bool = False
) -> Task[CalibratedRows]:
    """Give each statistic of each data set its p-value, by the best method that the null offers.

    An exact tail is used wherever there is one, draws serve the other statistics, and splitting
    takes over where too few draws reach the data. With `stop_early`, draws end once every p-value
    is clearly large. Data sets that each need draws of their own always stop early.
    """
    count, full_spec = len(observed.table), spec
    if unreported := [c.maximum for c in observed.candidates if c.maximum not in spec.reported]:
        full_spec = spec._replace(reported=(*spec.reported, *unreported))
    exact, are_apart = exact_tails(null, full_spec, options), null.depends_on_data and count > 1
    draws = count * min(options.draws, _TYPICAL_STOP) if are_apart else options.draws
    seconds = 0.0 if exact.cover(full_spec) else draws * null.seconds_per_draw

    def run() -> CalibratedRows:
        if exact.cover(full_spec):
            distribution = NullDistribution(full_spec, exact, None, seed_or_fresh(options.seed))
            estimates = distribution.estimates(observed)
        elif null.key is not None and not null.depends_on_data:
            distribution = shared_distribution(null, full_spec, options)
            estimates = distribution.estimates(observed)
        else:
            resources.require_time(seconds, "draws")
            stages = _stages(options.draws) if stop_early or are_apart else [options.draws]
            seeds = SeedSequence(seed_or_fresh(options.seed))
            estimates, distribution = _draw(null, full_spec, exact, observed, stages, seeds)
        adjusted = [distribution.tail(each.maximum, each.values) for each in observed.candidates]
        if distribution.pool:
            refine(estimates, adjusted, null, full_spec, observed, options, distribution.seed)
        inferences = [
            _inference(spec, values, found, options.level)
            for values, found in zip(observed.best_values, estimates, strict=True)
        ]
        calibration = distribution.calibration(null.assumes)
        subsets = [_combined(p, options.level) for p in estimates[0][len(full_spec.reported) : -1]]
        return CalibratedRows(inferences, subsets, adjusted, distribution.seed, calibration)

    return Task(seconds, run)


def _stages(draws: int) -> list[int]:
    """Numbers of draws that double the total each time, and add up to `draws`."""
    counts = [min(_FIRST_STAGE, draws)]
    while (total := sum(counts)) < draws:
        counts.append(min(total, draws - total))
    return counts


def _draw(
    null: Null,
    spec: TestSpec,
    exact: ExactTails,
    observed: Observed,
    stages: list[int],
    seeds: SeedSequence,
) -> tuple[list[list[PValue]], NullDistribution]:
    """The p-values from draws that are made for this call, and the largest distribution used."""

    def growing(draws: Iterator[Draws]) -> Iterator[NullDistribution]:
        so_far = []
        for values, quality in draws:
            so_far.append(values)
            pool = Pool(Draws(np.concatenate(so_far), quality), spec)
            yield NullDistribution(spec, exact, pool, seeds.seed)

    if not null.depends_on_data:
        return _sequentially(growing(null.draws(stages, seeds, None)), observed)

    by_size: dict[int, NullDistribution] = {}  # keeps one of each size, not one for each row

    def of_row(row: int) -> list[PValue]:
        draws = null.draws(stages, seeds.child(row), observed.data[row])
        (found,), distribution = _sequentially(growing(draws), observed.only(row))
        by_size[distribution.size] = distribution
        return found

    estimates = resources.in_parallel(of_row, range(len(observed.table)))
    return estimates, by_size[max(by_size)]


def _sequentially(
    distributions: Iterator[NullDistribution], observed: Observed
) -> tuple[list[list[PValue]], NullDistribution]:
    """Draw until each p-value is exact or rests on enough hits (Besag and Clifford 1991).

    Each p-value is final at the first stage where it exceeds 32 / draws. Those cut-offs fall from
    stage to stage, so for any level there is one fixed stage whose own valid p-value must be at
    most that level for the final one to be. Stopping therefore adds no false positives.
    """
    final: dict[tuple[int, int], PValue] = {}
    for distribution in distributions:
        latest, cut_off = distribution.estimates(observed), _ENOUGH_HITS / distribution.size
        is_exact = distribution.calculated
        for row, found in enumerate(latest):
            for index, estimate in enumerate(found):
                if estimate.p_value > cut_off or is_exact[index]:
                    final.setdefault((row, index), estimate)
                found[index] = final.get((row, index), estimate)
        if len(final) == sum(map(len, latest)):
            break
    return latest, distribution


def _inference(
    spec: TestSpec, values: Floats, estimates: Sequence[PValue], level: float
) -> Inference:
    statistics = {
        statistic.name: StatisticResult(
            **vars(estimate), value=statistic.value(values.item(statistic.column))
        )
        for statistic, estimate in zip(spec.reported, estimates, strict=False)
    }
    return Inference(statistics, _combined(estimates[-1], level))


def _combined(estimate: PValue, level: float) -> Combined:
    return Combined(**vars(estimate), reject=estimate.p_value <= level)
