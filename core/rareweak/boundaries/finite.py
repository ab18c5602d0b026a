"""The boundary at a given n, from the Hellinger distance between P and (1 - eps) P + eps Q.

H^2 is the integral of the squared difference of root densities. With A = (1 - H^2 / 2)^n, the best
test's two error rates add up to between 1 - sqrt(1 - A^2) and A.
"""

import functools
import math

import numpy as np
import scipy
from scipy import special

from rareweak import checks
from rareweak.boundaries.results import ErrorBounds, FiniteBoundary
from rareweak.mixtures.family import Family

MAX_N = 1e100

_ERROR = 0.05


class Hellinger:
    """The Hellinger distance of one family at one n, as a function of the sparsity beta."""

    def __init__(self, family: Family, n: float) -> None:
        self.n = checks.number(n, "n", 2, MAX_N)
        # Integrate against P + Q, which keeps the integrand bounded however large L is.
        values, weights = np.hstack(family.log_ratio_law(self.n))
        values = np.clip(values, -600, 600)
        self._excess, self._weights = np.expm1(values), weights * special.expit(-values)
        self.squared = functools.cache(self._squared)

    def _squared(self, beta: float) -> float:
        change = self.n**-beta * self._excess
        return float(np.square(change / (np.sqrt(1 + change) + 1)) @ self._weights)

    def beta_at(self, squared: float) -> float | None:
        """The beta at which H^2 has that value, or None if it never gets there."""
        if self.squared(0.0) < squared:
            return None

        def excess(beta: float) -> float:
            return math.log(max(self.squared(beta), 1e-300) / squared)

        # H^2 is convex in eps, so it falls at least as fast as eps does.
        beyond = excess(0.0) / math.log(self.n) + 1e-9
        return float(scipy.optimize.brentq(excess, 0, beyond, xtol=1e-11))

    def beta_at_affinity(self, affinity: float) -> float | None:
        """The beta at which A, the affinity of all n observations, has that value."""
        return self.beta_at(-2 * math.expm1(math.log(affinity) / self.n))

    def error(self, beta: float) -> ErrorBounds:
        """Bounds on the best test's error."""
        log_affinity = self.n * math.log1p(-min(self.squared(beta) / 2, 1 - 1e-16))
        affinity = math.exp(log_affinity)
        return ErrorBounds(
            beta, affinity**2 / (1 + math.sqrt(-math.expm1(2 * log_affinity))), affinity
        )


def finite_boundary(family: Family, n: float, beta: float | None = None) -> FiniteBoundary:
    """The boundary at `n`, and the error bounds there or at `beta`."""
    distance = Hellinger(family, n)
    found = distance.beta_at(1 / distance.n)
    asked = found if beta is None else checks.number(beta, "beta", 0, 2)
    note = (
        "n H^2 stays below 1 even if every observation is a signal."
        if found is None
        else "beta is where n H^2 = 1."
    )
    return FiniteBoundary(
        n=distance.n,
        beta=found,
        undetectable_beta=distance.beta_at_affinity(math.sqrt(1 - _ERROR**2)) or 0.0,
        note=f"{note} {family.note_on_defaults()}".strip(),
        detectable_beta=distance.beta_at_affinity(_ERROR),
        signals=None if found is None else distance.n ** (1 - found),
        error=None if asked is None else distance.error(asked),
    )
