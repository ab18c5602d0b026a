"""Running a sampler, and keeping the statistics of its draws or the draws themselves."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Words
from rareweak.calibration.diagnostics import Mixing
from rareweak.calibration.null import Draws, SamplerInfo
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.lanes import LANES
from rareweak.ising.chains.tempering import require_agreement
from rareweak.ising.sampler import Chunking, Sampler, SamplerProperties, run
from rareweak.ising.spins import unpack
from rareweak.ising.statistics import Statistics


class Measure(Protocol):
    """Turns draws into a table of statistics."""

    @property
    def width(self) -> int:
        """The number of columns."""

    @property
    def watched(self) -> Sequence[int]:
        """The columns that show whether chains mix."""

    def of_words(self, words: Words) -> Floats:
        """[lane, column], for one block."""


def draw_statistics(sampler: Sampler, measure: Measure, count: int, seeds: SeedSequence) -> Draws:
    """The statistics of `count` draws, which are never all in memory at once."""
    chunking = Chunking.of(sampler.properties, count)
    series = np.empty((chunking.records, chunking.chunks, LANES, measure.width))

    def read(record: int, chunk: int, words: Words) -> None:
        series[record, chunk] = measure.of_words(words)

    run(sampler, chunking, seeds, read)
    quality = _diagnose(sampler.properties, series, measure)
    return Draws(series.reshape(-1, measure.width)[:count], quality)


def draw_blocks(
    sampler: Sampler, statistics: Statistics, count: int, seeds: SeedSequence
) -> tuple[Words, SamplerInfo]:
    """At least `count` draws, as [block, site]."""
    chunking = Chunking.of(sampler.properties, count)
    series = np.empty((chunking.records, chunking.chunks, LANES, statistics.width))
    blocks = np.empty((chunking.records, chunking.chunks, len(statistics.order)), dtype=np.uint64)

    def read(record: int, chunk: int, words: Words) -> None:
        blocks[record, chunk] = words
        if not sampler.properties.independent:
            series[record, chunk] = statistics.of_words(words)

    run(sampler, chunking, seeds, read)
    return blocks.reshape(-1, blocks.shape[-1]), _diagnose(sampler.properties, series, statistics)


def draw_spins(
    sampler: Sampler, statistics: Statistics, count: int, seeds: SeedSequence
) -> tuple[NDArray[np.int8], SamplerInfo]:
    """`count` draws, as rows of -1 and +1."""
    blocks, quality = draw_blocks(sampler, statistics, count, seeds)
    spins = np.empty((count, blocks.shape[1]), dtype=np.int8)
    for words, first in zip(blocks, range(0, count, LANES), strict=False):
        unpack(words, spins[first : first + LANES])
    return spins, quality


def chain_mixing(series: Floats, measure: Measure) -> Mixing:
    """The diagnostics of a table whose first axis is the record, and whose last is the column."""
    return Mixing(series.reshape(len(series), -1, measure.width)[..., measure.watched])


def _diagnose(properties: SamplerProperties, series: Floats, measure: Measure) -> SamplerInfo:
    """Describe the draws, with R-hat and the effective sample size if they come from chains."""
    if properties.independent:
        return SamplerInfo("simulation", properties.name, properties.certified)
    mixing = chain_mixing(series, measure)
    r_hat = mixing.r_hat()
    if not properties.certified:
        require_agreement(r_hat)
    return SamplerInfo(
        "simulation", properties.name, properties.certified, r_hat, mixing.efficiency()
    )
