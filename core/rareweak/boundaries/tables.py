"""Functions that are given as tables.

Such a function is linear between adjacent finite entries, and infinite everywhere else.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats, Ints
from rareweak.compiled.jit import kernel
from rareweak.errors import invalid

TableValues: TypeAlias = ArrayLike | Sequence[float | None]
"""Numbers, where None or inf means infinity."""

ROUNDING_TOLERANCE = 1e-4
"""The largest relative error that is put down to the rounding of a table's entries."""

_LARGEST = 1e100
_MOST_ENTRIES = 2_000_000
_REFINEMENTS = 9
_MOST_PEAKS = 12


class TabulatedFunction(NamedTuple):
    """The values y of a function at increasing points x."""

    x: Floats
    y: Floats

    @classmethod
    def read(cls, x: ArrayLike, y: TableValues, names: tuple[str, str]) -> "TabulatedFunction":
        """Check a caller's table. Errors call its two arguments by `names`."""
        points = checks.bounded(x, names[0], 1, _LARGEST)
        if not 1 <= len(points) <= _MOST_ENTRIES:
            raise invalid(names[:1], f"has {len(points)} entries; give 1 to {_MOST_ENTRIES}.")
        checks.require(
            np.diff(points, prepend=-np.inf) > 0,
            points,
            names[0],
            "the table must be in increasing order, with no repeats.",
        )
        given: Any = y
        if isinstance(y, list | tuple):
            given = [np.inf if value is None else value for value in y]
        values = checks.numeric(given, names[1], 1).astype(np.float64)
        if len(values) != len(points):
            raise invalid(
                names[1:], f"has {len(values)} entries, but {names[0]} has {len(points)}."
            )
        checks.require(
            (np.abs(values) <= _LARGEST) | (values == np.inf),
            values,
            names[1],
            "it must be a number, or null for infinity.",
        )
        if not np.isfinite(values).any():
            raise invalid(names[1:], "has no finite entry.")
        return cls(points, values)

    def finite(self) -> "TabulatedFunction":
        """The table without its infinite entries."""
        kept = np.isfinite(self.y)
        return TabulatedFunction(self.x[kept], self.y[kept])

    def hull(self) -> "TabulatedFunction":
        """The corners of the lower convex hull: the greatest convex function below this one."""
        x, y = self.finite()
        corners = _lower_hull(x, y)
        return TabulatedFunction(x[corners], y[corners])

    def is_convex(self) -> bool:
        """Whether the function is convex, up to the rounding of its entries."""
        x, y = self.finite()
        unbroken = np.ptp(np.flatnonzero(np.isfinite(self.y))) == len(x) - 1
        return bool(
            unbroken
            and (
                y - np.interp(x, *self.hull()) <= ROUNDING_TOLERANCE * np.maximum(1, np.abs(y))
            ).all()
        )

    def cut(self, level: float) -> "TabulatedFunction":
        """The same function, with entries also where x crosses 0 or y crosses `level`."""
        table = self
        for axis, target in enumerate((0.0, level)):
            along, across = table[axis], table[1 - axis]
            linked = np.isfinite(table.y[:-1]) & np.isfinite(table.y[1:])
            at = np.flatnonzero(
                linked & (np.sign(along[:-1] - target) * np.sign(along[1:] - target) < 0)
            )
            share = (target - along[at]) / (along[at + 1] - along[at])
            between = across[at] + share * (across[at + 1] - across[at])
            pair = np.insert(along, at + 1, target), np.insert(across, at + 1, between)
            table = TabulatedFunction(pair[axis], pair[1 - axis])
        return table


@kernel
def _lower_hull(x: Floats, y: Floats) -> Ints:
    """The positions of the corners of the lower convex hull, by the monotone chain algorithm."""
    corners, size = np.empty(len(x), dtype=np.int64), 0
    for point in range(len(x)):
        while size > 1:
            a, b = corners[size - 2], corners[size - 1]
            if (y[b] - y[a]) * (x[point] - x[a]) < (y[point] - y[a]) * (x[b] - x[a]):
                break
            size -= 1
        corners[size], size = point, size + 1
    return corners[:size]


def tabulate(
    function: Callable[[Floats], Floats],
    grid: Floats,
    objectives: Callable[[TabulatedFunction], list[Floats]],
) -> TabulatedFunction:
    """Sample `function`, ever more finely where it turns infinite and where an objective peaks."""
    x = np.unique(grid)
    table = TabulatedFunction(x, function(x))
    for _ in range(_REFINEMENTS):
        finite = np.isfinite(table.y)
        to_refine = [np.flatnonzero(finite[:-1] != finite[1:])[:_MOST_PEAKS]]
        for heights in objectives(table):
            padded = np.pad(heights, 1, constant_values=-np.inf)
            peaks = np.flatnonzero((heights > padded[:-2]) & (heights >= padded[2:]))
            to_refine.append(peaks[np.argsort(-heights[peaks])[:_MOST_PEAKS]])
        centres = np.concatenate(to_refine)
        around = table.x.take(centres - 1, mode="clip"), table.x.take(centres + 1, mode="clip")
        added = np.setdiff1d(np.linspace(*around, 32), table.x)
        x, y = np.append(table.x, added), np.append(table.y, function(added))
        order = np.argsort(x, kind="stable")
        table = TabulatedFunction(x[order], y[order])
    return table
