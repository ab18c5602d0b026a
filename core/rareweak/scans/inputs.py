"""From a scan's arguments to the names of its sites, and the columns of each set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rareweak.data import GeneSets, InputFile, LeftOut, Regions, SlidingWindows
from rareweak.data.messages import listing, quoted
from rareweak.data.origin import input_files
from rareweak.data.set_columns import SiteSet
from rareweak.errors import invalid, within
from rareweak.lazy import pl
from rareweak.scans.site_sets import in_regions, in_windows, named

Sets: TypeAlias = GeneSets | Regions | SlidingWindows | Mapping[str, ArrayLike] | Sequence[SiteSet]
"""A mapping gives the columns of each set, by its id."""

_PLACE = ("chromosome", "position")


class ResolvedSets(NamedTuple):
    """The columns of each set, and the account of the file that they came from."""

    sets: Sequence[SiteSet]
    inputs: list[InputFile]


def site_names(ids: pl.Series | None, sites: Sequence[str] | None, count: int) -> Any:
    """The data's own `ids`, or else the caller's names for its `count` sites, or else None."""
    if sites is None:
        return ids
    if ids is not None:
        raise invalid(("sites",), "is for data without names; the sets choose a scan's sites.")
    if len(sites) != count:
        raise invalid(("sites",), f"has {len(sites)} names, but the data have {count} sites.")
    return sites


def site_sets(
    sets: Sets,
    names: Any,
    count: int,
    variants: pl.DataFrame | None,
    left_out: pl.DataFrame | None = None,
) -> ResolvedSets:
    """Find each set among `count` sites. Sites without names are named 0, 1, 2 and so on.

    `left_out` has the `chromosome` and `position` of variants that are not among the sites. They
    count as absent members of the regions and windows that hold them.
    """
    if isinstance(sets, GeneSets):
        names = [str(site) for site in range(count)] if names is None else names
        return _by_name(sets, names, variants)
    if isinstance(sets, Regions | SlidingWindows):
        return _by_position(sets, variants, left_out)
    listed = [SiteSet(*item) for item in sets.items()] if isinstance(sets, Mapping) else sets
    return ResolvedSets(listed, [])


def _by_name(sets: GeneSets, names: Any, variants: pl.DataFrame | None) -> ResolvedSets:
    _require_descriptions(sets, names, variants)
    found = [
        SiteSet(each.id, each.sites, each.absent, *sets.places.get(each.id, ()))
        for each in named(sets.members, names, variants)
    ]
    members = [site for listed in list(sets.members.values())[:3] for site in listed[:1]]
    have = f"The sites have names such as {listing(names[:3])}, and the members {listing(members)}"
    absent = LeftOut("members", "not in the data", sum(each.absent for each in found))
    return ResolvedSets(found, input_files("sets", sets, absent, _empty(found, "sets", have)))


def _require_descriptions(sets: GeneSets, names: Any, variants: pl.DataFrame | None) -> None:
    """A file of sets that has no descriptions would lose each first member, if read as GMT."""
    seconds = {
        name: [cell] for name, cell in sets.descriptions.items() if cell not in sets.members[name]
    }
    for each in named(seconds, names, variants) if seconds else ():
        if not each.absent:
            raise invalid(
                ("sets",),
                f"has the site {quoted(seconds[each.id][0])} where GMT has the description of "
                f"{quoted(each.id)}. Give `format` as set_lines if it is a member, or else as gmt.",
            )


def _by_position(
    sets: Regions | SlidingWindows, variants: pl.DataFrame | None, left_out: pl.DataFrame | None
) -> ResolvedSets:
    argument = "regions" if isinstance(sets, Regions) else "windows"
    if variants is None or "position" not in variants.columns:
        raise invalid((argument,), "need positions, which PLINK, VCF and association files give.")
    places = variants.select(_PLACE)
    if left_out is not None:
        placed = left_out.select(_PLACE).filter(pl.col("position") > 0)
        places = pl.concat([places, placed], how="vertical_relaxed")
    chromosomes = places["chromosome"].fill_null("")
    genome = chromosomes, places["position"].fill_null(0).to_numpy()
    if isinstance(sets, Regions):
        found = in_regions(sets.spans, *genome)
        if sets.may_start_earlier:
            _require_same_sites(sets, found, genome, len(variants))
    else:
        found = within(argument, lambda: in_windows(*genome, sets.width, sets.step))
    if len(places) > len(variants):
        found = [_among_first(each, len(variants)) for each in found]
    have = f"The sites are on chromosomes {listing(chromosomes.unique(maintain_order=True))}"
    return ResolvedSets(found, input_files(argument, sets, _empty(found, argument, have)))


def _among_first(found: SiteSet, count: int) -> SiteSet:
    """With any column beyond the first `count` as an absent member."""
    columns = np.unique(found.sites)
    kept = columns[: columns.searchsorted(count)]
    return found._replace(sites=kept, absent=len(columns) - len(kept))


def _require_same_sites(sets: Regions, found: list[SiteSet], genome: Any, count: int) -> None:
    """Whether the file counts from 0 or from 1 must make no difference to any test."""
    earlier = [(name, on, max(start - 1, 1), end) for name, on, start, end in sets.spans]
    for each, other in zip(found, in_regions(earlier, *genome), strict=True):
        if (np.setdiff1d(other.sites, each.sites) < count).any():
            raise invalid(
                ("regions",),
                f"may count from 0, as BED does, or from 1; a site is in {quoted(each.id)} only "
                "if from 1. Say which with `counted_from`, or name a BED file .bed.",
            )


def _empty(found: list[SiteSet], argument: str, have: str) -> LeftOut:
    """The count of the sets that hold no site. It is an error if none holds any."""
    count = sum(not np.size(each.sites) for each in found)
    if count == len(found):
        raise invalid((argument,), f"hold none of the data's sites. {have}.")
    return LeftOut(argument, "hold no site of the data", count)
