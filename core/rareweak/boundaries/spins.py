"""Which side of its detection threshold a signal in an Ising model is on."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from rareweak import checks
from rareweak.frames import Tabular
from rareweak.ising.models.model import MAX_FIELD
from rareweak.ising.operations import ModelLike, as_model
from rareweak.ising.theory import Theory, theory


@dataclass(frozen=True, kw_only=True)
class Detectability(Theory, Tabular):
    """What the theorems of Mukherjee, Mukherjee and Yuan say about one signal."""

    n: int
    signal: float
    """The size of the signal: the number of its sites times the tanh of its strength."""
    side: Literal["above", "below", "unknown"]
    """The signal's side of the threshold; `unknown` if no theorem covers the model."""
    verdict: Literal["detectable", "undetectable", "undetermined"]
    """Below a threshold that is not known to be optimal, it is `undetermined`."""
    theorem: int | None = None
    """The theorem behind the verdict."""
    ratio: float | None = None
    """The signal over the threshold. The theorems are about orders, so near 1 it says little."""


def of_ising(model: ModelLike, *, signals: int, strength: float) -> Detectability:
    """Say whether a signal in an Ising model is above its detection threshold.

    The theorems compare s tanh(B), for s sites with strength B, with a power of n. They concern
    orders of magnitude, so for a signal near the threshold use `power.of_ising`.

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
        The `verdict`, the `theorem` behind it, and the `ratio` of the signal to the threshold.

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
    known = theory(model)
    answer = Detectability(
        **vars(known), n=model.n, signal=signal, side="unknown", verdict="undetermined"
    )
    if known.threshold is None:
        return answer
    numbers, ratio = [theorem.number for theorem in known.theorems], signal / known.threshold.value
    if ratio > 1:
        return replace(answer, side="above", verdict="detectable", theorem=numbers[0], ratio=ratio)
    if not known.threshold.optimal:
        return replace(answer, side="below", ratio=ratio)
    (converse,) = set(numbers) - {4}  # the one theorem that gives only an upper bound
    return replace(answer, side="below", verdict="undetectable", theorem=converse, ratio=ratio)
