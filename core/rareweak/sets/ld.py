"""What the null of a set needs of its scores' correlations, and that from a matrix."""

from typing import NamedTuple, Protocol

import numpy as np

from rareweak.arrays import Floats, Ints, Singles
from rareweak.compiled.blocks import empty_blocks, to_blocks
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, load, store
from rareweak.compiled.streams import Stream, normal_pair
from rareweak.sets import ghc
from rareweak.sets.correlation import Factor

_GROUP = 4


class Ld(Protocol):
    """A correlation matrix R, which need not be held as one."""

    @property
    def pair_counts(self) -> Floats:
        """The sizes of its entries, as `ghc.count_pairs` tallies them."""

    @property
    def rank(self) -> int:
        """Or an upper bound on it."""

    @property
    def seconds(self) -> float:
        """The rough cost of a block of draws."""

    def variance(self, weights: Floats) -> float:
        """Of the weighted sum of the scores."""

    def draw(self, stream: Stream, into: Singles) -> None:
        """Fill [block, score, lane] from N(0, R)."""


class _PackedFactor(NamedTuple):
    groups: Singles
    """[group, rank, row]: four rows share each load of the noise."""
    scores: Ints
    """Whose each row is."""


class MatrixLd:
    """From the matrix and a factor of it."""

    def __init__(self, matrix: Floats, factor: Factor) -> None:
        self._matrix, self.rank = matrix, factor.matrix.shape[1]
        self._factor = _PackedFactor(to_blocks(factor.matrix, _GROUP), factor.scores)
        self.pair_counts = ghc.count_pairs(matrix)
        self.seconds = len(matrix) * 6e-10 * self.rank

    def variance(self, weights: Floats) -> float:
        return float(weights @ self._matrix @ weights)

    def draw(self, stream: Stream, into: Singles) -> None:
        _draw(self._factor, stream, into)


@inline
def fill_with_noise(noise: Singles, stream: Stream) -> None:
    """Standard normals, in an even number of rows."""
    for row in range(0, len(noise), 2):
        first, second = normal_pair(stream)
        store(noise, row, first)
        store(noise, row + 1, second)


@kernel
def _draw(factor: _PackedFactor, stream: Stream, into: Singles) -> None:
    groups, scores = factor
    noise = empty_blocks(1, groups.shape[1] + groups.shape[1] % 2)[0]
    widths = _widths(groups)
    for block in range(len(into)):
        fill_with_noise(noise, stream)
        _multiply(groups, widths, scores, noise, into[block])


@inline
def _multiply(groups: Singles, widths: Ints, scores: Ints, noise: Singles, drawn: Singles) -> None:
    for group in range(len(groups)):
        weights = groups[group]
        a = b = c = d = load(noise, 0, LANES) * 0
        for column in range(widths[group]):
            x = load(noise, column, LANES)
            a, b = a + x * weights[column, 0], b + x * weights[column, 1]
            c, d = c + x * weights[column, 2], d + x * weights[column, 3]
        for row, total in enumerate((a, b, c, d)):
            if _GROUP * group + row < len(scores):
                store(drawn, scores[_GROUP * group + row], total)


@kernel
def _widths(groups: Singles) -> Ints:
    """How far each group reaches, which in a triangular factor is half way on average."""
    widths = np.full(len(groups), groups.shape[1])
    for group in range(len(groups)):
        weights = groups[group].reshape(-1)
        last = len(weights) - 1
        while last > 0 and weights[last] == 0:
            last -= 1
        widths[group] = last // _GROUP + 1
    return widths
