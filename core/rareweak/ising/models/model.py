"""The representation that every kind of model reduces to."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rareweak import checks, limits
from rareweak.arrays import Bools, Floats, Int32s
from rareweak.errors import invalid
from rareweak.inputs import InputFile
from rareweak.ising.models.layout import Layout
from rareweak.ising.models.unknowns import Unknowns

MAX_COUPLING = 1e4
MAX_FIELD = 1e6

_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Model:
    """An Ising model: P(x) ~ exp(x'Qx / 2 + field'x), for n spins x of -1 and +1.

    Build one with a function of `rareweak.ising`, such as `lattice` or `from_matrix`. A model does
    not remember how it was specified: equal Q and field give equal answers.

    Attributes
    ----------
    n : int
        The number of sites.
    couplings : scipy.sparse.csr_array
        Q, which is symmetric with a zero diagonal. It is empty if `uniform` stands for it.
    field : numpy.ndarray
        The external field at each site.
    uniform : float
        The coupling of every pair, if all pairs have the same one; otherwise 0.
    estimated : bool
        Whether it was fitted to data. Tests and power studies refuse such a model as their null.
    site_ids : polars.Series or None
        If it was built from data with ids. Spins with ids are then put in this order.
    inputs : tuple of InputFile
        The files that it was built from, which results then list.
    unknowns : Unknowns or None
        The parameters that it leaves open. `couplings` are then those at theta = 1.
    layout : Layout
        Where its sites lie, for `locate`.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Equation (1).

    Examples
    --------
    >>> from rareweak import ising
    >>> model = ising.curie_weiss(0.5, n=4).with_signal([1, 0, 0, 0])
    >>> model.n, model.uniform, model.field.tolist()
    (4, 0.125, [1.0, 0.0, 0.0, 0.0])
    """

    couplings: sparse.csr_array
    field: Floats
    uniform: float = 0.0
    estimated: bool = False
    site_ids: Any = None
    inputs: tuple[InputFile, ...] = ()
    unknowns: Unknowns | None = None
    layout: Layout = dataclasses.field(default_factory=Layout)

    def __post_init__(self) -> None:
        # The cache finds a model by its digest, so the arrays must never change.
        for array in (
            self.field,
            self.couplings.data,
            self.couplings.indices,
            self.couplings.indptr,
        ):
            array.setflags(write=False)

    @property
    def n(self) -> int:
        """The number of sites."""
        return len(self.field)

    @functools.cached_property
    def digest(self) -> bytes:
        """A hash of Q and the field."""
        digest = hashlib.sha256(np.array([self.n, self.uniform]).data)
        for array in (
            self.field,
            self.couplings.indptr,
            self.couplings.indices,
            self.couplings.data,
        ):
            digest.update(array.data)
        return digest.digest()

    @property
    def has_uniform_field(self) -> bool:
        """Whether every site has the same field."""
        return bool(self.field.min() == self.field.max())

    @property
    def is_symmetric(self) -> bool:
        """Whether all sites are alike, so that the law depends on sum(x) alone."""
        return self.couplings.nnz == 0 and self.has_uniform_field

    def row_sums(self, transform: Callable[[Any], Any] = np.positive) -> Floats:
        """The sum over j of `transform`(Q[i, j]), for each site i."""
        q = self.couplings
        transformed = sparse.csr_array((transform(q.data), q.indices, q.indptr), shape=q.shape)
        sums: Floats = transformed @ np.ones(self.n) + transform(self.uniform) * (self.n - 1)
        return sums

    def multiply(self, vector: Floats) -> Floats:
        """Q times `vector`."""
        product: Floats = self.couplings @ vector + self.uniform * (vector.sum() - vector)
        return product

    def reordered(self, order: Int32s) -> "Model":
        """The same model, with site `order[i]` renamed i."""
        if (np.diff(order) > 0).all():
            return self
        rows = self.couplings[order]
        places = np.argsort(order).astype(np.int32)
        q = sparse.csr_array((rows.data, places[rows.indices], rows.indptr), shape=rows.shape)
        return Model(_compact(q), self.field[order], self.uniform)

    def on_sites(self, kept: Bools, others: Floats) -> "Model":
        """The law of the `kept` sites, given that the rest have the values in `others`."""
        field = self.field + self.multiply(np.where(kept, 0.0, others))
        return Model(_compact(self.couplings[kept][:, kept]), field[kept], self.uniform)

    def with_signal(self, signal: ArrayLike) -> "Model":
        """This model with `signal` added to its field."""
        return dataclasses.replace(self, field=self.field + site_values(signal, "signal", self.n))


def site_count(n: int, least: int = 1) -> int:
    """Check a number of sites."""
    return checks.integer(n, "n", least, limits.current.sites)


def require_room(pairs: float, name: str) -> None:
    """Refuse a Q with too many coupled pairs; `name` is the argument that sets their number."""
    if pairs > limits.current.coupled_pairs:
        raise invalid(
            (name,), f"would couple {pairs:.0f} pairs; the limit is {limits.current.coupled_pairs}."
        )


def site_values(values: ArrayLike | None, name: str, n: int) -> Floats:
    """One number for each site, from n numbers, from one for all, or zeros from None."""
    if values is None:
        return np.zeros(n)
    listed = np.atleast_1d(values) if np.isscalar(values) else values
    array = checks.bounded(listed, name, 1, MAX_FIELD)
    if len(array) not in (1, n):
        raise invalid((name,), f"has {len(array)} entries; give one for each of {n} sites, or one.")
    return np.zeros(n) + array


def uniform_model(n: int, coupling: float, field: Floats) -> Model:
    """The model in which every pair has one coupling, without building Q."""
    return Model(_compact(sparse.csr_array((n, n))), field, coupling + 0.0 if n > 1 else 0.0)


def coupled_model(q: sparse.csr_array, field: Floats) -> Model:
    """The model with the symmetric, zero-diagonal matrix `q`, which is changed and not copied."""
    n = len(field)
    q.eliminate_zeros()
    if q.nnz == n * (n - 1) > 0 and np.ptp(q.data) <= _ROUNDING * abs(q.data[0]):
        return uniform_model(n, float(q.data[0]), field)
    q.sort_indices()
    return Model(_compact(q), field)


def _compact(q: sparse.csr_array) -> sparse.csr_array:
    indices, starts = q.indices.astype(np.int32, copy=False), q.indptr.astype(np.int32, copy=False)
    return sparse.csr_array((q.data, indices, starts), shape=q.shape)


def symmetric_matrix(n: int, rows: ArrayLike, cols: ArrayLike, values: Floats) -> sparse.csr_array:
    """The matrix with `values` at distinct pairs (rows, cols), and at their mirror images."""
    ends = np.asarray(rows, dtype=np.int32), np.asarray(cols, dtype=np.int32)
    half = sparse.csr_array((values, ends), shape=(n, n))
    return sparse.csr_array(half + half.T)
