"""MAGMA's gene.loc: a gene, its chromosome, its start and its stop, counted from 1.

A strand and a symbol may follow.
"""

from __future__ import annotations

from rareweak.data import Regions
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, FileFormat, Selection
from rareweak.io.formats import region_table
from rareweak.io.formats.region_table import RegionColumns
from rareweak.io.tables import TextTable

_NAME = "magma_gene_loc"


def has_strands(table: TextTable) -> bool:
    """In the fifth column, where BED has a score."""
    return table.cells.width > 4 and bool(table.texts(4).is_in(["+", "-"]).all())


def of_table(dataset: Dataset, selection: Selection, table: TextTable) -> Regions:
    """The genes are named by their ids, or by their symbols if the column `symbol` is selected."""
    if table.cells.width < 4:
        raise InputError("it needs four columns: the gene, the chromosome, the start and the stop.")
    if selection.column and (selection.column != "symbol" or table.cells.width < 6):
        raise InputError("its only named column is `symbol`, the sixth, if it has one.")
    columns = RegionColumns(1, 2, 3, *((5, 0) if selection.column else (0, None)))
    first = 1 if selection.counted_from is None else selection.counted_from
    return region_table.of_columns(dataset, table, columns, first, _NAME)


def _regions(dataset: Dataset, selection: Selection) -> Regions:
    table = region_table.parse(dataset).table
    if table.header:
        return region_table.by_header(dataset, selection, table, 1)
    return of_table(dataset, selection, table)


FORMAT = FileFormat(name=_NAME, recognise=lambda start: start.suffix == ".loc", regions=_regions)
