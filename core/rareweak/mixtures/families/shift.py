"""Families in which the signal shifts a normal law by a = sqrt(2 r log n), or by `mean`."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.errors import InputError, invalid
from rareweak.mixtures.family import (
    MAX_EXPONENT,
    MAX_PARAMETER,
    MAX_VALUE,
    AsymptoticBoundary,
    Family,
    MatrixParameter,
    RateFunction,
    VectorParameter,
    half_square,
    positive,
    read_rows,
    read_values,
    unit_vector,
)
from rareweak.mixtures.log_ratio import LogRatioLaw, normal_law
from rareweak.mixtures.tails import normal_logit
from rareweak.statistics.observations import ScoredObservations


def normal_limit(r: float, variance: float = 1.0) -> AsymptoticBoundary:
    """The boundary for N(0, 1) against N(sqrt(2 r log n), variance)."""
    if 2 * math.sqrt(r) + variance <= 2 and variance < 2:
        return AsymptoticBoundary(0.5 + r / (2 - variance), "moderate_deviations")
    if r >= 1:
        return AsymptoticBoundary(1.0, "single_signal")
    return AsymptoticBoundary(1 - (1 - math.sqrt(r)) ** 2 / variance, "extreme_values")


def normal_rate(r: float, variance: float = 1.0) -> RateFunction:
    """The rate function for N(0, 1) against N(sqrt(2 r log n), variance).

    It is the least y^2 at which y^2 - (y - sqrt(r))^2 / variance equals t.
    """
    curvature, slope = 1 - 1 / variance, math.sqrt(r) / variance

    def rate(t: Floats) -> Floats:
        level = t + r / variance
        discriminant = slope**2 + curvature * level
        pivot = slope + np.sqrt(np.maximum(discriminant, 0))
        root = np.divide(level, pivot, out=np.zeros_like(level), where=pivot > 0)
        reachable = discriminant >= -1e-14 * slope**2
        return np.where(reachable & ((pivot > 0) | (level == 0)), root**2, np.inf)

    return RateFunction(rate, (-(slope**2) / curvature - r / variance,) if curvature else ())


@dataclass(frozen=True, kw_only=True, eq=False)
class Shifted(Family):
    """A family whose signal has a mean of length a, and whose boundary is the normal one."""

    natural_parameters: ClassVar = {"mean": ("r", half_square)}

    r: float | None = None
    mean: float | None = None

    def __post_init__(self) -> None:
        self._check("r", positive, MAX_EXPONENT)
        self._check("mean", positive)
        self._at_most_one("r", "mean")

    def shift(self, n: float) -> float:
        """The length a of the signal's mean, in a study of n observations."""
        return self._natural_value("r", "mean", n, lambda exponent: math.sqrt(2 * exponent))

    def rate_function(self) -> RateFunction:
        return normal_rate(self._required("r"))

    def limit(self) -> AsymptoticBoundary:
        return normal_limit(self._required("r"))

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        return normal_law(self.shift(n), 1, n)


@dataclass(frozen=True, kw_only=True, eq=False)
class Normal(Shifted):
    """Z-scores: N(0, 1) under the null, and N(a, 1) for a signal, with a = sqrt(2 r log n).

    The data are `values`, and large ones are evidence. A test needs no parameter.

    Parameters
    ----------
    r : float, optional
        The signal's strength, for sampling, boundaries and power.
    mean : float, optional
        In place of `r`: the signal's mean a itself.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.1.1.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> mixtures.test([0.3, -1.2, 0.8, 5.0], mixtures.Normal()).combined.reject
    True
    """

    kind = "normal"

    def score(self, data: ArrayLike) -> ScoredObservations:
        return ScoredObservations.continuous(normal_logit(read_values(data)))

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        return rng.normal(self.shift(n) if signal else 0, 1, count)


@dataclass(frozen=True, kw_only=True, eq=False)
class MultivariateNormal(Shifted):
    """Normal vectors with a known covariance, whose mean is 0, or a times `direction` for a signal.

    The data are `rows`, and a = sqrt(2 r log n). A test needs `direction`.

    Parameters
    ----------
    r : float, optional
        The signal's strength, for sampling, boundaries and power.
    mean : float, optional
        In place of `r`: the length a of the signal's mean.
    direction : array_like of shape (d,), optional
        The direction of the signal's mean. It is scaled to length 1.
    covariance : array_like of shape (d, d), optional
        The covariance of every row, which must be positive definite. The default is the identity.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.1.2.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.MultivariateNormal(direction=[1, 1])
    >>> mixtures.test([[0.2, -0.5], [-1, 0.4], [3.5, 3.5]], family).combined.reject
    True
    """

    kind = "multivariate_normal"
    ndim = 2

    direction: VectorParameter | None = None
    covariance: MatrixParameter | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("direction", unit_vector)
        self._check("covariance", _positive_definite)
        if self.direction is not None and self.covariance is not None:
            sizes = len(self._required("direction")), len(self._required("covariance"))
            if sizes[0] != sizes[1]:
                raise invalid(
                    ("covariance",), f"has {sizes[1]} rows, but direction has {sizes[0]} entries."
                )

    def _weights(self) -> Floats:
        """The weights of the optimal linear score: the inverse covariance times the direction."""
        direction = self._required("direction")
        if self.covariance is None:
            return np.asarray(direction)
        return np.asarray(linalg.cho_solve(linalg.cho_factor(self.covariance), direction))

    def _mahalanobis_square(self) -> float:
        return (
            1.0 if self.covariance is None else float(self._weights() @ self._required("direction"))
        )

    def score(self, data: ArrayLike) -> ScoredObservations:
        weights = self._weights()
        rows = read_rows(data, len(weights), f"direction has {len(weights)}")
        return ScoredObservations.continuous(
            normal_logit(rows @ weights / math.sqrt(self._mahalanobis_square()))
        )

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        direction = self._required("direction")
        rows = rng.standard_normal((count, len(direction)))
        if self.covariance is not None:
            rows = rows @ linalg.cholesky(self.covariance)
        return np.asarray(rows + self.shift(n) * direction) if signal else rows

    def rate_function(self) -> RateFunction:
        return normal_rate(self._required("r") * self._mahalanobis_square())

    def limit(self) -> AsymptoticBoundary:
        return normal_limit(self._required("r") * self._mahalanobis_square())

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        return normal_law(self.shift(n) * math.sqrt(self._mahalanobis_square()), 1, n)


def _positive_definite(values: ArrayLike, name: str) -> Floats:
    matrix = checks.bounded(values, name, 2, MAX_PARAMETER**2)
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise invalid((name,), f"must be square, but has shape {matrix.shape}.")
    scales = np.sqrt(np.abs(np.outer(matrix.diagonal(), matrix.diagonal())))
    checks.require(
        np.abs(matrix - matrix.T) <= 1e-6 * scales,
        matrix,
        name,
        "the matrix is not symmetric there.",
    )
    # Judged as a correlation matrix, so that the units of the coordinates do not matter.
    matrix = (matrix + matrix.T) / 2
    if (
        matrix.diagonal().min() < MAX_PARAMETER**-2
        or np.linalg.eigvalsh(matrix / scales)[0] < 1e-12
    ):
        raise InputError(f"{name} is not positive definite.", (name,))
    return matrix


@dataclass(frozen=True, kw_only=True, eq=False)
class BrownianDrift(Shifted):
    """Brownian paths with no drift under the null, and with the drift a f for a signal.

    The data are `rows`: paths that start at 0, on an even grid over [0, 1]. A test needs `drift`,
    which is f on that grid, and a = sqrt(2 r log n).

    Parameters
    ----------
    r : float, optional
        The signal's strength, for sampling, boundaries and power.
    mean : float, optional
        In place of `r`: the factor a itself.
    drift : array_like, optional
        The shape f of the drift, starting at 0. It is scaled so that its slope has mean square 1.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.1.3.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.BrownianDrift(drift=[0, 0.5, 1])
    >>> mixtures.test([[0, 0.4, -0.1], [0, 2.2, 4.9]], family).combined.reject
    True
    """

    kind = "brownian_drift"
    ndim = 2

    drift: VectorParameter | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("drift", checks.bounded, 1, MAX_VALUE)
        if self.drift is not None:
            start = self._required("drift")[:1]
            checks.require(start == 0, start, "drift", "it must start at 0.")
            self._slopes()

    def _slopes(self) -> Floats:
        return unit_vector(np.diff(self._required("drift")), "drift")

    def score(self, data: ArrayLike) -> ScoredObservations:
        slopes = self._slopes()
        paths = read_rows(data, len(slopes) + 1, f"drift has {len(slopes) + 1}")
        checks.require(paths[:, :1] == 0, paths, "rows", "a path must start at 0.")
        return ScoredObservations.continuous(
            normal_logit(np.diff(paths) @ slopes * math.sqrt(len(slopes)))
        )

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        slopes = self._slopes()
        steps = rng.standard_normal((count, len(slopes))) + (
            self.shift(n) * slopes if signal else 0
        )
        return np.pad(np.cumsum(steps, axis=1), ((0, 0), (1, 0))) / math.sqrt(len(slopes))
