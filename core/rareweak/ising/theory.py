"""What the theorems of Mukherjee, Mukherjee and Yuan (2018) say about one model.

They concern sequences of models with no field. For a single model, "bounded" is read as a row sum
of at most 10, and the constants in Theorem 6's two growth conditions as 1.
"""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from scipy.sparse import linalg

from rareweak.ising.chains.bounding import dobrushin_coefficient
from rareweak.ising.exact.cycle import is_cycle
from rareweak.ising.models.model import Model

TemperatureRegime: TypeAlias = Literal[
    "independent",
    "high_temperature",
    "critical",
    "low_temperature",
    "no_phase_transition",
    "undetermined",
]

_BOUNDED = 10.0
_ROUNDING = 1e-9
_SMALL = 64


@dataclass(frozen=True)
class Norms:
    """Norms of the coupling matrix Q, in which the theorems' conditions are stated."""

    row_sum: float
    """The largest row sum of abs(Q)."""
    frobenius: float
    spectral: float
    """The largest absolute eigenvalue, to about three digits for a large sparse Q."""
    dobrushin: float
    """The largest row sum of tanh(abs(Q)); below 1, dependence is weak."""


@dataclass(frozen=True)
class Theorem:
    """A result of Mukherjee, Mukherjee and Yuan whose conditions the model meets."""

    number: int
    says: str


@dataclass(frozen=True)
class Threshold:
    """The order of s tanh(B) above which s signals of strength B can be detected."""

    value: float
    """n to the power `exponent`: an order of magnitude, not a sharp cut-off."""
    exponent: float
    optimal: bool
    """Whether a theorem also shows that no test detects less."""
    statistic: str
    """The statistic that attains it."""


@dataclass(frozen=True, kw_only=True)
class Theory:
    """The theorems that cover a model, and their threshold."""

    regime: TemperatureRegime
    theorems: list[Theorem]
    threshold: Threshold | None = None
    """Left out if no theorem covers the model; `note` then says why."""
    note: str


_SAYS = {
    1: "Curie-Weiss with 0 <= theta < 1: magnetization detects above sqrt(n), and nothing below.",
    2: "Curie-Weiss with theta > 1: centered detects above sqrt(n), and nothing below.",
    3: "Curie-Weiss with theta = 1: magnetization detects above n^(1/4), and nothing below.",
    4: "Bounded row sums of abs(Q): centered detects above sqrt(n).",
    5: "The cycle: nothing detects below sqrt(n).",
    6: "Weak, positive and nearly regular couplings: nothing detects below sqrt(n).",
}


def norms(model: Model) -> Norms:
    """The norms of Q in which the theorems are stated."""
    return Norms(
        row_sum=float(model.row_sums(np.abs).max()),
        frobenius=math.sqrt(model.row_sums(np.square).sum()),
        spectral=_spectral_norm(model),
        dobrushin=dobrushin_coefficient(model),
    )


def _spectral_norm(model: Model) -> float:
    q, sums = model.couplings, model.row_sums(np.abs)
    if not q.nnz or (np.ptp(sums) <= _ROUNDING * sums[0] and q.data.min() * q.data.max() > 0):
        return float(sums[0])  # the constant vector is then a leading eigenvector
    if model.n <= _SMALL:
        return float(np.abs(np.linalg.eigvalsh(q.toarray())).max())
    start, scale = np.random.default_rng(0).standard_normal(model.n), np.abs(q.data).max()
    scaled = linalg.aslinearoperator(q) / scale
    values = linalg.eigsh(scaled, k=1, v0=start, ncv=12, tol=1e-3, return_eigenvectors=False)
    return float(abs(values[0]) * scale)


def theory(model: Model) -> Theory:
    """Which theorems apply, and the detection threshold that they give."""
    regime = _regime(model)
    if model.field.any():
        return Theory(
            regime=regime, theorems=[], note="The theorems assume no field, and this model has one."
        )
    numbers = _theorem_numbers(model, regime)
    if not numbers:
        note = f"No theorem covers this model: a row of abs(Q) sums to more than {_BOUNDED:g}."
        return Theory(regime=regime, theorems=[], note=note)
    exponent, statistic = (0.25, "magnetization") if regime == "critical" else (0.5, "centered")
    threshold = Threshold(model.n**exponent, exponent, numbers != [4], statistic)
    theorems = [Theorem(number, _SAYS[number]) for number in numbers]
    note = "The theorems hold in the limit of large n."
    return Theory(regime=regime, theorems=theorems, threshold=threshold, note=note)


def _regime(model: Model) -> TemperatureRegime:
    """The phase that Q gives without a field."""
    if model.couplings.nnz:
        if is_cycle(model):
            return "no_phase_transition"
        return "high_temperature" if dobrushin_coefficient(model) < 1 else "undetermined"
    theta = model.uniform * model.n
    if abs(theta - 1) <= _ROUNDING:
        return "critical"
    if theta <= 0:
        return "no_phase_transition" if theta else "independent"
    return "high_temperature" if theta < 1 else "low_temperature"


def _theorem_numbers(model: Model, regime: TemperatureRegime) -> list[int]:
    q, row_sum = model.couplings, model.row_sums(np.abs).max()
    if not q.nnz:
        own = {"independent": [1], "high_temperature": [1], "low_temperature": [2], "critical": [3]}
        return [*own.get(regime, []), 4]
    if regime == "no_phase_transition":
        return [4, 5]
    weak = q.data.min() >= 0 and row_sum < 1 - _ROUNDING
    regular = model.n * model.row_sums().var() <= 1
    if weak and regular and model.row_sums(np.square).sum() <= math.sqrt(model.n):
        return [4, 6]
    return [4] if row_sum <= _BOUNDED else []
