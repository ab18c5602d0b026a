"""The names of variants."""

from __future__ import annotations

from rareweak.lazy import pl


def variant_ids(variants: pl.DataFrame) -> pl.Series:
    """The column `id`, in which a variant without one is named by its place and its alleles."""
    made = pl.concat_str("chromosome", "position", "other", "counted", separator=":")
    is_named = pl.col("id").is_not_null() & (pl.col("id") != ".")
    return variants.select(pl.when(is_named).then("id").otherwise(made)).to_series()
