"""The model of a graph, whose couplings are scaled so that a row of Q sums to theta on average."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats, Ints
from rareweak.data.alignment import aligned, site_ids
from rareweak.errors import invalid
from rareweak.ising.models.layout import Layout
from rareweak.ising.models.matrices import distinct_pairs, pair_keys
from rareweak.ising.models.model import (
    MAX_COUPLING,
    Model,
    coupled_model,
    site_values,
    symmetric_matrix,
)

_NOWHERE = Layout()


def checked_theta(theta: float | None) -> float:
    """An unknown theta is 1, so that the model holds the couplings that theta multiplies."""
    return 1.0 if theta is None else checks.number(theta, "theta", -MAX_COUPLING, MAX_COUPLING)


def on_edges(
    theta: float | None,
    n: int,
    ends: tuple[Ints, Ints],
    field: ArrayLike | None,
    layout: Layout = _NOWHERE,
    *,
    weights: Floats | None = None,
    ids: Any = None,
) -> Model:
    """The model on these edges, of which any that is listed twice counts once."""
    keys, theta = pair_keys(*ends, n), checked_theta(theta)
    if weights is None:
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) != 0]
        weights = np.ones(len(keys))
    else:
        keys, weights = distinct_pairs(keys, weights, n, "weights", ids)
    unit = n / (2 * (float(np.abs(weights).sum()) or 1))
    if (largest := abs(theta) * unit * np.abs(weights).max(initial=0)) > MAX_COUPLING:
        raise invalid(("theta",), f"gives an edge the coupling {largest:g}, which is too large.")
    graph = symmetric_matrix(n, *np.divmod(keys, n), weights)
    if layout.has_no_order and field is not None and np.size(field) > 1 and site_ids(field) is None:
        raise invalid(("field",), "has no ids, so it cannot be joined to edges that name sites.")
    fields = site_values(aligned(field, "field", ids, "the graph"), "field", n)
    layout = dataclasses.replace(layout, graph=None if theta else graph, edge_coupling=unit)
    model = coupled_model(graph * (theta * unit), fields)
    return dataclasses.replace(model, site_ids=ids, layout=layout)
