"""Any other text, as a table.

Association results and MAF files are tables too, told apart by their headers. A service has stored
them under this format's name.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from rareweak.data import (
    Covariates,
    Genotypes,
    LabelledMatrix,
    LabelledVector,
    Phenotype,
    SiteScores,
)
from rareweak.data.people import pedigree
from rareweak.data.vectors import MAX_SCORE
from rareweak.errors import InputError
from rareweak.io import score_columns, unread, z_scores
from rareweak.io.dataset import Contents, Dataset, FileFormat, FileStart, Selection, first_names
from rareweak.io.formats import association, bed, maf, person_table, set_table
from rareweak.io.id_columns import IdColumns, find_ids
from rareweak.io.layout import LoneHeaderError, names_ids
from rareweak.io.tables import TableFile, TextTable
from rareweak.lazy import pl

_PEDIGREE = ("fid", "sid", "pat", "mat", "sex", "phenotype")
_PAIRS_OF_VARIANTS = ({"snp_a", "snp_b"}, {"id_a", "id_b"})
_QUANTITIES = ("z", "p", "pval", "p_value", "beta", "se", "stat", "pos", "bp", "chr", "chrom", "n")


def _open(dataset: Dataset, selection: Selection) -> TableFile:
    """What an earlier reader left is taken over, and left again if more readers are expected."""
    names = [selection.column, selection.id_column, *selection.columns, *dataset.expected_columns]
    named = [name for name in (*names, *dict(selection.roles).values()) if name]
    file: TableFile | None = dataset.parsed
    if file is None or (named and not file.top.header and not dataset.expected_columns):
        file = TableFile(dataset.path, dataset.limit, [*maf.HEADERS, *association.HEADERS, *named])
    dataset.parsed = file if dataset.expected_columns else None
    return file


def _describe(dataset: Dataset) -> Contents:
    try:
        file = dataset.parsed = _open(dataset, Selection())
    except LoneHeaderError:  # one line of words may also be a mask, a set or a list of ids
        file = TableFile(dataset.path, dataset.limit, also=None)
        if any(names_ids(cell) for cell in file.top.cells.row(-1) if cell):
            raise
    top = file.top
    if maf.is_maf(top):
        return maf.contents(dataset, file.read(map(top.find, maf.COLUMNS)))
    try:
        keys = find_ids(top, None)
    except InputError:  # a request may still name the column of ids
        keys = IdColumns(None, None, list(range(top.width)))
    ids: list[str] = []
    height = 0
    for piece in file.pieces([keys.id or 0]):
        ids = first_names([*ids, *(first_names(keys.ids(piece)) or [])]) or []
        height += piece.height
    header = top.header and [top.header[column] for column in keys.data]
    shape = [height, len(keys.data)]
    return Contents(
        dataset.format.name, shape, ids or None, first_names(header), has_header=bool(top.header)
    )


def _matrix(dataset: Dataset, selection: Selection) -> LabelledMatrix:
    file = _open(dataset, selection)
    if maf.is_maf(file.top):
        return maf.mutations(dataset, file.read(map(file.top.find, maf.COLUMNS)), selection.classes)
    if any(set(file.top.names) >= pair for pair in _PAIRS_OF_VARIANTS):
        raise InputError(
            "it lists pairs of variants, and omits those in weak LD. Write the whole matrix of "
            "signed correlations, with PLINK's --r square."
        )
    return _numbers(dataset, file.read(), selection)


def _numbers(dataset: Dataset, table: TextTable, selection: Selection) -> LabelledMatrix:
    """Of all but the ids, the columns `without`, and the pedigree that PLINK's .raw starts with."""
    left_out: set[int | None] = {table.column(name) for name in selection.without}
    keys = find_ids(table, selection.id_column, taken=[k for k in left_out if k is not None])
    is_raw = table.find("iid") is not None and table.find("pat") is not None
    if is_raw:
        left_out |= {table.find(name) for name in _PEDIGREE}
    columns = [column for column in keys.data if column not in left_out]
    header = pl.Series(table.header).gather(columns) if table.header else None
    values = table.numbers(columns)
    if np.all(np.abs(values) <= 2) and np.all(values == values.astype(np.int8)):
        values = values.astype(np.int8)
    ids, origin = keys.ids(table), dataset.origin(keys.roles(table))
    if ids is None or not (is_raw or keys.family is not None):
        return LabelledMatrix(values, ids, header, origin=origin)
    places = [table.find(name) for name in ("pat", "mat", "sex")] if is_raw else []
    rest = [None if place is None else table.texts(place) for place in places]
    return Genotypes(
        values, ids, header, people=pedigree(keys.families(table), ids, *rest), origin=origin
    )


def _vector(dataset: Dataset, selection: Selection) -> LabelledVector:
    """The z-scores of an association program's output, unless a column is named."""
    file = _open(dataset, selection)
    if not selection.column and score_columns.program_of(file.top) != score_columns.ANY_PROGRAM:
        return _scores_of(dataset, file, selection)
    return _column_or_row(dataset, file, selection)


def _scores(dataset: Dataset, selection: Selection) -> SiteScores:
    return _scores_of(dataset, _open(dataset, selection), selection)


def _scores_of(dataset: Dataset, file: TableFile, selection: Selection) -> SiteScores:
    """From the columns that are named or known; or else the only one, if it may be of z-scores."""
    roles = score_columns.find_roles(file.top, association.named_roles(selection))
    if score_columns.gives_z(roles):
        return association.scores(dataset, file, roles, selection)
    if selection.roles or len(roles.keys() - {"id"}) > 1:
        raise InputError(
            "it has no known column of p-values or z-scores, nor both an effect and its standard "
            "error. Name one as the p_column, or as the column of z-scores. "
            f"{file.top.describe_header()}."
        )
    found = _column_or_row(dataset, file, selection)
    assert found.origin
    (header,) = found.origin.columns.get("value", ["the row"])
    if "value" in found.origin.columns:
        score_columns.require_not_other_than_z(file.top, header)
    z_scores.require_no_p_values(found.values, header)
    return SiteScores(np.clip(found.values, -MAX_SCORE, MAX_SCORE), found.ids, origin=found.origin)


def _column_or_row(dataset: Dataset, file: TableFile, selection: Selection) -> LabelledVector:
    """A column; or the only row, unless its columns are different quantities."""
    top = file.top
    taken = [top.column(selection.column)] if selection.column else []
    keys = find_ids(top, selection.id_column, taken=taken)
    columns = taken or keys.data
    if len(columns) > 1 and top.height == 1 and top.find(*_QUANTITIES) is None:
        row = _numbers(dataset, top, selection)
        return LabelledVector(row.values[0], row.column_ids, origin=row.origin)
    column, test = top.only(columns), None if top.find("snp", "id") is None else top.find("test")
    rows = association.RowFilter(top, test, selection.test)
    table = rows.apply(file.read([column, keys.id, test]))
    origin = dataset.origin({"id": top.title(keys.id), "value": top.title(column)}, rows.left_out)
    return LabelledVector(table.column_numbers(column), keys.ids(table), origin=origin)


def _phenotype(dataset: Dataset, selection: Selection) -> Phenotype:
    return person_table.phenotype(dataset, _open(dataset, selection), selection)


def _covariates(dataset: Dataset, selection: Selection) -> Covariates:
    return person_table.covariates(dataset, _open(dataset, selection), selection)


def _fam(dataset: Dataset, selection: Selection) -> Phenotype:
    if selection.column:
        return _phenotype(dataset, selection)
    return person_table.of_fam(dataset, TextTable.of_words(dataset.path, dataset.limit))


def _phenotype_or_fam(dataset: Dataset, selection: Selection) -> Phenotype:
    file = _open(dataset, selection)
    if not selection.column and person_table.could_be_fam(file.top):
        return person_table.of_fam(dataset, file.read())
    return person_table.phenotype(dataset, file, selection)


def _recognise(start: FileStart) -> bool:
    unread.refuse_text_genotypes(start.suffix, start.content)
    return True


def _refuse_ped(_dataset: Dataset, _selection: Selection) -> LabelledMatrix:
    raise unread.text_genotypes_error(".ped")


FORMAT = FileFormat(
    name="table",
    recognise=_recognise,
    matrix=_matrix,
    vector=_vector,
    scores=_scores,
    phenotype=_phenotype,
    covariates=_covariates,
    sets=set_table.sets,
    regions=bed.regions,
    describe=_describe,
)

FAM = FileFormat(
    name="fam", recognise=lambda start: start.suffix == ".fam", phenotype=_fam, describe=_describe
)
"""PLINK's .fam, without the genotypes."""

PSAM = dataclasses.replace(
    FAM,
    name="psam",
    recognise=lambda start: start.suffix == ".psam",
    phenotype=_phenotype_or_fam,
    covariates=_covariates,
)
"""PLINK 2's .psam, without the genotypes. One without a header has the columns of a .fam."""

PED = dataclasses.replace(
    FORMAT, name="ped", recognise=lambda start: start.suffix == ".ped", matrix=_refuse_ped
)
"""EPACTS and rvtests keep phenotypes in a .ped. The genotypes of PLINK's are not read."""

TABLE_OR_FAM = dataclasses.replace(FORMAT, phenotype=_phenotype_or_fam)
"""For a dataset from the time when a .fam was stored as a table, and so lost its name."""
