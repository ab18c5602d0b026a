"""What is known about the sparsest signal that can be detected."""

from dataclasses import dataclass

from rareweak.frames import Tabular
from rareweak.mixtures.family import Regime


@dataclass(frozen=True)
class ErrorBounds:
    """On the least possible sum of a test's false-positive and false-negative rates."""

    beta: float
    low: float
    high: float


@dataclass(frozen=True)
class FiniteBoundary:
    """The boundary in a study of n observations, from the Hellinger distance H."""

    n: float
    beta: float | None
    """Where n H^2 = 1. Null if that is not reached even when every observation is a signal."""
    undetectable_beta: float
    """From here on, every test's two error rates add up to 0.95 or more; 0 if they always do."""
    note: str
    detectable_beta: float | None = None
    """Up to here, some test's two error rates add up to 0.05 or less; left out if they never do."""
    signals: float | None = None
    """The expected number of signals at `beta`."""
    error: ErrorBounds | None = None
    """At the beta that was asked about, or else at `beta`."""


@dataclass(frozen=True)
class Boundary(Tabular):
    """A fraction n^-beta of signals is detectable as n grows if beta < beta*, and not beyond."""

    beta_star: float | None
    """Null if it is not determined; `note` then says why."""
    lower: float
    upper: float
    hc_lower: float
    """HC* detects every smaller beta: equation (17) of Kotekal."""
    hc_optimal: bool
    """Whether his Theorem 3.1 applies. HC* is optimal wherever `hc_lower` equals `beta_star`."""
    note: str
    regime: Regime | None = None
    """For a named family, which case of its formula applies."""
    finite_n: FiniteBoundary | None = None
    """Given if n was."""
