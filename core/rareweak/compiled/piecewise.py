"""Piecewise linear functions of lanes.

A table look-up would take each of the 64 lanes in turn. Here all lanes go through the pieces
together, outwards from 0, and stop when none of them lies further out.
"""

from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Ints, Singles
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import Lanes, where

KNOT, INTERCEPT, SLOPE = range(3)


class Piecewise(NamedTuple):
    """Several functions. A piece holds from its knot to the next one."""

    starts: Ints
    """The first piece of each function, and then the end of the last."""
    centres: Ints
    """The piece of each function that holds at 0."""
    pieces: Singles
    """[piece, 3]: its knot, intercept and slope."""


@kernel
def steps(knots: Floats, values: Floats) -> Floats:
    """The pieces of a function that is `values[k]` from `knots[k]` on, and the first before."""
    pieces = np.zeros((len(knots), 3))
    for piece in range(len(knots)):
        pieces[piece, KNOT], pieces[piece, INTERCEPT] = knots[piece], values[piece]
    pieces[0, KNOT] = -np.inf
    return pieces


@kernel
def interpolation(knots: Floats, values: Floats, tolerance: float) -> Floats:
    """The pieces of a function that passes within `tolerance` of the points, and is flat outside.

    Each piece goes to the furthest point that it can, since every piece costs time.
    """
    pieces, count, start = np.zeros((len(knots) + 1, 3)), 1, 0
    pieces[0, KNOT], pieces[0, INTERCEPT] = -np.inf, values[0]
    while start < len(knots):
        end, slope, least, most = start + 1, 0.0, -np.inf, np.inf
        for point in range(start + 1, len(knots)):
            width, rise = max(knots[point] - knots[start], 1e-6), values[point] - values[start]
            if not least <= rise / width <= most:
                break
            end, slope = point, rise / width
            least, most = (
                max(least, (rise - tolerance) / width),
                min(most, (rise + tolerance) / width),
            )
        pieces[count, KNOT], pieces[count, SLOPE] = knots[start], slope
        pieces[count, INTERCEPT] = values[start] - slope * knots[start]
        count, start = count + 1, end
    return pieces[:count]


@kernel
def joined(functions: list[Floats]) -> Piecewise:
    """From the pieces of each function."""
    starts = np.zeros(len(functions) + 1, dtype=np.int64)
    for index, pieces in enumerate(functions):
        starts[index + 1] = starts[index] + len(pieces)
    centres, together = starts[:-1].copy(), np.empty((starts[-1], 3), dtype=np.float32)
    for index, pieces in enumerate(functions):
        for piece in range(len(pieces)):
            for field in range(3):
                together[starts[index] + piece, field] = pieces[piece, field]
            if pieces[piece, KNOT] < 0:
                centres[index] = starts[index] + piece
    return Piecewise(starts, centres, together)


@inline
def evaluate(functions: Piecewise, index: int, x: Lanes) -> Lanes:
    """One of the functions, at `float32` lanes."""
    pieces, centre = functions.pieces, functions.centres[index]
    found = x * pieces[centre, SLOPE] + pieces[centre, INTERCEPT]
    for piece in range(np.uint64(centre + 1), np.uint64(functions.starts[index + 1])):
        beyond = x > pieces[piece, KNOT]
        if not beyond:
            break
        found = where(beyond, x * pieces[piece, SLOPE] + pieces[piece, INTERCEPT], found)
    for piece in range(centre, functions.starts[index], -1):
        before = ~(x > pieces[piece, KNOT])
        if not before:
            break
        found = where(before, x * pieces[piece - 1, SLOPE] + pieces[piece - 1, INTERCEPT], found)
    return found
