"""Rows of spins from the Curie-Weiss model."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.ising.exact.symmetric import Symmetric
from rareweak.ising.models import named
from rareweak.ising.models.model import MAX_SITES
from rareweak.ising.spins import read_spins
from rareweak.mixtures.family import Family, RateFunction, positive
from rareweak.sparse.scores import Scores

_STRONGEST = 1000.0


@dataclass(frozen=True, kw_only=True, eq=False)
class CurieWeiss(Family):
    """Rows of `sites` spins at the inverse temperature theta: no field, against the field theta mu.

    A test takes `sites` from its rows. Elsewhere the default is ceil(log n), as beta* assumes.
    """

    kind = "curie_weiss"
    ndim = 2

    theta: float | None = None
    mu: float | None = None
    sites: int | None = None

    def __post_init__(self) -> None:
        self._check("theta", positive, _STRONGEST)
        self._check("mu", positive, _STRONGEST)
        self._check("sites", checks.integer, 1, MAX_SITES)

    def _log_weights(self, sites: int, signal: bool) -> Floats:
        """Of each number of +1 spins, normalized."""
        theta = self._need("theta")
        model = named.curie_weiss(theta, n=sites, field=theta * self._need("mu") if signal else 0)
        return np.asarray(special.log_softmax(Symmetric(model).law().log_weights))

    def _sites_at(self, n: float) -> int:
        return self.sites or max(math.ceil(math.log(n)), 1)

    def score(self, data: ArrayLike) -> Scores:
        rows = checks.numeric(data, "rows", 2)
        sites = self.sites or max(rows.shape[1], 1)
        downs = sites - read_spins(rows, 2, sites, "rows").sum(axis=1)
        return Scores.discrete(downs, self._log_weights(sites, signal=False)[::-1])

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        sites = self._sites_at(n)
        ups = rng.choice(sites + 1, count, p=np.exp(self._log_weights(sites, signal)))
        return np.where(rng.permuted(np.arange(sites) < ups[:, np.newaxis], axis=1), 1.0, -1.0)

    def rate_function(self) -> RateFunction:
        """log L / log n is linear in the mean spin m, whose rate is the drop in free energy."""
        theta = self._need("theta")
        field = theta * self._need("mu")

        def free_energy(m: Floats) -> Floats:
            return np.asarray(
                theta * m**2 / 2 + special.entr((1 + m) / 2) + special.entr((1 - m) / 2)
            )

        def peak(tilt: float) -> tuple[float, float]:
            def excess(m: float) -> float:
                return math.tanh(theta * m + tilt) - m

            m = optimize.brentq(excess, 1e-12, 1, xtol=1e-15) if excess(1e-12) > 0 else 0.0
            return m, float(free_energy(np.array(m))) + tilt * m

        (null_m, null_peak), (signal_m, signal_peak) = peak(0), peak(field)
        offset = signal_peak - null_peak

        def rate(t: Floats) -> Floats:
            m = (t + offset) / field
            drop = np.maximum(null_peak - free_energy(np.clip(m, -1, 1)), 0)
            return np.where(np.abs(m) <= 1 + 1e-12, drop, np.inf)

        return RateFunction(
            rate, tuple(field * m - offset for m in (-1, -null_m, null_m, signal_m, 1))
        )
