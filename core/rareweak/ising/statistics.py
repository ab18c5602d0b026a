"""The statistics of a spin vector, for observed data and null draws alike.

With m = Qx + field, the residuals are r = x - tanh(m) and their variances v = sech(m)^2.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, get_args

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray
from scipy import special

from rareweak import checks
from rareweak.arrays import Bools, Floats, Int32s, Words
from rareweak.calibration.diagnostics import Mixing
from rareweak.calibration.null import Alternative, Observed, Statistic, TestSpec
from rareweak.compiled.functions import exp_negative, sigmoids
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import (
    LANES,
    Lanes,
    broadcast,
    convert,
    load,
    maximum,
    minimum,
    store,
    where,
    width,
)
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import (
    AnyWords,
    PackedModel,
    half_local_field,
    panel_space,
    uniform_total,
)
from rareweak.ising.spins import pack

COLUMNS = MAGNETIZATION, CENTERED, HC_STAR, HC_EXCESS, HC_DEFICIT, ENERGY = range(6)
"""The signed halves of `hc_star` serve `combined`; x'Qx / 2 + field'x serves diagnostics."""

VARIANCE_FLOOR = 1e-12
"""A site that the model fixes adds nothing to `hc_star` if it agrees, and 2e6 if it does not."""

_TIE = 1e-12
_TILE = 64
_MOST_KEPT = 2**15
_LEAST_SINGLE = 1000  # sites
_SINGLE_RANGE = 30  # of a local field
_SURPRISES = 50


def _spec(alternative: Alternative, hc_half: int) -> TestSpec:
    magnetization = Statistic("magnetization", MAGNETIZATION, alternative)
    centered = Statistic("centered", CENTERED, alternative)
    return TestSpec(
        reported=(magnetization, centered, Statistic("hc_star", HC_STAR)),
        combined=(magnetization, centered, Statistic("hc_star", hc_half)),
    )


# `combined` takes the half of hc_star that matches the alternative, so that a deficit never
# rejects `greater`.
_SPECS = {
    "greater": _spec("greater", HC_EXCESS),
    "less": _spec("less", HC_DEFICIT),
    "two_sided": _spec("two_sided", HC_STAR),
}
_ALTERNATIVES = get_args(Alternative)


def spec_for(alternative: Alternative) -> TestSpec:
    """The statistics that an Ising test reports and combines."""
    checks.choice(alternative, "alternative", _ALTERNATIVES)
    return _SPECS[alternative]


def mixing_of(table: Floats, records: int) -> Mixing:
    """Diagnostics of chains whose statistics are listed record by record."""
    series = table.reshape(records, -1, len(COLUMNS))
    return Mixing(series[..., Statistics.watched])


@dataclass(frozen=True)
class Statistics:
    """Computes the table of `COLUMNS` under one model."""

    width: ClassVar[int] = len(COLUMNS)
    watched: ClassVar[Sequence[int]] = (MAGNETIZATION, CENTERED, HC_STAR, ENERGY)

    probabilities: Floats
    """Each site's null probability of +1, or anything that orders the sites as that does."""
    order: Int32s
    """The sites that count, by their null probability of +1."""
    packed: PackedModel
    """The model with its sites in that order."""
    cuts: Bools
    """For each of the n + 1 gaps in `order`, whether it separates sites that do not tie."""
    single: PackedModel | None
    """`packed` in single precision, which is several times faster, if draws can do with it."""

    @classmethod
    def of(cls, model: Model, probabilities: Floats) -> "Statistics":
        order = np.argsort(probabilities, kind="stable").astype(np.int32)
        cuts = np.diff(probabilities[order], prepend=-1.0, append=2.0) > _TIE
        ordered = model.reordered(order)
        single = PackedModel.of(ordered, np.float32) if _rarely_ties(model) else None
        return cls(probabilities, order, PackedModel.of(ordered, np.float64), cuts, single)

    @classmethod
    def of_called(
        cls, model: Model, probabilities: Floats, is_called: Bools, means: Floats
    ) -> "Statistics":
        """Of the called sites alone. Each of the others pulls on them with its value in `means`."""
        if is_called.all():
            return cls.of(model, probabilities)
        called = cls.of(model.on_sites(is_called, means), probabilities[is_called])
        order = np.flatnonzero(is_called).astype(np.int32)[called.order]
        return cls(probabilities, order, called.packed, called.cuts, called.single)

    def of_rows(self, rows: Bools) -> Floats:
        """The table for [row, site], in double precision."""
        return self._table(pack(rows), len(rows), None)

    def observed(self, rows: Bools) -> Observed:
        """The same, and also by the arithmetic of the draws."""
        table = self._table(pack(rows), len(rows), self.single)
        return Observed(table, self.of_rows(rows) if self.single else None, rows)

    def of_words(self, words: Words) -> Floats:
        """The table for every lane of [site] or of [block, site]."""
        blocks = words.reshape(-1, words.shape[-1])
        return self._table(blocks, len(blocks) * LANES, self.single)

    def _table(self, blocks: Words, count: int, single: PackedModel | None) -> Floats:
        # 64 doubles would overflow the registers, so they are taken 16 at a time.
        words: Any = np.empty(len(self.order), dtype=np.uint64 if single else np.uint16)
        return _measure(single or self.packed, self.order, self.cuts, blocks, count, words)

    @property
    def seconds(self) -> float:
        """The rough cost of one block."""
        return (1.5e-7 * len(self.order) + 5e-9 * self.packed.entries()) / (3 if self.single else 1)


def _rarely_ties(model: Model) -> bool:
    """Whether the statistics take so many values that it does not matter if rounding splits a tie.

    That needs several neighbours to a site, and many sites that differ from what those suggest.
    """
    if model.n < _LEAST_SINGLE or model.couplings.nnz < 3 * model.n:
        return False
    largest = np.abs(model.field) + model.row_sums(np.abs)
    return bool(largest.max() < _SINGLE_RANGE and special.expit(-2 * largest).sum() > _SURPRISES)


class _Scratch(NamedTuple):
    """For the lanes of a word: each site's conditional probabilities of +1 and -1, and the sums."""

    up: NDArray[Any]
    down: NDArray[Any]
    sums: Floats
    panel: NDArray[Any]


@kernel
def _measure(
    packed: PackedModel, order: Int32s, cuts: Bools, blocks: Words, count: int, words: AnyWords
) -> Floats:
    n, part, table = len(order), 8 * words.itemsize, np.empty((count, 6))
    # Suffixes take a second pass, since total minus prefix would cancel. It reuses the first
    # pass's probabilities unless they would take much memory.
    passes = 2 if cuts[1:n].any() else 1
    shape, dtype = (n + 3 if passes == 2 and n <= _MOST_KEPT else _TILE, part), packed.field.dtype
    both = np.empty((2, *shape), dtype)  # two such arrays would be returned to the system each time
    up, down = both[0], both[1]
    up[min(n, shape[0]) :] = 0  # rows that only fill up the last 64 numbers
    scratch = _Scratch(up, down, np.empty((5, part)), panel_space(packed, words))
    for first in range(0, count, part):
        block, shift = blocks[first // LANES], np.uint64(first % LANES)
        for place in range(n):
            words[place] = block[order[place]] >> shift
        _scan(packed, cuts, words, passes, scratch)
        for lane in range(min(part, count - first)):
            spins, residuals, high, low, energy = scratch.sums[:, lane]
            row = table[first + lane]
            row[MAGNETIZATION], row[CENTERED] = spins / math.sqrt(n), residuals / math.sqrt(n)
            row[HC_EXCESS], row[HC_DEFICIT] = _root(high), -_root(low)
            row[HC_STAR], row[ENERGY] = max(row[HC_EXCESS], row[HC_DEFICIT]), energy
    return table


@inline
def _scan(
    packed: PackedModel, cuts: Bools, words: AnyWords, passes: int, scratch: _Scratch
) -> None:
    """Sum x, r and the energy, and find the extremes of z|z| over the prefixes and suffixes."""
    n, total, zero = len(words), uniform_total(packed, words), broadcast(packed.uniform, words) * 0
    tiles, kept = -(-n // _TILE), len(scratch.up) >= n
    low, high = zero + np.inf, zero - np.inf
    ups, energy = zero, convert(zero, np.float64)
    for turn in range(passes):
        backward = turn == 1
        earlier_residuals = earlier_variances = zero  # summing by tiles keeps rounding small
        for tile in range(tiles):
            start = _TILE * (tiles - 1 - tile if backward else tile)
            size, row = min(_TILE, n - start), start if kept else 0
            if not (backward and kept):
                more_ups, more_energy = _fill_tile(packed, words, total, start, size, row, scratch)
                _to_probabilities(scratch, row, size)
                if not backward:
                    ups, energy = ups + more_ups, energy + convert(more_energy, np.float64)
            residuals = variances = zero
            for step in range(size):
                place = size - 1 - step if backward else step
                up = load(scratch.up, row + place, width(words))
                down = load(scratch.down, row + place, width(words))
                # r / 2 and v / 4 come from the two probabilities, so that nothing cancels.
                residuals = where(words[np.uint64(start + place)], residuals + down, residuals - up)
                variances += up * down
                if cuts[np.uint64(start + place + 1 - turn)]:
                    sums = earlier_residuals + residuals, earlier_variances + variances
                    low, high = _widen(low, high, sums[0], sums[1], width(words) == LANES)
            earlier_residuals += residuals
            earlier_variances += variances
        store(scratch.sums, 1, convert(earlier_residuals * 2, np.float64))
    store(scratch.sums, 0, convert(ups, np.float64) * 2 - n)
    store(scratch.sums, 2, convert(high, np.float64))
    store(scratch.sums, 3, convert(low, np.float64))
    store(scratch.sums, 4, energy)


@inline
def _fill_tile(
    packed: PackedModel,
    words: AnyWords,
    total: Lanes,
    start: int,
    size: int,
    row: int,
    scratch: _Scratch,
) -> tuple[Lanes, Lanes]:
    """Write the log-odds of `size` sites from `row` on, and return their +1 count and energy."""
    ups = energy = broadcast(packed.uniform, words) * 0
    for place in range(size):
        site = np.uint64(start + place)
        local_field = half_local_field(packed, words, site, total, scratch.panel, False)
        store(scratch.up, row + place, local_field * 4 + 2 * packed.field[site])
        own = local_field + packed.field[site]
        ups = where(words[site], ups + 1, ups)
        energy = where(words[site], energy + own, energy - own)
    return ups, energy


@inline
def _to_probabilities(scratch: _Scratch, row: int, size: int) -> None:
    """Replace those log-odds, 64 at a time, which hides the long latency of each."""
    part = scratch.up.shape[1]
    for index in range(row * part // LANES, -(-(row + size) * part // LANES)):
        up, down = _sigmoids(load(scratch.up, index, LANES))
        store(scratch.up, index, up)
        store(scratch.down, index, down)


def _sigmoids(log_odds: Lanes) -> tuple[Lanes, Lanes]:
    """`sigmoids`, in either precision."""
    raise TypeError("lanes exist only inside kernels")


@overload(_sigmoids, jit_options={"forceinline": True})
def _sigmoids_by_type(log_odds: Lanes) -> Any:
    def in_single(log_odds: Lanes) -> tuple[Lanes, Lanes]:
        odds_against = exp_negative(log_odds)
        up = 1 / (odds_against + 1)
        return up, odds_against * up

    def in_double(log_odds: Lanes) -> tuple[Lanes, Lanes]:
        return sigmoids(log_odds)

    return in_single if log_odds.dtype.bitwidth == 32 else in_double


@inline
def _widen(
    low: Lanes, high: Lanes, residuals: Lanes, variances: Lanes, is_single: bool
) -> tuple[Lanes, Lanes]:
    """Extend the range of z|z| by one more set of sites.

    Few sets do, so few pay for dividing. In single precision that costs less than the branch.
    """
    square = residuals * maximum(residuals, 0 - residuals)
    floored = maximum(variances, VARIANCE_FLOOR / 4)
    if is_single or (square > high * floored) | (low * floored > square):
        score = square / floored
        return minimum(low, score), maximum(high, score)
    return low, high


@inline
def _root(score: float) -> float:
    return math.copysign(math.sqrt(abs(score)), score)
