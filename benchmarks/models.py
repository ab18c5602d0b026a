"""The Ising models that the benchmarks run on."""

from typing import Any

import dimod
import numpy as np
from scipy import sparse

from rareweak import ising


def signed_regular(n: int, coupling: float, seed: int = 0) -> ising.Model:
    """A random 10-regular graph with random signs and fields."""
    rng = np.random.default_rng(seed)
    edges = sparse.triu(ising.regular(1.0, 10, n=n, graph_seed=seed).couplings, format="coo")
    values = coupling * rng.choice([-1, 1], edges.nnz)
    return ising.from_pairs(edges.row, edges.col, values, n=n, field=rng.normal(0, 0.3, n))


def band(n: int, field: float, seed: int = 0) -> ising.Model:
    """Gaussian couplings between sites up to 10 apart."""
    rng, gaps = np.random.default_rng(seed), range(1, 11)
    upper = sparse.diags_array([rng.normal(0, 0.1, n - gap) for gap in gaps], offsets=gaps)
    return ising.from_matrix(upper + upper.T, field=rng.normal(0, field, n))


def dense(n: int) -> ising.Model:
    upper = np.triu(np.random.default_rng(0).normal(0, 0.5 / np.sqrt(n), (n, n)), 1)
    return ising.from_matrix(upper + upper.T)


def as_bqm(model: ising.Model) -> Any:
    """The model for dwave-samplers and openjij, whose energy is minus the log weight."""
    pairs = sparse.triu(model.couplings, format="coo")
    return dimod.BinaryQuadraticModel.from_numpy_vectors(
        -model.field, (pairs.row, pairs.col, -pairs.data), 0, "SPIN"
    )


def as_json(model: ising.Model) -> dict[str, Any]:
    pairs = sparse.triu(model.couplings, format="coo")
    arrays = {"rows": pairs.row, "cols": pairs.col, "values": pairs.data, "field": model.field}
    return {"kind": "sparse", **{name: array.tolist() for name, array in arrays.items()}}
