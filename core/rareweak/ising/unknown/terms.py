"""The terms of a local field whose coefficients are unknown, and their pseudo-likelihood.

Given the other spins, site i has the mean tanh(m), with m = theta pull + field + Z gamma. The pull
is (Gx)[i], and Z holds any intercept and covariates.
"""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats
from rareweak.ising.models.model import Model

_RANK_TOLERANCE = 1e-9
_ITERATIONS = 60
_CONVERGED = 1e-9  # Newton's decrement, which is the square of the step in standard errors
_RUNAWAY = 1e-5  # of the curvature that the terms would have if every site were a fair coin
_LEVEL_PRECISION = 0.25  # of the prior on the mean local field, relative to that on a slope


class Maximum(NamedTuple):
    """Of a pseudo-likelihood."""

    coefficients: Floats
    """Of the columns of `Terms.design`, and last theta if it is unknown."""
    local_fields: Floats
    """m, as [row, site]."""
    curvature: Floats
    """Minus the Hessian, with the penalty."""
    penalty: Floats
    """The penalty's part of that."""
    is_finite: bool
    """False if the data let some coefficient grow without end, or leave it undetermined."""


@dataclass(frozen=True, eq=False)
class Terms:
    """What multiplies each unknown coefficient."""

    model: Model
    """With G as its couplings if `has_theta`, and otherwise Q."""
    has_theta: bool
    has_intercept: bool
    design: Floats
    """Z as [site, column], recombined into columns that are orthogonal and of unit size."""
    to_given: Floats
    """Takes coefficients of `design` to those of the intercept, if any, and the covariates."""
    pull_offsets: Floats
    """Added to Gx. It is 0 unless theta multiplies couplings of 0/1 data."""

    @classmethod
    def of(cls, model: Model, covariates: Floats, *, theta: bool, intercept: bool) -> "Terms":
        centres = covariates.mean(axis=0) * intercept
        sizes = np.abs(covariates - centres).max(axis=0, initial=0)
        sizes[sizes <= _RANK_TOLERANCE * np.abs(centres)] = np.inf
        basis, values, axes = np.linalg.svd((covariates - centres) / sizes, full_matrices=False)
        kept, root = values > _RANK_TOLERANCE * values.max(initial=0), math.sqrt(model.n)
        design, to_given = (
            basis[:, kept] * root,
            axes[kept].T * root / values[kept] / sizes[:, None],
        )
        if intercept:
            design = np.column_stack([np.ones(model.n), design])
            slopes = np.vstack([-centres @ to_given, to_given])
            to_given = np.column_stack([np.arange(len(slopes)) == 0, slopes])
        is_zero_one = theta and model.unknowns and model.unknowns.is_zero_one
        offsets = model.row_sums() if is_zero_one else np.zeros(model.n)
        if is_zero_one:  # the conversion to spins put the offsets in the field, at theta = 1
            model = dataclasses.replace(model, field=model.field - offsets)
        return cls(model, theta, intercept, design, to_given, offsets)

    @property
    def coupling_size(self) -> float:
        """The root mean square of the couplings."""
        entries = self.model.couplings.data
        return (
            math.sqrt(entries @ entries / len(entries)) if len(entries) else abs(self.model.uniform)
        )

    def pulls(self, up: Bools) -> Floats:
        """[row, site], for rows of spins."""
        spins = np.where(up, 1.0, -1.0)
        pulls = (self.model.couplings @ spins.T).T + self.pull_offsets
        if self.model.uniform:
            pulls += self.model.uniform * (spins.sum(axis=1, keepdims=True) - spins)
        return np.ascontiguousarray(pulls)

    def theta(self, coefficients: Floats) -> float:
        """What multiplies the model's couplings."""
        return float(coefficients[-1]) if self.has_theta else 1.0

    def field(self, coefficients: Floats) -> Floats:
        """The known field plus Z gamma."""
        return np.asarray(self.model.field + self.design @ coefficients[: self.design.shape[1]])

    def sums(self, pulls: Floats, weights: Floats) -> Floats:
        """The sum over rows and sites of `weights` times each term."""
        linear = weights.sum(axis=0) @ self.design
        return np.append(linear, np.vdot(weights, pulls)) if self.has_theta else linear

    def products(self, pulls: Floats, weights: Floats) -> Floats:
        """The same of each product of two terms."""
        linear = self.design.T @ (self.design * weights.sum(axis=0)[:, None])
        if not self.has_theta:
            return np.asarray(linear)
        last = self.sums(pulls, weights * pulls)
        return np.vstack([np.column_stack([linear, last[:-1]]), last])

    def maximize(self, up: Bools, pulls: Floats, used: Bools, penalty: float) -> Maximum:
        """By Newton's method, over the `used` sites of each row.

        `penalty` is the precision of a normal prior on the coupling of a typical edge, and on the
        effect of a standard deviation of a covariate.
        """
        spins, weights = np.where(up, 1.0, -1.0), used.astype(np.float64)
        prior, fair = penalty * self._prior(pulls, weights), self.products(pulls, weights)
        scales = 1 / np.sqrt(np.maximum(np.diag(fair + prior), 1e-300))
        scaling = np.outer(scales, scales)

        def at(coefficients: Floats) -> tuple[Floats, Floats, float]:
            resources.checkpoint()
            local = self.theta(coefficients) * pulls + self.field(coefficients)
            sizes = np.abs(local)
            small = np.exp(-2 * sizes)
            loss = np.vdot(weights, sizes - spins * local + np.log1p(small))
            means = np.copysign((1 - small) / (1 + small), local)
            return local, means, loss + coefficients @ prior @ coefficients / 2

        coefficients = np.zeros(len(prior))
        local, means, loss = at(coefficients)
        for _ in range(_ITERATIONS):
            slope = self.sums(pulls, (spins - means) * weights) - prior @ coefficients
            curvature = self.products(pulls, (1 - means**2) * weights) + prior
            step = scales * np.linalg.lstsq(curvature * scaling, slope * scales)[0]
            if step @ slope < _CONVERGED:
                break
            for _ in range(_ITERATIONS):
                if (trial := at(coefficients + step))[2] <= loss * (1 + 1e-12):
                    break
                step /= 2
            coefficients, (local, means, loss) = coefficients + step, trial
        is_finite = (
            np.linalg.eigvalsh((curvature - _RUNAWAY * fair) * scaling).min(initial=1) > 1e-12
        )
        return Maximum(coefficients, local, curvature, prior, bool(is_finite))

    def _prior(self, pulls: Floats, weights: Floats) -> Floats:
        """The intercept is penalized through the mean local field. Penalized by itself, it would
        leave theta to explain why +1 is rare."""
        precisions = np.ones(self.design.shape[1] + self.has_theta)
        if self.has_theta:
            precisions[-1] = self.coupling_size**2
        if not self.has_intercept:
            return np.diag(precisions)
        precisions[0], means = 0, self.sums(pulls, weights) / weights.sum()
        return np.asarray(np.diag(precisions) + _LEVEL_PRECISION * np.outer(means, means))
