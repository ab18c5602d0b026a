"""Gibbs sweeps that keep the sufficient statistics T near a target t.

The law is proportional to exp(eta'T - |D|^2 / 2), where D = (T - t) / sigma. Each lane carries its
own D, so the constraint adds one product for each statistic to a site's log-odds.
"""

from typing import NamedTuple

import numpy as np

from rareweak.arrays import Singles, Words
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, store, where
from rareweak.compiled.streams import Stream
from rareweak.ising.packed_model import (
    PackedModel,
    gibbs_threshold,
    half_local_field,
    panel_space,
    uniform_total,
)


class Constraint(NamedTuple):
    """How far D moves when a site goes from -1 to +1.

    The statistic of theta is first, and moves by `pair_weight` (Gx)[site] + `jumps[site, 0]`.
    Each other moves by its own column of `jumps`.
    """

    pair_weight: np.float32
    jumps: Singles


@kernel
def sweep(
    packed: PackedModel,
    theta: float,
    constraint: Constraint,
    words: Words,
    deviations: Singles,
    stream: Stream,
    sweeps: int,
    backward: bool,
) -> None:
    """Redraw each site given the others, under couplings `theta` x Q. `deviations` is D, as
    [statistic, lane]."""
    n, jumps = len(words), constraint.jumps
    total, panel = uniform_total(packed, words), panel_space(packed, words)
    pairs = load(deviations, 0, LANES)
    for _ in range(sweeps):
        for step in range(n):
            site = np.uint64(n - 1 - step if backward else step)
            noise, old = gibbs_threshold(packed, site, stream), words[site]
            half = half_local_field(packed, words, site, total, panel, backward)
            pair_jump = half * (2 * constraint.pair_weight) + jumps[site, 0]
            # The penalty grows by the jump times D midway between the site's two values.
            squares = pair_jump * pair_jump
            for k in range(1, len(deviations)):
                squares += jumps[site, k] * jumps[site, k]
            log_odds = half * (4 * theta) + where(old, squares, 0 - squares) * 0.5 - noise
            for k in range(1, len(deviations)):
                log_odds -= load(deviations, k, LANES) * jumps[site, k]
            new = log_odds > pairs * pair_jump
            rises, falls = new & ~old, old & ~new
            pairs = where(falls, pairs - pair_jump, where(rises, pairs + pair_jump, pairs))
            for k in range(1, len(deviations)):
                row, jump = load(deviations, k, LANES), jumps[site, k]
                store(deviations, k, where(falls, row - jump, where(rises, row + jump, row)))
            if packed.uniform:
                total = where(falls, total - 2, where(rises, total + 2, total))
            words[site] = new
    store(deviations, 0, pairs)
