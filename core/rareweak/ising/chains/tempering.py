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
from rareweak.ising.chains.moves import Moves, Stepper
from rareweak.ising.chains.runs import Chains, Start, chains_after, run_pilot
from rareweak.ising.chains.survey import ANNEALING_SWEEPS, Dispersed, survey
from rareweak.ising.links import Links, half_pull, panel_space, uniform_total
from rareweak.ising.spins import random_words
from rareweak.ising.statistics import Statistics

_MAX_R_HAT = 1.05
_MAX_RUNGS = 128
_PLAIN_SPACING = 64
_MAX_SPACING = 1024
_SECONDS_PER_RECORD = 0.1


def tempered_chains(moves: Moves, statistics: Statistics) -> Chains:
    """Chains that passed a pilot run's diagnostics."""
    best, pilot = survey(moves, statistics, _PLAIN_SPACING)
    stepper: Stepper = best
    start: Start = Dispersed(moves.links)
    if not pilot.mixed:
        rng = PILOT.generator()
        ladder = _Ladder.build(moves, rng)
        limit = min(int(_SECONDS_PER_RECORD / ladder.seconds), _MAX_SPACING) if ladder else 0
        if ladder and limit:
            stepper, start = ladder, ladder.start
            pilot = run_pilot(stepper, start, statistics, rng, limit)
    if not pilot.mixed:
        raise _failure(pilot.r_hat)
    seconds = 2 * ANNEALING_SWEEPS * moves.seconds
    return chains_after(
        pilot,
        stepper,
        start,
        statistics,
        settling=pilot.elapsed,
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
class _Ladder:
    moves: Moves
    scales: Floats
    name = "tempering"

    @classmethod
    def build(cls, moves: Moves, rng: np.random.Generator) -> "_Ladder | None":
        """Space the rungs by the spread of the energy, so that neighbours overlap."""
        stream, words = lane_stream(rng), random_words(rng, len(moves.links.field))
        scales = [0.0]
        while scales[-1] < 1:
            if len(scales) == _MAX_RUNGS:
                return None
            gibbs.sweep(moves.links, words, stream, 8, False, scales[-1])
            spread = float(_energies(moves.links, words[np.newaxis]).std())
            scales.append(min(scales[-1] + 1 / max(spread, 8.0), 1.0))
        return cls(moves, np.array(scales))

    @property
    def seconds(self) -> float:
        return 1.5 * len(self.scales) * self.moves.seconds

    def start(self, rng: np.random.Generator, stream: Stream) -> Words:
        return np.tile(Dispersed(self.moves.links)(rng, stream), (len(self.scales), 1))

    def advance(self, state: Words, stream: Stream, steps: int) -> None:
        _exchange(self.moves.links, self.scales, state, stream, steps)


@kernel
def _energies(links: Links, replicas: Words) -> Singles:
    """x'Qx / 2, as [replica, lane]."""
    energies = np.empty((len(replicas), LANES), dtype=np.float32)
    panel = panel_space(links, replicas[0])
    for rung in range(len(replicas)):
        words = replicas[rung]
        total = uniform_total(links, words)
        energy = total * 0
        for site in range(len(words)):
            pull = half_pull(links, words, site, total, panel, False)
            energy = where(words[site], energy + pull, energy - pull)
        store(energies, rung, energy)
    return energies


@kernel
def _exchange(links: Links, scales: Floats, replicas: Words, stream: Stream, steps: int) -> None:
    for _ in range(steps):
        for rung, scale in enumerate(scales):
            gibbs.flip(links, replicas[rung], stream)
            gibbs.sweep(links, replicas[rung], stream, 1, False, scale)
        energies = _energies(links, replicas)
        for parity in range(2):
            for rung in range(parity, len(scales) - 1, 2):
                hot, cold = load(energies, rung, LANES), load(energies, rung + 1, LANES)
                swapped = (hot - cold) * (scales[rung + 1] - scales[rung]) > logistic(stream)
                store(energies, rung, where(swapped, cold, hot))
                store(energies, rung + 1, where(swapped, hot, cold))
                for site in range(replicas.shape[1]):
                    differ = (replicas[rung, site] ^ replicas[rung + 1, site]) & swapped
                    replicas[rung, site] ^= differ
                    replicas[rung + 1, site] ^= differ
