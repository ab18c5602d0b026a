"""What every source of null spin vectors provides, and how its work is shared among threads."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from rareweak import resources
from rareweak.arrays import Words
from rareweak.calibration.seeds import SeedSequence
from rareweak.compiled.lanes import LANES

_CHUNKS = 16
_LEAST_RECORDS = 8  # for diagnostics


class Traits(NamedTuple):
    """What a caller needs to know about a sampler."""

    name: str
    seconds: float
    """The rough cost of one block of 64 draws."""
    warm_up: float = 0.0
    """The cost of starting a run, in blocks."""
    independent: bool = True
    """Whether successive blocks are independent; if not, each lane is a Markov chain."""
    certified: bool = True


class Sampler(Protocol):
    """A source of spin vectors from one model."""

    @property
    def traits(self) -> Traits: ...

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        """`count` blocks of 64 draws. Each is valid only until the next is asked for."""


class Layout(NamedTuple):
    """Draws cut into equal chunks, each a run with its own stream, whatever the thread count."""

    chunks: int
    records: int
    """The blocks in each chunk."""

    @classmethod
    def of(cls, traits: Traits, draws: int) -> "Layout":
        blocks = math.ceil(draws / LANES)
        # Runs are long enough to repay their warm-up, and come in pairs to keep two cores busy.
        pairs = round(blocks / max(2 * traits.warm_up, _LEAST_RECORDS) / 2)
        chunks = min(max(2 * pairs, 1 if blocks <= _LEAST_RECORDS else 2), _CHUNKS)
        records = math.ceil(blocks / chunks)
        return cls(chunks, records if traits.independent else max(records, _LEAST_RECORDS))


def run(
    sampler: Sampler, layout: Layout, seeds: SeedSequence, read: Callable[[int, int, Words], None]
) -> None:
    """Call `read(record, chunk, words)` for every block of the layout, from several threads."""

    def run_chunk(chunk: int) -> None:
        rng = seeds.child(chunk).generator()
        for record, words in enumerate(sampler.blocks(rng, layout.records)):
            resources.checkpoint()
            read(record, chunk, words)

    resources.in_parallel(run_chunk, range(layout.chunks))
