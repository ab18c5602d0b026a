"""Normal families whose signal changes the variance, so that log L is a quadratic form."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from rareweak import checks
from rareweak.arrays import Floats, Ints
from rareweak.errors import invalid
from rareweak.mixtures.families.shift import Shifted, normal_limit, normal_rate
from rareweak.mixtures.family import (
    MAX_EXPONENT,
    MAX_PARAMETER,
    AsymptoticBoundary,
    Family,
    MatrixParameter,
    RateFunction,
    positive,
    read_rows,
    read_values,
)
from rareweak.mixtures.log_ratio import LogRatioLaw, independent_sum, normal_law, scaled_law
from rareweak.mixtures.quadrature import log_integral, logit_from_tails
from rareweak.mixtures.tails import (
    chi_logit,
    log_chi_density,
    log_normal_interval,
    log_quadratic_tail,
    normal_logit,
)
from rareweak.statistics.observations import ScoredObservations

_MAX_DIMENSION = 100_000


@dataclass(frozen=True, kw_only=True, eq=False)
class _MaybeShifted(Shifted):
    """A family whose signal may differ in its variance alone, so that its mean a may be 0."""

    def __post_init__(self) -> None:
        self._check("r", checks.number, 0, MAX_EXPONENT)
        self._check("mean", checks.number, 0, MAX_PARAMETER)
        self._at_most_one("r", "mean")

    def _require_signal(self, name: str, neutral: float) -> None:
        if getattr(self, name) == neutral and 0 in (self.r, self.mean):
            raise invalid((name,), f"is {neutral:g} and the mean is 0, so there is no signal.")


@dataclass(frozen=True, kw_only=True, eq=False)
class HeteroscedasticNormal(_MaybeShifted):
    """N(0, 1) under the null, and N(a, variance) for a signal, with a = sqrt(2 r log n).

    The data are `values`. A test needs `variance`, and `r` or `mean`.

    Parameters
    ----------
    r : float, optional
        The strength of the shift. It may be 0, if the variance alone marks a signal.
    mean : float, optional
        In place of `r`: the signal's mean a itself.
    variance : float, optional
        The variance of a signal.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.2.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.HeteroscedasticNormal(r=0, variance=9)
    >>> mixtures.test([0.3, -5.0, 0.8, -1.2], family).combined.reject
    True
    """

    kind = "heteroscedastic_normal"

    variance: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("variance", positive)
        self._require_signal("variance", 1)

    def score(self, data: ArrayLike) -> ScoredObservations:
        x, variance = read_values(data), self._required("variance")
        if variance == 1:
            return ScoredObservations.continuous(normal_logit(x))
        # L is equal at x and at its mirror image about the vertex.
        mirror = 2 * self.shift(len(x)) / (1 - variance) - x
        ends = np.minimum(x, mirror), np.maximum(x, mirror)
        logits = log_normal_interval(*ends, inside=False) - log_normal_interval(*ends, inside=True)
        return ScoredObservations.continuous(logits if variance > 1 else -logits)

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        if not signal:
            return rng.standard_normal(count)
        return rng.normal(self.shift(n), math.sqrt(self._required("variance")), count)

    def rate_function(self) -> RateFunction:
        return normal_rate(self._required("r"), self._required("variance"))

    def limit(self) -> AsymptoticBoundary:
        return normal_limit(self._required("r"), self._required("variance"))

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        return normal_law(self.shift(n), self._required("variance"), n)


@dataclass(frozen=True, kw_only=True, eq=False)
class LowRank(Family):
    """N(0, I) under the null, and N(0, I + r Proj) for a signal, which varies more in a subspace.

    The data are `rows`. Proj projects onto the span of `basis`, which a test needs.

    Parameters
    ----------
    r : float, optional
        The variance that a signal adds in the subspace, for sampling, boundaries and power.
    basis : array_like of shape (rank, d), optional
        Linearly independent vectors that span the subspace.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.5.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> boundaries.of_family(mixtures.LowRank(r=3)).beta_star
    0.75
    """

    kind = "low_rank"
    strongest = MAX_PARAMETER
    ndim = 2

    r: float | None = None
    basis: MatrixParameter | None = None

    def __post_init__(self) -> None:
        self._check("r", positive)
        self._check("basis", _orthonormal)

    def score(self, data: ArrayLike) -> ScoredObservations:
        basis = self._required("basis")
        rows = read_rows(data, basis.shape[1], f"the vectors of basis have {basis.shape[1]}")
        return ScoredObservations.continuous(
            chi_logit(np.linalg.norm(rows @ basis.T, axis=1), len(basis))
        )

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        basis = self._required("basis")
        rows = rng.standard_normal((count, basis.shape[1]))
        stretch = math.sqrt(1 + self._required("r")) - 1 if signal else 0
        return np.asarray(rows + stretch * (rows @ basis.T) @ basis)

    def rate_function(self) -> RateFunction:
        return normal_rate(0, 1 + self._required("r"))

    def limit(self) -> AsymptoticBoundary:
        return normal_limit(0, 1 + self._required("r"))

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        rank = 1 if self.basis is None else len(self._required("basis"))
        return scaled_law(rank, math.log1p(self._required("r")), n)

    def note_on_defaults(self) -> str:
        return "With no basis, the rank is taken as 1." if self.basis is None else ""


def _orthonormal(values: ArrayLike, name: str) -> Floats:
    vectors = checks.bounded(values, name, 2, MAX_PARAMETER)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    basis = (
        linalg.orth((vectors / lengths).T, rcond=1e-9).T if vectors.size and lengths.all() else []
    )
    if len(basis) < max(len(vectors), 1):
        raise invalid((name,), "must be a list of linearly independent vectors.")
    return np.asarray(basis)


@dataclass(frozen=True, kw_only=True, eq=False)
class Equicorrelated(_MaybeShifted):
    """N(0, I) under the null; a signal's coordinates are shifted, and have the correlation rho.

    The data are `rows`. Each coordinate of a signal has the mean a / sqrt(dimension), with a =
    sqrt(2 r log n). A test needs `rho`, and `r` or `mean`.

    Parameters
    ----------
    r : float, optional
        The strength of the shift. It may be 0, if the correlation alone marks a signal.
    mean : float, optional
        In place of `r`: the length a of the signal's mean.
    rho : float, optional
        The correlation of any two coordinates of a signal, between -1 / (dimension - 1) and 1.
    dimension : int, optional
        The length of a row. A test takes it from the data.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.6, which has two coordinates.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> family = mixtures.Equicorrelated(r=0.25, rho=0.25, dimension=2)
    >>> round(boundaries.of_family(family).beta_star, 3)
    0.8
    """

    kind = "equicorrelated"
    ndim = 2

    rho: float | None = None
    dimension: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("rho", checks.number, -1, 1)
        self._check("dimension", checks.integer, 2, _MAX_DIMENSION)
        self._require_signal("rho", 0)
        if self.rho is not None:
            self._variances(self.dimension or 2, ("rho",))

    def _variances(
        self, dimension: int, location: tuple[str, ...] = ("family", "rho")
    ) -> tuple[float, float]:
        """A signal's variance along the vector of ones, and in each direction orthogonal to it."""
        rho = self._required("rho")
        along, across = 1 + rho * (dimension - 1), 1 - rho
        if min(along, across) < 1e-9:
            rule = f"in {dimension} dimensions it must lie between {-1 / (dimension - 1):.6g} and 1"
            raise invalid(
                location, f"is {rho}; {rule}, or the covariance is not positive definite."
            )
        return along, across

    def score(self, data: ArrayLike) -> ScoredObservations:
        rows = read_rows(data, self.dimension, f"dimension is {self.dimension}")
        n, dimension = rows.shape
        if dimension < 2:
            raise invalid(("rows", 0), "must have two entries or more.")
        along, across = self._variances(dimension)
        z = rows.sum(axis=1) / math.sqrt(dimension)
        if 1 in (along, across):
            return ScoredObservations.continuous(normal_logit(z))
        curvature, slope, weight = 1 - 1 / along, self.shift(n) / along, 1 - 1 / across

        def log_tail(levels: Floats, upper: bool) -> Floats:
            def log_integrand(radius: Floats, which: Ints) -> Floats:
                rest = levels[which] - weight * radius**2
                return log_chi_density(radius, dimension - 1) + log_quadratic_tail(
                    curvature, slope, rest, upper
                )

            reach = np.sqrt(np.abs(levels / weight)) + math.sqrt(dimension) + 12
            # Up to `corner` the quadratic in z is on one side of the level for every z.
            corner = np.sqrt(np.clip((levels + slope**2 / curvature) / weight, 0, reach**2))
            before = log_integral(log_integrand, np.zeros_like(levels), corner)
            return np.asarray(np.logaddexp(before, log_integral(log_integrand, corner, reach + 10)))

        scores = curvature * z**2 + 2 * slope * z + weight * dimension * rows.var(axis=1)
        return ScoredObservations.continuous(logit_from_tails(log_tail, scores))

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        dimension = self._required("dimension")
        rows = rng.standard_normal((count, dimension))
        if not signal:
            return rows
        (along, across), means = self._variances(dimension), rows.mean(axis=1, keepdims=True)
        spread = math.sqrt(along) * means + math.sqrt(across) * (rows - means)
        return np.asarray(spread + self.shift(n) / math.sqrt(dimension))

    def rate_function(self) -> RateFunction:
        """The smaller of two rates: with a deviation along the vector of ones alone, or not."""
        r, (along, across) = self._required("r"), self._variances(self._required("dimension"))
        alone = normal_rate(r, along)
        if 1 in (along, across):
            return alone
        curvature, slope, weight = 1 - 1 / along, math.sqrt(r) / along, 1 - 1 / across
        y = slope / (weight - curvature)
        junction = curvature * y**2 + 2 * slope * y - r / along

        def rate(t: Floats) -> Floats:
            sideways = (t - junction) / weight
            return np.where(sideways > 0, y**2 + sideways, alone.rate(t))

        return RateFunction(rate, (junction,))

    def limit(self) -> AsymptoticBoundary:
        return normal_limit(self._required("r"), self._variances(self._required("dimension"))[0])

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        dimension = self._required("dimension")
        along, across = self._variances(dimension)
        return independent_sum(
            normal_law(self.shift(n), along, n), scaled_law(dimension - 1, math.log(across), n), n
        )
