"""A scan's panel, as its scores see it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak import limits
from rareweak.arrays import Floats, Ints
from rareweak.cohorts.calls import MISSING, as_calls
from rareweak.compiled.jit import kernel
from rareweak.data import SiteScores
from rareweak.data.panel_join import JoinedPanel
from rareweak.errors import InputError
from rareweak.scans import ancestry
from rareweak.sets import rarity
from rareweak.sets.panel_sites import PanelSites

_CALLS_AT_ONCE = 2**22
_COMPARED_SITES = 2000
_PARTICLES = 8192  # splitting holds this many copies of a set's scores, as if they were individuals
_OF_BED_CODES = np.array([2, MISSING, 1, 0], dtype=np.int8)
_OF_BED_BYTES = (
    _OF_BED_CODES[np.arange(256)[:, np.newaxis] >> [0, 2, 4, 6] & 3].copy().view(np.uint32)
)


class LinkedScores(NamedTuple):
    """Those scores of a set whose LD the panel gives."""

    sites: Ints
    others: Ints
    """The rest of the set."""
    genotypes: PanelSites
    signs: Floats
    """What turns each score into that of the panel's minor allele; 0 if that is not known."""

    @property
    def burden_weights(self) -> Floats:
        """The Beta(1, 25) density of the frequency for each allele, as in a cohort's burden."""
        frequencies = self.genotypes.frequencies
        return np.asarray(np.abs(self.signs) * (1 - frequencies) ** 24 / self.genotypes.scales)


class ScorePanel:
    """Sites are numbered as the scores are."""

    def __init__(self, z: SiteScores, joined: JoinedPanel) -> None:
        self._z, self._genotypes = z, joined.panel
        self._columns, self._signs = joined.match.columns, joined.match.signs
        self.individuals = joined.panel.shape[0]
        self.rarity = rarity.assess(z, self._frequencies)
        study = {} if z.study is None else z.study.to_dict()
        self._study_frequencies = z.frequencies()
        sizes = study["n"].drop_nans() if "n" in study else ()
        self._study_size = max(float(np.median(sizes)), 1) if len(sizes) else np.inf
        self.is_mismatched = self._differs_throughout()
        """Whether the whole file shows that the panel is of another ancestry."""

    def link(self, members: Ints) -> LinkedScores | None:
        """None if the panel's LD is not to be trusted for this set."""
        if self.is_mismatched:
            return None
        is_linked = self._columns[members] >= 0
        sites = members[is_linked]
        limits.require("calls", max(self.individuals, _PARTICLES) * len(sites))
        genotypes = self._read(sites)
        if self._differs(sites, genotypes.frequencies):
            return None
        variances = rarity.variance(genotypes.frequencies, self._z.is_recessive)
        is_usable = (genotypes.scales > 0) & (variances >= self.rarity.least_variance[sites])
        signs = self._signs[sites] * (1.0 - 2 * genotypes.is_flipped)
        is_linked[is_linked] = is_usable
        usable = genotypes.where(is_usable)
        return LinkedScores(members[is_linked], members[~is_linked], usable, signs[is_usable])

    def _differs_throughout(self) -> bool:
        if self._study_frequencies is None:
            return False
        is_known = ~np.isnan(self._study_frequencies) & (self._columns >= 0)
        sites = np.flatnonzero(is_known & ~self.rarity.is_too_rare)
        sites = sites[:: len(sites) // _COMPARED_SITES + 1]
        return self._differs(sites, self._frequencies(sites))

    def _differs(self, sites: Ints, frequencies: Floats) -> bool:
        return self._study_frequencies is not None and ancestry.frequencies_differ(
            self._study_frequencies[sites], frequencies, self._study_size, self.individuals
        )

    def _frequencies(self, sites: Ints) -> Floats:
        """With NaN for those that the panel lacks."""
        found, places = np.full(len(sites), np.nan), np.flatnonzero(self._columns[sites] >= 0)
        step = max(_CALLS_AT_ONCE // self.individuals, 1)
        for start in range(0, len(places), step):
            piece = places[start : start + step]
            found[piece] = self._read(sites[piece]).frequencies
        return found

    def _read(self, sites: Ints) -> PanelSites:
        columns, source = self._columns[sites], self._genotypes.values
        calls: Any
        if not len(sites):
            calls = np.empty((0, self.individuals), np.int8)
        elif hasattr(
            source, "packed_bytes"
        ):  # a .bed's own reader costs more than a small set's test
            calls = bed_calls(source.packed_bytes(columns), self.individuals)
        else:
            try:
                calls = as_calls(self._genotypes.take(columns), "panel")
            except InputError as error:
                if len(error.location) < 3:
                    raise
                name = self._z.name(int(sites[int(error.location[2])]))
                raise InputError(f"Site {name} has a dosage that is not from 0 to 2.") from None
        return PanelSites.of(calls)


@kernel
def bed_calls(packed: NDArray[np.uint8], individuals: int) -> NDArray[np.int8]:
    """The calls in the rows of a .bed."""
    calls, fours = (
        np.empty((len(packed), individuals), np.int8),
        np.empty(packed.shape[1], np.uint32),
    )
    unpacked = fours.view(np.int8)
    for site in range(len(packed)):
        row, filled = packed[site], calls[site]
        for k in range(len(row)):
            fours[k] = _OF_BED_BYTES[row[k], 0]
        for k in range(individuals):
            filled[k] = unpacked[k]
    return calls
