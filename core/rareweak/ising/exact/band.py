"""Exact draws where Q is a narrow band matrix, in some order of the sites.

The spins then form a Markov chain, whose state is the last `width` spins with the latest in the
lowest bit. One backward pass gives each spin's log-odds given that state. Marginals and exact draws
then take one forward pass.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csgraph

from rareweak.arrays import Floats, Int32s, Words
from rareweak.compiled.functions import sigmoids, softplus
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, load, store, where
from rareweak.compiled.streams import Stream, lane_stream, logistic
from rareweak.ising.models.model import Model
from rareweak.ising.sampler import SamplerProperties

MAX_WIDTH = 12
_MAX_ENTRIES = 21_000_000  # of the table: 168 MB, which holds 20,000 sites at width 10
_BATCH_WORDS = 2**21


@dataclass(frozen=True)
class Band:
    """A model as a Markov chain along `order`."""

    order: Int32s
    log_odds: Floats
    """The log-odds of +1 given the spins before, as [place in `order`, state]."""

    @classmethod
    def find(cls, model: Model) -> "Band | None":
        """The model as a band, if its own order or the Cuthill-McKee one makes it narrow."""
        q = model.couplings
        if model.uniform or np.diff(q.indptr).max() > 2 * MAX_WIDTH:
            return None
        order = np.arange(model.n, dtype=np.int32)
        width = _width(q.indptr, q.indices, order)
        if width > 1:
            reordered = csgraph.reverse_cuthill_mckee(q.copy(), symmetric_mode=True).astype(
                np.int32
            )
            if (narrower := _width(q.indptr, q.indices, reordered)) < width:
                order, width = reordered, narrower
        if width > MAX_WIDTH or model.n << width > _MAX_ENTRIES:
            return None
        return cls(
            order, _backward_pass(q.indptr, q.indices, q.data, model.field, order, max(width, 1))
        )

    @property
    def properties(self) -> SamplerProperties:
        return SamplerProperties(
            "band", seconds=1.5e-7 * len(self.order), warm_up=self.log_odds.shape[1] / 32
        )

    def marginals(self) -> Floats:
        """Each site's probability of +1."""
        probabilities = np.empty(len(self.order))
        probabilities[self.order] = _marginals(self.log_odds)
        return probabilities

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        # Blocks go through the table together, so that each row of it is fetched once for all.
        stream, batch = lane_stream(rng), min(128, max(1, _BATCH_WORDS // len(self.order)))
        for done in range(0, count, batch):
            yield from _draw(self.log_odds, self.order, min(batch, count - done), stream)


@kernel
def padded(states: int) -> Floats:
    """A zero for each state, and more to fill whole lanes."""
    return np.zeros(max(states, LANES))


@kernel
def _places(order: Int32s) -> Int32s:
    """The inverse permutation: each site's place in `order`."""
    places = np.empty_like(order)
    for place, site in enumerate(order):
        places[site] = place
    return places


@kernel
def _width(starts: Int32s, neighbours: Int32s, order: Int32s) -> int:
    """The bandwidth of Q when its sites are in that order."""
    places, width = _places(order), 0
    for site in range(len(order)):
        for k in range(starts[site], starts[site + 1]):
            width = max(width, places[site] - places[neighbours[k]])
    return width


@kernel
def _backward_pass(
    starts: Int32s, neighbours: Int32s, weights: Floats, field: Floats, order: Int32s, width: int
) -> Floats:
    """The table of `Band.log_odds`, by summing out the spins from the last to the first."""
    states, places = 1 << width, _places(order)
    table = np.empty((len(order), states))
    couplings, local_fields = np.empty(width), np.empty(states)
    # The log weight of all later spins, given the state.
    future, odds, if_down = padded(states), padded(states), padded(states)
    for place in range(len(order) - 1, -1, -1):
        site = order[place]
        couplings[:] = 0
        for k in range(starts[site], starts[site + 1]):
            if places[neighbours[k]] < place:
                couplings[place - 1 - places[neighbours[k]]] = weights[k]
        local_fields[0] = -couplings.sum()
        for bit in range(width):
            for state in range(1 << bit):
                local_fields[state + (1 << bit)] = local_fields[state] + 2 * couplings[bit]
        for state in range(states):
            following = (2 * state) & (states - 1)
            if_down[state] = future[following] - future[0] - local_fields[state]
            ahead = future[following + 1] - future[following]
            table[place, state] = odds[state] = 2 * (local_fields[state] + field[site]) + ahead
        for row in range(len(future) // LANES):
            store(future, row, load(if_down, row, LANES) + softplus(load(odds, row, LANES)))
    return table


@inline
def fill_probabilities(log_odds: Floats, down: Floats, up: Floats) -> None:
    """Write each state's probabilities that the next spin is -1 and +1, into `padded` arrays."""
    for state, odds in enumerate(log_odds):
        up[state] = odds
    for row in range(len(up) // LANES):
        likely, unlikely = sigmoids(load(up, row, LANES))
        store(up, row, likely)
        store(down, row, unlikely)


@kernel
def _marginals(log_odds: Floats) -> Floats:
    n, states = log_odds.shape
    half, marginals = states // 2, np.empty(n)
    now, following, down, up = padded(states), padded(states), padded(states), padded(states)
    now[0] = 1
    for place in range(n):
        fill_probabilities(log_odds[place], down, up)
        downs = ups = 0.0
        for state in range(half):
            older = state + half
            following[2 * state] = now[state] * down[state] + now[older] * down[older]
            following[2 * state + 1] = now[state] * up[state] + now[older] * up[older]
            downs, ups = downs + following[2 * state], ups + following[2 * state + 1]
        marginals[place] = ups / (ups + downs)
        now, following = following, now
    return marginals


@kernel
def _draw(log_odds: Floats, order: Int32s, count: int, stream: Stream) -> Words:
    blocks = np.empty((count, len(order)), dtype=np.uint64)
    states, odds = np.zeros((count, LANES), dtype=np.uint32), np.empty(LANES, dtype=np.float32)
    for place, site in enumerate(order):
        for block in range(count):
            for lane in range(LANES):
                odds[lane] = log_odds[place, states[block, lane]]
            bits = load(odds, 0, LANES) > logistic(stream)
            shifted = (load(states, block, LANES) << 1) & (log_odds.shape[1] - 1)
            store(states, block, where(bits, shifted | 1, shifted))
            blocks[block, site] = bits
    return blocks
