"""Exponential waiting times."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.mixtures.families.binary import rare_event_limit
from rareweak.mixtures.family import (
    MAX_EXPONENT,
    MAX_VALUE,
    AsymptoticBoundary,
    Family,
    RateFunction,
    positive,
    read_values,
)
from rareweak.mixtures.log_ratio import LogRatioLaw, scaled_law
from rareweak.statistics.observations import ScoredObservations

Parametrization: TypeAlias = Literal["scale", "rate"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Exponential(Family):
    """Exponential waiting times: with mean 1 under the null, and longer or shorter for a signal.

    The data are `values`. A test needs `parametrization`: a signal has the mean 1 + n^r with
    `scale`, and the rate 1 + n^r with `rate`.

    Parameters
    ----------
    r : float, optional
        The signal's strength, for sampling, boundaries and power.
    parametrization : {"scale", "rate"}, optional
        Whether signals wait longer ("scale") or less long ("rate").

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 5.2.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.Exponential(parametrization="scale")
    >>> mixtures.test([0.4, 1.3, 0.7, 14.0], family).combined.reject
    True
    """

    kind = "exponential"

    r: float | None = None
    parametrization: Parametrization | None = None

    def __post_init__(self) -> None:
        self._check("r", positive, MAX_EXPONENT)
        if self.parametrization is not None:
            checks.choice(self.parametrization, "parametrization", get_args(Parametrization))

    def _signal_is_longer(self) -> bool:
        return bool(self._required("parametrization") == "scale")

    def _log_factor(self, n: float) -> float:
        return float(np.logaddexp(0, self._required("r") * math.log(n)))

    def score(self, data: ArrayLike) -> ScoredObservations:
        x = read_values(data)
        checks.require(x >= 0, x, "values", "a waiting time cannot be negative.")
        with np.errstate(divide="ignore"):
            logits = -x - np.log(-np.expm1(-x))
        return ScoredObservations.continuous(logits if self._signal_is_longer() else -logits)

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        log_factor = min(self._log_factor(n), math.log(MAX_VALUE / 1000)) if signal else 0
        return rng.exponential(
            math.exp(log_factor if self._signal_is_longer() else -log_factor), count
        )

    def rate_function(self) -> RateFunction:
        r = self._required("r")
        if self._signal_is_longer():
            return RateFunction(lambda t: np.where(t >= -r, t + r, np.inf), (-r,))
        return RateFunction(lambda t: np.where(t <= r, r, np.inf), (r,))

    def limit(self) -> AsymptoticBoundary:
        """With `scale` one signal stands out, and the rate function does not give the boundary."""
        if self._signal_is_longer():
            return AsymptoticBoundary(1.0, "single_signal", tail_condition=False)
        return rare_event_limit(self._required("r"))

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        """That of a normal vector in the plane, since half its squared length is exponential."""
        return scaled_law(2, self._log_factor(n) * (1 if self._signal_is_longer() else -1), n)
