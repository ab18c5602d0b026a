"""Families with two directions u and v, in which P or Q is itself a mixture of normal laws."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rareweak.arrays import Floats, Ints
from rareweak.errors import invalid
from rareweak.mixtures.families.shift import Shifted
from rareweak.mixtures.family import (
    AsymptoticBoundary,
    RateFunction,
    VectorParameter,
    read_rows,
    unit_vector,
)
from rareweak.mixtures.log_ratio import LogRatioLaw, independent_sum, normal_law, normal_points
from rareweak.mixtures.quadrature import log_integral, logit_from_tails
from rareweak.mixtures.tails import (
    chi_logit,
    inverse_log_cosh,
    log_cosh,
    log_normal_density,
    log_normal_interval,
)
from rareweak.statistics.observations import ScoredObservations

_ORTHOGONAL = 1e-6


def _two_cluster_law(a: float, n: float, sign: int = 1) -> LogRatioLaw:
    """The law of log L for N(0, 1) against equal clusters at a and -a. `sign` -1 swaps the two."""

    def log_ratio(x: Floats) -> Floats:
        return sign * (log_cosh(a * x) - a**2 / 2)

    whole, split = normal_points(log_ratio, n), normal_points(lambda z: log_ratio(z + a), n)
    return LogRatioLaw(whole, split) if sign > 0 else LogRatioLaw(split, whole)


@dataclass(frozen=True, kw_only=True, eq=False)
class _TwoVectors(Shifted):
    ndim = 2

    u: VectorParameter | None = None
    v: VectorParameter | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("u", unit_vector)
        self._check("v", unit_vector)
        if self.u is not None and self.v is not None:
            sizes = len(self._required("u")), len(self._required("v"))
            if sizes[0] != sizes[1]:
                raise invalid(("v",), f"has {sizes[1]} entries, but u has {sizes[0]}.")

    def _cosine(self) -> float:
        """The cosine of the angle between u and v; 0 unless both are given."""
        if self.u is None or self.v is None:
            return 0.0
        return float(np.clip(np.dot(self.u, self.v), -1, 1))

    def _projections(self, data: ArrayLike) -> tuple[Floats, Floats]:
        u, v = self._required("u"), self._required("v")
        rows = read_rows(data, len(u), f"u has {len(u)}")
        return rows @ u, rows @ v

    def _around(self, rng: np.random.Generator, count: int, centres: list[Floats]) -> Floats:
        chosen = rng.choice(np.array(centres), count)
        return np.asarray(chosen + rng.standard_normal(chosen.shape))


@dataclass(frozen=True, kw_only=True, eq=False)
class TwoDirections(_TwoVectors):
    """N(0, I) under the null; a signal is N(a u, I) or N(a v, I), with equal probability.

    The data are `rows`, and a = sqrt(2 r log n). A test needs `u`, `v`, and `r` or `mean`.

    Parameters
    ----------
    r : float, optional
        The signal's strength.
    mean : float, optional
        In place of `r`: the length a of the signal's mean.
    u, v : array_like of shape (d,), optional
        The two directions. Each is scaled to length 1.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.3.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.TwoDirections(mean=3, u=[1, 0], v=[0, 1])
    >>> mixtures.test([[0.2, -0.5], [-1, 0.4], [0.1, 5]], family).combined.reject
    True
    """

    kind = "two_directions"

    def _deviations(self) -> tuple[float, float]:
        """The standard deviations of (u'x + v'x) / 2 and (u'x - v'x) / 2, which are independent."""
        return math.sqrt((1 + self._cosine()) / 2), math.sqrt((1 - self._cosine()) / 2)

    def score(self, data: ArrayLike) -> ScoredObservations:
        first, second = self._projections(data)
        common, apart = self._deviations()
        if common < _ORTHOGONAL:
            return ScoredObservations.continuous(chi_logit(np.abs(first - second) / 2, 1))
        a = self.shift(len(first))

        def log_tail(levels: Floats, upper: bool) -> Floats:
            def log_integrand(y: Floats, which: Ints) -> Floats:
                z = (levels[which] - log_cosh(a * apart * y) / a) / common
                return np.asarray(
                    math.log(2) + log_normal_density(y) + special.log_ndtr(-z if upper else z)
                )

            # Integrate until y reaches the level by itself, or until y is less likely than the
            # other coordinate reaching it. The rest is negligible.
            alone = inverse_log_cosh(a * levels) / (a * max(apart, _ORTHOGONAL))
            return log_integral(
                log_integrand,
                np.zeros_like(levels),
                np.minimum(alone, np.abs(levels) / common) + 10,
            )

        scores = (first + second) / 2 + log_cosh(a * (first - second) / 2) / a
        return ScoredObservations.continuous(logit_from_tails(log_tail, scores))

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        a = self.shift(n) if signal else 0
        return self._around(rng, count, [a * self._required("u"), a * self._required("v")])

    def rate_function(self) -> RateFunction:
        r, overlap = self._required("r"), (1 + self._cosine()) / 2

        def rate(t: Floats) -> Floats:
            # L is large if either projection is large, but small only if both are small.
            either = (t + r) ** 2 / (4 * r)
            return np.where(t >= -r, either, either / overlap if overlap else np.inf)

        return RateFunction(rate, (-r,))

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        common, apart = (self.shift(n) * deviation for deviation in self._deviations())
        return independent_sum(normal_law(common, 1, n), _two_cluster_law(apart, n), n)

    def note_on_defaults(self) -> str:
        return (
            "Without u and v, they are taken as orthogonal."
            if self.u is None or self.v is None
            else ""
        )


@dataclass(frozen=True, kw_only=True, eq=False)
class SymmetricClusters(_TwoVectors):
    """Two equal normal clusters: at a u and -a u under the null, and at a v and -a v for a signal.

    The data are `rows`, and a = sqrt(2 r log n). A test needs orthogonal `u` and `v`, and `r` or
    `mean`.

    Parameters
    ----------
    r : float, optional
        The separation of the clusters.
    mean : float, optional
        In place of `r`: the distance a of each cluster from the origin.
    u, v : array_like of shape (d,), optional
        The axis of the null's clusters, and that of the signal's. Each is scaled to length 1.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.4.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.SymmetricClusters(mean=4, u=[1, 0], v=[0, 1])
    >>> mixtures.test([[4.2, -0.5], [-3, 0.4], [0.1, 4.5]], family).combined.reject
    True
    """

    kind = "symmetric_clusters"

    def __post_init__(self) -> None:
        super().__post_init__()
        if abs(self._cosine()) > _ORTHOGONAL:
            raise invalid(
                ("v",), f"must be orthogonal to u, but their cosine is {self._cosine():.6g}."
            )

    def score(self, data: ArrayLike) -> ScoredObservations:
        along_u, along_v = self._projections(data)
        a = self.shift(len(along_u))

        def log_tail(levels: Floats, upper: bool) -> Floats:
            def log_integrand(y: Floats, which: Ints) -> Floats:
                density = np.logaddexp(log_normal_density(y - a), log_normal_density(y + a))
                edge = inverse_log_cosh(levels[which] + log_cosh(a * y)) / a
                return np.asarray(density + log_normal_interval(-edge, edge, inside=not upper))

            # Below `start`, any v'x reaches the level.
            start = inverse_log_cosh(-levels) / a
            rest = log_integral(log_integrand, start, np.maximum(start, a) + 12)
            if not upper:
                return rest
            return np.asarray(
                np.logaddexp(rest, log_normal_interval(-start - a, start - a, inside=True))
            )

        return ScoredObservations.continuous(
            logit_from_tails(log_tail, log_cosh(a * along_v) - log_cosh(a * along_u))
        )

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        centre = self.shift(n) * self._required("v" if signal else "u")
        return self._around(rng, count, [centre, -centre])

    def rate_function(self) -> RateFunction:
        r = self._required("r")

        def rate(t: Floats) -> Floats:
            square = (t + 2 * r) ** 2 / (4 * r)
            return np.asarray(np.select([t < -2 * r, t > 2 * r], [square, square - t], square / 2))

        return RateFunction(rate, (-2 * r, 2 * r))

    def limit(self) -> AsymptoticBoundary:
        r = self._required("r")
        if r <= 0.2:
            return AsymptoticBoundary(0.5 + 1.5 * r, "moderate_deviations")
        if r >= 0.5:
            return AsymptoticBoundary(1.0, "single_signal")
        return AsymptoticBoundary(math.sqrt(1 - (1 - 2 * r) ** 2), "extreme_values")

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        return independent_sum(
            _two_cluster_law(self.shift(n), n), _two_cluster_law(self.shift(n), n, -1), n
        )
