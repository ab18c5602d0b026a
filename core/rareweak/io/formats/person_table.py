"""Tables with a row for each person: labels, strata, traits and covariates.

Besides plain tables, these are PLINK's phenotype files and .fam, the Oxford .sample, and
cBioPortal's clinical files.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rareweak.data import Covariates, Phenotype
from rareweak.data.messages import listing, quoted
from rareweak.errors import InputError
from rareweak.io.dataset import Dataset, Selection
from rareweak.io.id_columns import IdColumns, find_ids
from rareweak.io.tables import TableFile, TextTable
from rareweak.lazy import pl

_NUMBERED = re.compile(r"(?i)(?:pheno|covar)(\d{1,9})")
_GROUPS = ("D", "STRING", "BOOLEAN")  # in a row of types
_PARENTS = ("sid", "pat", "mat")
_LEAST_DISTINCT_FOR_IDS = 20


def phenotype(dataset: Dataset, file: TableFile, selection: Selection) -> Phenotype:
    """The named column, or the only one."""
    named = [selection.column] if selection.column else []
    keys, columns = _choose(file.top, selection.id_column, named)
    is_psam = dataset.format.name == "psam"
    if not named and (is_psam or file.top.dialect == "oxford_sample"):
        columns = [column for column in columns if column != file.top.find("sex")]
    if len(columns) > 1 and not file.top.header:
        raise InputError(
            f"it has no header, so is read as FID, IID and PHENO1 to PHENO{len(columns)}. Name one "
            "as the column. If it is PLINK's .fam, its name must end in .fam."
        )
    table = _read(dataset, file, keys, [file.top.only(columns)])
    values = _values(table, columns[0])
    if selection.numeric:
        values = _numbers(table, columns[0], values).cast(pl.String)
    return Phenotype(
        values,
        keys.ids(table),
        zero_is_missing=is_psam,
        is_plink=_is_plink(table, keys),
        **_rest(dataset, table, keys, {"value": table.title(columns[0])}),
    )


def covariates(dataset: Dataset, file: TableFile, selection: Selection) -> Covariates:
    """The named columns, or all but the ids."""
    keys, columns = _choose(file.top, selection.id_column, selection.columns)
    if not columns:
        raise InputError("it has only ids, and no covariates.")
    table = _read(dataset, file, keys, columns)
    titles = [str(table.title(column)) for column in columns]
    if len(set(titles)) < len(titles):
        raise InputError(f"a covariate comes twice among {listing(titles)}.")
    values = [_covariate(table, keys, column, bool(selection.columns)) for column in columns]
    frame = pl.DataFrame(dict(zip(titles, values, strict=True)))
    return Covariates(frame, keys.ids(table), **_rest(dataset, table, keys, {"covariates": titles}))


def _choose(
    top: TextTable, id_column: str | None, names: Sequence[str]
) -> tuple[IdColumns, list[int]]:
    """The key, and the named columns; or without names, every column of data."""
    taken = [top.column(name) for name in names] if top.header else []
    keys = find_ids(top, id_column, of_people=True, taken=taken)
    if names:
        return keys, taken or [_headerless_column(top, keys, name) for name in names]
    is_plink = top.find("iid") is not None
    return keys, [k for k in keys.data if not (is_plink and top.names[k] in _PARENTS)]


def _headerless_column(top: TextTable, keys: IdColumns, name: str) -> int:
    """PLINK 2 calls them PHENO1, PHENO2 and so on, or COVAR1 and so on."""
    numbered = _NUMBERED.fullmatch(name)
    if numbered and 1 <= int(numbered[1]) <= len(keys.data):
        return keys.data[int(numbered[1]) - 1]
    return top.column(name)


def _read(dataset: Dataset, file: TableFile, keys: IdColumns, columns: list[int]) -> TextTable:
    """With the columns that other readers of this dataset will want, so that it is parsed once."""
    expected = [file.top.find(name.lower()) for name in dataset.expected_columns]
    return file.read([keys.id, keys.family, *columns, *expected])


def _is_plink(table: TextTable, keys: IdColumns) -> bool:
    """Whether it has the layout of PLINK's phenotype files. `IID` alone needs PLINK 2's #."""
    if table.dialect:
        return False
    return keys.family is not None or (table.header or [""])[0].upper() == "#IID"


def _values(table: TextTable, column: int) -> pl.Series:
    values = table.values(column)
    if table.dialect != "cbioportal_clinical":
        return values
    # As the portal writes [Not Available], [Not Applicable] and [Discrepancy].
    return values.set(values.str.contains(r"^\[.*\]$").fill_null(False), None)


def _covariate(table: TextTable, keys: IdColumns, column: int, is_named: bool) -> pl.Series:
    """Numbers if most of its cells are, and otherwise text."""
    values = _values(table, column)
    if _is_plink(table, keys):
        values = values.set(values.str.contains(r"^-9(\.0*)?$").fill_null(False), None)
    known = table.where(values.is_not_null())
    if not known.height:
        raise InputError(f"the covariate {quoted(table.title(column))} has only missing values.")
    is_text = column in table.of_types(*_GROUPS) if table.dialect else known.is_text(column)
    if not is_text:
        return _numbers(table, column, values)
    if not is_named and values.drop_nulls().n_unique() == known.height >= _LEAST_DISTINCT_FOR_IDS:
        raise InputError(
            f"{quoted(table.title(column))} has another text on every row, so is no covariate. "
            "Name the columns to use."
        )
    return values


def _numbers(table: TextTable, column: int, values: pl.Series) -> pl.Series:
    """Of those `values` that are not missing."""
    is_known, numbers = values.is_not_null(), np.full(table.height, np.nan)
    numbers[is_known.to_numpy()] = table.where(is_known).finite_numbers(column)
    return pl.Series(numbers, nan_to_null=True)


def _rest(
    dataset: Dataset, table: TextTable, keys: IdColumns, roles: dict[str, Any]
) -> dict[str, Any]:
    origin = dataset.origin(keys.roles(table) | roles, format_name=table.dialect)
    return {"families": keys.families(table), "origin": origin}


def could_be_fam(table: TextTable) -> bool:
    """Whether nothing in it breaks the rules of a .fam: its sexes, and two different parents."""
    if table.header or table.width != 6:
        return False
    father, mother, sex = (table.values(column).replace(["0", "-9"], None) for column in (2, 3, 4))
    return not (father == mother).any() and bool(sex.is_in(["1", "2"]).all())


def of_fam(dataset: Dataset, fam: TextTable) -> Phenotype:
    """The sixth column of a .fam."""
    if fam.width != 6:
        raise InputError(f"the lines of a .fam have 6 columns, and these have {fam.width}.")
    keys = IdColumns(id=1, family=0, data=[5])
    rest = _rest(dataset, fam, keys, {"value": fam.title(5)})
    return Phenotype(fam.values(5), fam.texts(1), zero_is_missing=True, **rest)
