"""Models that defeat plain chains, each with exact draws that owe nothing to rareweak."""

import numba
import numpy as np

from rareweak import ising
from tests.ising import naive


def six_blocks(rng, count):
    """Random starts leave about half the blocks in a mode that holds 1% of the mass."""
    model = ising.from_matrix(np.kron(np.eye(6), 1 - np.eye(30)) * 2.5 / 30, field=0.08)
    blocks = [naive.two_group_draws(rng, (15, 15), 2.5 / 30, (0.08, 0.08), count) for _ in range(6)]
    return model, np.hstack(blocks)


def two_clades(rng, count, n=1000):
    """Dispersed starts all agree on a mode that holds almost none of the mass."""
    clade = np.repeat([1, -1], n // 2)
    model = ising.from_matrix(4 * (np.outer(clade, clade) - np.eye(n)) / n, field=-1.8)
    return model, clade * naive.two_group_draws(rng, (n // 2, n // 2), 4 / n, (-1.8, 1.8), count)


def critical_lattice(rng, count):
    return ising.lattice(4 * 0.44, [32, 32]), _wolff(rng, 32, 0.44, count)


@numba.njit
def _wolff(rng, side, coupling, count):
    """Single-cluster moves, 30 to a draw: about ten times the autocorrelation time."""
    spins, draws = np.ones(side * side, np.int8), np.empty((count, side * side), np.int8)
    chance = 1 - np.exp(-2 * coupling)
    for draw in range(-20, count):
        for _ in range(30):
            stack = [int(rng.random() * side * side)]
            old = spins[stack[0]]
            spins[stack[0]] = -old
            while stack:
                row, column = divmod(stack.pop(), side)
                for down, right in ((1, 0), (-1, 0), (0, 1), (0, -1)):
                    other = (row + down) % side * side + (column + right) % side
                    if spins[other] == old and rng.random() < chance:
                        spins[other] = -old
                        stack.append(other)
        draws[max(draw, 0)] = spins
    return draws
