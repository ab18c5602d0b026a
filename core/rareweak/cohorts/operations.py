"""The test of a cohort, as users call it."""

from collections import Counter
from collections.abc import Sequence
from typing import Unpack

from numpy.typing import ArrayLike

from rareweak import limits
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import Options, TestOptions
from rareweak.cohorts.analysis import CohortSpec, SetAnalysis, analyse
from rareweak.cohorts.results import CohortResult
from rareweak.cohorts.study import Study, read_carriers
from rareweak.data import Genotypes, Labels, Strata, alleles
from rareweak.data.alleles import Counted
from rareweak.errors import invalid
from rareweak.plans import Task, planned
from rareweak.version import __version__


@planned
def test(
    x: Genotypes | ArrayLike,
    labels: Labels | ArrayLike | None = None,
    *,
    trait: ArrayLike | None = None,
    covariates: ArrayLike | None = None,
    offset: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    max_frequency: float | Sequence[float] | None = None,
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
    trait, covariates, offset : array, optional
        A quantitative trait in place of `labels`, and what to adjust for, by individual.
    weights : array of shape (sites,), optional
    max_frequency : float or list of float, optional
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
    checked, counted = Options(**options), alleles.to_count(x, counted)
    spec = CohortSpec.of(statistics, alternative, counted, max_frequency)
    study = Study(
        x, labels, trait=trait, strata=strata, covariates=covariates, offset=offset, weights=weights
    )
    columns, names, joins = study.cohort.choose_sites(sites)
    limits.require("sites", len(columns), "x")
    if names is not None and len(names) != len(columns):
        raise invalid(("sites",), f"has {len(names)} names, but x has {len(columns)} columns.")

    def name(site: int, is_other: bool) -> tuple[str | int, str | None]:
        return site if names is None else names[site], study.allele(int(columns[site]), is_other)

    def result(found: SetAnalysis) -> CohortResult:
        is_case = study.trait.is_case
        lost = Counter({"not in sites": study.cohort.x.shape[1] - len(columns)})
        lost.update(site.reason for site in found.dropped_sites)
        return CohortResult(
            found.sites_used,
            found.seed,
            __version__,
            found.widest.statistics,
            found.combined,
            found.calibration,
            cases=0 if is_case is None else int(is_case.sum()),
            controls=0 if is_case is None else int((~is_case).sum()),
            top_sites=found.widest.top_sites,
            dropped_sites=found.dropped_sites,
            note=found.note,
            counted_allele=alleles.DESCRIPTIONS[counted],
            joins=joins or None,
            inputs=study.cohort.inputs_without(lost) or None,
        )

    carriers = read_carriers(study.cohort.genotypes, columns)
    task = analyse(carriers, study.trait, spec, checked, name=name, weights=study.weights(columns))
    return task.then(result)
