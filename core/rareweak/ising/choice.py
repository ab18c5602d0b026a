"""Which way to a null distribution a model takes, judged from the structure of Q and the field."""

from functools import partial

from rareweak import cache
from rareweak.ising.chains.certified import certified_chains
from rareweak.ising.chains.moves import Moves
from rareweak.ising.chains.runs import Chains
from rareweak.ising.chains.survey import Dispersed, survey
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
from rareweak.ising.sampler import Traits
from rareweak.ising.statistics import Statistics

_LONGEST_MOVE = 32
_LONGEST_MOVE_IF_DEAR = 8
_DEAR_SWEEP = 1e-3  # seconds


def null_for_tests(model: Model) -> SampledNull | ExchangeableNull:
    """An exact law, exact draws, certified chains or exchangeable draws: the first that applies."""
    return cache.remember(("ising", model.digest), lambda: _choose(model))


def null_without_data(model: Model) -> SampledNull:
    """The same, but with tempering in place of the draws that would start from the data."""
    null = null_for_tests(model)
    if isinstance(null, SampledNull):
        return null
    return cache.remember(("tempered", model.digest), lambda: _tempered(null))


def sampled_once(model: Model) -> SampledNull:
    """`null_without_data` for a model that will not come again, and so stays out of the cache."""
    null = _choose(model)
    return null if isinstance(null, SampledNull) else _tempered(null)


def _tempered(null: ExchangeableNull) -> SampledNull:
    moves = Moves(null.moves.links)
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
    limit = _LONGEST_MOVE if moves.seconds < _DEAR_SWEEP else _LONGEST_MOVE_IF_DEAR
    moves, pilot = survey(moves, statistics, limit)
    steps = max(2, (pilot.spacing + 1) // 2)  # a move goes that far forward, and as far back
    mixed = None
    if pilot.mixed:
        traits = Traits(
            moves.name, pilot.spacing * moves.seconds, independent=False, certified=False
        )
        mixed = Chains(moves, Dispersed(moves.links), pilot.elapsed, pilot.spacing, traits)
    return ExchangeableNull(model.digest, model, statistics, moves, steps, pilot.r_hat, mixed)
