"""Boundaries of the named families: at one strength, over a range of them, and inverted."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from rareweak import checks
from rareweak.boundaries.finite import MAX_N, Hellinger, finite_boundary
from rareweak.boundaries.results import Boundary
from rareweak.errors import invalid
from rareweak.frames import Record, Tabular
from rareweak.mixtures.family import WEAKEST, Family, Limit

MAX_POINTS = 2000


@dataclass(frozen=True)
class CurvePoint:
    """The boundary at one strength."""

    r: float
    beta_star: float
    finite_n_beta: float | None = None
    """Given if n was, wherever there is a boundary at that n."""


@dataclass(frozen=True)
class Curve(Tabular):
    """The boundary over a range of strengths."""

    kind: str
    parameter: str
    """What `r` holds: `r`, or `mu` for Curie-Weiss rows."""
    points: list[CurvePoint]
    n: float | None = None

    @classmethod
    def table_rows(cls, result: Record) -> list[Record]:
        return list(result["points"])


@dataclass(frozen=True)
class LeastStrength(Tabular):
    """The weakest signal that can be detected at one sparsity."""

    parameter: str
    """What `r` holds: `r`, or `mu` for Curie-Weiss rows."""
    beta: float
    r: float | None
    """As n grows. 0 if any strength will do; null if none will, as `note` says."""
    note: str
    finite_n_r: float | None = None
    """At the n that was given; left out if no strength will do."""


def of_family(family: Family, *, n: float | None = None, beta: float | None = None) -> Boundary:
    """beta* of a family; with `n`, also the boundary there, and the best test's error at `beta`."""
    if n is None:
        if beta is not None:
            raise invalid(("n",), "is needed to give the error at a beta.")
        return _asymptotic(_limit(family))
    family = family.in_exponents(checks.number(n, "n", 2, MAX_N))
    limit, finite = family.limit(), finite_boundary(family, n, beta)
    if limit is None:
        note = f"The {family.kind} family does not change with n, so only finite_n applies."
        return Boundary(None, 0.0, 1.0, 0.0, False, note, finite_n=finite)
    return dataclasses.replace(_asymptotic(limit), finite_n=finite)


def _limit(family: Family) -> Limit:
    limit = family.limit()
    if limit is None:
        raise invalid(
            ("n",), f"is needed: the {family.kind} family has a boundary only at a given n."
        )
    return limit


def _asymptotic(limit: Limit) -> Boundary:
    beta = limit.beta_star
    if not limit.tail_condition:
        note = "One signal stands out, and HC* sees it. The tail condition of Theorem 2.1 fails."
    elif limit.convex:
        note = "Theorem 3.1 makes HC* optimal."
    else:
        note = "Theorem 3.1 needs a convex rate function, but HC* attains hc_lower."
    return Boundary(
        beta, beta, beta, beta, limit.convex and limit.tail_condition, note, limit.regime
    )


def curve(
    family: Family,
    *,
    r_min: float = 0.0,
    r_max: float = 1.0,
    points: int = 101,
    n: float | None = None,
) -> Curve:
    """The boundary at evenly spaced strengths. The family's own strength is ignored."""
    low = checks.number(r_min, "r_min", 0, family.strongest)
    high = checks.number(r_max, "r_max", 0, family.strongest)
    if high <= low:
        raise invalid(("r_max",), f"is {high:g}; it must be above r_min.")
    strengths = np.linspace(low, high, checks.integer(points, "points", 2, MAX_POINTS)).tolist()
    families = [_at(family, r, n) for r in strengths]
    found = [
        CurvePoint(
            r, _limit(member).beta_star, None if n is None else Hellinger(member, n).beta_at(1 / n)
        )
        for r, member in zip(strengths, families, strict=True)
    ]
    return Curve(family.kind, family.strength, found, n)


def _at(family: Family, strength: float, n: float | None) -> Family:
    member = family.with_strength(max(strength, WEAKEST))
    return member if n is None else member.in_exponents(checks.number(n, "n", 2, MAX_N))


def inverse(family: Family, beta: float, *, n: float | None = None) -> LeastStrength:
    """The least strength at which a fraction n^-beta of signals can be detected."""
    beta = checks.number(beta, "beta", 0, 1)
    least = _least(lambda r: _limit(_at(family, r, n)).beta_star - beta, family.strongest)
    note = "Any greater strength is detectable as n grows."
    if least is None:
        note = f"No {family.strength} up to {family.strongest:g} brings beta* to {beta:g}."
    if n is None:
        return LeastStrength(family.strength, beta, least, note)
    finite = _least(
        lambda r: n * Hellinger(_at(family, r, n), n).squared(beta) - 1, family.strongest
    )
    return LeastStrength(
        family.strength, beta, least, f"{note} {family.defaults()}".strip(), finite
    )


def _least(surplus: Callable[[float], float], strongest: float) -> float | None:
    """Where an increasing `surplus` first reaches 0; it may stay there, as beta* stays at 1."""
    if surplus(0) >= 0:
        return 0.0
    low, high = 0.0, 1.0
    while surplus(high) < 0:
        if high == strongest:
            return None
        low, high = high, min(4 * high, strongest)
    # Brent's method would stop at any zero, so make each of them count as positive.
    return float(
        scipy.optimize.brentq(lambda r: surplus(r) or 1e-3, low, high, xtol=1e-12, maxiter=500)
    )
