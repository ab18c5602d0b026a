"""The test of a cohort, as users call it."""

from collections.abc import Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from rareweak import limits
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import Options, TestOptions
from rareweak.cohorts.analysis import CohortSpec, Counted, of_calls
from rareweak.cohorts.groups import Groups, as_calls
from rareweak.cohorts.results import CohortResult
from rareweak.errors import invalid
from rareweak.plans import Task, planned


@planned
def test(
    x: ArrayLike,
    labels: ArrayLike,
    *,
    strata: ArrayLike | None = None,
    sites: Sequence[str] | None = None,
    statistics: Sequence[str] | None = None,
    alternative: Alternative = "two_sided",
    counted: Counted = "given",
    **options: Unpack[TestOptions],
) -> Task[CohortResult]:
    """Test whether a few sites differ between cases and controls, by permuting the labels.

    Parameters
    ----------
    x : array of shape (individuals, sites)
        0/1, or dosages 0/1/2. NaN or None is a missing call.
    labels : array of shape (individuals,)
        1 for each case and 0 for each control.
    strata : array of shape (individuals,), optional
        A group for each individual, such as a population. Labels are permuted within it.
    sites : list of str, optional
        Names for the columns.
    statistics : list of str, optional
        Which to report. The default is `hc`, `berk_jones`, `min_p`, `cauchy` and `magnetization`.
        `centered` fits a model first, and `hc_star` reads discrete p-values as signal, so those two
        are given only on request.
    alternative : {"two_sided", "greater", "less"}
        The direction for `magnetization` and `centered`; `greater` is more in the cases.
    counted : {"given", "minor"}
        The allele that `magnetization` and the z-scores count.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    CohortResult
        Each statistic with its p-value; `combined`, the one p-value to report; the leading sites;
        and the sites that could not be tested.

    Examples
    --------
    >>> import numpy as np
    >>> from rareweak import cohorts
    >>> labels = np.arange(200) < 100
    >>> x = np.zeros((200, 2))
    >>> x[:12, 0] = x[95:105, 1] = 1  # twelve cases carry the first site, and no control does
    >>> result = cohorts.test(x, labels, sites=["rs1", "rs2"], seed=1)
    >>> result.combined.reject, result.top_sites[0].site
    (True, 'rs1')
    """
    checked, spec = Options(**options), CohortSpec.of(statistics, alternative, counted)
    calls = as_calls(x)
    limits.require("sites", len(calls), "x")
    if sites is not None and len(sites) != len(calls):
        raise invalid(("sites",), f"has {len(sites)} names, but x has {len(calls)} columns.")
    groups = Groups.of(labels, strata, calls.shape[1])
    names = range(len(calls)) if sites is None else list(sites)
    return of_calls(calls, groups, names, spec, checked, stop_early=False)
