"""Correlated normal scores, 64 sets at a time: drawing them, and their statistics."""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from rareweak.arrays import Floats, Ints, Singles
from rareweak.compiled.blocks import to_blocks
from rareweak.compiled.functions import log_ratio, polynomial
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, store
from rareweak.compiled.streams import Stream, normal_pair
from rareweak.sets.correlation import Factor
from rareweak.statistics import precise
from rareweak.statistics.vectorized import SCRATCH_ROWS, summarize_lanes

COLUMNS = (*precise.COLUMNS, "ghc")

_WIDTH = len(COLUMNS)
_PANEL = 4
_LARGEST_Z = 12.0


def _erfcx_coefficients() -> tuple[float, ...]:
    """erfcx(z / sqrt 2) (1 + z / 3), as a polynomial in (3 - z) / (3 + z)."""

    def scaled(x: Floats) -> Floats:
        z = 3 * (1 - x) / (1 + x)
        return np.asarray(special.erfcx(z / math.sqrt(2)) * (1 + z / 3))

    fitted = Chebyshev.interpolate(scaled, 8, [(3 - _LARGEST_Z) / (3 + _LARGEST_Z), 1])
    return tuple(fitted.convert(kind=Polynomial).coef[::-1].tolist())


_ERFCX = _erfcx_coefficients()


class PackedFactor(NamedTuple):
    """A factor of the correlation matrix, as the kernel multiplies by it."""

    panels: Singles
    """[panel, rank, row]: four rows share each load of the noise."""
    rows: Ints
    """For each score, its row among the panels."""

    @classmethod
    def of(cls, factor: Factor) -> "PackedFactor":
        return cls(to_blocks(factor.matrix, _PANEL), np.argsort(factor.scores))


@kernel
def crank_nicolson(states: Singles, kept: float, factor: PackedFactor, stream: Stream) -> Singles:
    """New states: `kept` times the old ones, and the rest of the variance afresh."""
    panels = factor.panels
    moved, noise = np.empty_like(states), np.empty((panels.shape[1] + 1, LANES), dtype=np.float32)
    fresh, widths = math.sqrt(1 - kept**2), _widths(panels)
    drawn = np.empty((len(panels) * _PANEL, LANES), dtype=np.float32)
    for block in range(len(states)):
        _draw(panels, widths, stream, noise, drawn)
        old, new = states[block], moved[block]
        for score, row in enumerate(factor.rows):
            store(new, score, load(old, score, LANES) * kept + load(drawn, row, LANES) * fresh)
    return moved


@kernel
def measure(states: Singles, inflation: Singles) -> Floats:
    """The table of statistics of [block, score, lane]."""
    table = np.empty((len(states) * LANES, _WIDTH))
    neg_log_ps, sums = np.empty_like(states[0]), np.empty((SCRATCH_ROWS, LANES), dtype=np.float32)
    for block in range(len(states)):
        scores = states[block]
        for score in range(len(scores)):
            store(neg_log_ps, score, _neg_log_p(load(scores, score, LANES)))
        summarize_lanes(neg_log_ps, inflation, sums, table[block * LANES :])
    return table


@kernel
def _widths(panels: Singles) -> Ints:
    """How far each panel reaches, which in a triangular factor is half way on average."""
    widths = np.full(len(panels), panels.shape[1])
    for panel in range(len(panels)):
        weights = panels[panel].reshape(-1)
        last = len(weights) - 1
        while last > 0 and weights[last] == 0:
            last -= 1
        widths[panel] = last // _PANEL + 1
    return widths


@inline
def _draw(panels: Singles, widths: Ints, stream: Stream, noise: Singles, drawn: Singles) -> None:
    for row in range(0, panels.shape[1], 2):
        first, second = normal_pair(stream)
        store(noise, row, first)
        store(noise, row + 1, second)
    for panel in range(len(panels)):
        weights = panels[panel]
        a = b = c = d = load(noise, 0, LANES) * 0
        for column in range(widths[panel]):
            x = load(noise, column, LANES)
            a, b = a + x * weights[column, 0], b + x * weights[column, 1]
            c, d = c + x * weights[column, 2], d + x * weights[column, 3]
        for row, total in enumerate((a, b, c, d)):
            store(drawn, _PANEL * panel + row, total)


@inline
def _neg_log_p(score: Lanes) -> Lanes:
    """Minus the log of the two-sided p-value."""
    z = minimum(maximum(score, 0 - score), _LARGEST_Z)
    scaled = polynomial((3 - z) / (3 + z), _ERFCX)
    return maximum(z * z * 0.5 + log_ratio(1 + z * (1 / 3), scaled), 0)
