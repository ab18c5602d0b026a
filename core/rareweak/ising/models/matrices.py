"""Models from a coupling matrix that the caller supplies."""

import dataclasses
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from rareweak import checks, limits
from rareweak.arrays import Bools, Floats, Ints
from rareweak.data.alignment import aligned, square
from rareweak.data.messages import quoted
from rareweak.errors import InputError, invalid
from rareweak.ising.models.constructor import model_constructor
from rareweak.ising.models.model import (
    MAX_COUPLING,
    Model,
    coupled_model,
    require_room,
    site_count,
    site_values,
    symmetric_matrix,
)
from rareweak.ising.models.unknowns import CovariatesLike, Parameters

Convention: TypeAlias = Literal["spin", "zero_one"]
CouplingMatrix: TypeAlias = ArrayLike | sparse.sparray | sparse.spmatrix

_HOLLOW = "Q must be hollow (zero on the diagonal); a correlation matrix is not a coupling matrix."


@model_constructor
def from_matrix(
    q: CouplingMatrix,
    *,
    field: ArrayLike | None = None,
    convention: Convention = "spin",
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build a model from its coupling matrix.

    Parameters
    ----------
    q : array_like or SciPy sparse matrix of shape (n, n)
        The couplings Q. It must be symmetric, to a relative 1e-6, and zero on its diagonal.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    convention : {"spin", "zero_one"}, default "spin"
        With "zero_one", `q` and `field` are W and t of P(y) ~ exp(y'Wy / 2 + t'y) for 0/1 data y,
        as IsingFit writes them, and are converted to spins.
    unknown, covariates
        As for `graph`. With theta unknown, the couplings are theta times `q`.

    Returns
    -------
    Model
        The model P(x) ~ exp(x'Qx / 2 + field'x) on spins of -1 and +1.

    Raises
    ------
    InputError
        If `q` is not symmetric, or has a non-zero diagonal as a correlation matrix does.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Equation (1).

    Examples
    --------
    >>> from rareweak import ising
    >>> w = [[0, 2, 0], [2, 0, 1], [0, 1, 0]]
    >>> model = ising.from_matrix(w, convention="zero_one")
    >>> float(model.couplings[0, 1]), model.field.tolist()
    (0.5, [0.5, 0.75, 0.25])
    """
    q, ids = square(q, "q")
    field, matrix = aligned(field, "field", ids, "q"), _as_sparse(q)
    diagonal = np.flatnonzero(matrix.diagonal())
    if len(diagonal):
        site = int(diagonal[0])
        raise invalid(("q", site, site), f"is {matrix[site, site]:g}; {_HOLLOW}")
    mirror = sparse.csr_array(matrix.T)
    gaps = sparse.coo_array(matrix - mirror)
    if gaps.nnz:
        _require_symmetric(matrix, gaps)
        matrix = sparse.csr_array((matrix + mirror) / 2)
    return dataclasses.replace(_in_spins(matrix, field, convention), site_ids=ids)


def _as_sparse(q: Any) -> sparse.csr_array:
    given = q if sparse.issparse(q) else checks.bounded(q, "q", 2, MAX_COUPLING)
    n = given.shape[0]
    if given.shape != (n, n) or not 1 <= n <= limits.current.sites or given.dtype.kind == "c":
        raise invalid(("q",), f"must be a real square matrix, but has shape {given.shape}.")
    matrix = sparse.csr_array(given, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    require_room(matrix.nnz // 2, "q")
    bad = np.flatnonzero(~(np.abs(matrix.data) <= MAX_COUPLING))
    if len(bad):
        row = int(matrix.indptr.searchsorted(bad[0], side="right")) - 1
        problem = (
            f"is {matrix.data[bad[0]]:g}; couplings are numbers of size {MAX_COUPLING:g} or less."
        )
        raise invalid(("q", row, int(matrix.indices[bad[0]])), problem)
    return matrix


def _differ(first: Floats, second: Floats) -> Bools:
    """Where two values differ by more than the rounding of a matrix in single precision."""
    apart: Bools = ~np.isclose(first, second, rtol=1e-6, atol=1e-9)
    return apart


def _require_symmetric(matrix: sparse.csr_array, gaps: sparse.coo_array) -> None:
    values = np.asarray(matrix[gaps.row, gaps.col])
    apart = _differ(values, values - gaps.data)
    if apart.any():
        i, j = int(gaps.row[apart.argmax()]), int(gaps.col[apart.argmax()])
        pair = f"q[{i}][{j}] is {matrix[i, j]:.9g}, but q[{j}][{i}] is {matrix[j, i]:.9g}"
        raise InputError(f"Q is not symmetric: {pair}.", ("q", i, j))


@model_constructor
def from_pairs(
    rows: ArrayLike,
    cols: ArrayLike,
    values: ArrayLike,
    *,
    n: int,
    field: ArrayLike | None = None,
    convention: Convention = "spin",
    unknown: Parameters = (),
    covariates: CovariatesLike | None = None,
) -> Model:
    """Build a model from a list of the coupled pairs of sites.

    Parameters
    ----------
    rows, cols : array_like of int
        The two sites of each pair, counted from 0. List a pair once, or in both directions with
        equal values.
    values : array_like of float
        The coupling of each pair.
    n : int
        The number of sites.
    field : float or array_like, optional
        The external field: one number for all sites, or one for each. The default is 0.
    convention : {"spin", "zero_one"}, default "spin"
        How `values` and `field` are read, as in `from_matrix`.
    unknown, covariates
        As for `graph`. With theta unknown, the couplings are theta times `values`.

    Returns
    -------
    Model
        The model in which pairs that are not listed have no coupling.

    Raises
    ------
    InputError
        If a site is coupled with itself, or a pair is given two different values.

    Examples
    --------
    >>> from rareweak import ising
    >>> model = ising.from_pairs([0, 1], [1, 2], [0.4, -0.2], n=3)
    >>> model.couplings.toarray()[1].tolist()
    [0.4, 0.0, -0.2]
    """
    n = site_count(n)
    couplings = checks.bounded(values, "values", 1, MAX_COUPLING)
    first, second = (
        checks.indices(rows, "rows", 1, n, "sites"),
        checks.indices(cols, "cols", 1, n, "sites"),
    )
    for name, ends in (("rows", first), ("cols", second)):
        if len(ends) != len(couplings):
            raise invalid((name,), f"has {len(ends)} entries, but values has {len(couplings)}.")
    diagonal = (first == second) & (couplings != 0)
    checks.require(~diagonal, couplings, "values", f"it couples a site with itself. {_HOLLOW}")
    keys, couplings = distinct_pairs(pair_keys(first, second, n), couplings, n, "values")
    require_room(len(keys), "values")
    return _in_spins(symmetric_matrix(n, keys // n, keys % n, couplings), field, convention)


def pair_keys(first: Ints, second: Ints, n: int) -> Ints:
    """A number for each pair of sites that is the same in both directions."""
    keys: Ints = np.minimum(first, second) * n + np.maximum(first, second)
    return keys


def distinct_pairs(
    keys: Ints, values: Floats, n: int, name: str, ids: Any = None
) -> tuple[Ints, Floats]:
    """Each pair once. A pair that is repeated with another value of `name` is refused."""
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], values[order]
    repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    conflicts = repeats[_differ(values[repeats], values[repeats - 1])]
    if len(conflicts):
        at = conflicts[0]
        pair = (end if ids is None else quoted(ids[end]) for end in divmod(int(keys[at]), n))
        raise invalid(
            (name, int(order[at])),
            f"is {values[at]:.9g}, but {name}[{order[at - 1]}] gives the same pair of sites "
            f"({', '.join(map(str, pair))}) the value {values[at - 1]:.9g}.",
        )
    return np.delete(keys, repeats), np.delete(values, repeats)


def _in_spins(matrix: sparse.csr_array, field: ArrayLike | None, convention: Convention) -> Model:
    """The model of `matrix` and `field`, converted to spins if they describe 0/1 data."""
    checks.choice(convention, "convention", get_args(Convention))
    n = matrix.shape[0]
    fields = site_values(field, "field", n)
    if convention == "spin":
        return coupled_model(matrix, fields)
    matrix.data /= 4
    shift = matrix @ np.ones(n)
    fields = fields / 2 + shift
    # Fields that are equal, or zero, but for the rounding of these sums keep their exact laws.
    rounding = 1e-13 * max(1.0, float(np.abs(shift).max()))
    if np.ptp(fields) <= rounding:
        fields[:] = fields[0] if abs(fields[0]) > rounding else 0.0
    return coupled_model(matrix, fields)
