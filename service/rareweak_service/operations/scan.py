"""The scan, as a plan."""

from typing import Any

from rareweak import InputError, data, scans
from rareweak.calibration.options import TestOptions
from rareweak.data.messages import quoted
from rareweak.errors import invalid
from rareweak_service.schemas.genomics import CohortOptions, ScanJob

_OF_COHORTS = ("x", "labels", "strata", "statistics", "counted")
_OF_SCORES = ("z", "panel")


def plan(job: ScanJob) -> scans.CohortScan | scans.ScoreScan:
    """Of a cohort or of scores."""
    for name in _OF_SCORES if job.z is None else _OF_COHORTS:
        if getattr(job, name) is not None:
            raise invalid((name,), "does not go with the rest: give x and labels, or z and panel.")
    if job.z is not None:
        names = ("panel", "independent", "sites", *TestOptions.__annotations__)
        return scans.ScoreScan(job.z, _sets(job), **{name: getattr(job, name) for name in names})
    if job.x is None or job.labels is None:
        raise InputError("Give x and labels, or z.", ("x" if job.x is None else "labels",))
    options = {name: getattr(job, name) for name in CohortOptions.model_fields}
    return scans.CohortScan(job.x, job.labels, _sets(job), **options)


def _sets(job: ScanJob) -> Any:
    given = [name for name in ("sets", "regions", "windows") if getattr(job, name) is not None]
    if len(given) != 1:
        raise InputError("Give exactly one of sets, regions and windows.", tuple(given[1:2]))
    if job.flank and job.regions is None:
        raise invalid(("flank",), "widens regions, so does not go with sets or windows.")
    if job.windows:
        return data.SlidingWindows(job.windows.width, job.windows.step)
    if (regions := job.regions) is not None:
        if isinstance(regions, list):
            regions = data.Regions([(r.id, r.chromosome, r.start, r.end) for r in regions])
        return regions.flanked(job.flank or 0)
    if isinstance(job.sets, list):
        members: dict[str, list[str]] = {}
        for index, each in enumerate(job.sets):
            if members.setdefault(each.id, each.sites) is not each.sites:
                raise invalid(("sets", index, "id"), f"is {quoted(each.id)}, as an earlier one is.")
        return data.GeneSets(members)
    return job.sets
