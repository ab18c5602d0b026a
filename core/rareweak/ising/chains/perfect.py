"""Exact draws from an unfrustrated model, by coupling from the past (Propp and Wilson 1996).

Single-bond heat-bath moves on the random-cluster representation are monotone, and their extreme
states meet quickly even at a critical point or in the cold, where chains of spins never do. A
draw is too dear to make thousands, so a few of them serve as the starts of cluster chains.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools, Indices, Ints, Words
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import Stream
from rareweak.ising.chains.clusters import Bonds, flip_clusters
from rareweak.ising.links import Links
from rareweak.ising.spins import in_every_lane

_DRAWS_PER_START = 4
_GROUND = -1
_FIRST_DEPTH = 4
_SECONDS_PER_VISIT = 6e-9


class _State(NamedTuple):
    joined: Bools
    grounded: Bools


class _Search(NamedTuple):
    """Scratch space for two breadth-first searches."""

    marks: Ints
    queues: Indices
    visits: Ints
    """One counter of the work done, which also tells one search's marks from the last's."""


@dataclass(frozen=True)
class PerfectStart:
    """Fills the 64 lanes with draws that each have exactly the model's law."""

    bonds: Bonds
    ground_state: Bools
    depth: int
    seconds: float

    @classmethod
    def find(cls, bonds: Bonds, rng: np.random.Generator, seconds: float) -> "PerfectStart | None":
        """None if the model is frustrated, or a trial draw takes more than about `seconds`."""
        ground_state, satisfied = _ground_state(bonds.links)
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
        flip_clusters(self.bonds.links, joined, grounded, words, stream)
        return words


def _from_the_past(
    bonds: Bonds, rng: np.random.Generator, depth: int, seconds: float
) -> tuple[_State, int, float] | None:
    """A draw, how many sweeps back it started, and its estimated cost."""
    n = len(bonds.ground_chances)
    search = _Search(np.zeros(n, np.int64), np.empty((2, n), np.int32), np.ones(1, np.int64))
    budget = min(seconds / _SECONDS_PER_VISIT, 2**62)
    epochs = [(depth, rng.integers(2**63))]
    while True:
        states = [_State(np.full(len(bonds.twins), on), np.full(n, on)) for on in (False, True)]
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
def _ground_state(links: Links) -> tuple[Bools, bool]:
    """The state that satisfies every coupling and field, and whether there is one."""
    n = len(links.field)
    up, seen = links.field >= 0, np.zeros(n, dtype=np.bool_)
    stack = np.empty(n, dtype=np.int64)
    for attempt in range(2 * n):
        # Sites with a field go first, since they set the sign of their component.
        root = attempt % n
        if seen[root] or (attempt < n and links.field[root] == 0):
            continue
        stack[0], size, seen[root] = root, 1, True
        while size:
            size -= 1
            site = stack[size]
            for k in range(links.starts[site], links.starts[site + 1]):
                other, wanted = links.neighbours[k], up[site] == (links.weights[k] > 0)
                if (seen[other] or links.field[other] != 0) and up[other] != wanted:
                    return up, False
                if not seen[other]:
                    up[other], seen[other], stack[size] = wanted, True, other
                    size += 1
    return up, True


@kernel
def _sweep(
    bonds: Bonds, state: _State, search: _Search, rng: np.random.Generator, sweeps: int, budget: int
) -> bool:
    """Redraw each bond given the others. Returns whether that stayed within the budget."""
    links = bonds.links
    for _ in range(sweeps):
        for site in range(len(state.grounded)):
            state.grounded[site] = False
            if bonds.ground_chances[site]:
                present, doubtful = _toss(bonds.ground_chances[site], rng)
                state.grounded[site] = present or (
                    doubtful and _linked(links, state, search, site, _GROUND)
                )
            for k in range(links.starts[site], links.starts[site + 1]):
                other = int(links.neighbours[k])
                if other > site:
                    present, doubtful = _toss(bonds.chances[k], rng)
                    if doubtful:
                        state.joined[k] = state.joined[bonds.twins[k]] = False
                        present = _linked(links, state, search, site, other)
                    state.joined[k] = state.joined[bonds.twins[k]] = present
            search.visits[0] += links.starts[site + 1] - links.starts[site] + 1
            if search.visits[0] > budget:
                return False
    return True


@inline
def _toss(chance: np.uint32, rng: np.random.Generator) -> tuple[bool, bool]:
    """Whether a bond is surely present, and whether it is so only if its ends are linked."""
    p, uniform = float(chance) * 2.0**-32, rng.random()
    present = uniform * (2 - p) < p
    return present, not present and uniform < p


@inline
def _linked(links: Links, state: _State, search: _Search, first: int, second: int) -> bool:
    """Search from both ends in turn, so that the smaller cluster bounds the work.

    `near` is the side whose turn it is. A side that reaches the ground waits there for the other.
    """
    marks, queues = search.marks, search.queues
    near_mark, far_mark = 2 * search.visits[0], 2 * search.visits[0] + 1
    search.visits[0] += 1
    queues[0, 0], marks[first] = first, near_mark
    far_grounded = second == _GROUND
    if not far_grounded:
        queues[1, 0], marks[second] = second, far_mark
    head, tail, far_head, far_tail = 0, 1, 0, 1
    while head < tail:
        side = near_mark & 1
        site = queues[side, head]
        head += 1
        if state.grounded[site] and far_grounded:
            return True
        search.visits[0] += links.starts[site + 1] - links.starts[site]
        for k in range(links.starts[site], links.starts[site + 1]):
            other = links.neighbours[k]
            if state.joined[k] and marks[other] != near_mark:
                if marks[other] == far_mark:
                    return True
                marks[other], queues[side, tail] = near_mark, other
                tail += 1
        if not far_grounded:
            far_grounded = state.grounded[site]
            head, tail, far_head, far_tail = far_head, far_tail, head, tail
            near_mark, far_mark = far_mark, near_mark
    return False
