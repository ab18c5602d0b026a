"""Graphs on which the conditional null must hold its level, each with 30 sites and thousands."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rareweak import ising

BOTH = ("theta", "field")


class Case(NamedTuple):
    build: Callable[..., ising.Model]
    """Takes theta, the field and what is unknown, as keywords."""
    theta: float
    field: Any
    search: dict[str, Any]
    covariates: Any = None

    def data(self, count, seed, signal=0.0):
        truth = self.build(theta=self.theta, field=self.field)
        return ising.sample(truth, count, signal=signal, seed=seed).samples

    def for_locate(self):
        return self.build(unknown=BOTH, covariates=self.covariates)

    def for_test(self):
        """An unknown field leaves a global test only where there are covariates."""
        if self.covariates is None:
            return self.build(field=self.field, unknown=["theta"])
        return self.for_locate()


def boxes(side, width, stride=1):
    sites, corners = np.arange(side**2).reshape(side, side), range(0, side - width + 1, stride)
    return {
        f"{i},{j}": sites[i : i + width, j : j + width].ravel().tolist()
        for i in corners
        for j in corners
    }


def preferential_edges(rng, n):
    """Each new site joins two others, chosen in proportion to their degrees."""
    ends = [0, 1]
    for site in range(2, n):
        for other in {ends[k] for k in rng.integers(len(ends), size=2)}:
            ends += [site, other]
    return np.reshape(ends, (-1, 2))


def cases(is_large):
    rng = np.random.default_rng(0)
    shape, n = ([45, 45], 2025) if is_large else ([5, 6], 30)
    near = {"neighbourhoods": {"radii": [1, 2, 3] if is_large else [1]}}
    runs = {"segments": {"min": 3, "max": 60 if is_large else 10}}
    lattice, slope = partial(ising.lattice, shape=shape), np.linspace(-1, 1, n)
    chain = partial(ising.chain, positions=np.arange(n))
    nearest = partial(
        ising.spatial, coordinates=rng.random((n, 2)), neighbours=6 if is_large else 4
    )
    hubs = partial(ising.graph, edges=preferential_edges(rng, n), n=n)
    dense = partial(ising.erdos_renyi, edge_probability=0.1 if is_large else 0.5, n=n)
    return {
        "lattice, coupling 0.25": Case(lattice, 1.0, -0.05, near),
        "lattice, coupling 0.44": Case(lattice, 1.76, 0.0, near),
        "lattice, coupling 0.5": Case(lattice, 2.0, 0.0, near),
        "chain": Case(chain, 1.2, -0.1, runs),
        "chain, +1 rare": Case(chain, 0.4, -1.5 if is_large else -0.7, runs),
        "nearest neighbours": Case(nearest, 1.0, -0.05, near),
        "hubs": Case(hubs, 0.6, -0.1, {"neighbourhoods": {"radii": [1]}}),
        "dense": Case(dense, 0.7, 0.1, runs),
        "covariate": Case(lattice, 1.0, 0.4 * slope - 0.1, near, slope),
    }
