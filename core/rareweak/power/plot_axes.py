"""The axes of a power study's picture, in the units in which the study was given."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy

from rareweak.arrays import Floats, Ints
from rareweak.power.results import COORDINATES, PowerResult

if TYPE_CHECKING:
    from matplotlib.axis import Axis

LABELS = {
    "signals": "signals",
    "strength": "strength",
    "sparsity_exponent": "sparsity exponent",
    "strength_exponent": "strength exponent",
    "beta": "sparsity β",
    "r": "strength r",
    "causal": "causal sites",
    "odds_ratio": "odds ratio",
    "effect": "effect",
    "individuals": "individuals",
}

_NO_SIGNAL = {"odds_ratio": 1, "effect": 0, "strength_exponent": math.inf, "beta": math.inf}
_MOST_TICKS = 12
_BOUNDARY_POINTS = 200


def axis_names(result: PowerResult) -> list[str]:
    """The fields of a cell that go across and up. Results of the first release do not name them."""
    return result.axes or [*COORDINATES[result.kind]][:2]


def coordinate(result: PowerResult, name: str) -> Floats:
    """Each cell's value. It is NaN for a family that has no strength."""
    return np.array([getattr(cell, name) for cell in result.cells], dtype=np.float64)


def is_falling(name: str, values: Floats) -> bool:
    """Whether signal is stronger at smaller values, as with odds ratios that are all below 1."""
    return bool(values.max() <= _NO_SIGNAL.get(name, -math.inf))


def number(value: float) -> str:
    """A count in full, and anything else to three digits."""
    return f"{value:,.0f}" if value.is_integer() or abs(value) >= 1000 else f"{value:.3g}"


@dataclass(frozen=True)
class GridAxis:
    """The distinct values of one coordinate. They are drawn at 0, 1, 2, ..., however spaced."""

    name: str
    values: Floats

    @classmethod
    def of(cls, result: PowerResult, name: str) -> tuple["GridAxis", Ints]:
        """The axis, and each cell's place on it."""
        values, places = np.unique(coordinate(result, name), return_inverse=True)
        return cls(name, values), places

    def places(self, values: Floats) -> Floats:
        """Where any values lie: on straight lines between the axis's own, and past its ends."""
        line = scipy.interpolate.make_interp_spline(self.values, range(len(self.values)), k=1)
        return np.asarray(line(values))

    def mark(self, axis: "Axis") -> None:
        """Tick the values that were given; or round ones, among many that are evenly spaced."""
        from matplotlib.ticker import MaxNLocator  # noqa: PLC0415 - slow to import

        if np.isnan(self.values).any():
            axis.set_ticks([])
            return
        count, steps = len(self.values), np.diff(self.values)
        places: Floats = np.arange(0.0, count, math.ceil(count / _MOST_TICKS))
        values = self.values[places.astype(int)]
        if count > _MOST_TICKS and np.allclose(steps, steps[0]):
            low, high = self.values[[0, -1]]
            values = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
            values = values[(low <= values) & (values <= high)]
            places = self.places(values)
        texts = [*map(number, values.tolist())]
        if len({*texts}) < len(texts):
            texts = [f"{value:.6g}" for value in values]
        is_crowded = axis is axis.axes.xaxis and len(texts) * (1 + max(map(len, texts))) > 42
        axis.set_ticks(places, texts, rotation=45 if is_crowded else 0)
        axis.set_label_text(LABELS[self.name])


def boundary(result: PowerResult) -> Floats:
    """The detection boundary in the units of the axes, as a row for each point.

    A cohort has none here: its place on the sparse-mixture plane depends on more than its axes.
    """
    line = np.array([(point.sparsity, point.strength) for point in result.boundary]).reshape(-1, 2)
    if result.kind != "ising_power" or not len(line):
        return line if result.kind == "mixture_power" else line[:0]
    sparsity, strength = np.linspace(line[0], line[-1], _BOUNDARY_POINTS, endpoint=False).T
    across, up = axis_names(result)
    return np.column_stack(
        [
            result.n ** (1 - sparsity) if across == "signals" else sparsity,
            np.arctanh(float(result.n) ** -strength) if up == "strength" else strength,
        ]
    )
