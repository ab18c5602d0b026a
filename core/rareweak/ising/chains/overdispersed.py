"""Pilot runs from overdispersed starts, for a model whose chains have no proof of convergence."""

from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Words
from rareweak.calibration.seeds import PILOT
from rareweak.compiled.streams import Stream
from rareweak.ising.chains import gibbs
from rareweak.ising.chains.moves import Moves
from rareweak.ising.chains.runs import Pilot, run_pilot
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.spins import random_words
from rareweak.ising.statistics import Statistics

ANNEALING_SWEEPS = 16

_WITH_FIELD = np.uint64(0x5555_5555_5555_5555)
_WITHOUT_FIELD = np.uint64(0x2222_2222_2222_2222)
_ALL_UP = np.uint64(0x0808_0808_0808_0808)  # the remaining lanes start at all -1
_QUICK_THINNING = 12


@dataclass(frozen=True)
class OverdispersedStart:
    """Starts chains far apart, so that they disagree if the model has several modes.

    Most are annealed from Q = 0, and the rest start from all +1 or all -1. A strong field can lead
    every annealed start into one mode while Q favours another, so some anneal without the field.
    """

    packed: PackedModel

    def __call__(self, rng: np.random.Generator, stream: Stream) -> Words:
        with_field = _anneal(self.packed, rng, stream)
        without_field = _anneal(self.packed.with_field(0 * self.packed.field), rng, stream)
        words: Words = (with_field & _WITH_FIELD) | (without_field & _WITHOUT_FIELD) | _ALL_UP
        return words


def _anneal(packed: PackedModel, rng: np.random.Generator, stream: Stream) -> Words:
    words = random_words(rng, len(packed.field))
    for scale in np.linspace(0, 1, ANNEALING_SWEEPS):
        gibbs.sweep(packed, words, stream, 1, False, scale)
    return words


def choose_moves(moves: Moves, statistics: Statistics, limit: int) -> tuple[Moves, Pilot]:
    """The cheapest moves that mix within `limit` sweeps, with their pilot run.

    If none mix, it returns Gibbs sweeps, with a pilot that says so.
    """
    rng, start = PILOT.generator(), OverdispersedStart(moves.packed)
    plain = run_pilot(moves, start, statistics, rng, limit)
    clusters = None if plain.mixed and plain.thinning <= _QUICK_THINNING else moves.with_clusters()
    if clusters:
        affordable = plain.thinning * moves.seconds / clusters.seconds if plain.mixed else limit / 2
        if affordable >= 1:
            pilot = run_pilot(clusters, start, statistics, rng, int(affordable))
            if pilot.mixed:
                return clusters, pilot
    return moves, plain
