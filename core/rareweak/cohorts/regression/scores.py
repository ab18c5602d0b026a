"""Each site's score against the residuals, and how the draws will reproduce it.

A rare site's score is a sum over its carriers, whose residuals are drawn. What is spread over many
individuals is nearly normal, and is drawn as such: all of a common site, the tiny dosages of an
imputed one, and the means that stand for many missing calls. That part is the site's remainder.
"""

import math

import numpy as np

from rareweak.arrays import Bools, Floats, Ints, Singles
from rareweak.cohorts import convolution
from rareweak.cohorts.carriers import Carriers, People, sums_over
from rareweak.cohorts.regression import saddlepoint
from rareweak.cohorts.regression.model import NullModel
from rareweak.cohorts.regression.residuals import BernoulliResiduals
from rareweak.compiled import piecewise
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import prefetch
from rareweak.compiled.piecewise import Piecewise

LEAST_DOSAGE = 0.1
"""Smaller dosages belong to the remainder."""

_WEIGHT, _VARIANCE, _RESIDUAL, _THIRD, _FOURTH, _BASIS = range(6)  # of `NullModel.terms`
_SCORE, _WEIGHTED, _DRAWN, _SKEW, _KURTOSIS, _SPREAD, _CARRIERS, _FRACTIONAL = range(8)

_CONSTANT = 1e-8  # the share of a site's variance that the covariates must leave
_NORMAL_CARRIERS, _NORMAL_SHARE = 200, 0.05  # with fewer carriers, drawing them is quicker anyway
_NORMAL_SKEW, _NORMAL_KURTOSIS = 0.15, 0.05
_NEGLIGIBLE_SPREAD = 0.002
_DEEPEST = 1e-300
_AHEAD = 12


def needs_projection(alleles: Floats, variances: Floats, projected: Floats) -> Bools:
    """Whether the draws of a sum should be adjusted for the covariates, as the observed one is.

    Without that they vary too much, and power is lost. But it adds noise that breaks the ties of a
    few alleles, so that half of them no longer count. It is therefore done only where it matters.
    """
    removed = 1 - projected / np.maximum(variances, 1e-300)
    return np.asarray(((alleles > 50) & (removed > 0.02)) | ((alleles >= 10) & (removed > 0.2)))


class RegressionScores:
    """The sites that vary given the covariates. A missing call counts as the site's mean."""

    def __init__(self, carriers: Carriers, model: NullModel) -> None:
        means = carriers.means()
        sums, loadings = _site_sums(carriers, means, model.terms)
        variances = sums[:, _WEIGHTED] - np.einsum("jk,jk->j", loadings[:, 0], loadings[:, 0])
        self.used: Ints = np.flatnonzero(variances > _CONSTANT * sums[:, _WEIGHTED])
        if len(self.used) < carriers.sites:
            carriers = carriers.of_sites(self.used)
        sums, loadings = sums[self.used], loadings[self.used]
        self.carriers, self.model, self.means = carriers, model, means[self.used]
        self.scores: Floats = sums[:, _SCORE]
        self.variances: Floats = variances[self.used]
        self.loadings: Floats = loadings[:, 0]
        """[site, covariate]: Q'Wg."""
        self.alleles: Floats = self.means * carriers.called
        self.raw_variances: Floats = sums[:, _DRAWN]
        explained = 2 * loadings[:, 1] - self.loadings @ model.basis_covariance
        projected = np.maximum(self.raw_variances - (self.loadings * explained).sum(axis=1), 1e-300)
        thirds = sums[:, _SKEW] - self.means**2 * self.means * model.totals[_THIRD]
        fourths = sums[:, _KURTOSIS] + np.square(self.means**2) * model.totals[_FOURTH]
        self.skews: Floats = thirds / (projected * np.sqrt(projected))
        self.kurtoses: Floats = fourths / projected**2
        self.is_normal: Bools = (
            (sums[:, _CARRIERS] >= max(_NORMAL_CARRIERS, _NORMAL_SHARE * carriers.individuals))
            & (np.abs(self.skews) <= _NORMAL_SKEW)
            & (np.abs(self.kurtoses) <= _NORMAL_KURTOSIS)
        ) | (sums[:, _CARRIERS] == 0)
        self.has_remainder: Bools = self.is_normal | (
            sums[:, _SPREAD] > _NEGLIGIBLE_SPREAD * projected
        )
        self.is_projected: Bools = self.is_normal | needs_projection(
            self.alleles, self.raw_variances, projected
        )
        self.drawn_variances: Floats = np.where(self.is_projected, projected, self.raw_variances)
        self.is_counted: Bools = isinstance(model.law, BernoulliResiduals) & ~(
            self.is_projected | (sums[:, _FRACTIONAL] > 0)
        )
        """Whether the draws are a count of cases, whose exact law gives the site's p-value."""
        self.has_remainder &= ~self.is_counted

    def call_rate_effects(self) -> tuple[Floats, Floats]:
        """What the missing calls add to each score. And how much more the residuals vary among
        those who are called than among everyone: a ratio of standard deviations, and at least 1."""
        carriers, model = self.carriers, self.model
        total, lost = (
            sums_over(carriers.missing_starts, carriers.missing, values)
            for values in (model.residuals, model.squared_residuals)
        )
        ratios = (1 - lost) * carriers.individuals / carriers.called
        return self.means * total, np.sqrt(np.maximum(ratios, 1))

    def tails(self) -> Piecewise:
        """For each site, sqrt(-log p) as a function of the size of its score."""
        law = self.model.law
        probabilities = law.probabilities if isinstance(law, BernoulliResiduals) else np.empty(0)
        centres, deviations = self.means * self.is_projected, np.sqrt(self.drawn_variances)
        laws = law.cumulant_table, law.laws, law.scales, self.model.law_sizes
        return _site_tails(
            self.carriers, self.is_counted, probabilities, centres, deviations, *laws
        )


@kernel
def _site_sums(carriers: Carriers, means: Floats, terms: Floats) -> tuple[Floats, Floats]:
    """[site, sum]; and [site, 2, covariate], which holds Q'Wg and Q' Var(e) g."""
    sums, loadings = np.zeros((len(means), 8)), np.zeros((len(means), 2, terms.shape[1] - _BASIS))
    for site, mean in enumerate(means):
        found, own = sums[site], loadings[site]
        for entry in range(carriers.starts[site], carriers.starts[site + 1]):
            _fetch_ahead(terms, carriers.people, entry)
            row, dosage = terms[carriers.people[entry]], float(carriers.copies[entry])
            _add(row, dosage, found, own)
            # The cumulants are of the centred dosage, less what this individual adds with none.
            found[_SKEW] += row[_THIRD] * ((dosage - mean) ** 3 + mean**3)
            found[_KURTOSIS] += row[_FOURTH] * ((dosage - mean) ** 4 - mean**4)
            found[_CARRIERS] += dosage >= LEAST_DOSAGE
            found[_SPREAD] += row[_VARIANCE] * dosage**2 * (dosage < LEAST_DOSAGE)
            found[_FRACTIONAL] += dosage != 1 and dosage != 2  # noqa: PLR1714 - quicker in numba
        before = found[_DRAWN]
        for entry in range(carriers.missing_starts[site], carriers.missing_starts[site + 1]):
            _fetch_ahead(terms, carriers.missing, entry)
            _add(terms[carriers.missing[entry]], mean, found, own)
        found[_SPREAD] += found[_DRAWN] - before
    return sums, loadings


@inline
def _fetch_ahead(terms: Floats, people: People, entry: int) -> None:
    """Rows lie far apart in memory, so a later one is fetched meanwhile."""
    ahead = terms[people[min(entry + _AHEAD, len(people) - 1)]]
    for line in range(0, len(ahead) + 7, 8):
        prefetch(ahead, line)


@inline
def _add(row: Floats, dosage: float, sums: Floats, loadings: Floats) -> None:
    weight, variance = row[_WEIGHT] * dosage, row[_VARIANCE] * dosage
    sums[_SCORE] += row[_RESIDUAL] * dosage
    sums[_WEIGHTED] += weight * dosage
    sums[_DRAWN] += variance * dosage
    for column in range(np.uint64(loadings.shape[1])):
        value = row[column + np.uint64(_BASIS)]
        loadings[0, column] += weight * value
        loadings[1, column] += variance * value


@kernel
def _site_tails(
    carriers: Carriers,
    is_counted: Bools,
    probabilities: Floats,
    centres: Floats,
    deviations: Floats,
    table: Singles,
    laws: Ints,
    scales: Floats,
    law_sizes: Floats,
) -> Piecewise:
    functions = []
    for site, centre in enumerate(centres):
        own = slice(carriers.starts[site], carriers.starts[site + 1])
        people, copies = carriers.people[own], carriers.copies[own]
        if is_counted[site]:
            functions.append(_count_tail(probabilities[people], copies.astype(np.int64)))
            continue
        sums, first = saddlepoint.empty_sums(), saddlepoint.first_index(deviations[site])
        others = law_sizes[:, 0].copy()
        for entry, person in enumerate(people):
            coefficient = (copies[entry] - centre) * scales[person]
            saddlepoint.add_term(table, laws[person], coefficient, 1.0, first, sums)
            others[laws[person]] -= 1
        for law in range(len(others) if centre else 0):
            saddlepoint.add_term(table, law, -centre * law_sizes[law, 1], others[law], first, sums)
        functions.append(saddlepoint.two_sided_tail(sums, deviations[site]))
    return piecewise.joined(functions)


@kernel
def _count_tail(probabilities: Floats, copies: Ints) -> Floats:
    """From both ends of the exact law inwards. Counts that are equally far out share a p-value."""
    first, pmf = convolution.count_law(probabilities, copies, _DEEPEST)
    centre, low, high, tail = (probabilities * copies).sum() - first, 0, len(pmf) - 1, 0.0
    knots, roots = np.empty(len(pmf)), np.empty(len(pmf))
    for place in range(len(pmf) - 1, -1, -1):
        if centre - low > high - centre:
            distance, tail, low = centre - low, tail + pmf[low], low + 1
        else:
            distance, tail, high = high - centre, tail + pmf[high], high - 1
        # A score is a sum in single precision, so the knot lies a little short of it.
        knots[place] = abs(distance) - 1e-4 * (1 + 1e-2 * (centre + first))
        roots[place] = math.sqrt(-math.log(tail)) if tail < 1 - 1e-12 else 0.0
    for place in range(1, len(pmf)):
        if knots[place] - knots[place - 1] < 1e-3:
            roots[place] = roots[place - 1]
    return piecewise.steps(knots, roots)
