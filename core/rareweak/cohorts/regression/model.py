"""The null model of one trait: what its covariates and its offset explain."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np

from rareweak.arrays import Floats
from rareweak.cohorts.regression import fitting
from rareweak.cohorts.regression.residuals import (
    BernoulliResiduals,
    ResampledResiduals,
    ResidualLaw,
)
from rareweak.errors import invalid

_MOST_LOG_ODDS = 18.0  # draws resolve probabilities of 2^-32
_EXPLAINED = 1e-12
_SPARE_INDIVIDUALS = 3
_WRONG_SCALE = 3.0  # the z-score of an offset's slope, beyond which the slope is fitted


@dataclasses.dataclass(frozen=True, eq=False)
class NullModel:
    """A logistic regression of labels, or a linear one of a quantitative trait."""

    trait: Floats
    log_odds: Floats | None
    """Fitted; None for a quantitative trait."""
    residuals: Floats
    """Of a quantitative trait, in units of `deviation`."""
    deviation: float
    weights: Floats
    """W: mu (1 - mu) for labels, and otherwise 1."""
    basis: Floats
    """Q, which spans the intercept and the covariates, with Q'WQ = I."""
    law: ResidualLaw
    collinear: list[str]
    """The covariates that were dropped."""
    is_firth: bool = False
    is_offset_rescaled: bool = False

    @classmethod
    def fit(
        cls,
        trait: Floats,
        *,
        is_binary: bool,
        covariates: Floats,
        names: Sequence[str],
        offset: Floats,
    ) -> "NullModel":
        """From arrays without missing values. `covariates` is [individual, name], or has none."""
        columns, count = fitting.unit(covariates), len(trait)
        kept = fitting.independent_columns(columns)
        columns = columns[:, kept]
        if count < columns.shape[1] + _SPARE_INDIVIDUALS:
            problem = (
                f"has {covariates.shape[1]} columns, which is too many for {count} individuals."
            )
            raise invalid(("covariates",), f"{problem} Is one of them an id?")
        basis = fitting.orthonormal(np.column_stack([np.ones(count), columns]))
        collinear = [name for name, is_kept in zip(names, kept, strict=True) if not is_kept]
        if not is_binary:
            return cls._linear(trait, offset, basis, collinear)
        for name, column in zip(names, covariates.T, strict=True):
            _require_overlap(column, trait, f"has {name!r}, which separates")
        log_odds, is_firth = fitting.logistic(basis, trait, offset)
        if is_firth:
            _require_overlap(log_odds, trait, "together separate")
        log_odds = np.clip(log_odds, -_MOST_LOG_ODDS, _MOST_LOG_ODDS)
        law = BernoulliResiduals(trait, log_odds)
        weights, residuals = law.cumulants[:, 0].copy(), trait - law.probabilities
        basis = fitting.orthonormal(basis, weights)
        model = cls(trait, log_odds, residuals, 1.0, weights, basis, law, collinear, is_firth)
        if not (offset.any() and model._misses_slope_of(offset)):
            return model
        refitted = cls.fit(
            trait,
            is_binary=True,
            covariates=np.column_stack([covariates, offset]),
            names=[*names, "offset"],
            offset=np.zeros(count),
        )
        return dataclasses.replace(refitted, is_offset_rescaled=True)

    def _misses_slope_of(self, offset: Floats) -> bool:
        """By the score test of its slope. On a wrong scale it gives wrong variances."""
        own = offset - self.basis @ (self.basis.T @ (self.weights * offset))
        is_new = own @ own > _EXPLAINED * (offset @ offset)
        deviation = np.sqrt(self.weights @ own**2)
        return bool(is_new and abs(own @ self.residuals) > _WRONG_SCALE * deviation)

    @classmethod
    def _linear(
        cls, trait: Floats, offset: Floats, basis: Floats, collinear: list[str]
    ) -> "NullModel":
        if not np.ptp(trait):
            raise invalid(("trait",), f"is {trait[0]:g} for everyone, so nothing can be tested.")
        centred = trait - offset - np.mean(trait - offset)
        residuals = centred - basis @ (basis.T @ centred)
        if residuals @ residuals <= _EXPLAINED * len(trait) * trait.var():
            problem = "is wholly explained by its covariates and offset. Is it among them?"
            raise invalid(("trait",), problem)
        deviation = float(np.sqrt(residuals @ residuals / (len(trait) - basis.shape[1])))
        residuals /= deviation
        law = ResampledResiduals(
            residuals, fitting.residual_scales(basis, residuals), basis.shape[1]
        )
        return cls(trait, None, residuals, deviation, np.ones(len(trait)), basis, law, collinear)

    @property
    def individuals(self) -> int:
        return len(self.trait)

    @functools.cached_property
    def variances(self) -> Floats:
        """Of each residual, as it is drawn."""
        return np.ascontiguousarray(self.law.cumulants[:, 0])

    @functools.cached_property
    def basis_covariance(self) -> Floats:
        """Of Q'e, as e is drawn."""
        return np.asarray(self.basis.T @ (self.basis * self.variances[:, np.newaxis]))

    @functools.cached_property
    def terms(self) -> Floats:
        """What a site adds up for each individual, side by side so that it is one read from memory:
        W, the variance, the residual, the third and fourth cumulants, and the row of Q.

        Firth's penalty leaves a little of the covariates in the residuals, which is removed here.
        """
        residuals = self.residuals - self.weights * (self.basis @ (self.basis.T @ self.residuals))
        cumulants = self.law.cumulants
        return np.column_stack(
            [self.weights, self.variances, residuals, cumulants[:, 1:], self.basis]
        )

    @functools.cached_property
    def totals(self) -> Floats:
        """Of `terms`, over everyone."""
        return np.asarray(self.terms.sum(axis=0))

    @functools.cached_property
    def squared_residuals(self) -> Floats:
        """As shares of their sum."""
        return np.asarray(self.residuals**2 / (self.residuals @ self.residuals))

    @functools.cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @functools.cached_property
    def cases_are_fewer(self) -> bool:
        return bool(self.trait.mean() < 0.5)

    @functools.cached_property
    def law_sizes(self) -> Floats:
        """[law, 2]: how many individuals have each, and the root mean square of their scales."""
        sizes = np.bincount(self.law.laws)
        return np.column_stack(
            [sizes, np.sqrt(np.bincount(self.law.laws, self.law.scales**2) / sizes)]
        )


def _require_overlap(values: Floats, labels: Floats, subject: str) -> None:
    cases, controls = values[labels == 1], values[labels == 0]
    if cases.min() > controls.max() or controls.min() > cases.max():
        problem = "the cases from the controls, and so nothing is left for the sites to explain."
        raise invalid(("covariates",), f"{subject} {problem}")
