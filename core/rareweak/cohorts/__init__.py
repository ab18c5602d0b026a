"""Tests of a set of sites against cases and controls, or against a quantitative trait."""

from rareweak.cohorts.operations import test
from rareweak.cohorts.results import (
    CohortResult,
    DroppedSite,
    Estimate,
    MaskResult,
    TopSite,
    TraitSummary,
)

__all__ = [
    "CohortResult",
    "DroppedSite",
    "Estimate",
    "MaskResult",
    "TopSite",
    "TraitSummary",
    "test",
]
