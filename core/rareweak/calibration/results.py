"""What tests return. The service sends these same objects as JSON."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from rareweak.frames import Record, Tabular
from rareweak.inputs import InputFile

Method: TypeAlias = Literal[
    "exact", "simulation", "exchangeable", "permutation", "held_out", "splitting", "bonferroni"
]


@dataclass(frozen=True)
class Interval:
    """A 95% interval for the Monte Carlo error of a p-value; a point if there is none."""

    low: float
    high: float


@dataclass(frozen=True)
class PValue(Tabular):
    """A p-value, with its error and the method that made it."""

    p_value: float
    """Never 0: one too small for a double is given as the smallest positive double."""
    log10_p: float
    """Stays right where `p_value` underflows."""
    method: Method
    interval: Interval
    at_floor: bool
    """Whether `p_value` is only an upper bound."""
    draws: int
    """The null draws behind this p-value; 0 if it is exact."""


@dataclass(frozen=True)
class StatisticResult(PValue):
    """One statistic and its p-value."""

    value: float


@dataclass(frozen=True)
class Combined(PValue):
    """The smallest of the p-values, calibrated for having looked at them all."""

    reject: bool
    """Whether `p_value` is at most `level`."""


@dataclass(frozen=True)
class Calibration:
    """Where the null distribution came from, and how far it can be trusted."""

    draws: int
    """Null draws made; where rows stop early, the most that any row took."""
    sampler: str
    """What made the draws; `none` if every p-value is exact."""
    certified: bool
    """Whether the draws are exact, or come from chains shown to forget their start."""
    r_hat: float
    """Agreement between chains: 1 is perfect, and is also given where there are no chains."""
    effective_draws: int
    """The number of independent draws that would be as precise."""
    assumes: str
    """What must be true for the p-values to be valid."""


@dataclass(frozen=True)
class Inference(Tabular):
    """The p-values of one data set."""

    statistics: dict[str, StatisticResult]
    combined: Combined

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        named = result["statistics"] | {"combined": result["combined"]}
        return [{"statistic": name, **fields} for name, fields in named.items()]


@dataclass(frozen=True)
class Provenance:
    """What it takes to repeat a result."""

    n: int
    """The number of sites."""
    seed: int
    """The same request with this seed gives the same answer."""
    version: str
    inputs: list[InputFile] | None = field(default=None, kw_only=True)
    """Given if files were read: what was used of each, and what was left out."""


@dataclass(frozen=True)
class Result(Inference, Provenance):
    """The answer to one test."""

    calibration: Calibration


@dataclass(frozen=True)
class Row(Inference):
    """The answer for one row of a batch."""

    q_value: float
    """The Benjamini-Hochberg adjustment of `combined` over the rows."""


@dataclass(frozen=True)
class BatchResult(Provenance, Tabular):
    """The answers to a batch of tests, in the order of its rows."""

    rows: list[Row]
    calibration: Calibration

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        if names := result.get("row_names"):
            return [{"id": name, **row} for name, row in zip(names, result["rows"], strict=True)]
        return list(result["rows"])
