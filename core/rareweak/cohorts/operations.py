"""The test of a cohort, as users call it."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import Any, Unpack

from numpy.typing import ArrayLike

from rareweak import limits
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import Options, TestOptions
from rareweak.cohorts.analysis import CohortSpec, of_calls
from rareweak.cohorts.groups import Groups, as_calls
from rareweak.cohorts.results import CohortResult, TopSite
from rareweak.data import Genotypes, Labels, Strata, alleles
from rareweak.data.alleles import Counted
from rareweak.data.cohort import join_cohort
from rareweak.data.container import Container
from rareweak.errors import invalid
from rareweak.plans import Task, planned


@planned
def test(
    x: Genotypes | ArrayLike,
    labels: Labels | ArrayLike,
    *,
    strata: Strata | ArrayLike | None = None,
    sites: Sequence[str] | None = None,
    statistics: Sequence[str] | None = None,
    alternative: Alternative = "two_sided",
    counted: Counted | None = None,
    **options: Unpack[TestOptions],
) -> Task[CohortResult]:
    """Test whether a few sites differ between cases and controls, by permuting the labels.

    Containers from `rareweak.io` are joined by id, and individuals that any of them lacks are left
    out. Arrays are taken in the order of the rows.

    Parameters
    ----------
    x : Genotypes or array of shape (individuals, sites)
        0/1, or dosages 0/1/2. NaN or None is a missing call.
    labels : Labels or array of shape (individuals,)
        1 for each case and 0 for each control.
    strata : Strata or array of shape (individuals,), optional
        A group for each individual, such as a population. Labels are permuted within it.
    sites : list of str, optional
        Names for the columns; or, where `x` has names, the ones to test.
    statistics : list of str, optional
        Which to report. The default is `hc`, `berk_jones`, `min_p`, `cauchy` and `magnetization`.
        `centered` fits a model first, and `hc_star` reads discrete p-values as signal, so those two
        are given only on request.
    alternative : {"two_sided", "greater", "less"}
        The direction for `magnetization` and `centered`; `greater` is more in the cases.
    counted : {"given", "minor"}, optional
        The allele that `magnetization` and the z-scores count. The default is `minor` for a
        genotype file that names its alleles, such as PLINK or VCF, and otherwise `given`.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test.

    Returns
    -------
    CohortResult
        Each statistic with its p-value; `combined`, the one p-value to report; the leading sites;
        the sites that could not be tested; and `joins`, which says how the inputs were matched.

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
    checked = Options(**options)
    spec = CohortSpec.of(statistics, alternative, alleles.to_count(x, counted))
    if not any(isinstance(given, Container) for given in (x, labels, strata)):
        return _of_arrays(x, labels, strata, sites, spec, checked)
    cohort = join_cohort(x, labels, strata)
    columns, names, joins = cohort.choose_sites(sites)
    limits.require("calls", cohort.x.shape[0] * len(columns), "x")
    calls, variants = cohort.x[:, columns], cohort.genotypes.variants

    def with_allele(top: TopSite) -> TopSite:
        if variants is None or names is None or names.count(top.site) != 1:
            return top
        place = names.index(top.site)
        variant = variants.row(int(columns[place]), named=True)
        allele = alleles.counted_allele(variant, calls[:, place], spec.counted)
        return dataclasses.replace(top, allele=allele)

    def with_files(result: CohortResult) -> CohortResult:
        top_sites = [with_allele(top) for top in result.top_sites]
        lost = Counter({"not in sites": cohort.x.shape[1] - len(columns)})
        lost.update(site.reason for site in result.dropped_sites)
        inputs = cohort.inputs_without(lost) or None
        return dataclasses.replace(result, top_sites=top_sites, joins=joins or None, inputs=inputs)

    return _of_arrays(calls, cohort.labels, cohort.strata, names, spec, checked).then(with_files)


def _of_arrays(
    x: Any,
    labels: Any,
    strata: Any,
    sites: Sequence[str] | None,
    spec: CohortSpec,
    options: Options,
) -> Task[CohortResult]:
    calls = as_calls(x)
    limits.require("sites", len(calls), "x")
    limits.require("calls", calls.size, "x")
    if sites is not None and len(sites) != len(calls):
        raise invalid(("sites",), f"has {len(sites)} names, but x has {len(calls)} columns.")
    groups = Groups.of(labels, strata, calls.shape[1])
    names = range(len(calls)) if sites is None else list(sites)
    return of_calls(calls, groups, names, spec, options, stop_early=False)
