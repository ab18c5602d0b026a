"""The null of a cohort: its labels, permuted within strata."""

import numpy as np

from rareweak.arrays import Floats, Ints, Words
from rareweak.calibration.monte_carlo import MonteCarloNull
from rareweak.calibration.null import SamplerInfo
from rareweak.calibration.splitting.markov_kernel import States
from rareweak.cohorts import counting
from rareweak.cohorts.groups import Groups
from rareweak.cohorts.sites import Sites
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import broadcast
from rareweak.compiled.streams import Stream, lane_stream, set_random_bits
from rareweak.statistics import vectorized
from rareweak.statistics.redrawing import SOFT_MIN_P, importance_functions_of
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence


class LabelNull(MonteCarloNull):
    """Labels permuted within strata. Splitting moves them by swapping a few."""

    assumes = (
        "Under the null, cases and controls of one stratum are exchangeable: they are unrelated, "
        "and differ neither in ancestry nor in how their calls were made."
    )
    quality = SamplerInfo("permutation", "permutation", certified=True)

    def __init__(
        self, sites: Sites, groups: Groups, residuals: Floats, selection: SelectedStatistics
    ) -> None:
        self._sites, self._groups, self._residuals = sites, groups, residuals
        self._selection = selection
        self.importance_functions = [*importance_functions_of(selection.spec), SOFT_MIN_P]
        n, individuals = len(sites.bounds), len(groups.order)
        self.seconds = (
            vectorized.seconds(n) + 2e-7 * n + 1e-8 * individuals + 6e-10 * len(sites.members)
        )

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return _permuted(self._groups.starts, self._groups.cases, blocks, lane_stream(rng))

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        swaps = 1 + int(size * states.shape[1])
        bits = rng.integers(2**64, size=(len(states), swaps, 2), dtype=np.uint64)
        return _swapped(states, self._groups.starts, bits)

    def measure(self, states: States) -> Floats:
        table = counting.measure(self._sites, self._residuals, states)
        return self._selection.complete(table, lambda: self.site_scores(states, len(table)))

    def site_scores(self, states: States, count: int) -> SiteEvidence:
        """Of the first `count` labellings."""
        return SiteEvidence(*counting.site_scores(self._sites, states, count))


@kernel
def _permuted(starts: Ints, cases: Ints, count: int, stream: Stream) -> Words:
    blocks = np.empty((count, starts[-1]), dtype=np.uint64)
    for block in range(count):
        for stratum, wanted in enumerate(cases):
            words = blocks[block, starts[stratum] : starts[stratum + 1]]
            set_random_bits(broadcast(np.float32(wanted), stream), words, stream)
    return blocks


@kernel
def _swapped(states: Words, starts: Ints, bits: Words) -> Words:
    """Each pair of words of `bits` picks two individuals of one stratum, and the lanes to swap."""
    moved = states.copy()
    for block in range(len(moved)):
        words = moved[block]
        for swap in range(bits.shape[1]):
            choice = bits[block, swap, 0]
            first = np.int64(choice >> np.uint64(33)) * len(words) >> 31
            stratum = np.searchsorted(starts, first, side="right") - 1
            size = starts[stratum + 1] - starts[stratum]
            second = starts[stratum] + (np.int64(choice & np.uint64(2**31 - 1)) * size >> 31)
            differing = (words[first] ^ words[second]) & bits[block, swap, 1]
            words[first] ^= differing
            words[second] ^= differing
    return moved
