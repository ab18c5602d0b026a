"""A scan as a Manhattan plot and a QQ plot."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats
from rareweak.data.chromosomes import sorted_chromosomes
from rareweak.data.messages import printable
from rareweak.scans import inflation, labels
from rareweak.scans.results import ScanResult, SetResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHADES = np.array(["#2b5d8a", "#79a7cf"])
_LABELLED = 10
_MOST_CHROMOSOMES = 100  # of more, as in a draft genome, only the longest are named
_MOST_TRAITS = 20
_MANY = 2000  # past this, points are pixels even in SVG


def plot(result: ScanResult) -> "Figure":
    """Draw the `combined` p-values of a scan as a Manhattan plot and a QQ plot for each trait.

    A set with masks is one point, for all of them together. The ten best sets that pass
    Bonferroni's line are named. The QQ plot has the inflation factor, and the band in which each
    point would lie 95% of the time if the sets were independent and held no signal.

    Parameters
    ----------
    result : ScanResult
        The result of `of_cohort` or `of_scores`.

    Returns
    -------
    matplotlib.figure.Figure
        The picture, in which a triangle marks a p-value that is only an upper bound. Write it to a
        file with its `savefig` method.

    Examples
    --------
    >>> from rareweak import scans
    >>> result = scans.of_scores([0.5, -1, 4, 2], {"A": [0, 1], "B": [2, 3]}, independent=True)
    >>> len(scans.plot(result).axes)
    2
    """
    from matplotlib.figure import Figure  # noqa: PLC0415 - slow to import
    from matplotlib.layout_engine import ConstrainedLayoutEngine  # noqa: PLC0415

    by_trait: dict[str | None, list[SetResult]] = {}
    for row in filter(lambda row: row.is_whole_set, result.sets):
        by_trait.setdefault(row.trait, []).append(row)
    shown = list(by_trait.items())[:_MOST_TRAITS] or [(None, [])]
    figure = Figure(figsize=(12, 1.4 + 3 * len(shown)), dpi=110, layout="constrained")
    panels = figure.subplots(len(shown), 2, width_ratios=(2.2, 1), sharey="row", squeeze=False)
    drawn = [
        _draw_trait(manhattan, quantiles, trait, rows, result.level)
        for (trait, rows), (manhattan, quantiles) in zip(shown, panels, strict=True)
    ]
    if len(by_trait) > len(shown):
        figure.suptitle(f"The first {len(shown)} of {len(by_trait)} traits")
    marks = {
        name: mark
        for panel in panels.flat
        for mark, name in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    if marks:
        figure.legend(marks.values(), marks, loc="outside lower center", ncols=3, frameon=False)
    ConstrainedLayoutEngine().execute(figure)  # names are placed by the panels' final sizes
    for manhattan, (points, names, chromosomes) in zip(panels[:, 0], drawn, strict=True):
        labels.label_points(manhattan, points, names)
        if chromosomes:
            labels.label_ticks(manhattan, [*chromosomes], [*chromosomes.values()])
    return figure


class _PointNames(NamedTuple):
    """What remains to be written on a Manhattan plot."""

    points: Floats
    of_points: dict[int, str]
    of_chromosomes: dict[float, str]


def _draw_trait(
    manhattan: "Axes", quantiles: "Axes", trait: str | None, rows: list[SetResult], level: float
) -> _PointNames:
    tested = [row for row in rows if row.combined]
    p_values = [row.combined for row in tested if row.combined]
    title = f"{len(tested):,} {'set' if len(tested) == 1 else 'sets'} tested"
    manhattan.set_title(f"{printable(trait)}: {title}" if trait else title, parse_math=False)
    manhattan.set_ylabel("-log10 p of combined")
    quantiles.set_xlabel("expected -log10 p")
    if not tested:
        return _PointNames(np.empty((0, 2)), {}, {})
    heights = np.array([-each.log10_p for each in p_values])
    is_bound = np.array([each.at_floor for each in p_values])
    places, is_light, chromosomes = _lay_out(manhattan, tested)
    bonferroni = np.log10(len(tested) / level)
    manhattan.axhline(bonferroni, color="#e8262b", linewidth=1, label=f"Bonferroni at {level:g}")
    _scatter(manhattan, places, heights, is_bound, is_light)
    order = np.argsort(-heights, kind="stable")
    _quantiles(quantiles, heights[order], is_bound[order])
    quantiles.set_title(f"inflation λ = {inflation.factor([p.p_value for p in p_values]):.2f}")
    manhattan.set_ylim(0, 1.1 * manhattan.get_ylim()[1])
    best = [k for k in order[:_LABELLED].tolist() if heights[k] >= bonferroni]
    names = {k: printable(tested[k].id) for k in best}
    return _PointNames(np.column_stack([places, heights]), names, chromosomes)


def _lay_out(panel: "Axes", rows: list[SetResult]) -> tuple[Floats, Bools, dict[float, str]]:
    """Along the genome if every set has a place on it, and otherwise in their order.

    Gives each set's place, whether it has the lighter shade, and the chromosomes by their middles.
    """
    is_light = np.zeros(len(rows), dtype=bool)
    if not all(row.chromosome for row in rows):
        panel.set_xlabel("set")
        panel.locator_params(axis="x", integer=True, min_n_ticks=1)
        return np.arange(1.0, len(rows) + 1), is_light, {}
    chromosomes = np.array([row.chromosome for row in rows])
    names = sorted_chromosomes(chromosomes.tolist())
    places = np.array([((row.start or 0) + (row.end or 0)) / 2e6 for row in rows])
    if len(names) == 1:
        panel.set_xlabel(f"chromosome {printable(names[0])}, Mb", parse_math=False)
        return places, is_light, {}
    offset, spans = 0.0, []
    for index, name in enumerate(names):
        on = chromosomes == name
        places[on], is_light[on] = places[on] + offset, index % 2
        offset = places[on].max()
        spans.append((np.ptp(places[on]), (places[on].min() + offset) / 2, printable(name)))
    panel.set_xlabel("chromosome")
    longest = sorted(spans, reverse=True)[:_MOST_CHROMOSOMES]
    return places, is_light, dict(sorted((middle, name) for _, middle, name in longest))


def _scatter(panel: "Axes", x: Floats, y: Floats, is_bound: Bools, is_light: Bools) -> None:
    shades, is_many = _SHADES[is_light[~is_bound].astype(int)], len(x) > _MANY
    panel.scatter(x[~is_bound], y[~is_bound], 9, shades, rasterized=is_many)
    if is_bound.any():
        label = "p is at most this: the floor of its draws"
        panel.scatter(x[is_bound], y[is_bound], 36, _SHADES[0], marker="^", label=label)


def _quantiles(panel: "Axes", heights: Floats, is_bound: Bools) -> None:
    """`heights` are in falling order."""
    n = len(heights)
    expected = -np.log10(np.arange(1, n + 1) / (n + 1))
    ranks = np.unique(np.geomspace(1, n, 100).round().astype(np.int64))
    band = (-np.log10(special.betaincinv(ranks, n + 1 - ranks, q)) for q in (0.025, 0.975))
    label = "95% null band for independent sets"
    panel.fill_between(expected[ranks - 1], *band, color="#dddddd", label=label)
    panel.plot([0, expected[0]], [0, expected[0]], color="#888888", linewidth=1)
    _scatter(panel, expected, heights, is_bound, np.zeros(n, dtype=bool))
