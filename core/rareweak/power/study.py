"""What all power studies share: a grid of cells, or a search along one of its axes."""

import abc
import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypedDict

from numpy.typing import ArrayLike

from rareweak import checks, limits
from rareweak.calibration.options import CalibrationMode, Options
from rareweak.calibration.results import Interval
from rareweak.calibration.seeds import REPLICATES, SeedSequence, seed_or_fresh
from rareweak.errors import InputError, invalid
from rareweak.power.results import Cell, Power, PowerResult, Solution
from rareweak.version import __version__

DEFAULT_REPLICATES = 1000
MAX_REPLICATES = 1_000_000

_SMALLEST_LEVEL = 1e-8
_CELLS_IN_A_SEARCH = 35


class PowerOptions(TypedDict, total=False):
    """The options of every power study, which `of_ising` describes."""

    replicates: int
    level: float
    seed: int | None
    calibration: CalibrationMode
    target_power: float | None
    statistic: str


class Axis(NamedTuple):
    """One coordinate of the grid. Its `values` are None if it is searched for a target power."""

    name: str
    values: Sequence[Any] | None
    search_grid: Sequence[float]
    """The values that a search tries before it bisects, from the least signal to the most."""
    bisections: int = 12


def axis_values(values: ArrayLike, name: str, low: float, high: float) -> list[float]:
    """One or more numbers in a range."""
    array = checks.numeric(values, name, 1)
    if not len(array):
        raise invalid((name,), "is empty.")
    limits.require("cells", len(array), name)
    rule = f"it must be from {low:g} to {high:g}."
    checks.require((array >= low) & (array <= high), array, name, rule)
    return list(map(float, array))


class PowerStudy(abc.ABC):
    """A power study, as a `Plan` with one part for each cell of its grid."""

    def __init__(
        self,
        *,
        replicates: int = DEFAULT_REPLICATES,
        level: float = 0.05,
        seed: int | None = None,
        calibration: CalibrationMode = "auto",
        target_power: float | None = None,
        statistic: str = "combined",
    ) -> None:
        self.replicates = checks.integer(replicates, "replicates", 1, MAX_REPLICATES)
        checks.number(checks.proportion(level, "level"), "level", _SMALLEST_LEVEL, 1)
        self.options = Options(seed_or_fresh(seed), level=level, calibration=calibration)
        self._seed = seed_or_fresh(self.options.seed)
        self._target = (
            None if target_power is None else checks.proportion(target_power, "target_power")
        )
        self._statistic = statistic

    def _set_axes(self, axes: Sequence[Axis], statistics: Sequence[str]) -> None:
        """Check the axes against `target_power`, and list the cells. The sparsity comes first."""
        checks.choice(self._statistic, "statistic", [*statistics, "combined"])
        self._axes = axes
        missing = [axis.name for axis in self._axes if axis.values is None]
        if self._target is None and missing:
            raise InputError(
                f"Give values of {missing[0]}, or a target_power for which to find it.",
                ("target_power",),
            )
        if self._target is not None and len(missing) != 1:
            problem = f"needs values of {axes[0].name} or of {axes[1].name}, and finds the other."
            raise invalid(("target_power",), problem)
        columns = [axis.values or [None] for axis in self._axes]
        limits.require("cells", math.prod(map(len, columns)))
        self._points = list(itertools.product(*columns))

    @abc.abstractmethod
    def _cell(self, point: tuple[Any, ...], seeds: SeedSequence) -> Cell:
        """`point` has a value on each axis."""

    @abc.abstractmethod
    def _seconds_per_cell(self) -> float: ...

    @abc.abstractmethod
    def _summary(self, parts: list[Cell], seeds: SeedSequence) -> dict[str, Any]:
        """The fields of the result that depend on the kind of study."""

    @property
    def size(self) -> int:
        return len(self._points)

    @property
    def seconds(self) -> float:
        return self._seconds_per_cell() * (1 if self._target is None else _CELLS_IN_A_SEARCH)

    def part(self, index: int) -> Cell:
        point, seeds = self._points[index], self._seeds(1 + index)
        if self._target is None:
            return self._cell(point, seeds)
        place = point.index(None)
        before, after = point[:place], point[place + 1 :]
        return self._search(self._axes[place], lambda at: self._cell((*before, at, *after), seeds))

    def finish(self, parts: list[Cell]) -> PowerResult:
        summary = self._summary(parts, self._seeds(0))
        replicates = 0 if summary["method"] == "exact" else self.replicates
        if not all(cell.certified for cell in parts):
            summary["calibration"] = dataclasses.replace(summary["calibration"], certified=False)
        return PowerResult(
            seed=self._seed,
            version=__version__,
            level=self.options.level,
            replicates=replicates,
            cells=parts,
            **summary,
        )

    def _seeds(self, index: int) -> SeedSequence:
        return SeedSequence(self._seed, (*REPLICATES, index))

    def _search(self, axis: Axis, cell_at: Callable[[float], Cell]) -> Cell:
        """The cell with the least signal that has the target power, along `axis`.

        Every step uses the same random numbers, so that the estimated power changes smoothly.
        """
        cell_at, target = functools.cache(cell_at), self._target or 0.0

        def least(read: Callable[[Power], float]) -> float:
            return _first_reaching(
                axis, lambda at: read(cell_at(at).power[self._statistic]) >= target
            )

        cell = cell_at(least(lambda power: power.value))
        ends = sorted(
            [least(lambda power: power.interval.low), least(lambda power: power.interval.high)]
        )
        reached = cell.power[self._statistic].value >= target
        return dataclasses.replace(cell, solution=Solution(axis.name, reached, Interval(*ends)))


def _first_reaching(axis: Axis, enough: Callable[[float], bool]) -> float:
    """The first value that is `enough`: walk along the grid, then bisect its last step.

    The walk starts from the least signal, because power can fall again at extreme strengths.
    """
    search_grid = axis.search_grid
    index = next((index for index, value in enumerate(search_grid) if enough(value)), None)
    if not index:
        return search_grid[-1 if index is None else 0]
    short, found = search_grid[index - 1], search_grid[index]
    whole = isinstance(found, int)
    for _ in range(axis.bisections):
        middle = (short + found) // 2 if whole else (short + found) / 2
        short, found = (short, middle) if enough(middle) else (middle, found)
    return found
