"""Models on graphs as users have them: edges, coordinates, or positions along chromosomes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats, Ints
from rareweak.data.alignment import site_ids
from rareweak.data.chromosomes import ChromosomeColumn, sorted_chromosomes
from rareweak.data.graphs import Edges, SitePositions
from rareweak.data.messages import quoted
from rareweak.errors import invalid
from rareweak.ising.models.constructor import model_constructor
from rareweak.ising.models.edges import on_edges
from rareweak.ising.models.layout import Layout, Track
from rareweak.ising.models.model import Model, require_room, site_count
from rareweak.ising.models.unknowns import CovariatesLike, Parameters
from rareweak.lazy import pl

_LARGEST = 1e15
_TIE = 1 + 1e-9  # distances that differ only by rounding are equal


@model_constructor
def graph(
    theta: float | None = None,
    edges: ArrayLike | Edges = (),
    *,
    n: int | None = None,
    weights: ArrayLike | None = None,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build the model of any graph, from a list of its edges.

    Each edge has the coupling n theta / (2 edges), so that the rows of Q sum to theta on average.

    Parameters
    ----------
    theta : float
        The inverse temperature.
    edges : Edges or array_like of shape (edges, 2)
        Pairs of names; or with `n`, of sites counted from 0. One that is listed twice counts once.
        Data are joined to named sites by their ids.
    n : int, optional
        The number of sites, if `edges` counts them.
    weights : array_like, optional
        For each edge. Its coupling is then n theta weight / (2 sum(abs(weights))).
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    unknown : sequence of {"theta", "field"}
        The parameters that are not known, and are left out. An unknown field is one number for all
        sites. `test`, `batch` and `locate` then need no value for them, and `fit` estimates them.
    covariates : Covariates or array_like of shape (sites, covariates), optional
        Each adds to the field with a coefficient that is not known.

    Returns
    -------
    Model
        The model on that graph.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.graph(1, [(0, 1), (1, 2)], n=3).couplings.toarray()[1].tolist()
    [0.75, 0.0, 0.75]
    >>> ising.graph(edges=[("TP53", "MDM2"), ("MDM2", "ATM")], unknown=["theta"]).n
    3
    """
    if isinstance(edges, Edges) and weights is None:
        weights = edges.weights
    ids = None
    if n is None:
        ids, ends = _named_ends(edges)
        n = len(ids)
    else:
        n = site_count(n)
        ends = _counted_ends(edges, n)
    if (is_loop := ends[:, 0] == ends[:, 1]).any():
        edge = int(is_loop.argmax())
        site = ends[edge, 0] if ids is None else quoted(ids[int(ends[edge, 0])])
        raise invalid(("edges", edge), f"is {site}; it joins that site to itself.")
    require_room(len(ends), "edges")
    if weights is not None:
        weights = checks.bounded(weights, "weights", 1, _LARGEST)
        if len(weights) != len(ends):
            raise invalid(("weights",), f"has {len(weights)} entries, for {len(ends)} edges.")
    layout = Layout(joins_loosely=ids is not None, has_no_order=ids is not None)
    return on_edges(theta, n, (ends[:, 0], ends[:, 1]), field, layout, weights=weights, ids=ids)


def _counted_ends(edges: Any, n: int) -> Ints:
    if isinstance(edges, Edges) and (edges := edges.numbers()) is None:
        raise invalid(("n",), "is for sites that are counted from 0, but edges names them.")
    ends = checks.indices(edges, "edges", 2, n, "sites")
    _require_pairs(ends.shape)
    return ends


def _named_ends(edges: Any) -> tuple[pl.Series, Ints]:
    """The names in alphabetical order, and each edge as two places among them."""
    if not isinstance(edges, Edges):
        pairs = np.asarray(edges, dtype=object)
        _require_pairs(pairs.shape)
        if not all(isinstance(end, str) for end in pairs.flat):
            raise invalid(("n",), "is required, unless edges names every site by a text.")
        edges = Edges(*pairs.T)
    _require_pairs((len(edges.sources), 2))
    ends = edges.ends()
    places = ends.rank("dense").to_numpy().astype(np.int64) - 1
    return ends.unique().sort(), places.reshape(-1, 2)


def _require_pairs(shape: tuple[int, ...]) -> None:
    if shape[1:] != (2,) or not shape[0]:
        raise invalid(("edges",), f"must be one or more pairs, but has shape {shape}.")


@model_constructor
def spatial(
    theta: float | None = None,
    coordinates: ArrayLike = (),
    *,
    neighbours: int | None = None,
    radius: float | None = None,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build the model of sites in space, such as spots on a slide, that are coupled if near.

    Parameters
    ----------
    theta : float
        The inverse temperature.
    coordinates : LabelledMatrix or array_like of shape (sites, axes)
        In the same unit along every axis. Data are joined to the ids of its rows, if it has any.
    neighbours : int, optional
        Each site is joined to this many nearest ones, and to any that tie with the last of them.
    radius : float, optional
        In place of `neighbours`: sites at most this far apart are joined.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    unknown, covariates
        As for `graph`.

    Returns
    -------
    Model
        The `graph` model of those edges.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.spatial(1, [(0, 0), (0, 1), (5, 5)], radius=1).couplings.toarray()[0].tolist()
    [0.0, 1.5, 0.0]
    """
    points = checks.bounded(coordinates, "coordinates", 2, _LARGEST)
    if len(points) < 2 or not points.size:
        raise invalid(("coordinates",), "needs a row for each of two sites or more.")
    if (neighbours is None) == (radius is None):
        raise invalid(("neighbours",), "or radius is required, but not both.")
    n, tree = site_count(len(points)), scipy.spatial.KDTree(points)
    if radius is not None:
        ends = _within(tree, checks.number(radius, "radius", 0, math.inf))
    else:
        ends = _nearest(tree, checks.integer(neighbours or 0, "neighbours", 1, n - 1))
    layout = Layout(coordinates=points, joins_loosely=True)
    return on_edges(theta, n, ends, field, layout, ids=getattr(coordinates, "row_ids", None))


def _within(tree: Any, radius: float) -> tuple[Ints, Ints]:
    pairs = (tree.count_neighbors(tree, radius * _TIE) - tree.n) // 2
    require_room(pairs, "radius")
    if not pairs:
        nearest = tree.query(tree.data, [2])[0].min()
        raise invalid(("radius",), f"joins no sites: the nearest two are {nearest:.6g} apart.")
    first, second = tree.query_pairs(radius * _TIE, output_type="ndarray").T
    return first, second


def _nearest(tree: Any, count: int) -> tuple[Ints, Ints]:
    """Ties are all joined, so that the graph does not depend on the order of the sites."""
    require_room(tree.n * count / 2, "neighbours")
    reach: Floats = tree.query(tree.data, [count + 1])[0][:, 0] * _TIE
    sizes = tree.query_ball_point(tree.data, reach, return_length=True)
    require_room((sizes.sum() - tree.n) / 2, "neighbours")
    first = np.arange(tree.n).repeat(sizes)
    second = np.concatenate(tree.query_ball_point(tree.data, reach, return_sorted=False))
    return first[first != second], second[first != second]


@model_constructor
def chain(
    theta: float | None = None,
    positions: ArrayLike = (),
    *,
    chromosomes: Sequence[str | int] | None = None,
    max_gap: float | None = None,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build the model of sites along chromosomes, such as CpGs, each coupled to the next.

    Parameters
    ----------
    theta : float
        The inverse temperature.
    positions : SitePositions or array_like
        Of each site in bases, in any order. Data are joined to its ids, if it has any.
    chromosomes : sequence of str, optional
        Of each site. The default is those of `positions`, or else one for all.
    max_gap : float, optional
        Successive sites that are more bases apart than this are not joined.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    unknown, covariates
        As for `graph`.

    Returns
    -------
    Model
        The `graph` model of those edges. The segments of `locate` never cross a gap.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.chain(1, [100, 9000, 150], max_gap=1000).couplings.toarray()[0].tolist()
    [0.0, 0.0, 1.5]
    """
    bases = checks.indices(positions, "positions", 1, 2**40, "positions")
    if len(bases) < 2:
        raise invalid(("positions",), "needs two sites or more.")
    n = site_count(len(bases))
    if chromosomes is None and isinstance(positions, SitePositions):
        names, codes = _chromosome_codes(positions.chromosomes, bases)
    else:
        names, codes = _chromosome_codes(chromosomes, bases)
    gap = math.inf if max_gap is None else checks.number(max_gap, "max_gap", 0, math.inf)
    order = np.lexsort((bases, codes))
    is_joined = (np.diff(codes[order]) == 0) & (np.diff(bases[order]) <= gap)
    if not is_joined.any():
        raise invalid(("positions",), "has no two sites on one chromosome within max_gap.")
    layout = Layout(track=Track(order, is_joined, bases, codes, names), joins_loosely=True)
    ends = order[:-1][is_joined], order[1:][is_joined]
    return on_edges(theta, n, ends, field, layout, ids=site_ids(positions))


def _chromosome_codes(chromosomes: Any, bases: Ints) -> tuple[list[str] | None, Ints]:
    """The distinct names in their natural order, and the place of each site's among them."""
    if chromosomes is None:
        return None, np.zeros_like(bases)
    if len(chromosomes) != len(bases):
        raise invalid(("chromosomes",), f"has {len(chromosomes)} entries, for {len(bases)} sites.")
    column = ChromosomeColumn(chromosomes, bases)
    names = sorted_chromosomes(column.names())
    places = {name: place for place, name in enumerate(names)}
    return names, np.array([places[name] for name in column.names()])[column.codes]
