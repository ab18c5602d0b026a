"""Exact draws from a Curie-Weiss model with a positive coupling and any field.

Given an auxiliary variable y, the spins are independent with the fields `field + y` (Lemma 3 of
Mukherjee, Mukherjee and Yuan). It is drawn from a grid with steps of 0.7 standard deviations. A
Gaussian's sum over such a grid equals its integral to 1e-17, so the draws are exact in doubles.
"""

import math
from collections.abc import Iterator

import numpy as np

from rareweak.arrays import Floats, Ints, Singles, Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load
from rareweak.compiled.streams import Stream, lane_stream, logistic
from rareweak.ising.exact.symmetric import choose, cumulative_probabilities
from rareweak.ising.models.model import Model
from rareweak.ising.sampler import SamplerProperties

_SPACING = 0.7
_REACH = 9.0
_NEGLIGIBLE = 45.0


class Auxiliary:
    """Draws y, and then the spins given y.

    The density of y is exp(-y^2 / (2 coupling)) times the product of cosh(field + y).
    """

    def __init__(self, model: Model) -> None:
        deviation = math.sqrt(model.uniform)
        fields, counts = np.unique(model.field, return_counts=True)

        def log_density(points: Ints) -> Floats:
            shifts = points * _SPACING * deviation
            cosh = np.array([_log_cosh_change(fields, shift) @ counts for shift in shifts])
            density: Floats = cosh - (points * _SPACING) ** 2 / 2
            return density

        # Refine a coarse grid where it matters. The log density bends down no faster than the
        # Gaussian does, which bounds how far it can rise between two points.
        stride = 2 ** math.ceil(math.log2((model.n * deviation + _REACH) / _SPACING))
        points = np.array([-stride, 0, stride])
        while stride > 1:
            density = log_density(points)
            kept = points[density >= density.max() - _NEGLIGIBLE - (stride * _SPACING) ** 2 / 8]
            stride //= 2
            points = np.unique([kept - stride, kept, kept + stride])

        self._shifts = (points * _SPACING * deviation).astype(np.float32)
        self._cumulative = cumulative_probabilities(log_density(points))
        self._field = model.field.astype(np.float32)
        self.properties = SamplerProperties("auxiliary", seconds=3e-8 * model.n)

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream, words = lane_stream(rng), np.empty(len(self._field), dtype=np.uint64)
        for _ in range(count):
            _draw_spins(self._shifts[choose(self._cumulative, rng)], self._field, words, stream)
            yield words


def _log_cosh_change(fields: Floats, shift: float) -> Floats:
    """log cosh(field + shift), less a constant that would swamp the shift if the field is huge."""
    size = np.abs(fields + shift)
    change: Floats = size - np.abs(fields) + np.log1p(np.exp(-2 * size))
    return change


@kernel
def _draw_spins(shifts: Singles, field: Singles, words: Words, stream: Stream) -> None:
    """Draw independent spins, with each lane's shift added to the field."""
    shift = load(shifts, 0, LANES)
    for site in range(len(words)):
        words[site] = (shift + field[site]) * 2 > logistic(stream)
