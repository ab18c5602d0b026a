"""The null law of each individual's residual, and draws of their sums over classes of carriers."""

import abc
import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from rareweak.arrays import Floats, Ints, Singles
from rareweak.calibration.seeds import PILOT
from rareweak.cohorts import convolution
from rareweak.cohorts.carriers import People, site_sums, sums_over
from rareweak.cohorts.regression import saddlepoint
from rareweak.compiled import piecewise
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, broadcast, load_from, store, where
from rareweak.compiled.piecewise import Piecewise
from rareweak.compiled.streams import Stream, random_bits

_LOG_ODDS_STEP = 0.05
_POOLS = 10
_LEAST_POOL = 20
_LEAST_SHUFFLE = 8192
_ATOMS = 192
_NEGLIGIBLE = 1e-32
_LATENT_STEP = 0.25
_TOLERANCE = 0.02  # of a quantile, in standard deviations


class CarrierClasses(NamedTuple):
    """Carriers who have the same genotypes. Scores depend on a class only through its sum."""

    starts: Ints
    people: People


class ResidualLaw(abc.ABC):
    """Independent residuals with mean 0. Each is its `scales` times a draw from one of few laws."""

    cumulants: Floats
    """[individual, 3]: the second, third and fourth."""
    laws: Ints
    scales: Floats
    cumulant_table: Singles
    """Of those laws, for the saddlepoint."""

    @abc.abstractmethod
    def draw_sums(self, classes: CarrierClasses, sums: Singles, stream: Stream) -> None:
        """Fill the first rows of each block of `sums`, [block, row, lane]."""

    @abc.abstractmethod
    def observed_sums(self, classes: CarrierClasses) -> Singles:
        """By the arithmetic of the draws, so that a draw which repeats the data ties with them."""

    @abc.abstractmethod
    def quantiles(self, classes: CarrierClasses) -> Piecewise:
        """For each class, the function that turns a standard normal into its sum."""


class BernoulliResiduals(ResidualLaw):
    """A label less its fitted probability."""

    def __init__(self, labels: Floats, log_odds: Floats) -> None:
        self.probabilities, self._labels = special.expit(log_odds), labels
        variances, skews = self.probabilities * special.expit(-log_odds), 1 - 2 * self.probabilities
        self.cumulants = np.column_stack(
            [variances, variances * skews, variances * (1 - 6 * variances)]
        )
        rounded, self.laws = np.unique(np.rint(log_odds / _LOG_ODDS_STEP), return_inverse=True)
        masses = special.expit(np.outer(rounded, [-_LOG_ODDS_STEP, _LOG_ODDS_STEP]))
        self.cumulant_table = saddlepoint.cumulant_table(masses[:, ::-1] * [-1, 1], masses)
        self.scales = np.ones(len(labels))
        self._thresholds = np.minimum(self.probabilities * 2**32, 2**32 - 1).astype(np.uint32)

    def _means(self, classes: CarrierClasses) -> Singles:
        return sums_over(*classes, self.probabilities).astype(np.float32)

    def draw_sums(self, classes: CarrierClasses, sums: Singles, stream: Stream) -> None:
        thresholds = self._thresholds[classes.people]
        _count_cases(classes.starts, thresholds, self._means(classes), sums, stream)

    def observed_sums(self, classes: CarrierClasses) -> Singles:
        cases = sums_over(*classes, self._labels)
        return cases.astype(np.float32) - self._means(classes)

    def quantiles(self, classes: CarrierClasses) -> Piecewise:
        probabilities = self.probabilities[classes.people]
        starts, log_odds, values = _count_knots(classes.starts, probabilities, self._means(classes))
        return _functions(starts, _normal_quantiles(log_odds), values, np.empty(0))


class ResampledResiduals(ResidualLaw):
    """The individual's scale, times a standardized residual of someone whose scale is similar."""

    def __init__(self, residuals: Floats, scales: Floats, fitted_columns: int) -> None:
        self.laws, count = _pools_by_scale(scales), len(residuals)
        sizes, standardized = np.bincount(self.laws), residuals / scales

        def pool_means(values: Floats) -> Floats:
            return np.asarray((np.bincount(self.laws, values) / sizes)[self.laws])

        # Fitting and centring each shrink the residuals, and their variance is restored.
        self.scales = scales * np.sqrt(
            pool_means(standardized**2) * count / (count - fitted_columns)
        )
        centred = standardized - pool_means(standardized)
        centred /= np.sqrt(np.maximum(pool_means(centred**2), 1e-300))
        self._values, self._single_scales = (
            centred.astype(np.float32),
            self.scales.astype(np.float32),
        )
        squares = centred**2
        moments = (pool_means(squares), pool_means(squares * centred), pool_means(squares**2) - 3)
        self.cumulants = np.column_stack([m * self.scales**k for k, m in enumerate(moments, 2)])
        self._pools = [self._values[self.laws == pool] for pool in range(len(sizes))]
        self._atoms, self._masses = map(np.array, zip(*map(_condensed, self._pools), strict=True))
        self.cumulant_table = saddlepoint.cumulant_table(self._atoms, self._masses)

    @functools.cached_property
    def _shuffled(self) -> tuple[Singles, Ints, Ints]:
        """Each pool repeated and shuffled, so that any 64 neighbours serve as 64 draws. Gives them
        end to end, with each one's start and length."""
        rng = PILOT.generator()
        long = [rng.permutation(np.tile(p, -(-_LEAST_SHUFFLE // len(p)))) for p in self._pools]
        lengths = np.array([len(each) for each in long])
        wrapped = np.concatenate([np.append(each, each[:LANES]) for each in long])
        return wrapped, np.cumsum(lengths + LANES) - lengths - LANES, lengths

    def draw_sums(self, classes: CarrierClasses, sums: Singles, stream: Stream) -> None:
        (values, firsts, lengths), pools = self._shuffled, self.laws[classes.people]
        scales = self._single_scales[classes.people]
        _resample(classes.starts, scales, values, firsts[pools], lengths[pools], sums, stream)

    def observed_sums(self, classes: CarrierClasses) -> Singles:
        own = self._values[classes.people] * self._single_scales[classes.people]
        return site_sums(classes.starts, own).astype(np.float32)

    def quantiles(self, classes: CarrierClasses) -> Piecewise:
        pools, scales = self.laws[classes.people], self._single_scales[classes.people].astype(float)
        starts, log_odds, values = _sum_knots(
            classes.starts, self._atoms, self._masses, pools, scales
        )
        tolerances = _TOLERANCE * np.sqrt(site_sums(classes.starts, scales**2))
        return _functions(starts, _normal_quantiles(log_odds), values, tolerances)


def _pools_by_scale(scales: Floats) -> Ints:
    """Tenths. Equal scales stay together, and a pool that is too small joins its neighbour."""
    _, group, sizes = np.unique(np.log(scales).round(9), return_inverse=True, return_counts=True)
    tenths = ((np.cumsum(sizes) - sizes / 2) * _POOLS / len(scales)).astype(np.int64)[group]
    pools, pool, size, left = np.empty(_POOLS, dtype=np.int64), 0, 0, len(scales)
    for tenth, members in enumerate(np.bincount(tenths, minlength=_POOLS).tolist()):
        if min(size, left) >= _LEAST_POOL:
            pool, size = pool + 1, 0
        pools[tenth], size, left = pool, size + members, left - members
    return pools[tenths]


def _condensed(pool: Singles) -> tuple[Floats, Floats]:
    """A pool as a fixed number of atoms and masses. Extremes stay, and the middle is averaged."""
    ordered, half = np.sort(pool).astype(np.float64), len(pool) / 2
    inner = np.maximum(np.geomspace(1, half, _ATOMS // 2), np.arange(1, _ATOMS // 2 + 1))
    lower = np.append(0, np.minimum(inner, half)[:-1]).astype(np.int64)
    starts = np.unique(np.concatenate([lower, [int(half)], len(pool) - lower[1:]]))
    sizes = np.diff(starts, append=len(pool))
    atoms, spare = np.add.reduceat(ordered, starts) / sizes, (0, _ATOMS - len(starts))
    return np.pad(atoms, spare, mode="edge"), np.pad(sizes / len(pool), spare)


@kernel
def _count_cases(
    starts: Ints, thresholds: People, means: Singles, sums: Singles, stream: Stream
) -> None:
    for block in range(len(sums)):
        for index, mean in enumerate(means):
            cases = broadcast(np.float32(0), stream)
            for entry in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
                cases = where(thresholds[entry] > random_bits(stream), cases + 1, cases)
            store(sums[block], index, cases - mean)


@kernel
def _resample(
    starts: Ints,
    scales: Singles,
    values: Singles,
    firsts: Ints,
    lengths: Ints,
    sums: Singles,
    stream: Stream,
) -> None:
    bits = np.empty(-(-len(scales) // LANES) * LANES, dtype=np.uint32)
    for block in range(len(sums)):
        for row in range(len(bits) // LANES):
            store(bits, row, random_bits(stream))
        for index in range(len(starts) - 1):
            total = broadcast(np.float32(0), stream)
            for entry in range(np.uint64(starts[index]), np.uint64(starts[index + 1])):
                offset = firsts[entry] + (np.int64(bits[entry]) * lengths[entry] >> 32)
                total += load_from(values, offset, LANES) * scales[entry]
            store(sums[block], index, total)


def _normal_quantiles(log_odds: Floats) -> Floats:
    return np.asarray(
        np.copysign(special.ndtri_exp(special.log_expit(-np.abs(log_odds))), log_odds)
    )


@kernel
def _tails(pmf: Floats) -> tuple[Floats, Floats]:
    """The probabilities below each atom and above it, each summed from its own end."""
    below, above = np.zeros(len(pmf)), np.zeros(len(pmf))
    for atom in range(1, len(pmf)):
        below[atom], above[-1 - atom] = below[atom - 1] + pmf[atom - 1], above[-atom] + pmf[-atom]
    return below, above


@kernel
def _count_knots(
    starts: Ints, probabilities: Floats, means: Singles
) -> tuple[Ints, Floats, Floats]:
    """For each class: the log odds of falling short of each value of its sum, and those values."""
    knot_starts, log_odds, values = np.zeros_like(starts), [], []
    for index, mean in enumerate(means):
        own = probabilities[starts[index] : starts[index + 1]]
        first, pmf = convolution.count_law(own, np.ones(len(own), dtype=np.int64), _NEGLIGIBLE)
        below, above = _tails(pmf)
        for atom, mass in enumerate(pmf):
            log_odds.append(math.log(max(below[atom], 1e-300) / (above[atom] + mass)))
            values.append(np.float64(np.float32(first + atom) - mean))
        knot_starts[index + 1] = len(values)
    return knot_starts, np.array(log_odds), np.array(values)


@kernel
def _sum_knots(
    starts: Ints, atoms: Floats, masses: Floats, pools: Ints, scales: Floats
) -> tuple[Ints, Floats, Floats]:
    """The same for some atoms, at the middle of each one's mass. The extremes keep all theirs."""
    knot_starts, log_odds, values = np.zeros_like(starts), [], []
    for index in range(len(starts) - 1):
        own = slice(starts[index], starts[index + 1])
        variance = (scales[own] ** 2).sum()
        points, pmf = convolution.sum_law(atoms, masses, pools[own], scales[own], variance)
        points, pmf = points[pmf > 0], pmf[pmf > 0]
        (below, above), last, due = _tails(pmf), len(pmf) - 1, -math.inf
        for atom, mass in enumerate(pmf):
            share = 0.5 if not last else 1.0 if atom == 0 else 0.0 if atom == last else 0.5
            here = math.log((below[atom] + share * mass) / (above[atom] + (1 - share) * mass))
            if here >= due or atom == last:
                log_odds.append(here)
                values.append(points[atom] * (1 + 1e-6))  # so that rounding cannot lose a tie
                due = here + _LATENT_STEP * max(1.6, math.sqrt(2 * abs(here)))
        knot_starts[index + 1] = len(values)
    return knot_starts, np.array(log_odds), np.array(values)


@kernel
def _functions(starts: Ints, knots: Floats, values: Floats, tolerances: Floats) -> Piecewise:
    """Without `tolerances`, they are step functions."""
    functions = []
    for index in range(len(starts) - 1):
        x, y = knots[starts[index] : starts[index + 1]], values[starts[index] : starts[index + 1]]
        if len(tolerances):
            functions.append(piecewise.interpolation(x, y, tolerances[index]))
        else:
            functions.append(piecewise.steps(x, y))
    return piecewise.joined(functions)
