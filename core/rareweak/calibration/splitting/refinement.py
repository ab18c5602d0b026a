"""When splitting takes over from plain draws, and when its answer is not to be believed."""

import functools
from collections.abc import Collection
from typing import Any

import numpy as np

from rareweak import cache, resources
from rareweak.arrays import Floats
from rareweak.calibration.null import Null, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.results import PValue
from rareweak.calibration.seeds import SPLITTING, SeedSequence
from rareweak.calibration.splitting import multilevel
from rareweak.calibration.splitting.estimates import Tails
from rareweak.calibration.splitting.markov_kernel import MarkovKernel

_FEW_HITS = 10
_BELOW_DRAWS = 0.03
_SPLIT_METHODS = ("simulation", "exchangeable", "permutation")


def refine(
    estimates: list[list[PValue]],
    null: Null,
    spec: TestSpec,
    data: Any,
    table: Floats,
    options: Options,
    seed: int,
) -> None:
    """Replace those `estimates`, [data set, statistic], that too few draws support.

    Under a null with a key, a run goes to a fixed depth and is cached, so no answer depends on the
    other data sets. Otherwise it goes only as far as the first data set needs.
    """
    sides = spec.sides
    wanted = {
        row: indices
        for row, found in enumerate(estimates)
        if (indices := [i for i, p in enumerate(found) if _is_short(p, sides[i], options)])
    }
    if not wanted or (walk := null.walk(spec)) is None:
        return
    resources.require_time(len(wanted) * walk.seconds, "smallest_p", "Raise")
    rows = np.array(list(wanted))
    rows = rows[walk.mixes_from(data[rows])]
    if not len(rows):
        return
    deepest = options.smallest_p
    # Where some draws reached the data, a shared run need not go far below them.
    shallow = deepest if null.key is None else max(_BELOW_DRAWS / options.draws, deepest)
    every = set().union(*wanted.values())

    @functools.cache
    def tails(floor: float) -> Tails:
        return _tails(null, walk, spec, floor, seed, table[0], every)

    for row in rows.tolist():
        for index in wanted[row]:
            earlier = estimates[row][index]
            split = tails(deepest if earlier.at_floor else shallow).p_value(index, table[row])
            if split and split.at_floor:  # a draw can reach the data by luck
                split = tails(deepest).p_value(index, table[row])
            if split and _agrees(split, earlier):
                estimates[row][index] = split


def _is_short(estimate: PValue, sides: int, options: Options) -> bool:
    if estimate.p_value <= options.smallest_p:
        return False
    if estimate.method not in _SPLIT_METHODS:
        return estimate.method == "exact" and estimate.at_floor and not estimate.interval.low
    hits = estimate.p_value / sides * (1 + estimate.draws) - 1
    return estimate.at_floor or hits + 0.5 < min(_FEW_HITS, estimate.draws / 1000)


def _agrees(split: PValue, earlier: PValue) -> bool:
    """A bound stands unless it is bettered; so do draws that found a mode which was missed."""
    if earlier.method == "exact":
        return split.p_value < earlier.p_value
    return earlier.at_floor or (
        not split.at_floor and 100 * split.interval.high >= earlier.interval.low
    )


def _tails(
    null: Null,
    walk: MarkovKernel,
    spec: TestSpec,
    floor: float,
    seed: int,
    values: Floats,
    wanted: set[int],
) -> Tails:
    def climb(indices: Collection[int], goal: multilevel.Goal | None) -> Tails:
        resources.require_time(multilevel.seconds(walk, floor), "smallest_p", "Raise")
        return Tails(
            multilevel.climb(walk, SeedSequence(seed, SPLITTING), floor, goal), spec, floor, indices
        )

    if null.key is None:
        return climb(wanted, multilevel.Goal(values, [part.column for part in spec.combined]))
    key = ("split", null.key, spec, seed, floor)
    return cache.remember(key, lambda: climb(range(len(spec.sides)), None))
