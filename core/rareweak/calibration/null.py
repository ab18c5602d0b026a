"""What the calibrator needs to know about a test: its statistics and its null distribution."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from rareweak.arrays import Floats
from rareweak.calibration.results import Method
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting.markov_kernel import MarkovKernel

Alternative: TypeAlias = Literal["greater", "less", "two_sided"]

LogTail: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""Maps a table of statistics, [data set, column], to the logs of a lower and an upper bound on
each data set's p-value. They are equal wherever the calculation is exact."""

_SIGNS = {"greater": (1.0,), "less": (-1.0,), "two_sided": (1.0, -1.0)}


class Statistic(NamedTuple):
    """One column of the table of statistics, and the tail of it that is evidence."""

    name: str
    column: int
    tail: Alternative = "greater"
    value: Callable[[float], float] = float
    """What to report, where the column holds a function of it that cannot overflow."""

    @property
    def signs(self) -> tuple[float, ...]:
        """The p-value is the smallest upper tail of sign x value, times the number of signs."""
        return _SIGNS[self.tail]


class TestSpec(NamedTuple):
    """Which statistics a test reports, and which make up `combined`."""

    reported: tuple[Statistic, ...]
    combined: tuple[Statistic, ...]

    @property
    def sides(self) -> list[int]:
        """What a tail's probability is multiplied by: for each reported one, then `combined`."""
        return [*(len(statistic.signs) for statistic in self.reported), 1]


@dataclass(frozen=True)
class ExactTails:
    """Those p-values of a spec that need no draws."""

    statistics: Mapping[Statistic, LogTail] = field(default_factory=dict)
    combined: LogTail | None = None
    part_level: Callable[[float], float] | None = None
    """Where `combined` is slow: the level at which to test its parts so that it has a given one."""

    def cover(self, spec: TestSpec) -> bool:
        return self.combined is not None and all(s in self.statistics for s in spec.reported)


@dataclass(frozen=True)
class SamplerInfo:
    """How a set of draws was made, and how much it is worth."""

    method: Method
    sampler: str
    certified: bool
    r_hat: float = 1.0
    efficiency: float = 1.0
    """Effective draws per draw."""


class Draws(NamedTuple):
    """Statistics of data sets simulated under the null, as [draw, column]."""

    values: Floats
    quality: SamplerInfo


class Null(Protocol):
    """A null distribution over data sets, seen through a fixed table of statistics."""

    @property
    def key(self) -> Hashable:
        """Equal for nulls that give equal draws; names this one in the cache. None for a null
        that serves a single test."""

    @property
    def assumes(self) -> str:
        """What must be true for the p-values to be valid."""

    @property
    def depends_on_data(self) -> bool:
        """Whether each data set needs draws of its own."""

    @property
    def seconds_per_draw(self) -> float:
        """A rough cost on one core."""

    def statistics(self, data: Any) -> Floats:
        """The table for a sequence of data sets, by the same arithmetic as the draws."""

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        """Whatever is known exactly, which may be nothing."""

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: Any) -> Iterator[Draws]:
        """Successive instalments of draws. `given` is the data set, if the null depends on it."""

    def walk(self, spec: TestSpec) -> MarkovKernel | None:
        """How splitting may move its data sets, if it may."""
