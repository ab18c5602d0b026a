"""A null that is made for one test, and whose draws are the states that splitting starts from."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from rareweak.arrays import Floats
from rareweak.calibration.chunks import draw_in_chunks
from rareweak.calibration.null import Draws, ExactTails, SamplerInfo, TestSpec
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting.markov_kernel import MarkovKernel
from rareweak.compiled.lanes import LANES

_CHUNK_SECONDS = 2e-3
_MOST_BLOCKS = 16


class MonteCarloNull(MarkovKernel):
    """Independent draws from `start`, which are not cached because no other test shares them."""

    key: ClassVar[None] = None
    depends_on_data: ClassVar[bool] = False
    assumes: ClassVar[str]
    quality: ClassVar[SamplerInfo]

    @property
    def seconds_per_draw(self) -> float:
        return self.seconds / LANES

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        return ExactTails()

    def draw(self, rng: np.random.Generator, blocks: int) -> Floats:
        """The table of some blocks of independent draws."""
        return self.measure(self.start(rng, blocks))

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: None) -> Iterator[Draws]:
        def draw(rng: np.random.Generator, rows: int) -> Floats:
            return self.draw(rng, -(-rows // LANES))[:rows]

        chunk = LANES * min(math.ceil(_CHUNK_SECONDS / self.seconds), _MOST_BLOCKS)
        for stage, count in enumerate(counts):
            yield Draws(draw_in_chunks(draw, count, chunk, seeds.child(stage)), self.quality)

    def markov_kernel(self, spec: TestSpec) -> MarkovKernel:
        return self
