"""Adaptive multilevel splitting.

A population is conditioned on ever rarer sets, each about a quarter of the last. A set is the
union, over the importance functions, of one passing its threshold, so one run serves every
statistic and their combination. All the states visited count, and not only the last (Dau and
Chopin 2022). The population is divided into islands, which share the thresholds but never a
state, so their spread measures the error.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting import particles
from rareweak.calibration.splitting.estimates import ISLANDS, WeightedSample
from rareweak.calibration.splitting.markov_kernel import MarkovKernel, States
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES

_BLOCKS = 32
_POPULATION = _BLOCKS * LANES
_RECORDS = 4
_SURVIVING = 1 / _RECORDS
_ACCEPTANCE = 0.35
_REACHED = 0.04  # of a level's states, which is enough to count them there
_IMPORTANCE_ROUNDS = (
    8,
    4,
    2,
)  # for the first levels, which hold nearly all the weight; later ones get one
_SECONDS_FOR_A_THREAD = 5e-4


class Target(NamedTuple):
    """The only data set that a run is for, so that it can end early."""

    values: Floats
    combined: Sequence[int]
    """The columns that make up `combined`, whose importance functions are needed to the end."""


class _Level(NamedTuple):
    """The population at one level: four records of it, one after another."""

    states: States
    table: Floats
    noise: Floats
    """The exponential variables; minus infinity for a state that has a rare event."""


def seconds(markov_kernel: MarkovKernel, floor: float) -> float:
    """The rough cost of a run to `floor`."""
    return (
        math.log(floor, _SURVIVING)
        * _RECORDS
        * len(markov_kernel.step_sizes)
        * _BLOCKS
        * (markov_kernel.seconds + 1e-5)
    )


def split(
    markov_kernel: MarkovKernel, seeds: SeedSequence, floor: float, target: Target | None = None
) -> WeightedSample:
    """The null law of the table, accurate down to tails of `floor` or as far as the target."""
    samples = _Splitter(markov_kernel, seeds).samples(floor, target)
    return WeightedSample(*map(np.concatenate, zip(*samples, strict=True)))


class _Splitter:
    def __init__(self, markov_kernel: MarkovKernel, seeds: SeedSequence) -> None:
        self._kernel, self._rng = markov_kernel, seeds.generator()
        self._columns, self._signs, self._softness, _ = map(
            np.array, zip(*markov_kernel.importance_functions, strict=True)
        )
        self._thresholds = np.full(len(markov_kernel.importance_functions), -np.inf)
        self._is_reached = np.zeros(len(markov_kernel.importance_functions), dtype=np.bool_)
        self._islands = np.tile(np.arange(ISLANDS).repeat(_POPULATION // ISLANDS), _RECORDS)
        self._masses = np.ones(ISLANDS)
        self._size = 0.3
        batches = 2 ** int(
            np.clip(math.log2(_BLOCKS * markov_kernel.seconds / _SECONDS_FOR_A_THREAD), 0, 4)
        )
        self._batch_rngs = [seeds.child(batch).generator() for batch in range(batches)]

    def samples(self, floor: float, target: Target | None) -> Iterator[WeightedSample]:
        """Of each level, the states that are not in the next; and all of the last."""
        states = self._kernel.start(self._rng, _RECORDS * _BLOCKS)
        noise = self._rng.standard_exponential(len(self._islands))
        noise[~self._kernel.lacks_rare_events(states)] = -np.inf
        level, depth = _Level(states, self._kernel.measure(states), noise), 0
        while True:
            signed = level.table[:, self._columns] * self._signs
            is_last = self._masses.mean() < 4 * floor or self._has_reached(target, signed)
            inside = (
                np.zeros(len(signed), np.bool_)
                if is_last
                else self._raise_thresholds(signed, level.noise)
            )
            yield from self._weighted_samples(level, ~inside & (level.noise > -np.inf), depth)
            if is_last:
                return
            self._resample_and_move(level, self._parents(inside))
            depth += 1

    def _has_reached(self, target: Target | None, signed: Floats) -> bool:
        if target is None:
            return False
        wanted = target.values[self._columns] * self._signs
        self._is_reached |= (signed >= wanted - 1e-9).mean(axis=0) >= _REACHED
        self._thresholds[self._is_reached & ~np.isin(self._columns, target.combined)] = np.inf
        return bool(self._is_reached.all())

    def _raise_thresholds(self, signed: Floats, noise: Floats) -> Bools:
        """Make each threshold keep as many states, and all together a quarter of them."""
        active = np.flatnonzero(self._thresholds < np.inf)
        scores = signed.T + np.outer(self._softness, noise)
        ordered = np.sort(scores[active])
        low, high = 1, int(_SURVIVING * len(noise))
        while True:
            share = (low + high + 1) // 2
            thresholds = self._thresholds.copy()
            thresholds[active] = np.maximum(thresholds[active], ordered[:, -share])
            inside: Bools = (scores >= thresholds[:, np.newaxis]).any(axis=0)
            if high - low < 32:
                self._thresholds = thresholds
                return inside
            low, high = (share, high) if inside.mean() <= _SURVIVING else (low, share - 1)

    def _weighted_samples(self, level: _Level, left: Bools, depth: int) -> Iterator[WeightedSample]:
        weights = left * self._masses[self._islands] / len(left)
        # Where most are left, one record shows the shape of a level well enough.
        rows = np.flatnonzero(left if left.all() else left[:_POPULATION])
        islands = self._islands[rows]
        shares = np.bincount(self._islands, weights) / np.maximum(
            np.bincount(islands, None, ISLANDS), 1
        )
        yield WeightedSample(level.table[rows], shares[islands], islands)
        rounds = _IMPORTANCE_ROUNDS[depth] if depth < len(_IMPORTANCE_ROUNDS) else 1
        for record in np.arange(rounds) % _RECORDS:
            tilted = self._kernel.importance_sample(
                level.states[record * _BLOCKS :][:_BLOCKS], self._rng
            )
            if tilted is None:
                return
            tilted_weights = (
                weights[record * _POPULATION :][:_POPULATION] * tilted.weights * _RECORDS / rounds
            )
            yield WeightedSample(
                tilted.table[tilted_weights > 0],
                tilted_weights[tilted_weights > 0],
                self._islands[:_POPULATION][tilted_weights > 0],
            )

    def _parents(self, inside: Bools) -> Ints:
        """Resample each island's survivors systematically. One that has none loses its weight."""
        parents, size = [], _POPULATION // ISLANDS
        for island in range(ISLANDS):
            survivors = np.flatnonzero(inside & (self._islands == island))
            self._masses[island] *= len(survivors) / (size * _RECORDS)
            survivors = survivors if len(survivors) else np.flatnonzero(inside)
            places = (np.arange(size) + self._rng.random()) * (len(survivors) / size)
            parents.append(survivors.take(places.astype(np.int64), mode="clip"))
        return np.concatenate(parents)

    def _resample_and_move(self, level: _Level, parents: Ints) -> None:
        """Move copies of the parents within the new set, and make `level` their records."""
        states, table = particles.chosen(level.states, parents), level.table[parents]
        shares = (np.split(array, len(self._batch_rngs)) for array in (states, table))
        batches = list(zip(*shares, self._batch_rngs, strict=True))
        least, nearest = self._least_noise(table)
        for record in range(_RECORDS):
            accepted = np.concatenate(
                resources.in_parallel(lambda c: self._metropolis(*c), batches)
            )
            self._tune(accepted, nearest)
            least, nearest = self._least_noise(table)
            noise = least + self._rng.standard_exponential(_POPULATION)
            for records, latest in zip(level, (states, table, noise), strict=True):
                records[record * len(latest) :][: len(latest)] = latest

    def _metropolis(self, states: States, table: Floats, rng: np.random.Generator) -> Floats:
        """Metropolis steps, with the exponential variable summed out.

        Gives the share of them that each state accepted.
        """
        least, shares = self._least_noise(table)[0], np.zeros(len(table))
        for factor in self._kernel.step_sizes:
            size = min(self._size * factor, self._kernel.largest_size)
            proposals = self._kernel.move(states, size, rng)
            measured = self._kernel.measure(proposals)
            proposed_least = self._least_noise(measured)[0]
            accepted = proposed_least <= least + rng.standard_exponential(len(least))
            particles.accept(states, proposals, accepted)
            rows = np.flatnonzero(accepted)
            table[rows], least[rows] = measured[rows], proposed_least[rows]
            shares += accepted / len(self._kernel.step_sizes)
        return shares

    def _tune(self, accepted: Floats, nearest: Ints) -> None:
        """Tune the step size for the importance function whose states accept the fewest steps."""
        counts = np.bincount(nearest)
        rates = (np.bincount(nearest, accepted) / np.maximum(counts, 1))[counts > _POPULATION / 20]
        tuned = self._size * math.exp(2 * (rates.min() - _ACCEPTANCE))
        self._size = min(tuned, self._kernel.largest_size)

    def _least_noise(self, table: Floats) -> tuple[Floats, Ints]:
        return _noise_to_enter(table, self._columns, self._signs, self._softness, self._thresholds)


@kernel
def _noise_to_enter(
    table: Floats, columns: Ints, signs: Floats, softness: Floats, thresholds: Floats
) -> tuple[Floats, Ints]:
    """For each state, the least exponential variable with which it is in the set, and the
    importance function whose threshold is nearest."""
    least, nearest = np.full(len(table), np.inf), np.zeros(len(table), dtype=np.int64)
    for function, column in enumerate(columns):
        sign, threshold, scale = signs[function], thresholds[function], 1 / softness[function]
        for row in range(len(table)):
            gap = max((threshold - sign * table[row, column]) * scale, 0.0)
            nearest[row] = function if gap < least[row] else nearest[row]
            least[row] = min(least[row], gap)
    return least, nearest
