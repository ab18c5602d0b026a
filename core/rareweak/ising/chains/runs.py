"""Chains as a sampler, and the pilot runs that choose the spacing of their records."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from rareweak import resources
from rareweak.arrays import Words
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.chains.moves import Stepper
from rareweak.ising.sampler import Traits
from rareweak.ising.statistics import Statistics, mixing_of

Start: TypeAlias = Callable[[np.random.Generator, Stream], Words]

_PILOT_RECORDS = 16
_SETTLING = 4  # records' worth of steps that are thrown away first
_ACCEPTED_CORRELATION = 0.1  # about three standard errors of a pilot's estimate
_TARGET_CORRELATION = 0.04


@dataclass(frozen=True)
class Chains:
    """64 chains that record a draw every `spacing` steps, after `settling` steps."""

    stepper: Stepper
    start: Start
    settling: int
    spacing: int
    traits: Traits

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream = lane_stream(rng)
        state = self.start(rng, stream)
        self.stepper.advance(state, stream, self.settling)
        for _ in range(count):
            self.stepper.advance(state, stream, self.spacing)
            yield np.atleast_2d(state)[-1]


class Pilot(NamedTuple):
    """What a pilot run measured."""

    mixed: bool
    """Whether records `spacing` steps apart are nearly independent, across all the chains."""
    spacing: int
    """If not `mixed`, the steps that a chain needs to move about within its own mode."""
    elapsed: int
    r_hat: float


def run_pilot(
    stepper: Stepper, start: Start, statistics: Statistics, rng: np.random.Generator, limit: int
) -> Pilot:
    """Widen the spacing, up to `limit` steps, until the measured autocorrelation is small."""
    stream = lane_stream(rng)
    state = start(rng, stream)
    spacing, local_spacing, elapsed = 1, limit, 0
    records = np.empty((_PILOT_RECORDS, state.shape[-1]), dtype=np.uint64)
    while True:
        stepper.advance(state, stream, _SETTLING * spacing)
        for record in records:
            resources.checkpoint()
            stepper.advance(state, stream, spacing)
            record[:] = np.atleast_2d(state)[-1]
        elapsed += (_SETTLING + _PILOT_RECORDS) * spacing
        mixing = mixing_of(statistics.of_words(records), _PILOT_RECORDS)
        correlation = mixing.correlation()
        if correlation < _ACCEPTED_CORRELATION:
            return Pilot(True, spacing, elapsed, mixing.r_hat())
        if mixing.local_correlation() < _TARGET_CORRELATION:
            local_spacing = min(local_spacing, spacing)
        if spacing >= limit:
            return Pilot(False, local_spacing, elapsed, mixing.r_hat())
        factor = math.log(_TARGET_CORRELATION) / math.log(min(correlation, 0.999))
        spacing = min(math.ceil(spacing * min(factor, 4)), limit)


def chains_after(
    pilot: Pilot,
    stepper: Stepper,
    start: Start,
    statistics: Statistics,
    *,
    settling: int,
    start_seconds: float,
    certified: bool,
) -> Chains:
    """The sampler that a pilot run has tuned."""
    seconds = pilot.spacing * stepper.seconds
    warm_up = (start_seconds + settling * stepper.seconds) / (seconds + statistics.seconds)
    name = stepper.name if certified else "tempering"
    traits = Traits(name, seconds, warm_up, independent=False, certified=certified)
    return Chains(stepper, start, settling, pilot.spacing, traits)
