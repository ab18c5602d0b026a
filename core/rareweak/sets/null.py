"""The null N(0, R) of a set of scores."""

import math
from collections.abc import Sequence

import numpy as np
import scipy
from scipy import special

from rareweak.arrays import Floats
from rareweak.calibration.monte_carlo import MonteCarloNull
from rareweak.calibration.null import ExactTails, LogTail, SamplerInfo, Statistic, TestSpec
from rareweak.calibration.splitting.markov_kernel import States
from rareweak.compiled.blocks import empty_blocks, to_blocks, to_rows
from rareweak.compiled.streams import lane_stream
from rareweak.sets import ghc, scores
from rareweak.sets.ld import Ld
from rareweak.statistics import precise, vectorized
from rareweak.statistics.nulls import UniformNull, one_by_one
from rareweak.statistics.redrawing import importance_functions_of
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence

_TERMS_IN_LANES = 12
_TERMS_IN_TAIL = 200
_NO_VARIANCE = 1e-6
_UNDERFLOW = 1e-290


def site_scores(z: Floats) -> SiteEvidence:
    """The scores, with their two-sided normal p-values."""
    return SiteEvidence(z, np.maximum(-special.log_ndtr(-np.abs(z)) - math.log(2), 0.0))


def has_burden(selection: SelectedStatistics) -> bool:
    return any(each.name == "burden" for each in selection.spec.reported)


class ScoreStatistics:
    """Computes the table of statistics of n scores."""

    def __init__(
        self, selection: SelectedStatistics, pair_counts: Floats | None, weights: Floats
    ) -> None:
        """`pair_counts` is None for independent scores. `weights` are those of the burden."""
        self._series = (
            np.zeros(1) if pair_counts is None else ghc.inflation_series(pair_counts, len(weights))
        )
        self._short_series = self._series[:_TERMS_IN_LANES].astype(np.float32)
        self._selection, self._weights = selection, weights
        self._single_weights = weights.astype(np.float32)

    def of_states(self, states: States) -> Floats:
        table = scores.measure(states, self._short_series, self._single_weights)
        return self._selection.complete(table, lambda: site_scores(to_rows(states, np.float64)))

    def of_rows(self, rows: Floats) -> Floats:
        """In single precision, as for the draws."""
        return self.of_states(to_blocks(rows))[: len(rows)]

    def precisely(self, z: Floats) -> Floats:
        """The table of one set of scores, in double precision."""
        sites = site_scores(z[np.newaxis])
        row = [*self.of_p_values(sites.neg_log_p[0]), (z @ self._weights) ** 2, z @ z]
        return self._selection.complete(np.array([row]), lambda: sites)

    def of_p_values(self, neg_log_p: Floats) -> list[float]:
        """The values of `scores.COLUMNS` up to `ghc`, in double precision."""
        row: list[float] = precise.of_neg_log_p(neg_log_p).tolist()
        is_correlated = self._series.any()
        return [*row, ghc.precisely(neg_log_p, self._series) if is_correlated else row[precise.HC]]


class NormalNull(MonteCarloNull):
    """Correlated normal scores. Splitting moves them by Crank-Nicolson steps."""

    assumes = "Under the null, the scores are normal with the given correlations."
    quality = SamplerInfo("simulation", "normal", certified=True)
    step_sizes = (0.6, 1.7)  # these steps mix faster than those of discrete states

    def __init__(
        self, n: int, ld: Ld | None, selection: SelectedStatistics, weights: Floats | None = None
    ) -> None:
        """`ld` is None for independent scores. The burden's `weights` are 1 by default."""
        self._n, self._ld = n, ld
        pair_counts = None if ld is None else ld.pair_counts
        weights = self._standardized(weights) if has_burden(selection) else np.zeros(n)
        self.statistics = ScoreStatistics(selection, pair_counts, weights)
        self.importance_functions = importance_functions_of(selection.spec)
        self.seconds = vectorized.seconds(n) + n * 6e-8 + (0 if ld is None else ld.seconds)

    def _standardized(self, weights: Floats | None) -> Floats:
        """So that the burden is the square of a standard normal; or 0, if it cannot vary."""
        weights = np.ones(self._n) if weights is None else weights
        independent = float(weights @ weights)
        variance = independent if self._ld is None else self._ld.variance(weights)
        return weights * (variance**-0.5 if variance > _NO_VARIANCE * independent else 0.0)

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        """For the burden; for independent scores; and for copies of one score."""
        wanted = (*spec.reported, *spec.combined)
        tails = {s: _chi_square_tail(1) for s in wanted if s.name == "burden"}
        if self._ld is not None and self._ld.rank != 1:
            return ExactTails(tails)
        of_p_values = [s for s in wanted if s.name in scores.OF_P_VALUES]
        sums = [s for s in wanted if s.name == "sum_of_squares"]
        if self._ld is None:
            uniform = UniformNull(self._n).exact_tails(spec)
            by_name = {s.name: tail for s, tail in uniform.statistics.items()}
            # Without correlation, ghc is hc.
            tails |= {s: by_name["hc" if s.name == "ghc" else s.name] for s in of_p_values}
            tails |= {s: _chi_square_tail(self._n) for s in sums}
            return ExactTails(tails, uniform.combined)
        tails |= {s: self._tail_of_copies(s) for s in of_p_values}
        tails |= {s: _chi_square_tail(1, self._n) for s in sums}
        parts = [s for s in spec.combined if s in of_p_values]
        return ExactTails(tails, self._combined_of_copies(parts))

    def _tail_of_copies(self, statistic: Statistic) -> LogTail:
        return one_by_one(lambda value: (self._log_p_of_copies(statistic, value),) * 2)

    def _combined_of_copies(self, parts: Sequence[Statistic]) -> LogTail:
        return one_by_one(
            lambda row: (min(self._log_p_of_copies(s, row[s.column]) for s in parts),) * 2
        )

    def _log_p_of_copies(self, statistic: Statistic, value: float) -> float:
        """Where all the scores are copies of one, every statistic grows with that score's size. So
        its p-value is that of the score which gives it this value."""

        def excess(log_of_neg_log_p: float) -> float:
            copies = np.full(self._n, math.exp(log_of_neg_log_p))
            return float(self.statistics.of_p_values(copies)[statistic.column] - value)

        if excess(-30) >= 0:
            return -0.0
        return -math.exp(scipy.optimize.brentq(excess, -30, 30) if excess(30) > 0 else 30)

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        states = empty_blocks(blocks, self._n)
        if self._ld is None:
            return rng.standard_normal(dtype=np.float32, out=states)
        self._ld.draw(lane_stream(rng), states)
        return states

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        return scores.crank_nicolson(states, 1 - size, self.start(rng, -(-len(states) // 2)))

    def measure(self, states: States) -> Floats:
        return self.statistics.of_states(states)


def _chi_square_tail(freedom: int, scale: float = 1.0) -> LogTail:
    def log_tail(value: float) -> tuple[float, float]:
        shape, x = freedom / 2, value / scale / 2
        if (p := special.gammaincc(shape, x)) > _UNDERFLOW:
            return (math.log(p),) * 2
        # The tail is the density times 1 + (shape - 1) / x + ..., whose terms fall fast out here.
        terms = np.cumprod((shape - np.arange(1, _TERMS_IN_TAIL)) / x)
        return ((shape - 1) * math.log(x) - x - math.lgamma(shape) + math.log1p(terms.sum()),) * 2

    return one_by_one(log_tail)
