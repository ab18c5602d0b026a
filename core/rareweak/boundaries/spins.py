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
    """s tanh(B)."""
    side: Literal["above", "below", "unknown"]
    """Of the threshold; `unknown` if no theorem covers the model."""
    verdict: Literal["detectable", "undetectable", "undetermined"]
    """Below a threshold that is not known to be optimal, it is `undetermined`."""
    theorem: int | None = None
    """The theorem behind the verdict."""
    ratio: float | None = None
    """The signal over the threshold. The theorems are about orders, so near 1 it says little."""


def of_ising(model: ModelLike, *, signals: int, strength: float) -> Detectability:
    """For `signals` sites whose field is raised by `strength`."""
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
