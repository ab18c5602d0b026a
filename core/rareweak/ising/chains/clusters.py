"""Swendsen-Wang cluster moves, for couplings of either sign and any field.

A coupling is satisfied if its two spins agree with its sign, and then becomes a bond with
probability 1 - exp(-2 |Q|). A satisfied field likewise bonds its site to a fixed ghost spin, and
the site is then called grounded. Each cluster with no grounded site flips with probability 1/2.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from rareweak.arrays import Words
from rareweak.compiled.bits import lowest_bit
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, broadcast, load, minimum, store, where
from rareweak.compiled.streams import Stream, random_bits
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.spins import ALL_LANES

_ONE = np.uint64(1)


class BackwardEdges(NamedTuple):
    """Each site's edges to those before it, in an order that keeps neighbours close.

    A site's rank is its place in `order`, counted from 1. Rank 0 is the ghost spin.
    """

    order: NDArray[np.uint32]
    starts: NDArray[np.uint32]
    ranks: NDArray[np.uint32]
    """Of the earlier end of each edge."""
    entries: NDArray[np.uint32]
    """The place of each edge among the model's couplings."""

    @classmethod
    def of(cls, packed: PackedModel) -> "BackwardEdges":
        n, places = len(packed.field), np.arange(1, len(packed.neighbours) + 1)
        q = sparse.csr_array((places, packed.neighbours, packed.starts), (n, n), copy=True)
        order = csgraph.reverse_cuthill_mckee(q, symmetric_mode=True)[::-1]
        back = sparse.tril(q[order][:, order], format="csr")
        parts = order, back.indptr, back.indices + 1, back.data - 1
        return cls(*(each.astype(np.uint32) for each in parts))


class Bonds(NamedTuple):
    """The probability of each bond, in units of 2^-32, in the order of the model's couplings."""

    packed: PackedModel
    twins: NDArray[np.uint32]
    """For the entry of Q at (i, j), the position of the entry at (j, i)."""
    probabilities: NDArray[np.uint32]
    ground_probabilities: NDArray[np.uint32]
    edges: BackwardEdges

    @classmethod
    def of(cls, packed: PackedModel) -> "Bonds":
        twins = np.argsort(packed.neighbours, kind="stable").astype(np.uint32)
        weights, field = _bond_probabilities(packed.weights), _bond_probabilities(packed.field)
        return cls(packed, twins, weights, field, BackwardEdges.of(packed))


def _bond_probabilities(strengths: NDArray[np.float32]) -> NDArray[np.uint32]:
    probabilities = -np.expm1(-2 * np.abs(strengths, dtype=np.float64))
    return np.asarray(np.round(probabilities * (2**32 - 1)), dtype=np.uint32)


def swendsen_wang(bonds: Bonds, words: Words, stream: Stream) -> None:
    """Make one cluster move in every lane. The move is reversible."""
    joined, grounded = _draw_bonds(bonds, words, stream)
    flip_clusters(bonds.edges, joined, grounded, words, stream)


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
    edges: BackwardEdges, joined: Words, grounded: Words, words: Words, stream: Stream
) -> None:
    """Find the clusters in every lane, and flip those that are not grounded at random.

    This is union-find, with the least rank of a cluster as its root. Most sites just join the tree
    of an earlier neighbour, in all lanes at once. Only where two trees meet is a lane taken alone.
    """
    n = len(words)
    parents = np.empty((n + 1, LANES), dtype=np.uint32)
    merged, flips = np.zeros(n + 1, dtype=np.uint64), np.zeros(n + 1, dtype=np.uint64)
    parents[0] = 0
    for place, site in enumerate(edges.order):
        least = where(grounded[site], 0, broadcast(np.uint32(place + 1), words))
        for k in range(edges.starts[place], edges.starts[place + 1]):
            theirs = load(parents, edges.ranks[k], LANES)
            least = where(joined[edges.entries[k]], minimum(least, theirs), least)
        store(parents, place + 1, least)
        for k in range(edges.starts[place], edges.starts[place + 1]):
            meeting = joined[edges.entries[k]] & (load(parents, edges.ranks[k], LANES) > least)
            while meeting:
                lane = np.uint64(lowest_bit(meeting))
                meeting &= meeting - _ONE
                first = _root(parents, np.uint32(place + 1), lane)
                second = _root(parents, edges.ranks[k], lane)
                parents[max(first, second), lane] = min(first, second)
                merged[max(first, second)] |= np.uint64(first != second) << lane
    for place, site in enumerate(edges.order):
        flip, lanes = (random_bits(stream) > 0x7FFFFFFF) & ~merged[place + 1], merged[place + 1]
        while lanes:
            lane = np.uint64(lowest_bit(lanes))
            lanes &= lanes - _ONE
            flip |= flips[parents[place + 1, lane]] & (_ONE << lane)
        for k in range(edges.starts[place], edges.starts[place + 1]):
            flip ^= (flip ^ flips[edges.ranks[k]]) & joined[edges.entries[k]]
        flips[place + 1] = flip & ~grounded[site]
        words[site] ^= flips[place + 1]


@inline
def _root(parents: NDArray[np.uint32], rank: np.uint32, lane: np.uint64) -> np.uint32:
    """Most roots are within three steps, which are taken without a branch to mispredict."""
    root: np.uint32 = parents[parents[parents[rank, lane], lane], lane]
    while parents[root, lane] != root:
        parents[root, lane] = parents[parents[root, lane], lane]
        root = parents[root, lane]
    parents[parents[rank, lane], lane] = root
    parents[rank, lane] = root
    return root
