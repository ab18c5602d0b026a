"""Edge lists of the named graphs, as two arrays of ends. An edge may appear twice."""

import math

import numpy as np

from rareweak.arrays import Ints
from rareweak.compiled.jit import inline, kernel


def lattice(sides: list[int], periodic: list[bool]) -> tuple[Ints, Ints]:
    """Each site and its successor along each axis. On a free axis, the last site has none."""
    sites = np.arange(math.prod(sides)).reshape(sides)
    first, second = [sites.ravel()[:0]], [sites.ravel()[:0]]
    for axis in range(len(sides)):
        kept = (slice(None),) * axis + (slice(None if periodic[axis] else -1),)
        first.append(sites[kept].ravel())
        second.append(np.roll(sites, -1, axis)[kept].ravel())
    return np.concatenate(first), np.concatenate(second)


def binomial(n: int, probability: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """An Erdos-Renyi graph, in time that grows with its edges."""
    pairs = n * (n - 1) // 2
    chosen = rng.choice(pairs, rng.binomial(pairs, probability), replace=False, shuffle=False)
    # Pair k is (row, k - row (row - 1) / 2) in the lower triangle.
    rows = ((1 + np.sqrt(1 + 8 * chosen)) / 2).astype(np.int64)
    return rows, chosen - rows * (rows - 1) // 2


def regular(n: int, degree: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """A random regular graph: half-edges paired at random, then switched until it is simple."""
    if 2 * degree >= n:
        # Switching would rarely find a free pair, so draw the edges to leave out instead.
        joined = ~np.eye(n, dtype=bool)
        first, second = regular(n, n - 1 - degree, rng)
        joined[first, second] = joined[second, first] = False
        first, second = np.nonzero(np.triu(joined))
        return first, second
    first, second = rng.permutation(n * degree).reshape(2, -1)
    partners = np.empty(n * degree, dtype=np.int64)
    partners[first], partners[second] = second, first
    _make_simple(partners, n, degree, rng)
    halves = np.flatnonzero(partners > np.arange(n * degree))
    return halves // max(degree, 1), partners[halves] // max(degree, 1)


@kernel
def _make_simple(partners: Ints, n: int, degree: int, rng: np.random.Generator) -> None:
    """Switch edges until the graph has no loop and no double edge.

    Half-edge k belongs to site k // degree, and is joined to half-edge `partners[k]`.
    """
    met_by = np.empty(n, dtype=np.int64)
    switched = True
    while switched:
        switched = False
        met_by[:] = -1
        for half in range(n * degree):
            site = half // degree
            met_by[site] = site
            if met_by[partners[half] // degree] == site:
                _switch(partners, half, met_by, degree, rng)
                switched = True
            met_by[partners[half] // degree] = site


@inline
def _switch(partners: Ints, half: int, met_by: Ints, degree: int, rng: np.random.Generator) -> None:
    """Give `half` a partner at a site that it has not met, and pair off the two left over."""
    other = partners[half]
    while met_by[other // degree] == half // degree:
        other = int(rng.random() * len(partners))
    left, right = partners[half], partners[other]
    partners[half], partners[other] = other, half
    partners[left], partners[right] = right, left
