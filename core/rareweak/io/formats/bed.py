"""Regions in the Browser Extensible Data format. For PLINK's .bed, see `plink`."""

from __future__ import annotations

from rareweak.data import (
    Regions,
)
from rareweak.errors import InputError
from rareweak.io import layout, text
from rareweak.io.dataset import Dataset, FileFormat, Selection
from rareweak.io.formats import set_table
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_REGION_HEADERS = (
    ("chrom", "chr", "chromosome", "seqnames"),
    ("start", "chromstart", "begin"),
    ("end", "chromend", "stop"),
    ("name", "id", "gene", "gene_name", "symbol", "gene_id"),
)
_NOT_REGIONS = r"^(#|track\b|browser\b)"


def regions(dataset: Dataset, _selection: Selection) -> Regions:
    """Counted from 1 with both ends, where BED counts from 0."""
    lines = text.lines(dataset.path, dataset.limit).filter(
        ~pl.col("text").str.contains(_NOT_REGIONS)
    )
    table = TextTable(layout.find(lines, _REGION_HEADERS[0]))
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
    return Regions(list(zip(names, chromosomes, starts, ends, strict=True)))


FORMAT = FileFormat(
    name="regions",
    recognise=lambda start: start.suffix == ".bed",
    regions=regions,
    sets=set_table.sets,
)
