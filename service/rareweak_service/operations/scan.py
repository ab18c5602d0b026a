"""The scan, as a plan."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from rareweak import InputError, scans
from rareweak.calibration.options import TestOptions
from rareweak.errors import invalid, within
from rareweak_service.operations import joins
from rareweak_service.operations.cohort_data import View, cohort_of, matrix_of
from rareweak_service.operations.genomics import ALLELES, cohort_options
from rareweak_service.operations.joins import Join
from rareweak_service.readers.data import Labelled, listing, quoted
from rareweak_service.schemas.genomics import ScanJob
from rareweak_service.schemas.references import DatasetRef, reading

_OF_COHORTS = ("x", "labels", "strata", "statistics", "counted")
_OF_SCORES = ("z", "panel")


@dataclass(frozen=True)
class JoinedScanResult(scans.ScanResult):
    """The answer to a scan; `n` is the number of sets that were tested."""

    joins: list[Join]
    counted_allele: str | None = None


@dataclass(frozen=True)
class Scan:
    """The library's scan, with the account of its inputs."""

    inner: scans.CohortScan | scans.ScoreScan
    joins: list[Join]
    counted_allele: str | None = None

    @property
    def size(self) -> int:
        return self.inner.size

    @property
    def seconds(self) -> float:
        return self.inner.seconds

    def part(self, index: int) -> scans.SetResult:
        return self.inner.part(index)

    def finish(self, parts: list[scans.SetResult]) -> JoinedScanResult:
        result = vars(self.inner.finish(parts))
        return JoinedScanResult(**result, joins=self.joins, counted_allele=self.counted_allele)


def plan(job: ScanJob) -> Scan:
    """Of a cohort or of scores."""
    foreign = _OF_SCORES if job.z is None else _OF_COHORTS
    for name in foreign:
        if getattr(job, name) is not None:
            raise invalid((name,), "does not go with the rest: give x and labels, or z and panel.")
    if job.z is not None:
        return _of_scores(job)
    if job.x is None or job.labels is None:
        raise InputError("Give x and labels, or z.", ("x" if job.x is None else "labels",))
    cohort = cohort_of(job.x, job.labels, job.strata)
    names, options = _names(job, cohort.x.source), cohort_options(job, cohort)
    sets = _sets(job, names, cohort.x.source.sites)
    scan = scans.CohortScan(cohort.x, cohort.labels, sets, sites=names, **options)
    return Scan(scan, cohort.joins, ALLELES[options["counted"]])


def _of_scores(job: ScanJob) -> Scan:
    scores = reading("z", job.z.vector) if isinstance(job.z, DatasetRef) else Labelled(job.z)
    names, places, panel, reports = _names(job, scores), scores.sites, None, []
    if job.panel is not None:
        matrix = matrix_of(job.panel, "panel")
        if matrix.sites is None and joins.is_turned(names, matrix.columns, matrix.rows):
            matrix = matrix.transposed()
        if matrix.columns is None:
            panel, reports = View(matrix), [joins.by_position("z", "panel", len(names))]
        else:
            # An id that several variants have, such as the alleles of one, matches none of them.
            single = (ids.set(ids.is_duplicated(), None) for ids in (names, matrix.columns))
            columns, report = joins.by_id("z", next(single), "panel", next(single))
            panel, reports = View(matrix, columns=columns), [report]
            if places is None and matrix.sites is not None:
                places = matrix.sites.select(pl.all().gather(pl.Series(columns).replace(-1, None)))
    choices = {name: getattr(job, name) for name in TestOptions.__annotations__}
    sets = _sets(job, names, places)
    scan = scans.ScoreScan(
        scores.values, sets, panel=panel, independent=job.independent, sites=names, **choices
    )
    return Scan(scan, reports)


def _names(job: ScanJob, data: Labelled) -> Any:
    if data.columns is not None:
        if job.sites is not None:
            raise invalid(("sites",), "is for data without names; the sets choose a scan's sites.")
        return data.columns
    count = data.values.shape[-1]
    if job.sites is not None and len(job.sites) != count:
        raise invalid(("sites",), f"has {len(job.sites)} names, but the data have {count} sites.")
    return pl.Series(np.arange(count) if job.sites is None else job.sites).cast(pl.String)


def _sets(job: ScanJob, names: Any, places: pl.DataFrame | None) -> list[scans.SiteSet]:
    given = [name for name in ("sets", "regions", "windows") if getattr(job, name) is not None]
    if len(given) != 1:
        raise InputError("Give exactly one of sets, regions and windows.", tuple(given[1:2]))
    if job.sets is not None:
        found, have = (
            scans.named(_members(job.sets), names),
            f"The sites have names such as {listing(names[:3])}",
        )
    elif places is None:
        raise invalid((given[0],), "need positions, which PLINK, VCF and association files give.")
    else:
        chromosomes = places["chromosome"].fill_null("")
        genome = chromosomes.to_numpy().astype(str), places["position"].fill_null(0).to_numpy()
        have = f"The sites are on chromosomes {listing(chromosomes.unique(maintain_order=True))}"
        if windows := job.windows:
            found = within(
                "windows", lambda: scans.in_windows(*genome, windows.width, windows.step)
            )
        else:
            found = scans.in_regions(_regions(job.regions), *genome)
    if not any(np.size(each.sites) for each in found):
        raise invalid((given[0],), f"hold none of the data's sites. {have}.")
    return found


def _members(given: Any) -> dict[str, list[str]]:
    if isinstance(given, DatasetRef):
        return reading("sets", lambda: given.files.sets(given.column))
    members: dict[str, list[str]] = {}
    for index, each in enumerate(given):
        if members.setdefault(each.id, each.sites) is not each.sites:
            raise invalid(("sets", index, "id"), f"is {quoted(each.id)}, as an earlier one is.")
    return members


def _regions(given: Any) -> list[tuple[str, str, int, int]]:
    if isinstance(given, DatasetRef):
        return reading("regions", given.files.regions)
    return [(each.id, each.chromosome, each.start, each.end) for each in given]
