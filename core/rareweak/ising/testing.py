"""Which null tests some rows: that depends on what is unknown, and on which calls are missing."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools
from rareweak.calibration.calibrator import CalibratedRows, calibrate
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.null import Observed, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.seeds import SeedSequence
from rareweak.ising.across_rows import AcrossRows, across_rows
from rareweak.ising.calls import SpinCalls
from rareweak.ising.choice import null_for_tests
from rareweak.ising.drawing import draw_blocks
from rareweak.ising.nulls import ExchangeableNull, SampledNull
from rareweak.ising.row_nulls import RowNull, Source, StoredDraws, calibrate_each_row
from rareweak.ising.statistics import Statistics
from rareweak.ising.unknown.conditional import ConditionalNull
from rareweak.ising.unknown.testing import conditional_test
from rareweak.plans import Task

_FROM_EACH_ROW = "This model's draws start from each row, so they give no law of the row sums."
_UNEQUAL_CALLS = "The rows have calls at different sites, so their sums have no common law."


class PlannedTest(NamedTuple):
    """The test of each row, and how to test the rows together once its seed is known."""

    rows: Task[CalibratedRows]
    together: Callable[[int], AcrossRows]


def plan_test(calls: SpinCalls, spec: TestSpec, options: Options) -> tuple[PlannedTest, SpinCalls]:
    """The test against a model, and the calls with any that must be held counted."""
    model, is_called = calls.model, calls.is_called
    if model.unknowns:
        conditional = ConditionalNull(calls)
        calls = calls.holding(conditional.free)
        return _apart(conditional_test(calls, conditional, spec, options), _FROM_EACH_ROW), calls
    if is_called.all():
        return against(null_for_tests(model), calls.up, spec, options), calls
    called, are_alike = is_called[0], bool((is_called == is_called[0]).all())
    if are_alike and not (model.couplings.nnz or model.uniform):
        null = null_for_tests(model.on_sites(called, np.zeros(model.n)))
        return against(null, np.ascontiguousarray(calls.up[:, called]), spec, options), calls
    null = null_for_tests(model)
    if isinstance(null, ExchangeableNull):
        calls = calls.holding(calls.free_sites())
        return _apart(_each_row(null, calls, spec, options), _FROM_EACH_ROW), calls
    if not are_alike:
        return _apart(_each_row(null, calls, spec, options), _UNEQUAL_CALLS), calls
    key = null.key, hashlib.sha256(called.data).digest()
    partly = SampledNull(key, model, _of_called(null, called), null.moves, null.sampler)
    return against(partly, calls.up, spec, options, called), calls


def against(
    null: SampledNull | ExchangeableNull | HeldOutNull,
    rows: Bools,
    spec: TestSpec,
    options: Options,
    called: Bools | slice = slice(None),
) -> PlannedTest:
    """The test of rows that one null serves."""
    observed = (
        Observed(null.statistics(rows)) if isinstance(null, HeldOutNull) else null.observed(rows)
    )
    task = calibrate.plan(null, spec, observed, options)
    if isinstance(null, ExchangeableNull):
        return _apart(task, _FROM_EACH_ROW)
    return PlannedTest(task, lambda seed: across_rows(null, rows[:, called], options, seed))


def _apart(task: Task[CalibratedRows], reason: str) -> PlannedTest:
    return PlannedTest(task, lambda _seed: AcrossRows(omitted=reason))


def _of_called(null: SampledNull | ExchangeableNull, called: Bools) -> Statistics:
    probabilities = null.measure.probabilities
    return Statistics.of_called(null.model, probabilities, called, 2 * probabilities - 1)


def _each_row(
    null: SampledNull | ExchangeableNull, calls: SpinCalls, spec: TestSpec, options: Options
) -> Task[CalibratedRows]:
    """For a known model, where each row has its own statistics since it lacks its own sites."""
    rows = len(calls.up)

    def prepare(seeds: SeedSequence) -> Callable[[int], RowNull]:
        if isinstance(null, SampledNull):
            stored = StoredDraws(*draw_blocks(null.sampler, null.measure, options.draws, seeds))
            return lambda row: null_of(row, stored)
        free, star = calls.free_sites(), partial(null.star, may_stop_early=rows > 1)
        return lambda row: null_of(
            row, star(calls.up[row], free[row], options.draws, seeds.child(row))
        )

    def null_of(row: int, source: Source) -> RowNull:
        statistics = _of_called(null, calls.is_called[row])
        return RowNull(
            source, statistics, statistics.observed(calls.up[row : row + 1]), null.assumes
        )

    return calibrate_each_row(prepare, rows, 64 * null.seconds_per_draw, spec, options)
