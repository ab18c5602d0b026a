"""Swendsen-Wang cluster moves, for couplings of either sign and any field.

A coupling is satisfied if its two spins agree with its sign, and then becomes a bond with
probability 1 - exp(-2 |Q|). A satisfied field likewise bonds its site to a fixed ghost spin, and
the site is then called grounded. Each cluster with no grounded site flips with probability 1/2.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, minimum, store, where
from rareweak.compiled.streams import Stream, random_bits
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.spins import ALL_LANES


class Bonds(NamedTuple):
    """The probability of each bond, in units of 2^-32, in the order of the model's couplings."""

    packed: PackedModel
    twins: NDArray[np.uint32]
    """For the entry of Q at (i, j), the position of the entry at (j, i)."""
    probabilities: NDArray[np.uint32]
    ground_probabilities: NDArray[np.uint32]

    @classmethod
    def of(cls, packed: PackedModel) -> "Bonds":
        twins = np.argsort(packed.neighbours, kind="stable").astype(np.uint32)
        return cls(
            packed, twins, _bond_probabilities(packed.weights), _bond_probabilities(packed.field)
        )


def _bond_probabilities(strengths: NDArray[np.float32]) -> NDArray[np.uint32]:
    probabilities = -np.expm1(-2 * np.abs(strengths, dtype=np.float64))
    return np.asarray(np.round(probabilities * (2**32 - 1)), dtype=np.uint32)


def swendsen_wang(bonds: Bonds, words: Words, stream: Stream) -> None:
    """Make one cluster move in every lane. The move is reversible."""
    joined, grounded = _draw_bonds(bonds, words, stream)
    flip_clusters(bonds.packed, joined, grounded, words, stream)


@kernel
def _draw_bonds(bonds: Bonds, words: Words, stream: Stream) -> tuple[Words, Words]:
    packed = bonds.packed
    joined, grounded = np.empty(len(bonds.twins), dtype=np.uint64), np.zeros_like(words)
    for site in range(len(words)):
        if bonds.ground_probabilities[site]:
            satisfied = words[site] if packed.field[site] > 0 else ~words[site]
            grounded[site] = satisfied & (bonds.ground_probabilities[site] > random_bits(stream))
        for k in range(packed.starts[site], packed.starts[site + 1]):
            if packed.neighbours[k] > site:
                differ = words[site] ^ words[packed.neighbours[k]]
                satisfied = differ ^ (ALL_LANES * np.uint64(packed.weights[k] > 0))
                joined[k] = satisfied & (bonds.probabilities[k] > random_bits(stream))
                joined[bonds.twins[k]] = joined[k]
    return joined, grounded


@kernel
def flip_clusters(
    packed: PackedModel, joined: Words, grounded: Words, words: Words, stream: Stream
) -> None:
    """Find the clusters in all lanes at once, and flip those that are not grounded at random.

    Each site starts with its own label, whose lowest bit is random, or with 0 if it is grounded.
    The least label spreads along the bonds, and its lowest bit says whether the cluster flips.
    """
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
            start, stop = packed.starts[site], packed.starts[site + 1]
            least = before = load(labels, site, LANES)
            for k in range(start, stop):
                least = where(
                    joined[k], minimum(least, load(labels, packed.neighbours[k], LANES)), least
                )
            lowered = before > least
            if lowered:
                store(labels, site, least)
                changed = True
                for k in range(start, stop):
                    stale[packed.neighbours[k]] |= (joined[k] & lowered) != 0
        backward = not backward
    for site in range(n):
        words[site] ^= (load(labels, site, LANES) & 1) > 0
