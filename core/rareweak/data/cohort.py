"""A cohort's calls, and what is known about its individuals, joined by id."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rareweak.arrays import Bools, Ints
from rareweak.data import joins
from rareweak.data.joins import Join
from rareweak.data.matrices import Genotypes, MatrixView
from rareweak.data.origin import input_files
from rareweak.data.people import PeopleMatch, match_people
from rareweak.data.phenotypes import Covariates, Labels, PerIndividual
from rareweak.errors import invalid
from rareweak.inputs import InputFile, LeftOut
from rareweak.lazy import pl

_JOINED = PerIndividual | Covariates


@dataclass(frozen=True)
class Cohort:
    """The individuals that have calls, and a value in everything else that was given."""

    genotypes: Genotypes
    """Of everyone, with the sites' ids and alleles."""
    x: MatrixView
    """The rows of these individuals."""
    joins: list[Join]
    inputs: list[InputFile]
    labels: Any
    strata: Any
    trait: Any
    covariates: Any
    """A polars frame, if it came from `Covariates`."""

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

    def inputs_without(self, sites: dict[str, int]) -> list[InputFile]:
        """`inputs`, in which `x` has also lost these counts of sites, by reason."""
        lost = [LeftOut("sites", reason, count) for reason, count in sites.items() if count]
        return [
            dataclasses.replace(each, left_out=each.left_out + lost) if each.field == "x" else each
            for each in self.inputs
        ]


def join_cohort(
    x: Any, labels: Any, strata: Any, *, trait: Any = None, covariates: Any = None
) -> Cohort:
    """Containers are joined to `x`. Plain arrays are taken in the order of its rows."""
    given = {"labels": labels, "trait": trait, "strata": strata, "covariates": covariates}
    containers = {name: each for name, each in given.items() if isinstance(each, _JOINED)}
    genotypes = _without_own_columns(Genotypes.of(x, "x"), *containers.values())
    ids = next((each.ids for each in containers.values()), None)
    if genotypes.variants is None and joins.is_turned(ids, genotypes.row_ids, genotypes.column_ids):
        genotypes = genotypes.transposed()
    for name, each in given.items():
        if name not in containers and hasattr(each, "__len__") and len(each) != len(genotypes):
            raise invalid((name,), f"has {len(each)} entries, but x has {len(genotypes)} rows.")
    matches = {name: match_people(genotypes, name, each) for name, each in containers.items()}
    kept, lost = _matched_by_all(matches, np.ones(len(genotypes), dtype=np.bool_))
    rows = None if kept.all() else np.flatnonzero(kept)
    inputs = input_files("x", genotypes, *lost)
    for name, each in given.items():
        if name in matches:
            given[name], files = _of_kept(name, containers[name], matches, kept)
            inputs += files
        elif each is not None and rows is not None:
            given[name] = np.asarray(each)[rows]
    reports = [match.join for match in matches.values()]
    return Cohort(genotypes, MatrixView(genotypes, rows), reports, inputs, **given)


def _matched_by_all(matches: dict[str, PeopleMatch], among: Bools) -> tuple[Bools, list[LeftOut]]:
    """Those of the rows `among` that every match has. Each of the rest has its first reason."""
    lost = []
    for match in matches.values():
        for reason, rows in match.unmatched.items():
            lost.append(LeftOut("individuals", reason, int((among & rows).sum())))
        among = among & (match.places >= 0)
    return among, lost


def _of_kept(
    name: str, given: PerIndividual | Covariates, matches: dict[str, PeopleMatch], kept: Bools
) -> tuple[Any, list[InputFile]]:
    """Its values for the individuals that are kept, and the record of its file."""
    match = matches[name]
    values = given.values[match.places[kept]]
    files = input_files(
        name, given, *match.left_out, *_matched_by_all(matches, match.places >= 0)[1]
    )
    if isinstance(values, pl.DataFrame):
        return values, files
    if files and isinstance(given, Labels):
        cases = int(values.sum())
        files = [dataclasses.replace(files[0], cases=cases, controls=len(values) - cases)]
    return values.to_numpy(), files


def _without_own_columns(genotypes: Genotypes, *others: PerIndividual | Covariates) -> Genotypes:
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
