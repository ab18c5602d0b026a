"""How well a set of Markov chains mixes, judged from the statistics that they record."""

import math

import numpy as np

from rareweak.arrays import Floats

_LARGEST_R_HAT = 1000.0
_NO_VARIANCE = 1e-12


class Mixing:
    """Diagnostics of `series`, [record, chain, column], each for its worst column.

    Ranks tame heavy tails, and their distance from the median shows what a sign change hides:
    a global flip makes the magnetization look independent while its size barely moves
    (Vehtari, Gelman, Simpson, Carpenter and Burkner 2021).
    """

    def __init__(self, series: Floats) -> None:
        records, chains, _ = series.shape
        ranks = np.array([_centered_ranks(column.ravel()) for column in series.transpose(2, 0, 1)])
        scores = np.concatenate([ranks, np.abs(ranks)]).reshape(-1, records, chains)
        self._scores = scores - scores.mean(axis=(1, 2), keepdims=True)

    def correlation(self) -> float:
        """Between successive records. Chains that are stuck apart make it large."""
        return float(_autocorrelation(self._scores, 1).max())

    def local_correlation(self) -> float:
        """The same about each chain's own mean: the mixing within whatever mode it is in."""
        return float(_autocorrelation(self._within(), 1).max())

    def r_hat(self) -> float:
        """The spread of all the records, relative to the spread within a chain."""
        records = self._scores.shape[1]
        within = _mean_product(self._within(), self._within()) * records / (records - 1)
        total = _mean_product(self._scores, self._scores)
        ratio = float((total / np.maximum(within, _NO_VARIANCE)).max())
        return min(math.sqrt(max(ratio, 1.0)), _LARGEST_R_HAT)

    def efficiency(self) -> float:
        """Effective draws per record, summing the autocorrelations until they sink into noise."""
        columns, records, chains = self._scores.shape
        times, counting = np.ones(columns), np.ones(columns, dtype=bool)
        for lag in range(1, records):
            correlation = _autocorrelation(self._scores, lag)
            counting &= correlation > 1 / math.sqrt((records - lag) * chains)
            if not counting.any():
                break
            times += 2 * (1 - lag / records) * correlation * counting
        return float(1 / times.max())

    def _within(self) -> Floats:
        within: Floats = self._scores - self._scores.mean(axis=1, keepdims=True)
        return within


def _centered_ranks(values: Floats) -> Floats:
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = ((np.cumsum(sizes) - sizes / 2) / len(values) - 0.5)[group]
    return ranks


def _mean_product(first: Floats, second: Floats) -> Floats:
    means: Floats = np.einsum("crk,crk->c", first, second) / first[0].size
    return means


def _autocorrelation(scores: Floats, lag: int) -> Floats:
    variance = np.maximum(_mean_product(scores, scores), _NO_VARIANCE)
    correlation: Floats = _mean_product(scores[:, lag:], scores[:, :-lag]) / variance
    return correlation
