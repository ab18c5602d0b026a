"""Gene sets as a table, with a row for each member of each set."""

from __future__ import annotations

from rareweak.data import (
    GeneSets,
)
from rareweak.data.messages import listing
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_SET_HEADERS = ("set", "set_id", "pathway", "term", "gene_set", "geneset", "gs_name", "group")
_MEMBER_HEADERS = ("symbol", "gene_symbol", "member", "members", "genes", "snps", "sites")
_VARIANT_HEADERS = ("snp", "rsid", "variant", "variant_id", "variantid", "marker")


def sets(dataset: Dataset, selection: Selection) -> GeneSets:
    """The set, and then the member or the selected column."""
    column = selection.column
    headers = [*_SET_HEADERS, *_MEMBER_HEADERS, *filter(None, [column])]
    table = TextTable.read(dataset.path, dataset.limit, headers)
    if table.cells.width < 2:
        raise InputError("it needs two columns: the set, and then the member.")
    variants = table.find(*_VARIANT_HEADERS)
    ids = table.find(*_SET_HEADERS) or int(variants == 0)
    members = table.column(column) if column else int(not ids) if variants is None else variants
    pairs = pl.DataFrame({"set": table.texts(ids), "member": table.texts(members)})
    if pairs["set"].has_nulls():
        raise InputError("a row has no set. Repeat the set's name on each of its rows.")
    names = pairs["set"].unique(maintain_order=True)
    alike = names.filter(names.str.normalize("NFKC").str.to_lowercase().is_duplicated())
    if len(alike):
        raise InputError(f"the sets {listing(alike)} differ only in their spelling.")
    grouped = pairs.drop_nulls().group_by("set", maintain_order=True).agg("member")
    return GeneSets(dict(grouped.iter_rows()))
