"""A cohort's sites as the kernels read them: who carries each, and the law of its count."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Floats, Ints
from rareweak.cohorts import laws
from rareweak.cohorts.groups import MISSING, Calls, Groups
from rareweak.compiled.jit import kernel

MOMENTS = FIXED_MEAN, FIXED_VARIANCE, MEAN, VARIANCE, ALLELES, SIGN = range(6)
"""Of a site's count in the cases: over the strata where it has every call; and over all of them,
with missing calls shared evenly between the labels. Then its total, and its sign in the burden."""

FEW_ALLELES = 48
"""A site with no more than this has a coarse law."""

_DEEP_NEG_LOG_P = 40.0


class Sites(NamedTuple):
    """The rarer allele of each site is the one that is listed."""

    members: NDArray[np.uint32]
    bounds: Ints
    """[site, 3]: where in `members` its individuals with one copy start, those with two, and
    those with no call."""
    moments: Floats
    gap_starts: Ints
    """For each site, and one more: the first of its gaps, the strata where it lacks some calls."""
    gaps: Floats
    """[gap, 5]: the missing calls, the stratum's cases, its calls, their mean, and what times
    cases x controls is the variance."""
    law_starts: Ints
    first_counts: Ints
    pmf: Floats
    neg_log_ps: Floats


class Tallies:
    """What the margins say about each site, before any labels are compared."""

    def __init__(self, calls: Calls, groups: Groups) -> None:
        self._calls, self._groups = calls, groups
        counts = _tally(calls, groups.starts)
        none, one, two, _ = counts.sum(axis=1).T
        self.called: Ints = none + one + two
        # Binary sites count their ones, and dosages their copies.
        tops = np.where(two > 0, 2, 1)
        self.is_major: Bools = two > none
        self.is_flipped: Bools = self.is_major | ((two == 0) & (one > none))
        for top, order in ((2, [2, 1, 0, 3]), (1, [1, 0, 2, 3])):
            chosen = self.is_flipped & (tops == top)
            counts[chosen] = counts[chosen][..., order]
        self._usual: Ints = np.where(self.is_flipped, tops, 0)
        self._counts, sizes = counts, np.diff(groups.starts)
        self._called = called = sizes - counts[..., MISSING]
        self._means = (counts[..., 1] + 2 * counts[..., 2]) / np.maximum(called, 1)
        squares = counts[..., 1] + 4 * counts[..., 2] - called * self._means**2
        self._spreads = np.maximum(squares, 0) / np.maximum(called * (called - 1), 1)
        share = np.rint(called * (groups.cases / sizes)).astype(np.int64)
        is_mixed = (groups.cases > 0) & (groups.cases < sizes) & (called > 1)
        self._drawn = np.where(is_mixed, np.minimum(np.maximum(share, 1), called - 1), share)
        self._variances = self._spreads * self._drawn * (called - self._drawn)
        self.used: Ints = np.flatnonzero(self._variances.sum(axis=1) > 0)
        self.alleles: Ints = (counts[..., 1] + 2 * counts[..., 2]).sum(axis=1)[self.used]

    def carriers(self) -> Bools:
        """[used site, individual]: who has the rarer allele."""
        calls, usual = self._calls[self.used], self._usual[self.used]
        return np.asarray((calls != usual[:, np.newaxis]) & (calls != MISSING))

    def sites(self, signs: Floats) -> Sites:
        """Of the sites that are `used`."""
        used, groups = self.used, self._groups
        counts, called, means = self._counts[used], self._called[used], self._means[used]
        is_gap, drawn = counts[..., MISSING] > 0, self._drawn[used]
        parts = means * drawn, self._variances[used]
        sums = [*(part * ~is_gap for part in parts), *parts, means * called]
        moments = np.column_stack([*(part.sum(axis=1) for part in sums), signs])
        cases = np.broadcast_to(groups.cases, called.shape)
        gaps = [counts[..., MISSING], cases, called, means, self._spreads[used]]
        sizes = counts.sum(axis=1)[:, 1:]
        bounds = (np.cumsum(sizes) - sizes.ravel()).reshape(sizes.shape)
        flips = self._usual[used]
        members, found = _members(self._calls, used, flips, bounds, sizes.sum(), groups.is_case)
        return Sites(
            members,
            bounds,
            moments,
            np.append(0, np.cumsum(is_gap.sum(axis=1))),
            np.column_stack([column[is_gap] for column in gaps]).astype(np.float64),
            *_laws(counts, drawn, moments, found),
        )


@kernel
def _tally(calls: Calls, starts: Ints) -> Ints:
    """[site, stratum, call]."""
    counts = np.empty((len(calls), len(starts) - 1, 4), dtype=np.int64)
    for site in range(len(calls)):
        for stratum in range(len(starts) - 1):
            row = calls[site, starts[stratum] : starts[stratum + 1]]
            low = high = both = np.int32(0)
            for individual in range(len(row)):
                call = row[individual]
                low, high = np.int32(low + (call & 1)), np.int32(high + (call >> 1))
                both = np.int32(both + (call == MISSING))
            found = counts[site, stratum]
            found[0], found[1] = len(row) - low - high + both, low - both
            found[2], found[MISSING] = high - both, both
    return counts


@kernel
def _members(
    calls: Calls, used: Ints, flips: Ints, bounds: Ints, size: int, is_case: Bools
) -> tuple[NDArray[np.uint32], Ints]:
    """The lists, and each site's count in the observed cases. A flipped site counts flip - call."""
    members, found = np.empty(size, dtype=np.uint32), np.zeros(len(used), dtype=np.int64)
    listed = np.empty(calls.shape[1] + 1, dtype=np.uint32)
    for site in range(len(used)):
        row, usual, count = calls[used[site]], flips[site], np.uint64(0)
        for individual in range(len(row)):  # with no branch, as common sites would mispredict it
            listed[count] = individual
            count += np.uint64(row[individual] != usual)
        places = bounds[site].copy()
        for individual in listed[:count]:
            copies = MISSING if row[individual] == MISSING else abs(row[individual] - usual)
            members[places[copies - 1]] = individual
            places[copies - 1] += 1
            found[site] += copies * (copies != MISSING) * is_case[individual]
    return members, found


@kernel
def _laws(
    counts: Ints, drawn: Ints, moments: Floats, found: Ints
) -> tuple[Ints, Ints, Floats, Floats]:
    """A site's law goes deeper if the observed count is far out, which changes none of the rest."""
    starts, firsts = (
        np.zeros(len(counts) + 1, dtype=np.int64),
        np.empty(len(counts), dtype=np.int64),
    )
    each = []
    for site in range(len(counts)):
        mean = moments[site, MEAN]
        law = laws.site_law(counts[site], drawn[site], mean, laws.SHALLOW)
        place = found[site] - law[0]
        if not (0 <= place < len(law[2]) and law[2][place] < _DEEP_NEG_LOG_P):
            law = laws.site_law(counts[site], drawn[site], mean, laws.DEEP)
        firsts[site], starts[site + 1] = law[0], starts[site] + len(law[1])
        each.append(law)
    pmf, neg_log_ps = np.empty(starts[-1]), np.empty(starts[-1])
    for site, law in enumerate(each):
        pmf[starts[site] : starts[site + 1]] = law[1]
        neg_log_ps[starts[site] : starts[site + 1]] = law[2]
    return starts, firsts, pmf, neg_log_ps
