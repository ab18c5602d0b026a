"""The data in few enough points for a picture."""

from typing import Any

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.ising.calls import SpinCalls
from rareweak.ising.locating.results import Overview

_TRACK_POINTS = 500
_MAP_SIDE = 200
_CHAIN_WIDTH = 12  # a graph whose edges span no more sites than this is drawn as a track


def overview(calls: SpinCalls, ranks: Ints, has_order: bool) -> Overview | None:
    """`ranks` marks the sites of the significant regions. With `has_order`, the sites are known to
    lie in a row even if the model does not say so."""
    layout, n = calls.model.layout, calls.model.n
    if layout.shape and len(layout.shape) > 1:
        rows, columns = np.unravel_index(np.arange(n), layout.shape)[:2]
        return _map(calls, ranks, np.column_stack([columns, rows]).astype(np.float64), "site")
    if layout.coordinates is not None:
        points = np.column_stack([layout.coordinates, np.zeros(n)])[:, :2]
        return _map(calls, ranks, points, "coordinate")
    if not (layout.track or layout.shape or has_order or _is_band(calls)):
        return None
    track = layout.track
    places = np.argsort(track.order if track else calls.data_order)
    groups = places // -(-n // _TRACK_POINTS)
    if track is None:
        return Overview("track", **_points(calls, ranks, groups, x=places))
    codes = track.chromosome_codes
    groups = groups * (codes.max() + 1) + codes
    found = _points(calls, ranks, groups, x=track.positions, code=codes)
    of_points, names = found.pop("code"), track.chromosomes
    chromosomes = names and [names[round(code)] for code in of_points]
    return Overview("track", **found, chromosomes=chromosomes, unit="base")


def _is_band(calls: SpinCalls) -> bool:
    rows, columns = calls.model.couplings.nonzero()
    places = np.argsort(calls.data_order)
    spans = np.abs(places[rows] - places[columns])
    return bool(len(rows) and np.minimum(spans, len(places) - spans).max() <= _CHAIN_WIDTH)


def _map(calls: SpinCalls, ranks: Ints, points: Floats, unit: Any) -> Overview:
    cells = points
    if len(points) > _MAP_SIDE**2:
        width = np.ptp(points, axis=0).max() / _MAP_SIDE or 1.0
        cells = (points - points.min(axis=0)) // (np.ceil(width) if unit == "site" else width)
    groups = np.unique(cells[:, 0] + 1j * cells[:, 1], return_inverse=True)[1]
    return Overview(
        "map", **_points(calls, ranks, groups, x=points[:, 0], y=points[:, 1]), unit=unit
    )


def _points(calls: SpinCalls, ranks: Ints, groups: Ints, **places: Any) -> dict[str, Any]:
    """The means over the called sites of each group, and its best rank."""
    called = calls.is_called[0]
    groups = np.unique(groups[called], return_inverse=True)[1]
    sizes, best = np.bincount(groups), np.zeros(groups.max() + 1, dtype=np.int64)
    for rank in np.unique(ranks[ranks > 0])[::-1]:
        best[groups[ranks[called] == rank]] = rank
    values = places | {"share": calls.up[0]}
    means = {name: np.bincount(groups, each[called]) / sizes for name, each in values.items()}
    means["share"] = means["share"].round(4)
    return {name: each.tolist() for name, each in means.items()} | {"region": best.tolist()}
