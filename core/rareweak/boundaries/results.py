"""What is known about the sparsest signal that can be detected."""

from dataclasses import dataclass

from rareweak.frames import Tabular
from rareweak.mixtures.family import Regime


@dataclass(frozen=True)
class ErrorBounds:
    """Bounds on the best test's error: its false-positive rate plus its false-negative rate."""

    beta: float
    low: float
    high: float


@dataclass(frozen=True)
class FiniteBoundary:
    """The boundary in a study of n observations, from the Hellinger distance H."""

    n: float
    beta: float | None
    """The sparsity at which n H^2 = 1. Null if even n signals fall short of that."""
    undetectable_beta: float
    """From this beta on, every test's error rates add up to 0.95 or more; 0 if they always do."""
    note: str
    detectable_beta: float | None = None
    """Up to this beta, some test's error rates add up to 0.05 or less; left out if none does."""
    signals: float | None = None
    """The expected number of signals at `beta`."""
    error: ErrorBounds | None = None
    """The best test's error at the beta that was asked about, or else at the boundary."""


@dataclass(frozen=True)
class Boundary(Tabular):
    """A fraction n^-beta of signals is detectable as n grows if beta < beta*, and not beyond."""

    beta_star: float | None
    """Null if it is not determined; `note` then says why."""
    lower: float
    """A lower bound on beta*."""
    upper: float
    """An upper bound on beta*."""
    hc_lower: float
    """HC* detects every smaller beta: equation (17) of Kotekal."""
    hc_optimal: bool
    """Whether Kotekal's Theorem 3.1 applies. If not, HC* is still optimal at `hc_lower` = beta*."""
    note: str
    regime: Regime | None = None
    """For a named family, which case of its formula applies."""
    finite_n: FiniteBoundary | None = None
    """The boundary in a study of n observations, if n was given."""
