"""What a cohort test returns."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from rareweak.calibration.results import Combined, Interval, Result, StatisticResult
from rareweak.data import Join


@dataclass(frozen=True)
class TopSite:
    """One of the sites with the smallest p-values."""

    site: str | int
    """Its name; or its column, counted from 0, if the sites have no names."""
    z: float
    """Its stratified score. Positive means that cases have more of the counted allele."""
    p_value: float
    """Two-sided, from the exact law of its count in the cases."""
    log10_p: float
    adjusted_p_value: float
    """Family-wise: how often the best site of a permutation does as well."""
    called: int
    """The individuals with a call at this site."""
    allele: str | None = None
    """The one that is counted, where a genotype file names it."""
    _: KW_ONLY
    direction: Literal["higher", "lower"]
    """Of the trait, or of the risk, in those with more of the counted allele."""
    frequency: float
    """Of the minor allele."""
    carriers: int
    """Of the minor allele."""
    case_carriers: int | None = None
    control_carriers: int | None = None


@dataclass(frozen=True)
class Estimate:
    """An effect, with its 95% confidence interval."""

    value: float
    interval: Interval


@dataclass(frozen=True, kw_only=True)
class MaskResult:
    """The test of those sites of a set that one mask holds."""

    mask: str
    sites_used: int
    statistics: dict[str, StatisticResult]
    combined: Combined
    top_sites: list[TopSite]
    odds_ratio: Estimate | None = None
    """For labels: of one more minor allele in the burden."""
    effect: Estimate | None = None
    """For a quantitative trait: its change with one more minor allele in the burden."""
    carriers: int
    """The individuals with a minor allele at any of the sites."""
    case_carriers: int | None = None
    control_carriers: int | None = None


@dataclass(frozen=True)
class DroppedSite:
    """A site that can say nothing about the labels."""

    site: str | int
    reason: Literal["constant", "missing"]
    """It varies within no stratum that has both cases and controls; or it has no calls."""


@dataclass(frozen=True)
class CohortResult(Result):
    """The answer to a cohort test; `n` is the number of sites used."""

    cases: int
    controls: int
    top_sites: list[TopSite]
    dropped_sites: list[DroppedSite]
    note: str | None = None
    """Given if calls were left out to keep the test valid."""
    counted_allele: str = field(kw_only=True)
    joins: list[Join] | None = field(default=None, kw_only=True)
    """Where files were matched."""
