"""A power study as a phase diagram."""

import math
from typing import TYPE_CHECKING

import numpy as np

from rareweak.arrays import Floats
from rareweak.power.results import PowerResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

_AXES = {
    "ising_power": {
        "sparsity_exponent": "sparsity exponent: log(n / signals) / log n",
        "strength_exponent": "strength exponent: -log tanh B / log n",
    },
    "mixture_power": {"beta": "sparsity β", "r": "strength r"},
}
_RED = "#e8262b"


def plot(result: PowerResult) -> "Figure":
    """Draw a power study as a phase diagram, with a panel for each statistic.

    Parameters
    ----------
    result : PowerResult
        The result of `of_ising` or `of_mixture`.

    Returns
    -------
    matplotlib.figure.Figure
        The picture, with the detection boundary in red where a theorem gives one. Write it to a
        file with its `savefig` method.

    Examples
    --------
    >>> from rareweak import ising, power
    >>> grid = power.of_ising(ising.independent(n=100), signals=[5, 20], strengths=[0.5, 1])
    >>> power.plot(grid).axes[0].get_title()
    'magnetization'
    """
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import

    names = list(result.size)
    columns = math.ceil(len(names) / 2)
    figure = Figure(figsize=(4 * columns + 1, 7.4), dpi=110, layout="constrained")
    panels = figure.subplots(2, columns, sharex=True, sharey=True).ravel()
    shadings = [draw(panel, result, name) for panel, name in zip(panels, names, strict=False)]
    for panel in panels:
        panel.label_outer()
    figure.colorbar(shadings[0], ax=panels, label="power", shrink=0.7)
    legend = "; the red line is the boundary as n grows" if result.boundary else ""
    figure.suptitle(f"Power at n = {result.n} and level {result.level:g}{legend}")
    return figure


def draw(panel: "Axes", result: PowerResult, statistic: str) -> "ScalarMappable":
    """One statistic's panel: a heat map of a grid, or a dot for each cell that was searched for."""
    axes = _AXES[result.kind]
    listed = [[getattr(cell, name) for name in axes] for cell in result.cells]
    x, y = np.array(listed, dtype=np.float64).T
    if np.isnan(y).all():
        y = np.zeros_like(x)
    shown = np.isfinite(x + y)  # a cell without signal has no exponents
    x, y = x[shown], y[shown]
    power = np.array([cell.power[statistic].value for cell in result.cells])[shown]
    if result.cells[0].solution or not len(x):
        shading: ScalarMappable = panel.scatter(x, y, c=power, vmin=0, vmax=1, edgecolors="black")
    else:
        (xs, across), (ys, up) = (np.unique(values, return_inverse=True) for values in (x, y))
        grid = np.full((len(ys), len(xs)), np.nan)
        grid[up, across] = power
        shading = panel.pcolormesh(_edges(xs), _edges(ys), grid, vmin=0, vmax=1, rasterized=True)
        panel.set(xlim=_edges(xs)[[0, -1]], ylim=_edges(ys)[[0, -1]])
    line = np.array([(point.sparsity, point.strength) for point in result.boundary]).reshape(-1, 2)
    panel.plot(*line.T, color=_RED, linewidth=2)
    across_label, up_label = axes.values()
    panel.set(title=statistic, xlabel=across_label, ylabel=up_label)
    return shading


def _edges(centres: Floats) -> Floats:
    """The edges of the heat map's cells, halfway between their centres."""
    padded = np.pad(centres, 1, mode="reflect", reflect_type="odd")
    if len(centres) == 1:
        padded += np.array([-0.05, 0, 0.05])
    edges: Floats = (padded[:-1] + padded[1:]) / 2
    return edges
