"""Rows of spins from the Curie-Weiss model."""

import math
from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import ArrayLike
from scipy import special

from rareweak import checks, limits
from rareweak.arrays import Floats
from rareweak.ising.exact.symmetric import Symmetric
from rareweak.ising.models import named
from rareweak.ising.spins import read_spins
from rareweak.mixtures.family import AsymptoticBoundary, Family, RateFunction, positive
from rareweak.mixtures.log_ratio import LogRatioLaw, discrete_law
from rareweak.statistics.observations import ScoredObservations

_STRONGEST = 1000.0


@dataclass(frozen=True, kw_only=True, eq=False)
class CurieWeiss(Family):
    """Rows of Curie-Weiss spins: with no field under the null, and the field theta mu in a signal.

    The data are `rows` of 0/1 or -1/+1. A test needs `theta`.

    Parameters
    ----------
    theta : float, optional
        The inverse temperature.
    mu : float, optional
        The signal's strength, for sampling, boundaries and power.
    sites : int, optional
        The length of a row. A test takes it from the data. Elsewhere the default is ceil(log n),
        which is what beta* assumes.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.9.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> round(boundaries.of_family(mixtures.CurieWeiss(theta=0.5, mu=2)).beta_star, 3)
    0.674
    """

    kind = "curie_weiss"
    ndim = 2
    strength = "mu"
    strongest = _STRONGEST

    theta: float | None = None
    mu: float | None = None
    sites: int | None = None

    def __post_init__(self) -> None:
        self._check("theta", positive, _STRONGEST)
        self._check("mu", positive, _STRONGEST)
        self._check("sites", checks.integer, 1, limits.current.sites)

    def _log_pmf(self, sites: int, signal: bool) -> Floats:
        """The log probability of each number of +1 spins in a row."""
        theta = self._required("theta")
        model = named.curie_weiss(
            theta, n=sites, field=theta * self._required("mu") if signal else 0
        )
        return np.asarray(special.log_softmax(Symmetric(model).law().log_weights))

    def _sites_at(self, n: float) -> int:
        return self.sites or max(math.ceil(math.log(n)), 1)

    def score(self, data: ArrayLike) -> ScoredObservations:
        rows = checks.numeric(data, "rows", 2)
        sites = self.sites or max(rows.shape[1], 1)
        downs = sites - read_spins(rows, 2, sites, "rows").sum(axis=1)
        return ScoredObservations.discrete(downs, self._log_pmf(sites, signal=False)[::-1])

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        sites = self._sites_at(n)
        ups = rng.choice(sites + 1, count, p=np.exp(self._log_pmf(sites, signal)))
        return np.where(rng.permuted(np.arange(sites) < ups[:, np.newaxis], axis=1), 1.0, -1.0)

    def rate_function(self) -> RateFunction:
        """log L / log n is linear in the mean spin m, whose rate is the drop in free energy."""
        energy = _FreeEnergy(self._required("theta"), self._required("mu"))

        def rate(t: Floats) -> Floats:
            m = (t + energy.offset) / energy.field
            drop = np.vectorize(energy.rate, otypes=[float])(np.clip(m, -1, 1))
            return np.where(np.abs(m) <= 1 + 1e-12, drop, np.inf)

        spins = (-1, -energy.null_m, energy.null_m, energy.peak(energy.field), 1)
        return RateFunction(rate, tuple(energy.t(m) for m in spins))

    def limit(self) -> AsymptoticBoundary:
        """Maximize t - I + min(1, I) / 2, the smaller of two concave functions of the mean spin."""
        energy = _FreeEnergy(self._required("theta"), self._required("mu"))
        convex = energy.theta <= 1
        typical, doubled = energy.peak(energy.field), energy.peak(2 * energy.field)
        if energy.rate(typical) >= 1:
            return AsymptoticBoundary(1.0, "single_signal", convex)
        if energy.rate(doubled) <= 1:
            gain = energy.t(doubled) - energy.rate(doubled) / 2
            return AsymptoticBoundary(0.5 + gain, "moderate_deviations", convex)
        edge = scipy.optimize.brentq(lambda m: energy.rate(m) - 1, typical, doubled, xtol=1e-15)
        return AsymptoticBoundary(energy.t(edge), "extreme_values", convex)

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        sites = self._sites_at(n)
        return discrete_law(self._log_pmf(sites, signal=False), self._log_pmf(sites, signal=True))


class _FreeEnergy:
    """F(m) = theta m^2 / 2 + the entropy of spins with mean m."""

    def __init__(self, theta: float, mu: float) -> None:
        self.theta, self.field = theta, theta * mu
        self.null_m, signal_m = self.peak(0), self.peak(self.field)
        self._top = self._at(self.null_m)
        self.offset = self._at(signal_m) + self.field * signal_m - self._top

    def _at(self, m: float) -> float:
        entropy = -sum(p * math.log(p) for p in ((1 + m) / 2, (1 - m) / 2) if p)
        return self.theta * m**2 / 2 + entropy

    def peak(self, tilt: float) -> float:
        """The m >= 0 at which F(m) + tilt m is largest."""

        def excess(m: float) -> float:
            return math.tanh(self.theta * m + tilt) - m

        return (
            float(scipy.optimize.brentq(excess, 1e-12, 1, xtol=1e-15)) if excess(1e-12) > 0 else 0.0
        )

    def rate(self, m: float) -> float:
        """The rate function of the mean spin under the null."""
        return max(self._top - self._at(m), 0.0)

    def t(self, m: float) -> float:
        """The value of log L / log n for a row with the mean spin m."""
        return self.field * m - self.offset
