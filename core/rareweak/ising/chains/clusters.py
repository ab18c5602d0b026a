"""Swendsen-Wang moves, for any signs of Q and any field.

A satisfied coupling becomes a bond with probability 1 - exp(-2 |Q|), and a satisfied field grounds
its site likewise. Every cluster that is not grounded then flips on a fair coin.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, minimum, store, where
from rareweak.compiled.streams import Stream, random_bits
from rareweak.ising.links import Links
from rareweak.ising.spins import ALL_LANES


class Bonds(NamedTuple):
    """The chance of each bond, in units of 2^-32, laid out as the links are."""

    links: Links
    twins: NDArray[np.uint32]
    """For the entry of Q at (i, j), the position of the entry at (j, i)."""
    chances: NDArray[np.uint32]
    ground_chances: NDArray[np.uint32]

    @classmethod
    def of(cls, links: Links) -> "Bonds":
        twins = np.argsort(links.neighbours, kind="stable").astype(np.uint32)
        return cls(links, twins, _chances(links.weights), _chances(links.field))


def _chances(strengths: NDArray[np.float32]) -> NDArray[np.uint32]:
    chances = -np.expm1(-2 * np.abs(strengths, dtype=np.float64))
    return np.asarray(np.round(chances * (2**32 - 1)), dtype=np.uint32)


def swendsen_wang(bonds: Bonds, words: Words, stream: Stream) -> None:
    """One move, which is its own time reversal."""
    joined, grounded = _draw_bonds(bonds, words, stream)
    flip_clusters(bonds.links, joined, grounded, words, stream)


@kernel
def _draw_bonds(bonds: Bonds, words: Words, stream: Stream) -> tuple[Words, Words]:
    links = bonds.links
    joined, grounded = np.empty(len(bonds.twins), dtype=np.uint64), np.zeros_like(words)
    for site in range(len(words)):
        if bonds.ground_chances[site]:
            satisfied = words[site] if links.field[site] > 0 else ~words[site]
            grounded[site] = satisfied & (bonds.ground_chances[site] > random_bits(stream))
        for k in range(links.starts[site], links.starts[site + 1]):
            if links.neighbours[k] > site:
                differ = words[site] ^ words[links.neighbours[k]]
                satisfied = differ ^ (ALL_LANES * np.uint64(links.weights[k] > 0))
                joined[k] = satisfied & (bonds.chances[k] > random_bits(stream))
                joined[bonds.twins[k]] = joined[k]
    return joined, grounded


@kernel
def flip_clusters(
    links: Links, joined: Words, grounded: Words, words: Words, stream: Stream
) -> None:
    """Spread the least label over each cluster, in all lanes at once; its low bit is the coin."""
    n = len(words)
    labels, stale = np.empty((n, LANES), dtype=np.uint32), np.ones(n, dtype=np.bool_)
    for site in range(n):
        store(labels, site, where(grounded[site], 0, (random_bits(stream) >> 31) + 2 * (site + 1)))
    backward, changed = False, True
    while changed:
        changed = False
        for step in range(n):
            site = n - 1 - step if backward else step
            if not stale[site]:
                continue
            stale[site] = False
            start, stop = links.starts[site], links.starts[site + 1]
            least = before = load(labels, site, LANES)
            for k in range(start, stop):
                least = where(
                    joined[k], minimum(least, load(labels, links.neighbours[k], LANES)), least
                )
            lowered = before > least
            if lowered:
                store(labels, site, least)
                changed = True
                for k in range(start, stop):
                    stale[links.neighbours[k]] |= (joined[k] & lowered) != 0
        backward = not backward
    for site in range(n):
        words[site] ^= (load(labels, site, LANES) & 1) > 0
