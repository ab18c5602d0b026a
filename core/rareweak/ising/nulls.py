"""The null distribution of an Ising model, in the forms that the calibrator takes."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rareweak import cache
from rareweak.arrays import Bools
from rareweak.calibration.discrete import DiscreteLaw
from rareweak.calibration.null import Draws, ExactTails, Observed, SamplerInfo, TestSpec
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting.markov_kernel import MarkovKernel
from rareweak.compiled.lanes import LANES
from rareweak.ising.chains.moves import Moves
from rareweak.ising.drawing import draw_statistics
from rareweak.ising.exact.symmetric import Symmetric
from rareweak.ising.exchangeable import Arms, Star
from rareweak.ising.models.model import Model
from rareweak.ising.sampler import Sampler
from rareweak.ising.splitting import SpinKernel
from rareweak.ising.statistics import Statistics

_MOST_SPLIT_SITES = 200_000  # splitting holds 2 KB for each


@dataclass(frozen=True)
class _IsingNull:
    assumes: ClassVar[str] = "The model was known before the data were seen, not estimated."

    key: Hashable
    model: Model
    measure: Statistics
    moves: Moves

    def observed(self, data: Bools) -> Observed:
        return self.measure.observed(data)

    def _kernel_from(self, sampler: Sampler, spec: TestSpec) -> MarkovKernel | None:
        def build() -> MarkovKernel | None:
            kernel = SpinKernel(self.model, sampler, self.measure, spec)
            return kernel if kernel.is_reliable else None

        if self.model.n > _MOST_SPLIT_SITES:
            return None
        return cache.remember(("kernel", self.key, spec), build)


@dataclass(frozen=True)
class SampledNull(_IsingNull):
    """A model that can be sampled without the data, and may have an exact law besides."""

    depends_on_data: ClassVar[bool] = False

    sampler: Sampler
    law: Callable[[], DiscreteLaw | None] | None = None

    @property
    def seconds_per_draw(self) -> float:
        return (self.sampler.properties.seconds + self.measure.seconds) / LANES

    def exact_law(self) -> DiscreteLaw | None:
        """The law of `magnetization`, and of whichever other statistics have one."""
        return cache.remember(("law", self.key), self.law) if self.law else None

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        law = self.exact_law()
        return law.tails(spec) if law else ExactTails()

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: None) -> Iterator[Draws]:
        for stage, count in enumerate(counts):
            yield draw_statistics(self.sampler, self.measure, count, seeds.child(stage))

    def markov_kernel(self, spec: TestSpec) -> MarkovKernel | None:
        return self._kernel_from(self.sampler, spec)


@dataclass(frozen=True)
class SymmetricNull(SampledNull):
    """A model whose statistics are functions of sum(x), which its law lists."""

    sampler: Symmetric

    def observed(self, data: Bools) -> Observed:
        return Observed(self.sampler.statistics(data), data=data)

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: None) -> Iterator[Draws]:
        rng, quality = seeds.generator(), SamplerInfo("simulation", "counts", certified=True)
        return (Draws(self.sampler.draw_table(rng, count), quality) for count in counts)


@dataclass(frozen=True)
class ExchangeableNull(_IsingNull):
    """Draws that start from the data, and are valid however badly the chains mix."""

    depends_on_data: ClassVar[bool] = True

    steps: int
    """Between two draws."""
    r_hat: float
    """Of pilot chains: near 1, the test has the power of one with independent draws."""
    chains: Sampler | None
    """For splitting, if the pilot chains mixed."""

    def markov_kernel(self, spec: TestSpec) -> MarkovKernel | None:
        return self._kernel_from(self.chains, spec) if self.chains else None

    @property
    def seconds_per_draw(self) -> float:
        return (self.steps * self.moves.seconds + self.measure.seconds) / LANES

    def exact_tails(self, spec: TestSpec) -> ExactTails:
        return ExactTails()

    def draws(self, counts: Sequence[int], seeds: SeedSequence, given: Bools) -> Iterator[Draws]:
        free = np.ones_like(given)
        star = self.star(given, free, sum(counts), seeds, may_stop_early=len(counts) > 1)
        return star.draws(self.measure, counts)

    def star(
        self, up: Bools, free: Bools, draws: int, seeds: SeedSequence, *, may_stop_early: bool
    ) -> Star:
        """The draws around one vector, in which only the `free` sites change."""
        moves = self.moves.holding(up, free)
        arms = Arms(moves.start, moves.name, self.steps, self.steps, self.r_hat)
        return Star(arms, up, draws, seeds, may_stop_early=may_stop_early)
