"""Whether two files give a variant the same alleles, in either order and on either strand."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Bools, Ints
from rareweak.lazy import pl

SAME, SWAPPED, FLIPPED, FLIPPED_AND_SWAPPED, CONTRADICTORY = range(5)
"""How the alleles fit, from the best fit to none. A flip is a change of strand."""

_UNKNOWN = -1
_FEW_FLIPS = 0.001


class AllelePairs:
    """The `counted` and `other` alleles of two lists of variants.

    An allele that is missing or is not spelled in bases, such as I or D, fits any.
    """

    def __init__(self, first: pl.DataFrame, second: pl.DataFrame) -> None:
        columns = [
            each.get_column(name, default=pl.repeat(None, len(each), dtype=pl.String, eager=True))
            for each in (first, second)
            for name in ("counted", "other")
        ]
        spelled = pl.concat(each.unique().cast(pl.String) for each in columns).unique().drop_nulls()
        bases = spelled.str.to_uppercase()
        opposite = bases.str.replace_many([*"ACGT"], [*"TGCA"]).str.reverse()
        ranks = pl.concat([bases, opposite]).rank("dense").to_numpy().reshape(2, -1)
        codes = np.where(
            bases.str.contains("^[ACGT]+$").to_numpy(), ranks.astype(np.int32), _UNKNOWN
        )
        plain, flipped = np.column_stack([codes, np.full(2, _UNKNOWN, np.int32)])
        places = [
            each.cast(pl.Enum(spelled)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
            for each in columns
        ]
        self._first = plain[places[0]], plain[places[1]]
        self._flipped = flipped[places[0]], flipped[places[1]]
        self._second = plain[places[2]], plain[places[3]]
        self._is_palindromic = flipped[places[2]] == self._second[1]

    def fits(self, firsts: Ints, seconds: Ints) -> NDArray[np.int8]:
        """Of each pair of variants."""
        counted, other = (each[seconds] for each in self._second)
        found = np.full(len(firsts), CONTRADICTORY, dtype=np.int8)
        for fit, strand in ((FLIPPED, self._flipped), (SAME, self._first)):
            one, two = (each.take(firsts) for each in strand)
            found[_agree(one, other) & _agree(two, counted)] = fit + SWAPPED
            found[_agree(one, counted) & _agree(two, other)] = fit
        return found

    def signs(self, firsts: Ints, seconds: Ints) -> NDArray[np.int8]:
        """Of pairs that fit: 1 if both count one allele, -1 if not, and 0 if that is not known.

        A/T and C/G read the same on both strands, so they are known only if the others show that
        the lists are on one strand.
        """
        fits = self.fits(firsts, seconds)
        is_known = self._first[0][firsts] != _UNKNOWN
        for allele in self._second:
            is_known &= allele[seconds] != _UNKNOWN
        if np.count_nonzero(fits >= FLIPPED) > _FEW_FLIPS * len(fits):
            is_known &= ~self._is_palindromic[seconds]
        return np.asarray((1 - 2 * (fits % 2)) * is_known, dtype=np.int8)


def _agree(one: NDArray[np.int32], other: NDArray[np.int32]) -> Bools:
    return np.asarray((one == other) | (one == _UNKNOWN) | (other == _UNKNOWN))
