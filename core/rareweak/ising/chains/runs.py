"""Markov chains as a sampler, and the pilot runs that choose how much to thin them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from rareweak import resources
from rareweak.arrays import Words
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.chains.moves import Transition
from rareweak.ising.sampler import SamplerProperties
from rareweak.ising.statistics import Statistics, mixing_of

Start: TypeAlias = Callable[[np.random.Generator, Stream], Words]

_PILOT_RECORDS = 16
_PILOT_BURN_IN = 4  # in multiples of the thinning interval
_ACCEPTED_CORRELATION = 0.1  # about three standard errors of a pilot's estimate
_TARGET_CORRELATION = 0.04


@dataclass(frozen=True)
class Chains:
    """64 chains that discard `burn_in` steps, and then record a draw every `thinning` steps."""

    transition: Transition
    start: Start
    burn_in: int
    thinning: int
    properties: SamplerProperties

    def blocks(self, rng: np.random.Generator, count: int) -> Iterator[Words]:
        stream = lane_stream(rng)
        state = self.start(rng, stream)
        self.transition.advance(state, stream, self.burn_in)
        for _ in range(count):
            self.transition.advance(state, stream, self.thinning)
            yield np.atleast_2d(state)[-1]


class Pilot(NamedTuple):
    """What a pilot run measured."""

    mixed: bool
    """Whether records `thinning` steps apart are nearly independent, across all the chains."""
    thinning: int
    """The steps between records. If not `mixed`, those that a chain needs within its own mode."""
    elapsed: int
    """All the steps that the pilot took."""
    r_hat: float


def run_pilot(
    transition: Transition,
    start: Start,
    statistics: Statistics,
    rng: np.random.Generator,
    limit: int,
    *,
    slack: float = 0.0,
) -> Pilot:
    """Thin ever more, up to `limit` steps between records, until the autocorrelation is small.

    `slack` is how much more of it to put up with.
    """
    stream = lane_stream(rng)
    state = start(rng, stream)
    thinning, local_thinning, elapsed = 1, limit, 0
    records = np.empty((_PILOT_RECORDS, state.shape[-1]), dtype=np.uint64)
    while True:
        transition.advance(state, stream, _PILOT_BURN_IN * thinning)
        for record in records:
            resources.checkpoint()
            transition.advance(state, stream, thinning)
            record[:] = np.atleast_2d(state)[-1]
        elapsed += (_PILOT_BURN_IN + _PILOT_RECORDS) * thinning
        mixing = mixing_of(statistics.of_words(records), _PILOT_RECORDS)
        correlation = mixing.correlation()
        if correlation < _ACCEPTED_CORRELATION + slack:
            return Pilot(True, thinning, elapsed, mixing.r_hat())
        if mixing.local_correlation() < _TARGET_CORRELATION:
            local_thinning = min(local_thinning, thinning)
        if thinning >= limit:
            return Pilot(False, local_thinning, elapsed, mixing.r_hat())
        factor = math.log(_TARGET_CORRELATION + slack) / math.log(min(correlation, 0.999))
        thinning = min(math.ceil(thinning * min(factor, 4)), limit)


def chains_after(
    pilot: Pilot,
    transition: Transition,
    start: Start,
    statistics: Statistics,
    *,
    burn_in: int,
    start_seconds: float,
    certified: bool,
) -> Chains:
    """The sampler with the thinning that a pilot run chose."""
    seconds = pilot.thinning * transition.seconds
    warm_up = (start_seconds + burn_in * transition.seconds) / (seconds + statistics.seconds)
    name = transition.name if certified else "tempering"
    properties = SamplerProperties(name, seconds, warm_up, independent=False, certified=certified)
    return Chains(transition, start, burn_in, pilot.thinning, properties)
