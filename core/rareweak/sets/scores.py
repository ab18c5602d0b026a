"""Correlated normal scores, 64 sets at a time: their statistics, and the steps of splitting."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from rareweak.arrays import Floats, Singles
from rareweak.compiled.blocks import empty_blocks
from rareweak.compiled.functions import log_ratio, polynomial
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, store
from rareweak.statistics import precise
from rareweak.statistics.vectorized import SCRATCH_ROWS, summarize_lanes

OF_P_VALUES = (*precise.COLUMNS, "ghc")
COLUMNS = (*OF_P_VALUES, "burden", "sum_of_squares")

_WIDTH = len(COLUMNS)
_BURDEN, _SUM_OF_SQUARES = _WIDTH - 2, _WIDTH - 1
_LARGEST_Z = 12.0


def _erfcx_coefficients() -> tuple[float, ...]:
    """erfcx(z / sqrt 2) (1 + z / 3), as a polynomial in (3 - z) / (3 + z)."""

    def scaled(x: Floats) -> Floats:
        z = 3 * (1 - x) / (1 + x)
        return np.asarray(special.erfcx(z / math.sqrt(2)) * (1 + z / 3))

    fitted = Chebyshev.interpolate(scaled, 8, [(3 - _LARGEST_Z) / (3 + _LARGEST_Z), 1])
    return tuple(fitted.convert(kind=Polynomial).coef[::-1].tolist())


_ERFCX = _erfcx_coefficients()


@kernel
def measure(states: Singles, inflation: Singles, weights: Singles) -> Floats:
    """The table of statistics of [block, score, lane]. `weights` are those of the burden."""
    table = np.empty((len(states) * LANES, _WIDTH))
    neg_log_ps, sums = empty_blocks(1, states.shape[1])[0], empty_blocks(1, SCRATCH_ROWS)[0]
    for block in range(len(states)):
        scores, rows = states[block], table[block * LANES :]
        burden = squares = load(scores, 0, LANES) * 0
        for score in range(len(scores)):
            z = load(scores, score, LANES)
            burden, squares = burden + z * weights[score], squares + z * z
            store(neg_log_ps, score, _neg_log_p(z))
        store(sums, 0, burden * burden)
        store(sums, 1, squares)
        for lane in range(LANES):
            rows[lane, _BURDEN], rows[lane, _SUM_OF_SQUARES] = sums[0, lane], sums[1, lane]
        summarize_lanes(neg_log_ps, inflation, sums, rows)
    return table


@kernel
def crank_nicolson(states: Singles, kept: float, draws: Singles) -> Singles:
    """New states: `kept` times the old ones, and the rest of the variance from the `draws`.

    Two blocks share each block of draws, with opposite signs. Every state's step is still exact.
    """
    moved = empty_blocks(len(states), states.shape[1])
    for block in range(len(states)):
        old, drawn, new = states[block], draws[block // 2], moved[block]
        fresh = math.sqrt(1 - kept**2) * (1 - 2 * (block % 2))
        for score in range(len(old)):
            store(new, score, load(old, score, LANES) * kept + load(drawn, score, LANES) * fresh)
    return moved


@inline
def _neg_log_p(score: Lanes) -> Lanes:
    """Minus the log of the two-sided p-value."""
    z = minimum(maximum(score, 0 - score), _LARGEST_Z)
    scaled = polynomial((3 - z) / (3 + z), _ERFCX)
    return maximum(z * z * 0.5 + log_ratio(1 + z * (1 / 3), scaled), 0)
