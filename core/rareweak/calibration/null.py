"""What the calibrator needs to know about a test: its statistics and its null distribution."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from rareweak.arrays import Floats
from rareweak.calibration.results import Interval, Method
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting.markov_kernel import MarkovKernel

Alternative: TypeAlias = Literal["greater", "less", "two_sided"]

LogTail: TypeAlias = Callable[[Floats], tuple[Floats, Floats]]
"""Maps a statistic's values, or for `combined` the whole table, to the logs of a lower and an upper
bound on each data set's p-value. The bounds are equal wherever the calculation is exact."""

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
    subsets: tuple[tuple[Statistic, ...], ...] = ()
    """Parts of `combined` that also get a combined p-value of their own, from draws."""

    @property
    def sides(self) -> list[int]:
        """What a tail's probability is multiplied by: for each p-value of a data set.

        Those are in this order everywhere: the reported statistics, the subsets, and `combined`.
        """
        return [*(len(s.signs) for s in self.reported), *(1 for _ in self.subsets), 1]


class Candidates(NamedTuple):
    """Sites or regions of one data set, whose p-values are to be adjusted for the search.

    The family-wise p-value of one is the p-value that the best of them would have at its value.
    """

    maximum: Statistic
    """The statistic that is the largest of all the candidates' values."""
    values: Floats
    bounds: Callable[[float], Interval | None] | None = None
    """What is known for certain of the maximum's p-value at a value. Splitting is held to it."""


class Observed(NamedTuple):
    """The statistics of the data sets under test."""

    table: Floats
    """[data set, column], by the same arithmetic as the draws, so that ties are ties."""
    precise: Floats | None = None
    """The same in double precision, where the draws use single, which saturates far in the tail."""
    data: Any = None
    """The data sets themselves, for a null whose draws or moves start from them."""
    candidates: tuple[Candidates, ...] = ()

    @property
    def best_values(self) -> Floats:
        """What exact tails read, and what is reported."""
        return self.table if self.precise is None else self.precise

    def only(self, row: int) -> "Observed":
        """The statistics of one data set."""
        return Observed(self.table[row : row + 1], self.best_values[row : row + 1])


@dataclass(frozen=True)
class ExactTails:
    """Those p-values of a test that need no draws."""

    statistics: Mapping[Statistic, LogTail] = field(default_factory=dict)
    combined: LogTail | None = None
    part_level: Callable[[float], float] | None = None
    """Where `combined` is slow: the level at which to test its parts so that it has a given one."""

    def cover(self, spec: TestSpec) -> bool:
        has_all = all(statistic in self.statistics for statistic in spec.reported)
        return has_all and self.combined is not None and not spec.subsets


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

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        """Whatever is known exactly, which may be nothing."""

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: Any) -> Iterator[Draws]:
        """One batch of draws for each count. `given` is the data set, if the null depends on it."""

    def markov_kernel(self, spec: TestSpec) -> MarkovKernel | None:
        """How splitting may move its data sets, if it may."""
