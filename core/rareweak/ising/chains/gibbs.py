"""Gibbs (heat-bath) updates: of each site in turn, and of the sign of the whole vector."""

import numpy as np

from rareweak.arrays import Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import where
from rareweak.compiled.streams import Stream, logistic
from rareweak.ising.packed_model import (
    PackedModel,
    field_energy,
    gibbs_threshold,
    half_local_field,
    panel_space,
    uniform_total,
)


@kernel
def sweep(
    packed: PackedModel, words: Words, stream: Stream, sweeps: int, backward: bool, scale: float
) -> None:
    """Redraw each site given the others, under couplings `scale` x Q.

    A backward sweep is the time reversal of a forward one.
    """
    n = len(words)
    total, panel = uniform_total(packed, words), panel_space(packed, words)
    for _ in range(sweeps):
        for step in range(n):
            site = np.uint64(n - 1 - step if backward else step)
            noise = gibbs_threshold(packed, site, stream)
            bits = (
                half_local_field(packed, words, site, total, panel, backward) * (4 * scale) > noise
            )
            if packed.uniform:
                total = where(bits & ~words[site], total + 2, total)
                total = where(~bits & words[site], total - 2, total)
            words[site] = bits


@kernel
def flip(packed: PackedModel, words: Words, stream: Stream) -> None:
    """Choose between x and -x by their probabilities, which differ only through the field."""
    flipped = field_energy(packed, words) * -2 > logistic(stream)
    for site in range(len(words)):
        words[site] ^= flipped
