"""The set that particles are confined to: some importance function passes its threshold."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Bools, Floats, Ints, Words
from rareweak.calibration.splitting.markov_kernel import ImportanceFunction
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES


class LevelSet(NamedTuple):
    """Each array has an entry for each importance function."""

    columns: Ints
    signs: Floats
    softness: Floats
    thresholds: Floats
    """Infinite for a function that is no longer needed."""

    @classmethod
    def of(cls, functions: Sequence[ImportanceFunction]) -> "LevelSet":
        """The first, which holds every state."""
        columns, signs, softness, _ = map(np.array, zip(*functions, strict=True))
        return cls(columns, signs, softness, np.full(len(functions), -np.inf))

    def raised(self, table: Floats, noise: Floats, shares: Floats, surviving: float) -> "LevelSet":
        """The new thresholds keep these states in proportion to their `shares`, and all together
        they keep `surviving` of them."""
        kept, thresholds = shares > 0, np.full(len(shares), np.inf)
        scores = table.T[self.columns[kept]] * self.signs[kept, np.newaxis]
        scores += np.outer(self.softness[kept], noise)
        given = np.sort(scores), self.thresholds[kept], shares[kept] / shares.max()
        thresholds[kept] = _raised(scores, *given, surviving * len(noise))
        return self._replace(thresholds=thresholds)


@kernel
def _raised(scores: Floats, ordered: Floats, old: Floats, shares: Floats, wanted: float) -> Floats:
    low, high, thresholds = 1, int(wanted), old.copy()
    while high - low > 0.02 * low + 1:
        count, inside = (low + high) // 2, np.zeros(scores.shape[1], dtype=np.bool_)
        for function, own in enumerate(scores):
            threshold = max(old[function], ordered[function, -1 - int(count * shares[function])])
            thresholds[function] = threshold
            for row in range(len(own)):
                inside[row] |= own[row] >= threshold
        low, high = (count, high) if inside.sum() <= wanted else (low, count)
    return thresholds


@kernel
def noise_to_enter(level: LevelSet, table: Floats) -> tuple[Floats, Ints]:
    """For each state, the least exponential variable with which it is in the set, and the
    importance function whose threshold is nearest."""
    least, nearest = np.full(len(table), np.inf), np.zeros(len(table), dtype=np.int64)
    gaps = np.empty(len(table))
    for function, column in enumerate(level.columns):
        sign, threshold = level.signs[function], level.thresholds[function]
        if threshold == np.inf:
            continue
        scale, values = 1 / level.softness[function], table[:, column]
        for row in range(len(gaps)):
            gaps[row] = values[row]
        for row in range(len(gaps)):  # apart from the strided reads, so that it is vectorized
            gap, old = max((threshold - sign * gaps[row]) * scale, 0.0), least[row]
            nearest[row] += (gap < old) * (function - nearest[row])
            least[row] = min(old, gap)
    return least, nearest


@kernel
def contains(level: LevelSet, table: Floats, noise: Floats) -> Bools:
    """Whether each state is in the set."""
    inside = np.zeros(len(table), dtype=np.bool_)
    for row, values in enumerate(table):
        is_inside = False
        for function in range(np.uint64(len(level.columns))):
            value = level.signs[function] * values[np.uint64(level.columns[function])]
            is_inside |= value + level.softness[function] * noise[row] >= level.thresholds[function]
        inside[row] = is_inside
    return inside


class Standing(NamedTuple):
    """Where each particle is."""

    table: Floats
    least: Floats
    nearest: Ints
    """With the one before: its `noise_to_enter`."""
    accepted: Ints
    """How many steps it has accepted."""

    @classmethod
    def of(cls, level: LevelSet, table: Floats) -> "Standing":
        return cls(table, *noise_to_enter(level, table), np.zeros(len(table), dtype=np.int64))


@kernel
def accept(level: LevelSet, standing: Standing, proposed: Floats, exponentials: Floats) -> Words:
    """Metropolis' rule, with the exponential variable summed out. It updates `standing` from the
    `proposed` table, and gives the accepted lanes of each block."""
    least, nearest = noise_to_enter(level, proposed)
    masks, rows, count = np.zeros(len(least) // LANES, np.uint64), np.empty_like(nearest), 0
    for row in range(len(least)):  # without a branch, which would be mispredicted
        is_accepted = least[row] <= standing.least[row] + exponentials[row]
        masks[row // LANES] |= np.uint64(is_accepted) << np.uint64(row % LANES)
        rows[count], count = row, count + is_accepted
    for row in rows[:count]:
        standing.least[row], standing.nearest[row] = least[row], nearest[row]
        standing.accepted[row] += 1
        old, new = standing.table[row], proposed[row]
        for column in range(len(new)):
            old[column] = new[column]
    return masks
