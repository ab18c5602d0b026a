"""Estimating a model from rows of spins, and the one valid way to test against such a model."""

import dataclasses
import hashlib
import math

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rareweak import cache, checks, resources
from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.seeds import PILOT
from rareweak.compiled.jit import kernel
from rareweak.data.alignment import site_ids
from rareweak.data.origin import input_files
from rareweak.ising.models.matrices import pair_keys
from rareweak.ising.models.model import (
    Model,
    coupled_model,
    require_room,
    site_count,
    symmetric_matrix,
)
from rareweak.ising.spins import read_rows
from rareweak.ising.statistics import Statistics
from rareweak.plans import Task

DEFAULT_NEIGHBOURS = 10
DEFAULT_PENALTY = 4.0

_LEAST_REFERENCE = 4
_SCREEN = 3.0  # standard errors of a correlation
_SITES_AT_ONCE = 512
_ITERATIONS = 200


def plan_couplings(x: ArrayLike, neighbours: int, penalty: float) -> Task[Model]:
    """Estimate every coupling and field from the rows of `x`."""
    rows = read_rows(x, "x", least=2)
    task = _plan_fit(rows, checks.integer(neighbours, "neighbours", 0, 1000), penalty, "x")
    ids, inputs = site_ids(x), tuple(input_files("x", x))
    return task.then(lambda model: dataclasses.replace(model, site_ids=ids, inputs=inputs))


def reference_null(reference: ArrayLike) -> HeldOutNull:
    """Fit a model to half of the rows, and keep the statistics of the rest under it.

    The halves are chosen at random, but always alike, so a sorted panel does no harm.
    """
    rows = read_rows(reference, "reference", least=_LEAST_REFERENCE)
    key = ("reference", rows.shape, hashlib.sha256(np.packbits(rows).data).digest())

    def build() -> HeldOutNull:
        order = PILOT.generator().permutation(len(rows))
        training, held_out = rows[order[: len(rows) // 2]], rows[order[len(rows) // 2 :]]
        model = _plan_fit(training, DEFAULT_NEIGHBOURS, DEFAULT_PENALTY, "reference").run()
        measure = Statistics.of(model, training.mean(axis=0)).of_rows
        assumes = "Under the null, x is exchangeable with the rows of reference."
        return HeldOutNull(key, assumes, measure, measure(held_out))

    return cache.remember(key, build)


def _plan_fit(rows: Bools, neighbours: int, penalty: float, name: str) -> Task[Model]:
    count, n = rows.shape[0], site_count(rows.shape[1])
    require_room(n * min(neighbours, n) / 2, name)
    seconds = count * n * (3e-11 * n + _ITERATIONS * (2e-8 + 1e-9 * neighbours))

    def run() -> Model:
        resources.require_time(seconds, name, "Send less of")
        return _fit(rows, neighbours, penalty)

    return Task(seconds, run)


def _fit(rows: Bools, neighbours: int, penalty: float) -> Model:
    count, n = rows.shape
    ups = np.ascontiguousarray(rows.T, dtype=np.float64)
    means = 2 * ups.mean(axis=1) - 1
    centred = 2 * ups - 1 - means[:, np.newaxis]
    first, second = _screened_pairs(centred, neighbours)
    # A site's log odds are 2 (level + Q centred). Scaling by the curvature speeds up the search.
    spread = 1 - means**2 + 4 / count
    curvatures = np.append(count * spread, 2 * count * spread[first] * spread[second] + penalty)
    scales = 1 / np.sqrt(curvatures)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        resources.checkpoint()
        levels, couplings = np.split(scaled * scales, [n])
        log_odds = symmetric_matrix(n, first, second, 2 * couplings) @ centred
        log_odds += 2 * levels[:, np.newaxis]
        total = _loss_and_errors(log_odds, ups)
        # Half an observation of each value keeps a constant site finite.
        total += np.logaddexp(levels, -levels).sum() + penalty * couplings @ couplings / 2
        slopes = (
            log_odds.sum(axis=1) + np.tanh(levels),
            _pair_products(log_odds, centred, first, second) + penalty * couplings,
        )
        return total, np.concatenate(slopes) * scales

    start = np.append(np.arctanh(means * count / (count + 1)), np.zeros(len(first)))
    found = scipy.optimize.minimize(
        loss,
        start / scales,
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": _ITERATIONS, "ftol": 1e-8},
    )
    levels, couplings = np.split(found.x * scales, [n])
    q = symmetric_matrix(n, first, second, couplings)
    return dataclasses.replace(coupled_model(q, levels - q @ means), estimated=True)


def _screened_pairs(centred: Floats, neighbours: int) -> tuple[Ints, Ints]:
    """Each site with those most correlated with it, unless chance explains the correlation."""
    n, count = centred.shape
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    unit = (centred / np.maximum(lengths, 1e-9)).astype(np.float32)
    kept, keys = min(neighbours, n - 1), [np.empty(0, dtype=np.int64)]
    for start in range(0, n if kept else 0, _SITES_AT_ONCE):
        resources.checkpoint()
        sizes = np.abs(unit[start : start + _SITES_AT_ONCE] @ unit.T)
        np.fill_diagonal(sizes[:, start:], 0)
        found = np.flatnonzero(sizes > _SCREEN / math.sqrt(count))
        sites, others = np.divmod(found[np.lexsort((-sizes.ravel()[found], found // n))], n)
        is_best = np.arange(len(sites)) - sites.searchsorted(sites) < kept
        keys.append(pair_keys(start + sites[is_best], others[is_best], n))
    return np.divmod(np.unique(np.concatenate(keys)), n)


@kernel
def _loss_and_errors(log_odds: Floats, ups: Floats) -> float:
    """Minus the log pseudo-likelihood. Each of `log_odds` becomes its slope in half of them."""
    total = 0.0
    for site in range(len(ups)):
        product = 1.0
        for row in range(ups.shape[1]):
            z = log_odds[site, row]
            small = math.exp(-abs(z))
            total += max(z, 0.0) - z * ups[site, row]
            product *= 1 + small
            if product > 1e300:  # one logarithm serves many rows
                total, product = total + math.log(product), 1.0
            log_odds[site, row] = 2 * ((1.0 if z > 0 else small) / (1 + small) - ups[site, row])
        total += math.log(product)
    return total


@kernel
def _pair_products(errors: Floats, centred: Floats, first: Ints, second: Ints) -> Floats:
    products = np.empty(len(first))
    for pair in range(len(first)):
        i, j = first[pair], second[pair]
        products[pair] = np.dot(errors[i], centred[j]) + np.dot(errors[j], centred[i])
    return products
