"""A null that is made for one test, and whose draws are the states that splitting starts from."""

import math
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from rareweak.arrays import Floats
from rareweak.calibration.chunks import draw_in_chunks
from rareweak.calibration.null import Design, Draws, ExactTails, Quality
from rareweak.calibration.seeds import Source
from rareweak.calibration.splitting.walk import Walk
from rareweak.compiled.lanes import LANES

_CHUNK_SECONDS = 2e-3
_MOST_BLOCKS = 16


class OwnNull(Walk):
    """Its data sets are rows of the table."""

    key: ClassVar[None] = None
    depends_on_data: ClassVar[bool] = False
    assumes: ClassVar[str]
    quality: ClassVar[Quality]

    @property
    def seconds_per_draw(self) -> float:
        return self.seconds / LANES

    def statistics(self, data: Floats) -> Floats:
        return data

    def exact_tails(self, design: Design) -> ExactTails:
        return ExactTails()

    def draws(self, counts: Sequence[int], source: Source, given: None) -> Iterator[Draws]:
        def draw(rng: np.random.Generator, rows: int) -> Floats:
            return self.measure(self.start(rng, -(-rows // LANES)))[:rows]

        chunk = LANES * min(math.ceil(_CHUNK_SECONDS / self.seconds), _MOST_BLOCKS)
        for stage, count in enumerate(counts):
            yield Draws(draw_in_chunks(draw, count, chunk, source.child(stage)), self.quality)

    def walk(self, design: Design) -> Walk:
        return self
