"""A model as kernels read it, and the sums over it that they share."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Words
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, spread, store, where
from rareweak.ising.models.model import Model


class Links(NamedTuple):
    """Q in compressed rows, with the field. The dtype of `weights` sets a kernel's precision.

    Indices are unsigned, which spares numba a check for negative ones.
    """

    starts: NDArray[np.uint32]
    neighbours: NDArray[np.uint32]
    weights: NDArray[Any]
    offsets: NDArray[Any]
    """Minus half the sum of each row's weights."""
    field: NDArray[Any]
    uniform: Any

    @classmethod
    def of(cls, model: Model, dtype: type[np.floating[Any]]) -> "Links":
        q = model.couplings
        numbers = [a.astype(dtype, copy=False) for a in (q.data, q @ np.full(model.n, -0.5), model.field)]
        for array in numbers:
            array.setflags(write=False)
        weights, offsets, field = numbers
        starts, neighbours = q.indptr.view(np.uint32), q.indices.view(np.uint32)
        return cls(starts, neighbours, weights, offsets, field, dtype(model.uniform))


@inline
def signed(bits: np.uint64, magnitude: Any) -> Lanes:
    """`magnitude` in the lanes where the spin is +1, and its negative in the others."""
    return where(bits, spread(magnitude), -magnitude)


@inline
def uniform_total(links: Links, words: Words) -> Lanes:
    """sum(x), where the uniform coupling needs it, and otherwise 0."""
    total = spread(links.uniform) * 0
    if links.uniform:
        for bits in words:
            total = where(bits, total + 1, total - 1)
    return total


@inline
def half_pull(links: Links, words: Words, site: int, total: Lanes) -> Lanes:
    """(Qx)[site] / 2: one masked addition for each neighbour. `total` is `uniform_total`."""
    pull = spread(links.offsets[site])
    start, stop = np.uint64(links.starts[site]), np.uint64(links.starts[site + 1])
    if stop - start >= 32:
        # On a long row a second sum hides the latency of the additions.
        half, second = (stop - start) >> np.uint64(1), pull * 0
        for k in range(start, start + half):
            pull = where(words[links.neighbours[k]], pull + links.weights[k], pull)
            bits, weight = words[links.neighbours[k + half]], links.weights[k + half]
            second = where(bits, second + weight, second)
        pull, start = pull + second, start + half + half
    for k in range(start, stop):
        pull = where(words[links.neighbours[k]], pull + links.weights[k], pull)
    if links.uniform:
        pull += where(words[site], total - 1, total + 1) * (links.uniform / 2)
    return pull


@inline
def coupling_energy(links: Links, words: Words) -> Lanes:
    """x'Qx / 2."""
    total = uniform_total(links, words)
    energy = total * 0
    for site in range(len(words)):
        pull = half_pull(links, words, site, total)
        energy = where(words[site], energy + pull, energy - pull)
    return energy


@inline
def field_energy(links: Links, words: Words) -> Lanes:
    """field'x."""
    energy = spread(links.uniform) * 0
    for site in range(len(words)):
        energy += signed(words[site], links.field[site])
    return energy


@kernel
def log_weights(links: Links, blocks: Words) -> Floats:
    """x'Qx / 2 + field'x for every lane of [block, site], from `float64` links."""
    weights = np.empty(len(blocks) * LANES)
    for block in range(len(blocks)):
        words = blocks[block]
        store(weights, block, coupling_energy(links, words) + field_energy(links, words))
    return weights
