"""What a power study returns."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from rareweak.calibration.results import Calibration, Interval, Provenance
from rareweak.frames import Record, Tabular


@dataclass(frozen=True)
class Power:
    """The chance of rejecting."""

    value: float
    interval: Interval
    """At 95%, counting the error of a simulated critical value. A point, if the power is exact."""


Powers: TypeAlias = dict[str, Power]


@dataclass(frozen=True)
class Solution:
    """How a cell's coordinate was found from `target_power`."""

    coordinate: str
    reached: bool
    """If not, no signal gives that power, and the cell is the largest one tried."""
    interval: Interval
    """Where the two ends of the power's interval reach the target."""


@dataclass(frozen=True)
class Cell(Tabular):
    """One signal, and the power of each statistic and of `combined` against it."""

    power: Powers
    certified: bool
    """Whether its data sets were exact draws, or came from chains shown to forget their start."""
    signals: int | None = None
    strength: float | None = None
    sparsity_exponent: float | None = None
    """signals = n^(1 - this). Like the next, it is left out where it would be infinite."""
    strength_exponent: float | None = None
    """tanh(strength) = n^-this."""
    beta: float | None = None
    r: float | None = None
    """`mu` for Curie-Weiss rows; left out for a family that has neither."""
    size: Powers | None = None
    """Given where the null changes with r."""
    solution: Solution | None = None


@dataclass(frozen=True)
class BoundaryPoint:
    """In `sparsity_exponent` and `strength_exponent`, or in `beta` and `r`."""

    sparsity: float
    strength: float


@dataclass(frozen=True)
class PowerResult(Provenance, Tabular):
    """The answer to a power study."""

    kind: Literal["ising_power", "mixture_power"]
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
    """Of the null; `certified` is false also if it is false for any cell."""

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return list(result["cells"])
