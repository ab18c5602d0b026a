"""Ising models with a standard structure. None of them builds a dense coupling matrix Q."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rareweak import checks, limits
from rareweak.calibration.seeds import MAX_SEED
from rareweak.errors import invalid
from rareweak.ising.models import graphs
from rareweak.ising.models.constructor import model_constructor
from rareweak.ising.models.edges import checked_theta, on_edges
from rareweak.ising.models.layout import Layout
from rareweak.ising.models.model import (
    Model,
    require_room,
    site_count,
    site_values,
    uniform_model,
)
from rareweak.ising.models.unknowns import CovariatesLike, Parameters


@model_constructor
def independent(
    *,
    n: int,
    field: ArrayLike | None = None,
    probability: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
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
    unknown, covariates
        As for `graph`.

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


@model_constructor
def curie_weiss(
    theta: float | None = None,
    *,
    n: int,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build the Curie-Weiss model, in which every pair of sites has the coupling theta / n.

    Parameters
    ----------
    theta : float
        The inverse temperature. The phase transition is at 1.
    n : int
        The number of sites.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    unknown, covariates
        As for `graph`.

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
    return uniform_model(n, checked_theta(theta) / n, site_values(field, "field", n))


def cycle(
    theta: float | None = None,
    *,
    n: int,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build the model of a ring, in which neighbouring sites have the coupling theta / 2.

    Parameters
    ----------
    theta : float
        The inverse temperature.
    n : int
        The number of sites, at least 3.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    unknown, covariates
        As for `graph`.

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
    return lattice(
        theta, [site_count(n, least=3)], field=field, unknown=unknown, covariates=covariates
    )


@model_constructor
def lattice(
    theta: float | None = None,
    shape: Sequence[int] = (),
    *,
    periodic: bool = True,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build the model of a lattice.

    Neighbours have the coupling n theta / (2 edges): on a torus in d dimensions, theta / (2 d).

    Parameters
    ----------
    theta : float
        The inverse temperature.
    shape : sequence of int
        The length of each side. Sites are numbered in row-major order.
    periodic : bool, default True
        Whether opposite edges are joined, which makes a torus. If not, the edges are free.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    unknown, covariates
        As for `graph`.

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
    return on_edges(
        theta,
        n,
        graphs.lattice(sides, [periodic] * len(sides)),
        field,
        Layout(shape=tuple(sides), periodic=periodic),
    )


@model_constructor
def regular(
    theta: float | None = None,
    degree: int = 0,
    *,
    n: int,
    graph_seed: int = 0,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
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
    unknown, covariates
        As for `graph`.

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
    return on_edges(theta, n, graphs.regular(n, degree, _generator(graph_seed)), field)


@model_constructor
def erdos_renyi(
    theta: float | None = None,
    edge_probability: float = math.nan,
    *,
    n: int,
    graph_seed: int = 0,
    field: ArrayLike | None = None,
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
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
    unknown, covariates
        As for `graph`.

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
    return on_edges(theta, n, graphs.binomial(n, probability, _generator(graph_seed)), field)


def _generator(graph_seed: int) -> np.random.Generator:
    return np.random.default_rng(checks.integer(graph_seed, "graph_seed", 0, MAX_SEED))
