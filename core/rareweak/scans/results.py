"""What a scan returns."""

from dataclasses import dataclass
from typing import Literal

from rareweak.calibration.results import Combined, Method, Provenance, StatisticResult
from rareweak.data import Join
from rareweak.frames import Record, Tabular


@dataclass(frozen=True, kw_only=True)
class SetResult(Tabular):
    """One set. If it is `untestable`, it has no statistics."""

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
    """Benjamini and Hochberg's adjustment of `combined`, over the sets that were tested."""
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

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return list(result["sets"])
