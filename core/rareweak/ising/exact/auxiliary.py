"""Exact draws from a ferromagnetic Curie-Weiss model with any field.

Given an auxiliary pull y the spins are independent with fields `field + y` (Lemma 3 of Mukherjee,
Mukherjee and Yuan). y need not be continuous: a Gaussian summed over a grid of 0.7 standard
deviations equals its integral to 1e-17, so drawing y from that grid is exact in doubles.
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
from rareweak.ising.sampler import Traits

_SPACING = 0.7
_REACH = 9.0
_NEGLIGIBLE = 45.0


class Auxiliary:
    """Draws y, whose density is exp(-y^2 / (2 Q)) times the product of cosh(field + y)."""

    def __init__(self, model: Model) -> None:
        deviation = math.sqrt(model.uniform)
        fields, counts = np.unique(model.field, return_counts=True)

        def log_density(points: Ints) -> Floats:
            pulls = points * _SPACING * deviation
            cosh = np.array([_log_cosh_change(fields, pull) @ counts for pull in pulls])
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

        self._pulls = (points * _SPACING * deviation).astype(np.float32)
        self._cumulative = cumulative_probabilities(log_density(points))
        self._field = model.field.astype(np.float32)
        self.traits = Traits("auxiliary", seconds=3e-8 * model.n)

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream, words = lane_stream(rng), np.empty(len(self._field), dtype=np.uint64)
        for _ in range(count):
            _toss(self._pulls[choose(self._cumulative, rng)], self._field, words, stream)
            yield words


def _log_cosh_change(fields: Floats, pull: float) -> Floats:
    """log cosh(field + pull), less a constant that would swamp it for a huge field."""
    size = np.abs(fields + pull)
    change: Floats = size - np.abs(fields) + np.log1p(np.exp(-2 * size))
    return change


@kernel
def _toss(pulls: Singles, field: Singles, words: Words, stream: Stream) -> None:
    pull = load(pulls, 0, LANES)
    for site in range(len(words)):
        words[site] = (pull + field[site]) * 2 > logistic(stream)
