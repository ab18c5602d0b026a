"""The test of one set of scores, whose arguments have been checked."""

import numpy as np

from rareweak import limits, resources
from rareweak.arrays import Floats
from rareweak.calibration.calibrator import calibrate
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.null import Observed
from rareweak.calibration.options import Options
from rareweak.calibration.results import Result
from rareweak.errors import invalid
from rareweak.plans import Task
from rareweak.sets import correlation, scores
from rareweak.sets.null import NormalNull, ScoreStatistics
from rareweak.statistics import exact
from rareweak.statistics.registry import Catalogue, SelectedStatistics

CATALOGUE = Catalogue(
    scores.COLUMNS, defaults=("hc", "ghc", "berk_jones", "min_p", "cauchy"), withheld=("hc_star",)
)

MAX_SCORE = 1e6

_QUICK_SECONDS = 15


def against_matrix(
    z: Floats,
    matrix: Floats | None,
    selection: SelectedStatistics,
    options: Options,
    *,
    stop_early: bool,
) -> Task[Result]:
    """Test `z` against N(0, `matrix`), where None stands for the identity."""
    n, spec = len(z), selection.spec
    factoring = 0.0 if matrix is None else 1e-10 * n**3
    if factoring > _QUICK_SECONDS:  # a quick one goes ahead, since it shows if the matrix is valid
        resources.require_time(factoring, "z", "Send fewer")
    null = NormalNull(n, matrix, selection)
    tails = null.exact_tails(spec) if options.calibration == "auto" else None
    exact_seconds = exact.seconds(n) if tails and tails.combined else 0.0

    def run() -> Result:
        resources.require_time(exact_seconds, "z", "Send fewer")
        precise = null.statistics.precisely(z)
        # The arithmetic of the draws takes 64 times the memory, so it is used only beside draws.
        table = precise if is_exact else null.statistics.of_rows(z[np.newaxis])
        observed = Observed(table, precise)
        return calibrate(null, spec, observed, options, stop_early=stop_early).result(n)

    is_exact = bool(tails and tails.cover(spec))
    return Task(exact_seconds + (0 if is_exact else options.draws * null.seconds_per_draw), run)


def against_rows(
    z: Floats, rows: Floats, selection: SelectedStatistics, options: Options
) -> Task[Result]:
    """Rank `z` among `rows`, which were drawn under the null."""
    if rows.shape[1] != len(z) or not len(rows):
        raise invalid(("null_scores",), f"has shape {rows.shape}, but z has {len(z)} scores.")
    limits.require("coupled_pairs", len(z) ** 2 / 2, "null_scores")

    def run() -> Result:
        # `z` helps to estimate the correlations, so that it stays exchangeable with the rows.
        matrix, varies = correlation.of_columns(np.vstack([z, rows]))
        statistics = ScoreStatistics(matrix if varies.any() else None, selection)
        assumes = "Under the null, z is exchangeable with the rows of null_scores."
        null = HeldOutNull(None, assumes, statistics.of_rows, statistics.of_rows(rows))
        observed = Observed(statistics.of_rows(z[np.newaxis]), statistics.precisely(z))
        return calibrate(null, selection.spec, observed, options).result(len(z))

    return Task(rows.size * (1e-8 + 1e-10 * len(z)), run)
