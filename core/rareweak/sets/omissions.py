"""The scores that no test may use, by reason, and the words that name them in an answer."""

from __future__ import annotations

import numpy as np

from rareweak.arrays import Bools, Ints
from rareweak.data import LeftOut, SiteScores
from rareweak.data.variant_matching import NO_IDS
from rareweak.lazy import pl

NO_SCORE = "no score"
REPEATED = "repeats an earlier row"
OTHER_ALLELES = "alleles contradict the panel's"
TOO_RARE = "too few alleles for a normal score"
REASONS = (NO_SCORE, REPEATED, OTHER_ALLELES, TOO_RARE)

COHORT_TEST = "The cohort test, which takes genotypes, is valid for rare sites."


class Omissions:
    """Each site is left out for the first reason that it is given."""

    def __init__(self, z: SiteScores) -> None:
        self._codes = np.zeros(len(z), np.int8)
        self.add(NO_SCORE, np.isnan(z.values))
        self.add(REPEATED, _are_repeats(z))

    def add(self, reason: str, applies: Bools) -> None:
        self._codes[applies & (self._codes == 0)] = 1 + REASONS.index(reason)

    @property
    def is_kept(self) -> Bools:
        return np.equal(self._codes, 0)

    def kept(self, sites: Ints) -> Ints:
        return sites.compress(self._codes[sites] == 0)

    def having(self, reason: str, sites: Ints) -> Ints:
        return sites.compress(self._codes[sites] == 1 + REASONS.index(reason))

    def left_out(self) -> list[LeftOut]:
        counts = np.bincount(self._codes, minlength=len(REASONS) + 1)[1:].tolist()
        return [LeftOut("sites", *each) for each in zip(REASONS, counts, strict=True)]

    def note(self, z: SiteScores, sites: Ints) -> str | None:
        """What a set of these sites lost. A repeated row is no loss."""
        if not self._codes[sites].any():
            return None
        notes: list[str | None] = []
        if len(unscored := self.having(NO_SCORE, sites)):
            count = f" ({len(unscored)} sites have none)" if len(unscored) > 1 else ""
            notes.append(f"Site {z.name(int(unscored[0]))} has no score{count}.")
        for reason in (OTHER_ALLELES, TOO_RARE):
            if len(lost := self.having(reason, sites)):
                notes += [left_out(z, lost, reason), COHORT_TEST if reason == TOO_RARE else None]
        return sentences(*notes)


def _strongest(z: SiteScores, sites: Ints) -> str:
    """A phrase that names the largest score of these sites."""
    best = int(sites[np.abs(z.values[sites]).argmax()])
    named = f"{z.name(best)}, with z = {z.values[best]:.3g}"
    return named if len(sites) == 1 else f"the strongest is {named}"


def left_out(z: SiteScores, sites: Ints, reason: str) -> str | None:
    """What to say of scores that were not tested."""
    return f"Left out {len(sites)} ({reason}): {_strongest(z, sites)}." if len(sites) else None


def without_ld(z: SiteScores, sites: Ints) -> str | None:
    """What to say of scores that were tested apart from the others."""
    if not len(sites):
        return None
    return f"Counted {len(sites)} without LD by Bonferroni's bound: {_strongest(z, sites)}."


def sentences(*notes: str | None) -> str | None:
    """As one note."""
    return " ".join(filter(None, notes)) or None


def _are_repeats(z: SiteScores) -> Bools:
    """The rows whose id, score and variant an earlier row has too."""
    found = np.zeros(len(z), np.bool_)
    if z.ids is None:
        return found
    keys = z.ids.hash().to_numpy() ^ z.values.view(np.uint64)
    ordered = np.sort(keys)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        rows = np.flatnonzero(np.isin(keys, repeated) & ~z.ids.is_in(NO_IDS).to_numpy())
        same = pl.DataFrame({"key": keys[rows]})
        same = same if z.variants is None else same.hstack(z.variants[rows])
        found[rows] = ~same.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()
    return found
