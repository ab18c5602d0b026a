"""The names of chromosomes, and when PLINK's numbers for the human ones apply."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak.arrays import Bools
from rareweak.lazy import pl

_PLINK_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
_PSEUDO_AUTOSOMAL = ("XY", "PAR1", "PAR2")
_LETTERS = ("X", "Y", "Z", "W", "MT", *_PSEUDO_AUTOSOMAL)
_NUMBER = re.compile(r"0*([0-9]{1,18})(?:[.,]0*)?")  # a spreadsheet may have written 1.0
_ONLY_ON_X = 3_000_000, 88_000_000  # in no human build does Y have a copy of these bases


class ChromosomeColumn:
    """The chromosome of each row of one file.

    PLINK writes the human X, Y, pseudo-autosomal regions and MT as 23 to 26. Many other species
    have autosomes with those numbers, so the codes apply only where nothing speaks against them.
    """

    def __init__(self, chromosomes: ArrayLike, positions: ArrayLike) -> None:
        spelled, self.codes = _factorized(chromosomes)
        self._names = [_plain(name) for name in spelled]
        seen = set(self._names)
        self.has_plink_codes = not (
            any(name.isdecimal() and int(name) > 26 for name in seen)
            or any({code, name} <= seen for code, name in _PLINK_CODES.items())
            or seen & {"Z", "W"}
            or ("25" in seen and self._is_25_an_autosome(np.asarray(positions)))
        )

    def names(self, other: ChromosomeColumn | None = None) -> list[str]:
        """The name that each of `codes` stands for, with the pseudo-autosomal regions on X.

        Two files that are to be matched must each be given as the `other` of the other.
        """
        return ["X" if name in _PSEUDO_AUTOSOMAL else name for name in self._decoded(other)]

    def is_on(self, *names: str) -> Bools:
        """Which rows are on these chromosomes. Here X is without its pseudo-autosomal regions."""
        found: Bools = np.isin(self._decoded(None), names)[self.codes]
        return found

    def _decoded(self, other: ChromosomeColumn | None) -> list[str]:
        is_human = self.has_plink_codes and (other is None or other.has_plink_codes)
        return [_PLINK_CODES.get(name, name) for name in self._names] if is_human else self._names

    def _is_25_an_autosome(self, positions: ArrayLike) -> bool:
        places = np.asarray(positions)[np.equal(self._names, "25")[self.codes]]
        return bool(np.mean((places > _ONLY_ON_X[0]) & (places < _ONLY_ON_X[1])) > 0.5)


def of_variants(variants: pl.DataFrame) -> ChromosomeColumn:
    """From the columns `chromosome` and `position`."""
    names = variants["chromosome"].fill_null("")
    return ChromosomeColumn(names, variants["position"].fill_null(0).to_numpy())


def sorted_chromosomes(names: Iterable[str]) -> list[str]:
    """The distinct names: the numbered ones in order, and then the rest."""
    return sorted(set(names), key=lambda name: (not name.isdigit(), name.zfill(9)))


def _factorized(chromosomes: ArrayLike) -> tuple[Iterable[object], NDArray[Any]]:
    """The distinct names, and the place of each row's among them."""
    if not hasattr(chromosomes, "rle"):
        return np.unique(np.asarray(chromosomes), return_inverse=True)
    # A polars series: millions of names would take far more memory as Python's strings.
    lengths, names = chromosomes.rle().struct.unnest()
    spelled, codes = np.unique(names.to_numpy().astype(str), return_inverse=True)
    return spelled, codes.astype(np.int32).repeat(lengths.to_numpy())


def _plain(name: object) -> str:
    """One spelling for chr1, 01 and 1.0, and for chrM and MT."""
    text = str(name)
    text = text[3:] if text.lower().startswith("chr") else text
    if number := _NUMBER.fullmatch(text):
        return number[1]
    letters = "MT" if text.upper() == "M" else text.upper()
    return letters if letters in _LETTERS else text
