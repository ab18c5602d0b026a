"""Draws from an Ising model under the alternative, where some sites have a larger field."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rareweak import resources
from rareweak.arrays import Ints, Words
from rareweak.calibration.null import Draws
from rareweak.calibration.seeds import PILOT, SeedSequence
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.chains import bounding, gibbs
from rareweak.ising.choice import uncached_null
from rareweak.ising.drawing import draw_statistics
from rareweak.ising.exact.symmetric import with_ups
from rareweak.ising.models.model import Model
from rareweak.ising.nulls import SampledNull
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.sampler import SamplerProperties
from rareweak.ising.spins import in_every_lane, random_words

_GROUPS = 16
_LONGEST_COALESCENCE = 128


@dataclass(frozen=True)
class AlternativeSampler:
    """Draws data sets with signal, and computes the null model's statistics of them.

    If Gibbs sweeps converge quickly, each draw has its own chain and its own sites with signal.
    Otherwise each choice of sites needs a sampler that is tuned for it, which is slow, so the draws
    are made in a few groups that each share one choice.
    """

    model: Model
    null: SampledNull
    positions: Ints | None
    """The sites that get signal, first to last; None if they are random."""

    def draw(self, signals: int, strength: float, count: int, seeds: SeedSequence) -> list[Draws]:
        """The null's statistics of `count` draws, in groups that are independent of each other."""
        if not (signals and strength):
            return [draw_statistics(self.null.sampler, self.null.measure, count, seeds)]
        packed, rng = (
            self.null.moves.packed._replace(signal_strength=np.float32(strength)),
            seeds.generator(),
        )
        sweeps = self._null_sweeps and bounding.burn_in(
            self.model,
            rng,
            _LONGEST_COALESCENCE,
            signal_sites=self.choose_sites(signals, lane_stream(rng)),
            signal_strength=packed.signal_strength,
        )
        if sweeps:
            chains = _IndependentChains(self, packed, signals, sweeps)
            return [draw_statistics(chains, self.null.measure, count, seeds)]
        groups = min(self._groups, count)

        def group(index: int) -> Draws:
            lanes = self.choose_sites(signals, lane_stream(seeds.child(index).generator()))
            with_signal = uncached_null(self.model.with_signal(strength * (lanes & np.uint64(1))))
            share = len(range(index, count, groups))
            return draw_statistics(
                with_signal.sampler, self.null.measure, share, seeds.child(index)
            )

        return resources.in_parallel(group, range(groups))

    def choose_sites(self, signals: int, stream: Stream) -> Words:
        """The sites with signal, for each of 64 draws."""
        if self.positions is None:
            return with_ups(np.full(LANES, signals, dtype=np.float32), self.model.n, stream)
        return in_every_lane(np.isin(np.arange(self.model.n), self.positions[:signals]))

    @property
    def _groups(self) -> int:
        return _GROUPS if self.positions is None else 1

    @functools.cached_property
    def _null_sweeps(self) -> int | None:
        """The Gibbs burn-in of the model without signal, or None if none is quickly certified."""
        return bounding.burn_in(self.model, PILOT.generator(), _LONGEST_COALESCENCE)

    def seconds(self, count: int) -> float:
        """The rough cost of `draw`."""
        blocks, null = math.ceil(count / LANES), self.null
        if self._null_sweeps:
            return 3e-4 + (blocks + 1) * (
                self._null_sweeps * null.moves.seconds + null.measure.seconds
            )
        tuning = self._groups * (40 + 2 * null.sampler.properties.warm_up)
        return 2e-3 * self._groups + (blocks + tuning) * LANES * null.seconds_per_draw


@dataclass(frozen=True)
class _IndependentChains:
    """A sampler that starts new chains, with new sites for the signal, for every block."""

    alternative: AlternativeSampler
    packed: PackedModel
    signals: int
    sweeps: int

    @property
    def properties(self) -> SamplerProperties:
        return SamplerProperties("gibbs", self.sweeps * self.alternative.null.moves.seconds)

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream = lane_stream(rng)
        for _ in range(count):
            packed = self.packed._replace(
                signal_sites=self.alternative.choose_sites(self.signals, stream)
            )
            words = random_words(rng, len(packed.field))
            gibbs.sweep(packed, words, stream, self.sweeps, False, 1.0)
            yield words
