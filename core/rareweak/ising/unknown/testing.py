"""The global test of a model with unknown parameters, and what is left for it to see."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rareweak.arrays import Floats, Words
from rareweak.calibration.calibrator import CalibratedRows
from rareweak.calibration.null import TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.seeds import SeedSequence
from rareweak.errors import invalid
from rareweak.ising.calls import SpinCalls
from rareweak.ising.row_nulls import RowNull, calibrate_each_row
from rareweak.ising.statistics import CENTERED, MAGNETIZATION, Statistics
from rareweak.ising.unknown.conditional import ASSUMES, ConditionalNull
from rareweak.ising.unknown.terms import Terms
from rareweak.plans import Task

_SUMS = [MAGNETIZATION, CENTERED]
_SUM_IS_FIXED = (
    " The unknown parameters fix sum(x), so magnetization and centered can show nothing and have "
    "p-values of 1. Only hc_star is tested, which compares sites whose fields differ."
)
_ROUNDING = 1e-8


def conditional_test(
    calls: SpinCalls, null: ConditionalNull, spec: TestSpec, options: Options
) -> Task[CalibratedRows]:
    """Test each row given its own sufficient statistics."""
    is_sum_fixed = _spans(null.terms, np.ones(calls.model.n))
    if is_sum_fixed and _fixes_every_group(null.terms, calls.covariates):
        raise _nothing_left(calls)
    rows = len(calls.up)

    def null_of(seeds: SeedSequence, row: int) -> RowNull:
        star = null.star(row, options.draws, seeds.child(row), may_stop_early=rows > 1)
        # Residuals under estimates from the data would be smaller for the data than for the draws.
        # The hub has the same sufficient statistics, and treats them all alike.
        model, field = null.estimated_model(star.hub, null.free[row])
        statistics = Statistics.of_called(model, field, calls.is_called[row], np.zeros(model.n))
        observed = statistics.observed(calls.up[row : row + 1])
        if is_sum_fixed:
            return RowNull(
                star, _WithFixedSums(statistics, observed.table), observed, ASSUMES + _SUM_IS_FIXED
            )
        return RowNull(star, statistics, observed, ASSUMES)

    prepare = partial(partial, null_of)
    return calibrate_each_row(prepare, rows, 1.5 * null.seconds_per_block, spec, options)


def _spans(terms: Terms, vector: Floats) -> bool:
    """Whether the sufficient statistics fix vector'x."""
    fitted = terms.design @ (vector @ terms.design) / len(vector)
    return bool(np.abs(vector - fitted).max() < _ROUNDING)


def _fixes_every_group(terms: Terms, covariates: Floats) -> bool:
    """`hc_star` looks at unions of the groups of sites that have the same field."""
    rank, columns = terms.design.shape[1], np.column_stack([terms.model.field, covariates])
    if any(len(np.unique(column)) > rank for column in columns.T):
        return False
    return bool(len(np.unique(columns, axis=0)) <= rank)


def _nothing_left(calls: SpinCalls) -> Exception:
    unknowns = calls.model.unknowns
    assert unknowns
    if unknowns.covariates is not None:
        where, cause = "covariates", "fixes the sum of x in every group of sites that share a field"
    elif unknowns.field:
        where, cause = "unknown", "has field, which fixes sum(x)"
    else:
        where, cause = (
            "unknown",
            "has theta, which fixes abs(sum(x)) if all pairs are coupled alike",
        )
    return invalid(
        ("model", where),
        f"{cause}, so nothing is left for a global test. Use locate (/v1/ising/locate), which "
        "finds sets, segments or neighbourhoods that stand out from the rest.",
    )


@dataclass(frozen=True)
class _WithFixedSums:
    """Soft conditioning leaves only noise in these sums, so draws are made to tie with the data."""

    statistics: Statistics
    observed: Floats
    width = Statistics.width
    watched = Statistics.watched

    def of_words(self, words: Words) -> Floats:
        table = self.statistics.of_words(words)
        table[:, _SUMS] = self.observed[:, _SUMS]
        return table
