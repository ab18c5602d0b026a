"""Estimating a model from rows of spins, and the one valid way to test against such a model."""

import dataclasses
import hashlib
import math
from functools import partial

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rareweak import cache, checks, resources
from rareweak.arrays import Bools, Floats, Ints, Words
from rareweak.calibration.held_out import HeldOutNull
from rareweak.calibration.seeds import PILOT
from rareweak.data.alignment import site_ids
from rareweak.data.origin import input_files
from rareweak.ising.fit_kernels import loss_and_slopes, most_correlated
from rareweak.ising.models.matrices import pair_keys
from rareweak.ising.models.model import (
    Model,
    coupled_model,
    require_room,
    site_count,
    symmetric_matrix,
)
from rareweak.ising.spins import pack, read_rows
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
    seconds = n * (
        (count + 256) * 2e-12 * n + _ITERATIONS * (count + 256) * (1e-9 + 1e-10 * neighbours)
    )

    def run() -> Model:
        resources.require_time(seconds, name, "Send less of")
        return _fit(rows, neighbours, penalty)

    return Task(seconds, run)


def _fit(rows: Bools, neighbours: int, penalty: float) -> Model:
    count, n = rows.shape
    blocks, ups = pack(rows), np.count_nonzero(rows, axis=0).astype(np.float64)
    means, is_row = 2 * ups / count - 1, pack(np.ones((count, 1), dtype=bool)).ravel()
    first, second = _screened_pairs(blocks, ups, count, neighbours)
    places = symmetric_matrix(n, first, second, np.arange(1.0, len(first) + 1))
    starts, others, pairs = (
        each.astype(np.int32) for each in (places.indptr, places.indices, places.data - 1)
    )
    of_data = partial(
        loss_and_slopes, np.ascontiguousarray(blocks.T), is_row, means, starts, others, pairs
    )
    # Scaling by the curvature speeds up the search.
    spread = 1 - means**2 + 4 / count
    curvatures = np.append(count * spread, 2 * count * spread[first] * spread[second] + penalty)
    scales = 1 / np.sqrt(curvatures)

    def loss(scaled: Floats) -> tuple[float, Floats]:
        resources.checkpoint()
        levels, couplings = np.split(scaled * scales, [n])
        total, slopes = of_data(scaled * scales)
        # Half an observation of each value keeps a constant site finite.
        total += np.logaddexp(levels, -levels).sum() + penalty * couplings @ couplings / 2
        return total, (slopes + np.append(np.tanh(levels), penalty * couplings)) * scales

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


def _screened_pairs(blocks: Words, ups: Floats, count: int, neighbours: int) -> tuple[Ints, Ints]:
    """Each site with those most correlated with it, unless chance explains the correlation."""
    n = len(ups)
    kept, keys = min(neighbours, n - 1), [np.empty(0, dtype=np.int64)]
    for start in range(0, n if kept else 0, _SITES_AT_ONCE):
        resources.checkpoint()
        sites = np.arange(start, min(start + _SITES_AT_ONCE, n))
        others = most_correlated(blocks, ups, count, sites, _SCREEN / math.sqrt(count), kept)
        keys.append(pair_keys(sites[:, np.newaxis], others, n)[others >= 0])
    ordered = np.sort(np.concatenate(keys))
    return np.divmod(ordered[np.diff(ordered, prepend=-1) != 0], n)
