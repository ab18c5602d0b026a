"""The null of a set of sites without covariates: the labels of its carriers, permuted."""

import numpy as np

from rareweak.arrays import Floats, Ints, Words
from rareweak.calibration.null import SamplerInfo
from rareweak.calibration.splitting.markov_kernel import States
from rareweak.cohorts.null import CohortNull, ObservedSites, SiteLaws
from rareweak.cohorts.permutation import counting
from rareweak.cohorts.permutation.groups import Groups
from rareweak.cohorts.permutation.sites import VARIANCE, Sites
from rareweak.cohorts.statistics import SiteMasks
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, broadcast, convert, store, view, where
from rareweak.compiled.streams import (
    Stream,
    lane_stream,
    random_bits,
    random_subset,
    set_random_bits,
    uniform,
)
from rareweak.ising.spins import in_every_lane
from rareweak.statistics import vectorized
from rareweak.statistics.redrawing import SOFT_MIN_P, importance_functions_of
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence

_WORDS = 32  # in one call of `random_bits`


class LabelNull(CohortNull):
    """A state has the labels of those `people` who matter to a site. The others hold the rest of
    their stratum's cases, and are never visited. Splitting permutes some of the labels anew."""

    assumes = (
        "Under the null, cases and controls of one stratum are exchangeable: they are unrelated, "
        "and differ neither in ancestry nor in how their calls were made."
    )
    quality = SamplerInfo("permutation", "permutation", certified=True)
    step_sizes = (0.6, 1.7)

    def __init__(
        self,
        sites: Sites,
        people: Ints,
        groups: Groups,
        residuals: Floats,
        masks: SiteMasks,
        signs: Floats,
        selection: SelectedStatistics,
    ) -> None:
        super().__init__(masks, selection)
        self._sites, self._residuals, self._signs = sites, residuals, signs
        self.people = people
        self._labels = in_every_lane(groups.is_case[people])[np.newaxis]
        self._strata = np.searchsorted(people, groups.starts), np.diff(groups.starts), groups.cases
        soft = (
            SOFT_MIN_P._replace(column=statistic.column)
            for statistic in selection.spec.combined
            if statistic.name.endswith("min_p")
        )
        self.importance_functions = [*importance_functions_of(selection.spec), *soft]
        self.seconds = (
            vectorized.seconds(len(masks.sites))
            + 2e-7 * len(sites.bounds)
            + 1e-8 * len(people)
            + 6e-10 * len(sites.members)
        )

    def observed(self) -> ObservedSites:
        (scores,), (neg_log_p,) = counting.site_scores(self._sites, self._labels, 1)
        return ObservedSites(self.measure(self._labels)[:1], scores, neg_log_p)

    def site_laws(self) -> SiteLaws | None:
        is_exact = not len(self._sites.gaps)
        return SiteLaws(self._sites.law_starts, self._sites.neg_log_ps) if is_exact else None

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return _permuted(*self._strata, blocks, lane_stream(rng))

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        return _partly_permuted(states, *self._strata, size, lane_stream(rng))

    def measure(self, states: States) -> Floats:
        def evidence() -> SiteEvidence:
            scores, neg_log_p = counting.site_scores(self._sites, states, len(states) * LANES)
            deviations = np.sqrt(self._sites.moments[:, VARIANCE])
            return SiteEvidence(scores * self._signs / deviations, neg_log_p)

        table = counting.measure(self._sites, self.masks, self._residuals, states)
        return self._complete(table, evidence)


@kernel
def _permuted(starts: Ints, sizes: Ints, cases: Ints, count: int, stream: Stream) -> Words:
    blocks = np.empty((count, starts[-1]), dtype=np.uint64)
    for block in range(count):
        for stratum, wanted in enumerate(cases):
            words = blocks[block, starts[stratum] : starts[stratum + 1]]
            set_random_bits(broadcast(np.float32(wanted), stream), words, sizes[stratum], stream)
    return blocks


@kernel
def _partly_permuted(
    states: Words, starts: Ints, sizes: Ints, cases: Ints, share: float, stream: Stream
) -> Words:
    """A Gibbs step: a random `share` of the people exchange their labels at random, among
    themselves and with everyone whom the state leaves out."""
    moved, is_halved = states.copy(), share < 0.5
    people = np.empty(states.shape[1], dtype=np.uint64)
    lanes = np.full(states.shape[1] + LANES, ~np.uint64(0))
    for words in moved:
        for stratum in range(len(cases)):
            first, last = starts[stratum], starts[stratum + 1]
            # To spare random numbers, the lanes share whom they visit, and each takes half of them.
            count = random_subset(first, last, share * (1 + is_halved), people, stream)
            for row in range(-(-count // _WORDS) if is_halved else 0):
                store(lanes, row, view(random_bits(stream), np.uint64))
            listed = counting.cases_among(None, first, last, words)
            free_cases = np.float32(cases[stratum]) - convert(listed, np.float32)
            free = broadcast(np.float32(sizes[stratum] - (last - first)), stream)
            for index in range(count):
                free = where(lanes[index], free + 1, free)
                free_cases = where(words[people[index]] & lanes[index], free_cases + 1, free_cases)
            for index in range(count):
                bits = lanes[index]
                is_case = (free_cases > uniform(stream) * free) & bits
                words[people[index]] = (words[people[index]] & ~bits) | is_case
                free_cases = where(is_case, free_cases - 1, free_cases)
                free = where(bits, free - 1, free)
    return moved
