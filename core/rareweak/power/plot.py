"""A power study as a picture: heat maps of a grid, or the answers of a search."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.power.plot_axes import (
    LABELS,
    GridAxis,
    axis_names,
    boundary,
    coordinate,
    is_falling,
    number,
)
from rareweak.power.results import PowerResult, Solution

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from matplotlib.figure import Figure

_RED, _BLUE = "#e8262b", "#2b5d8a"
_LIGHT_GREEN = 0.6  # a shade of the colour scale with more green than this takes black text
_MOST_NUMBERS = 12  # along a panel's side; in more cells they would not be legible


def plot(result: PowerResult) -> "Figure":
    """Draw a power study, in the units in which it was given and with stronger signal upwards.

    A grid is a heat map for each statistic, with the numbers in it if it is at most 12 by 12.
    With `target_power`, the picture shows what was found, and each statistic's power there.

    Parameters
    ----------
    result : PowerResult
        The result of any power study.

    Returns
    -------
    matplotlib.figure.Figure
        The picture, with the detection boundary in red where a theorem gives one. Write it to a
        file with its `savefig` method.

    Examples
    --------
    >>> from rareweak import ising, power
    >>> grid = power.of_ising(ising.independent(n=100), signals=[5, 20], strengths=[0.5, 1])
    >>> panel = power.plot(grid).axes[0]
    >>> panel.get_title(), panel.get_ylabel()
    ('magnetization', 'strength')
    """
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import

    figure = Figure(figsize=(12, 4.8), dpi=110, layout="constrained")
    if not (solution := result.cells[0].solution):
        _grids(figure, result)
    elif solution.coordinate in axis_names(result):
        _least_signals(figure, result, solution.coordinate)
    else:
        _least_samples(figure, result)
    subject = "For the target power" if solution else "Power"
    sites = f"with {result.n:,} sites" if result.kind == "cohort_power" else f"n = {result.n:,}"
    figure.suptitle(f"{subject} at level {result.level:g}, {sites}")
    if lines := figure.axes[0].get_legend_handles_labels()[0]:
        figure.legend(handles=lines, loc="outside lower center", ncols=3, frameon=False)
    return figure


def draw(panel: "Axes", result: PowerResult, statistic: str) -> "ScalarMappable":
    """One statistic's heat map, of a study without `target_power`."""
    power = np.array([cell.power[statistic].value for cell in result.cells])
    panel.set_title(statistic)
    return _on_grid(panel, result, power, [f"{value:.2f}" for value in power], vmin=0, vmax=1)


def _grids(figure: "Figure", result: PowerResult) -> None:
    names = list(result.cells[0].power)
    rows = 2 if len(names) == 4 else math.ceil(len(names) / 4)
    columns = math.ceil(len(names) / rows)
    figure.set_size_inches(4 * columns + 1, 3.2 * rows + 1)
    panels = [figure.add_subplot(rows, columns, 1 + k) for k in range(len(names))]
    for index, (panel, name) in enumerate(zip(panels, names, strict=True)):
        shading = draw(panel, result, name)
        if index % columns:
            panel.set_ylabel("")
        if index + columns < len(names):
            panel.set_xlabel("")
    figure.colorbar(shading, ax=panels, label="power", shrink=0.7)


def _on_grid(
    panel: "Axes", result: PowerResult, shades: Floats, texts: list[str], **scale: Any
) -> "ScalarMappable":
    """A shade and a text for each cell, on the study's two axes."""
    (x, across), (y, up) = (GridAxis.of(result, name) for name in axis_names(result))
    grid = np.full((len(y.values), len(x.values)), np.nan)
    written = np.full(grid.shape, "", object)
    grid[up, across], written[up, across] = shades, texts
    shading = _heat_map(panel, grid, written, **scale)
    x.mark(panel.xaxis)
    y.mark(panel.yaxis)
    if min(grid.shape) > 1 and len(line := boundary(result)):
        _boundary_line(panel, x.places(line[:, 0]), y.places(line[:, 1]))
    panel.yaxis.set_inverted(is_falling(y.name, y.values))
    return shading


def _heat_map(panel: "Axes", grid: Floats, texts: Any, **scale: Any) -> "ScalarMappable":
    rows, columns = grid.shape
    edges = np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5
    shading = panel.pcolormesh(*edges, grid, rasterized=True, **scale)
    if max(rows, columns) <= _MOST_NUMBERS:
        style: Any = {"ha": "center", "va": "center", "fontsize": min(10, 76 / columns)}
        for (row, column), text in np.ndenumerate(texts):
            shade = shading.cmap(shading.norm(grid[row, column]))
            colour = "black" if shade[1] > _LIGHT_GREEN else "white"
            panel.text(column, row, text, color=colour, in_layout=False, **style)
    return shading


def _boundary_line(panel: "Axes", x: Floats, y: Floats) -> None:
    """It does not widen the panel, and has a legend only if it crosses it."""
    from matplotlib.path import Path  # noqa: PLC0415 - slow to import

    if Path(np.column_stack([x, y])).intersects_bbox(panel.viewLim.frozen(), filled=False):
        panel.set(xlim=panel.get_xlim(), ylim=panel.get_ylim())
        panel.plot(x, y, color=_RED, linewidth=1.5, label="detection boundary as n grows")


def _solutions(result: PowerResult) -> list[Solution]:
    return [cell.solution for cell in result.cells if cell.solution]


def _least_signals(figure: "Figure", result: PowerResult, found: str) -> None:
    """What was found against what was given, beside each statistic's power at those signals."""
    panel, powers = figure.subplots(1, 2)
    names = axis_names(result)
    other = 1 - names.index(found)
    given, x = GridAxis.of(result, names[other])
    y, solutions = coordinate(result, found), _solutions(result)
    is_reached = np.array([each.reached for each in solutions])
    ends = np.array([(each.interval.low, each.interval.high) for each in solutions])
    if is_reached.any():
        panel.vlines(x[is_reached], *ends[is_reached].T, color=_BLUE)
        panel.scatter(x[is_reached], y[is_reached], c=_BLUE, label="found, with its 95% interval")
    if not is_reached.all():  # these go along the top, so that they do not stretch the scale
        top: Any = {"transform": panel.get_xaxis_transform(), "scaley": False, "color": _BLUE}
        missed = x[~is_reached]
        panel.plot(missed, np.full(len(missed), 0.96), "x", label="out of reach", **top)
    for k in np.flatnonzero(is_reached) if len(x) <= _MOST_NUMBERS else ():
        panel.annotate(number(y[k]), (x[k], y[k]), (5, 4), textcoords="offset points")
    given.mark(panel.xaxis)
    panel.margins(y=0.15)
    panel.set(xlim=(-0.5, len(given.values) - 0.5), ylabel=LABELS[found], title="The least signal")
    if len(given.values) > 1 and len(line := boundary(result)):
        _boundary_line(panel, given.places(line[:, other]), line[:, 1 - other])
    panel.yaxis.set_inverted(is_falling(found, y))
    _powers_at(powers, result, given, x)


def _powers_at(panel: "Axes", result: PowerResult, given: GridAxis, x: Ints) -> None:
    names = list(result.cells[0].power)
    grid = np.empty((len(names), len(given.values)))
    grid[:, x] = [[cell.power[name].value for cell in result.cells] for name in names]
    shading = _heat_map(panel, grid, np.char.mod("%.2f", grid), vmin=0, vmax=1)
    given.mark(panel.xaxis)
    panel.set_yticks(range(len(names)), names)
    panel.set_title("Each statistic's power against it")
    panel.figure.colorbar(shading, label="power")


def _least_samples(figure: "Figure", result: PowerResult) -> None:
    """The individuals that each cell needs. Where no number tried was enough, it has a >."""
    figure.set_size_inches(8, 5.5)
    panel, sizes = figure.subplots(), coordinate(result, "individuals")
    texts = [
        ("" if solution.reached else ">") + number(size)
        for solution, size in zip(_solutions(result), sizes.tolist(), strict=True)
    ]
    shading = _on_grid(panel, result, sizes, texts, norm="log", cmap="viridis_r")
    panel.set_title("The least number of individuals")
    figure.colorbar(shading, label="individuals")
