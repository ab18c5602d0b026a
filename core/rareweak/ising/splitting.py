"""Splitting for spins: heat-bath updates of sites chosen at random, which is reversible."""

import functools
import math

import numpy as np
from scipy import special

from rareweak.arrays import Bools, Floats, Ints, Words
from rareweak.calibration.null import TestSpec
from rareweak.calibration.seeds import PILOT
from rareweak.calibration.splitting import rare_events
from rareweak.calibration.splitting.markov_kernel import (
    ImportanceFunction,
    ImportanceSample,
    MarkovKernel,
    States,
)
from rareweak.compiled.jit import kernel
from rareweak.compiled.lanes import LANES, where
from rareweak.compiled.streams import Stream, lane_stream
from rareweak.ising.chains import gibbs
from rareweak.ising.models.model import Model
from rareweak.ising.packed_model import (
    PackedModel,
    gibbs_threshold,
    half_local_field,
    panel_space,
    uniform_total,
)
from rareweak.ising.sampler import Sampler
from rareweak.ising.spins import ALL_LANES, in_every_lane, pack, unpack
from rareweak.ising.statistics import (
    CENTERED,
    ENERGY,
    HC_DEFICIT,
    HC_EXCESS,
    MAGNETIZATION,
    Statistics,
)

_PILOT_BLOCKS = 16
_MANY_SITES = 1000  # with these, copies of a state part ways even if they update the same sites
_RELAXING_SWEEPS = (4, 8, 16, 32, 64, 128, 256)
_WATCHED = [MAGNETIZATION, CENTERED, ENERGY]
_STRONG_AMONG_RARE = 0.5
_STRONG = 1.5
_REACHABLE = 1e-3
_NEVER = 1e-32


class SpinKernel(MarkovKernel):
    """Sites that nearly always have one value are held at it, and left to `importance_sample`."""

    largest_size = 4.0

    def __init__(
        self, model: Model, sampler: Sampler, statistics: Statistics, spec: TestSpec
    ) -> None:
        self._sampler, self._statistics = sampler, statistics
        # Weights need the energy of all the sites, even those that the statistics ignore.
        is_whole = len(statistics.order) == model.n
        self._whole = statistics if is_whole else Statistics.of(model, np.zeros(model.n))
        self._packed = PackedModel.of(model, np.float32, panels=False)
        self.seconds = 1.5 * statistics.seconds
        signs = spec.reported[0].signs
        # Each half of hc_star is a mode of its own.
        self.importance_functions = [ImportanceFunction(HC_EXCESS), ImportanceFunction(HC_DEFICIT)]
        self.importance_functions += [
            ImportanceFunction(c, sign) for c in (MAGNETIZATION, CENTERED) for sign in signs
        ]
        pilot = self.start(PILOT.child(1).generator(), _PILOT_BLOCKS)
        watched = self.measure(pilot)[:, _WATCHED]
        self._range = watched.min(axis=0) - 1e-9, watched.max(axis=0) + 1e-9
        ups, downs = _probabilities(model, pilot[0])
        rarity = np.minimum(ups, downs)
        rare = rare_events.rarest(rarity)
        is_tied = _is_tied(model, rare)
        # Rare sites that come together, such as a rare haplotype, defeat importance sampling.
        self._has_hidden_modes = bool(
            np.any(is_tied & (rarity[rare] < _REACHABLE) & (rarity[rare] > _NEVER))
        )
        self._rare = rare[~is_tied | (rarity[rare] < _REACHABLE)]
        self._free = np.setdiff1d(np.arange(model.n), self._rare)
        self._by_degree = self._free[
            np.diff(model.couplings.indptr)[self._free].argsort(kind="stable")
        ]
        self._is_usually_up, self._rarity = (ups > downs)[self._rare], rarity[self._rare]

    @functools.cached_property
    def is_reliable(self) -> bool:
        """Whether chains from all +1 and from all -1 soon join the rest, hiding no other phase."""
        ends = np.repeat([[True], [False]], len(self._packed.field), axis=1)
        return not self._has_hidden_modes and bool(self.mixes_from(ends).all())

    def start(self, rng: np.random.Generator, blocks: int) -> States:
        return np.array([words.copy() for words in self._sampler.blocks(rng, blocks)])

    def move(self, states: States, size: float, rng: np.random.Generator) -> States:
        moved = states.copy()
        if len(self._free) >= _MANY_SITES:
            sites = np.array([self._sweep_of_some(size, rng) for _ in states])
            _update(self._packed, moved, sites, np.full(sites.shape, ALL_LANES), lane_stream(rng))
        elif len(self._free):
            shape = len(states), 1 + int(2 * size * len(self._free))
            sites = self._free[rng.integers(len(self._free), size=shape)]
            lanes = rng.integers(2**LANES, size=shape, dtype=np.uint64)
            _update(self._packed, moved, sites, lanes, lane_stream(rng))
        return moved

    def _sweep_of_some(self, size: float, rng: np.random.Generator) -> Ints:
        """Random sites in the order of their degrees, which the processor can then predict. Going
        forward or backward at random makes the move reversible."""
        rounds, n = math.ceil(size), len(self._free)
        places = rng.integers(n, size=(rounds, 1 + int(size * n / rounds)), dtype=np.int32)
        step = 1 if rng.random() < 0.5 else -1
        return np.asarray(self._by_degree[np.sort(places).ravel()[::step]])

    def measure(self, states: States) -> Floats:
        return self._statistics.of_words(states)

    def lacks_rare_events(self, states: States) -> Bools:
        usual = in_every_lane(self._is_usually_up)
        unusual = np.bitwise_or.reduce(states[:, self._rare] ^ usual, axis=1)
        return np.asarray(np.unpackbits(unusual.view(np.uint8), bitorder="little") == 0)

    def importance_sample(
        self, states: States, rng: np.random.Generator
    ) -> ImportanceSample | None:
        if not len(self._rare):
            return None
        proposal = rare_events.TiltedMixture(self._rarity, self._is_usually_up.astype(np.int64), 1)
        tilted, log_weights = states.copy(), np.empty((len(states), LANES))
        for words, logs in zip(tilted, log_weights, strict=True):
            flipped, log_proposal = proposal.draw(rng, LANES)
            words[self._rare] ^= pack(flipped > 0)[0]
            logs[:] = np.where(flipped.any(axis=1), -log_proposal, -np.inf)
        table = self.measure(tilted)
        energies = table if self._whole is self._statistics else self._whole.of_words(tilted)
        gain = energies[:, ENERGY] - self._whole.of_words(states)[:, ENERGY]
        return ImportanceSample(
            table,
            np.exp(np.where(self.lacks_rare_events(states), gain + log_weights.ravel(), -np.inf)),
        )

    def mixes_from(self, data: Bools) -> Bools:
        blocks, stream = pack(data), lane_stream(PILOT.child(2).generator())
        joined = np.zeros(len(data), dtype=np.bool_)
        for sweeps in _RELAXING_SWEEPS:
            for words in blocks:
                gibbs.sweep(self._packed, words, stream, sweeps, False, 1.0)
            watched = self.measure(blocks)[: len(data), _WATCHED]
            joined |= ((watched >= self._range[0]) & (watched <= self._range[1])).all(axis=1)
            if joined.all():
                break
        return joined


def _probabilities(model: Model, words: Words) -> tuple[Floats, Floats]:
    """Of +1 and of -1 at each site, averaged over their values given the rest of 64 draws."""
    spins, ups, downs = (
        np.empty((LANES, model.n), dtype=np.int8),
        np.zeros(model.n),
        np.zeros(model.n),
    )
    unpack(words, spins)
    for x in spins:
        log_odds = 2 * (model.multiply(x.astype(np.float64)) + model.field)
        ups, downs = ups + special.expit(log_odds), downs + special.expit(-log_odds)
    return ups / LANES, downs / LANES


def _is_tied(model: Model, rare: Ints) -> Bools:
    """Whether each rare site is strongly coupled."""
    if not len(rare):
        return np.zeros(0, dtype=np.bool_)
    rows = abs(model.couplings[rare])
    among, overall = (q.max(axis=1).toarray().ravel() for q in (rows[:, rare], rows))
    return np.asarray((among + abs(model.uniform) > _STRONG_AMONG_RARE) | (overall > _STRONG))


@kernel
def _update(packed: PackedModel, blocks: Words, sites: Ints, lanes: Words, stream: Stream) -> None:
    """Each of a block's `sites` in turn, in its `lanes`, so that copies of one state part ways."""
    for block in range(len(blocks)):
        words = blocks[block]
        total, panel = uniform_total(packed, words), panel_space(packed, words)
        for turn in range(sites.shape[1]):
            site = np.uint64(sites[block, turn])
            bits = half_local_field(packed, words, site, total, panel, False) * 4 > gibbs_threshold(
                packed, site, stream
            )
            changed = (bits ^ words[site]) & lanes[block, turn]
            if packed.uniform:
                total = where(changed, where(bits, total + 2, total - 2), total)
            words[site] ^= changed
