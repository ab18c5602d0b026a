"""Heat-bath moves: single sites in a fixed order, and all sites at once."""

import numpy as np

from rareweak.arrays import Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import where
from rareweak.compiled.streams import Stream, logistic
from rareweak.ising.links import Links, barrier, field_energy, half_pull, panel_space, uniform_total


@kernel
def sweep(
    links: Links, words: Words, stream: Stream, sweeps: int, backward: bool, scale: float
) -> None:
    """Redraw each site given the others, under couplings `scale` x Q.

    A backward sweep is the time reversal of a forward one.
    """
    n = len(words)
    total, panel = uniform_total(links, words), panel_space(links, words)
    for _ in range(sweeps):
        for step in range(n):
            site = np.uint64(n - 1 - step if backward else step)
            noise = barrier(links, site, stream)
            bits = half_pull(links, words, site, total, panel, backward) * (4 * scale) > noise
            if links.uniform:
                total = where(bits & ~words[site], total + 2, total)
                total = where(~bits & words[site], total - 2, total)
            words[site] = bits


@kernel
def flip(links: Links, words: Words, stream: Stream) -> None:
    """Choose between x and -x by their probabilities, which differ only through the field."""
    flipped = field_energy(links, words) * -2 > logistic(stream)
    for site in range(len(words)):
        words[site] ^= flipped
