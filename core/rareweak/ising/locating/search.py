"""The search for the best regions, and the table of statistics that calibrates it."""

from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats, Int32s, Ints, Singles, Words
from rareweak.calibration.null import Alternative, Statistic, TestSpec
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES
from rareweak.ising.locating import scores
from rareweak.ising.locating.agreement import Agreement
from rareweak.ising.locating.candidates import CandidateSets
from rareweak.ising.locating.scores import NullMoments, PackedSets
from rareweak.ising.spins import in_every_lane

LEAST_REGIONS = 10
MOST_REGIONS = 1000
AGREEMENT, SCAN = 0, 1

_MOST_CELLS = 20_000_000  # of the table of draws


class _Side(NamedTuple):
    """An excess of +1, or an excess of -1."""

    flips: np.uint64
    null: NullMoments
    quiet: Int32s


class RegionSearch:
    """Scores the data, picks regions that do not overlap, and measures draws to match.

    After `AGREEMENT`, the table has a column for each region: the largest z among the sets that
    score no higher in the data than it does. Those are the step-down maxima of Westfall and Young,
    and the first is `SCAN`.

    Maxima are followed only down to a floor, the least of 64 pilot draws. That spares scoring
    nearly every set, and changes only p-values that are close to 1, to 1.
    """

    watched = (AGREEMENT, SCAN)

    def __init__(
        self,
        sets: CandidateSets,
        up: Bools,
        is_called: Bools,
        pilot: Words,
        agreement: Agreement | None,
        alternative: Alternative,
        draws: int,
    ) -> None:
        self._packed, self._called = PackedSets.of(sets), in_every_lane(is_called)
        self._agreement, self._up = agreement, up
        self.null = NullMoments.of(self._packed, sets.totals(is_called), pilot & self._called)
        self.counts = sets.totals(up).astype(np.float32)
        signs = Statistic("scan", SCAN, alternative).signs
        nulls = [self.null if sign > 0 else self.null.mirrored() for sign in signs]
        counts = [self.counts if sign > 0 else self.null.sizes - self.counts for sign in signs]
        self._evidence = np.max(list(map(scores.z_scores, counts, nulls)), axis=0)
        self._evidence[self.null.sizes == 0] = -np.inf

        def sides(floor: float) -> list[_Side]:
            flips = (np.uint64(0) if sign > 0 else ~np.uint64(0) for sign in signs)
            quiet = (scores.quiet_counts(null, floor) for null in nulls)
            return list(map(_Side, flips, nulls, quiet))

        one_tier = np.zeros(len(self.counts), dtype=np.int32)
        self._floor = float(self._maxima(sides(-np.inf), one_tier, 1, pilot[-1], -np.inf).min())
        resources.checkpoint()
        most = int(np.clip(_MOST_CELLS // draws, LEAST_REGIONS, MOST_REGIONS))
        ranked = np.argsort(-self._evidence)
        self.regions = _apart(self._packed, ranked, self._evidence, len(up), self._floor, most)
        """The sets that were picked, the best first."""
        self._best = self._evidence[self.regions]
        self._sides, self._tiers = sides(self._floor), one_tier
        is_high = self._evidence > self._best[-1]
        self._tiers[:] = len(self._best) - 1
        self._tiers[is_high] = (-self._best).searchsorted(-self._evidence[is_high], "right") - 1
        self.width = SCAN + len(self.regions)

    def z(self, region: int) -> float:
        """Of one of the sets, with the sign of its excess of +1."""
        return float(
            np.copysign(self._evidence[region], self.counts[region] - self.null.means[region])
        )

    @property
    def spec(self) -> TestSpec:
        """One statistic for each column."""
        maxima = [Statistic(str(column), column) for column in range(SCAN, self.width)]
        return TestSpec((Statistic("agreement", AGREEMENT, "two_sided"), *maxima), (maxima[0],))

    def observed(self) -> Floats:
        """The table of the data."""
        agreement = self._agreement.of_words(in_every_lane(self._up))[0] if self._agreement else 0
        return np.array([[agreement, *self._best]], dtype=np.float64)

    def of_words(self, words: Words) -> Floats:
        """The table of a block of draws."""
        maxima = self._maxima(self._sides, self._tiers, len(self._best), words, self._floor)
        table = np.zeros((LANES, self.width))
        table[:, SCAN:] = np.maximum.accumulate(maxima[::-1])[::-1].T
        if self._agreement:
            table[:, AGREEMENT] = self._agreement.of_words(words)
        return table

    def _maxima(
        self, sides: list[_Side], tiers: Int32s, count: int, words: Words, floor: float
    ) -> Singles:
        maxima = np.full((count, LANES), floor, dtype=np.float32)
        for flips, null, quiet in sides:
            counted = (words ^ flips) & self._called
            scores.raise_maxima(self._packed, null, quiet, tiers, counted, maxima)
        return maxima


@kernel
def _apart(
    sets: PackedSets, ranked: Ints, evidence: Singles, n: int, floor: float, most: int
) -> Ints:
    """The best set, then the best that shares no site with it, and so on."""
    is_taken, picked, count = np.zeros(n, dtype=np.bool_), np.empty(most, dtype=np.int64), 0
    for index in ranked:
        is_enough = count >= LEAST_REGIONS and evidence[index] <= floor
        if count == most or is_enough or evidence[index] == -np.inf:
            break
        members = sets.members[sets.starts[index] : sets.stops[index]]
        for site in members:
            if is_taken[site]:
                break
        else:
            is_taken[members] = True
            picked[count], count = index, count + 1
    return picked[:count]
