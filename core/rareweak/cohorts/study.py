"""From a study's arguments to its traits, for the test and the scan alike."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from rareweak import limits
from rareweak.arrays import Floats, Ints
from rareweak.cohorts import confounders
from rareweak.cohorts.analysis import CohortSpec
from rareweak.cohorts.calls import MISSING, as_calls
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.study_trait import Adjustments, StudyTrait
from rareweak.cohorts.traits import MAX_COLUMNS
from rareweak.data import (
    Covariates,
    Genotypes,
    InputFile,
    LeftOut,
    LocoPredictions,
    PeopleIds,
    Strata,
    Trait,
)
from rareweak.data.cohort import Cohort, genotypes_for, join_input, join_keep
from rareweak.data.messages import listing, quoted
from rareweak.data.people import linked_families
from rareweak.data.site_lookup import locate
from rareweak.errors import InputError, invalid
from rareweak.lazy import pl


class StudyOptions(TypedDict, total=False):
    """The keywords that say who is tested, and what is adjusted for. `cohorts.test` has them."""

    trait: Trait | ArrayLike | Mapping[str, Trait | ArrayLike] | None
    strata: Strata | ArrayLike | None
    covariates: Covariates | ArrayLike | Mapping[str, ArrayLike] | None
    offset: Trait | LocoPredictions | ArrayLike | Mapping[str, Any] | None
    condition_on: Sequence[str | int] | None
    keep: PeopleIds | Sequence[str | int] | None
    adjust_for_sex: bool
    adjust_for_mutation_count: bool | None
    keep_relatives: bool


class CohortStudy:
    """A cohort's genotypes, and each of its traits with the null model fitted."""

    def __init__(
        self, x: Any, labels: Any, sites: Sequence[str] | None, options: StudyOptions
    ) -> None:
        """`sites` names the columns, if `x` does not."""
        traits = _traits(labels, options.get("trait"))
        offsets = _offsets(options.get("offset"), traits)
        given = {name: options.get(name) for name in ("strata", "covariates")}
        others = [*(values for _, values in traits.values()), *given.values(), *offsets.values()]
        self.genotypes = genotypes = genotypes_for(x, others)
        self.names: Any = sites if genotypes.column_ids is None else genotypes.column_ids
        """Of the sites, or None."""
        if self.names is not None and len(self.names) != (count := genotypes.shape[1]):
            raise invalid(("sites",), f"has {len(self.names)} names, but x has {count} columns.")
        variants = genotypes.variants
        self._alleles = None if variants is None else (variants["counted"], variants["other"])
        self.conditioned = self._columns_named(options.get("condition_on"))
        shared = self._adjustments(given, options)
        self.traits: list[StudyTrait] = []
        of_traits = []
        for name, (field, values) in traits.items():
            try:
                joined = join_input(genotypes, field, values)
                offset = join_input(genotypes, "offset", offsets[name]) if offsets else None
                self.traits.append(StudyTrait(genotypes, name, joined, offset, shared))
            except InputError as error:
                prefix = "" if name is None else f"For {quoted(name)}: "
                raise InputError(f"{prefix}{error}", error.location) from None
            of_traits += [joined, offset]
        self._shared = list(shared.joined.values())
        self.joins = [each.join for each in (*of_traits, *self._shared) if each and each.join]

    def require_statistics(self, spec: CohortSpec) -> None:
        """Refuse now what no set could be tested with."""
        if "centered" in spec.shown and not all(each.is_permuted for each in self.traits):
            problem = "has centered, which needs labels, and no covariates or offset."
            raise invalid(("statistics",), problem)

    def carriers(self, columns: Ints) -> Carriers:
        """Of some sites, among everyone who is genotyped."""
        genotypes = self.genotypes
        limits.require("calls", len(genotypes) * len(columns), "x")
        if self.is_packed:
            return Carriers.of_packed(genotypes.values.packed(columns), len(genotypes))
        return Carriers.of_calls(as_calls(genotypes.take(columns)))

    @property
    def is_packed(self) -> bool:
        return hasattr(self.genotypes.values, "packed")

    def name(self, column: int, is_other: bool) -> tuple[str | int, str | None]:
        """A site, and its counted or other allele."""
        allele = None if self._alleles is None else self._alleles[is_other][column]
        return column if self.names is None else self.names[column], allele

    def inputs(self, sites: Mapping[str, int]) -> list[InputFile]:
        """The record of each file. `x` has also lost these counts of `sites`, by reason.

        With several traits, the files that they share count only what they all lose.
        """
        files = [file for each in self.traits for file in each.cohort.inputs()]
        if len(self.traits) > 1:
            own = [file for file in files if file.field in ("labels", "trait", "offset")]
            files = Cohort(self.genotypes, self._shared).inputs() + own
        lost = [LeftOut("sites", reason, count) for reason, count in sites.items() if count]
        return [
            dataclasses.replace(each, left_out=each.left_out + lost) if each.field == "x" else each
            for each in files
        ]

    def _adjustments(self, given: Mapping[str, Any], options: StudyOptions) -> Adjustments:
        genotypes, keep = self.genotypes, options.get("keep")
        joined = {} if keep is None else {"keep": join_keep(genotypes, keep)}
        joined |= {k: join_input(genotypes, k, v) for k, v in given.items() if v is not None}
        by_count = options.get("adjust_for_mutation_count")
        if by_count is None:
            by_count = genotypes.somatic_mutations is not None
        return Adjustments(
            joined,
            {str(self.name(k, False)[0]): self._dosages(k) for k in self.conditioned.tolist()},
            confounders.sexes(genotypes),
            confounders.mutation_counts(genotypes) if by_count else None,
            None if options.get("keep_relatives") else linked_families(genotypes.people),
            genotypes.on_x_or_y() if options.get("adjust_for_sex", True) else None,
        )

    def _dosages(self, column: int) -> Floats:
        (calls,) = as_calls(self.genotypes.take(np.array([column])))
        return np.where(calls == MISSING, np.nan, calls.astype(np.float64))

    def _columns_named(self, wanted: Sequence[str | int] | None) -> Ints:
        listed = [] if wanted is None else list(dict.fromkeys(map(str, np.atleast_1d(wanted))))
        if not listed:
            return np.empty(0, dtype=np.int64)
        if len(listed) > MAX_COLUMNS:
            raise invalid(("condition_on",), f"has {len(listed)} sites; give up to {MAX_COLUMNS}.")
        names = names_or_numbers(self.names, self.genotypes)
        found = locate(pl.DataFrame({"site": listed}), names, self.genotypes.variants)
        for problem, is_wrong in (
            ("which x does not have", pl.col("column").is_null()),
            ("which is the name of several sites", pl.col("site").is_duplicated()),
        ):
            if len(wrong := found.filter(is_wrong)["site"].unique().sort()):
                raise invalid(("condition_on",), f"has {listing(wrong)}, {problem}.")
        return np.unique(found["column"].to_numpy())


def names_or_numbers(names: Any, genotypes: Genotypes) -> pl.Series:
    """Sites without names are named 0, 1, 2 and so on."""
    return pl.Series(np.arange(genotypes.shape[1]) if names is None else names).cast(pl.String)


def _traits(labels: Any, trait: Any) -> dict[str | None, tuple[str, Any]]:
    """Each trait's field and values. One that is given alone, and not by name, has no name."""
    given = {k: v for k, v in (("labels", labels), ("trait", trait)) if v is not None}
    traits: dict[str | None, tuple[str, Any]] = {}
    for field, values in given.items():
        alone = None if len(given) == 1 else _column_name(values) or field
        named: Any = values if isinstance(values, Mapping) else {alone: values}
        if repeated := traits.keys() & named.keys():
            raise invalid((field,), f"has {listing(sorted(map(str, repeated)))}, as labels has.")
        traits |= {name: (field, each) for name, each in named.items()}
    if not traits:
        raise InputError("Give labels, or a quantitative trait.", ("labels",))
    return traits


def _offsets(offset: Any, traits: Mapping[str | None, tuple[str, Any]]) -> dict[str | None, Any]:
    """An offset predicts one trait, so each needs its own."""
    if offset is None:
        return {}
    if not isinstance(offset, Mapping):
        if len(traits) > 1:
            problem = f"is for one trait, but there are {len(traits)}. Give one for each, by name."
            raise invalid(("offset",), problem)
        return dict.fromkeys(traits, offset)
    found = {}
    for name, (field, values) in traits.items():
        key = name or _column_name(values) or field
        if key not in offset:
            raise invalid(("offset",), f"is for {listing(list(offset))}, and not {quoted(key)}.")
        found[name] = offset[key]
    return found


def _column_name(values: Any) -> str | None:
    origin = getattr(values, "origin", None)
    return next(iter(origin.columns.get("value", ())), None) if origin else None
