"""What a cohort test returns."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

from rareweak.calibration.results import Combined, Interval, Result, StatisticResult
from rareweak.data import Join, LeftOut
from rareweak.frames import LATER, Record

COMBINED = "combined"
"""The `mask` of the row that is for all of a set's masks together."""

BURDEN_FIELDS = ("odds_ratio", "effect", "carriers", "case_carriers", "control_carriers")


@dataclass(frozen=True)
class TopSite:
    """One of the sites with the smallest p-values."""

    site: str | int
    """Its name; or its column, counted from 0, if the sites have no names."""
    z: float
    """Its score. Positive means that the counted allele goes with cases, or higher values."""
    p_value: float
    """Two-sided, from the exact law of its score or by the saddlepoint."""
    log10_p: float
    adjusted_p_value: float
    """Family-wise: how often the best site of a null draw does as well."""
    called: int
    """The individuals with a call at this site."""
    allele: str | None = None
    """The one that is counted, where a genotype file names it."""
    _: KW_ONLY
    direction: Literal["higher", "lower"] | None = None
    """Of the trait, or of the risk, in those with more of the counted allele."""
    frequency: float | None = None
    """Of the minor allele."""
    carriers: int | None = None
    """Of the minor allele. Only results that an earlier version stored lack these three."""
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
    """A site that can say nothing about the trait."""

    site: str | int
    reason: Literal["constant", "missing"]
    """It does not vary beyond what the strata and covariates explain; or it has no calls."""


@dataclass(frozen=True, kw_only=True)
class TraitSummary:
    """Who was tested for one trait, and what was adjusted for."""

    name: str | None = None
    """Given if there may be several."""
    individuals: int
    cases: int | None = None
    controls: int | None = None
    left_out: list[LeftOut]
    """The other rows of `x`, by reason."""
    covariates: list[str]
    """Those in the null model. Text has become indicators, such as `centre=Oslo`."""
    collinear: list[str]
    """Those that were dropped, as they add nothing to the ones before."""
    adjustments: list[str]
    """A sentence for each thing that was done about sex, mutation count, relatives or the fit."""
    inflation: float | None = None
    """Of a scan."""


@dataclass(frozen=True, kw_only=True)
class CohortResult(Result):
    """The answer to a cohort test; `n` is the number of sites used.

    With masks, `combined` is over them all, and the statistics, sites and effect are `best_mask`'s.
    """

    cases: int | None = None
    """For labels."""
    controls: int | None = None
    top_sites: list[TopSite]
    dropped_sites: list[DroppedSite]
    note: str | None = None
    """Given if calls were left out to keep the test valid."""
    counted_allele: str
    joins: list[Join] | None = None
    """Where files were matched."""
    odds_ratio: Estimate | None = None
    """For labels: of one more minor allele in the burden."""
    effect: Estimate | None = None
    """For a quantitative trait: its change with one more minor allele in the burden."""
    carriers: int | None = None
    """The individuals with a minor allele at any of the sites."""
    case_carriers: int | None = None
    control_carriers: int | None = None
    trait: TraitSummary | None = None
    best_mask: str | None = None
    """The one with the smallest `combined`."""
    masks: list[MaskResult] | None = None
    """Given with masks or cut-offs."""
    empty_masks: list[str] | None = None
    """Those without a site that can be tested."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        """Each `combined` has the effect and the carriers. With masks, each has its own rows."""

        def rows(tested: Record, mask: str | None) -> list[Record]:
            *statistics, combined = Result.table_rows(tested)
            burden = {name: tested.get(name) for name in BURDEN_FIELDS}
            last = combined | {LATER: {"mask": mask} | burden}
            return [*(row | {LATER: {"mask": mask}} for row in statistics), last]

        if not (masks := result.get("masks")):
            return rows(result, None)
        return [
            *(row for each in masks for row in rows(each, each["mask"])),
            rows(result, COMBINED)[-1],
        ]
