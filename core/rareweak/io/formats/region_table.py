"""Regions as a table whose header names its columns, and what all tables of regions share."""

from __future__ import annotations

import dataclasses
import re
from typing import NamedTuple

from rareweak.data import LeftOut, Regions
from rareweak.errors import InputError
from rareweak.io import layout, text
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_CHROMOSOMES = (
    *("chrom", "chr", "chromosome", "seqnames", "seqname", "seqid", "contig"),
    *("chromosome_name", "chromosome/scaffold name", "chromosome name"),
)
_STARTS_FROM_0 = ("chromstart", "txstart")
_STARTS_FROM_1 = ("gene start (bp)", "start_position")
_STARTS = (*_STARTS_FROM_0, *_STARTS_FROM_1, "start", "begin", "gene_start")
_ENDS = ("chromend", "txend", "gene end (bp)", "end_position", "end", "stop", "gene_end")
_NAMES = (
    *("name", "id", "gene", "gene_name", "symbol", "gene_symbol"),
    *("gene name", "external_gene_name", "hgnc_symbol", "hgnc symbol"),
    *("genename", "genesymbol", "gene symbol", "hugo_symbol", "region", "region_id", "locus"),
)
_GENE_IDS = ("gene_id", "gene stable id", "ensembl_gene_id", "ensgid", "geneid")

_BED_SETTINGS = r"^(track\s+\w+=|browser\s)"
_SPACED_ROW = r"^\S+ +\d+ +\d+( [^\t]*)?$"
_UCSC_PREFIX = r"\b\w+\.\w+\.(\w+)"  # as in hg38.knownGene.chrom
_TOP = 200


class RegionColumns(NamedTuple):
    """The place of each column, counted from 0."""

    chromosome: int
    start: int
    end: int
    name: int | None
    gene_id: int | None = None
    """It tells apart the genes that share a name."""


class RegionText(NamedTuple):
    """A file of regions, cut into cells."""

    table: TextTable
    """It has a header only if that names the chromosome, the start and the end."""
    titles: list[str]
    """The lines above the table that are not comments."""
    has_bed_settings: bool
    """A `track` or `browser` line."""
    has_sam_header: bool
    """As Picard's interval list has."""


def is_header(line: str) -> bool:
    """Whether a line names a chromosome, a start and an end."""
    line = re.sub(_UCSC_PREFIX, r"\1", line)
    separators = r"[\t,;]" if re.search(r"[\t,;]", line) else r"\s"
    cells = {layout.plain(cell.strip(' "')).strip() for cell in re.split(separators, line)}
    return all(cells.intersection(names) for names in (_CHROMOSOMES, _STARTS, _ENDS))


def parse(dataset: Dataset) -> RegionText:
    """Only known names make a header, and a line with a position is never a title."""
    lines = text.lines(dataset.path, dataset.limit)
    is_setting = lines["text"].str.contains(_BED_SETTINGS)
    is_sam = lines["text"].str.contains("^@(HD|SQ|RG|PG|CO)\t")
    lines = lines.filter(~is_setting & ~is_sam)
    top = next((k for k, line in enumerate(lines["text"][:_TOP]) if is_header(line)), None)
    is_comment = pl.col("text").str.contains('^"?#')
    if top is not None:
        short = pl.col("text").str.replace_all(_UCSC_PREFIX, "$1")
        header = lines[top].with_columns(short.str.replace(r"^#+\s*", "#"))
        body = pl.concat([header, lines[top + 1 :].filter(~is_comment)])
        titles = lines[:top].filter(~is_comment)["text"].to_list()
    else:
        # BED may part its cells by spaces on one line and by tabs on the next.
        tabbed = pl.when(pl.col("text").str.contains(_SPACED_ROW)).then(_tabs_for_spaces())
        body = lines.filter(~is_comment).with_columns(tabbed.otherwise("text"))
        has_tabs = body["text"].str.contains("\t", literal=True)
        is_row = body["text"].str.contains(r'[\s,;]"?\d') & (has_tabs | (not has_tabs.any()))
        if not is_row.any():
            raise InputError("it has no positions. If it lists members, give it as `sets`.")
        first = int(is_row.arg_true()[0])
        titles, body = body["text"][:first].to_list(), body[first:]
    if re.match(r"\S+ +\d+ +\d+ ", body["text"][-1]):  # the commas of BED12 part no cells
        body = body.with_columns(_tabs_for_spaces())
    table = TextTable(layout.find(body, None if top is None else _CHROMOSOMES))
    return RegionText(table, titles, is_setting.any(), is_sam.any())


def _tabs_for_spaces() -> pl.Expr:
    return pl.col("text").str.strip_chars().str.replace_all(" +", "\t")


def by_header(
    dataset: Dataset, selection: Selection, table: TextTable, counted_from: int | None
) -> Regions:
    """`counted_from` is what the file's format says, if it says anything."""
    chromosome, start, end = (table.find(*names) for names in (_CHROMOSOMES, _STARTS, _ENDS))
    assert table.header and chromosome is not None and start is not None and end is not None
    name, gene_id = table.find(*_NAMES, *_GENE_IDS), table.find(*_GENE_IDS)
    if selection.column:
        name = table.column(selection.column)
    start_name = table.header[start]
    headed = {**dict.fromkeys(_STARTS_FROM_0, 0), **dict.fromkeys(_STARTS_FROM_1, 1)}
    said = {counted_from, headed.get(layout.plain(start_name))} - {None}
    if selection.counted_from is not None:
        said = {selection.counted_from}
    if len(said) > 1:
        raise InputError(
            f"its name and its header {start_name} disagree on whether it counts from 0 or from 1. "
            "Say which with `counted_from`."
        )
    is_like_bed = table.header[chromosome].startswith("#") or (table.positions(start) == 0).any()
    first = next(iter(said), None)
    columns = RegionColumns(chromosome, start, end, name, gene_id)
    found = of_columns(dataset, table, columns, int(not is_like_bed) if first is None else first)
    return dataclasses.replace(found, may_start_earlier=first is None and is_like_bed)


def share_fitting(table: TextTable, start: int) -> float:
    """The share of rows in which this column and the next could be a start and an end."""
    if table.cells.width < start + 2:
        return 0
    starts, ends = (table.texts(k).cast(pl.Float64, strict=False) for k in (start, start + 1))
    return float((starts <= ends).sum()) / len(starts)


def of_columns(
    dataset: Dataset,
    table: TextTable,
    columns: RegionColumns,
    counted_from: int,
    format_name: str | None = None,
) -> Regions:
    """A region for each row. One without a name is named by its place."""
    starts, ends = table.positions(columns.start), table.positions(columns.end)
    if (ends < starts).any():
        raise InputError(f"region {(ends < starts).arg_true()[0] + 1} ends before it starts.")
    starts, chromosomes = starts + 1 - counted_from, table.texts(columns.chromosome).fill_null("")
    if (chromosomes == "").any():
        raise InputError(f"region {(chromosomes == '').arg_true()[0] + 1} has no chromosome.")
    places = chromosomes + ":" + starts.cast(pl.String) + "-" + ends.cast(pl.String)
    names, ids = (
        places if column is None else table.texts(column).replace([*layout.NO_NAME, "+", ""], None)
        for column in (columns.name, columns.gene_id)
    )
    if columns.gene_id is not None:
        names = distinct_names(names, ids.fill_null(places))
    roles = ("chromosome", f"start_from_{counted_from}", "end", "name", "gene_id")
    used = {
        role: heading(table, column)
        for role, column in zip(roles, columns, strict=True)
        if column is not None
    }
    spans = list(zip(names.fill_null(places), chromosomes, starts, ends, strict=True))
    return Regions(spans, origin=dataset.origin(used, format_name=format_name))


def heading(table: TextTable, column: int) -> str:
    """A column, as `inputs` names it."""
    return table.header[column] if table.header else f"column {column + 1}"


def distinct_names(names: pl.Series, ids: pl.Series) -> pl.Series:
    """The names, with name:id for one that several ids share, and the id for one that is null."""
    is_shared = pl.col("id").n_unique().over("name") > 1
    longer = pl.when(is_shared).then(pl.concat_str("name", "id", separator=":")).otherwise("name")
    return pl.DataFrame({"name": names, "id": ids}).select(longer.fill_null(pl.col("id")))[:, 0]


def with_titles(regions: Regions, titles: list[str]) -> Regions:
    """With the lines above the table counted as left out."""
    assert regions.origin
    left_out = LeftOut("rows", "above the first region", len(titles))
    return dataclasses.replace(regions, origin=regions.origin.leaving_out(left_out))
