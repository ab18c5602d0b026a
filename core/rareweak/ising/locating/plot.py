"""A search as a picture: the data as a track or a map, beside the best regions."""

from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from rareweak.arrays import Floats
from rareweak.data.messages import printable
from rareweak.ising.locating.results import Located, Overview

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DATA, _SIGNIFICANT, _OTHER = "#2b5d8a", "#e8262b", "#b5b5b5"
_LISTED = 10
_SMOOTHING = 60  # a track's running mean reaches one such part of its points to each side
_MANY = 2000  # past this, points are pixels even in SVG
_WIDE = 5  # a map this many times wider than high goes above the scores, and not beside them
_PANEL, _WIDE_PANEL = (520, 290), (760, 125)  # roughly the map's width and height, in points


def plot(result: Located) -> "Figure":
    """Draw the data with the significant regions marked, and the scores of the best regions.

    The data are a track for a chain, and a map for a lattice or for coordinates. A network whose
    sites have no places has only the scores.

    Parameters
    ----------
    result : Located
        The result of `locate`.

    Returns
    -------
    matplotlib.figure.Figure
        Write it to a file with its `savefig` method.

    Examples
    --------
    >>> from rareweak import ising
    >>> result = ising.locate([0] * 30 + [1] * 10, ising.cycle(0.2, n=40), segments={"max": 10})
    >>> len(ising.plot(result).axes)
    2
    """
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import

    data = result.overview
    is_wide = data and data.y and np.ptp(data.x) > _WIDE * np.ptp(data.y)
    figure = Figure(figsize=(12 if data else 7, 5), dpi=110, layout="constrained")
    if data:
        grid: Any = {"nrows": 2} if is_wide else {"ncols": 2, "width_ratios": (2.4, 1)}
        panel, scores = figure.subplots(**grid)
        if data.kind == "map":
            _map(panel, data, _WIDE_PANEL if is_wide else _PANEL)
        else:
            _track(panel, data)
    else:
        scores = figure.subplots()
    _scores(scores, result)
    scan, check = result.combined, result.model_check
    title = f"Best of {result.candidates:,} sets: {_p(scan.p_value, scan.at_floor)}"
    figure.suptitle(
        f"{title}. Model check: {_p(check.p_value, check.at_floor)}" if check else title
    )
    return figure


def _p(value: float, is_bound: bool) -> str:
    return f"p {'≤' if is_bound else '='} {value:.2g}"


def _scores(panel: "Axes", result: Located) -> None:
    regions = result.regions[:_LISTED]
    colours = [_SIGNIFICANT if r.adjusted_p_value <= result.level else _OTHER for r in regions]
    bars = panel.barh(range(len(regions)), [abs(region.z) for region in regions], color=colours)
    labels = [_p(region.adjusted_p_value, region.at_floor) for region in regions]
    panel.bar_label(bars, labels, padding=3, fontsize=8)
    names = [f"{rank}. {printable(region.id)}" for rank, region in enumerate(regions, 1)]
    panel.set_yticks(range(len(regions)), names, fontsize=8, parse_math=False)
    panel.set(xlabel="abs(z), with adjusted p-values", ylim=(_LISTED - 0.4, -0.6))
    panel.set_xlim(0, 1.35 * panel.get_xlim()[1])


def _track(panel: "Axes", data: Overview) -> None:
    x, ranks = np.array(data.x) / (1e6 if data.unit == "base" else 1), np.array(data.region)
    panel.set_xlabel("position, Mb" if data.unit == "base" else "site")
    names = list(dict.fromkeys(data.chromosomes or ()))
    if len(names) == 1:
        panel.set_xlabel(f"chromosome {printable(names[0])}, Mb", parse_math=False)
    elif names:
        chromosomes, end, middles = np.array(data.chromosomes), 0.0, []
        for name in names:
            on = chromosomes == name
            x[on] += end - x[on].min()
            middles.append((x[on].min() + x[on].max()) / 2)
            end = x[on].max() + 0.05 * np.ptp(x[on])
            if name != names[-1]:
                panel.axvline((x[on].max() + end) / 2, color=_OTHER, linewidth=0.5)
        panel.set_xticks(middles, list(map(printable, names)), fontsize=7, parse_math=False)
        panel.set_xlabel("chromosome")
    panel.scatter(x, data.share, 7, np.where(ranks > 0, _SIGNIFICANT, _OTHER))
    window = np.ones(1 + 2 * (len(x) // _SMOOTHING))
    sums, counts = (np.convolve(each, window, "same") for each in (data.share, np.ones(len(x))))
    panel.plot(x, sums / counts, color=_DATA, linewidth=1)
    for rank in np.unique(ranks[ranks > 0]).tolist():
        first, last = x[ranks == rank].min(), x[ranks == rank].max()
        panel.axvspan(first, last, color=_SIGNIFICANT, alpha=0.15)
        _number(panel, rank, (first + last) / 2, 1.07)
    panel.ticklabel_format(axis="y", useOffset=False)
    panel.set(ylabel="share of +1", ylim=(-0.05, 1.13))


def _map(panel: "Axes", data: Overview, size: tuple[int, int]) -> None:
    points, ranks = np.column_stack([data.x, data.y or []]), np.array(data.region)
    spacing, spans = _spacing(points), np.ptp(points, axis=0)
    side = spacing * min(np.divide(size, spans + 2 * spacing))
    style: Any = {"marker": "s" if data.unit == "site" else "o", "rasterized": len(points) > _MANY}
    shades: Any = {"vmin": -0.15, "vmax": 1.15, "linewidths": 0, **style}
    for is_shown, colours in ((ranks == 0, "Blues"), (ranks > 0, "Reds")):
        shares = np.array(data.share)[is_shown]
        panel.scatter(
            points[is_shown, 0], points[is_shown, 1], side**2, shares, cmap=colours, **shades
        )
    for rank in np.unique(ranks[ranks > 0]).tolist():
        own = points[ranks == rank]
        _number(panel, rank, *own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()])
    panel.set(aspect="equal", xlim=points[:, 0].min() + np.array([-spacing, spans[0] + spacing]))
    panel.set(ylim=points[:, 1].min() + np.array([-spacing, spans[1] + spacing]))
    panel.set_title("Dark is +1, and significant regions are red", fontsize=9)
    if data.unit == "site":
        panel.set(xlabel="column", ylabel="row")
        panel.invert_yaxis()


def _spacing(points: Floats) -> float:
    """The usual distance from a point to the next."""
    distances = scipy.spatial.KDTree(points).query(points, [2])[0]
    return float(np.median(distances)) if len(points) > 1 else 1.0


def _number(panel: "Axes", rank: int, x: float, y: float) -> None:
    if rank <= _LISTED:
        box = {"boxstyle": "circle,pad=0.15", "facecolor": "white", "edgecolor": _SIGNIFICANT}
        panel.text(x, y, str(rank), ha="center", va="center", fontsize=8, bbox=box)
