"""Families that the caller spells out: a finite alphabet, likelihood ratios, or p-values."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.errors import invalid
from rareweak.mixtures.family import MAX_VALUE, Family, VectorParameter, read_values
from rareweak.mixtures.log_ratio import LogRatioLaw, discrete_law
from rareweak.statistics.observations import ScoredObservations

_TIE = 1e-9  # in log L


@dataclass(frozen=True, kw_only=True, eq=False)
class Discrete(Family):
    """Any two distributions on a finite set of symbols.

    The data are `values`: symbols, counted from 0. Both parameters are always needed.

    Parameters
    ----------
    null_pmf : array_like
        The probability of each symbol under the null.
    signal_pmf : array_like
        The probability of each symbol for a signal.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> family = mixtures.Discrete(null_pmf=[0.7, 0.299, 0.001], signal_pmf=[0.1, 0.2, 0.7])
    >>> mixtures.test([0, 1, 0, 2, 0, 2], family).combined.reject
    True
    """

    kind = "discrete"

    null_pmf: VectorParameter | None = None
    signal_pmf: VectorParameter | None = None

    def __post_init__(self) -> None:
        self._check("null_pmf", _pmf)
        self._check("signal_pmf", _pmf)
        null, signal = self._pmfs()
        if len(null) != len(signal):
            raise invalid(
                ("signal_pmf",), f"has {len(signal)} entries, but null_pmf has {len(null)}."
            )
        if np.allclose(null, signal, rtol=_TIE, atol=0):
            raise invalid(("signal_pmf",), "equals null_pmf, so there is no signal.")

    def _pmfs(self) -> tuple[Floats, Floats]:
        for name in ("null_pmf", "signal_pmf"):
            if getattr(self, name) is None:
                raise invalid((name,), "is needed.")
        return np.asarray(self.null_pmf), np.asarray(self.signal_pmf)

    def score(self, data: ArrayLike) -> ScoredObservations:
        null, signal = self._pmfs()
        symbols = checks.indices(data, "values", 1, len(null), "symbols")
        possible = null + signal > 0
        checks.require(possible[symbols], symbols, "values", "both laws give it probability 0.")
        with np.errstate(divide="ignore"):
            log_ratios = np.clip(np.log(signal) - np.log(np.where(possible, null, 1)), -1e4, 1e4)
        order = np.flatnonzero(possible)[np.argsort(-log_ratios[possible])]
        levels = np.zeros(len(null), dtype=np.int64)
        levels[order[1:]] = np.cumsum(np.diff(log_ratios[order]) < -_TIE)
        with np.errstate(divide="ignore"):
            return ScoredObservations.discrete(levels[symbols], np.log(np.bincount(levels, null)))

    def draw(self, rng: np.random.Generator, count: int, n: int, signal: bool) -> Floats:
        pmf = self._pmfs()[int(signal)]
        return rng.choice(len(pmf), count, p=pmf).astype(np.float64)

    def limit(self) -> None:
        return None

    def log_ratio_law(self, n: float) -> LogRatioLaw:
        with np.errstate(divide="ignore"):
            return discrete_law(*np.log(self._pmfs()))


def _pmf(values: ArrayLike, name: str) -> Floats:
    pmf = checks.bounded(values, name, 1, MAX_VALUE)
    checks.require(pmf >= 0, pmf, name, "a probability cannot be negative.")
    if abs(pmf.sum() - 1) > 1e-6:
        raise invalid((name,), f"sums to {pmf.sum():.9g}; it must sum to 1.")
    return np.asarray(pmf / pmf.sum())


@dataclass(frozen=True, kw_only=True, eq=False)
class Custom(Family):
    """Any null and signal, through scores that you compute and a sample of them under the null.

    The data are `values`: log likelihood ratios, or any score that grows with them. They are ranked
    among `null_log_ratio`, so the test is valid however small that sample is.

    Parameters
    ----------
    null_log_ratio : array_like
        The same score, for independent observations from the null.

    Examples
    --------
    >>> import numpy as np
    >>> from rareweak import mixtures
    >>> family = mixtures.Custom(null_log_ratio=np.linspace(-3, 1, 200))
    >>> mixtures.test([-2, 0.5, 4, 5, 6], family, seed=1, draws=999).combined.reject
    True
    """

    kind = "custom"

    null_log_ratio: VectorParameter | None = None

    def __post_init__(self) -> None:
        self._check("null_log_ratio", checks.bounded, 1, MAX_VALUE)
        if self.null_log_ratio is not None and not np.size(self.null_log_ratio):
            raise invalid(("null_log_ratio",), "is empty.")

    def score(self, data: ArrayLike) -> ScoredObservations:
        return ScoredObservations.pooled(read_values(data), self._required("null_log_ratio"))


@dataclass(frozen=True, kw_only=True, eq=False)
class PValues(Family):
    """P-values: uniform under the null, and smaller for a signal. The family has no parameters.

    The data are `values`, or `neg_log10_p` for p-values that are too small for a double. `hc_star`
    is given only on request, since it reads conservative p-values, such as 1, as signal.

    Examples
    --------
    >>> from rareweak import mixtures
    >>> result = mixtures.test([0.4, 0.9, 0.001, 0.2], mixtures.PValues())
    >>> round(result.statistics["min_p"].p_value, 4)
    0.004
    """

    kind = "p_values"
    default_statistics = ("hc", "berk_jones", "min_p", "cauchy")

    def score(self, data: ArrayLike) -> ScoredObservations:
        p = checks.numeric(data, "values", 1).astype(np.float64, copy=False)
        rule = "p-values lie from 0 to 1. If these are -log10 p, send them as neg_log10_p."
        checks.require((p >= 0) & (p <= 1), p, "values", rule)
        with np.errstate(divide="ignore"):
            logits = np.log(p)
            logits -= np.log1p(-p)
        return ScoredObservations.continuous(logits)

    def score_logarithms(self, neg_log10_p: ArrayLike) -> ScoredObservations:
        """`score` for p-values that are given as -log10 p."""
        values = checks.bounded(neg_log10_p, "neg_log10_p", 1, MAX_VALUE)
        checks.require(values >= 0, values, "neg_log10_p", "-log10 p cannot be negative.")
        logits = values * -math.log(10)
        with np.errstate(divide="ignore"):
            logits -= np.log(-np.expm1(logits))
        return ScoredObservations.continuous(logits)
