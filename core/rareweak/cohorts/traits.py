"""One trait of a cohort, ready for any set: it chooses the null, and estimates effects."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints
from rareweak.cohorts import effects, missing
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.null import ScoredSites
from rareweak.cohorts.permutation.groups import Groups
from rareweak.cohorts.permutation.null import LabelNull
from rareweak.cohorts.permutation.tallies import Tallies
from rareweak.cohorts.regression.model import NullModel
from rareweak.cohorts.regression.null import RedrawnSites, ResidualNull
from rareweak.cohorts.results import Estimate
from rareweak.errors import invalid

MAX_INDIVIDUALS = 8_000_000  # labels are permuted in single precision
MAX_COLUMNS = 1000
"""Of a null model, after strata and text have become indicators."""


@dataclass(frozen=True, eq=False)
class FittedTrait:
    """Labels or a quantitative trait, with whatever it is adjusted for. It has no missing values.

    Labels without covariates or an offset are permuted. Otherwise, and for fractional dosages, a
    null model is fitted and its residuals are redrawn.
    """

    values: Floats
    is_binary: bool
    rows: Ints
    """For each individual, their row in the genotypes."""
    genotyped: int
    """The number of those rows."""
    strata: Ints
    """Numbered from 0, in increasing order."""
    covariates: Floats
    covariate_names: Sequence[str]
    offset: Floats | None

    @classmethod
    def of(
        cls,
        values: Floats,
        *,
        is_binary: bool,
        rows: Ints | None = None,
        genotyped: int | None = None,
        strata: Any = None,
        covariates: Floats | None = None,
        covariate_names: Sequence[str] = (),
        offset: Floats | None = None,
    ) -> "FittedTrait":
        """Check the trait, and fit its null model if it needs one. Every array has an entry for
        each of `rows`, which are all the rows of the genotypes by default."""
        count = len(values)
        if not 2 <= count <= MAX_INDIVIDUALS:
            raise invalid(("x",), f"has {count} individuals to test; give 2 to {MAX_INDIVIDUALS}.")
        codes = (
            np.zeros(count, np.int64)
            if strata is None
            else np.unique(strata, return_inverse=True)[1]
        )
        if is_binary:
            _require_both_labels(values, codes, is_stratified=strata is not None)
        order = np.argsort(codes, kind="stable")
        trait = cls(
            values[order].astype(np.float64),
            is_binary,
            order if rows is None else rows[order],
            count if genotyped is None else genotyped,
            codes[order],
            np.empty((count, 0)) if covariates is None else covariates[order],
            covariate_names,
            None if offset is None else offset[order],
        )
        _ = trait.is_permuted or trait.model  # so that its errors come before any set
        return trait

    @property
    def is_permuted(self) -> bool:
        return self.is_binary and not self.covariate_names and self.offset is None

    @property
    def assumes(self) -> str:
        return LabelNull.assumes if self.is_permuted else ResidualNull.assumes

    @property
    def where_sites_must_vary(self) -> str:
        """For a message."""
        if self.is_permuted:
            return "where there are both cases and controls"
        return "beyond what the covariates explain"

    @functools.cached_property
    def is_case(self) -> Bools | None:
        return self.values == 1 if self.is_binary else None

    @functools.cached_property
    def model(self) -> NullModel:
        """Each stratum has an intercept of its own."""
        levels = np.arange(1, self.strata[-1] + 1)
        if len(levels) + len(self.covariate_names) > MAX_COLUMNS:
            problem = f"and strata make {len(levels) + len(self.covariate_names)} columns"
            raise invalid(("covariates",), f"{problem}; the limit is {MAX_COLUMNS}.")
        return NullModel.fit(
            self.values,
            is_binary=self.is_binary,
            covariates=np.hstack([self.strata[:, np.newaxis] == levels, self.covariates]),
            names=[*(f"stratum {level + 1}" for level in levels), *self.covariate_names],
            offset=np.zeros(len(self.values)) if self.offset is None else self.offset,
        )

    def own(self, carriers: Carriers) -> Carriers:
        """Of this trait's individuals, in its order."""
        places = self._places
        return carriers if places is None else carriers.of_people(places, len(self.values))

    def score(self, carriers: Carriers, names: Sequence[str]) -> tuple[ScoredSites, str | None]:
        """Score `own` carriers, for the named statistics. A note says if calls were left out."""
        if self.is_permuted and carriers.are_hard_calls:
            kept, note = missing.for_permutation(carriers, self._groups, "hc_star" in names)
            return Tallies(kept, self._groups), note
        if "centered" in names:
            problem = (
                "has centered, which needs labels and hard calls, and no covariates or offset."
            )
            raise invalid(("statistics",), problem)
        kept, note = (
            missing.for_regression(carriers, self.model) if self.is_binary else (carriers, None)
        )
        return RedrawnSites(kept, self.model), note

    def effect(self, burden: effects.Burdens) -> Estimate | None:
        """The odds ratio for labels, and otherwise the change in the trait."""
        if not self.is_binary:
            model = self.model
            return effects.linear_effect(burden, model.residuals, model.deviation, model.basis)
        if self.is_permuted and self.strata[-1]:
            ratio = effects.odds_ratio_within(burden, self._groups)
        else:
            ratio = effects.odds_ratio(burden, self._logistic_fit)
        # Firth's penalty adds half a case and half a control, which can outweigh a few carriers.
        labels = self.values[burden.carriers]
        if ratio and len(labels) and (labels == (ratio.value < 1)).all():
            return None
        return ratio

    @functools.cached_property
    def _places(self) -> Ints | None:
        if np.array_equal(self.rows, np.arange(self.genotyped)):
            return None
        places = np.full(self.genotyped, -1)
        places[self.rows] = np.arange(len(self.rows))
        return places

    @functools.cached_property
    def _groups(self) -> Groups:
        return Groups.of(self.values == 1, self.strata)

    @functools.cached_property
    def _logistic_fit(self) -> effects.LogisticFit:
        if self.is_permuted:
            log_odds = special.logit(self._groups.case_shares)
            return effects.LogisticFit.of(self.values, log_odds)
        assert self.model.log_odds is not None
        return effects.LogisticFit.of(self.values, self.model.log_odds, self.model.basis)


def _require_both_labels(labels: Floats, strata: Ints, *, is_stratified: bool) -> None:
    cases, sizes = np.bincount(strata, labels), np.bincount(strata)
    if cases.sum() in (0, len(labels)):
        lacking = "controls" if cases.sum() else "cases"
        problem = f"must hold both cases and controls, but no {lacking} are left"
        raise invalid(("labels",), f"{problem} among the {len(labels)} individuals to test.")
    if is_stratified and not np.any((cases > 0) & (cases < sizes)):
        raise invalid(
            ("labels",), "must hold both cases and controls in at least one of the strata."
        )
