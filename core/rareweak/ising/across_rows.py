"""Whether a few rows of a batch carry signal, though none may stand out alone.

Under a uniform shift of the field, a row's likelihood ratio increases with its sum, so this is a
sparse mixture whose score is the row sum (section 4.9 of Kotekal, for any Q).
"""

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Bools, Floats
from rareweak.calibration.calibrator import calibrate
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.calibration.distribution import shared_draws
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.null import Observed, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.results import StatisticResult
from rareweak.ising.nulls import SampledNull
from rareweak.ising.statistics import MAGNETIZATION
from rareweak.statistics.observations import ScoredObservations
from rareweak.statistics.precise import STATISTICS, summarize

_SPEC = TestSpec((STATISTICS["hc_star"],), (STATISTICS["hc_star"],))


@dataclass(frozen=True)
class AcrossRows:
    """One test of all the rows, which it assumes independent. It has one of these two fields."""

    hc_star: StatisticResult | None = None
    """Of the row sums against their null law. It is two-sided."""
    omitted: str | None = None
    """Why there is no `hc_star`."""


def across_rows(
    null: SampledNull | HeldOutNull, rows: Bools, options: Options, seed: int
) -> AcrossRows:
    """`options` are those of the batch, and `seed` is the one that it reported."""
    n, ups = rows.shape[1], rows.sum(axis=1)
    seeded = dataclasses.replace(options, seed=seed)
    law = (
        null.exact_law()
        if isinstance(null, SampledNull) and options.calibration == "auto"
        else None
    )
    if law:
        scores = ScoredObservations.discrete(n - ups, _log_weights_of_ups(law, n)[::-1])
    else:
        used_seed, draws = shared_draws(null, options)
        if used_seed != seed:  # another call has replaced the unseeded null since
            draws = shared_draws(null, seeded)[1]
        scores = ScoredObservations.pooled(
            2.0 * ups - n, np.rint(draws.values[:, MAGNETIZATION] * math.sqrt(n))
        )
    observed = Observed(summarize(scores.tally).table)
    result = calibrate(scores.null, _SPEC, observed, seeded).result(len(rows))
    return AcrossRows(hc_star=result.statistics["hc_star"])


def _log_weights_of_ups(law: DiscreteLaw, n: int) -> Floats:
    ups = np.rint((law.values[:, MAGNETIZATION] * math.sqrt(n) + n) / 2).astype(np.int64)
    log_weights = np.full(n + 1, -np.inf)
    np.logaddexp.at(log_weights, ups, law.log_weights)
    return log_weights
