"""The statistics of a spin vector, for observed data and null draws alike.

With m = Qx + field, the residuals are r = x - tanh(m) and their variances v = sech(m)^2.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import NDArray

from rareweak import checks
from rareweak.arrays import Bools, Floats, Int32s, Words
from rareweak.calibration.diagnostics import Mixing
from rareweak.calibration.null import Alternative, Statistic, TestSpec
from rareweak.compiled.functions import sigmoids
from rareweak.compiled.jit import inline, kernel
from rareweak.compiled.lanes import LANES, Lanes, broadcast, load, maximum, minimum, store, where
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import PackedModel, half_local_field, panel_space, uniform_total
from rareweak.ising.spins import pack

COLUMNS = MAGNETIZATION, CENTERED, HC_STAR, HC_EXCESS, HC_DEFICIT, ENERGY = range(6)
"""The signed halves of `hc_star` serve `combined`; x'Qx / 2 + field'x serves diagnostics."""

VARIANCE_FLOOR = 1e-12
"""A site that the model fixes adds nothing to `hc_star` if it agrees, and 2e6 if it does not."""

_TIE = 1e-12
_TILE = 64
_MOST_KEPT = 2**15
_PART = 16  # lanes at a time: 64 doubles would overflow the registers

Part: TypeAlias = NDArray[np.uint16]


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

    @classmethod
    def of(cls, model: Model, probabilities: Floats) -> "Statistics":
        order = np.argsort(probabilities, kind="stable").astype(np.int32)
        cuts = np.diff(probabilities[order], prepend=-1.0, append=2.0) > _TIE
        return cls(probabilities, order, PackedModel.of(model.reordered(order), np.float64), cuts)

    @classmethod
    def of_called(
        cls, model: Model, probabilities: Floats, is_called: Bools, means: Floats
    ) -> "Statistics":
        """Of the called sites alone. Each of the others pulls on them with its value in `means`."""
        if is_called.all():
            return cls.of(model, probabilities)
        called = cls.of(model.on_sites(is_called, means), probabilities[is_called])
        order = np.flatnonzero(is_called).astype(np.int32)[called.order]
        return cls(probabilities, order, called.packed, called.cuts)

    def of_rows(self, rows: Bools) -> Floats:
        """The table for [row, site]."""
        return _measure(self.packed, self.order, self.cuts, pack(rows), len(rows))

    def of_words(self, words: Words) -> Floats:
        """The table for every lane of [site] or of [block, site]."""
        blocks = words.reshape(-1, words.shape[-1])
        return _measure(self.packed, self.order, self.cuts, blocks, len(blocks) * LANES)

    @property
    def seconds(self) -> float:
        """The rough cost of one block."""
        return 1.5e-7 * len(self.order) + 5e-9 * self.packed.entries()


class _Scratch(NamedTuple):
    """For `_PART` lanes: each site's conditional probabilities of +1 and -1, and the sums."""

    up: Floats
    down: Floats
    sums: Floats
    panel: Floats


@kernel
def _measure(packed: PackedModel, order: Int32s, cuts: Bools, blocks: Words, count: int) -> Floats:
    n = len(order)
    table, words = np.empty((count, 6)), np.empty(n, dtype=np.uint16)
    # Suffixes take a second pass, since total minus prefix would cancel. It reuses the first
    # pass's probabilities unless they would take much memory.
    passes = 2 if cuts[1:n].any() else 1
    shape = (n + 3 if passes == 2 and n <= _MOST_KEPT else _TILE, _PART)
    scratch = _Scratch(
        np.zeros(shape), np.empty(shape), np.empty((5, _PART)), panel_space(packed, words)
    )
    for first in range(0, count, _PART):
        block, shift = blocks[first // LANES], np.uint64(first % LANES)
        for place in range(n):
            words[place] = block[order[place]] >> shift
        _scan(packed, cuts, words, passes, scratch)
        for lane in range(min(_PART, count - first)):
            spins, residuals, high, low, energy = scratch.sums[:, lane]
            row = table[first + lane]
            row[MAGNETIZATION], row[CENTERED] = spins / math.sqrt(n), residuals / math.sqrt(n)
            row[HC_EXCESS], row[HC_DEFICIT] = _root(high), -_root(low)
            row[HC_STAR], row[ENERGY] = max(row[HC_EXCESS], row[HC_DEFICIT]), energy
    return table


@inline
def _scan(packed: PackedModel, cuts: Bools, words: Part, passes: int, scratch: _Scratch) -> None:
    """Sum x, r and the energy, and find the extremes of z|z| over the prefixes and suffixes."""
    n, total = len(words), uniform_total(packed, words)
    tiles, kept = -(-n // _TILE), len(scratch.up) >= n
    low, high = broadcast(np.inf, words), broadcast(-np.inf, words)
    ups = energy = broadcast(0.0, words)
    for turn in range(passes):
        backward = turn == 1
        residuals = variances = broadcast(0.0, words)
        for tile in range(tiles):
            start = _TILE * (tiles - 1 - tile if backward else tile)
            size, row = min(_TILE, n - start), start if kept else 0
            if not (backward and kept):
                more_ups, more_energy = _fill_tile(packed, words, total, start, size, row, scratch)
                if not backward:
                    ups, energy = ups + more_ups, energy + more_energy
            for step in range(size):
                place = size - 1 - step if backward else step
                up, down = (
                    load(scratch.up, row + place, _PART),
                    load(scratch.down, row + place, _PART),
                )
                # r / 2 and v / 4 come from the two probabilities, so that nothing cancels.
                residuals = where(words[np.uint64(start + place)], residuals + down, residuals - up)
                variances += up * down
                if cuts[np.uint64(start + place + 1 - turn)]:
                    low, high = _widen(low, high, residuals, variances)
        store(scratch.sums, 1, residuals * 2)
    store(scratch.sums, 0, ups * 2 - n)
    store(scratch.sums, 2, high)
    store(scratch.sums, 3, low)
    store(scratch.sums, 4, energy)


@inline
def _fill_tile(
    packed: PackedModel,
    words: Part,
    total: Lanes,
    start: int,
    size: int,
    row: int,
    scratch: _Scratch,
) -> tuple[Lanes, Lanes]:
    """Write the probabilities of `size` sites from `row` on; return their +1 count and energy."""
    ups = energy = broadcast(0.0, words)
    for place in range(size):
        site = np.uint64(start + place)
        local_field = half_local_field(packed, words, site, total, scratch.panel, False)
        store(scratch.up, row + place, local_field * 4 + 2 * packed.field[site])
        own = local_field + packed.field[site]
        ups = where(words[site], ups + 1, ups)
        energy = where(words[site], energy + own, energy - own)
    # Four sites at a time, which hides the long latency of each.
    for four in range(row // 4, (row + size + 3) // 4):
        up, down = sigmoids(load(scratch.up, four, LANES))
        store(scratch.up, four, up)
        store(scratch.down, four, down)
    return ups, energy


@inline
def _widen(low: Lanes, high: Lanes, residuals: Lanes, variances: Lanes) -> tuple[Lanes, Lanes]:
    """Extend the range of z|z| by one more set of sites. Few sets do, so few pay for dividing."""
    square = residuals * maximum(residuals, 0 - residuals)
    floored = maximum(variances, VARIANCE_FLOOR / 4)
    if (square > high * floored) | (low * floored > square):
        score = square / floored
        return minimum(low, score), maximum(high, score)
    return low, high


@inline
def _root(score: float) -> float:
    return math.copysign(math.sqrt(abs(score)), score)
