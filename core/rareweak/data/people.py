"""Who the rows of a genotype file are."""

from __future__ import annotations

from rareweak.lazy import pl

_SEXES = {"1": 1, "m": 1, "male": 1, "2": 2, "f": 2, "female": 2}


def pedigree(
    family: pl.Series | None,
    ids: pl.Series,
    father: pl.Series | None = None,
    mother: pl.Series | None = None,
    sex: pl.Series | None = None,
) -> pl.DataFrame:
    """The frame for `Genotypes.people`, from those columns of text that a file has."""
    columns = {"family": family, "id": ids}
    for name, parent in (("father", father), ("mother", mother)):
        columns[name] = None if parent is None else parent.replace("0", None)
    if sex is not None:
        codes = sex.str.to_lowercase()
        columns["sex"] = codes.replace_strict(_SEXES, default=None, return_dtype=pl.Int8)
    return pl.DataFrame({name: each for name, each in columns.items() if each is not None})
