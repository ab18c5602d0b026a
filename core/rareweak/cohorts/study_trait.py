"""One trait of a study: who is tested, and the null model that each set of sites needs."""

import contextlib
import threading
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from rareweak import checks
from rareweak.arrays import Bools, Floats, Ints
from rareweak.cohorts import blas, confounders
from rareweak.cohorts.results import TraitSummary
from rareweak.cohorts.traits import MAX_COLUMNS, FittedTrait
from rareweak.data import Genotypes, LocoPredictions
from rareweak.data.cohort import Cohort, JoinedInput
from rareweak.data.messages import quoted
from rareweak.errors import InputError, invalid

_KEPT_FITS = 2  # a scan goes through the chromosomes in order, and its threads may straddle two
_LARGEST = 1e100  # so that squares are finite
_RELATED = "related to someone who is kept"

_LOCO = "the .loco's prediction"
_SEXES = ("being male", "being female")
_COUNTS = tuple(f"term {term} of mutation count" for term in range(1, 7))
_ADDED = {_LOCO, *_SEXES, *_COUNTS}


class Adjustments(NamedTuple):
    """What every trait of a study is adjusted for. Each array has an entry for each row of `x`."""

    joined: Mapping[str, JoinedInput]
    """Those that were given of `keep`, `strata` and `covariates`."""
    conditioned: Mapping[str, Floats]
    """The dosages of named sites, with NaN for missing."""
    sexes: Ints | None
    mutation_counts: Floats | None
    families: Ints | None
    is_on_x_or_y: Bools | None
    """For each site; None if sex is not to be adjusted for."""


class StudyTrait:
    """The model is fitted again for the sets on X and Y, and for each chromosome of a .loco."""

    def __init__(
        self,
        genotypes: Genotypes,
        name: str | None,
        values: JoinedInput,
        offset: JoinedInput | None,
        shared: Adjustments,
    ) -> None:
        self.name, self._values, self._offset, self._shared = name, values, offset, shared
        self._genotyped, self._is_binary = len(genotypes), values.field == "labels"
        self._loco: LocoPredictions | None = None
        self.chromosomes: Ints | None = None
        """For each site, its row in the .loco, or -1."""
        if offset and isinstance(offset.given, LocoPredictions):
            if genotypes.variants is None:
                raise invalid(("offset",), "is by chromosome, but x does not give chromosomes.")
            self._loco, self.chromosomes = offset.given, offset.given.rows_for(genotypes.variants)
        for each in filter(None, (values, offset)):
            _require_numbers(each)
        self.cohort = self._choose_individuals(genotypes)
        self._fits: LRUCache[tuple[bool, int], FittedTrait | InputError] = LRUCache(_KEPT_FITS)
        self._lock = threading.Lock()
        try:
            first = self._fit(False, 0)
        except InputError as error:
            if not self._relatives_left_out:
                raise
            advice = f"{self._relatives_left_out} relatives were left out; see keep_relatives."
            raise InputError(f"{error} {advice}", error.location) from None
        self._fits[False, 0] = first
        self.assumes, self.is_permuted = first.assumes, first.is_permuted
        self._collinear = [] if first.is_permuted else first.model.collinear
        self._own_covariates = [each for each in first.covariate_names if each not in _ADDED]

    def fitted(self, columns: Ints) -> FittedTrait:
        """For the set with these sites."""
        chromosome = 0
        if self.chromosomes is not None:
            chromosome = int((rows := self.chromosomes[columns])[0])
            if rows.min() < 0:
                raise invalid(("offset",), "has no predictions for the chromosome of these sites.")
            if (rows != chromosome).any():
                raise invalid(("offset",), "is by chromosome, but these sites are on several.")
        key = self._shared.sexes is not None and self._is_on_x_or_y(columns), chromosome
        with self._lock:
            if key not in self._fits:
                try:
                    self._fits[key] = self._fit(*key)
                except InputError as error:
                    self._fits[key] = error
            found = self._fits[key]
        if isinstance(found, InputError):
            raise InputError(str(found), found.location)
        return found

    def summary(self, columns: Ints) -> TraitSummary:
        """For the answer, in which these sites were tested."""
        rows = self.cohort.rows
        cases = int(self._values.values[rows].sum()) if self._is_binary else None
        return TraitSummary(
            name=self.name,
            individuals=len(rows),
            cases=cases,
            controls=None if cases is None else len(rows) - cases,
            left_out=self.cohort.left_out,
            covariates=[each for each in self._own_covariates if each not in self._collinear],
            collinear=[each for each in self._own_covariates if each in self._collinear],
            adjustments=self._adjustments(columns),
        )

    def _adjustments(self, columns: Ints) -> list[str]:
        shared, is_on_x_or_y = self._shared, self._is_on_x_or_y(columns)
        how = "stratified by" if self.is_permuted else "adjusted for"
        models = [fit.model for fit in self._typical_fits(columns) if not fit.is_permuted]
        role = "an offset" if self._is_binary else "a covariate"
        said = {
            f"Sets on X and Y are {how} sex.": is_on_x_or_y and shared.sexes is not None,
            "Sets on X and Y are not adjusted for sex, as x gives none. Give it in strata or "
            "covariates.": is_on_x_or_y and shared.sexes is None,
            f"The test is {how} mutation count.": shared.mutation_counts is not None,
            f"One member of each family is kept, and {self._relatives_left_out} relatives are "
            "left out.": self._relatives_left_out,
            f"The predictions for each chromosome are {role}.": self._loco is not None,
            "The null model has Firth's penalty, as the covariates nearly separate the cases from "
            "the controls.": any(model.is_firth for model in models),
            "The offset is a covariate, as it is not on the scale of the log odds.": any(
                model.is_offset_rescaled for model in models
            ),
        }
        return [sentence for sentence, applies in said.items() if applies]

    def _typical_fits(self, columns: Ints) -> Iterator[FittedTrait]:
        """For the first of the sites, and the first on X or Y. Other chromosomes' differ little."""
        is_sexed = self._shared.is_on_x_or_y
        for sites in (columns,) if is_sexed is None else (columns, columns[is_sexed[columns]]):
            if len(sites):
                with contextlib.suppress(InputError):  # the rows of its sets give the error
                    yield self.fitted(sites[:1])

    def _is_on_x_or_y(self, columns: Ints) -> bool:
        sites = self._shared.is_on_x_or_y
        return sites is not None and bool(sites[columns].any())

    def _choose_individuals(self, genotypes: Genotypes) -> Cohort:
        others = dict(self._shared.joined)
        given = others.pop("keep", None), self._values, *others.values(), self._offset
        joined = [each for each in given if each]
        cohort, families = Cohort(genotypes, joined), self._shared.families
        if not len(rows := cohort.rows):
            lost = "; ".join(f"{each.count}, {each.reason}" for each in cohort.left_out)
            raise invalid(("x",), f"has no individual left to test: {lost}.")
        self._relatives_left_out = 0
        if families is None or self._offset:
            return cohort
        labels = self._values.values[rows] if self._is_binary else None
        is_surplus = np.zeros(len(genotypes), dtype=np.bool_)
        is_surplus[rows] = confounders.surplus_relatives(families[rows], self._strata(rows), labels)
        self._relatives_left_out = int(is_surplus.sum())
        return Cohort(genotypes, [*joined, JoinedInput("x", None, {}, {_RELATED: is_surplus})])

    def _strata(self, rows: Ints) -> Ints:
        given = self._shared.joined.get("strata")
        return np.zeros(len(rows), np.int64) if given is None else _groups(given.values[rows])[1]

    def _fit(self, by_sex: bool, chromosome: int) -> FittedTrait:
        rows, shared = self.cohort.rows, self._shared
        strata, columns = self._strata(rows), self._covariates(rows)
        offset = None if self._offset is None else self._offset.values[rows]
        if self._loco is not None and offset is not None:
            offset = self._loco.values[chromosome, offset.astype(np.int64)].astype(np.float64)
            if not self._is_binary:  # it is on the scale of regenie's standardized residuals
                columns[_LOCO], offset = offset, None
        is_permuted = self._is_binary and not columns and offset is None
        if by_sex and shared.sexes is not None:
            sexes = shared.sexes[rows]
            if is_permuted:
                strata = _groups(3 * strata + sexes)[1]
            else:
                columns |= dict(zip(_SEXES, (sexes == 1, sexes == 2), strict=True))
        if shared.mutation_counts is not None:
            counts = shared.mutation_counts[rows]
            if is_permuted:
                strata = confounders.strata_by_count(counts, strata)
            else:
                columns |= dict(zip(_COUNTS, confounders.count_covariates(counts), strict=True))
        try:
            with blas.on_one_thread(len(rows)):
                return FittedTrait.of(
                    self._values.values[rows],
                    is_binary=self._is_binary,
                    rows=rows,
                    genotyped=self._genotyped,
                    strata=strata if strata.any() else None,
                    covariates=np.array(list(columns.values()), np.float64).T if columns else None,
                    covariate_names=list(columns),
                    offset=offset,
                )
        except InputError as error:
            causes = {"sex": by_sex, "mutation_count": shared.mutation_counts is not None}
            advice = [f"adjust_for_{cause} is on." for cause, is_on in causes.items() if is_on]
            raise InputError(" ".join([str(error), *advice]), error.location) from None

    def _covariates(self, rows: Ints) -> dict[str, NDArray[Any]]:
        given = self._shared.joined.get("covariates")
        columns: dict[str, NDArray[Any]] = {}
        for name, values in given.columns.items() if given else ():
            columns |= _numeric_columns(name, values[rows])
        for name, dosages in self._shared.conditioned.items():
            is_called = ~np.isnan(own := dosages[rows])
            mean = own[is_called].sum() / max(is_called.sum(), 1)
            columns[f"site {name}"] = np.where(is_called, own, mean)
        return columns


def _require_numbers(joined: JoinedInput) -> None:
    values, field = joined.values, joined.field
    if values.dtype.kind != "f":
        raise invalid((field,), "has text, where numbers are needed.")
    if field == "labels":
        is_good, rule = (values == 0) | (values == 1), "cases are 1, and controls 0."
    else:
        is_good, rule = np.abs(values) < _LARGEST, f"its size must be below {_LARGEST:g}."
    checks.require(is_good | ~joined.is_matched, values, field, rule)


def _groups(values: NDArray[Any]) -> tuple[NDArray[Any], Ints]:
    """The distinct values, and the number of each entry among them."""
    return np.unique(values.astype(str) if values.dtype == object else values, return_inverse=True)


def _numeric_columns(name: str, values: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Text becomes an indicator for each of its values but the first."""
    if values.dtype.kind == "f":
        if (size := np.abs(values).max()) >= _LARGEST:
            raise invalid(("covariates",), f"has a value of size {size:g} in {quoted(name)}.")
        return {name: values}
    levels, codes = _groups(values)
    if len(levels) == 1:
        return {name: np.zeros(len(values))}
    if len(levels) > min(max(len(values) / 2, 2), MAX_COLUMNS):
        problem = f"has {quoted(name)}, with {len(levels)} different texts among {len(values)}"
        raise invalid(("covariates",), f"{problem} individuals. Is it an id? Leave it out.")
    return {f"{name}={level}": codes == code for code, level in enumerate(levels) if code}
