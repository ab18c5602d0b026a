"""Families with a 0/1 observation that is right with probability n^r / (1 + n^r)."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.errors import invalid
from rareweak.mixtures.families.shift import normal_rate
from rareweak.mixtures.family import (
    MAX_EXPONENT,
    AsymptoticBoundary,
    Family,
    RateFunction,
    half_square,
    positive,
    read_rows,
)
from rareweak.mixtures.log_ratio import LogRatioLaw, discrete_law, independent_sum, normal_law
from rareweak.statistics.observations import ScoredObservations


def rare_event_limit(r: float) -> AsymptoticBoundary:
    """The boundary where a signal is, almost surely, an event of null probability n^-r."""
    return (
        AsymptoticBoundary((1 + r) / 2, "moderate_deviations")
        if r < 1
        else AsymptoticBoundary(1.0, "single_signal")
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class _Indicator(Family):
    ndim = 2
    natural_parameters: ClassVar = {"probability": ("r", special.logit)}

    r: float | None = None
    probability: float | None = None

    def __post_init__(self) -> None:
        self._check("r", positive, MAX_EXPONENT)
        self._check("probability", checks.proportion)
        self._at_most_one("r", "probability")
        if self.probability is not None and self.probability <= 0.5:
            raise invalid(("probability",), f"is {self.probability}; it must be above 1/2.")

    def _log_odds(self, n: float) -> float:
        value = self._natural_value("r", "probability", n, float)
        return value if self.probability is None else float(special.logit(value))


def _read_pairs(data: ArrayLike, layout: str, binary: int) -> Floats:
    """Rows of two numbers, of which the first `binary` are 0 or 1."""
    rows = read_rows(data, 2, f"a row is {layout}")
    checks.require(np.isin(rows[:, :binary], (0, 1)), rows, "rows", "it must be 0 or 1.")
    return rows


@dataclass(frozen=True, kw_only=True, eq=False)
class BlockModel(_Indicator):
    """A node of a network keeps its community under the null, and changes it in a signal.

    The data are `rows` [A, B] of 0 or 1: whether another node is linked to this one in the first
    network, and in the second. A test needs `r` or `probability`.

    Parameters
    ----------
    r : float, optional
        Sets `probability` to n^r / (1 + n^r).
    probability : float, optional
        In place of `r`: the probability of a link within a community, which is also that of no link
        between communities. It must be above 1/2.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.7.

    Examples
    --------
    >>> from rareweak import boundaries, mixtures
    >>> boundaries.of_family(mixtures.BlockModel(r=0.5)).beta_star
    0.75
    """

    kind = "block_model"

    def _log_pmf(self, n: float) -> Floats:
        """The log null probabilities that A and B differ, and that they agree. Q swaps the two."""
        right, wrong = special.log_expit(np.array([1, -1]) * self._log_odds(n))
        return np.array([math.log(2) + right + wrong, np.logaddexp(2 * right, 2 * wrong)])

    def score(self, data: ArrayLike) -> ScoredObservations:
        rows = _read_pairs(data, "[A, B]", binary=2)
        return ScoredObservations.discrete(
            (rows[:, 0] == rows[:, 1]).astype(np.int64), self._log_pmf(len(rows))
        )

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        first, differ = (
            rng.random(count) < 0.5,
            rng.random(count) < math.exp(self._log_pmf(n)[int(signal)]),
        )
        return np.column_stack([first, first ^ differ]).astype(np.float64)

    def rate_function(self) -> RateFunction:
        r = self._required("r")
        return RateFunction(lambda t: np.select([t == -r, t == r], [0.0, r], np.inf), (-r, r))

    def limit(self) -> AsymptoticBoundary:
        return rare_event_limit(self._required("r"))._replace(convex=False)

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        return discrete_law(self._log_pmf(n), self._log_pmf(n)[::-1])


@dataclass(frozen=True, kw_only=True, eq=False)
class SideInformation(_Indicator):
    """Z-scores that each come with a 0/1 clue to whether they are a signal.

    The data are `rows` [A, W], with the clue A and the z-score W. A signal's W has the mean sqrt(2
    rho log n). A test needs `r` or `probability`, and `rho` or `mean`.

    Parameters
    ----------
    r : float, optional
        Sets `probability` to n^r / (1 + n^r).
    probability : float, optional
        In place of `r`: the probability that a clue is right. It must be above 1/2.
    rho : float, optional
        The strength of a signal's z-score.
    mean : float, optional
        In place of `rho`: the mean of a signal's z-score.

    References
    ----------
    Kotekal, S. (2022). Statistical limits of sparse mixture detection. Electronic Journal of
    Statistics 16, 4982-5018. Section 4.8.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.SideInformation(probability=0.95, mean=2)
    >>> mixtures.test([[0, 0.3], [0, -1.1], [1, 3.0]], family).combined.reject
    True
    """

    kind = "side_information"
    natural_parameters: ClassVar = {**_Indicator.natural_parameters, "mean": ("rho", half_square)}

    rho: float | None = None
    mean: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check("rho", positive, MAX_EXPONENT)
        self._check("mean", positive)
        self._at_most_one("rho", "mean")

    def _shift(self, n: float) -> float:
        return self._natural_value("rho", "mean", n, lambda exponent: math.sqrt(2 * exponent))

    def score(self, data: ArrayLike) -> ScoredObservations:
        rows = _read_pairs(data, "[A, W]", binary=1)
        log_odds = self._log_odds(len(rows))
        clue_weight = 2 * log_odds / self._shift(len(rows))  # in units of W
        scores = rows[:, 1] + clue_weight * rows[:, 0]
        upper, lower = (
            np.logaddexp(
                special.log_expit(log_odds) + special.log_ndtr(sign * scores),
                special.log_expit(-log_odds) + special.log_ndtr(sign * (scores - clue_weight)),
            )
            for sign in (-1, 1)
        )
        return ScoredObservations.continuous(upper - lower)

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        wrong = rng.random(count) < special.expit(-self._log_odds(n))
        return np.column_stack(
            [wrong ^ signal, rng.normal(self._shift(n) if signal else 0, 1, count)]
        )

    def rate_function(self) -> RateFunction:
        r, score = self._required("r"), normal_rate(self._required("rho")).rate
        return RateFunction(lambda t: np.minimum(score(t - r) + r, score(t + r)))

    def limit(self) -> AsymptoticBoundary:
        r, rho = self._required("r"), self._required("rho")
        if rho <= (1 - r) / 4:
            return AsymptoticBoundary(0.5 + rho + r / 2, "moderate_deviations", convex=False)
        if r + rho >= 1:
            return AsymptoticBoundary(1.0, "single_signal", convex=False)
        return AsymptoticBoundary(
            1 - (math.sqrt(1 - r) - math.sqrt(rho)) ** 2, "extreme_values", convex=False
        )

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        clue = special.log_expit(np.array([1, -1]) * self._log_odds(n))
        return independent_sum(discrete_law(clue, clue[::-1]), normal_law(self._shift(n), 1, n), n)
