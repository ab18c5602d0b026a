"""Independent draws, made on several threads in pieces that do not depend on how many."""

import math
from collections.abc import Callable

import numpy as np

from rareweak import resources
from rareweak.arrays import Floats
from rareweak.calibration.seeds import SeedSequence


def draw_in_chunks(
    draw: Callable[[np.random.Generator, int], Floats], count: int, chunk: int, seeds: SeedSequence
) -> Floats:
    """`count` rows from `draw(rng, rows)`, `chunk` at a time."""

    def piece(index: int) -> Floats:
        return draw(seeds.child(index).generator(), min(chunk, count - index * chunk))

    return np.concatenate(resources.in_parallel(piece, range(math.ceil(count / chunk))))
