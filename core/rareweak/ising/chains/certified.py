"""Markov chains with a certificate: a proof that they have converged to the model.

Chains that do not start from the data are used for p-values only if they have one. A good R-hat is
no certificate, since all the chains can agree on the wrong mode.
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
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.spins import random_words
from rareweak.ising.statistics import Statistics

_MAX_COALESCENCE = 2048
_SLOW_BURN_IN = 400  # past this many sweeps, cluster moves are usually cheaper
_MAX_CLUSTER_THINNING = 64
# Chains with exact starts are right however they are thinned. This much more autocorrelation costs
# an eighth of the effective draws, and saves a third of the time.
_SLACK = 0.07


@dataclass(frozen=True)
class _BurnInStart:
    """Starts chains from random spins, followed by a certified number of sweeps."""

    packed: PackedModel
    sweeps: int

    def __call__(self, rng: np.random.Generator, stream: Stream) -> Words:
        words = random_words(rng, len(self.packed.field))
        gibbs.sweep(self.packed, words, stream, self.sweeps, False, 1.0)
        return words


def certified_chains(model: Model, moves: Moves, statistics: Statistics) -> Chains | None:
    """Chains whose starts provably follow the model, or None if no certificate is in reach."""
    rng = PILOT.generator()
    sweeps = bounding.burn_in(model, rng, _MAX_COALESCENCE)
    if sweeps is None or sweeps > _SLOW_BURN_IN:
        chains = _from_perfect_starts(model, moves, statistics, rng)
        if chains or sweeps is None:
            return chains
    start = _BurnInStart(moves.packed, sweeps)
    pilot = run_pilot(moves, start, statistics, rng, limit=sweeps)
    if not pilot.mixed:
        pilot = pilot._replace(thinning=sweeps)  # a whole burn-in makes draws independent
    seconds = sweeps * moves.seconds
    return chains_after(
        pilot, moves, start, statistics, burn_in=0, start_seconds=seconds, certified=True
    )


def _from_perfect_starts(
    model: Model, moves: Moves, statistics: Statistics, rng: np.random.Generator
) -> Chains | None:
    # Many chains share each exact start. Under Gibbs sweeps alone they could all stay in its mode
    # and still look mixed, so cluster moves are required.
    clusters = moves.with_clusters()
    if clusters is None or clusters.bonds is None:
        return None
    start = PerfectStart.find(clusters.bonds, rng, seconds=0.5 + 1e-4 * model.n)
    if start is None:
        return None
    pilot = run_pilot(clusters, start, statistics, rng, _MAX_CLUSTER_THINNING, slack=_SLACK)
    if not pilot.mixed:
        return None
    return chains_after(
        pilot,
        clusters,
        start,
        statistics,
        burn_in=2 * pilot.thinning,
        start_seconds=start.seconds,
        certified=True,
    )
