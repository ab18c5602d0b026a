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
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import lane_stream
from rareweak.sets import correlation, inflation, scores
from rareweak.statistics import vectorized
from rareweak.statistics.nulls import UniformNull, row_by_row
from rareweak.statistics.precise import COMBINED, STATISTICS
from rareweak.statistics.redrawing import guides_for
from rareweak.statistics.vectorized import WEIGHTED_HC

GHC = STATISTICS["hc"]._replace(name="ghc", column=WEIGHTED_HC)
SPEC = TestSpec(
    (STATISTICS["hc"], GHC, *map(STATISTICS.__getitem__, ("berk_jones", "min_p", "cauchy"))),
    COMBINED,
)

_TERMS_IN_LANES = 12


def surprises_of(z: Floats) -> Floats:
    """Minus the logs of the two-sided p-values."""
    return np.asarray(np.maximum(-special.log_ndtr(-np.abs(z)) - math.log(2), 0.0))


class Statistics:
    """Computes the table under one correlation matrix; None stands for the identity."""

    def __init__(self, matrix: Floats | None) -> None:
        self._series = np.zeros(1) if matrix is None else inflation.series_of(matrix)
        self._in_lanes = self._series[:_TERMS_IN_LANES].astype(np.float32)

    def of_states(self, states: States) -> Floats:
        return scores.measure(states, self._in_lanes)

    def of_rows(self, rows: Floats) -> Floats:
        """By the arithmetic of the draws."""
        return self.of_states(scores.in_lanes(rows))[: len(rows)]

    def precisely(self, surprises: Floats) -> dict[int, float]:
        ghc = inflation.precise_ghc(surprises, self._series)
        return vectorized.precise_values(surprises) | {WEIGHTED_HC: ghc}


class NormalNull(MonteCarloNull):
    """It moves by Crank-Nicolson steps."""

    assumes = "Under the null, the scores are normal with the given correlations."
    quality = SamplerInfo("simulation", "normal", certified=True)
    guides = guides_for(SPEC)
    step_sizes = (0.6, 1.7)  # these steps mix faster than those of discrete states

    def __init__(self, n: int, matrix: Floats | None) -> None:
        """None stands for the identity."""
        self._n, self.measures = n, Statistics(matrix)
        self._is_independent = matrix is None or np.count_nonzero(matrix) == n
        self._panels = None if matrix is None else scores.in_panels(correlation.factor(matrix))
        rank = 0 if self._panels is None else self._panels.shape[1]
        self.is_exact = self._is_independent or rank == 1
        self.seconds = vectorized.seconds(n) + n * (6e-8 + 6e-10 * rank)

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        """These read the precise values."""
        if self._is_independent:
            tails = UniformNull(self._n).exact_tails(spec)
            return ExactTails(
                {**tails.statistics, GHC: tails.statistics[STATISTICS["hc"]]}, tails.combined
            )
        if not self.is_exact:
            return ExactTails()
        return ExactTails(
            {s: self._as_one_score([s]) for s in spec.reported},
            self._as_one_score(spec.combined),
        )

    def _as_one_score(self, parts: Sequence[Statistic]) -> LogTail:
        """Where all the scores are copies of one, every statistic grows with that one's size."""

        def surprise(column: int, value: float) -> float:
            def excess(log_surprise: float) -> float:
                copies = np.full(self._n, math.exp(log_surprise))
                return self.measures.precisely(copies)[column] - value

            if excess(-30) >= 0:
                return 0.0
            return math.exp(scipy.optimize.brentq(excess, -30, 30) if excess(30) > 0 else 30)

        return row_by_row(lambda row: (-max(surprise(s.column, row[s.column]) for s in parts),) * 2)

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return self.move(np.zeros((blocks, self._n, LANES), dtype=np.float32), 1.0, rng)

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        kept = 1 - size
        if self._panels is None:
            return kept * states + math.sqrt(1 - kept**2) * rng.standard_normal(
                states.shape, np.float32
            )
        return scores.renewed(states, kept, self._panels, lane_stream(rng))

    def measure(self, states: States) -> Floats:
        return self.measures.of_states(states)
