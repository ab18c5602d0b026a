"""What the margins say about each site, before any labels are compared."""

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Floats, Ints
from rareweak.cohorts.calls import MISSING
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.null import ScoredSites
from rareweak.cohorts.permutation import centered, laws
from rareweak.cohorts.permutation.groups import Groups
from rareweak.cohorts.permutation.null import LabelNull
from rareweak.cohorts.permutation.sites import MEAN, Sites
from rareweak.cohorts.statistics import SiteMasks
from rareweak.compiled.jit import kernel
from rareweak.statistics.registry import SelectedStatistics

_DEEP_NEG_LOG_P = 40.0


class Tallies(ScoredSites):
    """The counts of each call in each stratum."""

    def __init__(self, carriers: Carriers, groups: Groups) -> None:
        self._carriers, self._groups, sizes = carriers, groups, np.diff(groups.starts)
        self._counts = counts = _tally(carriers, groups.strata, sizes)
        self._called = called = sizes - counts[..., MISSING]
        self._means = (counts[..., 1] + 2 * counts[..., 2]) / np.maximum(called, 1)
        squares = counts[..., 1] + 4 * counts[..., 2] - called * self._means**2
        self._spreads = np.maximum(squares, 0) / np.maximum(called * (called - 1), 1)
        share = np.rint(called * (groups.cases / sizes)).astype(np.int64)
        is_mixed = (groups.cases > 0) & (groups.cases < sizes) & (called > 1)
        self._drawn = np.where(is_mixed, np.minimum(np.maximum(share, 1), called - 1), share)
        self._variances = self._spreads * self._drawn * (called - self._drawn)
        self.used = np.flatnonzero(self._variances.sum(axis=1) > 0)
        self.variances = self._variances[self.used].sum(axis=1)

    def null(self, masks: SiteMasks, signs: Floats, selection: SelectedStatistics) -> LabelNull:
        carriers, groups, residuals = self._carriers, self._groups, np.empty(0)
        if len(self.used) < carriers.sites:
            carriers = carriers.of_sites(self.used)
        matters = np.zeros(carriers.individuals, dtype=np.bool_)
        matters[carriers.people], matters[carriers.missing] = True, True
        if any(statistic.name.endswith("centered") for statistic in selection.spec.reported):
            matters[:], residuals = (
                True,
                centered.residual_sums(carriers.dense_copies(), signs, groups),
            )
        people = np.flatnonzero(matters)
        sites = self._sites(carriers, people)
        return LabelNull(sites, people, groups, residuals, masks, signs, selection)

    def _sites(self, carriers: Carriers, people: Ints) -> Sites:
        used, groups = self.used, self._groups
        counts, called, means = self._counts[used], self._called[used], self._means[used]
        is_gap, drawn = counts[..., MISSING] > 0, self._drawn[used]
        parts = means * drawn, self._variances[used]
        sums = [*(part * ~is_gap for part in parts), *parts, means * called]
        moments = np.column_stack([part.sum(axis=1) for part in sums])
        cases = np.broadcast_to(groups.cases, called.shape)
        gaps = [counts[..., MISSING], cases, called, means, self._spreads[used]]
        sizes = counts.sum(axis=1)[:, 1:]
        bounds = (np.cumsum(sizes) - sizes.ravel()).reshape(sizes.shape)
        members, found = _members(carriers, people, bounds, groups.is_case)
        return Sites(
            members,
            bounds,
            moments,
            np.append(0, np.cumsum(is_gap.sum(axis=1))),
            np.column_stack([column[is_gap] for column in gaps]).astype(np.float64),
            *_laws(counts, drawn, moments, found),
        )


@kernel
def _tally(carriers: Carriers, strata: Ints, sizes: Ints) -> Ints:
    """[site, stratum, copies], where the last of four counts the missing calls."""
    counts = np.zeros((len(carriers.usual), len(sizes), 4), dtype=np.int64)
    for site, found in enumerate(counts):
        for entry in range(carriers.starts[site], carriers.starts[site + 1]):
            found[strata[carriers.people[entry]], int(carriers.copies[entry])] += 1
        for entry in range(carriers.missing_starts[site], carriers.missing_starts[site + 1]):
            found[strata[carriers.missing[entry]], MISSING] += 1
        for stratum, size in enumerate(sizes):
            found[stratum, 0] = size - found[stratum, 1] - found[stratum, 2] - found[stratum, 3]
    return counts


@kernel
def _members(
    carriers: Carriers, people: Ints, bounds: Ints, is_case: Bools
) -> tuple[NDArray[np.uint32], Ints]:
    """The lists, as places among `people`; and each site's count in the observed cases."""
    members = np.empty(len(carriers.people) + len(carriers.missing), dtype=np.uint32)
    found, place_of = np.zeros(len(bounds), np.int64), np.empty(carriers.individuals, np.uint32)
    for place, person in enumerate(people):
        place_of[person] = place
    for site in range(len(bounds)):
        places = bounds[site].copy()
        for entry in range(carriers.starts[site], carriers.starts[site + 1]):
            person, copies = carriers.people[entry], int(carriers.copies[entry])
            members[places[copies - 1]] = place_of[person]
            places[copies - 1] += 1
            found[site] += copies * is_case[person]
        missing = carriers.missing[
            carriers.missing_starts[site] : carriers.missing_starts[site + 1]
        ]
        for index, person in enumerate(np.sort(missing)):  # which puts each stratum's together
            members[places[2] + index] = place_of[person]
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
