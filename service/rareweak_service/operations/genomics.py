"""The tests of one cohort, and of one set of scores."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rareweak import cohorts, limits, sets
from rareweak.calibration.results import Result
from rareweak.errors import invalid
from rareweak_service.operations import joins
from rareweak_service.operations.alignment import site_ids, square
from rareweak_service.operations.cohort_data import Cohort, cohort_of
from rareweak_service.operations.joins import Join
from rareweak_service.readers.data import quoted
from rareweak_service.schemas.genomics import CohortOptions, CohortTestRequest, SetsTestRequest

ALLELES = {"given": "as given in x", "minor": "the minor one among these individuals"}


@dataclass(frozen=True)
class SetsResult(Result):
    """The answer to a test of a set of scores."""

    joins: list[Join] | None = None
    """Where files were matched."""


@dataclass(frozen=True, kw_only=True)
class JoinedCohortResult(cohorts.CohortResult):
    """The answer to a cohort test; `n` is the number of sites used."""

    counted_allele: str
    joins: list[Join] | None = None
    """Where files were matched."""


def test_set(request: SetsTestRequest) -> SetsResult:
    """Test the scores that the matrix has too."""
    name = "correlation" if request.null_scores is None else "null_scores"
    z, ids, matrix, reports = request.z, site_ids(request.z), getattr(request, name), []
    matrix, others = square(matrix, name) if name == "correlation" else (matrix, site_ids(matrix))
    if name == "correlation" and others is not None and matrix.shape != (len(others),) * 2:
        raise invalid((name,), f"has shape {matrix.shape}, so is not square.")
    if ids is not None and others is not None:
        places, report = joins.by_id("z", ids, name, others)
        z, places, reports = z[places >= 0], places[places >= 0], [report]
        matrix = matrix[np.ix_(places, places)] if name == "correlation" else matrix[:, places]
    elif matrix is not None and (ids is not None or others is not None):
        reports = [joins.by_position("z", name, len(z))]
    if ids is not None and np.isnan(z).any():
        site = int(np.flatnonzero(np.isnan(request.z))[0])
        raise invalid(("z", site), f"is nan: {quoted(ids[site])} has no score. Remove it, or scan.")
    result = sets.test(z, **request.options("z") | {name: matrix})
    return SetsResult(**vars(result), joins=reports or None)


def test_cohort(request: CohortTestRequest) -> JoinedCohortResult:
    """Test the individuals that every input has."""
    cohort = cohort_of(request.x, request.labels, request.strata)
    source, names, reports = cohort.x.source, request.sites, cohort.joins
    columns = np.arange(cohort.x.shape[1])
    if source.columns is not None:
        if names is not None:
            wanted = pl.Series(names, dtype=pl.String).unique(maintain_order=True)
            places, report = joins.by_id("sites", wanted, "x", source.columns)
            columns, reports = np.sort(places[places >= 0]), [*reports, report]
        names = source.columns.gather(columns).to_list()
    limits.require("calls", cohort.x.shape[0] * len(columns), "x")
    x, options = cohort.x[:, columns], cohort_options(request, cohort)
    result = cohorts.test(x, cohort.labels, sites=names, **options)
    if source.sites is not None and names is not None:
        alleles = _counted_alleles(source.sites[columns], x, options["counted"])
        unique = dict(zip(names, alleles, strict=True))
        top = [
            dataclasses.replace(site, allele=unique[str(site.site)])
            if names.count(str(site.site)) == 1
            else site
            for site in result.top_sites
        ]
        result = dataclasses.replace(result, top_sites=top)
    return JoinedCohortResult(
        **vars(result), counted_allele=ALLELES[options["counted"]], joins=reports or None
    )


def cohort_options(request: CohortOptions, cohort: Cohort) -> dict[str, Any]:
    """The keywords that `cohorts.test` and `CohortScan` share."""
    given = {name: getattr(request, name) for name in CohortOptions.model_fields if name != "sites"}
    # Files differ in which allele they count, and the answer should not.
    counted = request.counted or ("given" if cohort.x.source.sites is None else "minor")
    options = given | {"strata": cohort.strata, "counted": counted}
    return {name: value for name, value in options.items() if value is not None}


def _counted_alleles(sites: pl.DataFrame, x: Any, counted: str) -> list[str]:
    is_swapped = np.ma.filled(x.mean(axis=0) > 1, False) & (counted == "minor")
    return sites["other"].zip_with(pl.Series(is_swapped), sites["counted"]).to_list()
