"""Adaptive multilevel splitting.

A population is conditioned on ever rarer sets, each about a quarter of the last. A set is the
union, over the importance functions, of one passing its threshold, so one run serves every
statistic and their combination. All the states visited count, and not only the last (Dau and
Chopin 2022). The population is divided into islands, which share the thresholds but never a
state, so their spread measures the error.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting import level_set, particles
from rareweak.calibration.splitting.estimates import ISLANDS, WeightedSample
from rareweak.calibration.splitting.level_set import LevelSet, Standing
from rareweak.calibration.splitting.markov_kernel import MarkovKernel, States
from rareweak.calibration.splitting.target import Target, TargetProgress
from rareweak.compiled.lanes import LANES

_BLOCKS = 32
_POPULATION = _BLOCKS * LANES
_RECORDS = 4
_SURVIVING = 1 / _RECORDS
_LAST_LEVEL = 12  # times the floor
_ACCEPTANCE = 0.4
_IMPORTANCE_ROUNDS = (8, 4, 2)  # the first levels hold nearly all the weight; later ones get one
_SECONDS_FOR_A_THREAD = 1e-3

_ISLAND_OF = np.tile(np.arange(ISLANDS).repeat(_POPULATION // ISLANDS), _RECORDS)
_ROWS_OF = np.argsort(_ISLAND_OF, kind="stable").reshape(ISLANDS, -1)


class _Level(NamedTuple):
    """The population at one level: four records of it, one after another."""

    states: States
    table: Floats
    noise: Floats
    """The exponential variables; minus infinity for a state that has a rare event."""

    def record(self, index: int, batch: int = 0, batches: int = 1) -> "_Level":
        """A view of one record, or of one of its batches."""
        place, parts = index * batches + batch, _RECORDS * batches
        return _Level(*(each.reshape(parts, -1, *each.shape[1:])[place] for each in self))


def seconds(markov_kernel: MarkovKernel, floor: float) -> float:
    """The rough cost of a run to `floor`."""
    steps = math.log(floor, _SURVIVING) * _RECORDS * len(markov_kernel.step_sizes)
    return steps * _BLOCKS * (markov_kernel.seconds + 1e-5)


def split(
    markov_kernel: MarkovKernel, seeds: SeedSequence, floor: float, target: Target | None = None
) -> WeightedSample:
    """The null law of the table, accurate down to tails of `floor` or as far as the target."""
    samples = _Splitter(markov_kernel, seeds).samples(floor, target)
    return WeightedSample(*map(np.concatenate, zip(*samples, strict=True)))


class _Splitter:
    def __init__(self, markov_kernel: MarkovKernel, seeds: SeedSequence) -> None:
        self._kernel, self._rng = markov_kernel, seeds.generator()
        self._set = LevelSet.of(markov_kernel.importance_functions)
        self._masses, self._size = np.ones(ISLANDS), 0.5
        batches = 2 ** int(
            np.clip(math.log2(_BLOCKS * markov_kernel.seconds / _SECONDS_FOR_A_THREAD), 0, 4)
        )
        self._batch_rngs = [seeds.child(batch).generator() for batch in range(batches)]

    def samples(self, floor: float, target: Target | None) -> Iterator[WeightedSample]:
        """Of each level, the states that are not in the next; and all of the last."""
        states = self._kernel.start(self._rng, _RECORDS * _BLOCKS)
        noise = self._rng.standard_exponential(len(_ISLAND_OF))
        noise[~self._kernel.lacks_rare_events(states)] = -np.inf
        level, depth = _Level(states, self._kernel.measure(states), noise), 0
        progress = target and TargetProgress(target, self._kernel.importance_functions)
        shares = np.ones(len(self._set.columns))
        while self._masses.mean() >= _LAST_LEVEL * floor:
            if progress:
                shares = progress.shares(level.record(_RECORDS - 1).table)
            if not shares.any():
                break
            self._set = self._set.raised(level.table, level.noise, shares, _SURVIVING)
            inside = level_set.contains(self._set, level.table, level.noise)
            yield from self._weighted_samples(level, ~inside & (level.noise > -np.inf), depth)
            self._resample_and_move(level, self._parents(inside))
            depth += 1
        yield from self._weighted_samples(level, level.noise > -np.inf, depth)

    def _weighted_samples(self, level: _Level, left: Bools, depth: int) -> Iterator[WeightedSample]:
        weights = left * (self._masses / len(left))[_ISLAND_OF]
        # Where most are left, one record shows the shape of a level well enough.
        rows = np.flatnonzero(left if left.all() else left[:_POPULATION])
        islands = _ISLAND_OF[rows]
        sizes = np.maximum(np.bincount(islands, None, ISLANDS), 1)
        shares = np.bincount(_ISLAND_OF, weights) / sizes
        yield WeightedSample(level.table.take(rows, axis=0), shares[islands], islands)
        rounds = _IMPORTANCE_ROUNDS[depth] if depth < len(_IMPORTANCE_ROUNDS) else 1
        for record in (turn % _RECORDS for turn in range(rounds)):
            tilted = self._kernel.importance_sample(level.record(record).states, self._rng)
            if tilted is None:
                return
            own = weights.reshape(_RECORDS, -1)[record] * tilted.weights * _RECORDS / rounds
            rows = np.flatnonzero(own)
            yield WeightedSample(tilted.table[rows], own[rows], _ISLAND_OF[rows])

    def _parents(self, inside: Bools) -> Ints:
        """Resample each island's survivors systematically. One that has none loses its weight."""
        parents, size = [], _POPULATION // ISLANDS
        for island, rows in enumerate(_ROWS_OF):
            survivors = rows[inside[rows]]
            self._masses[island] *= len(survivors) / len(rows)
            survivors = survivors if len(survivors) else np.flatnonzero(inside)
            places = (np.arange(size) + self._rng.random()) * (len(survivors) / size)
            parents.append(survivors.take(places.astype(np.int64), mode="clip"))
        return np.concatenate(parents)

    def _resample_and_move(self, level: _Level, parents: Ints) -> None:
        """Move copies of the parents within the new set, and make `level` their records."""
        batches = len(self._batch_rngs)
        starts = [
            (particles.chosen(level.states, own), level.table.take(own, axis=0))
            for own in parents.reshape(batches, -1)
        ]

        def move(batch: int) -> Standing:
            records = [level.record(index, batch, batches) for index in range(_RECORDS)]
            return self._metropolis(*starts[batch], records, self._batch_rngs[batch])

        self._tune(resources.in_parallel(move, range(batches)))

    def _metropolis(
        self, states: States, table: Floats, records: list[_Level], rng: np.random.Generator
    ) -> Standing:
        """Take one step of each size for each of the `records`, and fill them."""
        kernel, standing = self._kernel, Standing.of(self._set, table)
        for record in records:
            resources.checkpoint()
            for factor in kernel.step_sizes:
                proposals = kernel.move(states, min(self._size * factor, kernel.largest_size), rng)
                exponentials = rng.standard_exponential(len(table))
                masks = level_set.accept(
                    self._set, standing, kernel.measure(proposals), exponentials
                )
                particles.accept(states, proposals, masks, record.states)
                states = record.states
            record.table[:] = standing.table
            record.noise[:] = standing.least + rng.standard_exponential(len(table))
        return standing

    def _tune(self, batches: list[Standing]) -> None:
        """Tune the step size for the importance function whose states accept the fewest steps."""
        nearest = np.concatenate([each.nearest for each in batches])
        accepted = np.concatenate([each.accepted for each in batches])
        counts, steps = np.bincount(nearest), _RECORDS * len(self._kernel.step_sizes)
        rates = np.bincount(nearest, accepted) / np.maximum(counts * steps, 1)
        lowest = rates[counts >= min(_POPULATION / 20, counts.max())].min()
        tuned = self._size * math.exp(4 * (lowest - _ACCEPTANCE))
        self._size = min(tuned, self._kernel.largest_size)
