"""Running a sampler, and keeping the statistics of its draws or the draws themselves."""

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Words
from rareweak.calibration.null import Draws, SamplerInfo
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.lanes import LANES
from rareweak.ising.chains.tempering import require_agreement
from rareweak.ising.sampler import Layout, Sampler, Traits, run
from rareweak.ising.spins import unpack
from rareweak.ising.statistics import COLUMNS, Statistics, mixing_of


def draw_statistics(
    sampler: Sampler, statistics: Statistics, count: int, seeds: SeedSequence
) -> Draws:
    """The statistics of `count` draws, which are never all in memory at once."""
    layout = Layout.of(sampler.traits, count)
    series = np.empty((layout.records, layout.chunks, LANES, len(COLUMNS)))

    def read(record: int, chunk: int, words: Words) -> None:
        series[record, chunk] = statistics.of_words(words)

    run(sampler, layout, seeds, read)
    return Draws(series.reshape(-1, len(COLUMNS))[:count], _quality(sampler.traits, series))


def draw_spins(
    sampler: Sampler, statistics: Statistics, count: int, seeds: SeedSequence
) -> tuple[NDArray[np.int8], SamplerInfo]:
    """`count` draws, as rows of -1 and +1."""
    layout = Layout.of(sampler.traits, count)
    series = np.empty((layout.records, layout.chunks, LANES, len(COLUMNS)))
    spins = np.empty((count, len(statistics.order)), dtype=np.int8)

    def read(record: int, chunk: int, words: Words) -> None:
        first = (record * layout.chunks + chunk) * LANES
        unpack(words, spins[first : first + LANES])
        if not sampler.traits.independent:
            series[record, chunk] = statistics.of_words(words)

    run(sampler, layout, seeds, read)
    return spins, _quality(sampler.traits, series)


def _quality(traits: Traits, series: Floats) -> SamplerInfo:
    if traits.independent:
        return SamplerInfo("simulation", traits.name, traits.certified)
    mixing = mixing_of(series, len(series))
    r_hat = mixing.r_hat()
    if not traits.certified:
        require_agreement(r_hat)
    return SamplerInfo("simulation", traits.name, traits.certified, r_hat, mixing.efficiency())
