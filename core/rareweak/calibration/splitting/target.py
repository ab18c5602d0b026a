"""A run for one data set spends its particles on the values that it has yet to reach."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rareweak.arrays import Floats
from rareweak.calibration.splitting.markov_kernel import ImportanceFunction

_REACHED = 0.04  # of a level's states, which is enough to count them there
_AFTER_REACHING = 0.25


class Target(NamedTuple):
    """The data set's row of the table."""

    values: Floats
    combined: Sequence[int]
    """The columns that make up `combined`."""


class TargetProgress:
    """Which of the target's values a run has reached."""

    def __init__(self, target: Target, functions: Sequence[ImportanceFunction]) -> None:
        self._columns, self._signs, _, self._is_auxiliary = map(
            np.array, zip(*functions, strict=True)
        )
        self._wanted = target.values[self._columns] * self._signs
        self._is_member = np.isin(self._columns, target.combined)
        self._is_reached = np.zeros(len(functions), dtype=np.bool_)

    def shares(self, table: Floats) -> Floats:
        """Of the next level, for each importance function, given the states of this one.

        `combined` needs every member as deep as its best, but only to see how they overlap. So one
        that has reached its own value keeps a small share until all have.
        """
        reaching = table.T[self._columns] * self._signs[:, None] >= self._wanted[:, None] - 1e-9
        self._is_reached |= np.count_nonzero(reaching, axis=1) >= _REACHED * len(table)
        is_open = ~self._is_reached & ~self._is_auxiliary
        is_kept = (self._is_member & is_open[self._is_member].any()) | self._is_auxiliary
        return np.where(self._is_reached, is_kept * _AFTER_REACHING, 1.0) * float(is_open.any())
