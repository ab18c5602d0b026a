"""The nulls of independent p-values: continuous, discrete, or ranked in a pool."""

import functools
import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from rareweak.arrays import Floats, Ints
from rareweak.calibration.chunks import draw_in_chunks
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.calibration.null import Draws, ExactTails, LogTail, SamplerInfo, TestSpec
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting.markov_kernel import MarkovKernel
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import lane_stream
from rareweak.statistics import boundaries, exact
from rareweak.statistics.crossing import log_crossing
from rareweak.statistics.precise import BERK_JONES, HC, MIN_P, STATISTICS, Tally, summarize
from rareweak.statistics.redrawing import MultinomialKernel
from rareweak.statistics.simulation import simulate

_MOST_LISTED = 2_000_000  # counts in a list of every outcome
_CHUNK_COUNTS = 500_000


def one_by_one(log_tail: Callable[[Any], tuple[float, float]]) -> LogTail:
    """A tail of many values or rows, from the tail of one."""

    def tail(values: Floats) -> tuple[Floats, Floats]:
        low, high = np.array([log_tail(each) for each in values.tolist()]).T
        return low, high

    return tail


@dataclass(frozen=True)
class _IndependentNull:
    """What the nulls of independent p-values share."""

    assumes: ClassVar[str] = "The observations are independent, and their null law is known."
    depends_on_data: ClassVar[bool] = False

    n: int

    def _uniform_tail(self, name: str) -> LogTail:
        return one_by_one(lambda value: exact.log_tail(name, value, self.n))

    def markov_kernel(self, spec: TestSpec) -> MarkovKernel | None:
        return None


@dataclass(frozen=True)
class UniformNull(_IndependentNull):
    """n independent uniform p-values."""

    @property
    def key(self) -> Hashable:
        return ("uniform", self.n)

    @property
    def seconds_per_draw(self) -> float:
        return 2e-9 * self.n

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        def combined(row: list[float]) -> tuple[float, float]:
            return exact.log_combined_tail(row[HC], row[BERK_JONES], row[MIN_P], self.n)

        return ExactTails(
            {s: self._uniform_tail(s.name) for s in STATISTICS.values()},
            one_by_one(combined),
            lambda level: exact.part_level(level, self.n),
        )

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: None) -> Iterator[Draws]:
        def draw(rng: np.random.Generator, rows: int) -> Floats:
            return simulate(self.n, rows, lane_stream(rng))

        chunk = LANES * min(max(20_000 // self.n, 1), 80)
        for stage, count in enumerate(counts):
            values = draw_in_chunks(draw, count, chunk, seeds.child(stage))
            yield Draws(values, SamplerInfo("simulation", "uniform", certified=True))


@dataclass(frozen=True, eq=False)
class _CountsNull(_IndependentNull):
    """Discrete p-values, seen as the count at each of their levels."""

    quality: ClassVar[SamplerInfo]

    log_weights: Floats
    """Of the levels, from the most extreme on; not necessarily normalized."""

    @functools.cached_property
    def key(self) -> Hashable:
        return (self.quality.sampler, self.n, hashlib.sha256(self.log_weights.tobytes()).digest())

    @functools.cached_property
    def logits(self) -> Floats:
        """Of each level's p-value; the last is 1."""
        below = np.logaddexp.accumulate(self.log_weights)
        above = np.logaddexp.accumulate(self.log_weights[:0:-1])[::-1]
        logits: Floats = below - np.append(above, -np.inf)
        return logits

    @property
    def seconds_per_draw(self) -> float:
        levels = len(self.log_weights)
        return 1e-8 * levels + 2e-7 * min(levels, self.n)

    def table(self, counts: Ints) -> Floats:
        return summarize(Tally(self.logits, counts, self.n)).table

    def draw_counts(self, rng: np.random.Generator, rows: int) -> Ints:
        raise NotImplementedError

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: None) -> Iterator[Draws]:
        def draw(rng: np.random.Generator, rows: int) -> Floats:
            return self.table(self.draw_counts(rng, rows))

        chunk = min(max(_CHUNK_COUNTS // len(self.log_weights), 1), 2500)
        for stage, count in enumerate(counts):
            yield Draws(draw_in_chunks(draw, count, chunk, seeds.child(stage)), self.quality)


@dataclass(frozen=True, eq=False)
class MultinomialNull(_CountsNull):
    """n independent draws from known levels."""

    quality: ClassVar[SamplerInfo] = SamplerInfo("simulation", "multinomial", certified=True)

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        """Everything if the outcomes can be listed, and otherwise `hc_star` and `min_p`."""
        levels = len(self.log_weights)
        outcomes = special.comb(self.n + levels - 1, levels - 1)
        if spec.combined != spec.reported[:1] and outcomes * levels <= _MOST_LISTED:
            counts = _compositions(self.n, levels)
            log_weights = counts @ (self.log_weights - self.log_weights.max()) - special.gammaln(
                counts + 1
            ).sum(axis=1)
            return DiscreteLaw(self.table(counts), log_weights).tails(spec)
        hc_star, min_p = STATISTICS["hc_star"], STATISTICS["min_p"]
        tails = {
            hc_star: one_by_one(self._log_hc_star_tail),
            min_p: self._uniform_tail("min_p"),
        }
        if spec.combined != (hc_star,):
            return ExactTails(tails)
        return ExactTails(tails, lambda table: tails[hc_star](table[:, hc_star.column]))

    def _log_hc_star_tail(self, value: float) -> tuple[float, float]:
        if value < exact.CERTAIN:
            return 0.0, 0.0
        return log_crossing(boundaries.two_sided_discrete(self.logits[:-1], self.n, value), self.n)

    @functools.cached_property
    def probabilities(self) -> Floats:
        """Of the levels."""
        return np.asarray(special.softmax(self.log_weights))

    def draw_counts(self, rng: np.random.Generator, rows: int) -> Ints:
        return rng.multinomial(self.n, self.probabilities, rows)

    def markov_kernel(self, spec: TestSpec) -> MarkovKernel:
        return MultinomialKernel(self.n, self.probabilities, self.table, spec)


@dataclass(frozen=True, eq=False)
class PermutationNull(_CountsNull):
    """n observations that are exchangeable with a null sample; the weights count both."""

    assumes: ClassVar[str] = (
        "Under the null, the observations and the null sample are exchangeable."
    )
    quality: ClassVar[SamplerInfo] = SamplerInfo("permutation", "permutation", certified=True)

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        return ExactTails()

    @functools.cached_property
    def _sizes(self) -> Ints:
        return np.rint(np.exp(self.log_weights)).astype(np.int64)

    def draw_counts(self, rng: np.random.Generator, rows: int) -> Ints:
        if 8 * len(self._sizes) < self.n:
            return rng.multivariate_hypergeometric(self._sizes, self.n, rows, method="marginals")
        return rng.multivariate_hypergeometric(self._sizes, self.n, rows, method="count")


def _compositions(n: int, levels: int) -> Ints:
    """Every way to put n observations at `levels` levels."""
    counts, left = np.empty((1, 0), dtype=np.int64), np.array([n])
    for _ in range(levels - 1):
        parents = np.repeat(np.arange(len(left)), left + 1)
        taken = np.arange(len(parents)) - (np.cumsum(left + 1) - left - 1)[parents]
        counts, left = np.column_stack([counts[parents], taken]), left[parents] - taken
    return np.column_stack([counts, left])
