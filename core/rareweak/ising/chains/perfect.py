"""Exact draws from an unfrustrated model, by coupling from the past (Propp and Wilson 1996).

It runs on the bonds of the random-cluster representation. Gibbs updates of single bonds are
monotone, and the chains from no bonds and from all bonds meet quickly even at or below the critical
temperature, where chains of spins never do. An exact draw is too slow to make thousands of, so a
few of them serve as the starts of Swendsen-Wang chains.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools, Int32s, Ints, Words
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import Stream
from rareweak.ising.chains.clusters import Bonds, flip_clusters
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.spins import in_every_lane

_DRAWS_PER_START = 2
_GROUND = -1
_FIRST_DEPTH = 4
_SECONDS_PER_VISIT = 6e-9


class _BondState(NamedTuple):
    joined: Bools
    grounded: Bools


class _Search(NamedTuple):
    """Scratch space for two breadth-first searches."""

    visited_by: Ints
    queues: Int32s
    visits: Ints
    """One counter of the work done. It only grows, so it also gives each search a fresh mark."""


@dataclass(frozen=True)
class PerfectStart:
    """Starts the 64 chains from states that each have exactly the model's distribution."""

    bonds: Bonds
    ground_state: Bools
    depth: int
    seconds: float

    @classmethod
    def find(cls, bonds: Bonds, rng: np.random.Generator, seconds: float) -> "PerfectStart | None":
        """None if the model is frustrated, or a trial draw takes more than about `seconds`."""
        ground_state, satisfied = _ground_state(bonds.packed)
        trial = _from_the_past(bonds, rng, _FIRST_DEPTH, seconds) if satisfied else None
        if trial is None:
            return None
        _, depth, cost = trial
        return cls(bonds, ground_state, depth, cost * _DRAWS_PER_START)

    def __call__(self, rng: np.random.Generator, stream: Stream) -> Words:
        words = in_every_lane(self.ground_state)
        joined, grounded = np.zeros(len(self.bonds.twins), dtype=np.uint64), np.zeros_like(words)
        share = LANES // _DRAWS_PER_START
        for index in range(_DRAWS_PER_START):
            # No time limit here: giving up on slow draws would bias the rest.
            draw = _from_the_past(self.bonds, rng, self.depth, math.inf)
            assert draw
            lanes = np.uint64((2**share - 1) << (index * share))
            joined |= draw[0].joined * lanes
            grounded |= draw[0].grounded * lanes
        flip_clusters(self.bonds.edges, joined, grounded, words, stream)
        return words


def _from_the_past(
    bonds: Bonds, rng: np.random.Generator, depth: int, seconds: float
) -> tuple[_BondState, int, float] | None:
    """An exact draw of the bonds, how many sweeps back it started, and its estimated cost.

    Returns None if that would take more than about `seconds`.
    """
    n = len(bonds.ground_probabilities)
    search = _Search(np.zeros(n, np.int64), np.empty((2, n), np.int32), np.ones(1, np.int64))
    budget = min(seconds / _SECONDS_PER_VISIT, 2**62)
    epochs = [(depth, rng.integers(2**63))]
    while True:
        states = [_BondState(np.full(len(bonds.twins), on), np.full(n, on)) for on in (False, True)]
        for sweeps, seed in reversed(epochs):
            for state in states:
                if not _sweep(
                    bonds, state, search, np.random.default_rng(seed), sweeps, int(budget)
                ):
                    return None
            if all(map(np.array_equal, states[0], states[-1])):
                states = states[:1]
        if len(states) == 1:
            return states[0], depth, float(search.visits[0]) * _SECONDS_PER_VISIT
        epochs.append((depth, rng.integers(2**63)))
        depth *= 2


@kernel
def _ground_state(packed: PackedModel) -> tuple[Bools, bool]:
    """The state that satisfies every coupling and field, and whether there is one."""
    n = len(packed.field)
    up, seen = packed.field >= 0, np.zeros(n, dtype=np.bool_)
    stack = np.empty(n, dtype=np.int64)
    for attempt in range(2 * n):
        # Sites with a field go first, since they set the sign of their component.
        root = attempt % n
        if seen[root] or (attempt < n and packed.field[root] == 0):
            continue
        stack[0], size, seen[root] = root, 1, True
        while size:
            size -= 1
            site = stack[size]
            for k in range(packed.starts[site], packed.starts[site + 1]):
                other, wanted = packed.neighbours[k], up[site] == (packed.weights[k] > 0)
                if (seen[other] or packed.field[other] != 0) and up[other] != wanted:
                    return up, False
                if not seen[other]:
                    up[other], seen[other], stack[size] = wanted, True, other
                    size += 1
    return up, True


@kernel
def _sweep(
    bonds: Bonds,
    state: _BondState,
    search: _Search,
    rng: np.random.Generator,
    sweeps: int,
    budget: int,
) -> bool:
    """Redraw each bond given the others. Returns whether that stayed within the budget."""
    packed = bonds.packed
    for _ in range(sweeps):
        for site in range(len(state.grounded)):
            state.grounded[site] = False
            if bonds.ground_probabilities[site]:
                present, if_connected = _draw_bond(bonds.ground_probabilities[site], rng)
                state.grounded[site] = present or (
                    if_connected and _connected(packed, state, search, site, _GROUND)
                )
            for k in range(packed.starts[site], packed.starts[site + 1]):
                other = int(packed.neighbours[k])
                if other > site:
                    present, if_connected = _draw_bond(bonds.probabilities[k], rng)
                    if if_connected:
                        state.joined[k] = state.joined[bonds.twins[k]] = False
                        present = _connected(packed, state, search, site, other)
                    state.joined[k] = state.joined[bonds.twins[k]] = present
            search.visits[0] += packed.starts[site + 1] - packed.starts[site] + 1
            if search.visits[0] > budget:
                return False
    return True


@inline
def _draw_bond(probability: np.uint32, rng: np.random.Generator) -> tuple[bool, bool]:
    """Whether a bond is present in any case, and whether it is only if its ends are connected."""
    p, uniform = float(probability) * 2.0**-32, rng.random()
    present = uniform * (2 - p) < p
    return present, not present and uniform < p


@inline
def _connected(
    packed: PackedModel, state: _BondState, search: _Search, first: int, second: int
) -> bool:
    """Whether bonds connect two sites, directly or through the ground; `second` may be the ground.

    The search alternates between the two ends, so that the smaller cluster bounds the work. `near`
    is the end whose turn it is. An end that reaches the ground stops, and the other goes on alone.
    """
    visited_by, queues = search.visited_by, search.queues
    near_mark, far_mark = 2 * search.visits[0], 2 * search.visits[0] + 1
    search.visits[0] += 1
    queues[0, 0], visited_by[first] = first, near_mark
    far_grounded = second == _GROUND
    if not far_grounded:
        queues[1, 0], visited_by[second] = second, far_mark
    head, tail, far_head, far_tail = 0, 1, 0, 1
    while head < tail:
        side = near_mark & 1
        site = queues[side, head]
        head += 1
        if state.grounded[site] and far_grounded:
            return True
        search.visits[0] += packed.starts[site + 1] - packed.starts[site]
        for k in range(packed.starts[site], packed.starts[site + 1]):
            other = packed.neighbours[k]
            if state.joined[k] and visited_by[other] != near_mark:
                if visited_by[other] == far_mark:
                    return True
                visited_by[other], queues[side, tail] = near_mark, other
                tail += 1
        if not far_grounded:
            far_grounded = state.grounded[site]
            head, tail, far_head, far_tail = far_head, far_tail, head, tail
            near_mark, far_mark = far_mark, near_mark
    return False
