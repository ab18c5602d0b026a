"""Chains that did not start from the data, which are used only with a certificate.

Agreement between chains is not one: they can all agree on the wrong mode.
"""

from dataclasses import dataclass

import numpy as np

from rareweak.arrays import Words
from rareweak.calibration.seeds import PILOT
from rareweak.compiled.streams import Stream
from rareweak.ising.chains import bounding, gibbs
from rareweak.ising.chains.moves import Moves
from rareweak.ising.chains.perfect import PerfectStart
from rareweak.ising.chains.runs import Chains, chains_after, run_pilot
from rareweak.ising.links import Links
from rareweak.ising.models.model import Model
from rareweak.ising.spins import random_words
from rareweak.ising.statistics import Statistics

_MAX_COALESCENCE = 2048
_SLOW_BURN_IN = 400  # past this many sweeps, cluster moves are usually cheaper
_MAX_CLUSTER_SPACING = 64


@dataclass(frozen=True)
class _BurntIn:
    links: Links
    sweeps: int

    def __call__(self, rng: np.random.Generator, stream: Stream) -> Words:
        words = random_words(rng, len(self.links.field))
        gibbs.sweep(self.links, words, stream, self.sweeps, False, 1.0)
        return words


def certified_chains(model: Model, moves: Moves, statistics: Statistics) -> Chains | None:
    """Chains whose starts provably follow the model, or None if no certificate is in reach."""
    rng = PILOT.generator()
    sweeps = bounding.burn_in(model, rng, _MAX_COALESCENCE)
    if sweeps is None or sweeps > _SLOW_BURN_IN:
        chains = _from_perfect_starts(model, moves, statistics, rng)
        if chains or sweeps is None:
            return chains
    start = _BurntIn(moves.links, sweeps)
    pilot = run_pilot(moves, start, statistics, rng, limit=sweeps)
    if not pilot.mixed:
        pilot = pilot._replace(spacing=sweeps)  # which the certificate vouches for
    seconds = sweeps * moves.seconds
    return chains_after(
        pilot, moves, start, statistics, settling=0, start_seconds=seconds, certified=True
    )


def _from_perfect_starts(
    model: Model, moves: Moves, statistics: Statistics, rng: np.random.Generator
) -> Chains | None:
    # Lanes share starts, so only cluster moves will do: sweeps could leave them all in one mode
    # and look mixed.
    clusters = moves.with_clusters()
    if clusters is None or clusters.bonds is None:
        return None
    start = PerfectStart.find(clusters.bonds, rng, seconds=0.5 + 1e-4 * model.n)
    if start is None:
        return None
    pilot = run_pilot(clusters, start, statistics, rng, _MAX_CLUSTER_SPACING)
    if not pilot.mixed:
        return None
    return chains_after(
        pilot,
        clusters,
        start,
        statistics,
        settling=2 * pilot.spacing,
        start_seconds=start.seconds,
        certified=True,
    )
