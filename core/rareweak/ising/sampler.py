"""The interface of every sampler of spins, and how its draws are divided among threads."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from rareweak import resources
from rareweak.arrays import Words
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.lanes import LANES

_CHUNKS = 16
_LEAST_RECORDS = 8  # convergence diagnostics need this many from each chain


class SamplerProperties(NamedTuple):
    """What a caller needs to know about a sampler."""

    name: str
    seconds: float
    """The rough cost of one block of 64 draws."""
    warm_up: float = 0.0
    """The cost of starting a run, as a multiple of the cost of a block."""
    independent: bool = True
    """Whether successive blocks are independent; if not, each lane is a Markov chain."""
    certified: bool = True
    """Whether the draws are exact, or come from chains that are shown to have converged."""


class Sampler(Protocol):
    """A source of spin vectors from one model."""

    @property
    def properties(self) -> SamplerProperties: ...

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        """`count` blocks of 64 draws. Each is valid only until the next is asked for."""


class Chunking(NamedTuple):
    """How draws are divided into equal chunks, each a separate run with its own random stream.

    The division does not depend on the number of threads, so neither do the draws.
    """

    chunks: int
    records: int
    """The number of blocks that each chunk records."""

    @classmethod
    def of(cls, properties: SamplerProperties, draws: int) -> "Chunking":
        blocks = math.ceil(draws / LANES)
        # Runs are long enough to repay their warm-up, and come in pairs to keep two cores busy.
        pairs = round(blocks / max(8 * properties.warm_up, _LEAST_RECORDS) / 2)
        chunks = min(max(2 * pairs, 1 if blocks <= _LEAST_RECORDS else 2), _CHUNKS)
        records = math.ceil(blocks / chunks)
        return cls(chunks, records if properties.independent else max(records, _LEAST_RECORDS))


def run(
    sampler: Sampler,
    chunking: Chunking,
    seeds: SeedSequence,
    read: Callable[[int, int, Words], None],
) -> None:
    """Call `read(record, chunk, words)` for every block of every chunk, from several threads."""

    def run_chunk(chunk: int) -> None:
        rng = seeds.child(chunk).generator()
        for record, words in enumerate(sampler.blocks(rng, chunking.records)):
            resources.checkpoint()
            read(record, chunk, words)

    resources.in_parallel(run_chunk, range(chunking.chunks))
