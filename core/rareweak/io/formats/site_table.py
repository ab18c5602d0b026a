"""Tables with a row for each site: its coordinates, its position, its covariates or its spin."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from rareweak.data import Covariates, LabelledMatrix, LabelledVector, LeftOut
from rareweak.data.graphs import SitePositions
from rareweak.data.messages import listing
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.id_columns import IdColumns, find_ids
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_AXES = (
    ("pxl_col_in_fullres", "pxl_row_in_fullres"),  # Space Ranger's tissue_positions.csv
    ("imagecol", "imagerow"),
    ("x", "y", "z"),
    ("x", "y"),
    ("x_centroid", "y_centroid"),
    ("col", "row"),
    ("column", "row"),
)
_CHROMOSOMES = ("chrom", "chr", "chromosome", "seqnames", "contig")
_POSITIONS = ("pos", "position", "bp", "start")


def coordinates(dataset: Dataset, selection: Selection) -> LabelledMatrix:
    """The named columns, or those of a known header; or without a header, all but the ids."""
    table = _read(dataset, selection)
    known = next((axes for axes in _AXES if set(axes) <= set(table.names)), ())
    columns = [table.column(name) for name in selection.columns or known]
    keys = _keys(table, selection, columns)
    if not columns and (table.header or len(keys.data) > 3):
        titles = listing([table.title(column) for column in keys.data])
        raise InputError(f"its coordinates may be any of {titles}. Name them as `columns`.")
    columns, everywhere = columns or keys.data, table.height
    if (in_tissue := table.find("in_tissue")) is not None:
        table = table.where(pl.Series(table.numbers([in_tissue])[:, 0] != 0))
    values = np.column_stack([_complete(table, column) for column in columns])
    outside = LeftOut("sites", "not in the tissue", everywhere - table.height)
    origin = dataset.origin(_roles(table, keys, coordinates=columns), [outside])
    return LabelledMatrix(values, keys.ids(table), origin=origin)


def positions(dataset: Dataset, selection: Selection) -> SitePositions:
    """The named columns are the chromosome, if there is one, and then the position."""
    table = _read(dataset, selection)
    columns = [table.column(name) for name in selection.columns]
    if not columns and (position := table.find(*_POSITIONS)) is not None:
        chromosome = table.find(*_CHROMOSOMES)
        columns = [position] if chromosome is None else [chromosome, position]
    elif not columns and table.width == 1:
        columns = [0]
    if len(columns) not in (1, 2):
        titles = listing([table.title(column) for column in range(table.width)])
        raise InputError(
            f"it has the columns {titles}. Name the chromosome and the position as `columns`, or "
            "give it a header with chrom and pos."
        )
    keys = _keys(table, selection, columns)
    names = table.values(columns[0]) if len(columns) == 2 else None
    if names is not None and names.has_nulls():
        raise InputError(f"site {names.is_null().arg_true()[0] + 1} lacks its chromosome.")
    origin = dataset.origin(_roles(table, keys, chromosome=columns[:-1], position=columns[-1:]))
    bases = table.positions(columns[-1]).to_numpy()
    return SitePositions(bases, keys.ids(table), names, origin=origin)


def covariates(dataset: Dataset, selection: Selection) -> Covariates:
    """The named columns, or all but the ids. A column that is mostly words stands for groups."""
    table = _read(dataset, selection)
    columns = [table.column(name) for name in selection.columns]
    keys = _keys(table, selection, columns)
    titles = _roles(table, keys, covariates=columns or keys.data)
    if len(set(titles["covariates"])) < len(titles["covariates"]):
        raise InputError(f"a covariate comes twice among {listing(titles['covariates'])}.")
    values = {
        title: table.values(column)
        if table.where(table.values(column).is_not_null()).is_text(column)
        else table.finite_numbers(column)
        for title, column in zip(titles["covariates"], columns or keys.data, strict=True)
    }
    return Covariates(pl.DataFrame(values), keys.ids(table), origin=dataset.origin(titles))


def spins(dataset: Dataset, selection: Selection, up: str) -> LabelledVector:
    """A column of two words, of which `up` stands for +1."""
    table = _read(dataset, selection)
    columns = [table.column(name) for name in selection.columns]
    keys = _keys(table, selection, columns)
    column = table.only(columns or keys.data)
    words = table.values(column).str.to_lowercase()
    found = words.drop_nulls().unique().sort()
    if up.lower() not in found or len(found) > 2:
        raise InputError(
            f"it has the values {listing(found)}, where {up!r} and one other are needed."
        )
    values = (words == up.lower()).cast(pl.Float64).to_numpy()
    origin = dataset.origin(_roles(table, keys, value=[column]))
    return LabelledVector(values, keys.ids(table), origin=origin)


def _read(dataset: Dataset, selection: Selection) -> TextTable:
    named = [*selection.columns, *filter(None, [selection.id_column])]
    return TextTable.read(dataset.path, dataset.limit, named)


def _keys(table: TextTable, selection: Selection, taken: Sequence[int]) -> IdColumns:
    """Chromosomes are never ids, though they may be the first column of text."""
    others = [column for column in [table.find(*_CHROMOSOMES)] if column is not None]
    return find_ids(table, selection.id_column, taken=[*taken, *others])


def _complete(table: TextTable, column: int) -> Any:
    values = table.finite_numbers(column)
    if np.isnan(values).any():
        raise InputError(f"site {np.isnan(values).argmax() + 1} lacks its {table.title(column)}.")
    return values


def _roles(table: TextTable, keys: IdColumns, **roles: Sequence[int]) -> dict[str, Any]:
    titles = {role: list(map(table.title, columns)) for role, columns in roles.items()}
    return keys.roles(table) | titles
