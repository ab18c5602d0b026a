"""The test of a set of z-scores, as users call it."""

from collections.abc import Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from rareweak import checks, limits
from rareweak.calibration.options import Options, TestOptions
from rareweak.data import LabelledMatrix, LabelledVector
from rareweak.data.scores import join_scores
from rareweak.errors import InputError, invalid
from rareweak.plans import Task, planned, with_inputs
from rareweak.sets import correlation as correlations
from rareweak.sets.analysis import CATALOGUE, MAX_SCORE, against_matrix, against_rows
from rareweak.sets.results import SetsResult


@planned
def test(
    z: LabelledVector | ArrayLike,
    correlation: LabelledMatrix | ArrayLike | None = None,
    *,
    null_scores: LabelledMatrix | ArrayLike | None = None,
    independent: bool = False,
    statistics: Sequence[str] | None = None,
    **options: Unpack[TestOptions],
) -> Task[SetsResult]:
    """Test whether a few of the z-scores have a mean other than 0, in either direction.

    Give exactly one of `correlation`, `null_scores` and `independent`. If the scores and the
    matrix both have ids, they are matched by id, and sites that only one has are left out.

    Parameters
    ----------
    z : SiteScores or array of shape (sites,)
        Scores that are standard normal under the null.
    correlation : LabelledMatrix or array of shape (sites, sites), optional
        Their correlation matrix, such as LD. It may be singular.
    null_scores : LabelledMatrix or array of shape (rows, sites), optional
        Scores drawn under the null, among which `z` is ranked.
    independent : bool
        Say that the scores are independent.
    statistics : list of str, optional
        Which to report. The default is `hc`, `ghc`, `berk_jones`, `min_p` and `cauchy`.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    SetsResult
        Each statistic with its p-value; `combined`, the one p-value to report; and `joins`.

    References
    ----------
    Barnett, Mukherjee and Lin (2017), "The generalized higher criticism for testing SNP-set effects
    in genetic association studies", for `ghc`.

    Examples
    --------
    >>> from rareweak import sets
    >>> ld = [[1, 0.8, 0], [0.8, 1, 0.1], [0, 0.1, 1]]
    >>> sets.test([3.1, 2.7, -0.4], ld, seed=1).combined.reject
    True
    """
    z, correlation, null_scores, joins, inputs = join_scores(z, correlation, null_scores)
    checked, scores = Options(**options), checks.bounded(z, "z", 1, MAX_SCORE)
    selection = CATALOGUE.select(statistics)
    if not len(scores):
        raise invalid(("z",), "is empty.")
    limits.require("observations", len(scores), "z")
    if (correlation is not None) + (null_scores is not None) + bool(independent) != 1:
        message = "Give exactly one of correlation, null_scores and independent."
        raise InputError(
            f"{message} Ignoring real LD gives many false positives.", ("correlation",)
        )
    if null_scores is not None:
        rows = checks.bounded(null_scores, "null_scores", 2, MAX_SCORE)
        task = against_rows(scores, rows, selection, checked)
    else:
        matrix = None if correlation is None else correlations.checked(correlation, len(scores))
        task = against_matrix(scores, matrix, selection, checked, stop_early=False)
    return with_inputs(task.then(lambda result: SetsResult(**vars(result), joins=joins)), inputs)
