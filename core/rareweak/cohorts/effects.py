"""The effect of a set's burden on the trait, and who carries its minor alleles."""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rareweak.arrays import Floats, Ints
from rareweak.calibration.p_values import NORMAL_95
from rareweak.calibration.results import Interval
from rareweak.cohorts import conditional
from rareweak.cohorts.carriers import Carriers
from rareweak.cohorts.permutation.groups import Groups
from rareweak.cohorts.results import Estimate
from rareweak.compiled.jit import inline, kernel

CARRIER_DOSAGE = 0.5
"""Someone whose dosage reaches this is counted as a carrier."""

_FEW_MISSING = 0.01  # at a site with fewer, a missing call counts as no allele
_ITERATIONS = 50
_CONVERGED = 1e-3  # standard errors
_NO_INFORMATION = 1e-9
_LARGEST_LOG = 700.0
_LONGEST_STEP = 1.5  # in anyone's log odds
_VALUE, _NUISANCE, _SIZE, _OFFSET, _CASES = range(5)


class Burdens(NamedTuple):
    """Of the individuals whose burden is not 0."""

    people: Ints
    values: Floats
    carriers: Ints


class LogisticFit(NamedTuple):
    """The null model that an odds ratio starts from."""

    labels: Floats
    log_odds: Floats
    basis: Floats
    """Q, with Q'WQ = I."""
    totals: Floats
    """The sums over everyone of the fitted probabilities, of W, and of WQ."""

    @classmethod
    def of(cls, labels: Floats, log_odds: Floats, basis: Floats | None = None) -> "LogisticFit":
        """Without a `basis`, only the intercept is fitted again beside the burden."""
        means = special.expit(log_odds)
        weights = means * (1 - means)
        if basis is None:
            basis = np.full((len(labels), 1), 1 / math.sqrt(weights.sum()))
        return cls(
            labels, log_odds, basis, np.hstack([means.sum(), weights.sum(), weights @ basis])
        )


def burdens(minor: Carriers, sites: Ints, weights: Floats) -> Burdens:
    """Sums of minor alleles over `sites`, where one of the largest weight counts as 1."""
    relative = weights / max(np.abs(weights).max(), 1e-300)
    return Burdens(*_burdens(minor, sites, relative, minor.means()))


@kernel
def _burdens(
    minor: Carriers, sites: Ints, weights: Floats, means: Floats
) -> tuple[Ints, Floats, Ints]:
    places = np.zeros(minor.individuals, dtype=np.int32)  # from 1, among those who are listed
    size = min(len(minor.people) + len(minor.missing), minor.individuals) + 1
    people, values, largest, count = np.empty(size, np.int64), np.zeros(size), np.zeros(size), 0
    for index, site in enumerate(sites):
        first, last = minor.starts[site], minor.starts[site + 1]
        missing = minor.missing[minor.missing_starts[site] : minor.missing_starts[site + 1]]
        imputed = len(missing) if len(missing) > _FEW_MISSING * minor.individuals else 0
        for entry in range(first, last + imputed):
            person = minor.people[entry] if entry < last else missing[entry - last]
            if not places[person]:
                people[count], places[person], count = person, count + 1, count + 1
            place, dosage = places[person] - 1, minor.copies[entry] if entry < last else means[site]
            values[place] += weights[index] * dosage
            largest[place] = max(largest[place], dosage * (entry < last))
    return people[:count], values[:count], people[:count][largest[:count] >= CARRIER_DOSAGE]


def linear_effect(
    burden: Burdens, residuals: Floats, deviation: float, basis: Floats
) -> Estimate | None:
    """By least squares, beside the covariates. `residuals` are in units of `deviation`."""
    values, freedom = burden.values, len(residuals) - basis.shape[1]
    loadings = values @ basis.take(burden.people, axis=0)
    information = values @ values - loadings @ loadings
    if information <= _NO_INFORMATION * (values @ values):
        return None
    score = values @ residuals[burden.people]
    variance = max(freedom - score**2 / information, 0.0) / (freedom - 1) / information
    effect = float(deviation * score / information)
    margin = float(special.stdtrit(freedom - 1, 0.975)) * deviation * math.sqrt(variance)
    return Estimate(effect, Interval(effect - margin, effect + margin))


def odds_ratio(burden: Burdens, null: LogisticFit) -> Estimate | None:
    """By logistic regression with Firth's penalty on the burden, so it is finite even if every
    carrier is a case. None if the covariates leave nothing of the burden."""
    log_ratio, error, shift = _firth(burden, null)
    # What `_firth` neglects, in standard errors, is about a tenth of this ratio.
    if null.basis.shape[1] > 1 and shift**2 / math.sqrt(null.totals[1]) > 1:
        log_ratio, error = _firth_on_everyone(burden, null)
    return _from_log(log_ratio, error)


def odds_ratio_within(burden: Burdens, groups: Groups) -> Estimate | None:
    """The same by conditional logistic regression, which suits strata of any size."""
    order = np.argsort(burden.people, kind="stable")
    people = burden.people[order]
    labels, strata = groups.is_case[people].astype(np.float64), groups.strata[people]
    sizes = np.diff(groups.starts)
    return _from_log(
        *conditional.log_odds_ratio(burden.values[order], labels, strata, sizes, groups.cases)
    )


def _from_log(log_ratio: float, error: float) -> Estimate | None:
    if not error < math.inf:
        return None
    logs = (log_ratio + side * NORMAL_95 * error for side in (0, -1, 1))
    value, low, high = (math.exp(max(min(log, _LARGEST_LOG), -_LARGEST_LOG)) for log in logs)
    return Estimate(value, Interval(low, high))


def _firth_on_everyone(burden: Burdens, null: LogisticFit) -> tuple[float, float]:
    """As `_firth`, but every covariate is fitted again, and everyone is visited."""
    values, basis, log_odds = np.zeros(len(null.labels)), null.basis, null.log_odds
    values[burden.people] = burden.values
    pull = basis.T @ (null.labels - special.expit(log_odds))  # so that the null has gradient 0
    effect, error = 0.0, math.inf
    for _ in range(_ITERATIONS):
        means = special.expit(log_odds)
        weights, residuals = means * (1 - means), null.labels - means
        inverse = linalg.pinvh(basis.T @ (basis * weights[:, np.newaxis]))
        slopes, gradient = inverse @ (basis.T @ (weights * values)), basis.T @ residuals - pull
        adjusted = values - basis @ slopes
        squares = weights * adjusted**2
        if not (information := float(squares.sum())) > _NO_INFORMATION * (weights @ values**2):
            return 0.0, math.inf
        penalty = (squares * (0.5 - means)) @ adjusted / information
        step = float(residuals @ values - slopes @ gradient + penalty) / information
        change, error = step * adjusted + basis @ (inverse @ gradient), 1 / math.sqrt(information)
        damping = max(1.0, float(np.abs(change).max()) / _LONGEST_STEP)
        effect, log_odds = effect + step / damping, log_odds + change / damping
        if abs(step) < _CONVERGED * error:
            break
    return effect, error


@kernel
def _firth(burden: Burdens, null: LogisticFit) -> tuple[float, float, float]:
    """The log odds ratio, its standard error, and by how many of theirs the covariates moved.

    Beside the burden, it fits again the one combination of the covariates that predicts the burden.
    Only those with a burden are visited. The rest enter as one binomial observation, and through
    the curvature that they give to that combination's coefficient.
    """
    rows = _observations(burden, null)
    values, nuisance, sizes, offsets = rows[_VALUE], rows[_NUISANCE], rows[_SIZE], rows[_OFFSET]
    effect = shift = pull = curvature = 0.0
    error = math.inf
    for iteration in range(_ITERATIONS):
        means = 1 / (1 + np.exp(-(offsets + effect * values + shift * nuisance)))
        weights, residuals = sizes * means * (1 - means), rows[_CASES] - sizes * means
        if not iteration:  # so that the null model has gradient 0 and information 1
            pull, curvature = _dot(residuals, nuisance), 1 - _dot(weights * nuisance, nuisance)
        own = _dot(weights * nuisance, nuisance) + max(curvature, 0.0) + 1e-300
        slope = _dot(weights * values, nuisance) / own
        adjusted = values - slope * nuisance
        information = _dot(weights * values, adjusted)
        if not information > _NO_INFORMATION * _dot(weights * values, values):
            return 0.0, math.inf, 0.0
        gradient = _dot(residuals, nuisance) - pull - max(curvature, 0.0) * shift
        penalty = _dot(weights * (0.5 - means) * adjusted, adjusted * adjusted) / information
        step = (_dot(residuals, values) - slope * gradient + penalty) / information
        other, error = gradient / own - slope * step, 1 / math.sqrt(information)
        damping = max(1.0, np.abs(step * values + other * nuisance).max() / _LONGEST_STEP)
        effect, shift = effect + step / damping, shift + other / damping
        if abs(step) < _CONVERGED * error:
            break
    return effect, error, shift


@kernel
def _observations(burden: Burdens, null: LogisticFit) -> Floats:
    """[field, observation]: one for each individual with a burden, and one for all the rest."""
    count, direction = len(burden.people), np.zeros(null.basis.shape[1])
    rows, weights = np.zeros((5, count + 1)), np.empty(count)
    rest_cases, rest_weight, rest_excess = null.totals[0], null.totals[1], 0.0
    for place, person in enumerate(burden.people):
        mean = 1 / (1 + math.exp(-null.log_odds[person]))
        weights[place] = mean * (1 - mean)
        rows[_VALUE, place], rows[_SIZE, place] = burden.values[place], 1.0
        rows[_OFFSET, place], rows[_CASES, place] = null.log_odds[person], null.labels[person]
        rest_cases, rest_weight = rest_cases - mean, rest_weight - weights[place]
        rest_excess -= null.labels[person] - mean
        for column in range(len(direction)):
            direction[column] += weights[place] * burden.values[place] * null.basis[person, column]
    direction /= math.sqrt(_dot(direction, direction)) + 1e-300
    for place, person in enumerate(burden.people):
        rows[_NUISANCE, place] = _dot(null.basis[person], direction)
    if rest_weight > _NO_INFORMATION:
        mean = min(max(rest_cases / (len(null.labels) - count), 1e-9), 1 - 1e-9)
        total = _dot(null.totals[2:], direction) - _dot(weights, rows[_NUISANCE, :count])
        size = rest_weight / (mean * (1 - mean))
        rows[_NUISANCE, count], rows[_SIZE, count] = total / rest_weight, size
        rows[_OFFSET, count], rows[_CASES, count] = (
            math.log(mean / (1 - mean)),
            size * mean + rest_excess,
        )
    return rows


@inline
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
