"""Any other text, as a table.

Association results and MAF files are tables too, told apart by their headers once the table is
parsed. A service has stored them under this format's name.
"""

from __future__ import annotations

from rareweak.data import (
    LabelledMatrix,
    LabelledVector,
    Phenotype,
)
from rareweak.io.dataset import Contents, Dataset, FileFormat, Selection, first_names
from rareweak.io.formats import association, bed, maf, plink, set_table
from rareweak.io.tables import TextTable


def _parse(dataset: Dataset, column: str | None = None) -> TextTable:
    parsed: TextTable | None = dataset.parsed
    dataset.parsed = None
    if parsed is not None and column is None:
        return parsed
    headers = [*maf.HEADERS, *association.HEADERS, *filter(None, [column])]
    return TextTable.read(dataset.path, dataset.limit, headers)


def _describe(dataset: Dataset) -> Contents:
    table = dataset.parsed = _parse(dataset)
    if maf.is_maf(table):
        return maf.contents(dataset, table)
    shape = [table.cells.height, len(table.data_columns)]
    header = table.header and [table.header[column] for column in table.data_columns]
    return Contents(dataset.format.name, shape, first_names(table.ids), first_names(header))


def _matrix(dataset: Dataset, selection: Selection) -> LabelledMatrix:
    table = _parse(dataset)
    if maf.is_maf(table):
        return maf.mutations(dataset, table, selection.classes)
    return table.matrix(selection.without)


def _vector(dataset: Dataset, selection: Selection) -> LabelledVector:
    table = association.additive(_parse(dataset, selection.column))
    if association.is_association(table):
        return association.scores(table, selection.column)
    return table.vector(selection.column)


def _phenotype(dataset: Dataset, selection: Selection) -> Phenotype:
    table = _parse(dataset, selection.column)
    if table.header is None and table.cells.width == 6:
        return plink.phenotype(dataset.path, dataset.limit)
    column = table.column(selection.column)
    is_plink = table.find("iid") is not None or table.id_column == 1
    header = table.header[column] if table.header and selection.column else None
    return Phenotype(
        table.values(column), table.ids, is_plink, origin=dataset.origin({"value": header})
    )


FORMAT = FileFormat(
    name="table",
    recognise=lambda _start: True,
    matrix=_matrix,
    vector=_vector,
    phenotype=_phenotype,
    sets=set_table.sets,
    regions=bed.regions,
    describe=_describe,
)
