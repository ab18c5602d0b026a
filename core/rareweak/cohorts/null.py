"""What the test of a set needs from a cohort's null, whether it permutes or redraws."""

import abc
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats, Ints
from rareweak.calibration.monte_carlo import MonteCarloNull
from rareweak.cohorts.statistics import WIDTH, SiteMasks
from rareweak.statistics.registry import SelectedStatistics, SiteEvidence


class ObservedSites(NamedTuple):
    """The data's own statistics."""

    table: Floats
    """One row of the null's table."""
    scores: Floats
    neg_log_p: Floats


class SiteLaws(NamedTuple):
    """The p-values that each site can have, from which `min_p` gets its bounds."""

    starts: Ints
    neg_log_ps: Floats
    """Empty for a site whose p-value is continuous."""


class CohortNull(MonteCarloNull):
    """Its table has the columns of one mask after those of another."""

    def __init__(self, masks: SiteMasks, selection: SelectedStatistics) -> None:
        self.masks, self._selection = masks, selection

    @abc.abstractmethod
    def observed(self) -> ObservedSites: ...

    @abc.abstractmethod
    def site_laws(self) -> SiteLaws | None:
        """None unless the sites' own p-values are exact, or nearly so."""

    def _complete(self, table: Floats, evidence: Callable[[], SiteEvidence]) -> Floats:
        """The kernel's table, with any registered statistics added to each mask."""
        if not self._selection.added:
            return table
        z, neg_log_p = evidence()

        def of_mask(mask: int) -> Floats:
            sites = self.masks.members(mask)
            own = SiteEvidence(z[:, sites], neg_log_p[:, sites])
            return self._selection.complete(table[:, mask * WIDTH :][:, :WIDTH], lambda: own)

        count = len(self.masks.scales)
        return np.hstack([*map(of_mask, range(count)), table[:, count * WIDTH :]])


class ScoredSites(abc.ABC):
    """A set's sites, scored against one trait."""

    used: Ints
    """Those that can be tested. All else is of these."""
    variances: Floats
    """Of the scores."""

    @abc.abstractmethod
    def null(self, masks: SiteMasks, signs: Floats, selection: SelectedStatistics) -> CohortNull:
        """`signs` turn the scores towards the counted allele."""
