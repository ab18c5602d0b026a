"""A scan as a Manhattan plot and a QQ plot."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from rareweak.arrays import Floats
from rareweak.data.chromosomes import sorted_chromosomes
from rareweak.data.messages import printable
from rareweak.scans.results import ScanResult, SetResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_SHADES = ("#2b5d8a", "#79a7cf")
_LABELLED = 5
_MOST_TRAITS = 20
_MANY = 2000  # past this, points are pixels even in SVG


def plot(result: ScanResult) -> "Figure":
    """Draw the `combined` p-values of a scan as a Manhattan plot and a QQ plot for each trait.

    A set with masks is one point, for all of them together.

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

    by_trait: dict[str | None, list[SetResult]] = {}
    for row in filter(lambda row: row.is_whole_set, result.sets):
        by_trait.setdefault(row.trait, []).append(row)
    shown = list(by_trait.items())[:_MOST_TRAITS] or [(None, [])]
    figure = Figure(figsize=(12, 1.2 + 3 * len(shown)), dpi=110, layout="constrained")
    panels = figure.subplots(len(shown), 2, width_ratios=(2.2, 1), sharey="row", squeeze=False)
    for (trait, rows), (manhattan, quantiles) in zip(shown, panels, strict=True):
        _draw_trait(manhattan, quantiles, trait, rows, result.level)
    if len(by_trait) > len(shown):
        figure.suptitle(f"The first {len(shown)} of {len(by_trait)} traits")
    return figure


def _draw_trait(
    manhattan: "Axes", quantiles: "Axes", trait: str | None, rows: list[SetResult], level: float
) -> None:
    tested = [(row, row.combined) for row in rows if row.combined]
    heights = np.array([-combined.log10_p for _, combined in tested])
    if tested:
        places = _lay_out(manhattan, [row for row, _ in tested], heights)
        floors = np.array([combined.at_floor for _, combined in tested])
        manhattan.scatter(places[floors], heights[floors], 40, _SHADES[0], marker="^")
        bonferroni = np.log10(len(tested) / level)
        manhattan.axhline(bonferroni, color="#e8262b", linewidth=1, label="Bonferroni")
        manhattan.legend(loc="upper right", frameon=False)
        for index in np.argsort(-heights, kind="stable")[:_LABELLED].tolist():
            if heights[index] > bonferroni:
                name = printable(tested[index][0].id)
                offset: Any = {"xytext": (3, 3), "textcoords": "offset points", "rotation": 25}
                manhattan.annotate(
                    name, (places[index], heights[index]), fontsize=8, parse_math=False, **offset
                )
        _quantiles(quantiles, heights)
    manhattan.set(
        ylabel="-log10 p of combined",
        ylim=(0, 1.2 * manhattan.get_ylim()[1]),
    )
    quantiles.set(xlabel="expected -log10 p", title="With a 95% band for independent sets")
    title = f"{len(tested)} sets" if trait is None else f"{printable(trait)}: {len(tested)} sets"
    manhattan.set_title(title, parse_math=False)


def _lay_out(panel: "Axes", rows: list[SetResult], heights: Floats) -> Floats:
    """Along the genome if every set has a place on it, and otherwise in their order."""
    places, shades = np.arange(len(rows), dtype=np.float64), np.zeros(len(rows), dtype=np.int64)
    panel.set_xlabel("set")
    if all(row.chromosome for row in rows):
        chromosomes = np.array([row.chromosome for row in rows])
        names = sorted_chromosomes(chromosomes.tolist())
        places = np.array([((row.start or 0) + (row.end or 0)) / 2e6 for row in rows])
        panel.set_xlabel(f"chromosome {names[0]}, Mb", parse_math=False)
        if len(names) > 1:
            offset, middles = 0.0, []
            for shade, name in zip(itertools.cycle((0, 1)), names):
                on = chromosomes == name
                places[on], shades[on] = places[on] + offset, shade
                middles.append(places[on].mean())
                offset = places[on].max()
            panel.set_xticks(middles, names, fontsize=7, parse_math=False)
            panel.set_xlabel("chromosome")
    panel.scatter(places, heights, 9, np.array(_SHADES)[shades], rasterized=len(rows) > _MANY)
    return places


def _quantiles(panel: "Axes", heights: Floats) -> None:
    n = len(heights)
    expected = -np.log10(np.arange(1, n + 1) / (n + 1))
    ranks = np.unique(np.geomspace(1, n, 100).round().astype(np.int64))
    band = (-np.log10(special.betaincinv(ranks, n + 1 - ranks, q)) for q in (0.025, 0.975))
    panel.fill_between(expected[ranks - 1], *band, color="#dddddd")
    panel.plot([0, expected[0]], [0, expected[0]], color="#888888", linewidth=1)
    panel.scatter(expected, np.sort(heights)[::-1], 9, _SHADES[0], rasterized=n > _MANY)
