"""Pilot chains for a model without a certificate, started as far apart as possible."""

from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Words
from rareweak.calibration.seeds import PILOT
from rareweak.compiled.streams import Stream
from rareweak.ising.chains import gibbs
from rareweak.ising.chains.moves import Moves
from rareweak.ising.chains.runs import Pilot, run_pilot
from rareweak.ising.links import Links
from rareweak.ising.spins import random_words
from rareweak.ising.statistics import Statistics

ANNEALING_SWEEPS = 16

_WITH_FIELD = np.uint64(0x5555_5555_5555_5555)
_WITHOUT_FIELD = np.uint64(0x2222_2222_2222_2222)
_ALL_UP = np.uint64(0x0808_0808_0808_0808)  # the remaining lanes start at all -1
_QUICK_SPACING = 12


@dataclass(frozen=True)
class Dispersed:
    """Starts annealed from Q = 0, and others that would betray a mode which those miss.

    A strong field can lead every annealed or random start into one mode while Q favours another,
    so some lanes anneal without the field.
    """

    links: Links

    def __call__(self, rng: np.random.Generator, stream: Stream) -> Words:
        no_field = np.zeros_like(self.links.field)
        no_field.setflags(write=False)
        with_field = _anneal(self.links, rng, stream)
        without_field = _anneal(self.links._replace(field=no_field), rng, stream)
        words: Words = (with_field & _WITH_FIELD) | (without_field & _WITHOUT_FIELD) | _ALL_UP
        return words


def _anneal(links: Links, rng: np.random.Generator, stream: Stream) -> Words:
    words = random_words(rng, len(links.field))
    for scale in np.linspace(0, 1, ANNEALING_SWEEPS):
        gibbs.sweep(links, words, stream, 1, False, scale)
    return words


def survey(moves: Moves, statistics: Statistics, limit: int) -> tuple[Moves, Pilot]:
    """The moves that mix at least cost, with records at most `limit` sweeps apart.

    If none mix, these are plain sweeps.
    """
    rng, start = PILOT.generator(), Dispersed(moves.links)
    plain = run_pilot(moves, start, statistics, rng, limit)
    clusters = None if plain.mixed and plain.spacing <= _QUICK_SPACING else moves.with_clusters()
    if clusters:
        affordable = plain.spacing * moves.seconds / clusters.seconds if plain.mixed else limit / 2
        if affordable >= 1:
            pilot = run_pilot(clusters, start, statistics, rng, int(affordable))
            if pilot.mixed:
                return clusters, pilot
    return moves, plain
