"""From a scan's arguments to the names of its sites, and the columns of each set."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from rareweak.data import GeneSets, Regions, SlidingWindows
from rareweak.data.messages import listing
from rareweak.errors import invalid, within
from rareweak.lazy import pl
from rareweak.scans.site_sets import SiteSet, in_regions, in_windows, named

Sets: TypeAlias = GeneSets | Regions | SlidingWindows | Mapping[str, ArrayLike] | Sequence[SiteSet]
"""A mapping gives the columns of each set, by its id."""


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
    sets: Sets, names: Any, count: int, variants: pl.DataFrame | None
) -> Sequence[SiteSet]:
    """Find each set among `count` sites. Sites without names are named 0, 1, 2 and so on."""
    if isinstance(sets, GeneSets):
        names = [str(site) for site in range(count)] if names is None else names
        have = f"The sites have names such as {listing(names[:3])}"
        return _not_all_empty(named(sets.members, names), "sets", have)
    if isinstance(sets, Regions | SlidingWindows):
        return _by_position(sets, variants)
    return [SiteSet(*item) for item in sets.items()] if isinstance(sets, Mapping) else sets


def _by_position(sets: Regions | SlidingWindows, variants: pl.DataFrame | None) -> list[SiteSet]:
    argument = "regions" if isinstance(sets, Regions) else "windows"
    if variants is None:
        raise invalid((argument,), "need positions, which PLINK, VCF and association files give.")
    chromosomes = variants["chromosome"].fill_null("")
    genome = chromosomes.to_numpy().astype(str), variants["position"].fill_null(0).to_numpy()
    if isinstance(sets, Regions):
        found = in_regions(sets.spans, *genome)
    else:
        found = within(argument, lambda: in_windows(*genome, sets.width, sets.step))
    have = f"The sites are on chromosomes {listing(chromosomes.unique(maintain_order=True))}"
    return _not_all_empty(found, argument, have)


def _not_all_empty(found: list[SiteSet], argument: str, have: str) -> list[SiteSet]:
    if not any(np.size(each.sites) for each in found):
        raise invalid((argument,), f"hold none of the data's sites. {have}.")
    return found
