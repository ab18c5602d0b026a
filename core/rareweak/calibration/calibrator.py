"""The one calibrator: every test hands it data and a null, and gets p-values."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Floats
from rareweak.calibration import p_values
from rareweak.calibration.null import Design, Draws, ExactTails, Null, Quality
from rareweak.calibration.options import Options
from rareweak.calibration.pool import Pool
from rareweak.calibration.reference import Reference, account, shared_reference
from rareweak.calibration.results import (
    BatchResult,
    Calibration,
    Combined,
    PValue,
    Result,
    Row,
    StatisticResult,
    Verdict,
)
from rareweak.calibration.seeds import Source, seed_or_fresh
from rareweak.version import __version__

_FIRST_STAGE = 128
_ENOUGH_HITS = 32
_TYPICAL_STOP = 1024


class _Calibrated(NamedTuple):
    verdicts: list[Verdict]
    seed: int
    calibration: Calibration


def test_one(null: Null, design: Design, data: Any, n: int, options: Options) -> Result:
    """Test the only data set in `data`, which has `n` sites."""
    (verdict,), seed, calibration = _calibrate(null, design, data, options)
    return Result(n, seed, __version__, verdict.statistics, verdict.combined, calibration)


def test_many(null: Null, design: Design, data: Any, n: int, options: Options) -> BatchResult:
    """Test each data set in `data`, and control the false discovery rate among them."""
    verdicts, seed, calibration = _calibrate(null, design, data, options)
    q_values = p_values.benjamini_hochberg(np.array([v.combined.p_value for v in verdicts]))
    rows = [
        Row(verdict.statistics, verdict.combined, q_value)
        for verdict, q_value in zip(verdicts, q_values.tolist(), strict=True)
    ]
    return BatchResult(n, seed, __version__, rows, calibration)


def _calibrate(null: Null, design: Design, data: Any, options: Options) -> _Calibrated:
    if null.depends_on_data:
        return _calibrate_apart(null, design, data, options)
    reference = shared_reference(null, design, options)
    table = null.statistics(data)
    verdicts = [
        _verdict(design, values, estimates, options.level)
        for values, estimates in zip(table, reference.estimates(table), strict=True)
    ]
    return _Calibrated(verdicts, reference.seed, reference.calibration(null.assumes))


def _calibrate_apart(null: Null, design: Design, data: Any, options: Options) -> _Calibrated:
    """Give each data set its own draws. Several data sets each stop as early as they can."""
    alone = len(data) == 1
    expected = options.draws if alone else len(data) * min(options.draws, _TYPICAL_STOP)
    resources.require_time(expected * null.seconds_per_draw, "draws")
    stages = [options.draws] if alone else _stages(options.draws)
    seed, table = seed_or_fresh(options.seed), null.statistics(data)

    def calibrate_row(row: int) -> tuple[Sequence[PValue], Quality]:
        return _in_stages(null, design, data[row], table[row], stages, Source(seed).child(row))

    outcomes = resources.in_parallel(calibrate_row, range(len(data)))
    verdicts = [
        _verdict(design, values, estimates, options.level)
        for values, (estimates, _) in zip(table, outcomes, strict=True)
    ]
    most = max(estimate.draws for estimates, _ in outcomes for estimate in estimates)
    return _Calibrated(verdicts, seed, account(most, outcomes[0][1], null.assumes))


def _stages(draws: int) -> list[int]:
    """Instalments that double the total each time, and add up to `draws`."""
    counts = [min(_FIRST_STAGE, draws)]
    while (total := sum(counts)) < draws:
        counts.append(min(total, draws - total))
    return counts


def _in_stages(
    null: Null, design: Design, given: Any, values: Floats, stages: list[int], source: Source
) -> tuple[Sequence[PValue], Quality]:
    """Draw until every p-value rests on enough hits (after Besag and Clifford 1991).

    Each p-value is frozen at the first stage where it exceeds hits / draws. Those cut-offs fall
    from stage to stage, so for any level there is one fixed stage whose own valid p-value must be
    at most that level for the frozen one to be: stopping adds no false positives.
    """
    instalments: list[Floats] = []
    settled: dict[int, PValue] = {}
    for draws in null.draws(stages, source, given):
        instalments.append(draws.values)
        pool = Pool(Draws(np.concatenate(instalments), draws.quality), design)
        (latest,) = Reference(design, ExactTails(), pool, source.seed).estimates(values[None])
        for index, estimate in enumerate(latest):
            if estimate.p_value > _ENOUGH_HITS / pool.size:
                settled.setdefault(index, estimate)
        if len(settled) == len(latest):
            break
    return [settled.get(index, estimate) for index, estimate in enumerate(latest)], draws.quality


def _verdict(design: Design, values: Floats, estimates: Sequence[PValue], level: float) -> Verdict:
    *reported, combined = estimates
    statistics = {
        statistic.name: StatisticResult(
            **vars(estimate), value=statistic.value(values.item(statistic.column))
        )
        for statistic, estimate in zip(design.reported, reported, strict=True)
    }
    return Verdict(statistics, Combined(**vars(combined), reject=combined.p_value <= level))
