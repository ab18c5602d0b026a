"""Draws from an uncertified model when there is no observed vector to start from.

Chains are annealed from Q = 0; if they then disagree, replicas with couplings from 0 to Q exchange
states (parallel tempering). Nothing proves the draws right, so failing diagnostics are an error.
"""

from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Floats, Singles, Words
from rareweak.calibration.seeds import PILOT
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, load, store, where
from rareweak.compiled.streams import Stream, lane_stream, logistic
from rareweak.errors import MixingError
from rareweak.ising.chains import gibbs
from rareweak.ising.chains.moves import Moves, Transition
from rareweak.ising.chains.overdispersed import ANNEALING_SWEEPS, OverdispersedStart, choose_moves
from rareweak.ising.chains.runs import Chains, Start, chains_after, run_pilot
from rareweak.ising.packed_model import PackedModel, half_local_field, panel_space, uniform_total
from rareweak.ising.spins import random_words
from rareweak.ising.statistics import Statistics

_MAX_R_HAT = 1.05
_MAX_REPLICAS = 128
_PLAIN_THINNING = 64
_MAX_THINNING = 1024
_SECONDS_PER_RECORD = 0.1


def tempered_chains(moves: Moves, statistics: Statistics) -> Chains:
    """Chains that passed a pilot run's diagnostics."""
    best, pilot = choose_moves(moves, statistics, _PLAIN_THINNING)
    transition: Transition = best
    start: Start = OverdispersedStart(moves.packed)
    if not pilot.mixed:
        rng = PILOT.generator()
        tempering = _ParallelTempering.build(moves, rng)
        limit = min(int(_SECONDS_PER_RECORD / tempering.seconds), _MAX_THINNING) if tempering else 0
        if tempering and limit:
            transition, start = tempering, tempering.start
            pilot = run_pilot(transition, start, statistics, rng, limit)
    if not pilot.mixed:
        raise _failure(pilot.r_hat)
    seconds = 2 * ANNEALING_SWEEPS * moves.seconds
    return chains_after(
        pilot,
        transition,
        start,
        statistics,
        burn_in=pilot.elapsed,
        start_seconds=seconds,
        certified=False,
    )


def require_agreement(r_hat: float) -> None:
    """Refuse tempered draws whose chains disagree."""
    if r_hat > _MAX_R_HAT:
        raise _failure(r_hat)


def _failure(r_hat: float) -> MixingError:
    return MixingError(
        f"Tempered chains for this model do not mix (R-hat {r_hat:.3f}), so its draws and critical "
        "values cannot be trusted. Tests of observed data remain valid, and describe works "
        "without critical values.",
        ("model",),
    )


@dataclass(frozen=True)
class _ParallelTempering:
    """Replicas of the model with the couplings `scales` x Q, whose neighbours swap states."""

    moves: Moves
    scales: Floats
    name = "tempering"

    @classmethod
    def build(cls, moves: Moves, rng: np.random.Generator) -> "_ParallelTempering | None":
        """Choose the scales, or return None if too many are needed.

        They are one over the energy's standard deviation apart, so that swaps are often accepted.
        """
        stream, words = lane_stream(rng), random_words(rng, len(moves.packed.field))
        scales = [0.0]
        while scales[-1] < 1:
            if len(scales) == _MAX_REPLICAS:
                return None
            gibbs.sweep(moves.packed, words, stream, 8, False, scales[-1])
            deviation = float(_energies(moves.packed, words[np.newaxis]).std())
            scales.append(min(scales[-1] + 1 / max(deviation, 8.0), 1.0))
        return cls(moves, np.array(scales))

    @property
    def seconds(self) -> float:
        return 1.5 * len(self.scales) * self.moves.seconds

    def start(self, rng: np.random.Generator, stream: Stream) -> Words:
        return np.tile(OverdispersedStart(self.moves.packed)(rng, stream), (len(self.scales), 1))

    def advance(self, state: Words, stream: Stream, steps: int) -> None:
        _exchange(self.moves.packed, self.scales, state, stream, steps)


@kernel
def _energies(packed: PackedModel, replicas: Words) -> Singles:
    """x'Qx / 2, as [replica, lane]."""
    energies = np.empty((len(replicas), LANES), dtype=np.float32)
    panel = panel_space(packed, replicas[0])
    for replica in range(len(replicas)):
        words = replicas[replica]
        total = uniform_total(packed, words)
        energy = total * 0
        for site in range(len(words)):
            local_field = half_local_field(packed, words, site, total, panel, False)
            energy = where(words[site], energy + local_field, energy - local_field)
        store(energies, replica, energy)
    return energies


@kernel
def _exchange(
    packed: PackedModel, scales: Floats, replicas: Words, stream: Stream, steps: int
) -> None:
    """In each step, sweep every replica, and then offer swaps to the even and the odd pairs."""
    for _ in range(steps):
        for replica, scale in enumerate(scales):
            gibbs.flip(packed, replicas[replica], stream)
            gibbs.sweep(packed, replicas[replica], stream, 1, False, scale)
        energies = _energies(packed, replicas)
        for parity in range(2):
            for replica in range(parity, len(scales) - 1, 2):
                hot, cold = load(energies, replica, LANES), load(energies, replica + 1, LANES)
                swapped = (hot - cold) * (scales[replica + 1] - scales[replica]) > logistic(stream)
                store(energies, replica, where(swapped, cold, hot))
                store(energies, replica + 1, where(swapped, hot, cold))
                for site in range(replicas.shape[1]):
                    differ = (replicas[replica, site] ^ replicas[replica + 1, site]) & swapped
                    replicas[replica, site] ^= differ
                    replicas[replica + 1, site] ^= differ
