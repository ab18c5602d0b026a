"""Joining summary statistics to a panel of genotypes, and placing them on the genome."""

from __future__ import annotations

import dataclasses
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from rareweak.arrays import Bools
from rareweak.data import joins
from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes
from rareweak.data.messages import listing
from rareweak.data.site_lookup import spelled_places, spelled_variants
from rareweak.data.variant_matching import VariantMatch, match_variants
from rareweak.data.vectors import SiteScores
from rareweak.errors import invalid
from rareweak.lazy import pl

Positions: TypeAlias = Literal["z", "panel"]

_PLACE, _ALLELES = ("chromosome", "position"), ("counted", "other")


class JoinedPanel(NamedTuple):
    """A panel, and where each score is in it."""

    panel: Genotypes
    match: VariantMatch
    join: Join
    z: SiteScores
    """With the ids, places and alleles that only the panel has."""


def join_panel(
    z: SiteScores, panel: Any, positions: Positions | None, is_used: Bools
) -> JoinedPanel:
    """Scores without ids are named 0, 1, 2 and so on; a panel without ids is in their order.

    The scores' places are those of their own file, unless `positions` says otherwise.
    """
    genotypes, count = Genotypes.of(panel, "panel"), len(z)
    if genotypes.row_ids is not None or genotypes.column_ids is not None:
        ids = pl.Series(np.arange(count)).cast(pl.String) if z.ids is None else z.ids
        axes = genotypes.column_ids, genotypes.row_ids
        if genotypes.variants is None and joins.is_turned(ids, *axes):
            genotypes = genotypes.transposed()
    if genotypes.column_ids is None:
        if genotypes.shape[1] != count:
            raise invalid(("panel",), f"has {genotypes.shape[1]} sites, but z has {count}.")
        join = joins.by_position("z", "panel", count)
        return JoinedPanel(genotypes, _in_order(count), join, z)
    own, theirs = _described(ids, z.variants), _described(genotypes.column_ids, genotypes.variants)
    is_placed = "position" in own.columns
    own = own if is_placed else _with_what_ids_spell(own, theirs["id"])
    match = match_variants(own, theirs, is_used)
    join = report("panel", own, theirs, match)
    if z.variants is None or "counted" not in z.variants.columns:
        # Where neither side names alleles, the caller has aligned them.
        match = match._replace(signs=np.full(count, genotypes.variants is None, np.int8))
    if z.lacks_sign is not None:
        match = match._replace(signs=match.signs * ~z.lacks_sign)
    if genotypes.variants is not None:
        keeps_places = is_placed and positions != "panel"
        z = dataclasses.replace(z, variants=_variants(own, genotypes, match, keeps_places))
    if is_placed and z.origin and "id" not in z.origin.columns:
        named = theirs["id"].gather(pl.Series(match.columns).replace(-1, None))
        z = dataclasses.replace(z, ids=named.fill_null(ids))
    return JoinedPanel(genotypes, match, join, z)


def report(name: str, own: pl.DataFrame, theirs: pl.DataFrame, match: VariantMatch) -> Join:
    """The account of matching z with the argument `name`. It is an error if nothing matched."""
    if not ((match.namesakes >= 0) & ~match.is_contradicted).any():
        raise invalid((name,), _no_match(own, theirs, match))
    is_matched, is_taken = match.columns >= 0, np.zeros(len(theirs), np.bool_)
    is_taken[match.columns[is_matched]] = True
    by_id = 2 * match.by_position <= np.count_nonzero(is_matched)
    sides = (own["id"], pl.Series(is_matched)), (theirs["id"], pl.Series(is_taken))
    return joins.report("z", name, "id" if by_id else "variant", *sides)


def _in_order(count: int) -> VariantMatch:
    columns = np.arange(count)
    return VariantMatch(
        columns, np.ones(count, np.int8), columns, np.zeros(count, np.bool_), 0, False
    )


def _described(ids: pl.Series, variants: pl.DataFrame | None) -> pl.DataFrame:
    return pl.DataFrame({"id": ids}) if variants is None else variants.with_columns(id=ids)


def _with_what_ids_spell(own: pl.DataFrame, known: pl.Series) -> pl.DataFrame:
    """Where an id that is not `known` gives a position, as 1:55:A:G and 1:55 do."""
    if not own["id"].str.contains("[:_-]").any():
        return own
    ids = own["id"].set(pl.Series(joins.among(own["id"], known)), None)
    own = own.with_columns(spelled_places(ids))
    return own if "counted" in own.columns else own.hstack(spelled_variants(ids)[list(_ALLELES)])


def _no_match(own: pl.DataFrame, theirs: pl.DataFrame, match: VariantMatch) -> str:
    if match.is_contradicted.any():
        return "has other alleles than z at every variant that both have."
    what = "ids or positions" if {*own.columns} & {*theirs.columns} >= {*_PLACE} else "ids"
    return (
        f"has none of the {what} of z: it has {listing(theirs['id'][:3])}, "
        f"and z has {listing(own['id'][:3])}."
    )


def _variants(
    own: pl.DataFrame, panel: Genotypes, match: VariantMatch, keeps_places: bool
) -> pl.DataFrame:
    """What the scores' own file does not say comes from the panel."""
    assert panel.variants is not None
    if keeps_places and "counted" in own.columns:
        return own.drop("id")
    theirs = panel.variants.select(pl.all().gather(pl.Series(match.namesakes).replace(-1, None)))
    alleles = _first_known(_ALLELES, [own, theirs])
    if keeps_places:
        return own.select(_PLACE).hstack(alleles)
    sources = [theirs] if match.builds_differ else [theirs, own]
    if (skipped := panel.left_out_variants) is not None and len(skipped):
        known = skipped.unique("id", keep="first")
        sources.append(own.select("id").join(known, on="id", how="left", maintain_order="left"))
    return _first_known(_PLACE, sources).hstack(alleles)


def _first_known(names: tuple[str, str], sources: list[pl.DataFrame]) -> pl.DataFrame:
    """Each cell of these columns, from the first source that has it."""
    having = [
        each.select(names).cast({pl.Categorical: pl.String}) for each in sources if names[0] in each
    ]
    return pl.select(pl.coalesce(each[name] for each in having) for name in names)
