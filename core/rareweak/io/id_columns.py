"""Which columns of a table say who or what its rows are."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from rareweak.data.messages import listing, quoted
from rareweak.errors import InputError
from rareweak.io.layout import CORNERS, names_ids
from rareweak.io.tables import TextTable
from rareweak.lazy import pl

_MOST_ANNOTATIONS = 30  # ids are not sought further to the right
_STANDARD = re.compile(
    r"e?id|f\.eid|sample[_. ]?(id|name)?|tumor_sample_barcode|snp[_. ]?(id)?|rs[_. ]?id"
)
_OF_SITES = re.compile(r"(snp|rs|variant|marker|site|gene)[_. ]?(id|name)?")
_OF_RELATIVES = re.compile(r"fid|(fam(ily)?|fat(her)?|mot(her)?|[pm]at(ernal)?|pedigree)[_. ]?id")
_SUMMARIES = ("total", "sum", "mean", "average")


class IdColumns(NamedTuple):
    """The columns of a table's key, and those that are left for data."""

    id: int | None
    family: int | None
    """PLINK's FID."""
    data: list[int]

    def ids(self, table: TextTable) -> pl.Series | None:
        if self.id is None:
            return None
        ids = table.texts(self.id).fill_null("")
        if len(ids) and ids[-1].lower() in _SUMMARIES:
            raise InputError(f"its last row, {quoted(ids[-1])}, sums up the others. Remove it.")
        return ids

    def families(self, table: TextTable) -> pl.Series | None:
        return None if self.family is None else table.texts(self.family).fill_null("0")

    def roles(self, table: TextTable) -> dict[str, str | list[str] | None]:
        """For `Dataset.origin`."""
        return {"family": table.title(self.family), "id": table.title(self.id)}


def find_ids(
    table: TextTable, named: str | None, *, of_people: bool = False, taken: Collection[int] = ()
) -> IdColumns:
    """The `named` column, or the one that the header shows. Those `taken` as data are not ids.

    A table `of_people` without a header is PLINK's: FID, IID and values, or IID and one value.
    """
    width, family = table.width, table.find("fid")
    if table.dialect == "oxford_sample":
        family = 0 if 1 in table.of_types("0") and table.names[1] != "missing" else None
    if named is not None:
        found: int | None = table.column(named)
        is_iid = found == table.find("iid", "id_2") or (not table.header and found == 1)
        family = (family if table.header else 0) if is_iid else None
    elif width == 1:
        found = family = None
    elif table.dialect == "oxford_sample":
        found = int(family is not None)
    elif table.header:
        found = _by_header(table, of_people, taken)
        family = family if found == table.find("iid") else None
    elif width > 2 and (of_people or table.is_text(1)):
        found, family = 1, 0
    else:
        found = 0 if of_people else _of_text(table, taken)
    others = {found, family, *table.of_types("0")}
    if table.header and found is not None:
        others |= _of_relatives(table)
        others |= {0} if table.names[0] in CORNERS else set()
    return IdColumns(found, family, [column for column in range(width) if column not in others])


def _by_header(table: TextTable, of_people: bool, taken: Collection[int]) -> int | None:
    if (iid := table.find("iid")) is not None:
        return iid
    names = {
        column: name
        for column, name in enumerate(table.names[:_MOST_ANNOTATIONS])
        if names_ids(name)
        and column not in taken
        and not _OF_RELATIVES.fullmatch(name)
        and not (of_people and _OF_SITES.fullmatch(name))
    }
    standard = [column for column, name in names.items() if _STANDARD.fullmatch(name)]
    candidates = standard or ([0] if table.names[0] in CORNERS else list(names))
    if candidates:
        return _only(table, candidates)
    return _of_text(table, {*taken, *_of_relatives(table)})


def _of_relatives(table: TextTable) -> set[int]:
    names = enumerate(table.names[:_MOST_ANNOTATIONS])
    return {column for column, name in names if _OF_RELATIVES.fullmatch(name)}


def _of_text(table: TextTable, taken: Collection[int]) -> int | None:
    """Where no header says: a first column of text, or else the only one of distinct texts."""
    if 0 not in taken and table.is_text(0):
        return 0
    columns = (k for k in range(1, min(table.width, _MOST_ANNOTATIONS)) if k not in taken)
    candidates = [k for k in columns if table.is_text(k) and table.texts(k).is_unique().all()]
    return _only(table, candidates) if candidates else None


def _only(table: TextTable, candidates: list[int]) -> int:
    if len(candidates) > 1:
        titles = listing([table.title(column) for column in candidates])
        raise InputError(f"its ids may be any of {titles}. Name one as the id_column.")
    return candidates[0]
