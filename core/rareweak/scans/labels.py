"""Placing names on a picture so that none is printed over another."""

import itertools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from rareweak.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE = 8
_LINE = 12  # these two, and the offsets, are in points
_ROWS = (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6, 7, -7, 8, -8, 9, -9)
_OFFSETS = (6, 24, 60)


def label_points(panel: "Axes", points: Floats, names: Mapping[int, str]) -> None:
    """Name the points with these indices, in this order, each in the nearest place that is free.

    A name that has no room is left out. The panel must have its final limits and size.
    """
    from matplotlib.transforms import Bbox  # noqa: PLC0415 - slow to import

    pixels, scale = panel.transData.transform(points), panel.figure.dpi / 72
    taken: list[Bbox] = []
    for index, name in names.items():
        text = panel.text(0, 0, name, fontsize=_SIZE, parse_math=False)
        width = text.get_window_extent().width / scale
        text.remove()
        free = []
        for gap, row, side in itertools.product(_OFFSETS, _ROWS, (1, -1)):
            x, y = side * (gap + abs(row)), row * _LINE
            corners = [[min(x, x + side * width) - 2, y - 5], [max(x, x + side * width) + 2, y + 5]]
            box = Bbox(pixels[index] + scale * np.array(corners))
            if panel.bbox.count_contains(box.corners()) == 4 and not box.count_overlaps(taken):
                hides_points = box.padded(scale).count_contains(pixels) > 0
                free.append(((hides_points, np.hypot(x, y)), (x, y), box))
        if free:
            _, offset, box = min(free, key=lambda place: place[0])
            taken.append(box)
            _annotate(panel, name, points[index], offset)


def _annotate(panel: "Axes", name: str, point: Floats, offset: tuple[int, int]) -> None:
    is_right = offset[0] > 0
    line = {"arrowstyle": "-", "color": "#999999", "linewidth": 0.5, "shrinkA": 0}
    panel.annotate(
        name,
        (point[0], point[1]),
        offset,
        textcoords="offset points",
        ha="left" if is_right else "right",
        va="center",
        fontsize=_SIZE,
        parse_math=False,
        in_layout=False,
        arrowprops=line | {"relpos": (0 if is_right else 1, 0.5), "patchA": None},
    )


def label_ticks(panel: "Axes", places: Sequence[float], names: Sequence[str]) -> None:
    """Name these places on the horizontal axis, but for those too close to the one before."""
    panel.set_xticks(places, names, fontsize=7, parse_math=False)
    kept, end = [], -np.inf
    for index, label in enumerate(panel.get_xticklabels()):
        if (box := label.get_window_extent()).x0 > end + 2:
            kept.append(index)
            end = box.x1
    panel.set_xticks([places[k] for k in kept], [names[k] for k in kept], parse_math=False)
