"""A cohort's calls, and what is known about its individuals, joined by id."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak import checks
from rareweak.arrays import Bools, Ints
from rareweak.data import joins
from rareweak.data.id_lists import PeopleIds
from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes
from rareweak.data.offsets import LocoPredictions
from rareweak.data.origin import input_files
from rareweak.data.people import match_people
from rareweak.data.phenotypes import Covariates, PerIndividual
from rareweak.errors import invalid
from rareweak.inputs import InputFile, LeftOut
from rareweak.lazy import pl

_WITH_IDS = PerIndividual | Covariates
_MAY_BE_TEXT = ("strata", "covariates")


class JoinedInput(NamedTuple):
    """One argument, laid beside the rows of `x`."""

    field: str
    given: Any
    columns: dict[str, NDArray[Any]]
    """Floats or text, with an entry for each row. Those of unmatched rows mean nothing."""
    unmatched: dict[str, Bools]
    """The rows that it leaves out, by reason."""
    left_out: Sequence[LeftOut] = ()
    """Of its own content."""
    join: Join | None = None

    @property
    def values(self) -> NDArray[Any]:
        """Its only column."""
        (only,) = self.columns.values()
        return only

    @property
    def is_matched(self) -> Bools:
        return np.asarray(~np.logical_or.reduce(list(self.unmatched.values())))


class Cohort:
    """The individuals that have calls, and a value in each of some joined inputs."""

    def __init__(self, genotypes: Genotypes, joined: Sequence[JoinedInput]) -> None:
        self._genotypes, self._joined = genotypes, joined
        kept, self.left_out = self._matched_by_all(np.ones(len(genotypes), dtype=np.bool_))
        self.rows: Ints = np.flatnonzero(kept)

    def inputs(self) -> list[InputFile]:
        """The record of each file."""
        files = input_files("x", self._genotypes, *self.left_out)
        for each in self._joined:
            lost = self._matched_by_all(each.is_matched)[1]
            for file in input_files(each.field, each.given, *each.left_out, *lost):
                cases = int(each.values[self.rows].sum()) if each.field == "labels" else None
                controls = None if cases is None else len(self.rows) - cases
                files.append(dataclasses.replace(file, cases=cases, controls=controls))
        return files

    def _matched_by_all(self, among: Bools) -> tuple[Bools, list[LeftOut]]:
        """Those of the rows `among` that every input has. Each of the rest has its first reason."""
        lost = []
        for each in self._joined:
            for reason, rows in each.unmatched.items():
                lost.append(LeftOut("individuals", reason, int((among & rows).sum())))
                among = among & ~rows
        return among, [each for each in lost if each.count]


def genotypes_for(x: Any, others: Sequence[Any]) -> Genotypes:
    """`x` with a row for each individual, as the ids of the `others` show, and only its sites."""
    containers = [each for each in others if isinstance(each, _WITH_IDS)]
    genotypes = _without_own_columns(Genotypes.of(_with_nans(x), "x"), containers)
    ids = next((each.ids for each in containers), None)
    if genotypes.variants is None and joins.is_turned(ids, genotypes.row_ids, genotypes.column_ids):
        return genotypes.transposed()
    return genotypes


def join_input(genotypes: Genotypes, field: str, given: Any) -> JoinedInput:
    """A container is joined by id. A plain array is taken in the order of the rows."""
    if isinstance(given, LocoPredictions):
        places = _by_id(given.with_these_ids(genotypes), field, given.places())
        return places._replace(given=given)
    if isinstance(given, _WITH_IDS):
        return _by_id(genotypes, field, given)
    columns, is_missing = {}, np.zeros(len(genotypes), dtype=np.bool_)
    for name, values in (_named_columns(given) if field == "covariates" else {"": given}).items():
        columns[name], lacks = _plain_column(values, field, len(genotypes))
        is_missing |= lacks
    if is_missing.all():
        raise invalid((field,), "has only missing values.")
    return JoinedInput(field, None, columns, {f"no value in {field}": is_missing})


def join_keep(genotypes: Genotypes, keep: PeopleIds | Sequence[Any]) -> JoinedInput:
    """Rows without ids are named 0, 1, 2 and so on."""
    if not isinstance(keep, PeopleIds):
        keep = PeopleIds(pl.Series([str(each) for each in keep], dtype=pl.String))
    if keep.ids.is_empty():
        raise invalid(("keep",), "is empty.")
    if genotypes.row_ids is None:
        numbers = pl.Series(np.arange(len(genotypes))).cast(pl.String)
        genotypes = dataclasses.replace(genotypes, row_ids=numbers)
    ones = pl.Series(np.ones(len(keep.ids)))
    listed = PerIndividual(ones, keep.ids, families=keep.families, origin=keep.origin)
    return _by_id(genotypes, "keep", listed)


def _by_id(genotypes: Genotypes, field: str, given: PerIndividual | Covariates) -> JoinedInput:
    match = match_people(genotypes, field, given)
    found = pl.DataFrame(given.values)[np.maximum(match.places, 0)]
    columns = {
        each.name: (
            each.cast(pl.Float64).to_numpy()
            if each.dtype.is_numeric() or each.dtype == pl.Boolean
            else each.cast(pl.String).fill_null("").to_numpy()
        )
        for each in found
    }
    return JoinedInput(field, given, columns, match.unmatched, match.left_out, match.join)


def _with_nans(values: Any) -> Any:
    """Nested lists, with NaN in place of None."""
    if not isinstance(values, list):
        return np.nan if values is None else values
    return [each if type(each) in (int, float) else _with_nans(each) for each in values]


def _named_columns(covariates: Any) -> Mapping[str, Any]:
    """Of a mapping, a data frame, rows, or one column."""
    if isinstance(covariates, Mapping) or hasattr(covariates, "columns"):
        return {str(name): covariates[name] for name in getattr(covariates, "columns", covariates)}
    table = covariates if isinstance(covariates, np.ndarray) else np.array(covariates, dtype=object)
    if table.ndim not in (1, 2) or any(isinstance(row, list) for row in table[:1]):
        raise invalid(("covariates",), "must be rows of equal length.")
    columns = table.T if table.ndim == 2 else [table]
    return {f"column {number}": column for number, column in enumerate(columns, 1)}


def _plain_column(given: Any, field: str, count: int) -> tuple[NDArray[Any], Bools]:
    """Floats or text, and which are missing: None, NaN or masked."""
    values = np.array(given, dtype=object) if isinstance(given, list) else np.asarray(given)
    if values.ndim != 1:
        raise invalid((field,), f"must be a list, but has shape {values.shape}.")
    if len(values) != count:
        raise invalid((field,), f"has {len(values)} entries, but x has {count} rows.")
    is_missing = np.zeros(count, dtype=np.bool_) | (np.ma.isMA(given) and given.mask)
    if values.dtype.kind not in "biuf":
        is_missing |= np.array([each is None or each != each for each in values], dtype=np.bool_)  # noqa: PLR0124 - NaN
        is_text = np.array([isinstance(each, str) for each in values], dtype=np.bool_)
        if field == "covariates" and is_text.any() and not (is_text | is_missing).all():
            row = int((~is_text & ~is_missing).argmax())
            raise invalid((field, row), "has a number in a column that also has text.")
        if field in _MAY_BE_TEXT and is_text.any():
            return values, is_missing
        values = checks.numeric(np.where(is_missing, np.nan, values.astype(object)), field, 1)
    numbers = np.where(is_missing, np.nan, values.astype(np.float64))
    return numbers, np.isnan(numbers)


def _without_own_columns(
    genotypes: Genotypes, others: Sequence[PerIndividual | Covariates]
) -> Genotypes:
    """Labels or strata that were read from a column of the same table are not one of its sites."""
    own, ids = genotypes.origin, genotypes.column_ids
    if own is None or ids is None:
        return genotypes
    shared = [
        each.origin.columns for each in others if each.origin and each.origin.path == own.path
    ]
    taken = [name for columns in shared for names in columns.values() for name in names]
    if genotypes.variants is not None or not (taken and ids.is_in(taken).any()):
        return genotypes
    columns = np.flatnonzero(~ids.is_in(taken).to_numpy())
    return dataclasses.replace(
        genotypes, values=genotypes.take(columns), column_ids=ids.gather(columns)
    )
