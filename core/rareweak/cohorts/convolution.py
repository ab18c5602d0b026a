"""Laws of sums of independent terms. Only positive numbers are added, so the tails stay exact."""

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.compiled.jit import kernel

_NEGLIGIBLE = 1e-32
_POINTS = 256
_STEPS_PER_SCALE = 8
_FEW = 4


@kernel
def convolved(first: Floats, second: Floats) -> Floats:
    """The pmf of the sum of two whole numbers."""
    longer, shorter = (first, second) if len(first) > len(second) else (second, first)
    total = np.zeros(len(first) + len(second) - 1)
    for shift, weight in enumerate(shorter):
        target = total[shift:]
        for place in range(len(longer)):
            target[place] += weight * longer[place]
    return total


@kernel
def trimmed(weights: Floats, least: float) -> tuple[int, Floats]:
    """How many values less probable than `least` come first, and the pmf without both such ends."""
    total = weights.sum()
    kept = np.flatnonzero(weights > least * total)
    return kept[0], weights[kept[0] : kept[-1] + 1] / total


@kernel
def count_law(probabilities: Floats, copies: Ints, least: float) -> tuple[int, Floats]:
    """The first value and the pmf of the sum of `copies` over independent cases.

    Values less probable than `least` are left out at both ends.
    """
    size = copies.sum() + 5
    old, new, low, high = np.zeros(size), np.zeros(size), 2, 3  # with two zeros before the first
    old[low] = 1.0
    for person, p in enumerate(probabilities):
        shift = copies[person]
        old[low - 2 : low], old[high : high + 2] = 0.0, 0.0
        high += shift
        target, same, fewer = new[low:high], old[low:high], old[low - shift : high - shift]
        for count in range(high - low):
            target[count] = same[count] * (1 - p) + fewer[count] * p
        old, new = new, old
        while old[low] < least:
            low += 1
        while old[high - 1] < least:
            high -= 1
    return low - 2, old[low:high].copy()


@kernel
def sum_law(
    atoms: Floats, masses: Floats, pools: Ints, scales: Floats, variance: float
) -> tuple[Floats, Floats]:
    """The values and the pmf of the sum of scale x (a draw from the pool), on an even grid.

    `atoms` and `masses` are [pool, atom], in increasing order. The sum has mean 0 and this
    `variance`.
    """
    if len(pools) == 1:
        return atoms[pools[0]] * scales[0], masses[pools[0]].copy()
    widest = ((atoms[:, -1] - atoms[:, 0])[pools] * scales).max()
    step = max(scales.mean() / _STEPS_PER_SCALE, widest / _POINTS)
    laws = [
        _on_grid(atoms[pool] * (scales[person] / step), masses[pool])
        for person, pool in enumerate(pools)
    ]
    while len(laws) > 1:
        merged = [_sum_of_two(laws[k], laws[k + 1]) for k in range(0, len(laws) - 1, 2)]
        laws = merged + laws[2 * len(merged) :]
        if len(laws) > 1 and max([len(law[1]) for law in laws]) > _POINTS:
            laws = [_on_grid((first + np.arange(len(pmf))) / 2, pmf) for first, pmf in laws]
            step *= 2
    first, pmf = laws[0]
    values = (first + np.arange(len(pmf))) * step
    if len(pools) > _FEW:  # the grids added variance; but a few people must keep their extremes
        values *= np.sqrt(variance / (pmf * values**2).sum())
    return values, pmf


@kernel
def _on_grid(positions: Floats, masses: Floats) -> tuple[int, Floats]:
    """Each mass is shared between the two whole numbers around it, which keeps the mean."""
    first = int(np.floor(positions[0]))
    pmf = np.zeros(int(np.floor(positions[-1])) - first + 2)
    for atom, position in enumerate(positions):
        below = int(position - first)
        share = position - first - below
        pmf[below] += masses[atom] * (1 - share)
        pmf[below + 1] += masses[atom] * share
    return first, pmf


@kernel
def _sum_of_two(one: tuple[int, Floats], other: tuple[int, Floats]) -> tuple[int, Floats]:
    skipped, pmf = trimmed(convolved(one[1], other[1]), _NEGLIGIBLE)
    return one[0] + other[0] + skipped, pmf
