"""Every statistic of a set of sites, by name.

A test's kernel names the columns that it fills, and a `SelectedStatistics` finds each statistic
among them. A statistic that no kernel knows gets a further column, which NumPy computes from the
sites' scores.
"""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

import numpy as np

from rareweak import checks
from rareweak.arrays import Floats
from rareweak.calibration.null import Alternative, Statistic, TestSpec
from rareweak.errors import invalid

LOG_TINY = math.log(math.ulp(0.0))
"""Stands for the log of a probability that was given as 0."""

_LARGEST_ASINH = math.log(sys.float_info.max)


class SiteEvidence(NamedTuple):
    """What a registered statistic is computed from. Both arrays are [data set, site]."""

    z: Floats
    """Each site's score. In a cohort it is positive where cases have more of the counted allele."""
    neg_log_p: Floats
    """Minus the natural logarithm of each site's two-sided p-value."""


class Scale(NamedTuple):
    """How a column holds a statistic: so that it cannot overflow, and large values are evidence."""

    to_column: Callable[[float], float] = float
    to_value: Callable[[float], float] = float


@dataclass(frozen=True)
class Definition:
    """What is known of a statistic, whichever test reports it."""

    scale: Scale = Scale()  # noqa: RUF009 - a tuple cannot change
    is_signed: bool = False
    """Whether it has a direction, so that `alternative` chooses its tail."""
    compute: Callable[[SiteEvidence], Floats] | None = None
    """None if kernels compute it."""


_ASINH = Scale(math.asinh, lambda column: math.sinh(min(column, _LARGEST_ASINH)))
_NEG_LOG = Scale(lambda p: -math.log(p), lambda column: math.exp(max(-column, LOG_TINY)))

DEFINITIONS = {
    "hc_star": Definition(_ASINH),
    "hc": Definition(_ASINH),
    "ghc": Definition(_ASINH),
    "berk_jones": Definition(),
    "min_p": Definition(_NEG_LOG),
    "cauchy": Definition(_ASINH),
    "magnetization": Definition(is_signed=True),
    "centered": Definition(is_signed=True),
    "burden": Definition(),
    "skat": Definition(),
    "sum_of_squares": Definition(),
    "skat_burden": Definition(),
    "truncated_product": Definition(),
}
"""In the order in which results list them."""

SPARSE_PARTS = ("hc", "berk_jones", "min_p")
"""The members of `combined` that look for a few sites among many."""


def register(name: str, compute: Callable[[SiteEvidence], Floats], *, signed: bool = False) -> None:
    """Add a statistic that the tests and scans of cohorts and of scores report on request.

    It is calibrated on the same draws as the others, with splitting for small p-values. It does
    not enter `combined`.

    Parameters
    ----------
    name : str
        What to ask for in `statistics`. It must be new.
    compute : callable
        Takes the `SiteEvidence` of many data sets, and returns one number for each. Large values
        are evidence against the null.
    signed : bool
        Whether small values are evidence too, so that `alternative` chooses the tail.

    Returns
    -------
    None

    Examples
    --------
    >>> from rareweak import sets, statistics
    >>> statistics.register("fisher", lambda sites: 2 * sites.neg_log_p.sum(axis=1))
    >>> result = sets.test([2.5, -2.2, 1.9], independent=True, statistics=["fisher"], seed=1)
    >>> result.statistics["fisher"].p_value < 0.01
    True
    """
    if name in DEFINITIONS or name == "combined":
        raise invalid(("name",), f"is {name!r}, which is taken.")
    DEFINITIONS[name] = Definition(is_signed=signed, compute=compute)


def in_column(name: str, columns: Sequence[str], alternative: Alternative = "greater") -> Statistic:
    """The named statistic, in a table that has these `columns`."""
    definition = DEFINITIONS[name]
    tail = alternative if definition.is_signed else "greater"
    return Statistic(name, columns.index(name), tail, definition.scale.to_value)


class SelectedStatistics(NamedTuple):
    """The statistics that one test computes."""

    spec: TestSpec
    added: tuple[Callable[[SiteEvidence], Floats], ...]
    """For each column after those of the kernel."""

    def complete(self, table: Floats, scores: Callable[[], SiteEvidence]) -> Floats:
        """The kernel's table with the added columns. `scores` is called only if there are any."""
        if not self.added:
            return table
        sites = scores()
        return np.column_stack([table, *(compute(sites) for compute in self.added)])


@dataclass(frozen=True)
class Catalogue:
    """The statistics that one kind of test offers."""

    columns: tuple[str, ...]
    """Those that its kernel fills, in the kernel's order."""
    defaults: tuple[str, ...]
    combined: tuple[str, ...] = SPARSE_PARTS
    withheld: tuple[str, ...] = ()
    """Columns that a shared kernel fills, but that make no sense in this test."""
    has_site_scores: bool = True
    """Whether its draws keep each site's score, which registered statistics need."""

    @property
    def names(self) -> list[str]:
        """All that can be asked for."""
        return [
            name
            for name, definition in DEFINITIONS.items()
            if (name in self.columns and name not in self.withheld)
            or (definition.compute and self.has_site_scores)
        ]

    def select(
        self, names: Sequence[str] | None, alternative: Alternative = "two_sided"
    ) -> SelectedStatistics:
        """Report the named statistics, or the defaults. `combined` is the same either way."""
        checks.choice(alternative, "alternative", get_args(Alternative))
        wanted, offered = self.defaults if names is None else names, self.names
        if isinstance(wanted, str) or not len(wanted):
            raise invalid(("statistics",), "must be a list of one or more names.")
        for name in wanted:
            checks.choice(name, "statistics", offered)
        added = {
            name: compute
            for name in offered
            if name in (*wanted, *self.combined) and (compute := DEFINITIONS[name].compute)
        }
        columns = (*self.columns, *added)
        reported = (in_column(name, columns, alternative) for name in offered if name in wanted)
        combined = (in_column(name, columns, alternative) for name in self.combined)
        return SelectedStatistics(TestSpec(tuple(reported), tuple(combined)), tuple(added.values()))
