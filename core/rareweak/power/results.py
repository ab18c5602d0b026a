"""What a power study returns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from rareweak.calibration.results import Calibration, Interval, Provenance
from rareweak.frames import Columns, Record, Tabular

COORDINATES: dict[str, Columns] = {
    "ising_power": {
        "signals": int,
        "strength": float,
        "sparsity_exponent": float,
        "strength_exponent": float,
    },
    "mixture_power": {"beta": float, "r": float},
    "cohort_power": {
        "causal": int,
        "odds_ratio": float,
        "effect": float,
        "individuals": int,
        "cases": int,
        "controls": int,
    },
}
"""The fields that identify a cell, in each kind of study."""


@dataclass(frozen=True)
class Power:
    """The probability that a test rejects."""

    value: float
    interval: Interval
    """A 95% interval, with the error of a simulated critical value; a point if power is exact."""


Powers: TypeAlias = dict[str, Power]


@dataclass(frozen=True)
class Solution:
    """How a cell's coordinate was found from `target_power`."""

    coordinate: str
    """The name of the coordinate that was searched for."""
    reached: bool
    """Whether any signal gives the target power. If not, the cell is the largest one tried."""
    interval: Interval
    """The coordinates at which the two ends of the power's interval reach the target."""


@dataclass(frozen=True)
class Cell(Tabular):
    """One signal, and the power of each statistic and of `combined` against it."""

    power: Powers
    certified: bool
    """Whether its data sets were exact draws, or came from chains shown to forget their start."""
    signals: int | None = None
    """For an Ising model: the number of sites with signal."""
    strength: float | None = None
    """For an Ising model: what is added to the field of each of those sites."""
    sparsity_exponent: float | None = None
    """The a in signals = n^(1 - a); left out where it would be infinite."""
    strength_exponent: float | None = None
    """The b in tanh(strength) = n^-b; left out where it would be infinite."""
    beta: float | None = None
    """Each observation is a signal with probability n^-beta. In a cohort, causal = n^(1 - beta)."""
    r: float | None = None
    """For a mixture: its `r`, or `mu` for Curie-Weiss rows; left out if it has neither.
    In a cohort, the causal sites' mean squared z-score is 2 r log n."""
    size: Powers | None = None
    """How often each test rejects with no signal, if this cell's r has a null of its own."""
    solution: Solution | None = None
    causal: int | None = None
    """For a cohort: the number of causal sites."""
    odds_ratio: float | None = None
    """For cases and controls: of each allele at a causal site."""
    effect: float | None = None
    """For a quantitative trait: of each such allele, in standard deviations of the rest."""
    individuals: int | None = None
    cases: int | None = None
    controls: int | None = None
    beta_star: float | None = None
    """For a cohort: the sparse-mixture boundary at its `r`. With many independent sites, a `beta`
    below this is detectable."""


@dataclass(frozen=True)
class BoundaryPoint:
    """A point of the detection boundary: in the two exponents, or in `beta` and `r`."""

    sparsity: float
    strength: float


@dataclass(frozen=True)
class PowerResult(Provenance, Tabular):
    """The answer to a power study."""

    kind: Literal["ising_power", "mixture_power", "cohort_power"]
    level: float
    method: Literal["exact", "simulation"]
    replicates: int
    """Data sets simulated for each cell; 0 if the power is exact."""
    cells: list[Cell]
    """One for each pair of a sparsity and a strength. The strength varies faster."""
    size: Powers
    """How often each test rejects when there is no signal."""
    boundary: list[BoundaryPoint]
    """What can be detected as n grows. Empty where no theorem says."""
    calibration: Calibration
    """How the null was found. Its `certified` is false also if that of any cell is."""
    axes: list[str] | None = None
    """The two fields of a cell that are the sparsity and the strength, as they were given."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return list(result["cells"])

    @classmethod
    def table_columns(cls, result: Record, filled: list[str]) -> Columns:
        """Those that identify a row come first. An exponent has its column even if infinite."""
        is_ising = result["kind"] == "ising_power"
        first = {k: v for k, v in COORDINATES[result["kind"]].items() if is_ising or k in filled}
        return first | dict.fromkeys(name for name in filled if name not in first)
