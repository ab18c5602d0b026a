"""Nulls that serve one row of data: where a parameter is unknown, or a site has no call."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from rareweak import resources
from rareweak.arrays import Words
from rareweak.calibration.calibrator import CalibratedRows, calibrate
from rareweak.calibration.null import Draws, ExactTails, Observed, SamplerInfo, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.seeds import SeedSequence, seed_or_fresh
from rareweak.compiled.lanes import LANES
from rareweak.ising.drawing import Measure, draw_statistics
from rareweak.ising.sampler import Sampler
from rareweak.plans import Task

_TYPICAL_STOP = 1024  # draws, for a row without signal


class Source(Protocol):
    """Draws of the whole graph, which the data are to be ranked among."""

    def draws(self, measure: Measure, counts: Sequence[int]) -> Iterator[Draws]:
        """One batch of statistics for each count."""


@dataclass(frozen=True)
class FreshDraws:
    """From a sampler that needs no data."""

    sampler: Sampler
    seeds: SeedSequence

    def pilot(self, blocks: int) -> Words:
        """Draws that are independent of the rest."""
        rng = self.seeds.child(0).generator()
        return np.array([words.copy() for words in self.sampler.blocks(rng, blocks)])

    def draws(self, measure: Measure, counts: Sequence[int]) -> Iterator[Draws]:
        for stage, count in enumerate(counts):
            yield draw_statistics(self.sampler, measure, count, self.seeds.child(1 + stage))


@dataclass(frozen=True)
class StoredDraws:
    """Draws that many rows share, though each measures them in its own way."""

    blocks: Words
    quality: SamplerInfo

    def draws(self, measure: Measure, counts: Sequence[int]) -> Iterator[Draws]:
        done = 0
        for count in counts:
            blocks = self.blocks[done // LANES : -(-(done + count) // LANES)]
            table = np.concatenate([measure.of_words(words) for words in blocks])
            yield Draws(table[done % LANES :][:count], self.quality)
            done += count


@dataclass(frozen=True)
class RowNull:
    """The draws of one row, in the form that the calibrator takes. They are never split."""

    key: ClassVar[None] = None
    depends_on_data: ClassVar[bool] = False  # its source already has the data
    seconds_per_draw: ClassVar[float] = 0.0  # and its cost has been allowed for

    source: Source
    measure: Measure
    observed: Observed
    assumes: str

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        return ExactTails()

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: None) -> Iterator[Draws]:
        return self.source.draws(self.measure, counts)

    def markov_kernel(self, spec: TestSpec) -> None:
        return None

    def calibrated(self, spec: TestSpec, options: Options, stop_early: bool) -> CalibratedRows:
        return calibrate(self, spec, self.observed, options, stop_early=stop_early)


def calibrate_each_row(
    prepare: Callable[[SeedSequence], Callable[[int], RowNull]],
    rows: int,
    seconds_per_block: float,
    spec: TestSpec,
    options: Options,
) -> Task[CalibratedRows]:
    """`prepare` takes the seed, and gives the null of each row. Rows of a batch stop early."""
    draws = options.draws if rows == 1 else rows * min(options.draws, _TYPICAL_STOP)
    seconds = seconds_per_block * draws / LANES

    def run() -> CalibratedRows:
        resources.require_time(seconds, "draws")
        seed = seed_or_fresh(options.seed)
        null_of, seeded = prepare(SeedSequence(seed)), dataclasses.replace(options, seed=seed)
        found = resources.in_parallel(
            lambda row: null_of(row).calibrated(spec, seeded, rows > 1), range(rows)
        )
        longest = max(found, key=lambda each: each.calibration.draws)
        return longest._replace(inferences=[each.inferences[0] for each in found])

    return Task(seconds, run)
