"""Draws from an Ising model with signal planted at some of its sites."""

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
from rareweak.ising.choice import sampled_once
from rareweak.ising.drawing import draw_statistics
from rareweak.ising.exact.symmetric import with_ups
from rareweak.ising.links import Links
from rareweak.ising.models.model import Model
from rareweak.ising.nulls import SampledNull
from rareweak.ising.sampler import Traits
from rareweak.ising.spins import in_every_lane, random_words

_GROUPS = 16
_LONGEST_COALESCENCE = 128


@dataclass(frozen=True)
class Planting:
    """Where sweeps soon forget their start, each draw has its own chain and its own sites.

    Otherwise a model with signal needs a sampler of its own, so draws share sites in groups.
    """

    model: Model
    null: SampledNull
    positions: Ints | None

    def draw(self, signals: int, strength: float, count: int, seeds: SeedSequence) -> list[Draws]:
        """The null's statistics of `count` draws, in groups that are independent of each other."""
        if not (signals and strength):
            return [draw_statistics(self.null.sampler, self.null.measure, count, seeds)]
        links, rng = self.null.moves.links._replace(boost=np.float32(strength)), seeds.generator()
        sweeps = self._null_sweeps and bounding.burn_in(
            self.model,
            rng,
            _LONGEST_COALESCENCE,
            marks=self.marks(signals, lane_stream(rng)),
            boost=links.boost,
        )
        if sweeps:
            chains = _FreshChains(self, links, signals, sweeps)
            return [draw_statistics(chains, self.null.measure, count, seeds)]
        groups = min(self._groups, count)

        def group(index: int) -> Draws:
            lanes = self.marks(signals, lane_stream(seeds.child(index).generator()))
            planted = sampled_once(self.model.with_signal(strength * (lanes & np.uint64(1))))
            share = len(range(index, count, groups))
            return draw_statistics(planted.sampler, self.null.measure, share, seeds.child(index))

        return resources.in_parallel(group, range(groups))

    def marks(self, signals: int, stream: Stream) -> Words:
        """The sites with signal, for each of 64 draws."""
        if self.positions is None:
            return with_ups(np.full(LANES, signals, dtype=np.float32), self.model.n, stream)
        return in_every_lane(np.isin(np.arange(self.model.n), self.positions[:signals]))

    @property
    def _groups(self) -> int:
        return _GROUPS if self.positions is None else 1

    @functools.cached_property
    def _null_sweeps(self) -> int | None:
        return bounding.burn_in(self.model, PILOT.generator(), _LONGEST_COALESCENCE)

    def seconds(self, count: int) -> float:
        """The rough cost of `draw`."""
        blocks, null = math.ceil(count / LANES), self.null
        if self._null_sweeps:
            return 3e-4 + (blocks + 1) * (
                self._null_sweeps * null.moves.seconds + null.measure.seconds
            )
        tuning = self._groups * (40 + 2 * null.sampler.traits.warm_up)
        return 2e-3 * self._groups + (blocks + tuning) * LANES * null.seconds_per_draw


@dataclass(frozen=True)
class _FreshChains:
    planting: Planting
    links: Links
    signals: int
    sweeps: int

    @property
    def traits(self) -> Traits:
        return Traits("gibbs", self.sweeps * self.planting.null.moves.seconds)

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream = lane_stream(rng)
        for _ in range(count):
            links = self.links._replace(marks=self.planting.marks(self.signals, stream))
            words = random_words(rng, len(links.field))
            gibbs.sweep(links, words, stream, self.sweeps, False, 1.0)
            yield words
