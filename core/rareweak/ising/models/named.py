"""The named models of Mukherjee, Mukherjee and Yuan (2018). None builds a dense Q.

Each takes a known `field`: one number for all sites, or one for each.
"""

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


def independent(
    *, n: int, field: ArrayLike | None = None, probability: ArrayLike | None = None
) -> Model:
    """Independent sites, given by their `field` or by their `probability` of +1."""
    n = site_count(n)
    if probability is None:
        return uniform_model(n, 0.0, site_values(field, "field", n))
    if field is not None:
        raise invalid(("probability",), "and field say the same thing; give only one.")
    chances = site_values(probability, "probability", n)
    rule = "it must lie strictly between 0 and 1. To fix a site, give it a large field."
    checks.require((chances > 0) & (chances < 1), chances, "probability", rule)
    return uniform_model(n, 0.0, special.logit(chances) / 2)


def curie_weiss(theta: float, *, n: int, field: ArrayLike | None = None) -> Model:
    """Every pair of sites has coupling theta / n."""
    n = site_count(n)
    return uniform_model(n, _theta(theta) / n, site_values(field, "field", n))


def cycle(theta: float, *, n: int, field: ArrayLike | None = None) -> Model:
    """Neighbours on a ring of three or more sites have coupling theta / 2."""
    return lattice(theta, [site_count(n, least=3)], field=field)


def graph(theta: float, edges: ArrayLike, *, n: int, field: ArrayLike | None = None) -> Model:
    """Each edge has coupling n theta / (2 edges), so that the rows of Q sum to theta on average.

    `edges` holds pairs of sites, counted from 0. An edge listed twice counts once.
    """
    n = site_count(n)
    ends = checks.indices(edges, "edges", 2, n, "sites")
    if ends.shape[1] != 2 or not len(ends):
        raise invalid(("edges",), f"must be one or more pairs, but has shape {ends.shape}.")
    checks.require(ends[:, 0] != ends[:, 1], ends[:, 0], "edges", "it joins that site to itself.")
    require_room(len(ends), "edges")
    return _on_edges(_theta(theta), n, (ends[:, 0], ends[:, 1]), field)


def lattice(theta: float, shape: Sequence[int], *, field: ArrayLike | None = None) -> Model:
    """A `graph` on a torus, with sites in row-major order. In d dimensions, Q is theta / (2 d)."""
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


def regular(
    theta: float, degree: int, *, n: int, graph_seed: int = 0, field: ArrayLike | None = None
) -> Model:
    """A random `graph` in which every site has `degree` neighbours, so that Q is theta / degree."""
    n = site_count(n, least=2)
    degree = checks.integer(degree, "degree", 1, n - 1)
    if n * degree % 2:
        raise invalid(("degree",), f"is {degree} and n is {n}; one of them must be even.")
    require_room(n * degree / 2, "degree")
    return _on_edges(_theta(theta), n, graphs.regular(n, degree, _generator(graph_seed)), field)


def erdos_renyi(
    theta: float,
    edge_probability: float,
    *,
    n: int,
    graph_seed: int = 0,
    field: ArrayLike | None = None,
) -> Model:
    """A random `graph` that holds each edge independently with `edge_probability`."""
    n = site_count(n)
    chance = checks.number(edge_probability, "edge_probability", 0, 1)
    require_room(chance * n * (n - 1) / 2, "edge_probability")
    return _on_edges(_theta(theta), n, graphs.binomial(n, chance, _generator(graph_seed)), field)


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
