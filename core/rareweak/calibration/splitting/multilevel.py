"""The splitting engine.

A population is conditioned on ever rarer sets, each about a quarter of the last. A set is the
union, over the guides, of a score passing that guide's threshold, so one run serves every
statistic and their combination. All the states visited count, and not only the last (Dau and
Chopin 2022). Islands share the thresholds but never a state, which makes them repeats.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rareweak import resources
from rareweak.arrays import Bools, Floats, Ints
from rareweak.calibration.seeds import SeedSequence
from rareweak.calibration.splitting import particles
from rareweak.calibration.splitting.estimates import ISLANDS, Sample
from rareweak.calibration.splitting.markov_kernel import MarkovKernel, States
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES

_BLOCKS = 32
_POPULATION = _BLOCKS * LANES
_RECORDS = 4
_SURVIVING = 1 / _RECORDS
_ACCEPTANCE = 0.35
_REACHED = 0.04  # of a level's states, which is enough to count them there
_LEAPS = (8, 4, 2)  # for the first levels, which hold nearly all the weight; later ones get one
_SECONDS_FOR_A_THREAD = 5e-4


class Goal(NamedTuple):
    """The only data set that a run is for, so that it can end early."""

    values: Floats
    combined: Sequence[int]
    """The columns that make up `combined`, whose guides are needed to the end."""


class _Level(NamedTuple):
    """Records of the population, one after another."""

    states: States
    table: Floats
    noise: Floats
    """The exponential variables; minus infinity for a state that is not plain."""


def seconds(walk: MarkovKernel, floor: float) -> float:
    """The rough cost of a run to `floor`."""
    return (
        math.log(floor, _SURVIVING)
        * _RECORDS
        * len(walk.step_sizes)
        * _BLOCKS
        * (walk.seconds + 1e-5)
    )


def climb(
    walk: MarkovKernel, seeds: SeedSequence, floor: float, goal: Goal | None = None
) -> Sample:
    """The null law of the table, accurate down to tails of `floor` or as far as the goal."""
    samples = _Ladder(walk, seeds).samples(floor, goal)
    return Sample(*map(np.concatenate, zip(*samples, strict=True)))


class _Ladder:
    def __init__(self, walk: MarkovKernel, seeds: SeedSequence) -> None:
        self._walk, self._rng = walk, seeds.generator()
        self._columns, self._signs, self._softness = map(np.array, zip(*walk.guides, strict=True))
        self._thresholds = np.full(len(walk.guides), -np.inf)
        self._is_reached = np.zeros(len(walk.guides), dtype=np.bool_)
        self._islands = np.tile(np.arange(ISLANDS).repeat(_POPULATION // ISLANDS), _RECORDS)
        self._masses = np.ones(ISLANDS)
        self._size = 0.3
        crews = 2 ** int(np.clip(math.log2(_BLOCKS * walk.seconds / _SECONDS_FOR_A_THREAD), 0, 4))
        self._crew_rngs = [seeds.child(crew).generator() for crew in range(crews)]

    def samples(self, floor: float, goal: Goal | None) -> Iterator[Sample]:
        """Of each level, the states that are not in the next; and all of the last."""
        states = self._walk.start(self._rng, _RECORDS * _BLOCKS)
        noise = self._rng.standard_exponential(len(self._islands))
        noise[~self._walk.is_plain(states)] = -np.inf
        level, depth = _Level(states, self._walk.measure(states), noise), 0
        while True:
            signed = level.table[:, self._columns] * self._signs
            is_last = self._masses.mean() < 4 * floor or self._has_reached(goal, signed)
            inside = (
                np.zeros(len(signed), np.bool_) if is_last else self._raise(signed, level.noise)
            )
            yield from self._left_behind(level, ~inside & (level.noise > -np.inf), depth)
            if is_last:
                return
            self._spread(level, self._parents(inside))
            depth += 1

    def _has_reached(self, goal: Goal | None, signed: Floats) -> bool:
        if goal is None:
            return False
        wanted = goal.values[self._columns] * self._signs
        self._is_reached |= (signed >= wanted - 1e-9).mean(axis=0) >= _REACHED
        self._thresholds[self._is_reached & ~np.isin(self._columns, goal.combined)] = np.inf
        return bool(self._is_reached.all())

    def _raise(self, signed: Floats, noise: Floats) -> Bools:
        """Give each guide the same share of the states, such that a quarter are in some share."""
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

    def _left_behind(self, level: _Level, left: Bools, depth: int) -> Iterator[Sample]:
        weights = left * self._masses[self._islands] / len(left)
        # Where most are left, one record shows the shape of a level well enough.
        rows = np.flatnonzero(left if left.all() else left[:_POPULATION])
        islands = self._islands[rows]
        shares = np.bincount(self._islands, weights) / np.maximum(
            np.bincount(islands, None, ISLANDS), 1
        )
        yield Sample(level.table[rows], shares[islands], islands)
        leaps = _LEAPS[depth] if depth < len(_LEAPS) else 1
        for record in np.arange(leaps) % _RECORDS:
            leap = self._walk.leap(level.states[record * _BLOCKS :][:_BLOCKS], self._rng)
            if leap is None:
                return
            leapt = weights[record * _POPULATION :][:_POPULATION] * leap.weights * _RECORDS / leaps
            yield Sample(
                leap.table[leapt > 0], leapt[leapt > 0], self._islands[:_POPULATION][leapt > 0]
            )

    def _parents(self, inside: Bools) -> Ints:
        """Evenly from each island's survivors. One without any has no weight from here on."""
        parents, size = [], _POPULATION // ISLANDS
        for island in range(ISLANDS):
            survivors = np.flatnonzero(inside & (self._islands == island))
            self._masses[island] *= len(survivors) / (size * _RECORDS)
            survivors = survivors if len(survivors) else np.flatnonzero(inside)
            places = (np.arange(size) + self._rng.random()) * (len(survivors) / size)
            parents.append(survivors.take(places.astype(np.int64), mode="clip"))
        return np.concatenate(parents)

    def _spread(self, level: _Level, parents: Ints) -> None:
        """Let copies of the parents wander within the new set, and make `level` their records."""
        states, table = particles.chosen(level.states, parents), level.table[parents]
        shares = (np.split(array, len(self._crew_rngs)) for array in (states, table))
        crews = list(zip(*shares, self._crew_rngs, strict=True))
        needs, holders = self._needs(table)
        for record in range(_RECORDS):
            accepted = np.concatenate(resources.in_parallel(lambda c: self._wander(*c), crews))
            self._tune(accepted, holders)
            needs, holders = self._needs(table)
            noise = needs + self._rng.standard_exponential(_POPULATION)
            for records, latest in zip(level, (states, table, noise), strict=True):
                records[record * len(latest) :][: len(latest)] = latest

    def _wander(self, states: States, table: Floats, rng: np.random.Generator) -> Floats:
        """Metropolis steps, with the exponential variable summed out.

        Gives the share of them that each state accepted.
        """
        needs, shares = self._needs(table)[0], np.zeros(len(table))
        for factor in self._walk.step_sizes:
            size = min(self._size * factor, self._walk.largest_size)
            proposals = self._walk.move(states, size, rng)
            measured = self._walk.measure(proposals)
            needed = self._needs(measured)[0]
            accepted = needed <= needs + rng.standard_exponential(len(needs))
            particles.accept(states, proposals, accepted)
            rows = np.flatnonzero(accepted)
            table[rows], needs[rows] = measured[rows], needed[rows]
            shares += accepted / len(self._walk.step_sizes)
        return shares

    def _tune(self, accepted: Floats, holders: Ints) -> None:
        """For the mode that is hardest to move in. One at the top of its range accepts anything."""
        counts = np.bincount(holders)
        rates = (np.bincount(holders, accepted) / np.maximum(counts, 1))[counts > _POPULATION / 20]
        tuned = self._size * math.exp(2 * (rates.min() - _ACCEPTANCE))
        self._size = min(tuned, self._walk.largest_size)

    def _needs(self, table: Floats) -> tuple[Floats, Ints]:
        return _least_noise(table, self._columns, self._signs, self._softness, self._thresholds)


@kernel
def _least_noise(
    table: Floats, columns: Ints, signs: Floats, softness: Floats, thresholds: Floats
) -> tuple[Floats, Ints]:
    """For each state, the least exponential variable with which it is in the set, and by whom."""
    needs, holders = np.full(len(table), np.inf), np.zeros(len(table), dtype=np.int64)
    for guide, column in enumerate(columns):
        sign, threshold, scale = signs[guide], thresholds[guide], 1 / softness[guide]
        for row in range(len(table)):
            need = max((threshold - sign * table[row, column]) * scale, 0.0)
            holders[row] = guide if need < needs[row] else holders[row]
            needs[row] = min(needs[row], need)
    return needs, holders
