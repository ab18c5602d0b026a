"""The statistics of each mask of a cohort's sites, from the sites' scores, 64 draws at a time."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rareweak.arrays import Floats, Ints, Singles
from rareweak.compiled.blocks import empty_blocks
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, convert, load, maximum, minimum, store
from rareweak.statistics import precise
from rareweak.statistics.vectorized import LARGEST_NEG_LOG_P, SCRATCH_ROWS, summarize_lanes

_OWN = (
    "magnetization",
    "centered",
    "burden",
    "skat",
    "sum_of_squares",
    "skat_burden",
    "truncated_product",
)
COLUMNS = (*precise.COLUMNS, *_OWN)

WIDTH = len(COLUMNS)
MAGNETIZATION, CENTERED, BURDEN, SKAT, SUM_OF_SQUARES, SKAT_BURDEN, TRUNCATED = map(
    COLUMNS.index, _OWN
)

_RHO = 0.04
"""The burden's share in `skat_burden`, which is one of SKAT-O's mixtures. Of the members that were
tried for `combined`, it left the smallest gap to SKAT-O and ACAT-O."""

_TRUNCATION = -math.log(0.05)


class SiteMasks(NamedTuple):
    """The sites of each mask, with their coefficients in its burden and its magnetization.

    Both sums are scaled to variance 1 for independent sites, so that ties are judged alike whatever
    the weights.
    """

    starts: Ints
    sites: Ints
    coefficients: Floats
    """[entry, 2]."""
    scales: Floats
    """For each mask: what `burden` and `skat` were divided by."""
    deviations: Floats
    """For each entry: the standard deviation of its term in the burden."""

    @classmethod
    def of(
        cls, members: Sequence[Ints], weights: Floats, signs: Floats, variances: Floats
    ) -> "SiteMasks":
        """`weights` are negative where a site's score counts its major allele."""
        sizes, sites = [len(each) for each in members], np.concatenate(members)
        starts = np.append(0, np.cumsum(sizes))
        raw = np.column_stack([weights, signs])[sites]
        squares = np.add.reduceat(raw**2 * variances[sites, np.newaxis], starts[:-1])
        squares[squares == 0] = 1
        coefficients = raw / np.sqrt(squares).repeat(sizes, axis=0)
        deviations = np.abs(coefficients[:, 0]) * np.sqrt(variances[sites])
        return cls(starts, sites, coefficients, squares[:, 0].copy(), deviations)

    def members(self, mask: int) -> Ints:
        return self.sites[self.starts[mask] : self.starts[mask + 1]]

    def sums(self, values: Floats) -> Floats:
        """[mask, 2, ...]: the two sums of `values`, which are [site, ...]."""
        terms = np.einsum("ek,e...->ek...", self.coefficients, values[self.sites])
        return np.add.reduceat(terms, self.starts[:-1])

    def precisely(self, table: Floats, scores: Floats, neg_log_p: Floats) -> Floats:
        """The values to report: [mask, column] in double precision, and on the weights' scale."""
        best, sums, unrounded = (
            table.copy(),
            self.sums(scores),
            slice(precise.HC, precise.CAUCHY + 1),
        )
        squares = (self.coefficients[:, 0] * scores[self.sites]) ** 2
        best[:, BURDEN], best[:, MAGNETIZATION] = sums[:, 0] ** 2 * self.scales, sums[:, 1]
        best[:, SKAT] = np.add.reduceat(squares, self.starts[:-1]) * self.scales
        best[:, SKAT_BURDEN] = (1 - _RHO) * best[:, SKAT] + _RHO * best[:, BURDEN]
        excesses = self.deviations * np.maximum(neg_log_p[self.sites] - _TRUNCATION, 0)
        best[:, TRUNCATED] = np.add.reduceat(excesses, self.starts[:-1])
        for mask, row in enumerate(best):
            logs = neg_log_p[self.members(mask)]
            row[unrounded], row[SUM_OF_SQUARES] = (
                precise.of_neg_log_p(logs)[unrounded],
                2 * logs.sum(),
            )
        return best


class Workspace(NamedTuple):
    """Arrays for one block of draws."""

    ordered: Singles
    sums: Singles
    columns: Floats
    no_inflation: Singles


@kernel
def workspace(sites: int) -> Workspace:
    return Workspace(
        empty_blocks(1, sites)[0],
        np.empty((SCRATCH_ROWS, LANES), np.float32),
        np.zeros((WIDTH, LANES)),
        np.empty(0, np.float32),
    )


@inline
def add_up(masks: SiteMasks, scores: NDArray[Any], sums: NDArray[Any]) -> None:
    """Write each mask's two sums of `scores`, [site, lane], to two rows of `sums`."""
    for mask in range(len(masks.scales)):
        burden = magnetization = load(scores, 0, LANES) * 0
        for entry in range(masks.starts[mask], masks.starts[mask + 1]):
            score = load(scores, masks.sites[entry], LANES)
            burden += score * masks.coefficients[entry, 0]
            magnetization += score * masks.coefficients[entry, 1]
        store(sums, 2 * mask, burden)
        store(sums, 2 * mask + 1, magnetization)


@inline
def fill_table(
    masks: SiteMasks,
    scores: NDArray[Any],
    neg_log_ps: Singles,
    sums: NDArray[Any],
    work: Workspace,
    table: Floats,
) -> None:
    """Fill 64 rows of `table`, one mask after another. `centered` is taken from `work.columns`."""
    for mask in range(len(masks.scales)):
        first, size = masks.starts[mask], masks.starts[mask + 1] - masks.starts[mask]
        burden = load(sums, 2 * mask, LANES)
        skat, logs = burden * 0, convert(burden * 0, np.float64)
        truncated = convert(burden * 0, np.float32)
        for place in range(size):
            site = masks.sites[first + place]
            weighted = load(scores, site, LANES) * masks.coefficients[first + place, 0]
            neg_log_p = minimum(load(neg_log_ps, site, LANES), LARGEST_NEG_LOG_P)
            skat, logs = skat + weighted * weighted, logs + convert(neg_log_p, np.float64)
            truncated += maximum(neg_log_p - _TRUNCATION, 0) * masks.deviations[first + place]
            store(work.ordered, place, neg_log_p)
        store(work.columns, MAGNETIZATION, convert(load(sums, 2 * mask + 1, LANES), np.float64))
        store(work.columns, BURDEN, convert(burden * burden, np.float64))
        store(work.columns, SKAT, convert(skat, np.float64))
        store(work.columns, SUM_OF_SQUARES, logs * 2)
        store(work.columns, TRUNCATED, convert(truncated, np.float64))
        mixed = skat * (1 - _RHO) + burden * burden * _RHO
        store(work.columns, SKAT_BURDEN, convert(mixed, np.float64))
        own = table[:, mask * WIDTH :]
        summarize_lanes(work.ordered[:size], work.no_inflation, work.sums, own)
        for lane in range(LANES):
            for column in range(MAGNETIZATION, WIDTH):
                own[lane, column] = work.columns[column, lane]
