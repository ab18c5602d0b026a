"""Draws that are exchangeable with the data, however badly the chains mix.

Chains run forward from one state, the hub, like the arms of a star, and each records a draw at
regular intervals. The data are given a random place among all the records. The hub is then found
by running the reversed chain from them, and the rest of their arm by running it forward. Under the
null that place is independent of everything else, so the rank of the data is uniform.

With one record to an arm this is the parallel method of Besag and Clifford (1989), and with one arm
their serial method. With both, a draw costs only the steps since the last one, while the data lie
many steps from the hub, so that other arms keep no trace of a signal.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats, Words
from rareweak.calibration.null import Draws, SamplerInfo
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.drawing import Measure, chain_mixing

_MOST_RECORDS = 40  # the data's own arm must fit in the lanes of one block
_FIRST_LANE = np.uint64(1)


class Run(Protocol):
    """64 chains under way."""

    @property
    def words(self) -> Words:
        """Their present states."""

    def advance(self, stream: Stream, steps: int, backward: bool) -> None:
        """`backward` is the time reversal of the same number of steps."""


@dataclass(frozen=True)
class Arms:
    """The chains of a star. The numbers of steps must not depend on the data."""

    start: Callable[[Bools], Run]
    name: str
    stem: int
    """The steps from the hub to an arm's first record."""
    spacing: int
    """The steps between records."""
    r_hat: float | None = None
    """Of the pilot run that chose `spacing`. Without one, mixing is measured on the arms."""


class Star:
    """The hub that one data set leads to, and the draws around it."""

    def __init__(
        self, arms: Arms, up: Bools, draws: int, seeds: SeedSequence, *, may_stop_early: bool
    ) -> None:
        self._arms, self._seeds = arms, seeds
        blocks = math.ceil(draws / LANES)
        # Where few draws may be needed, arms are just long enough to repay their stems.
        longest = max(2, arms.stem // arms.spacing) if may_stop_early else _MOST_RECORDS
        self._records = max(2, math.ceil(blocks / math.ceil(blocks / min(longest, _MOST_RECORDS))))
        rng = seeds.child(0).generator()
        arm, depth = divmod(int(rng.integers(draws + 1)), self._records)
        self._own_count = min(self._records, draws + 1 - arm * self._records) - 1
        self._own, stream = np.zeros(len(up), dtype=np.uint64), lane_stream(rng)
        self._record_own(arms.start(up), stream, range(depth, self._own_count), backward=False)
        run = arms.start(up)
        self._record_own(run, stream, range(depth), backward=True)
        run.advance(stream, arms.stem, True)
        self.hub: Bools = (run.words & _FIRST_LANE).astype(bool)

    def _record_own(self, run: Run, stream: Stream, lanes: range, backward: bool) -> None:
        for lane in lanes:
            resources.checkpoint()
            run.advance(stream, self._arms.spacing, backward)
            self._own |= (run.words & _FIRST_LANE) << np.uint64(lane)

    def pilot(self, blocks: int) -> Words:
        """Draws from further arms, which depend on the data only through the hub."""
        spacing = self._arms.spacing * max(1, self._records // blocks)
        return np.array(
            [words.copy() for words in self._grow(self._seeds.child(1), blocks, spacing)]
        )

    def draws(self, measure: Measure, counts: Sequence[int]) -> Iterator[Draws]:
        """One batch for each count. They go arm by arm, so that each total is a star too."""

        def of_block(block: int) -> Floats:
            arms = self._grow(self._seeds.child(2 + block), self._records, self._arms.spacing)
            return np.array([measure.of_words(words) for words in arms])

        table, grown, quality = measure.of_words(self._own)[: self._own_count], 0, None
        for count in counts:
            lacking = math.ceil((count - len(table)) / (LANES * self._records))
            if more := range(grown, grown + max(lacking, not grown)):
                series = np.concatenate(resources.in_parallel(of_block, more), axis=1)
                table = np.concatenate([table, series.swapaxes(0, 1).reshape(-1, measure.width)])
                grown, quality = more.stop, self._quality(series, measure)
            assert quality
            yield Draws(table[:count], quality)
            table = table[count:]

    def _grow(self, seeds: SeedSequence, records: int, spacing: int) -> Iterator[Words]:
        run, stream = self._arms.start(self.hub), lane_stream(seeds.generator())
        for record in range(records):
            resources.checkpoint()
            run.advance(stream, spacing if record else self._arms.stem, False)
            yield run.words

    def _quality(self, series: Floats, measure: Measure) -> SamplerInfo:
        name = self._arms.name
        if self._arms.r_hat:
            return SamplerInfo("exchangeable", name, False, self._arms.r_hat)
        mixing = chain_mixing(series, measure)
        return SamplerInfo("exchangeable", name, False, mixing.r_hat(), mixing.efficiency())
