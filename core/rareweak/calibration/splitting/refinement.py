"""When splitting takes over from plain draws, and when its answer is not to be believed."""

import functools
from collections.abc import Callable

import numpy as np

from rareweak import cache, resources
from rareweak.calibration.null import Null, Observed, TestSpec
from rareweak.calibration.options import Options
from rareweak.calibration.results import PValue
from rareweak.calibration.seeds import SPLITTING, SeedSequence
from rareweak.calibration.splitting import multilevel
from rareweak.calibration.splitting.estimates import SplitTails
from rareweak.calibration.splitting.markov_kernel import MarkovKernel
from rareweak.calibration.splitting.target import Target

_FEW_HITS = 10
_BELOW_DRAWS = 0.03
_SPLIT_METHODS = ("simulation", "exchangeable", "permutation")


def refine(
    estimates: list[list[PValue]],
    adjusted: list[list[PValue]],
    null: Null,
    spec: TestSpec,
    observed: Observed,
    options: Options,
    seed: int,
) -> None:
    """Replace those `estimates`, [data set, statistic], and those `adjusted` p-values of the
    observed candidates, that too few draws support.

    Under a null with a key, a run goes to a fixed depth and is cached, so no answer depends on the
    other data sets. Otherwise it goes only as far as the only data set needs.
    """
    sides = spec.sides
    wanted = {
        row: indices
        for row, found in enumerate(estimates)
        if (indices := _wanted(found, spec, sides, options))
    }
    if not wanted or (kernel := null.markov_kernel(spec)) is None:
        return
    resources.require_time(len(wanted) * kernel.seconds, "smallest_p", "Raise")
    rows = np.array(list(wanted))
    if observed.data is not None:
        rows = rows[kernel.mixes_from(observed.data[rows])]
    deepest = options.smallest_p
    # Where some draws reached the data, a shared run need not go far below them.
    shallow = deepest if null.key is None else max(_BELOW_DRAWS / options.draws, deepest)

    @functools.cache
    def tails(floor: float) -> SplitTails | None:
        return _split_tails(null, kernel, spec, floor, seed, observed)

    def refined(earlier: PValue, look_up: Callable[[SplitTails], PValue | None]) -> PValue:
        def down_to(floor: float) -> PValue | None:
            return look_up(found) if (found := tails(floor)) else None

        split = down_to(deepest if earlier.at_floor else shallow)
        if split and split.at_floor:  # a draw can reach the data by luck
            split = down_to(deepest)
        return split if split and _agrees(split, earlier) else earlier

    for row in rows.tolist():
        for index in wanted[row]:
            look_up = functools.partial(SplitTails.of_row, index=index, row=observed.table[row])
            estimates[row][index] = refined(estimates[row][index], look_up)
    for (maximum, values, _), found in zip(observed.candidates, adjusted, strict=True):
        index = spec.reported.index(maximum)
        for place, value in enumerate(values.tolist() if len(rows) and index in wanted[0] else []):
            if _needs_splitting(found[place], sides[index], options):
                look_up = functools.partial(SplitTails.of_value, statistic=maximum, value=value)
                found[place] = refined(found[place], look_up)


def _wanted(found: list[PValue], spec: TestSpec, sides: list[int], options: Options) -> list[int]:
    """Which of a data set's p-values to refine.

    A combination counts the draws that rank as well as the data in any member. So it is as coarse
    as its best member, though it has several times the hits, and it is refined along with that.
    """
    wanted = [index for index, p in enumerate(found) if _needs_splitting(p, sides[index], options)]
    coarse = {spec.reported[index] for index in wanted if index < len(spec.reported)}
    combinations = enumerate((*spec.subsets, spec.combined), len(spec.reported)) if coarse else ()
    for index, members in combinations:
        is_counted = found[index].method in _SPLIT_METHODS and index not in wanted
        if is_counted and found[index].p_value > options.smallest_p and coarse & set(members):
            wanted.append(index)
    return wanted


def _needs_splitting(estimate: PValue, sides: int, options: Options) -> bool:
    if estimate.p_value <= options.smallest_p:
        return False
    if estimate.method not in _SPLIT_METHODS:
        return estimate.method == "exact" and estimate.at_floor and not estimate.interval.low
    hits = estimate.p_value / sides * (1 + estimate.draws) - 1
    return estimate.at_floor or hits + 0.5 < min(_FEW_HITS, estimate.draws / 1000)


def _agrees(split: PValue, earlier: PValue) -> bool:
    """Whether to believe splitting. It must improve on an exact bound, and must not be far below
    what plain draws found, since they may have seen a mode that it missed."""
    if earlier.method == "exact":
        return split.p_value < earlier.p_value
    return earlier.at_floor or (
        not split.at_floor and 100 * split.interval.high >= earlier.interval.low
    )


def _split_tails(
    null: Null,
    kernel: MarkovKernel,
    spec: TestSpec,
    floor: float,
    seed: int,
    observed: Observed,
) -> SplitTails | None:
    def run(target: Target | None) -> SplitTails | None:
        resources.require_time(multilevel.seconds(kernel, floor), "smallest_p", "Raise")
        sample = multilevel.split(kernel, SeedSequence(seed, SPLITTING), floor, target)
        for maximum, _, bounds in observed.candidates:
            value = observed.table[0, maximum.column]
            if bounds and (known := bounds(value)):
                held = sample.held_to(maximum.column, value, known)
                if held is None and known.low > floor:  # the run missed an event that is known
                    return None
                sample = held or sample
        tails = SplitTails(sample, spec, floor)
        if null.key is not None:  # now, so that the cache counts their memory
            tails.best_scores(spec.combined)
        return tails

    if null.key is not None:
        key = ("split", null.key, spec, seed, floor)
        return cache.remember(key, lambda: run(None))
    parts = [part.column for part in spec.combined]
    is_alone = len(observed.table) == 1
    return run(Target(observed.table[0], parts) if is_alone else None)
