"""Genotypes as callers give them, checked."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks
from rareweak.arrays import Singles

Calls: TypeAlias = NDArray[np.int8] | Singles
"""[site, individual]: dosages from 0 to 2, or `MISSING`. Hard calls are integers."""

MISSING = 3

_DOSAGES = "dosages are from 0 to 2, or null where they are missing."


def as_calls(x: ArrayLike, name: str = "x") -> Calls:
    """From [individual, site], where NaN and masked entries are missing."""
    if isinstance(x, np.ma.MaskedArray):
        calls = as_calls(x.filled(0), name)
        return np.maximum(calls, np.ma.getmaskarray(x).T.view(np.int8) * np.int8(MISSING))
    values = checks.numeric(x, name, 2)
    if values.dtype.kind != "f":
        if values.size and not 0 <= values.min() <= values.max() <= 2:
            checks.require((values >= 0) & (values <= 2), values, name, _DOSAGES)
        return np.ascontiguousarray(values.T, dtype=np.int8)
    checks.require(~((values < 0) | (values > 2)), values, name, _DOSAGES)
    dosages: Singles = np.fmin(values.T, MISSING, dtype=np.float32, order="C")
    hard = dosages.astype(np.int8)
    return hard if (hard == dosages).all() else dosages


def filled(calls: Calls) -> Singles:
    """As [individual, site], with each site's mean in place of its missing calls."""
    dosages = calls.astype(np.float32)
    if calls.max() == MISSING:
        is_called = calls != MISSING
        means = (calls * is_called).sum(axis=1) / np.maximum(is_called.sum(axis=1), 1)
        np.copyto(dosages, means[:, np.newaxis], where=~is_called, casting="same_kind")
    return dosages.T
