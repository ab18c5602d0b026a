"""One test for each of many sets of sites, such as every gene."""

from rareweak.data.masks import MaskedSets, in_masks
from rareweak.data.set_columns import SiteSet
from rareweak.scans.cohort import CohortScan, of_cohort
from rareweak.scans.plot import plot
from rareweak.scans.results import ScanResult, SetResult
from rareweak.scans.scores import ScoreScan, of_scores
from rareweak.scans.site_sets import in_regions, in_windows, named

__all__ = [
    "CohortScan",
    "MaskedSets",
    "ScanResult",
    "ScoreScan",
    "SetResult",
    "SiteSet",
    "in_masks",
    "in_regions",
    "in_windows",
    "named",
    "of_cohort",
    "of_scores",
    "plot",
]
