"""The test of one set of scores, whose arguments have been checked."""

from collections.abc import Sequence

import numpy as np

from rareweak import limits, resources
from rareweak.arrays import Floats
from rareweak.calibration.calibrator import calibrate
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.null import Observed
from rareweak.calibration.options import Options
from rareweak.calibration.results import Result
from rareweak.data import SiteScores
from rareweak.errors import invalid
from rareweak.plans import Task
from rareweak.sets import correlation, ghc, scores
from rareweak.sets.ld import Ld, MatrixLd
from rareweak.sets.null import NormalNull, ScoreStatistics, has_burden
from rareweak.statistics import exact
from rareweak.statistics.registry import SPARSE_PARTS, Catalogue, SelectedStatistics

CATALOGUE = Catalogue(
    scores.COLUMNS,
    defaults=("hc", "ghc", "berk_jones", "min_p", "cauchy", "sum_of_squares"),
    combined=(*SPARSE_PARTS, "sum_of_squares"),
    withheld=("hc_star",),
)

_QUICK_SECONDS = 15


def select(names: Sequence[str] | None, z: SiteScores) -> SelectedStatistics:
    """The statistics to report of these scores."""
    selection = CATALOGUE.select(names)
    if has_burden(selection) and not z.is_signed:
        raise invalid(("statistics",), "has burden, but z has p-values without a direction.")
    return selection


def ld_of_matrix(matrix: Floats) -> Ld | None:
    """None if it is the identity."""
    if np.count_nonzero(matrix) == len(matrix):
        return None
    factoring = 1e-10 * len(matrix) ** 3
    if factoring > _QUICK_SECONDS:  # a quick one goes ahead, since it shows if the matrix is valid
        resources.require_time(factoring, "z", "Send fewer")
    return MatrixLd(matrix, correlation.factor(matrix))


def against_ld(
    z: Floats,
    ld: Ld | None,
    selection: SelectedStatistics,
    options: Options,
    *,
    weights: Floats | None = None,
    stop_early: bool,
) -> Task[Result]:
    """Test `z` against N(0, R). For independent scores, `ld` is None and `combined` is exact."""
    if ld is None:
        parts = tuple(each for each in selection.spec.combined if each.name in SPARSE_PARTS)
        selection = selection._replace(spec=selection.spec._replace(combined=parts))
    n, spec = len(z), selection.spec
    null = NormalNull(n, ld, selection, weights)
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
    limits.require("coupled_pairs", len(z) ** 2 / 2, "null_scores")

    def run() -> Result:
        # `z` helps to estimate the correlations, so that it stays exchangeable with the rows.
        matrix, varies = correlation.of_columns(np.vstack([z, rows]))
        pair_counts = ghc.count_pairs(matrix) if varies.any() else None
        weights = np.full(len(z), max(matrix.sum(), 1) ** -0.5)
        statistics = ScoreStatistics(selection, pair_counts, weights)
        assumes = "Under the null, z is exchangeable with the rows of null_scores."
        null = HeldOutNull(None, assumes, statistics.of_rows, statistics.of_rows(rows))
        observed = Observed(statistics.of_rows(z[np.newaxis]), statistics.precisely(z))
        return calibrate(null, selection.spec, observed, options).result(len(z))

    return Task(rows.size * (1e-8 + 1e-10 * len(z)), run)
