"""A cohort's calls, labels and strata, joined by id."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareweak.arrays import Ints
from rareweak.data import joins
from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes, MatrixView
from rareweak.data.origin import input_files
from rareweak.data.phenotypes import PerIndividual
from rareweak.errors import invalid
from rareweak.inputs import InputFile
from rareweak.lazy import pl


@dataclass(frozen=True)
class Cohort:
    """The individuals that have calls, a label and a stratum."""

    genotypes: Genotypes
    """Of everyone, with the sites' ids and alleles."""
    x: MatrixView
    """The rows of these individuals."""
    labels: Any
    strata: Any
    joins: list[Join]
    inputs: list[InputFile]

    def choose_sites(self, sites: Sequence[str] | None) -> tuple[Ints, Any, list[Join]]:
        """The columns to test, their names, and every join so far.

        `sites` chooses among genotypes that have names, and names those that have none.
        """
        ids, columns, reports = self.genotypes.column_ids, np.arange(self.x.shape[1]), self.joins
        if ids is None:
            return columns, sites, reports
        if sites is not None:
            wanted = pl.Series(sites, dtype=pl.String).unique(maintain_order=True)
            places, report = joins.by_id("sites", wanted, "x", ids)
            columns, reports = np.sort(places[places >= 0]), [*reports, report]
        return columns, ids.gather(columns).to_list(), reports


def join_cohort(x: Any, labels: Any, strata: Any) -> Cohort:
    """Containers are joined to `x`. Plain arrays are taken in the order of its rows."""
    genotypes = _without_own_columns(Genotypes.of(x, "x"), labels, strata)
    ids = labels.ids if isinstance(labels, PerIndividual) else None
    if genotypes.variants is None and joins.is_turned(ids, genotypes.row_ids, genotypes.column_ids):
        genotypes = genotypes.transposed()
    count, reports = len(genotypes), []
    columns = {"labels": labels, "strata": strata}
    inputs = [*input_files("x", x), *input_files("labels", labels), *input_files("strata", strata)]
    kept = np.ones(count, dtype=np.bool_)
    for name, given in columns.items():
        if isinstance(given, PerIndividual):
            column, report = _joined(genotypes, name, given)
            kept &= column.is_not_null().to_numpy()
            columns[name] = column.to_numpy()
            reports.append(report)
        elif hasattr(given, "__len__"):
            _require_count(name, len(given), count)
    rows = None if kept.all() else np.flatnonzero(kept)
    labels, strata = (
        v if v is None or rows is None else np.asarray(v)[rows] for v in columns.values()
    )
    return Cohort(genotypes, MatrixView(genotypes, rows), labels, strata, reports, inputs)


def _without_own_columns(genotypes: Genotypes, *others: Any) -> Genotypes:
    """Labels or strata that were read from a column of the same table are not one of its sites."""
    own, ids = genotypes.origin, genotypes.column_ids
    if own is None or ids is None:
        return genotypes
    origins = [each.origin for each in others if isinstance(each, PerIndividual) and each.origin]
    shared = [origin.columns for origin in origins if origin.path == own.path]
    taken = [name for columns in shared for name in columns.get("value", [])]
    if not (taken and ids.is_in(taken).any()):
        return genotypes
    columns = np.flatnonzero(~ids.is_in(taken).to_numpy())
    return Genotypes(genotypes.take(columns), genotypes.row_ids, ids.gather(columns), origin=own)


def _require_count(name: str, found: int, rows: int) -> None:
    if found != rows:
        raise invalid((name,), f"has {found} entries, but x has {rows} rows.")


def _joined(genotypes: Genotypes, name: str, given: PerIndividual) -> tuple[pl.Series, Join]:
    """A value or null for each row. An id without a value counts as absent."""
    rows, count = genotypes.row_ids, len(genotypes)
    if (rows is None) != (given.ids is None):
        lacking = "x" if rows is None else name
        raise invalid(
            (name,),
            f"cannot be joined to x, since {lacking} has no ids. Head a column of ids `id`.",
        )
    if rows is None:
        _require_count(name, len(given.values), count)
        return given.values, joins.by_position("x", name, count - given.values.null_count())
    pairs = pl.DataFrame({"id": given.ids, "value": given.values})
    known = pairs.drop_nulls().unique(maintain_order=True)
    if known.is_empty():
        raise invalid((name,), "has only missing values.")
    places, report = joins.by_id("x", rows, name, known["id"])
    return known["value"].gather(pl.Series(places).replace(-1, None)), report
