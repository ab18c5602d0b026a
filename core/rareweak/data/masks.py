"""The sites of each set that each mask takes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Ints
from rareweak.data import Annotations, InputFile, LeftOut, Masks
from rareweak.data.messages import listing, quoted
from rareweak.data.origin import input_files
from rareweak.data.set_columns import SiteSet, columns_by_set, count_by_set, set_indices
from rareweak.data.site_lookup import locate
from rareweak.errors import invalid
from rareweak.lazy import pl

UNANNOTATED = "NULL"
"""regenie's category for a member without an annotation, which a mask may take."""


@dataclass(frozen=True)
class MaskedSets:
    """The sites of many sets, divided by masks. Each array has an entry for each set."""

    columns: dict[str, list[Ints]]
    """For each mask, the columns of each set, in increasing order."""
    absent: dict[str, Ints]
    """For each mask, the variants annotated for each set in its categories that the data lack."""
    unannotated: Ints
    """The columns of each set that have no annotation for it."""
    unknown_categories: list[str]
    """Those that a mask takes and no annotation has."""
    inputs: list[InputFile]
    """The account of the annotations and the masks, if they came from files."""


def in_masks(
    sets: Sequence[SiteSet],
    annotations: Annotations,
    masks: Masks,
    sites: Sequence[str] | pl.Series,
    variants: pl.DataFrame | None = None,
) -> MaskedSets:
    """Find the columns of each set that each mask takes.

    A column without an annotation for its set has the category NULL, as in regenie. It is an error
    if no annotation has any of a mask's categories, or has one only in another letter case.

    Parameters
    ----------
    sets : sequence of SiteSet
        All of a scan's sets at once, which is far quicker than one at a time.
    annotations : Annotations
        They are matched to `sets` by id, and to the columns as `named` matches members.
    masks : Masks
    sites : sequence of str
        The name of each column of the data.
    variants : DataFrame, optional
        Those of `Genotypes`, for annotations that name a position and alleles.

    Returns
    -------
    MaskedSets
        The columns by mask and set, and counts of all that was not used.

    Examples
    --------
    >>> import polars as pl
    >>> from rareweak import data, scans
    >>> table = pl.DataFrame({"set": "A", "site": ["rs1", "rs2"], "category": ["lof", "missense"]})
    >>> masks = data.Masks.parse("lof,missense;lof")
    >>> sets, sites = [scans.SiteSet("A", [0, 1, 2])], ["rs1", "rs2", "rs3"]
    >>> found = scans.in_masks(sets, data.Annotations(table), masks, sites)
    >>> found.columns["missense;lof"][0].tolist(), found.unannotated.tolist()
    ([0, 1], [1])
    """
    unknown = _unknown_categories(annotations, masks)
    ids = pl.DataFrame({"set": [each.id for each in sets], "index": np.arange(len(sets))})
    of_sets = annotations.table.join(ids, on="set").drop("set")
    located = locate(of_sets, sites, variants).drop("site")
    absent = located.filter(pl.col("column").is_null())
    columns = [np.asarray(each.sites, dtype=np.int64) for each in sets]
    pairs = pl.DataFrame({"index": set_indices(columns), "column": np.concatenate(columns)})
    joined = (
        pairs.unique()
        .with_columns(is_member=True)
        .join(located.drop_nulls("column"), on=("index", "column"), how="full", coalesce=True)
    )
    members = joined.drop_nulls("is_member")
    is_unannotated = members["category"].is_null()
    if is_unannotated.all():
        first = annotations.table.head(1).select(pl.format("{} in {}", "site", "set"))[:, 0]
        raise invalid(
            ("annotations",),
            f"match no site of any set. They start with {listing(first)}; the sets are "
            f"{listing(ids['set'][:3])}, and the sites {listing(sites[:3])}.",
        )
    category = pl.col("category").fill_null(UNANNOTATED)
    takes = {name: category.is_in(list(each)) for name, each in masks.categories.items()}
    unused = members.filter(~pl.any_horizontal(takes.values()))["category"]
    left_out = (
        LeftOut("annotations", "of no set in the scan", len(annotations.table) - len(of_sets)),
        LeftOut("annotations", "not in the data", len(absent)),
        LeftOut("annotations", "not members of their set", len(joined) - len(members)),
        LeftOut("members", "without an annotation", unused.null_count()),
        LeftOut("members", "in no mask", unused.count()),
    )
    lacking = LeftOut("categories", f"in no annotation: {listing(unknown)}", len(unknown))
    count = len(sets)
    return MaskedSets(
        columns={name: columns_by_set(members.filter(rule), count) for name, rule in takes.items()},
        absent={name: count_by_set(absent.filter(rule), count) for name, rule in takes.items()},
        unannotated=count_by_set(members.filter(is_unannotated), count),
        unknown_categories=unknown,
        inputs=input_files("annotations", annotations, *left_out)
        + input_files("masks", masks, lacking),
    )


def _unknown_categories(annotations: Annotations, masks: Masks) -> list[str]:
    """A file for one chromosome may lack a rare category, so one that is unknown is no error."""
    present = sorted(annotations.table["category"].unique())
    known, spellings = {*present, UNANNOTATED}, {each.lower() for each in present}
    unknown: dict[str, None] = {}
    is_any_known = any(known.intersection(each) for each in masks.categories.values())
    for name, categories in masks.categories.items():
        lacking = [each for each in categories if each not in known]
        if not is_any_known or any(each.lower() in spellings for each in lacking):
            raise invalid(
                ("masks",),
                f"has {listing(lacking)} in {quoted(name)}, which no annotation has. "
                f"The categories are {listing(present)}.",
            )
        unknown |= dict.fromkeys(lacking)
    return list(unknown)
