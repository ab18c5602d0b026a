"""What splitting needs from a null: states that can be drawn, moved and measured."""

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Floats
from rareweak.compiled.lanes import LANES

States: TypeAlias = NDArray[Any]
"""64 data sets to a block: bits as [block, site], or `float32` as [block, site, lane]."""

HARD = 1e-8
"""A softness that only breaks ties."""


class ImportanceFunction(NamedTuple):
    """A signed column of the table, which splitting drives upwards.

    A state's score is the column plus `softness` times an exponential variable of its own. Where
    the column moves in wide jumps, a softness near the scale of its tail bridges them.
    """

    column: int
    sign: float = 1.0
    softness: float = HARD
    is_auxiliary: bool = False
    """Whether the column is no statistic, but leads the way for one, and so serves to the end."""


class ImportanceSample(NamedTuple):
    """States with rare events added: their table, and their weights relative to the originals."""

    table: Floats
    weights: Floats


class MarkovKernel(abc.ABC):
    """Draws, moves and measures the data sets of a null.

    Events that are very rare in themselves, such as a +1 at a site of probability 1e-9, cannot be
    reached in small steps. A kernel may keep to the states that have none, and add those
    events in `importance_sample`.
    """

    importance_functions: list[ImportanceFunction]
    """Every separate way for a statistic to be large should have its own."""
    seconds: float
    """The rough cost of moving and measuring one block."""
    step_sizes: Sequence[float] = (0.4, 1.0, 2.5)
    """Of the steps between two records, relative to a tuned size, since modes differ."""
    largest_size: float = 1.0

    @abc.abstractmethod
    def start(self, rng: np.random.Generator, blocks: int) -> States:
        """Draws from the null."""

    @abc.abstractmethod
    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        """New states, by a reversible kernel that renews about a share `size` of each."""

    @abc.abstractmethod
    def measure(self, states: States) -> Floats:
        """The table of statistics, as [block x lane, column]."""

    def lacks_rare_events(self, states: States) -> Bools:
        """For each data set, whether it is free of the events that `importance_sample` adds."""
        return np.ones(len(states) * LANES, dtype=np.bool_)

    def importance_sample(
        self, states: States, rng: np.random.Generator
    ) -> ImportanceSample | None:
        """Copies of the states with rare events added; None if this null has no such events."""
        return None

    def mixes_from(self, data: Any) -> Bools:
        """For each data set, whether the moves join it with the bulk of the null."""
        return np.ones(len(data), dtype=np.bool_)
