"""The statistics of a spin vector, for observed data and null draws alike.

With m = Qx + field, the residuals are r = x - tanh(m) and their variances v = sech(m)^2.
"""

import math
from dataclasses import dataclass
from typing import get_args

import numpy as np

from rareweak import checks
from rareweak.arrays import Bools, Floats, Indices, Words
from rareweak.calibration.null import Alternative, Design, Statistic
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, load, maximum, minimum, spread, store, where
from rareweak.compiled.sigmoid import sigmoids
from rareweak.ising.links import Links, half_pull, uniform_total
from rareweak.ising.models.model import Model
from rareweak.ising.spins import pack

COLUMNS = MAGNETIZATION, CENTERED, HC_STAR, HC_EXCESS, HC_DEFICIT = range(5)

VARIANCE_FLOOR = 1e-12
"""A site that the model fixes adds nothing to `hc_star` if it agrees, and 2e6 if it does not."""

_TIE = 1e-12
_LONG_ROW = 64


def _design(alternative: Alternative, hc_half: int) -> Design:
    magnetization = Statistic("magnetization", MAGNETIZATION, alternative)
    centered = Statistic("centered", CENTERED, alternative)
    return Design(
        reported=(magnetization, centered, Statistic("hc_star", HC_STAR)),
        combined=(magnetization, centered, Statistic("hc_star", hc_half)),
    )


# `combined` takes the half of hc_star that matches the alternative, so that a deficit never
# rejects `greater`.
_DESIGNS = {
    "greater": _design("greater", HC_EXCESS),
    "less": _design("less", HC_DEFICIT),
    "two_sided": _design("two_sided", HC_STAR),
}
_ALTERNATIVES = get_args(Alternative)


def design_for(alternative: Alternative) -> Design:
    """The statistics that an Ising test reports and combines."""
    checks.choice(alternative, "alternative", _ALTERNATIVES)
    return _DESIGNS[alternative]


@dataclass(frozen=True)
class Statistics:
    """Computes the table of `COLUMNS` under one model."""

    links: Links
    order: Indices
    """The sites, by their null probability of +1."""
    cuts: Bools
    """For each of the n + 1 gaps in `order`, whether it separates sites that do not tie."""

    @classmethod
    def of(cls, model: Model, probabilities: Floats) -> "Statistics":
        order = np.argsort(probabilities, kind="stable").astype(np.int32)
        cuts = np.diff(probabilities[order], prepend=-1.0, append=2.0) > _TIE
        return cls(Links.of(model, np.float64), order, cuts)

    def of_rows(self, rows: Bools) -> Floats:
        """The table for [row, site]."""
        return self.of_words(pack(rows))[: len(rows)]

    def of_words(self, blocks: Words) -> Floats:
        """The table for every lane of [site] or of [block, site]."""
        return _measure(self.links, self.order, self.cuts, blocks.reshape(-1, len(self.order)))

    @property
    def seconds(self) -> float:
        """The rough cost of one block."""
        return 3e-7 * len(self.order) + 3e-9 * len(self.links.weights)


@inline
def _residual(bits: np.uint64, local_field: Lanes) -> tuple[Lanes, Lanes]:
    """r / 2 and v / 4, from the two probabilities so that nothing cancels."""
    up, down = sigmoids(local_field * 2)
    return where(bits, down, 0 - up), up * down


@inline
def _widen(low: Lanes, high: Lanes, residuals: Lanes, variances: Lanes) -> tuple[Lanes, Lanes]:
    """Extend the range of z|z| by one more set of sites; the square root waits until the end."""
    score = residuals * maximum(residuals, 0 - residuals) / maximum(variances, VARIANCE_FLOOR / 4)
    return minimum(low, score), maximum(high, score)


@inline
def _root(score: float) -> float:
    return math.copysign(math.sqrt(abs(score)), score)


@kernel
def _measure(links: Links, order: Indices, cuts: Bools, blocks: Words) -> Floats:
    n = len(order)
    table, sums = np.empty((len(blocks) * LANES, 5)), np.empty((4, LANES))
    # Suffixes take a second pass, since total minus prefix would cancel. It reuses the local
    # fields only where they are dear, to keep memory small when n is large.
    passes = 2 if cuts[1:n].any() else 1
    kept = np.empty((n if passes == 2 and len(links.weights) > _LONG_ROW * n else 0, LANES))
    for block in range(len(blocks)):
        words = blocks[block]
        total = uniform_total(links, words)
        low, high = spread(np.inf), spread(-np.inf)
        for backward in range(passes):
            spins = residuals = variances = spread(0.0)
            for step in range(n):
                place = n - 1 - step if backward else step
                site = order[place]
                if backward and len(kept):
                    local_field = load(kept, place, LANES)
                else:
                    local_field = half_pull(links, words, site, total) * 2 + links.field[site]
                    if len(kept):
                        store(kept, place, local_field)
                residual, variance = _residual(words[site], local_field)
                spins = where(words[site], spins + 1, spins)
                residuals += residual
                variances += variance
                if cuts[place + 1 - backward]:
                    low, high = _widen(low, high, residuals, variances)
            store(sums, 0, spins * 2 - n)
            store(sums, 1, residuals * 2)
        store(sums, 2, high)
        store(sums, 3, low)
        for lane in range(LANES):
            row = table[block * LANES + lane]
            row[MAGNETIZATION], row[CENTERED] = sums[0, lane] / n**0.5, sums[1, lane] / n**0.5
            row[HC_EXCESS], row[HC_DEFICIT] = _root(sums[2, lane]), -_root(sums[3, lane])
            row[HC_STAR] = max(row[HC_EXCESS], row[HC_DEFICIT])
    return table
