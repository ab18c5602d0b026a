"""The one calibrator: every test hands it data and a null, and gets p-values."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.distribution import NullDistribution, account, shared_distribution
from rareweak.calibration.null import Draws, ExactTails, Null, SamplerInfo, TestSpec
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
from rareweak.version import __version__

_FIRST_STAGE = 128
_ENOUGH_HITS = 32
_TYPICAL_STOP = 1024


class _Calibrated(NamedTuple):
    verdicts: list[Inference]
    seed: int
    calibration: Calibration


def test_one(null: Null, spec: TestSpec, data: Any, n: int, options: Options) -> Result:
    """Test the only data set in `data`, which has `n` sites."""
    (verdict,), seed, calibration = _calibrate(null, spec, data, options)
    return Result(n, seed, __version__, verdict.statistics, verdict.combined, calibration)


def test_many(null: Null, spec: TestSpec, data: Any, n: int, options: Options) -> BatchResult:
    """Test each data set in `data`, and control the false discovery rate among them."""
    verdicts, seed, calibration = _calibrate(null, spec, data, options)
    q_values = p_values.benjamini_hochberg(np.array([v.combined.p_value for v in verdicts]))
    rows = [
        Row(verdict.statistics, verdict.combined, q_value)
        for verdict, q_value in zip(verdicts, q_values.tolist(), strict=True)
    ]
    return BatchResult(n, seed, __version__, rows, calibration)


def test_own(
    null: Null,
    spec: TestSpec,
    table: Floats,
    n: int,
    options: Options,
    *,
    stop_early: bool,
    precise: Mapping[int, float] | None = None,
) -> tuple[Result, list[list[PValue]]]:
    """Test the first row of `table` against a null that was made for it alone.

    Any other rows are less extreme, and their p-values come second. `precise` has better values of
    some columns to report.
    """
    seed = seed_or_fresh(options.seed)
    exact = null.exact_tails(spec) if options.calibration == "auto" else ExactTails()
    if exact.cover(spec):
        reference = NullDistribution(spec, exact, None, seed)
        estimates, calibration = reference.estimates(table), reference.calibration(null.assumes)
    else:
        resources.require_time(options.draws * null.seconds_per_draw, "draws")
        stages = _stages(options.draws) if stop_early else [options.draws]
        estimates, used, quality = _in_stages(null, spec, None, table, stages, SeedSequence(seed))
        refine(estimates, null, spec, table, table, options, seed)
        calibration = account(used, quality, null.assumes)
    values = table[0].copy()
    for column, value in (precise or {}).items():
        values[column] = value
    verdict = _verdict(spec, values, estimates[0], options.level)
    result = Result(n, seed, __version__, verdict.statistics, verdict.combined, calibration)
    return result, estimates[1:]


def _calibrate(null: Null, spec: TestSpec, data: Any, options: Options) -> _Calibrated:
    table = null.statistics(data)
    if null.depends_on_data:
        seed = seed_or_fresh(options.seed)
        estimates, calibration = _apart(null, spec, data, table, options.draws, seed)
        is_exact = False
    else:
        reference = shared_distribution(null, spec, options)
        seed, calibration = reference.seed, reference.calibration(null.assumes)
        estimates, is_exact = reference.estimates(table), reference.pool is None
    if not is_exact:
        refine(estimates, null, spec, data, table, options, seed)
    verdicts = [
        _verdict(spec, values, found, options.level)
        for values, found in zip(table, estimates, strict=True)
    ]
    return _Calibrated(verdicts, seed, calibration)


def _apart(
    null: Null, spec: TestSpec, data: Any, table: Floats, draws: int, seed: int
) -> tuple[list[list[PValue]], Calibration]:
    """Give each data set its own draws. Several data sets each stop as early as they can."""
    alone = len(data) == 1
    expected = draws if alone else len(data) * min(draws, _TYPICAL_STOP)
    resources.require_time(expected * null.seconds_per_draw, "draws")
    stages = [draws] if alone else _stages(draws)

    def calibrate_row(row: int) -> tuple[list[list[PValue]], int, SamplerInfo]:
        seeds = SeedSequence(seed).child(row)
        return _in_stages(null, spec, data[row], table[row : row + 1], stages, seeds)

    found, used, qualities = zip(
        *resources.in_parallel(calibrate_row, range(len(data))), strict=True
    )
    return [estimates for (estimates,) in found], account(max(used), qualities[0], null.assumes)


@functools.lru_cache(maxsize=16)
def _stages(draws: int) -> list[int]:
    """Instalments that double the total each time, and add up to `draws`."""
    counts = [min(_FIRST_STAGE, draws)]
    while (total := sum(counts)) < draws:
        counts.append(min(total, draws - total))
    return counts


def _in_stages(
    null: Null, spec: TestSpec, given: Any, table: Floats, stages: list[int], seeds: SeedSequence
) -> tuple[list[list[PValue]], int, SamplerInfo]:
    """Draw until each p-value of the first row rests on enough hits (Besag and Clifford 1991).

    Each p-value is frozen at the first stage where it exceeds hits / draws. Those cut-offs fall
    from stage to stage, so for any level there is one fixed stage whose own valid p-value must be
    at most that level for the frozen one to be: stopping adds no false positives.
    """
    instalments: list[Floats] = []
    settled: dict[int, PValue] = {}
    for draws in null.draws(stages, seeds, given):
        instalments.append(draws.values)
        pool = Pool(Draws(np.concatenate(instalments), draws.quality), spec)
        latest, *others = NullDistribution(spec, ExactTails(), pool, seeds.seed).estimates(table)
        for index, estimate in enumerate(latest):
            if estimate.p_value > _ENOUGH_HITS / pool.size:
                settled.setdefault(index, estimate)
        if len(settled) == len(latest):
            break
    first = [settled.get(index, estimate) for index, estimate in enumerate(latest)]
    return [first, *others], pool.size, draws.quality


def _verdict(
    spec: TestSpec, values: Floats, estimates: Sequence[PValue], level: float
) -> Inference:
    *reported, combined = estimates
    statistics = {
        statistic.name: StatisticResult(
            **vars(estimate), value=statistic.value(values.item(statistic.column))
        )
        for statistic, estimate in zip(spec.reported, reported, strict=True)
    }
    return Inference(statistics, Combined(**vars(combined), reject=combined.p_value <= level))
