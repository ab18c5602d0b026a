"""Gene sets, as GMT or in two columns, and regions, as BED."""

import re
from pathlib import Path

import polars as pl

from rareweak import InputError
from rareweak_service.readers import layout, text
from rareweak_service.readers.data import listing, quoted
from rareweak_service.readers.tables import Table

_SET_HEADERS = ("set", "set_id", "pathway", "term", "gene_set", "geneset", "gs_name", "group")
_MEMBER_HEADERS = ("symbol", "gene_symbol", "member", "members", "genes", "snps", "sites")
_VARIANT_HEADERS = ("snp", "rsid", "variant", "variant_id", "variantid", "marker")
_REGION_HEADERS = (
    ("chrom", "chr", "chromosome", "seqnames"),
    ("start", "chromstart", "begin"),
    ("end", "chromend", "stop"),
    ("name", "id", "gene", "gene_name", "symbol", "gene_id"),
)
_NOT_REGIONS = r"^(#|track\b|browser\b)"


def looks_like_gmt(start: str) -> bool:
    """For a file whose name says nothing: its lines differ in length, or describe themselves."""
    rows = [
        line.rstrip().split("\t") for line in start.splitlines()[:-1] or [start] if line.strip()
    ]
    if not rows or any(len(row) < 3 or layout.is_number(row[2]) for row in rows):
        return False
    return len({len(row) for row in rows}) > 2 or all(re.match("(?i)http|na$", r[1]) for r in rows)


def gmt(path: Path, limit: int) -> dict[str, list[str]]:
    """A line for each set: its name, a description, and its members, with tabs between."""
    members: dict[str, list[str]] = {}
    for number, line in text.lines(path, limit).iter_rows():
        if line.startswith("#"):
            continue
        name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
        if not (name and rest):
            raise InputError(f"line {number} is not a name, a description and members, with tabs.")
        if name in members:
            raise InputError(f"line {number} names the set {quoted(name)} a second time.")
        members[name] = list(filter(None, rest[1:]))
    return members


def two_columns(path: Path, limit: int, column: str | None) -> dict[str, list[str]]:
    """A row for each member: the set, and then the member or the named `column`."""
    table = Table.read(path, limit, [*_SET_HEADERS, *_MEMBER_HEADERS, *filter(None, [column])])
    if table.cells.width < 2:
        raise InputError("it needs two columns: the set, and then the member.")
    variants = table.find(*_VARIANT_HEADERS)
    sets = table.find(*_SET_HEADERS) or int(variants == 0)
    members = table.column(column) if column else int(not sets) if variants is None else variants
    pairs = pl.DataFrame({"set": table.texts(sets), "member": table.texts(members)})
    if pairs["set"].has_nulls():
        raise InputError("a row has no set. Repeat the set's name on each of its rows.")
    names = pairs["set"].unique(maintain_order=True)
    alike = names.filter(names.str.normalize("NFKC").str.to_lowercase().is_duplicated())
    if len(alike):
        raise InputError(f"the sets {listing(alike)} differ only in their spelling.")
    return dict(pairs.drop_nulls().group_by("set", maintain_order=True).agg("member").iter_rows())


def regions(path: Path, limit: int) -> list[tuple[str, str, int, int]]:
    """(id, chromosome, start, end), counted from 1 with both ends, where BED counts from 0."""
    lines = text.lines(path, limit).filter(~pl.col("text").str.contains(_NOT_REGIONS))
    table = Table(layout.find(lines, _REGION_HEADERS[0]))
    chromosome, start, end, name = (table.find(*names) for names in _REGION_HEADERS)
    if chromosome is None or start is None or end is None:
        chromosome, start, end, name = 0, 1, 2, 3 if table.cells.width > 3 else None
    if table.cells.width < 3:
        raise InputError("it needs three columns: the chromosome, the start and the end.")
    chromosomes = table.texts(chromosome).fill_null("")
    starts, ends = table.positions(start) + 1, table.positions(end)
    if (ends < starts - 1).any():
        raise InputError(f"region {(ends < starts - 1).arg_true()[0] + 1} ends before it starts.")
    names = chromosomes + ":" + starts.cast(pl.String) + "-" + ends.cast(pl.String)
    if name is not None:
        names = table.texts(name).replace([".", "+", "-"], None).fill_null(names)
    return list(zip(names, chromosomes, starts, ends, strict=True))
