"""The names of variants and of chromosomes."""

from __future__ import annotations

from collections.abc import Iterable

from rareweak.lazy import pl

_SPELLINGS = {"23": "X", "24": "Y", "26": "MT", "M": "MT", "X": "X", "Y": "Y", "MT": "MT"}


def variant_ids(variants: pl.DataFrame) -> pl.Series:
    """The column `id`, in which a variant without one is named by its place and its alleles."""
    made = pl.concat_str("chromosome", "position", "other", "counted", separator=":")
    is_named = pl.col("id").is_not_null() & (pl.col("id") != ".")
    return variants.select(pl.when(is_named).then("id").otherwise(made)).to_series()


def plain_chromosome(name: object) -> str:
    """One spelling for chr1 and 1, and for chrX, X and PLINK's 23."""
    text = str(name)
    text = text[3:] if text.lower().startswith("chr") else text
    return _SPELLINGS.get(text.upper(), text)


def sorted_chromosomes(names: Iterable[str]) -> list[str]:
    """The distinct names: the numbered ones in order, and then the rest."""
    return sorted(set(names), key=lambda name: (not name.isdigit(), name.zfill(9)))
