"""What a scan returns."""

from dataclasses import dataclass
from typing import Literal

from rareweak.calibration.results import Combined, Method, Provenance, StatisticResult
from rareweak.cohorts.results import COMBINED, Estimate, TopSite, TraitSummary
from rareweak.data import Join
from rareweak.frames import Columns, Record, Tabular
from rareweak.scans import table


@dataclass(frozen=True, kw_only=True)
class SetResult(Tabular):
    """One set, for one trait and mask. If it is `untestable`, it has no statistics."""

    id: str
    status: Literal["ok", "incomplete", "untestable"]
    """`incomplete` was tested without some of its data; `note` says why."""
    chromosome: str | None = None
    start: int | None = None
    """Its first position, counted from 1."""
    end: int | None = None
    sites_used: int
    sites_dropped: int
    """Members that were not tested: absent, left out by a reader, constant, or without a score."""
    combined: Combined | None = None
    q_value: float | None = None
    """Benjamini and Hochberg's adjustment of `combined`, over its trait's tested sets."""
    bonferroni: float | None = None
    method: Method | None = None
    """Of `combined`."""
    draws: int | None = None
    """Plain draws made before it stopped."""
    leading_sites: list[str] | None = None
    """Up to three, the most significant first."""
    statistics: dict[str, StatisticResult] | None = None
    note: str | None = None
    """Why the status is not `ok`."""
    trait: str | None = None
    """Given if a cohort has several."""
    mask: str | None = None
    """Given with masks or cut-offs. The row of `combined` is the set's, and has its q-value."""
    best_mask: str | None = None
    """In that row: the mask whose statistics, effect, carriers and leading sites it repeats."""
    odds_ratio: Estimate | None = None
    """For labels: of one more minor allele in the burden."""
    effect: Estimate | None = None
    """For a quantitative trait: its change with one more minor allele in the burden."""
    carriers: int | None = None
    """The individuals with a minor allele at any of the sites."""
    case_carriers: int | None = None
    control_carriers: int | None = None
    top_sites: list[TopSite] | None = None
    """Of a cohort: the `leading_sites` in full."""
    sites_without_ld: int | None = None
    """Of scores: those of `sites_used`, if any, that enter `combined` by Bonferroni's bound."""
    sites_too_rare: int | None = None
    """Of scores: those of `sites_dropped`, if any, that have too few alleles."""

    @property
    def is_whole_set(self) -> bool:
        return self.mask in (None, COMBINED)

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return [table.row(result)]


@dataclass(frozen=True)
class ScanResult(Provenance, Tabular):
    """The answer to a scan; `n` is the number of sets that were tested."""

    level: float
    assumes: str
    sets: list[SetResult]
    joins: list[Join]
    """How the inputs were matched."""
    counted_allele: str | None = None
    """Of a cohort."""
    inflation: float | None = None
    """From the median `combined`: about 1 or less if all is well. Of several, the largest."""
    note: str | None = None
    """Given if the inflation is high, if scores were lost, or if the panel does not fit them."""
    traits: list[TraitSummary] | None = None
    """Of a cohort: who was tested for each, what was adjusted for, and its inflation."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return [table.row(each) for each in result["sets"]]

    @classmethod
    def table_columns(cls, result: Record, filled: list[str]) -> Columns:
        return table.columns(result, filled)
