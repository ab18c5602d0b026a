"""The scan, as a plan."""

from typing import Any

from rareweak import InputError, data, scans
from rareweak.calibration.options import TestOptions
from rareweak.errors import invalid
from rareweak_service.operations.genomics import by_key, cohort_options
from rareweak_service.schemas.genomics import CohortOptions, ScanJob

_SHARED = ("sites", "statistics", *TestOptions.__annotations__)
_OF_COHORTS = (
    "x",
    *(name for name in CohortOptions.model_fields if name not in (*_SHARED, "alternative")),
)
_OF_SCORES = ("z", "panel", "positions")


def plan(job: ScanJob) -> scans.CohortScan | scans.ScoreScan:
    """Of a cohort or of scores."""
    for name in _OF_SCORES if job.z is None else _OF_COHORTS:
        if getattr(job, name) is not ScanJob.model_fields[name].default:
            raise invalid((name,), "does not go with the rest: give x and labels, or z and panel.")
    if job.z is not None:
        names = ("panel", "independent", "positions", *_SHARED)
        return scans.ScoreScan(job.z, _sets(job), **{name: getattr(job, name) for name in names})
    if job.x is None or (job.labels is None and job.trait is None):
        raise InputError("Give x and labels or trait, or z.", ("x" if job.x is None else "labels",))
    return scans.CohortScan(job.x, sets=_sets(job), **cohort_options(job))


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
        return data.GeneSets(by_key("sets", job.sets, "id", "sites"))
    return job.sets
