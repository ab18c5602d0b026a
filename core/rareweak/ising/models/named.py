"""Ising models with a standard structure. None of them builds a dense coupling matrix Q."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rareweak import checks, limits
from rareweak.arrays import Ints
from rareweak.calibration.seeds import MAX_SEED
from rareweak.errors import invalid
from rareweak.ising.models import graphs
from rareweak.ising.models.matrices import pair_keys
from rareweak.ising.models.model import (
    MAX_COUPLING,
    Model,
    coupled_model,
    require_room,
    site_count,
    site_values,
    symmetric_matrix,
    uniform_model,
)
from rareweak.ising.models.site_ids import keeps_site_ids


@keeps_site_ids
def independent(
    *, n: int, field: ArrayLike | None = None, probability: ArrayLike | None = None
) -> Model:
    """Build the model in which the sites are independent.

    Parameters
    ----------
    n : int
        The number of sites.
    field : float or array_like, optional
        The external field h: one number for all sites, or one for each. The default is 0, which
        makes every site a fair coin.
    probability : float or array_like, optional
        In place of `field`: the probability of +1, for all sites or for each.

    Returns
    -------
    Model
        The model with Q = 0.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.independent(n=3, probability=[0.5, 0.1, 0.9]).field.round(2).tolist()
    [0.0, -1.1, 1.1]
    """
    n = site_count(n)
    if probability is None:
        return uniform_model(n, 0.0, site_values(field, "field", n))
    if field is not None:
        raise invalid(("probability",), "and field say the same thing; give only one.")
    probabilities = site_values(probability, "probability", n)
    rule = "it must lie strictly between 0 and 1. To fix a site, give it a large field."
    checks.require((probabilities > 0) & (probabilities < 1), probabilities, "probability", rule)
    return uniform_model(n, 0.0, special.logit(probabilities) / 2)


@keeps_site_ids
def curie_weiss(theta: float, *, n: int, field: ArrayLike | None = None) -> Model:
    """Build the Curie-Weiss model, in which every pair of sites has the coupling theta / n.

    Parameters
    ----------
    theta : float
        The inverse temperature. The phase transition is at 1.
    n : int
        The number of sites.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.

    Returns
    -------
    Model
        The model. Its tests are exact if all sites have the same field.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Section 2.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.describe(ising.curie_weiss(1, n=100), critical_values=False).regime
    'critical'
    """
    n = site_count(n)
    return uniform_model(n, _theta(theta) / n, site_values(field, "field", n))


def cycle(theta: float, *, n: int, field: ArrayLike | None = None) -> Model:
    """Build the model of a ring, in which neighbouring sites have the coupling theta / 2.

    Parameters
    ----------
    theta : float
        The inverse temperature.
    n : int
        The number of sites, at least 3.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.

    Returns
    -------
    Model
        The model, in which the last site is a neighbour of the first.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Theorem 5.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.cycle(1, n=5).couplings.toarray()[0].tolist()
    [0.0, 0.5, 0.0, 0.0, 0.5]
    """
    return lattice(theta, [site_count(n, least=3)], field=field)


@keeps_site_ids
def graph(theta: float, edges: ArrayLike, *, n: int, field: ArrayLike | None = None) -> Model:
    """Build the model of any graph, with the same coupling on every edge.

    The coupling is n theta / (2 edges), so that the rows of Q sum to theta on average.

    Parameters
    ----------
    theta : float
        The inverse temperature.
    edges : array_like of shape (edges, 2)
        Pairs of sites, counted from 0. An edge that is listed twice counts once.
    n : int
        The number of sites.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.

    Returns
    -------
    Model
        The model on that graph.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.graph(1, [(0, 1), (1, 2)], n=3).couplings.toarray()[1].tolist()
    [0.75, 0.0, 0.75]
    """
    n = site_count(n)
    ends = checks.indices(edges, "edges", 2, n, "sites")
    if ends.shape[1] != 2 or not len(ends):
        raise invalid(("edges",), f"must be one or more pairs, but has shape {ends.shape}.")
    checks.require(ends[:, 0] != ends[:, 1], ends[:, 0], "edges", "it joins that site to itself.")
    require_room(len(ends), "edges")
    return _on_edges(_theta(theta), n, (ends[:, 0], ends[:, 1]), field)


@keeps_site_ids
def lattice(theta: float, shape: Sequence[int], *, field: ArrayLike | None = None) -> Model:
    """Build the model of a lattice whose opposite edges are joined (a torus).

    In d dimensions, neighbouring sites have the coupling theta / (2 d).

    Parameters
    ----------
    theta : float
        The inverse temperature.
    shape : sequence of int
        The length of each side. Sites are numbered in row-major order.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.

    Returns
    -------
    Model
        The `graph` model of the lattice.

    Examples
    --------
    >>> from rareweak import ising
    >>> model = ising.lattice(1.2, [4, 5])
    >>> model.n, float(model.couplings[0, 1])
    (20, 0.3)
    """
    sides = [
        checks.integer(side, ("shape", axis), 1, limits.current.sites)
        for axis, side in enumerate(shape)
    ]
    n = math.prod(sides)
    if not sides or n > limits.current.sites:
        raise invalid(
            ("shape",), f"must have one side or more, and at most {limits.current.sites} sites."
        )
    sides = [side for side in sides if side > 1]
    require_room(n * len(sides), "shape")
    return _on_edges(_theta(theta), n, graphs.torus(sides), field)


@keeps_site_ids
def regular(
    theta: float, degree: int, *, n: int, graph_seed: int = 0, field: ArrayLike | None = None
) -> Model:
    """Build the model of a random graph in which all sites have the same number of neighbours.

    Parameters
    ----------
    theta : float
        The inverse temperature. Each edge has the coupling theta / degree.
    degree : int
        The number of neighbours of each site. It or `n` must be even.
    n : int
        The number of sites.
    graph_seed : int, default 0
        Chooses the graph. A seed gives the same graph for as long as NumPy's generators do.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.

    Returns
    -------
    Model
        The `graph` model of the random graph.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Section 3.2.

    Examples
    --------
    >>> from rareweak import ising
    >>> ising.regular(0.5, 4, n=6).row_sums().tolist()
    [0.5, 0.5, 0.5, 0.5, 0.5, 0.5]
    """
    n = site_count(n, least=2)
    degree = checks.integer(degree, "degree", 1, n - 1)
    if n * degree % 2:
        raise invalid(("degree",), f"is {degree} and n is {n}; one of them must be even.")
    require_room(n * degree / 2, "degree")
    return _on_edges(_theta(theta), n, graphs.regular(n, degree, _generator(graph_seed)), field)


@keeps_site_ids
def erdos_renyi(
    theta: float,
    edge_probability: float,
    *,
    n: int,
    graph_seed: int = 0,
    field: ArrayLike | None = None,
) -> Model:
    """Build the model of a random graph that holds each possible edge independently.

    Parameters
    ----------
    theta : float
        The inverse temperature. The rows of Q sum to theta on average.
    edge_probability : float
        The probability that two given sites are neighbours.
    n : int
        The number of sites.
    graph_seed : int, default 0
        Chooses the graph. A seed gives the same graph for as long as NumPy's generators do.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.

    Returns
    -------
    Model
        The `graph` model of the random graph.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Section 3.2.

    Examples
    --------
    >>> from rareweak import ising
    >>> model = ising.erdos_renyi(0.5, 0.1, n=100, graph_seed=1)
    >>> round(float(model.row_sums().mean()), 6)
    0.5
    """
    n = site_count(n)
    probability = checks.number(edge_probability, "edge_probability", 0, 1)
    require_room(probability * n * (n - 1) / 2, "edge_probability")
    return _on_edges(
        _theta(theta), n, graphs.binomial(n, probability, _generator(graph_seed)), field
    )


def _theta(theta: float) -> float:
    return checks.number(theta, "theta", -MAX_COUPLING, MAX_COUPLING)


def _generator(graph_seed: int) -> np.random.Generator:
    return np.random.default_rng(checks.integer(graph_seed, "graph_seed", 0, MAX_SEED))


def _on_edges(theta: float, n: int, ends: tuple[Ints, Ints], field: ArrayLike | None) -> Model:
    keys = np.sort(pair_keys(*ends, n))
    keys = keys[np.diff(keys, prepend=-1) != 0]
    coupling = theta * (n / (2 * max(len(keys), 1)))
    if abs(coupling) > MAX_COUPLING:
        raise invalid(("theta",), f"gives each edge the coupling {coupling:g}, which is too large.")
    q = symmetric_matrix(n, keys // n, keys % n, np.full(len(keys), coupling))
    return coupled_model(q, site_values(field, "field", n))
