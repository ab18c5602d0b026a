"""A cohort's calls, labels and strata, from lists or files, joined by id."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from rareweak import checks
from rareweak.arrays import Ints
from rareweak.errors import invalid
from rareweak_service.operations import joins
from rareweak_service.operations.joins import Join
from rareweak_service.readers.data import Labelled, listing, quoted
from rareweak_service.schemas.genomics import LabelsRef
from rareweak_service.schemas.references import DatasetRef, reading

_CODINGS = (("1", "0"), ("2", "1"), ("true", "false"), ("case", "control"), ("yes", "no"))


@dataclass(frozen=True)
class View:
    """Some rows and columns of a matrix, read as they are asked for. Column -1 is all zeros."""

    source: Labelled
    rows: Ints | None = None
    columns: Ints | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        chosen = zip(self.source.values.shape, (self.rows, self.columns), strict=True)
        return tuple(size if places is None else len(places) for size, places in chosen)

    def __getitem__(self, where: tuple[slice, Ints]) -> NDArray[Any]:
        columns = where[1] if self.columns is None else self.columns[where[1]]
        values = self.source.take(np.maximum(columns, 0))
        if (columns < 0).any():
            values[:, columns < 0] = 0
        return values if self.rows is None else values.T.take(self.rows, axis=1).T


@dataclass(frozen=True)
class Cohort:
    """The individuals that have calls, a label and a stratum."""

    x: View
    labels: Any
    strata: Any
    joins: list[Join]


def matrix_of(given: Any, name: str, *others: Any) -> Labelled:
    """From rows or from a dataset, less any of its columns that the `others` stand for."""
    if isinstance(given, DatasetRef):
        shared = (o for o in others if isinstance(o, DatasetRef) and o.dataset == given.dataset)
        return reading(name, lambda: given.matrix(tuple(o.column for o in shared if o.column)))
    return Labelled(checks.numeric(given, name, 2))


def cohort_of(x: Any, labels: Any, strata: Any) -> Cohort:
    """Lists are taken in the order of the rows; files are joined."""
    matrix = matrix_of(x, "x", labels, strata)
    files = {
        name: reading(name, given.texts)
        for name, given in (("labels", labels), ("strata", strata))
        if isinstance(given, DatasetRef)
    }
    ids = files["labels"].columns if "labels" in files else None
    if matrix.sites is None and joins.is_turned(ids, matrix.rows, matrix.columns):
        matrix = matrix.transposed()
    count, reports = matrix.values.shape[0], []
    columns = {"labels": labels, "strata": strata}
    kept = np.ones(count, dtype=np.bool_)
    for name, given in columns.items():
        if name in files:
            texts = _coded(files[name], labels) if name == "labels" else _as_groups(files[name])
            column, report = _joined(matrix, name, texts)
            kept &= column.is_not_null().to_numpy()
            columns[name] = column.to_numpy()
            reports.append(report)
        elif given is not None and len(given) != count:
            raise invalid((name,), f"has {len(given)} entries, but x has {count} rows.")
    chosen = [None if values is None else np.asarray(values)[kept] for values in columns.values()]
    return Cohort(
        View(matrix, None if kept.all() else np.flatnonzero(kept)), chosen[0], chosen[1], reports
    )


def _joined(matrix: Labelled, name: str, found: Labelled) -> tuple[pl.Series, Join]:
    """A value or null for each row. An id without a value counts as absent."""
    count = matrix.values.shape[0]
    if (matrix.rows is None) != (found.columns is None):
        lacking = "x" if matrix.rows is None else name
        raise invalid(
            (name,),
            f"cannot be joined to x, since {lacking} has no ids. Head a column of ids `id`.",
        )
    if matrix.rows is None or found.columns is None:
        if len(found.values) != count:
            raise invalid((name,), f"has {len(found.values)} entries, but x has {count} rows.")
        return found.values, joins.by_position("x", name, count - found.values.null_count())
    known = (
        pl.DataFrame({"id": found.columns, "value": found.values})
        .drop_nulls()
        .unique(maintain_order=True)
    )
    if known.is_empty():
        raise invalid((name,), "has only missing values.")
    places, report = joins.by_id("x", matrix.rows, name, known["id"])
    return known["value"].gather(pl.Series(places).replace(-1, None)), report


def _without_decimals(words: pl.Series) -> pl.Series:
    return words.str.replace(r"^(-?\d+)[.,]0*$", "$1")


def _as_groups(found: Labelled) -> Labelled:
    return Labelled(_without_decimals(found.values), columns=found.columns)


def _coded(found: Labelled, reference: LabelsRef) -> Labelled:
    """As 1 for a case, 0 for a control, or null."""
    words = _without_decimals(found.values.str.to_lowercase()).replace("-9", None)
    seen = set(words.drop_nulls())
    if seen == {"0", "1", "2"} and found.zero_is_missing:
        words, seen = words.replace("0", None), {"1", "2"}
    if reference.case is not None:
        wanted = _without_decimals(pl.Series([reference.case.lower()]))[0]
        if wanted not in seen:
            problem = f"is {quoted(reference.case)}, but the labels are {listing(sorted(seen))}."
            raise invalid(("labels", "case"), problem)
        return Labelled((words == wanted).cast(pl.Int8), columns=found.columns)
    for case, control in _CODINGS:
        if seen <= {case, control}:
            return Labelled((words == case).cast(pl.Int8), columns=found.columns)
    problem = f"has the values {listing(sorted(seen))}. Code cases and controls as 1/0 or 2/1,"
    raise invalid(("labels",), f"{problem} or say which value is the case.")
