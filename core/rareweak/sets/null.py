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
from rareweak.compiled.blocks import to_blocks, to_rows
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import lane_stream
from rareweak.sets import correlation, ghc, scores
from rareweak.statistics import precise, vectorized
from rareweak.statistics.nulls import UniformNull, one_by_one
from rareweak.statistics.redrawing import importance_functions_of
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence

_TERMS_IN_LANES = 12


def site_scores(z: Floats) -> SiteEvidence:
    """The scores, with their two-sided normal p-values."""
    return SiteEvidence(z, np.maximum(-special.log_ndtr(-np.abs(z)) - math.log(2), 0.0))


class ScoreStatistics:
    """Computes the table of statistics under one correlation matrix; None is the identity."""

    def __init__(self, matrix: Floats | None, selection: SelectedStatistics) -> None:
        self._series = np.zeros(1) if matrix is None else ghc.inflation_series(matrix)
        self._short_series = self._series[:_TERMS_IN_LANES].astype(np.float32)
        self._selection = selection

    def of_states(self, states: States) -> Floats:
        table = scores.measure(states, self._short_series)
        return self._selection.complete(table, lambda: site_scores(to_rows(states, np.float64)))

    def of_rows(self, rows: Floats) -> Floats:
        """In single precision, as for the draws."""
        return self.of_states(to_blocks(rows))[: len(rows)]

    def precisely(self, z: Floats) -> Floats:
        """The table of one set of scores, in double precision."""
        sites = site_scores(z[np.newaxis])
        row = self.kernel_columns(sites.neg_log_p[0])
        return self._selection.complete(row[np.newaxis], lambda: sites)

    def kernel_columns(self, neg_log_p: Floats) -> Floats:
        """The values of `scores.COLUMNS`, in double precision."""
        row = precise.of_neg_log_p(neg_log_p)
        is_correlated = self._series.any()
        last = ghc.precisely(neg_log_p, self._series) if is_correlated else row[precise.HC]
        return np.append(row, last)


class NormalNull(MonteCarloNull):
    """Correlated normal scores. Splitting moves them by Crank-Nicolson steps."""

    assumes = "Under the null, the scores are normal with the given correlations."
    quality = SamplerInfo("simulation", "normal", certified=True)
    step_sizes = (0.6, 1.7)  # these steps mix faster than those of discrete states

    def __init__(self, n: int, matrix: Floats | None, selection: SelectedStatistics) -> None:
        """A `matrix` of None stands for the identity."""
        self._n, self.statistics = n, ScoreStatistics(matrix, selection)
        self.importance_functions = importance_functions_of(selection.spec)
        self._is_independent = matrix is None or np.count_nonzero(matrix) == n
        self._factor = (
            None if matrix is None else scores.PackedFactor.of(correlation.factor(matrix))
        )
        self._rank = 0 if self._factor is None else self._factor.panels.shape[1]
        self.seconds = vectorized.seconds(n) + n * (6e-8 + 6e-10 * self._rank)

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        """For independent scores, and for copies of one score."""
        known = [s for s in (*spec.reported, *spec.combined) if s.name in scores.COLUMNS]
        if self._is_independent:
            tails = UniformNull(self._n).exact_tails(spec)
            # Without correlation, ghc is hc.
            by_name = {s.name: tail for s, tail in tails.statistics.items()}
            same = {s: by_name["hc" if s.name == "ghc" else s.name] for s in known}
            return ExactTails(same, tails.combined)
        if self._rank != 1:
            return ExactTails()
        return ExactTails(
            {s: self._tail_of_copies(s) for s in known}, self._combined_of_copies(spec.combined)
        )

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
            return float(self.statistics.kernel_columns(copies)[statistic.column] - value)

        if excess(-30) >= 0:
            return -0.0
        return -math.exp(scipy.optimize.brentq(excess, -30, 30) if excess(30) > 0 else 30)

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return self.move(np.zeros((blocks, self._n, LANES), dtype=np.float32), 1.0, rng)

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        kept = 1 - size
        if self._factor is None:
            noise = rng.standard_normal(states.shape, np.float32)
            return kept * states + math.sqrt(1 - kept**2) * noise
        return scores.crank_nicolson(states, kept, self._factor, lane_stream(rng))

    def measure(self, states: States) -> Floats:
        return self.statistics.of_states(states)
