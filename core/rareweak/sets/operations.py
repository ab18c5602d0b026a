"""What the library does with a set of scores."""

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, limits, resources
from rareweak.arrays import Floats
from rareweak.calibration import calibrator
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.null import Null
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import Result
from rareweak.errors import InputError, invalid
from rareweak.sets import correlation as correlations
from rareweak.sets.null import SPEC, NormalNull, Statistics, surprises_of
from rareweak.sets.scores import COLUMNS
from rareweak.statistics import exact

MAX_SCORE = 1e6

_QUICK_SECONDS = 15


def test(
    z: ArrayLike,
    correlation: ArrayLike | None = None,
    *,
    null_scores: ArrayLike | None = None,
    independent: bool = False,
    **choices: Unpack[TestOptions],
) -> Result:
    """Test whether a few of the z-scores have a mean other than 0, in either direction.

    Args:
        z: Scores that are standard normal under the null.
        correlation: Their correlation matrix, such as LD. It may be singular.
        null_scores: In its place, rows of scores drawn under the null, among which `z` is ranked.
        independent: In its place, say that the scores are independent.
        choices: `seed`, `draws`, `level`, `calibration` and `smallest_p`.
    """
    options, scores = Options(**choices), checks.bounded(z, "z", 1, MAX_SCORE)
    if not len(scores):
        raise invalid(("z",), "is empty.")
    limits.require("observations", len(scores), "z")
    if (correlation is not None) + (null_scores is not None) + bool(independent) != 1:
        message = "Give exactly one of correlation, null_scores and independent."
        raise InputError(
            f"{message} Ignoring real LD gives many false positives.", ("correlation",)
        )
    if null_scores is not None:
        return _against_rows(
            scores, checks.bounded(null_scores, "null_scores", 2, MAX_SCORE), options
        )
    matrix = None if correlation is None else correlations.checked(correlation, len(scores))
    return against_matrix(scores, matrix, options, stop_early=False)


def against_matrix(
    z: Floats, matrix: Floats | None, options: Options, *, stop_early: bool
) -> Result:
    """`test` with checked arguments. None stands for the identity."""
    n = len(z)
    factoring = 0.0 if matrix is None else 1e-10 * n**3
    if factoring > _QUICK_SECONDS:  # otherwise first see whether the matrix is valid
        resources.require_time(factoring, "z", "Send fewer")
    null = NormalNull(n, matrix)
    is_exact = null.is_exact and options.calibration == "auto"
    if is_exact:
        resources.require_time(exact.seconds(n), "z", "Send fewer")
    return _test(z, null, null.measures, options, is_exact, stop_early)


def _against_rows(z: Floats, rows: Floats, options: Options) -> Result:
    if rows.shape[1] != len(z) or not len(rows):
        raise invalid(("null_scores",), f"has shape {rows.shape}, but z has {len(z)} scores.")
    limits.require("coupled_pairs", len(z) ** 2 / 2, "null_scores")
    # `z` helps to estimate the correlations, so that it stays exchangeable with the rows.
    matrix, varies = correlations.of_columns(np.vstack([z, rows]))
    measures = Statistics(matrix if varies.any() else None)
    assumes = "Under the null, z is exchangeable with the rows of null_scores."
    null = HeldOutNull(None, assumes, measures.of_rows, measures.of_rows(rows))
    return _test(z, null, measures, options, False, False)


def _test(
    z: Floats, null: Null, measures: Statistics, options: Options, is_exact: bool, stop_early: bool
) -> Result:
    precise = measures.precisely(surprises_of(z))
    if is_exact:
        table = np.array([[precise.get(column, 0.0) for column in range(COLUMNS)]])
    else:
        table = measures.of_rows(z[np.newaxis])
    return calibrator.test_own(
        null, SPEC, table, len(z), options, stop_early=stop_early, precise=precise
    )[0]
