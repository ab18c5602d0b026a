"""Exact p-values where every outcome of the null can be listed with its probability."""

import abc
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Floats
from rareweak.calibration.null import ExactTails, Statistic, TestSpec
from rareweak.calibration.ties import counts_below


@dataclass(frozen=True)
class DiscreteLaw:
    """The joint law of the leading columns of a table of statistics.

    `values` is [outcome, column], and `log_weights` need not be normalized.
    """

    values: Floats
    log_weights: Floats

    def tails(self, spec: TestSpec) -> ExactTails:
        """The exact tails of those statistics of `spec` whose columns are listed."""
        wanted = dict.fromkeys((*spec.reported, *spec.combined))
        tails = {s: _StatisticTail(self, s) for s in wanted if s.column < self.values.shape[1]}
        if not all(statistic in tails for statistic in spec.combined):
            return ExactTails(tails)
        return ExactTails(tails, _CombinedTail(self, [tails[s] for s in spec.combined]))


class _UpperTail:
    """log P(score >= t), summed from the top so that small tails keep their digits."""

    def __init__(self, scores: Floats, log_weights: Floats) -> None:
        order = np.argsort(scores)
        self._scores = scores[order]
        log_sums = np.logaddexp.accumulate(log_weights[order[::-1]] - log_weights.max())[::-1]
        self._log_tails: Floats = log_sums - log_sums[0]

    def __call__(self, scores: Floats) -> Floats:
        # A score past the last outcome is that outcome, but for rounding.
        return self._log_tails.take(counts_below(self._scores, scores), mode="clip")


class _ExactTail(abc.ABC):
    @abc.abstractmethod
    def log_p(self, values: Floats) -> Floats: ...

    def __call__(self, values: Floats) -> tuple[Floats, Floats]:
        log_p = self.log_p(values)
        return log_p, log_p


class _StatisticTail(_ExactTail):
    def __init__(self, law: DiscreteLaw, statistic: Statistic) -> None:
        self.column = statistic.column
        values = law.values[:, statistic.column]
        self._sides = [
            (sign, _UpperTail(sign * values, law.log_weights)) for sign in statistic.signs
        ]

    def log_p(self, values: Floats) -> Floats:
        first, *other = (tail(sign * values) for sign, tail in self._sides)
        return np.minimum(np.minimum(first, other[0]) + np.log(2), 0.0) if other else first


class _CombinedTail(_ExactTail):
    def __init__(self, law: DiscreteLaw, parts: Sequence[_StatisticTail]) -> None:
        self._parts = parts
        self._tail = _UpperTail(self._evidence(law.values), law.log_weights)

    def _evidence(self, table: Floats) -> Floats:
        smallest: Floats = np.minimum.reduce([p.log_p(table[:, p.column]) for p in self._parts])
        return -smallest

    def log_p(self, values: Floats) -> Floats:
        return self._tail(self._evidence(values))
