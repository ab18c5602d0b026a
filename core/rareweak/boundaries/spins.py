"""Which side of its detection threshold a signal in an Ising model is on."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from rareweak import checks, plans, resources
from rareweak.errors import RareweakError
from rareweak.frames import Tabular
from rareweak.ising.models.model import MAX_FIELD, Model
from rareweak.ising.operations import ModelLike, as_model
from rareweak.ising.theory import Theory, theory
from rareweak.power.results import Power
from rareweak.power.spins import MAX_STRENGTH, IsingStudy

_ENOUGH, _TOO_LITTLE = 0.8, 0.2
_FAR_ABOVE, _FAR_BELOW = 10.0, 0.3
_MOST_SECONDS = 3.0
_MOST_SYMMETRIC_SITES, _MOST_ENTRIES = 1_000_000, 60_000


@dataclass(frozen=True, kw_only=True)
class Detectability(Theory, Tabular):
    """What the theorems of Mukherjee, Mukherjee and Yuan say about one signal."""

    n: int
    signal: float
    """The size of the signal: the number of its sites times the tanh of its strength."""
    side: Literal["above", "below", "unknown"]
    """The signal's side of the threshold; `unknown` if no theorem covers the model."""
    verdict: Literal["detectable", "undetectable", "undetermined"]
    """`detectable` needs a `power` of 0.8, and `undetectable` a theorem and a power of at most 0.2.
    Without a power, they need a `ratio` above 10 or below 0.3."""
    theorem: int | None = None
    """The theorem about that side of the threshold."""
    ratio: float | None = None
    """The signal over the threshold. The theorems are about orders, so near 1 it says little."""
    power: Power | None = None
    """Of `combined` at level 0.05; left out if it would take more than a few seconds to find."""


def of_ising(model: ModelLike, *, signals: int, strength: float) -> Detectability:
    """Say whether a signal in an Ising model is above its detection threshold.

    The theorems compare s tanh(B), for s sites with strength B, with a power of n. They concern
    orders of magnitude, so the verdict goes by the power itself wherever that is quick to find.

    Parameters
    ----------
    model : ising.Model or matrix
        The null model, or its coupling matrix.
    signals : int
        The number s of sites with signal.
    strength : float
        The amount B that is added to the field of each of them.

    Returns
    -------
    Detectability
        The `verdict`, the `power`, the `theorem`, and the `ratio` of the signal to the threshold.

    References
    ----------
    Mukherjee, R., Mukherjee, S. and Yuan, M. (2018). Global testing against sparse alternatives
    under Ising models. Theorems 1 to 6.

    Examples
    --------
    >>> from rareweak import boundaries, ising
    >>> found = boundaries.of_ising(ising.curie_weiss(1, n=10_000), signals=100, strength=1)
    >>> found.verdict, found.theorem, round(found.ratio, 1)
    ('detectable', 3, 7.6)
    """
    model = as_model(model)
    count = checks.integer(signals, "signals", 0, model.n)
    signal = count * math.tanh(checks.number(strength, "strength", 0, MAX_FIELD))
    known, power = theory(model), _power(model, count, min(strength, MAX_STRENGTH))
    answer = Detectability(
        **vars(known), n=model.n, signal=signal, side="unknown", verdict="undetermined", power=power
    )
    if power and power.value >= _ENOUGH:
        answer = replace(answer, verdict="detectable")
    if known.threshold is None:
        return answer
    numbers, ratio = [theorem.number for theorem in known.theorems], signal / known.threshold.value
    if ratio > 1:
        verdict = "detectable" if not power and ratio > _FAR_ABOVE else answer.verdict
        return replace(answer, side="above", verdict=verdict, theorem=numbers[0], ratio=ratio)
    if not known.threshold.optimal:
        return replace(answer, side="below", ratio=ratio)
    (converse,) = set(numbers) - {4}  # the one theorem that gives only an upper bound
    is_lost = power.value <= _TOO_LITTLE if power else ratio < _FAR_BELOW
    verdict = "undetectable" if is_lost else answer.verdict
    return replace(answer, side="below", verdict=verdict, theorem=converse, ratio=ratio)


def _power(model: Model, signals: int, strength: float) -> Power | None:
    """None if the model is too large, too slow to sample, or no null hypothesis."""
    most = _MOST_SYMMETRIC_SITES if model.is_symmetric else _MOST_ENTRIES
    if model.n + model.couplings.nnz > most:
        return None
    try:
        with resources.scope(max_seconds=_MOST_SECONDS):
            study = IsingStudy(model, signals=[signals], strengths=[strength], seed=0)
            return plans.complete(study, "model").cells[0].power["combined"]
    except RareweakError:
        return None
