"""Choosing how to get a model's null distribution, from the structure of Q and the field."""

from functools import partial

from rareweak import cache
from rareweak.ising.chains.certified import certified_chains
from rareweak.ising.chains.moves import Moves
from rareweak.ising.chains.overdispersed import OverdispersedStart, choose_moves
from rareweak.ising.chains.runs import Chains
from rareweak.ising.chains.tempering import tempered_chains
from rareweak.ising.exact import enumeration
from rareweak.ising.exact.auxiliary import Auxiliary
from rareweak.ising.exact.band import Band
from rareweak.ising.exact.cycle import cycle_law, is_cycle
from rareweak.ising.exact.symmetric import Symmetric
from rareweak.ising.exact.transfer import band_law
from rareweak.ising.marginals import site_probabilities
from rareweak.ising.models.model import Model
from rareweak.ising.nulls import ExchangeableNull, SampledNull, SymmetricNull
from rareweak.ising.sampler import SamplerProperties
from rareweak.ising.statistics import Statistics

_LONGEST_MOVE = 32
_LONGEST_MOVE_IF_SLOW = 8
_SLOW_SWEEP = 1e-3  # seconds


def null_for_tests(model: Model) -> SampledNull | ExchangeableNull:
    """The null for testing observed data, by the best method that the model allows.

    From best to worst, those are an exact distribution, exact draws, chains that are certified to
    converge, and exchangeable draws that start from the data.
    """
    return cache.remember(("ising", model.digest), lambda: _choose(model))


def null_without_data(model: Model) -> SampledNull:
    """The null where there are no data to start from, so tempering replaces exchangeable draws."""
    null = null_for_tests(model)
    if isinstance(null, SampledNull):
        return null
    return cache.remember(("tempered", model.digest), lambda: _tempered(null))


def uncached_null(model: Model) -> SampledNull:
    """`null_without_data` for a model that is used only once, and would only fill the cache."""
    null = _choose(model)
    return null if isinstance(null, SampledNull) else _tempered(null)


def _tempered(null: ExchangeableNull) -> SampledNull:
    moves = Moves(null.moves.packed)
    chains = tempered_chains(moves, null.measure)
    return SampledNull(("tempered", null.key), null.model, null.measure, moves, chains)


def _choose(model: Model) -> SampledNull | ExchangeableNull:
    band = None if model.is_symmetric else Band.find(model)
    statistics, moves = Statistics.of(model, site_probabilities(model, band)), Moves.of(model)
    sampled = partial(SampledNull, model.digest, model, statistics, moves)
    if model.is_symmetric:
        symmetric = Symmetric(model)
        return SymmetricNull(model.digest, model, statistics, moves, symmetric, symmetric.law)
    if model.n <= enumeration.MAX_SITES:
        states = enumeration.Enumeration(statistics)
        return sampled(states, states.law)
    if band:
        ring = not model.field.any() and is_cycle(model)
        return sampled(band, partial(cycle_law, model) if ring else partial(band_law, model, band))
    if model.uniform > 0:
        return sampled(Auxiliary(model))
    if chains := certified_chains(model, moves, statistics):
        return sampled(chains)
    limit = _LONGEST_MOVE if moves.seconds < _SLOW_SWEEP else _LONGEST_MOVE_IF_SLOW
    moves, pilot = choose_moves(moves, statistics, limit)
    steps = max(4, pilot.thinning)
    mixed = None
    if pilot.mixed:
        properties = SamplerProperties(
            moves.name, pilot.thinning * moves.seconds, independent=False, certified=False
        )
        mixed = Chains(
            moves, OverdispersedStart(moves.packed), pilot.elapsed, pilot.thinning, properties
        )
    return ExchangeableNull(model.digest, model, statistics, moves, steps, pilot.r_hat, mixed)
