"""The keywords that a cohort's test and its scan share."""

from typing import Any

from rareweak.calibration.options import TestOptions
from rareweak.cohorts.site_choice import SiteOptions
from rareweak.cohorts.study import StudyOptions


class CohortTestOptions(StudyOptions, SiteOptions, TestOptions, total=False):
    """`cohorts.test` describes them."""


def split(options: CohortTestOptions) -> tuple[StudyOptions, SiteOptions, TestOptions]:
    """Any that is unknown goes to the last, which `Options` then refuses."""
    rest: Any = dict(options)
    groups: Any = (
        {name: rest.pop(name) for name in kind.__annotations__ if name in rest}
        for kind in (StudyOptions, SiteOptions)
    )
    of_study, of_sites = groups
    return of_study, of_sites, rest
