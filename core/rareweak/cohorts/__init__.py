"""Tests of cases against controls over a set of sites, calibrated by permuting the labels."""

from rareweak.cohorts.operations import test
from rareweak.cohorts.results import CohortResult, DroppedSite, TopSite

__all__ = ["CohortResult", "DroppedSite", "TopSite", "test"]
