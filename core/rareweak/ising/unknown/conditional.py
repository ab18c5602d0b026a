"""The null of a model with unknown parameters: its law given their sufficient statistics.

The conditioning is soft, so that single sites can still change (after Barber and Janson 2022). With
T the statistics, the target is t = T(x) plus normal noise of scale sigma. Given t, the data follow
exp(eta'T - |(T - t) / sigma|^2 / 2), and an estimate in place of eta moves T by only its error
times sigma^2.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from rareweak import cache
from rareweak.arrays import Bools, Floats, Int32s, Singles, Words
from rareweak.calibration.seeds import PILOT, SeedSequence
from rareweak.compiled.lanes import LANES
from rareweak.compiled.streams import Stream
from rareweak.ising.calls import SpinCalls
from rareweak.ising.chains import gibbs
from rareweak.ising.chains.moves import holding_field
from rareweak.ising.exchangeable import Arms, Star
from rareweak.ising.fitting import DEFAULT_PENALTY
from rareweak.ising.models.model import Model, uniform_model
from rareweak.ising.packed_model import PackedModel
from rareweak.ising.spins import in_every_lane
from rareweak.ising.unknown.kernel import Constraint, sweep
from rareweak.ising.unknown.terms import Terms

ASSUMES = (
    "Sites depend on each other only along the model's graph, and its field has the stated form. "
    "Draws are conditioned on the sufficient statistics of the unknown parameters."
)

# Sigma is a multiple of the typical change in one flip. The estimate's error moves T by that
# multiple over the root of the number of flips in a sweep, in units of sigma: at most `_BIAS`.
_BIAS = 0.1
_LARGEST_MULTIPLE = 2.0
_LEAST_MULTIPLE = 0.35  # times the root of the number of statistics, or too few flips are accepted
_SPACINGS = 4, 16  # sweeps between draws, on large graphs and on small ones
_SMALL = 1600  # sites times sweeps that take no time worth saving
_STEM = 12  # in spacings
_TINY = 1e-150


class ConditionalNull:
    """Makes the draws for each row of some data."""

    def __init__(self, calls: SpinCalls) -> None:
        model, unknowns = calls.model, calls.model.unknowns
        assert unknowns
        # If all pairs are coupled alike, x'Gx is a function of sum(x), and fixing that is enough.
        is_mean_field = unknowns.theta and bool(model.uniform)
        if is_mean_field:
            offsets = model.row_sums() * unknowns.is_zero_one
            model = uniform_model(model.n, 0.0, model.field - offsets)
        self.terms = Terms.of(
            model,
            calls.covariates,
            theta=unknowns.theta and not is_mean_field,
            intercept=unknowns.field or is_mean_field,
        )
        self.free = calls.free_sites()
        self._up = calls.up
        self._order, self._packed = cache.remember(
            ("shuffled", model.digest), lambda: _shuffled(model)
        )
        self._spacing = int(np.clip(_SMALL // model.n, *_SPACINGS))

    @property
    def seconds_per_block(self) -> float:
        """The rough cost of 64 draws."""
        sites = len(self._order) * (3e-8 + 5e-9 * self.terms.design.shape[1])
        return float(2 * self._spacing * (sites + 1.2e-9 * self._packed.entries()))

    def star(self, row: int, draws: int, seeds: SeedSequence, *, may_stop_early: bool) -> Star:
        """The draws around one row."""
        up = self._up[row]
        chains = self.chains(up, self.free[row], seeds.child(0).generator())
        arms = Arms(chains.start, "conditional", _STEM * self._spacing, self._spacing)
        return Star(arms, up, draws, seeds.child(1), may_stop_early=may_stop_early)

    def estimated_model(self, up: Bools, free: Bools) -> tuple[Model, Floats]:
        """The model at the parameters that one vector suggests, and its own part of the field."""
        terms, rows = self.terms, up[np.newaxis]
        found = terms.maximize(rows, terms.pulls(rows), free[np.newaxis], DEFAULT_PENALTY)
        theta, field = terms.theta(found.coefficients), terms.field(found.coefficients)
        model = terms.model
        return Model(
            model.couplings * theta, field + theta * terms.pull_offsets, model.uniform
        ), field

    def chains(self, up: Bools, free: Bools, rng: np.random.Generator) -> "ConditionalChains":
        """Draw the target near the statistics of `up`, and estimate the parameters."""
        terms, rows, order = self.terms, up[np.newaxis], self._order
        pulls = terms.pulls(rows)
        found = terms.maximize(rows, pulls, free[np.newaxis], DEFAULT_PENALTY)
        theta = terms.theta(found.coefficients)
        field = terms.field(found.coefficients) + theta * terms.pull_offsets
        field = holding_field(field, up, free)
        flips = free * (1 - np.tanh(found.local_fields[0]) ** 2) / 2
        pair_weight, jumps = _scaled_jumps(terms, pulls[0], flips)
        constraint = Constraint(
            np.float32(pair_weight), np.ascontiguousarray(jumps[order], np.float32)
        )
        chains = ConditionalChains(
            terms.model,
            order,
            self._packed.with_field(field[order]),
            theta,
            constraint,
            np.zeros(jumps.shape[1]),
        )
        chains.target[:] = chains.statistics(up) + rng.standard_normal(jumps.shape[1])
        return chains


def _shuffled(model: Model) -> tuple[Int32s, PackedModel]:
    """Under the constraint, a flip is made up for within the next few sites that are visited. In
    the sites' own order, a region could therefore shed an excess of +1 only at its edges."""
    order = PILOT.child(3).generator().permutation(model.n).astype(np.int32)
    return order, PackedModel.of(model.reordered(order), np.float32)


def _scaled_jumps(terms: Terms, pulls: Floats, flips: Floats) -> tuple[float, Floats]:
    """The parts of a `Constraint`. `flips` is each site's chance of changing in a sweep.

    Each statistic is first made uncorrelated with those before it. Where +1 is rare, x'Gx is nearly
    a function of sum(x), and noise that suits either would hide the count of neighbouring +1.
    """
    columns = terms.design.T.copy()
    jumps, rest = np.zeros((1 + len(columns), len(pulls))), pulls.copy()
    sigma = partial(_sigma, flips=flips, statistics=len(columns) + terms.has_theta)
    for k, column in enumerate(columns):
        weighted = flips * column / (flips @ column**2 + _TINY)
        columns[k + 1 :] -= np.outer(columns[k + 1 :] @ weighted, column)
        rest -= (rest @ weighted) * column
        jumps[1 + k] = 2 * column / sigma(2 * column, least=1e-3)
    if not terms.has_theta:
        return 0.0, jumps.T
    pair_weight = 2 / sigma(2 * rest, least=2 * terms.coupling_size)
    jumps[0] = pair_weight * (rest - pulls + terms.pull_offsets)
    return pair_weight, jumps.T


def _sigma(jumps: Floats, flips: Floats, statistics: int, least: float) -> float:
    """Jumps are weighted by their squares, so that the sites of a small group can still move."""
    second, fourth = flips @ jumps**2 + _TINY, flips @ (jumps**2) ** 2 + _TINY**2
    count = second**2 / (fourth + _TINY)
    multiple = max(_BIAS * math.sqrt(count), _LEAST_MULTIPLE * math.sqrt(statistics))
    return min(multiple, _LARGEST_MULTIPLE) * max(math.sqrt(fourth / second), least)


@dataclass(frozen=True)
class ConditionalChains:
    """The law given one target. The packed model and the constraint have the sites in `order`."""

    model: Model
    order: Int32s
    packed: PackedModel
    theta: float
    constraint: Constraint
    target: Floats
    """t / sigma."""

    def statistics(self, up: Bools) -> Floats:
        """T / sigma."""
        spins = np.where(up, 1.0, -1.0)
        values: Floats = spins[self.order] @ self.constraint.jumps / 2
        values[0] += float(self.constraint.pair_weight) * (spins @ self.model.multiply(spins)) / 4
        return values

    def start(self, up: Bools) -> "_ConditionalRun":
        """64 chains at one state."""
        deviations = (self.statistics(up) - self.target).astype(np.float32)
        return _ConditionalRun(
            self, in_every_lane(up[self.order]), deviations[:, np.newaxis].repeat(LANES, 1)
        )


@dataclass(frozen=True)
class _ConditionalRun:
    chains: ConditionalChains
    shuffled: Words
    deviations: Singles

    @property
    def words(self) -> Words:
        words = np.empty_like(self.shuffled)
        words[self.chains.order] = self.shuffled
        return words

    def advance(self, stream: Stream, steps: int, backward: bool) -> None:
        chains, words = self.chains, self.shuffled
        # x'Gx is the same at -x, so that flip is open unless another statistic is held too.
        may_flip = len(self.deviations) == 1 and not chains.constraint.jumps.any()
        if may_flip and not backward:
            gibbs.flip(chains.packed, words, stream)
        sweep(
            chains.packed,
            chains.theta,
            chains.constraint,
            words,
            self.deviations,
            stream,
            steps,
            backward,
        )
        if may_flip and backward:
            gibbs.flip(chains.packed, words, stream)
