"""Sets as lists of the data's columns."""

from __future__ import annotations

import itertools
from collections.abc import Sequence, Sized
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rareweak.arrays import Ints
from rareweak.lazy import pl

_COLUMN_BITS = 36


class SiteSet(NamedTuple):
    """Columns of the data that are tested together."""

    id: str
    sites: ArrayLike
    absent: int = 0
    """Members that the data do not have."""
    chromosome: str | None = None
    start: int | None = None
    end: int | None = None


def set_indices(members: Sequence[Sized]) -> Ints:
    """The `index` of each member of each set, which is the set's place in the scan."""
    return np.repeat(np.arange(len(members)), np.fromiter(map(len, members), np.int64))


def count_by_set(rows: pl.DataFrame, sets: int) -> Ints:
    """How many rows have each `index`."""
    return np.bincount(rows["index"].to_numpy(), minlength=sets)


def columns_by_set(rows: pl.DataFrame, sets: int) -> list[Ints]:
    """For each `index`, its distinct values of `column`, in increasing order."""
    keys = np.sort(rows["index"].to_numpy() << _COLUMN_BITS | rows["column"].to_numpy())
    keys = keys[np.diff(keys, prepend=-1) != 0]
    ends = keys.searchsorted(np.arange(sets + 1) << _COLUMN_BITS).tolist()
    columns = keys & (2**_COLUMN_BITS - 1)
    return [columns[start:end] for start, end in itertools.pairwise(ends)]
