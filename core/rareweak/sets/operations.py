"""The test of a set of z-scores, as users call it."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks, limits
from rareweak.arrays import Floats, Ints
from rareweak.calibration.options import Options, TestOptions
from rareweak.calibration.results import Result
from rareweak.data import LabelledMatrix, LabelledVector, LeftOut, SiteScores
from rareweak.data.messages import quoted
from rareweak.data.origin import input_files
from rareweak.data.scores import JoinedScores, join_scores
from rareweak.data.vectors import MAX_SCORE
from rareweak.errors import InputError, invalid
from rareweak.plans import Task, planned, with_inputs
from rareweak.sets import analysis, bonferroni, rarity
from rareweak.sets.correlation import checked as checked_correlations
from rareweak.sets.correlation import doubt_of_squares
from rareweak.sets.omissions import NO_SCORE, TOO_RARE, Omissions, left_out, sentences, without_ld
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
    So are scores that their file shows to rest on too few alleles, unless there are `null_scores`.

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
        Which to report. The default is `hc`, `ghc`, `berk_jones`, `min_p`, `cauchy` and
        `sum_of_squares`. `burden` needs scores of the alleles that the matrix counts.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    SetsResult
        Each statistic with its p-value; `combined`, the one p-value to report; and a `note`.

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
    given, checked = SiteScores.of(z), Options(**options)
    selection = analysis.select(statistics, given)
    if not len(given):
        raise invalid(("z",), "is empty.")
    if (correlation is not None) + (null_scores is not None) + bool(independent) != 1:
        message = "Give exactly one of correlation, null_scores and independent."
        raise InputError(
            f"{message} Ignoring real LD gives many false positives.", ("correlation",)
        )
    name, matrix = (
        ("correlation", correlation) if null_scores is None else ("null_scores", null_scores)
    )
    omissions = Omissions(given)
    joined = join_scores(given, matrix, name, omissions.is_kept)
    _require_scores(given, omissions.having(NO_SCORE, joined.members))
    if null_scores is None:  # those have the scores' own law, normal or not
        omissions.add(TOO_RARE, rarity.assess(given).is_too_rare)
    kept = omissions.kept(joined.members)
    is_placed = np.ones(len(kept), np.bool_) if joined.places is None else joined.places[kept] >= 0
    sites, others = kept[is_placed], kept[~is_placed]
    if not len(sites):
        reason = omissions.note(given, joined.members) or "Every id is repeated."
        raise invalid(("z",), f"has no score that can be tested. {reason}")
    limits.require("observations", len(sites), "z")
    scores, ld, doubt = given.values[sites], None, None
    if null_scores is not None:
        task = analysis.against_rows(scores, _rows(joined, sites, len(given)), selection, checked)
    else:
        if correlation is not None:
            correlations = _correlations(joined, sites, len(given))
            doubt = doubt_of_squares(correlations, getattr(correlation, "origin", None))
            ld = analysis.ld_of_matrix(correlations)
        task = analysis.against_ld(scores, ld, selection, checked, stop_early=False)
    outside = np.setdiff1d(np.flatnonzero(omissions.is_kept), kept, assume_unique=True)
    lost = omissions.note(given, joined.members), left_out(given, outside, f"not in {name}")
    note = sentences(*lost, without_ld(given, others), doubt)

    def completed(result: Result) -> SetsResult:
        combined = bonferroni.widened(
            result.combined, len(sites), given.values[others], checked.level
        )
        fields: dict[str, Any] = vars(result) | {"n": len(kept), "combined": combined}
        return SetsResult(**fields, joins=[joined.join] if joined.join else None, note=note)

    inputs = input_files(
        "z", z, LeftOut("sites", f"not in {name}", len(outside)), *omissions.left_out()
    )
    unused = LeftOut("sites", "not in z", joined.join.only_second if joined.join else 0)
    return with_inputs(task.then(completed), inputs + input_files(name, matrix, unused))


def _require_scores(z: SiteScores, unscored: Ints) -> None:
    if len(unscored):
        site = int(unscored[0])
        which = "" if z.ids is None else f": {quoted(z.ids[site])} has no score"
        raise invalid(("z", site), f"is nan{which}. Remove it, or scan.")


def _correlations(joined: JoinedScores, sites: Ints, count: int) -> Floats:
    """Of these `sites`, among `count` scores."""
    if joined.places is None:
        whole = checked_correlations(joined.matrix, count)
        return whole if len(sites) == count else whole[np.ix_(sites, sites)]
    places = joined.places[sites]
    return checked_correlations(joined.matrix[np.ix_(places, places)], len(sites))


def _rows(joined: JoinedScores, sites: Ints, count: int) -> Floats:
    """The null scores of these `sites`, among `count` scores."""
    rows = checks.numeric(joined.matrix, "null_scores", 2)
    if not len(rows) or (joined.places is None and rows.shape[1] != count):
        raise invalid(("null_scores",), f"has shape {rows.shape}, but z has {count} scores.")
    columns = sites if joined.places is None else joined.places[sites]
    return checks.bounded(rows.take(columns, axis=1), "null_scores", 2, MAX_SCORE)
