"""Correlation matrices as they really come: singular, rounded and slightly indefinite."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import lapack

from rareweak import checks
from rareweak.arrays import Bools, Floats, Ints, Singles
from rareweak.compiled.jit import kernel
from rareweak.data import Origin
from rareweak.data.messages import quoted
from rareweak.errors import InputError, invalid

_ROUNDING = 1e-3
_NO_VARIANCE = 1e-5  # above the rounding of single precision
_LARGEST_REPAIR = 0.05
_TOO_MANY_TO_BE_POSITIVE = 4
_SQUARED = re.compile(r"(?<![a-z0-9])(r\^?2|r_?sq(uared)?|vcor2)(?![a-z0-9])", re.IGNORECASE)


def checked(correlation: ArrayLike, n: int) -> Floats:
    """A symmetric matrix of n rows with ones on its diagonal."""
    matrix = checks.numeric(correlation, "correlation", 2).astype(np.float64, copy=False)
    if matrix.shape != (n, n):
        raise invalid(("correlation",), f"has shape {matrix.shape}, but z has {n} scores.")
    checks.require(
        ~np.isnan(matrix), matrix, "correlation", "leave out any site that does not vary."
    )
    off = np.flatnonzero(~(np.abs(matrix.diagonal() - 1) <= _ROUNDING)).tolist()
    if off:
        rule = "the diagonal must be 1. Scale a covariance matrix to correlations first."
        raise invalid(("correlation", off[0], off[0]), f"is {matrix[off[0], off[0]]:g}; {rule}")
    checks.require(
        np.abs(matrix) <= 1 + _ROUNDING, matrix, "correlation", "it must be from -1 to 1."
    )
    is_symmetric = np.abs(matrix - matrix.T) <= _ROUNDING
    checks.require(
        is_symmetric, matrix, "correlation", "its mirror image across the diagonal differs."
    )
    symmetric: Floats = np.clip((matrix + matrix.T) / 2, -1, 1)
    np.fill_diagonal(symmetric, 1)
    return symmetric


def doubt_of_squares(correlation: Floats, origin: Origin | None) -> str | None:
    """A note, if a file's matrix may hold r squared; and an error if the file says that it does.

    Squares understate LD, which makes p-values too small.
    """
    if origin is None or correlation.min() < 0 or np.isin(correlation, (0, 1)).all():
        return None
    remedy = "The test needs signed correlations, as PLINK's --r square writes."
    for label in (origin.path.name, *origin.columns.get("id", ())):
        if _SQUARED.search(label):
            raise invalid(("correlation",), f"holds r squared, as {quoted(label)} says. {remedy}")
    if len(correlation) < _TOO_MANY_TO_BE_POSITIVE:
        return None
    return f"No correlation is negative, so the matrix may hold r squared. {remedy}"


def of_columns(data: Floats | Singles) -> tuple[Floats, Bools]:
    """The correlations of those columns that vary, and which they are. Takes over `data`."""
    data -= np.ones(len(data), dtype=data.dtype) @ data / len(data)  # quicker than its mean
    products = (data.T @ data).astype(np.float64)
    varies = products.diagonal() > 1e-9
    if not varies.all():
        products = products[np.ix_(varies, varies)]
    scales = 1 / np.sqrt(products.diagonal())
    return products * scales * scales[:, np.newaxis], varies


class Factor(NamedTuple):
    """F, as [row, rank], such that F F' is the correlation matrix of `scores`."""

    matrix: Floats
    scores: Ints
    """Whose each row is. In this order F is lower triangular, unless the matrix needed repair."""


def cholesky(correlation: Floats) -> Factor:
    """With pivoting, so the matrix may be singular."""
    lower, pivots, rank, _ = lapack.dpstrf(correlation.T, tol=_NO_VARIANCE, lower=True)
    return Factor(_below_diagonal(lower.T, rank), pivots.astype(np.int64) - 1)


def factor(correlation: Floats) -> Factor:
    """By pivoted Cholesky; or by eigenvalues, if rounding has left the matrix indefinite."""
    found = cholesky(correlation)
    if (rank := found.matrix.shape[1]) == len(correlation):
        return found
    rest, below = found.scores[rank:], found.matrix[rank:]
    if np.abs(correlation[np.ix_(rest, rest)] - below @ below.T).max() <= _ROUNDING:
        return found
    return Factor(_repaired(correlation), np.arange(len(correlation)))


@kernel
def _below_diagonal(columns: Floats, rank: int) -> Floats:
    """LAPACK leaves the input above the diagonal. NumPy's `tril` would add a third to its time."""
    found = np.zeros((len(columns), rank))
    for row in range(len(columns)):
        for column in range(min(row + 1, rank)):
            found[row, column] = columns[column, row]
    return found


def _repaired(correlation: Floats) -> Floats:
    """Without its negative eigenvalues."""
    values, vectors = np.linalg.eigh(correlation)
    found: Floats = vectors[:, values > _NO_VARIANCE] * np.sqrt(values[values > _NO_VARIANCE])
    found /= np.linalg.norm(found, axis=1, keepdims=True)
    change = np.abs(found @ found.T - correlation).max()
    if change > _LARGEST_REPAIR:
        raise InputError(
            f"correlation is not a correlation matrix: it has the eigenvalue {values[0]:.3g}, and "
            f"removing the negative ones would change an entry by {change:.2g}.",
            ("correlation",),
        )
    return found
