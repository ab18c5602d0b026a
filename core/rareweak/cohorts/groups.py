"""Labels, strata and calls, checked and in the order that the kernels want."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rareweak import checks
from rareweak.arrays import Bools, Ints, Singles
from rareweak.errors import invalid

Calls: TypeAlias = NDArray[np.int8]
"""[site, individual]: 0, 1, 2 or `MISSING`."""

MISSING = 3

MAX_INDIVIDUALS = 8_000_000  # labels are dealt out in single precision

NO_DOSAGES = (
    "A cohort test cannot take fractional dosages. Read a file's hard calls with --hard-calls, or "
    "with `dosages` set to false."
)

_DOSAGES = "calls are 0, 1 or 2, or null where they are missing."


@dataclass(frozen=True)
class Groups:
    """The individuals, sorted by stratum."""

    order: Ints
    is_case: Bools
    starts: Ints
    """Of each stratum, and then the end of the last."""
    cases: Ints
    """In each stratum."""

    @classmethod
    def of(cls, labels: ArrayLike, strata: ArrayLike | None, count: int) -> "Groups":
        """For `count` individuals."""
        values = checks.numeric(labels, "labels", 1)
        checks.require(
            (values == 0) | (values == 1), values, "labels", "cases are 1, and controls 0."
        )
        names = np.zeros(count) if strata is None else np.asarray(strata)
        for name, array in (("labels", values), ("strata", names)):
            if array.shape != (count,):
                raise invalid((name,), f"has shape {array.shape}, but x has {count} rows.")
        if not 2 <= count <= MAX_INDIVIDUALS:
            raise invalid(("x",), f"has {count} individuals; give 2 to {MAX_INDIVIDUALS}.")
        if names.dtype.kind == "f":
            checks.require(~np.isnan(names), names, "strata", "every individual needs a stratum.")
        _, stratum, sizes = np.unique(
            names.astype(str) if names.dtype == object else names,
            return_inverse=True,
            return_counts=True,
        )
        order, cases = np.argsort(stratum, kind="stable"), np.bincount(stratum, values == 1)
        if not np.any((cases > 0) & (cases < sizes)):
            place = "" if strata is None else " in at least one of the strata"
            raise invalid(("labels",), f"must hold both cases and controls{place}.")
        return cls(
            order, values[order] == 1, np.append(0, np.cumsum(sizes)), cases.astype(np.int64)
        )

    def stratum_of_each(self) -> Ints:
        return np.arange(len(self.cases)).repeat(np.diff(self.starts))

    def arranged(self, calls: Calls) -> Calls:
        """With the individuals in this order."""
        return calls if len(self.cases) == 1 else calls.take(self.order, axis=1)


def as_calls(x: ArrayLike, name: str = "x") -> Calls:
    """From [individual, site], where NaN, None and masked entries are missing."""
    if isinstance(x, np.ma.MaskedArray):
        is_missing = np.ma.getmaskarray(x)
        marks = is_missing.T.view(np.int8) * np.int8(MISSING)
        return np.ascontiguousarray(as_calls(x.filled(0), name) | marks)
    values = checks.numeric(_without_nones(x), name, 2)
    if values.dtype.kind != "f":
        if values.size and not 0 <= values.min() <= values.max() <= 2:
            checks.require((values >= 0) & (values <= 2), values, name, _DOSAGES)
        return np.ascontiguousarray(values.T, dtype=np.int8)
    calls = np.full_like(values, -1, dtype=np.int8)
    for call, is_call in enumerate([values == 0, values == 1, values == 2, np.isnan(values)]):
        calls += is_call.view(np.int8) * np.int8(call + 1)
    checks.require(calls >= 0, values, name, f"{_DOSAGES} {NO_DOSAGES}")
    return np.ascontiguousarray(calls.T)


def _without_nones(x: Any) -> Any:
    if not isinstance(x, list):
        return x
    return [
        [np.nan if v is None else v for v in row] if isinstance(row, list) else row for row in x
    ]


def filled(calls: Calls) -> Singles:
    """As [individual, site], with each site's mean in place of its missing calls."""
    dosages = calls.astype(np.float32)
    if calls.max() == MISSING:
        is_called = calls != MISSING
        means = (calls * is_called).sum(axis=1) / np.maximum(is_called.sum(axis=1), 1)
        np.copyto(dosages, means[:, np.newaxis], where=~is_called, casting="same_kind")
    return dosages.T
