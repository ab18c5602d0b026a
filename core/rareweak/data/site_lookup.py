"""Finding the sites that a file names: by id, or else by position and alleles."""

from __future__ import annotations

from collections.abc import Sequence

from rareweak.data.chromosomes import ChromosomeColumn, of_variants
from rareweak.lazy import pl

_ALLELE = r"([ACGTNacgtn]+|\*|<[^>]+>)"
SPELLED_VARIANT = rf"([^:\s]+?)[:_-](\d{{1,12}})[:_-]{_ALLELE}[:_/-]{_ALLELE}"
"""1:55:A:G, the 1:55_A/G of SAIGE and EPACTS, 1_55_A_G, or gnomAD's 1-55-A-G."""

_SPELLED_PLACE = r"^((?:chr)?(?:\d{1,2}|X|Y|MT?)):(\d{1,12})(?:$|[:_])"
_KEY = ("chromosome", "position", "other", "counted")


def spelled_variants(ids: pl.Series) -> pl.DataFrame:
    """The `chromosome`, `position`, `other` and `counted` allele in each id, or else nulls."""
    parts = ids.str.extract_groups(f"^{SPELLED_VARIANT}$").struct.rename_fields(_KEY)
    return parts.struct.unnest().with_columns(pl.col("position").cast(pl.Int64))


def spelled_places(ids: pl.Series) -> pl.DataFrame:
    """The `chromosome` and `position` in each id, which may also be such as 1:55 or 1:55:SNP."""
    bare = ids.str.extract_groups(_SPELLED_PLACE).struct.rename_fields(_KEY[:2]).struct.unnest()
    bare, full = bare.with_columns(pl.col("position").cast(pl.Int64)), spelled_variants(ids)
    return full.select(pl.coalesce(name, bare[name]) for name in _KEY[:2])


def locate(
    wanted: pl.DataFrame, names: pl.Series | Sequence[str], variants: pl.DataFrame | None
) -> pl.DataFrame:
    """`wanted` with the `column` of the data that each `site` names, or null, in no fixed order.

    `names` and `variants` have a row for each column. A name that no column has is matched by the
    position and alleles that it spells, if it does. Several columns make several rows.
    """
    columns = pl.DataFrame({"site": pl.Series(names, dtype=pl.String)})
    columns = columns.with_columns(column=pl.int_range(pl.len(), dtype=pl.Int64))
    by_id = wanted.join(columns, on="site", how="left")
    others = by_id.filter(pl.col("column").is_null()).drop("column")
    sites = others.select(pl.col("site").unique())
    asked = sites.hstack(spelled_variants(sites["site"])).drop_nulls()
    if asked.is_empty():
        return by_id
    spelled = _by_alleles(asked, _known(columns, variants))
    return pl.concat([by_id.drop_nulls("column"), others.join(spelled, on="site", how="left")])


def _known(columns: pl.DataFrame, variants: pl.DataFrame | None) -> pl.DataFrame:
    """Each column's position and alleles, from the data or else from its own name."""
    if variants is None or not set(variants.columns) >= set(_KEY):
        variants = spelled_variants(columns["site"])
    return variants.select(_KEY).with_columns(columns["column"]).drop_nulls()


def _comparable(
    variants: pl.DataFrame, own: ChromosomeColumn, other: ChromosomeColumn
) -> pl.DataFrame:
    return variants.with_columns(
        pl.Series("chromosome", own.names(other), dtype=pl.String).gather(own.codes),
        pl.col("position").cast(pl.Int64),
        pl.col("other", "counted").cast(pl.String).str.to_uppercase(),
    )


def _by_alleles(asked: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """PLINK 1 does not keep which allele is REF, so a substitution matches in either order.

    An indel does not: A:AT and AT:A are an insertion and a deletion.
    """
    first, second = of_variants(asked), of_variants(known)
    asked, known = _comparable(asked, first, second), _comparable(known, second, first)
    exact = asked.join(known, on=_KEY).select("site", "column")
    rest = asked.join(exact, on="site", how="anti").filter(
        pl.col("other").str.len_bytes() == pl.col("counted").str.len_bytes()
    )
    swapped = rest.rename({"other": "counted", "counted": "other"}).join(known, on=_KEY)
    return pl.concat([exact, swapped.select("site", "column")])
