"""The test of a cohort, as users call it."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from rareweak import limits
from rareweak.arrays import Ints
from rareweak.calibration.null import Alternative
from rareweak.calibration.options import Options
from rareweak.cohorts import blas
from rareweak.cohorts.analysis import CohortSpec, SetAnalysis, analyse
from rareweak.cohorts.options import CohortTestOptions, split
from rareweak.cohorts.results import BURDEN_FIELDS, CohortResult
from rareweak.cohorts.site_choice import SiteChoice
from rareweak.cohorts.study import CohortStudy
from rareweak.data import Genotypes, Join, Labels, alleles, joins
from rareweak.data.alleles import Counted
from rareweak.data.set_columns import SiteSet
from rareweak.errors import invalid
from rareweak.lazy import pl
from rareweak.plans import Task, planned
from rareweak.version import __version__


@planned
def test(
    x: Genotypes | ArrayLike,
    labels: Labels | ArrayLike | None = None,
    *,
    sites: Sequence[str] | None = None,
    max_frequency: float | Sequence[float] | None = None,
    statistics: Sequence[str] | None = None,
    alternative: Alternative = "two_sided",
    counted: Counted | None = None,
    **options: Unpack[CohortTestOptions],
) -> Task[CohortResult]:
    """Test whether any of a set's sites go with being a case, or with a quantitative trait.

    Containers from `rareweak.io` are joined by id, and arrays are taken in the order of the rows.
    An individual who lacks any value but a call is left out, and counted.

    Parameters
    ----------
    x : Genotypes or array of shape (individuals, sites)
        0/1, or dosages from 0 to 2. NaN or None is a missing call.
    labels : Labels or array of shape (individuals,), optional
        1 for each case and 0 for each control.
    sites : list of str, optional
        Names for the columns; or, where `x` has names, the ones to test.
    max_frequency : float or list of float, optional
        Cut-offs of the minor allele frequency. Each mask is tested at each.
    statistics : list of str, optional
        Which to report. The default is `hc`, `berk_jones`, `min_p`, `cauchy`, `magnetization`,
        `burden`, `skat` and `sum_of_squares`. The others are `skat_burden`; `truncated_product`;
        `centered`, which fits a model first; and `hc_star`, which reads discrete p-values as
        signal.
    alternative : {"two_sided", "greater", "less"}
        The direction for `magnetization` and `centered`; `greater` is more in the cases.
    counted : {"given", "minor"}, optional
        The allele that `magnetization` and the z-scores count. The default is `minor` for a
        genotype file that names its alleles, such as PLINK or VCF, and otherwise `given`.
    **options
        `seed`, `draws`, `level`, `calibration` and `smallest_p`, as in every test; and those below.

    Returns
    -------
    CohortResult
        Each statistic with its p-value; `combined`, the one p-value to report; the burden's odds
        ratio or effect; the leading sites; and in `trait`, who was tested and how.

    Other Parameters
    ----------------
    trait : Trait or array of shape (individuals,)
        A quantitative trait, in place of `labels`.
    strata : Strata or array of shape (individuals,)
        A group for each individual, such as a population.
    covariates : Covariates, data frame, mapping of columns, or array of rows
        Text becomes indicators, and collinear columns are dropped.
    offset : Trait, LocoPredictions or array of shape (individuals,)
        What another model predicts: the log odds, or the trait.
    condition_on : list of str
        Sites whose dosages become covariates. Those without names are named by their columns.
    keep, extract : PeopleIds, SiteIds or list of str
        The individuals and the sites to use.
    weights : SiteWeights or array of shape (sites,)
        For `burden` and `skat`, in place of the Beta(1, 25) density of the minor allele frequency.
    annotations : Annotations or list of str
        The category of each site.
    masks : Masks, mapping or str
        The categories of each mask, by its name; or SAIGE's spelling, such as "lof,missense;lof".
    adjust_for_sex : bool
        For sites on X and Y, where `x` gives sexes. It is on by default.
    adjust_for_mutation_count : bool
        It is on by default for a MAF. For any other `x`, the count is the sum of a row.
    keep_relatives : bool
        By default, one member is kept of each family that `x` links, unless there is an `offset`.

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
    of_study, of_sites, of_test = split(options)
    checked, counted = Options(**of_test), alleles.to_count(x, counted)
    spec = CohortSpec.of(statistics, alternative, counted, max_frequency)
    if labels is not None and options.get("trait") is not None:
        raise invalid(("trait",), "is in place of labels. A scan takes several traits.")
    if sites is None and all(
        each is None for each in of_sites.values()
    ):  # before any model is fitted
        limits.require("calls", math.prod(getattr(x, "shape", ())), "x")
    study = CohortStudy(x, labels, sites, of_study)
    trait, *others = study.traits
    if others:
        field = "trait" if labels is None else "labels"
        raise invalid((field,), "has several columns. A test takes one, and a scan several.")
    wanted, of_wanted = _wanted_sites(study.genotypes, sites)
    limits.require("sites", len(wanted), "x")
    choice = SiteChoice(study, [SiteSet("x", wanted)], spec, of_sites, by_set_id=False)
    columns, weights, masks = choice.of_set(0)

    def result(found: SetAnalysis) -> CohortResult:
        best, summary = found.best, trait.summary(columns)
        lost = Counter({"not in sites": study.genotypes.shape[1] - len(wanted)} | choice.left_out())
        lost.update(site.reason for site in found.dropped_sites)
        return CohortResult(
            found.sites_used,
            found.seed,
            __version__,
            best.statistics,
            found.combined,
            found.calibration,
            cases=summary.cases,
            controls=summary.controls,
            top_sites=best.top_sites,
            dropped_sites=found.dropped_sites,
            note=found.note,
            counted_allele=alleles.DESCRIPTIONS[counted],
            joins=study.joins + of_wanted or None,
            inputs=study.inputs(lost) + choice.inputs or None,
            **{name: getattr(best, name) for name in BURDEN_FIELDS},
            trait=summary,
            best_mask=best.mask if choice.has_masks else None,
            masks=[*filter(None, found.masks.values())] if choice.has_masks else None,
            empty_masks=[name for name, mask in found.masks.items() if mask is None] or None,
        )

    on_one_thread = blas.on_one_thread(len(study.genotypes))
    task = on_one_thread(analyse)(
        study.carriers(columns),
        trait.fitted(columns),
        spec,
        checked,
        name=lambda site, is_other: study.name(int(columns[site]), is_other),
        weights=weights,
        masks=masks,
    )
    return Task(task.seconds, on_one_thread(task.run)).then(result)


def _wanted_sites(genotypes: Genotypes, sites: Sequence[str] | None) -> tuple[Ints, list[Join]]:
    """`sites` chooses among genotypes that have names."""
    if not genotypes.shape[1]:
        raise invalid(("x",), "has no sites.")
    if genotypes.column_ids is None or sites is None:
        return np.arange(genotypes.shape[1]), []
    wanted = pl.Series(sites, dtype=pl.String).unique(maintain_order=True)
    places, join = joins.by_id("sites", wanted, "x", genotypes.column_ids)
    return np.sort(places[places >= 0]), [join]
