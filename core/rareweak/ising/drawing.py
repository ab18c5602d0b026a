"""Running a sampler, and keeping the statistics of its draws or the draws themselves."""

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Words
from rareweak.calibration.null import Draws, SamplerInfo
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.lanes import LANES
from rareweak.ising.chains.tempering import require_agreement
from rareweak.ising.sampler import Chunking, Sampler, SamplerProperties, run
from rareweak.ising.spins import unpack
from rareweak.ising.statistics import COLUMNS, Statistics, mixing_of


def draw_statistics(
    sampler: Sampler, statistics: Statistics, count: int, seeds: SeedSequence
) -> Draws:
    """The statistics of `count` draws, which are never all in memory at once."""
    chunking = Chunking.of(sampler.properties, count)
    series = np.empty((chunking.records, chunking.chunks, LANES, len(COLUMNS)))

    def read(record: int, chunk: int, words: Words) -> None:
        series[record, chunk] = statistics.of_words(words)

    run(sampler, chunking, seeds, read)
    return Draws(series.reshape(-1, len(COLUMNS))[:count], _diagnose(sampler.properties, series))


def draw_spins(
    sampler: Sampler, statistics: Statistics, count: int, seeds: SeedSequence
) -> tuple[NDArray[np.int8], SamplerInfo]:
    """`count` draws, as rows of -1 and +1."""
    chunking = Chunking.of(sampler.properties, count)
    series = np.empty((chunking.records, chunking.chunks, LANES, len(COLUMNS)))
    spins = np.empty((count, len(statistics.order)), dtype=np.int8)

    def read(record: int, chunk: int, words: Words) -> None:
        first = (record * chunking.chunks + chunk) * LANES
        unpack(words, spins[first : first + LANES])
        if not sampler.properties.independent:
            series[record, chunk] = statistics.of_words(words)

    run(sampler, chunking, seeds, read)
    return spins, _diagnose(sampler.properties, series)


def _diagnose(properties: SamplerProperties, series: Floats) -> SamplerInfo:
    """Describe the draws, with R-hat and the effective sample size if they come from chains."""
    if properties.independent:
        return SamplerInfo("simulation", properties.name, properties.certified)
    mixing = mixing_of(series, len(series))
    r_hat = mixing.r_hat()
    if not properties.certified:
        require_agreement(r_hat)
    return SamplerInfo(
        "simulation", properties.name, properties.certified, r_hat, mixing.efficiency()
    )
