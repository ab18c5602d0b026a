"""Cases and controls within their strata."""

import functools
from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Groups:
    """The individuals, who are sorted by stratum."""

    is_case: Bools
    strata: Ints
    starts: Ints
    """Of each stratum, and then the end of the last."""
    cases: Ints
    """In each stratum."""

    @classmethod
    def of(cls, is_case: Bools, strata: Ints) -> "Groups":
        starts = np.append(0, np.cumsum(np.bincount(strata)))
        return cls(is_case, strata, starts, np.bincount(strata, is_case).astype(np.int64))

    @functools.cached_property
    def case_shares(self) -> Floats:
        """For each individual, the share of their stratum who are cases."""
        return np.asarray((self.cases / np.diff(self.starts))[self.strata])

    @functools.cached_property
    def residuals(self) -> Floats:
        return np.asarray(self.is_case - self.case_shares)

    @functools.cached_property
    def weights(self) -> Floats:
        """The variances of the `residuals`."""
        return self.case_shares * (1 - self.case_shares)

    @functools.cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())
