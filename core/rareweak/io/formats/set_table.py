"""Gene sets as a table, with a row for each member of each set."""

from __future__ import annotations

import dataclasses
import re

from rareweak.data import GeneSets, LeftOut
from rareweak.data.messages import listing
from rareweak.errors import InputError
from rareweak.io import layout, text, words
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.formats import region_table
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_GROUP_HEADERS = ("set", "set_id", "pathway", "term", "gene_set", "geneset", "gs_name", "group")
_GENE_HEADERS = (
    *("gene", "gene_name", "gene_id", "symbol", "gene_symbol", "genes"),
    *("genename", "gene.refgene", "hugo_symbol", "hgnc_symbol"),
)
_MEMBER_HEADERS = ("member", "members", "snps", "sites", "site")
SET_HEADERS = (*_GROUP_HEADERS, *_GENE_HEADERS)
VARIANT_HEADERS = (
    *("snp", "rsid", "variant", "variant_id", "variantid", "marker", "snp_id", "snpid"),
    *("rs_id", "markerid", "marker_id", "markername", "uploaded_variation"),
)
_OF_A_SITE = ("chr", "chrom", "chromosome", "pos", "position", "bp", "location")

_TOP = 40
_REGION = re.compile(r"([^\s,;]+[\s,;]+){1,2}\d+[\s,;]+\d+([\s,;]|$)")


def sets(dataset: Dataset, selection: Selection) -> GeneSets:
    """The set, and then the member or the selected column."""
    table, titles = _parse(dataset, selection)
    variants = table.find(*VARIANT_HEADERS)
    ids = table.find(*_GROUP_HEADERS)
    if ids is None and variants is not None:
        ids = table.find(*_GENE_HEADERS)
    if selection.column:
        members = table.column(selection.column)
    else:
        named = table.find(*VARIANT_HEADERS, *_MEMBER_HEADERS)
        if named is None and ids is not None:
            named = table.find(*_GENE_HEADERS)
        members = int(not ids) if named is None else named
    if ids is None:
        ids = int(members == 0)
        _require_sets_column(table, ids)
    pairs = pl.DataFrame({"set": table.texts(ids), "site": table.texts(members)})
    if pairs["set"].has_nulls():
        raise InputError("a row has no set. Repeat the set's name on each of its rows.")
    is_in_no_set = pairs["set"].is_in(layout.NO_NAME)
    pairs = _one_member_to_a_row(pairs.filter(~is_in_no_set))
    names = pairs["set"].unique(maintain_order=True)
    alike = names.filter(names.str.normalize("NFKC").str.to_lowercase().is_duplicated())
    if len(alike):
        raise InputError(f"the sets {listing(alike)} differ only in their spelling.")
    used = {
        role: region_table.heading(table, column)
        for role, column in (("set", ids), ("site", members))
    }
    left_out = (
        LeftOut("rows", "above the first set", titles),
        LeftOut("rows", "in no set", int(is_in_no_set.sum())),
        LeftOut("rows", "without a member", pairs["site"].null_count()),
    )
    return dataclasses.replace(words.members_by_row(pairs), origin=dataset.origin(used, left_out))


def _require_sets_column(table: TextTable, column: int) -> None:
    """Where only its place speaks for a column, its header must not speak against it."""
    if table.header and table.width > 2 and table.names[column] in _OF_A_SITE:
        raise InputError(
            f"its header, {listing(table.header)}, does not show which column has the sets. "
            "Head that column `set`."
        )


def _one_member_to_a_row(pairs: pl.DataFrame) -> pl.DataFrame:
    if not pairs["site"].str.contains(",", literal=True).any():
        return pairs
    members = pl.col("site").map_elements(words.members_in, pl.List(pl.String))
    return pairs.with_columns(members).explode("site")


def _parse(dataset: Dataset, selection: Selection) -> tuple[TextTable, int]:
    """The table, and the number of title lines above it."""
    lines = text.lines(dataset.path, dataset.limit).filter(~pl.col("text").str.contains("^#[# ]"))
    top = lines["text"][:_TOP].to_list()
    separator = next((each for each in "\t;," if top and each in top[-1]), None)
    rows = [[cell.strip(' "') for cell in line.split(separator)] for line in top]
    first = next((k for k, row in enumerate(rows) if sum(map(bool, row)) > 1), None)
    if first is None:
        raise InputError("it needs two columns: the set, and then the member.")
    names_members = {*VARIANT_HEADERS, *_MEMBER_HEADERS} & set(map(layout.plain, rows[first]))
    if not (selection.format or selection.column or names_members) and _are_regions(top[first:]):
        raise InputError("it holds regions, where sets are needed. Give it as `regions`.")
    headers = _known_headers(rows[first:], selection.column)
    table = TextTable(layout.find(lines[first:], headers or None))
    is_wide = not (table.header or selection.format) and table.cells.width > 2
    if is_wide and table.texts(0).is_unique().all():
        raise InputError(
            f"it has {table.cells.width} columns and no known header. Say what they are with "
            "`format`: set_lines (a set and its members), gmt (a set, a description and members), "
            "regenie_annotations (a variant, a set and a category) or table (a set and one member)."
        )
    return table, first


def _are_regions(lines: list[str]) -> bool:
    if region_table.is_header(lines[0]):
        return True
    return all(
        _REGION.match(line) or line.startswith(("#", "track ", "browser ")) for line in lines
    )


def _known_headers(rows: list[list[str]], column: str | None) -> tuple[str, ...]:
    """Those in the first row. It has none if it names a variant, or a set that comes again."""
    if any(map(words.is_variant_id, rows[0])) or any(row[0] == rows[0][0] for row in rows[1:]):
        return ()
    known = (*SET_HEADERS, *_MEMBER_HEADERS, *VARIANT_HEADERS, layout.plain(column or "set"))
    names = map(layout.plain, rows[0])
    return tuple(name for name in names if name in known or layout.names_ids(name))
