"""Regions in the Browser Extensible Data format. For PLINK's .bed, see `plink`."""

from __future__ import annotations

import dataclasses

from rareweak.data import Regions
from rareweak.data.messages import quoted
from rareweak.errors import InputError
from rareweak.io.dataset import Contents, Dataset, FileFormat, Selection, first_names
from rareweak.io.formats import magma_gene_loc, region_table, set_table
from rareweak.io.formats.region_table import RegionColumns, RegionText
from rareweak.io.tables import TextTable

_NAME = "regions"
_NUMBERS = r"^\d{1,12}(,\d{1,12})*,?$"


def regions(dataset: Dataset, selection: Selection) -> Regions:
    """Of a .bed, or of a table that may be one. They are counted from 1, with both ends."""
    parsed = region_table.parse(dataset)
    table, is_bed = parsed.table, dataset.format.name == _NAME or parsed.has_bed_settings
    if table.header:
        found = region_table.by_header(dataset, selection, table, 0 if is_bed else None)
        blocks = table.find("blocksizes"), table.find("blockstarts", "chromstarts")
        if blocks[0] is not None and blocks[1] is not None:
            found = _in_blocks(found, table, blocks[0], blocks[1])
    elif parsed.has_sam_header and table.cells.width == 5:
        first = 1 if selection.counted_from is None else selection.counted_from
        columns = RegionColumns(0, 1, 2, 4)
        found = region_table.of_columns(dataset, table, columns, first, "interval_list")
    elif not selection.format and _is_gene_loc(parsed, is_bed):
        found = magma_gene_loc.of_table(dataset, selection, table)
    else:
        found = _by_place(dataset, selection, table, is_bed)
    if not dataset.has_name:  # so the lack of .bed says nothing
        found = dataclasses.replace(found, may_start_earlier=False)
    return region_table.with_titles(found, parsed.titles)


def _is_gene_loc(parsed: RegionText, is_bed: bool) -> bool:
    """Or else BED, for a table without a known header. It is refused if it could be either."""
    table, advice = parsed.table, "Say which with `format`: bed or magma_gene_loc."
    if parsed.titles and not is_bed and len(parsed.titles[-1].split("\t")) == table.cells.width:
        raise InputError(
            f"its header, {quoted(parsed.titles[-1])}, does not name the columns chrom, start and "
            f"end. Rename them, or give their order with `format`: bed or magma_gene_loc."
        )
    if region_table.share_fitting(table, 2) < 0.5:  # a faulty row must not make it BED
        return False
    has_strands = magma_gene_loc.has_strands(table)
    if region_table.share_fitting(table, 1) < 1:
        # With a name of .bed, one faulty row is likelier than another format.
        return has_strands or not is_bed
    if is_bed != has_strands:
        return has_strands
    raise InputError(f"its first column may be chromosomes, as in BED, or genes. {advice}")


def _by_place(dataset: Dataset, selection: Selection, table: TextTable, is_bed: bool) -> Regions:
    if table.cells.width < 3:
        raise InputError(
            "it needs three columns: the chromosome, the start and the end. "
            "If it lists members, give it as `sets`."
        )
    if selection.column:
        raise InputError(f"it has no header, so no column named {quoted(selection.column)}.")
    columns = RegionColumns(0, 1, 2, 3 if table.cells.width > 3 else None)
    found = region_table.of_columns(dataset, table, columns, selection.counted_from or 0, "bed")
    if _has_blocks(table):
        return _in_blocks(found, table, 10, 11)
    is_known = is_bed or selection.counted_from is not None or (table.positions(1) == 0).any()
    return dataclasses.replace(found, may_start_earlier=not is_known)


def _has_blocks(table: TextTable) -> bool:
    """Twelve columns may also be fewer of BED, followed by the user's own."""
    if table.cells.width < 12 or not table.texts(5).is_in(["+", "-", "."]).all():
        return False
    return all(table.texts(column).str.contains(_NUMBERS).any() for column in (9, 10, 11))


def _in_blocks(found: Regions, table: TextTable, sizes: int, offsets: int) -> Regions:
    """Each region as its blocks, such as a transcript's exons."""
    lists = (
        table.texts(k).str.extract(_NUMBERS, 0).str.extract_all(r"\d+") for k in (sizes, offsets)
    )
    spans: list[tuple[str, str, int, int]] = []
    for row, (span, lengths, skips) in enumerate(zip(found.spans, *lists, strict=True), 1):
        name, chromosome, start, end = span
        is_even = lengths is not None and skips is not None and len(lengths) == len(skips)
        pairs = zip(map(int, skips), map(int, lengths), strict=True) if is_even else ()
        blocks = [(start + skip, start + skip + length - 1) for skip, length in pairs]
        if not blocks or max(last for _, last in blocks) > end:
            raise InputError(f"the blocks of region {row} are not sizes and starts within it.")
        spans += [(name, chromosome, *block) for block in blocks]
    return dataclasses.replace(found, spans=spans)


def _describe(dataset: Dataset) -> Contents:
    """What is ambiguous is left to the request, which has options for it."""
    found = regions(dataset, Selection(format="bed", counted_from=0))
    ids = list(dict.fromkeys(span[0] for span in found.spans))
    return Contents(_NAME, [len(ids)], first_names(ids))


FORMAT = FileFormat(
    name=_NAME,
    recognise=lambda start: start.suffix == ".bed",
    regions=regions,
    sets=set_table.sets,
    describe=_describe,
)
